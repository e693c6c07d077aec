// Package invariants checks the TargetGroupBinding controller: its targets, its readiness gates and its security-group rules.
package invariants

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sts"
	"github.com/towtank/towtank/scenarios/internal/check"
)

type binding = v1beta1.TargetGroupBinding

// domain holds the history that the checks need.
type domain struct {
	*check.Checker
	// namespace is the value of --watch-namespace for which bindings are recorded.
	namespace string
	// groups holds each target group's history, by ARN.
	groups map[string]*groupHistory
	// groupOf holds the ARN of each binding's target group, also after the binding is gone.
	groupOf map[client.ObjectKey]string
	// versions holds each spec that a binding has had, oldest first.
	versions       map[types.UID][]bindingVersion
	withNetworking sets.Set[client.ObjectKey]
	// wroteTargetList holds the multi-cluster bindings whose ConfigMap the controller has written, and so must delete.
	wroteTargetList sets.Set[client.ObjectKey]
	// abandoned holds the bindings whose finalizer a user has removed.
	abandoned sets.Set[client.ObjectKey]
	// localIDs holds each address and instance id that a pod or a Node of this cluster has had.
	localIDs sets.Set[string]
	// assumedAt is when a role was last assumed, by the trust policy that it had then.
	assumedAt check.Times[sts.Role]
	rules     ruleHistory
	// lastDiverged is the binding that last failed a review. It is checked first, as it is likely to fail the next.
	lastDiverged client.ObjectKey
}

var _ check.Timed = (*domain)(nil)

// Watch sets up the invariants.
func Watch(c *check.Checker) check.Domain {
	d := &domain{
		Checker:         c,
		namespace:       c.Settings().Namespace,
		groups:          map[string]*groupHistory{},
		groupOf:         map[client.ObjectKey]string{},
		versions:        map[types.UID][]bindingVersion{},
		withNetworking:  sets.New[client.ObjectKey](),
		wroteTargetList: sets.New[client.ObjectKey](),
		abandoned:       sets.New[client.ObjectKey](),
		localIDs:        sets.New[string](),
		assumedAt:       check.Times[sts.Role]{},
		rules:           newRuleHistory(),
	}
	c.Server.Observe(d.recordChange)
	c.OnSettingsChange(d.followNamespace)
	c.Kernel.ObserveCalls(d.recordSession)
	c.EC2.ObserveRules(d.observeRule)
	c.EC2.ObserveInterfaces(d.recordInterface)
	c.ELBv2.ObserveWrites(d.observeTargets)
	c.ELBv2.AttributeOutages(d.attributeOutage)
	return d
}

func (d *domain) Controller() string { return "targetgroup" }

func (d *domain) running() bool { return d.Runs(d.Controller()) }

func (d *domain) Revision() int64 {
	return d.ELBv2.Revision() + d.EC2.Revision() + d.STS.Revision() + d.expiredSessions()
}

func (d *domain) TimerLeft() time.Duration { return max(d.sessionsLeft(), d.ruleRepairLeft()) }

func (d *domain) observeTargets(write elbv2.Write) {
	if !d.ByController() {
		return
	}
	if d.running() {
		d.Report(d.checkForeignGroup(write), d.checkServing(write), d.checkMaxTargets(write))
		d.recordTargets(write)
	}
	// The invariant `traffic-kept` holds for any controller that deregisters targets, not only towtank's.
	if len(write.Deregistered) > 0 {
		d.Report(d.checkLastHealthy(write), d.checkLeftEmpty(write.ARN))
	}
}

func (d *domain) groupName(arn string) string {
	if g, exists := d.ELBv2.Group(arn); exists {
		return g.Name
	}
	return arn
}

func (d *domain) serviceOf(b *binding) *corev1.Service {
	return kube.Stored[*corev1.Service](d.Server, client.ObjectKey{Namespace: b.Namespace, Name: b.Spec.ServiceRef.Name})
}

// findBinding returns the binding, present or past, that the name of a gate or a ConfigMap is derived from.
// A long name is shortened in those, so the apparent name may not be the name of any binding.
func (d *domain) findBinding(apparent client.ObjectKey, derivedFrom func(binding string) bool) client.ObjectKey {
	if _, known := d.groupOf[apparent]; known {
		return apparent
	}
	for name := range d.groupOf {
		if name.Namespace == apparent.Namespace && derivedFrom(name.Name) {
			return name
		}
	}
	return apparent
}

func hasFinalizer(object client.Object) bool {
	return slices.Contains(object.GetFinalizers(), v1beta1.Finalizer)
}

// exclusive reports whether a binding claims its whole group, which a multi-cluster binding does not.
func exclusive(b *binding) bool { return !b.Spec.MultiClusterTargetGroup }

// notDraining returns the targets that are registered, and not on their way out.
func notDraining(targets []elbv2.Target) map[elbv2.Key]elbv2.Target {
	registered := make(map[elbv2.Key]elbv2.Target, len(targets))
	for _, t := range targets {
		if !t.Draining() {
			registered[t.Key] = t
		}
	}
	return registered
}

func sortedTargets[T any](m map[elbv2.Key]T) []elbv2.Key {
	return slices.SortedFunc(maps.Keys(m), elbv2.Key.Compare)
}
