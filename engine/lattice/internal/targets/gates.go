package targets

import (
	"cmp"
	"context"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/cluster"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

const (
	// gateGrace is how long a gated pod that no route leads to waits for one.
	// A route that is deleted and created again must not open the gates of its unhealthy pods.
	gateGrace = time.Minute
	// gatePoll is how often the routes of a gated pod are looked for.
	gatePoll = 30 * time.Second
)

// gateController gives new pods the readiness gate, and opens the gate of a pod that is in no target group.
type gateController struct {
	*shared.Deps
	unrouted reconciler.States[unroutedPod]
}

// An unroutedPod records since when no route has led to a gated pod.
type unroutedPod struct {
	uid   k8stypes.UID
	since time.Time
}

// DeclareGates returns the pod webhook, and the work queue of pods whose gates are closed.
func DeclareGates(d *shared.Deps) engine.Controller {
	c := &gateController{Deps: d}
	closed := predicate.NewPredicateFuncs(func(o client.Object) bool { return gateClosed(o.(*corev1.Pod)) })
	hook := engine.Mutating(&corev1.Pod{}, engine.HookRule{
		Path:              "/mutate-pod",
		Operations:        []admissionv1.OperationType{admissionv1.Create},
		FailurePolicy:     admissionv1.Ignore,
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{appnet.InjectLabel: "enabled"}},
		// The controller's own pods must start while it is down.
		ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
			Key: "app.kubernetes.io/name", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"towtank", "aws-gateway-controller-chart"},
		}}},
	}, c.inject)
	return engine.Controller{
		Name: queue.ReadinessGates, Reconciler: d.Reconciler(queue.ReadinessGates, c.reconcile),
		Watches: []engine.Watch{reconciler.Watch(&corev1.Pod{}, reconciler.OwnKey, closed)}, Hooks: []engine.Hook{hook},
	}
}

func (c *gateController) inject(ctx context.Context, _, pod *corev1.Pod) error {
	kinds, err := c.kindsLeadingTo(ctx, c.Cached, pod)
	if slices.ContainsFunc(kinds, func(k gateway.Kind) bool { return k != model.TLSRouteKind }) && !membership.HasGate(pod, appnet.Gate) {
		pod.Spec.ReadinessGates = append(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: appnet.Gate})
	}
	return err
}

// kindsLeadingTo returns the kinds of the routes and ServiceExports that put a pod into a target group.
// It must also work from the cluster alone, because a replica that is not the leader has an empty inventory of Lattice resources.
func (c *gateController) kindsLeadingTo(ctx context.Context, from cluster.Reader, pod *corev1.Pod) (kinds []gateway.Kind, err error) {
	services, err := cluster.List[*corev1.Service](ctx, from, &corev1.ServiceList{}, client.InNamespace(pod.Namespace), client.UnsafeDisableDeepCopy)
	services = slices.DeleteFunc(services, func(s *corev1.Service) bool { return !reconciler.Selects(s, pod) })
	slices.SortFunc(services, func(a, b *corev1.Service) int { return cmp.Compare(a.Name, b.Name) })
	for _, service := range services {
		ref := model.RefTo(model.ServiceKind, service)
		owners, err := from.OwnersReferringTo(ctx, ref)
		if err != nil {
			return nil, err
		}
		for _, owner := range owners {
			inputs, err := from.Inputs(ctx, owner)
			if err != nil {
				return nil, err
			}
			desired := model.Build(owner.Ref, inputs, c.Opts)
			sends := desired.SendsTo(ref.ObjectKey) || c.keepsOldGroup(desired, ref.ObjectKey)
			if sends && !rejectedWithoutService(owner, desired) && !c.missingFromLiveRules(desired, ref.ObjectKey) {
				kinds = append(kinds, owner.Kind)
			}
		}
	}
	return kinds, err
}

// keepsOldGroup reports whether a route still forwards to a Service's old target group, as it does
// while its listener cannot forward to the new group. Only the leader can know that.
func (c *gateController) keepsOldGroup(route model.Desired, service client.ObjectKey) bool {
	stillAsked := slices.ContainsFunc(route.Groups, func(g model.Group) bool { return g.Backend.Service == service })
	return stillAsked && slices.ContainsFunc(c.Inventory.GroupsOf(route.Ref), func(g inventory.Group) bool {
		return g.Backend.Service == service && g.InUse() && g.Intent == inventory.Unwanted
	})
}

// missingFromLiveRules reports whether a route may be keeping its old rules in Lattice, and those rules are known not to lead to the Service.
func (c *gateController) missingFromLiveRules(route model.Desired, service client.ObjectKey) bool {
	if route.Rejection == nil && route.Omission == nil || route.Kind == model.ExportKind {
		return false
	}
	return len(c.Inventory.ServicesOf(route)) > 0 && !slices.ContainsFunc(c.Inventory.GroupsOf(route.Ref), func(g inventory.Group) bool {
		return g.Backend.Service == service && (g.InUse() || g.Intent == inventory.Wanted)
	})
}

// rejectedWithoutService reports whether a route is rejected, and has no Lattice service from before.
func rejectedWithoutService(route *model.Owner, desired model.Desired) bool {
	if route.Kind == model.ExportKind || route.Annotation(appnet.ServiceARN) != "" {
		return false
	}
	statuses := route.OurStatuses()
	return desired.Rejection != nil || len(statuses) > 0 && !slices.ContainsFunc(statuses, func(s gateway.RouteParentStatus) bool {
		accepted := meta.FindStatusCondition(s.Conditions, string(gateway.RouteConditionAccepted))
		partlyAccepted := accepted != nil && desired.Omission != nil && accepted.Reason == desired.Omission.Reason
		return accepted == nil || partlyAccepted || accepted.Status == metav1.ConditionTrue || accepted.ObservedGeneration != route.Object.GetGeneration()
	})
}

// reconcile opens the gate of a pod whose routes have gone. A pod whose own manifest names the gate is left to wait for its first route.
func (c *gateController) reconcile(ctx context.Context, key reconcile.Request) (reconciler.Outcome, error) {
	pod, err := reconciler.Find[corev1.Pod](ctx, c.Cached, key.NamespacedName)
	if !gateClosed(pod) || pod.DeletionTimestamp != nil {
		c.unrouted.Forget(key)
		return reconciler.Outcome{}, err
	}
	namespace, err := reconciler.Find[corev1.Namespace](ctx, c.Cached, client.ObjectKey{Name: pod.Namespace})
	injected := namespace != nil && namespace.Labels[appnet.InjectLabel] == "enabled"
	if err != nil || !injected && membership.Condition(pod, appnet.Gate) == nil {
		return shared.After(gatePoll), err
	}
	now := c.Env.Clock.Now()
	unrouted := c.unrouted.Get(key)
	for _, from := range []cluster.Reader{c.Cached, c.Live} {
		kinds, err := c.kindsLeadingTo(ctx, from, pod)
		if len(kinds) > 0 {
			c.unrouted.Forget(key)
		}
		if err != nil || len(kinds) > 0 {
			return shared.After(gatePoll), err
		}
		if unrouted.uid != pod.UID {
			*unrouted = unroutedPod{pod.UID, now}
		}
		if left := gateGrace - now.Sub(unrouted.since); left > 0 {
			return shared.After(min(left, gatePoll)), nil
		}
	}
	return shared.After(gatePoll), membership.OpenGates(ctx, c.Env, []corev1.Pod{*pod}, appnet.Gate, "No route or export leads to this pod")
}
