// Package webhook holds the ENI controller's admission webhooks. They make new pods request
// the resources that they need, and keep other users from changing the annotations that the CNI trusts.
package webhook

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/config"
	"github.com/towtank/towtank/engine/eni/internal/policy"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const systemAccount = "system:serviceaccount:kube-system:"

type admission struct {
	env engine.Env
	// controllerUsers may set pods' annotations, besides the accounts of AWS's VPC resource controller.
	controllerUsers []string
}

// Hooks returns the webhooks. controllerUsers is the value of --controller-users.
func Hooks(env engine.Env, controllerUsers []string) []engine.Hook {
	a := admission{env, controllerUsers}
	rule := func(path string, operations ...admissionv1.OperationType) engine.HookRule {
		return engine.HookRule{Path: path, Operations: operations, FailurePolicy: admissionv1.Ignore}
	}
	// The VPC resource controller's path is only an alias, as the webhook that injects readiness gates uses that path too.
	mutation := rule("/mutate-v1-pod-eni", admissionv1.Create)
	mutation.Alias = "/mutate-v1-pod"
	requests := engine.Mutating(&corev1.Pod{}, mutation, a.mutatePod)
	requests.Policy = policy.AdmissionPolicy()
	return []engine.Hook{
		requests,
		engine.Validating(&corev1.Pod{}, rule("/validate-v1-pod", admissionv1.Create, admissionv1.Update), a.validatePod),
		engine.Validating(&corev1.Node{}, rule("/validate-v1-node", admissionv1.Update), validateNode),
	}
}

// mutatePod makes a new pod ask for what it needs, so that the scheduler counts it.
func (a admission) mutatePod(ctx context.Context, _, pod *corev1.Pod) error {
	delete(pod.Annotations, vpc.NoPolicyAnnotation) // It may have been copied from another pod.
	if pod.Spec.HostNetwork || len(pod.Spec.Containers) == 0 {
		return nil
	}
	if policy.OnWindows(pod) {
		c, err := config.Read(ctx, a.env.Client)
		if c.WindowsIPAM {
			requestOne(pod, vpc.WindowsAddress)
		}
		return err
	}
	if !policy.OnFargate(pod) && vpc.Requested(pod, vpc.PodENI) > 0 {
		return nil
	}
	// An error would refuse the pod in any namespace, so the admission policy decides.
	if err := a.requestGroups(ctx, pod); err != nil {
		a.env.Log.Error(err, "cannot tell whether a SecurityGroupPolicy selects a new pod", "namespace", pod.Namespace)
	}
	return nil
}

// requestGroups lists the policies from the API server, as a pod is often created straight after its
// policy. If that fails, the cache can still show that a policy matches, but not that none does.
func (a admission) requestGroups(ctx context.Context, pod *corev1.Pod) error {
	policies, liveErr := policy.List(ctx, a.env.Live, pod.Namespace)
	if liveErr != nil {
		cached, err := policy.List(ctx, a.env.Client, pod.Namespace)
		if err != nil {
			return err
		}
		policies = cached
	}
	groups, err := policy.MatchingGroups(ctx, policies, a.env.Live, pod)
	switch {
	case err != nil:
		return err
	case len(groups) > 0 && policy.OnFargate(pod):
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, vpc.FargateGroupsAnnotation, strings.Join(groups, ","))
	case len(groups) > 0:
		requestOne(pod, vpc.PodENI)
	default:
		if policy.OnFargate(pod) {
			delete(pod.Annotations, vpc.FargateGroupsAnnotation)
		}
		if liveErr == nil && policy.AnyMaySelect(policies, pod) {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, vpc.NoPolicyAnnotation, "true")
		}
	}
	return liveErr
}

func requestOne(pod *corev1.Pod, name corev1.ResourceName) {
	if vpc.Requested(pod, name) > 0 {
		return
	}
	needs := &pod.Spec.Containers[0].Resources
	one := corev1.ResourceList{name: resource.MustParse("1")}
	reconciler.KeepKey(&needs.Requests, one, name)
	reconciler.KeepKey(&needs.Limits, one, name)
}

// validatePod keeps anyone but the controller from giving a pod an interface or an address, as the CNI trusts the annotations.
func (a admission) validatePod(ctx context.Context, old, pod *corev1.Pod) error {
	changes := func(key string) bool {
		value, has := pod.Annotations[key]
		if old == nil {
			return has
		}
		before, had := old.Annotations[key]
		return has != had || value != before
	}
	if old != nil && changes(vpc.FargateGroupsAnnotation) {
		return fmt.Errorf("the annotation %s cannot be changed; make a new pod", vpc.FargateGroupsAnnotation)
	}
	for _, name := range []corev1.ResourceName{vpc.PodENI, vpc.WindowsAddress} {
		if !changes(string(name)) {
			continue
		}
		c, err := config.Read(ctx, a.env.Client)
		user := engine.Requester(ctx)
		switch {
		case err != nil:
			return err
		case name == vpc.WindowsAddress && !c.WindowsIPAM: // Another controller may manage those addresses.
		case old == nil:
			return fmt.Errorf("the annotation %s is the controller's to set; remove it from the pod", name)
		case !a.isController(user):
			return fmt.Errorf("only the controller may change the annotation %s, not %s; if that is its user, pass it in --controller-users", name, user)
		}
	}
	return nil
}

func (a admission) isController(user string) bool {
	upstream := []string{"eks:vpc-resource-controller", systemAccount + "vpc-resource-controller", systemAccount + "eks-vpc-resource-controller"}
	return slices.Contains(upstream, user) || slices.Contains(a.controllerUsers, user)
}

// validateNode limits what the CNI, which runs on every node, can do to any of them.
func validateNode(ctx context.Context, old, node *corev1.Node) error {
	if engine.Requester(ctx) != systemAccount+"aws-node" {
		return nil
	}
	protectedFields := func(n *corev1.Node) *corev1.Node {
		n = n.DeepCopy()
		delete(n.Labels, vpc.TrunkLabel)
		delete(n.Labels, vpc.ENIConfigLabel)
		n.ManagedFields = nil
		n.ResourceVersion = ""
		return n
	}
	if !equality.Semantic.DeepEqual(protectedFields(old), protectedFields(node)) {
		return fmt.Errorf("aws-node may change only the labels %s and %s of a Node", vpc.TrunkLabel, vpc.ENIConfigLabel)
	}
	return nil
}
