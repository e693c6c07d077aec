package invariants

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file checks the pods that a SecurityGroupPolicy selects, but that do not request a branch interface.

// policyHistory says when the answer to "does a policy select this pod?" may have changed.
type policyHistory struct {
	policyChangedAt, accountChangedAt time.Duration
	// matchesChangedAt is the last change of a policy, of a ServiceAccount or of a pod's labels.
	matchesChangedAt time.Duration
}

// runsWithoutItsGroups reports whether a pod has, or will have, its node's security groups in spite of a policy.
func (d *domain) runsWithoutItsGroups(pod *corev1.Pod) bool {
	_, onFargate := pod.Labels[vpc.FargateLabel]
	os := cmp.Or(pod.Spec.NodeSelector[corev1.LabelOSStable], pod.Spec.NodeSelector["beta.kubernetes.io/os"])
	switch {
	case check.Finished(pod) || pod.Spec.HostNetwork:
		return false
	case onFargate && metav1.HasAnnotation(pod.ObjectMeta, vpc.FargateGroupsAnnotation):
		return false
	case !onFargate && (os == "windows" || vpc.Requested(pod, vpc.PodENI) > 0):
		return false
	default:
		return len(d.policyGroups(pod)) > 0
	}
}

// enforcesPolicies reports whether towtank's own webhooks and Warnings are at work, and have had a policy to enforce.
func (d *domain) enforcesPolicies() bool {
	return d.policies.policyChangedAt != check.Never && !d.DropIn && !d.Settings().DryRun && !d.Settings().ENI.SweepOnly
}

// checkNewPod reports a pod that was admitted without its policies' security groups,
// unless a policy or a ServiceAccount may have changed during its admission.
func (d *domain) checkNewPod(pod *corev1.Pod) *check.Violation {
	if !d.enforcesPolicies() || pod.Namespace == metav1.NamespaceSystem || pod.Namespace == "towtank-system" {
		return nil
	}
	began := d.Kernel.Elapsed() - d.longestAdmission()
	if max(d.policies.policyChangedAt, d.policies.accountChangedAt) > began || !d.runsWithoutItsGroups(pod) {
		return nil
	}
	return check.Converges.Violated([]string{pod.Name}, "pod %s was admitted with its node's security groups, but its policies say %v", pod.Name, d.policyGroups(pod))
}

// longestAdmission returns how long a pod's admission may have taken.
// That is longer during and after faults in API calls and webhooks, which can delay a request.
func (d *domain) longestAdmission() time.Duration {
	if d.AnyFault(func(f *check.Fault) bool {
		return f.Watch == "" && f.Reads == "" && f.ActiveSince(d.Kernel.Elapsed()-time.Minute)
	}) {
		return time.Minute
	}
	return time.Second
}

// checkMissedPods finds a pod that lacks its groups and has no Warning. The controller has
// half an hour, and its retries, to notice the labels of a ServiceAccount.
func (r *review) checkMissedPods() *check.Violation {
	if !r.enforcesPolicies() || r.policies.accountChangedAt > r.Kernel.Elapsed()-35*time.Minute {
		return nil
	}
	for _, pod := range check.List[*corev1.Pod](r.Server, "Pod") {
		if r.runsWithoutItsGroups(pod) && r.mustWarn(pod, "SecurityGroupsMissing") != "" {
			return check.Converges.Violated([]string{pod.Name}, "pod %s lacks the security groups of its policies, but has no current Warning SecurityGroupsMissing", client.ObjectKeyFromObject(pod))
		}
	}
	return nil
}

// policyGroups returns the groups of the policies that match a pod.
func (d *domain) policyGroups(pod *corev1.Pod) (groups []string) {
	matches := func(selector *metav1.LabelSelector, set labels.Set) bool {
		compiled, err := metav1.LabelSelectorAsSelector(selector)
		return selector == nil || err == nil && compiled.Matches(set)
	}
	account := kube.Stored[*corev1.ServiceAccount](d.Server, client.ObjectKey{Namespace: pod.Namespace, Name: cmp.Or(pod.Spec.ServiceAccountName, "default")})
	for _, policy := range check.List[*v1beta1.SecurityGroupPolicy](d.Server, "SecurityGroupPolicy") {
		if policy.Namespace == pod.Namespace && cmp.Or(policy.Spec.PodSelector, policy.Spec.ServiceAccountSelector) != nil &&
			matches(policy.Spec.PodSelector, pod.Labels) && matches(policy.Spec.ServiceAccountSelector, cmp.Or(account, &corev1.ServiceAccount{}).Labels) {
			groups = append(groups, policy.Spec.SecurityGroups.GroupIDs...)
		}
	}
	return groups
}
