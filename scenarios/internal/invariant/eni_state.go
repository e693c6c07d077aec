package invariant

import (
	"cmp"
	"strconv"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/fakes/kube"
)

// This file reads the true state of nodes, and of the settings that they share.

func instanceID(node *corev1.Node) string {
	parts := strings.Split(node.Spec.ProviderID, "/")
	return parts[len(parts)-1]
}

// nodeOf returns an instance's Node, or nil.
func (e *enis) nodeOf(instance string) *corev1.Node {
	if node := kube.Stored[*corev1.Node](e.Server, key{Name: e.NodeOf(instance)}); node != nil && instanceID(node) == instance {
		return node
	}
	return nil
}

// runs reports whether an instance exists, and is not terminated.
func (e *enis) runs(id string) bool {
	instance, exists := e.EC2.Instance(id)
	return exists && instance.State != ec2types.InstanceStateNameTerminated
}

func system(name string) key { return key{Namespace: metav1.NamespaceSystem, Name: name} }

func (e *enis) setting(name string) string {
	return strings.TrimSpace(cmp.Or(kube.Stored[*corev1.ConfigMap](e.Server, system(vpc.ConfigMap)), &corev1.ConfigMap{}).Data[name])
}

// number returns the first of some settings that is a number.
func (e *enis) number(names ...string) (n int, set bool) {
	for _, name := range names {
		if n, err := strconv.ParseUint(e.setting(name), 10, 16); err == nil {
			return int(n), true
		}
	}
	return 0, false
}

func (e *enis) switchedOn(name string) bool {
	on, _ := strconv.ParseBool(e.setting(name)) // Anything else is off.
	return on
}

func (e *enis) windowsIPAM() bool {
	return e.switchedOn("enable-windows-ipam") && kube.Stored[*appsv1.Deployment](e.Server, system(vpc.LegacyDeployment)) == nil
}
