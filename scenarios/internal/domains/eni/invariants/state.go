package invariants

import (
	"cmp"
	"strconv"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/fakes/kube"
)

// This file reads the true state of nodes, and the CNI's ConfigMap.

func instanceID(node *corev1.Node) string {
	parts := strings.Split(node.Spec.ProviderID, "/")
	return parts[len(parts)-1]
}

// nodeOf returns an instance's Node, or nil.
func (d *domain) nodeOf(instance string) *corev1.Node {
	if node := kube.Stored[*corev1.Node](d.Server, client.ObjectKey{Name: d.NodeOf(instance)}); node != nil && instanceID(node) == instance {
		return node
	}
	return nil
}

// instanceRuns reports whether an instance exists, and is not terminated.
func (d *domain) instanceRuns(id string) bool {
	instance, exists := d.EC2.Instance(id)
	return exists && instance.State != ec2types.InstanceStateNameTerminated
}

func inKubeSystem(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: name}
}

// configMap returns the data of a ConfigMap in kube-system, or nil.
func (d *domain) configMap(name string) map[string]string {
	return cmp.Or(kube.Stored[*corev1.ConfigMap](d.Server, inKubeSystem(name)), &corev1.ConfigMap{}).Data
}

func (d *domain) configValue(name string) string {
	return strings.TrimSpace(d.configMap(vpc.ConfigMap)[name])
}

// configNumber returns the first of some entries of the CNI's ConfigMap that is a number.
func (d *domain) configNumber(names ...string) (n int, set bool) {
	for _, name := range names {
		if n, err := strconv.ParseUint(d.configValue(name), 10, 16); err == nil {
			return int(n), true
		}
	}
	return 0, false
}

func (d *domain) configEnabled(name string) bool {
	on, _ := strconv.ParseBool(d.configValue(name)) // Anything else is off.
	return on
}

func (d *domain) windowsIPAM() bool {
	return d.configEnabled("enable-windows-ipam") && kube.Stored[*appsv1.Deployment](d.Server, inKubeSystem(vpc.LegacyDeployment)) == nil
}
