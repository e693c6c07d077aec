package lattice

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// gateGrace is how long a pod to which nothing leads waits for a route, and gatePoll how often that is looked for.
const gateGrace, gatePoll = time.Minute, 30 * time.Second

// gates gives new pods the readiness gate, and opens one that no target group will ever judge.
type gates struct {
	*shared
	reconciler.States[orphan]
}

// An orphan is a pod to which nothing has led since a time.
type orphan struct {
	uid   k8stypes.UID
	since time.Time
}

func (g *gates) hook() engine.Hook {
	return engine.Mutating(&corev1.Pod{}, engine.HookRule{
		Path:              "/mutate-pod",
		Operations:        []admissionv1.OperationType{admissionv1.Create},
		FailurePolicy:     admissionv1.Ignore,
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{appnet.InjectLabel: "enabled"}},
		// The controller's own pods must start while it is down.
		ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
			Key: "app.kubernetes.io/name", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"towtank", "aws-gateway-controller-chart"},
		}}},
	}, g.inject)
}

func (g *gates) inject(ctx context.Context, _, pod *corev1.Pod) error {
	fronts, err := g.fronts(ctx, g.cached, pod)
	if slices.ContainsFunc(fronts, func(k sourceKind) bool { return k != tlsRoute }) && !membership.HasGate(pod, appnet.Gate) {
		pod.Spec.ReadinessGates = append(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: appnet.Gate})
	}
	return err
}

// fronts returns the kinds of the sources that put a pod into a target group. It needs
// only the cluster, as a replica that does not lead knows nothing of the cloud.
func (g *gates) fronts(ctx context.Context, from view, pod *corev1.Pod) (found []sourceKind, err error) {
	var services corev1.ServiceList
	if err := from.List(ctx, &services, client.InNamespace(pod.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Services: %w", err)
	}
	slices.SortFunc(services.Items, func(a, b corev1.Service) int { return cmp.Compare(a.Name, b.Name) })
	for i := range services.Items {
		if !reconciler.Selects(&services.Items[i], pod) {
			continue
		}
		name := client.ObjectKeyFromObject(&services.Items[i])
		referring, err := from.referring(ctx, reference{serviceKind, name})
		if err != nil {
			return nil, err
		}
		for _, s := range referring {
			f, err := from.gather(ctx, s)
			if err != nil {
				return nil, err
			}
			m := build(s.sourceKey, f, g.opts)
			if m.sendsTo(name) && !unserved(s, m) && !g.leftOutOfLiveRules(m, name) {
				found = append(found, s.kind)
			}
		}
	}
	return found, nil
}

// leftOutOfLiveRules reports whether a route may be keeping its old rules, and those are known not to lead to a Service.
func (g *gates) leftOutOfLiveRules(m model, service key) bool {
	if m.refusal == nil && m.omission == nil || m.kind == serviceExport {
		return false
	}
	services, groups := g.holdings(m)
	return len(services) > 0 && !slices.ContainsFunc(groups, func(group group) bool {
		return group.backend.service == service && (group.user != "" || group.claim == wanted)
	})
}

// unserved reports whether a route is refused, and has no service from before.
func unserved(s *source, m model) bool {
	if s.status == nil || s.annotation(appnet.ServiceARN) != "" {
		return false
	}
	entries := slices.DeleteFunc(slices.Clone(s.status.Parents), func(p gateway.RouteParentStatus) bool { return !isOurEntry(p) })
	return m.refusal != nil || len(entries) > 0 && !slices.ContainsFunc(entries, func(p gateway.RouteParentStatus) bool {
		c := meta.FindStatusCondition(p.Conditions, string(gateway.RouteConditionAccepted))
		partly := c != nil && m.omission != nil && c.Reason == string(m.omission.reason)
		return c == nil || partly || c.Status == metav1.ConditionTrue || c.ObservedGeneration != s.object.GetGeneration()
	})
}

// Reconcile releases a pod whose routes have gone. One that names the gate by itself
// is left to wait for its first.
func (g *gates) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	pod, err := reconciler.Find[corev1.Pod](ctx, g.cached, req.NamespacedName)
	if !gateClosed(pod) || pod.DeletionTimestamp != nil {
		g.Forget(req)
		return reconcile.Result{}, err
	}
	namespace, err := reconciler.Find[corev1.Namespace](ctx, g.cached, key{Name: pod.Namespace})
	injected := namespace != nil && namespace.Labels[appnet.InjectLabel] == "enabled"
	if err != nil || !injected && membership.Condition(pod, appnet.Gate) == nil {
		return ending(reconciler.PollAfter(gatePoll), err)
	}
	memory, now := g.Get(req), g.env.Clock.Now()
	for _, from := range []view{g.cached, g.live} {
		if fronts, err := g.fronts(ctx, from, pod); err != nil {
			return reconcile.Result{}, err
		} else if len(fronts) > 0 {
			g.Forget(req)
			return reconciler.PollAfter(gatePoll), nil
		}
		if memory.uid != pod.UID {
			*memory = orphan{pod.UID, now}
		}
		// A route that is deleted and made anew must not open the gates of its sick pods.
		if left := gateGrace - now.Sub(memory.since); left > 0 {
			return reconciler.PollAfter(min(left, gatePoll)), nil
		}
	}
	return ending(reconciler.PollAfter(gatePoll), membership.OpenGates(ctx, g.env, []corev1.Pod{*pod}, appnet.Gate, "No route or export leads to this pod"))
}
