package policy

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// WarningRepeat is how often a Warning is repeated while its cause lasts, since events expire.
const WarningRepeat = 30 * time.Minute

// MissedPods returns the controller that reports the pods which a policy selects, but which have
// their node's security groups. A pod gets its groups only when it is created, and whether
// to recreate it for them is its owner's decision.
func MissedPods(env engine.Env, events engine.Recorder) engine.Controller {
	m := missedPods{env, events}
	relabelled := reconciler.OnUpdate(func(old, pod client.Object) bool { return !maps.Equal(old.GetLabels(), pod.GetLabels()) })
	edited := reconciler.OnUpdate(func(old, policy client.Object) bool { return old.GetGeneration() != policy.GetGeneration() })
	// The node reconciler already has a pod's phase and requests cached.
	cachedFields := engine.Keep(&corev1.Pod{}, func(to, from *corev1.Pod) {
		to.Spec.HostNetwork = from.Spec.HostNetwork
		to.Spec.ServiceAccountName = from.Spec.ServiceAccountName
		reconciler.KeepKey(&to.Annotations, from.Annotations, vpc.FargateGroupsAnnotation)
		if OnWindows(from) {
			to.Spec.NodeSelector = from.Spec.NodeSelector
		}
	})
	return engine.Controller{Name: "eni-missed-pods", Reconciler: m, Keeps: []engine.Projection{cachedFields}, Watches: []engine.Watch{
		reconciler.Watch(&corev1.Pod{}, m.podIfSelectable, relabelled),
		reconciler.Watch(&v1beta1.SecurityGroupPolicy{}, m.podsOfPolicy, edited),
	}}
}

type missedPods struct {
	env    engine.Env
	events engine.Recorder
}

func (m missedPods) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	pod, err := reconciler.Find[corev1.Pod](ctx, m.env.Client, key.NamespacedName)
	if pod == nil || !hasNodeGroups(pod) {
		return reconcile.Result{}, err
	}
	policies, err := List(ctx, m.env.Client, pod.Namespace)
	if err != nil || !AnyMaySelect(policies, pod) {
		return reconcile.Result{}, err
	}
	groups, err := MatchingGroups(ctx, policies, m.env.Live, pod)
	if err != nil {
		return reconcile.Result{}, err
	}
	if len(groups) > 0 {
		m.events.Event(pod, corev1.EventTypeWarning, "SecurityGroupsMissing", fmt.Sprintf(
			"A SecurityGroupPolicy selects the pod, but it lacks the security groups %v, as it was created before that or without the webhook; replace the pod", groups))
	}
	// The next reconcile repeats the Warning, and notices a ServiceAccount's new labels, which are not watched.
	return reconciler.PollAfter(WarningRepeat), nil
}

func hasNodeGroups(pod *corev1.Pod) bool { return !reconciler.Finished(pod) && lacksOwnGroups(pod) }

func (m missedPods) podIfSelectable(ctx context.Context, object client.Object) []reconcile.Request {
	pod := object.(*corev1.Pod)
	if !hasNodeGroups(pod) {
		return nil
	}
	policies, err := List(ctx, m.env.Client, pod.Namespace)
	if err == nil && !AnyMaySelect(policies, pod) {
		return nil
	}
	return reconciler.OwnKey(ctx, pod)
}

func (m missedPods) podsOfPolicy(ctx context.Context, object client.Object) (keys []reconcile.Request) {
	policy := object.(*v1beta1.SecurityGroupPolicy)
	var pods corev1.PodList
	if err := m.env.Client.List(ctx, &pods, client.InNamespace(policy.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		m.env.Log.Error(err, "cannot check the pods of a SecurityGroupPolicy", "policy", client.ObjectKeyFromObject(policy))
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; hasNodeGroups(pod) && maySelect(policy.Spec, pod) {
			keys = append(keys, reconciler.OwnKey(ctx, pod)...)
		}
	}
	return keys
}
