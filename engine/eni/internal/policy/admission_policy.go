package policy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
)

// This file says in Go what deploy/chart/admission/eni.yaml says in CEL. A test in
// cmd/towtank gives both the same pods, so change them together.

// ownNamespace stands for the release's namespace, which the chart puts in its place.
const ownNamespace = "towtank-system"

// AdmissionPolicy refuses a pod that would run with its node's groups because the
// webhook has missed it. The API server reads the SecurityGroupPolicies itself, so that
// also holds for a policy that was created while no controller ran.
func AdmissionPolicy() *engine.AdmissionPolicy {
	return &engine.AdmissionPolicy{
		Name: "towtank-security-groups", Params: &v1beta1.SecurityGroupPolicy{},
		NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
			Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{metav1.NamespaceSystem, ownNamespace},
		}}},
		Validate: func(param, object client.Object) error {
			policy, pod := param.(*v1beta1.SecurityGroupPolicy), object.(*corev1.Pod)
			if !lacksOwnGroups(pod) || ruledOutByWebhook(policy.Spec, pod) || !maySelect(policy.Spec, pod) {
				return nil
			}
			return fmt.Errorf("SecurityGroupPolicy %s may select this pod, but towtank's webhook has not given it its security groups; "+
				"check that towtank is running, and create the pod again", policy.Name)
		},
	}
}

// ruledOutByWebhook reports whether the webhook has annotated the pod as matching no policy.
// Anyone can copy that annotation, so it counts only where the pod's labels cannot decide.
func ruledOutByWebhook(spec v1beta1.SecurityGroupPolicySpec, pod *corev1.Pod) bool {
	return spec.ServiceAccountSelector != nil && metav1.HasAnnotation(pod.ObjectMeta, vpc.NoPolicyAnnotation)
}

// OnFargate reports whether a pod runs on Fargate.
func OnFargate(pod *corev1.Pod) bool {
	_, labelled := pod.Labels[vpc.FargateLabel]
	return labelled
}

// OnWindows reports whether a pod selects Windows nodes.
func OnWindows(pod *corev1.Pod) bool {
	return !OnFargate(pod) && cluster.OS(pod.Spec.NodeSelector) == corev1.Windows
}

// lacksOwnGroups reports whether a pod could have security groups of its own, but does not request them.
func lacksOwnGroups(pod *corev1.Pod) bool {
	switch {
	case pod.Spec.HostNetwork || OnWindows(pod):
		return false
	case OnFargate(pod):
		return !metav1.HasAnnotation(pod.ObjectMeta, vpc.FargateGroupsAnnotation)
	default:
		return vpc.Requested(pod, vpc.PodENI) == 0
	}
}

// AnyMaySelect reports whether a policy may select a pod, as far as the API server can tell.
func AnyMaySelect(policies []v1beta1.SecurityGroupPolicy, pod *corev1.Pod) bool {
	return slices.ContainsFunc(policies, func(policy v1beta1.SecurityGroupPolicy) bool { return maySelect(policy.Spec, pod) })
}

// maySelect decides as the API server does, which neither reads the pod's
// ServiceAccount nor checks that a selector is valid.
func maySelect(spec v1beta1.SecurityGroupPolicySpec, pod *corev1.Pod) bool {
	if len(spec.SecurityGroups.GroupIDs) == 0 {
		return false
	}
	if spec.PodSelector == nil {
		return spec.ServiceAccountSelector != nil
	}
	for key, wanted := range spec.PodSelector.MatchLabels {
		if value, has := pod.Labels[key]; !has || value != wanted {
			return false
		}
	}
	for _, requirement := range spec.PodSelector.MatchExpressions {
		if !meets(pod.Labels, requirement) {
			return false
		}
	}
	return true
}

func meets(labels map[string]string, requirement metav1.LabelSelectorRequirement) bool {
	value, has := labels[requirement.Key]
	listed := has && slices.Contains(requirement.Values, value)
	switch requirement.Operator {
	case metav1.LabelSelectorOpIn:
		return listed
	case metav1.LabelSelectorOpNotIn:
		return !listed
	case metav1.LabelSelectorOpExists:
		return has
	case metav1.LabelSelectorOpDoesNotExist:
		return !has
	default:
		return false
	}
}
