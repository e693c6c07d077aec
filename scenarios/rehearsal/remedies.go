package rehearsal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/intake"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

const (
	// margin is added to every wait that a patch sets.
	margin = 5 * time.Second
	// defaultProgressDeadline is a Deployment's, in seconds.
	defaultProgressDeadline = 600
)

// A remedy is a change that might help, and the cause of loss that it would remove.
type remedy struct {
	Cause
	edits []edit
	// hasSideEffects says that it changes how requests are routed.
	hasSideEffects bool
}

// remedies returns all that apply, the most drastic first.
func (t troupe) remedies() []remedy {
	routes := t.possibleRoutes()
	return slices.Concat(t.serviceRemedies(routes), t.checkRemedies(routes), t.replicaRemedies(), t.strategyRemedies(), t.paceRemedies(routes),
		t.probeRemedies(), t.gateRemedies(routes), t.resetRemedies(), t.hookRemedies())
}

// at returns the line of a field or, if the manifest lacks it, of the nearest one above it.
func at(n *document.Node, path ...string) Place {
	found := n.Locate(strings.Join(path, "."))
	return Place{found.File, found.Line}
}

func listOf(c *corev1.Container) string {
	return pick(shutdown.IsSidecar(c), "initContainers", "containers")
}

func (t troupe) atContainer(c *corev1.Container, path ...string) Place {
	if list := t.Node.Get("spec", "template", "spec", listOf(c)); list != nil {
		for _, n := range list.Items {
			if n.TextAt("name") == c.Name {
				return at(n, path...)
			}
		}
	}
	return at(t.Node, "spec", "template")
}

func cause(place Place, format string, args ...any) Cause {
	return Cause{place, fmt.Sprintf(format, args...)}
}

func (t troupe) gateRemedies(routes []route) (all []remedy) {
	const effect = "so a pod counts as ready, and an old one is stopped, before the balancer has found it healthy"
	for _, label := range t.missingGateLabels() {
		known := !slices.Contains(t.unknownGateLabels(), label)
		var whose string
		if label == estate.AutoModeGateLabel {
			whose = "; EKS Auto Mode goes only by its own label, " + label
		}
		place := at(t.Node, "metadata", "namespace")
		if t.Namespace.Node != nil {
			place = at(t.Namespace.Node, "metadata", "labels")
		}
		all = append(all, remedy{
			Cause: cause(place, "namespace %s %s inject readiness gates, %s%s", t.Namespace.Name, pick(known, "does not", "may not"), effect, whose),
			edits: []edit{{target{"v1", "Namespace", "", t.Namespace.Name}, item("{metadata: {labels: {%s: enabled}}}", label)}},
		})
	}
	gate, own := corev1.PodReadinessGate{ConditionType: hybridneg.Gate}, t.Template.Spec.ReadinessGates
	needsOwnGate := func(r route) bool {
		injects, _ := t.injects(r)
		return r.Cloud == estate.NEG && !injects && t.opens(r, gate)
	}
	if slices.ContainsFunc(routes, needsOwnGate) && !slices.Contains(own, gate) {
		all = append(all, remedy{
			Cause: cause(at(t.Node, "spec", "template", "spec", "readinessGates"), "the pods lack the NEG readiness gate, %s", effect),
			edits: []edit{t.editPod("readinessGates: %s", asJSON(append(slices.Clone(own), gate)))},
		})
	}
	return all
}

func (t troupe) probeRemedies() (all []remedy) {
	for _, front := range t.Fronts {
		server := t.listeners(t.Workload, front)[0].Container
		c := cause(t.atContainer(server), "container %s has no readiness probe, so it counts as ready before it serves", server.Name)
		probed := slices.ContainsFunc(t.Containers, func(c *shutdown.Container) bool {
			return c.ReadinessProbe != nil && t.probeCounts(t.Workload, front, c)
		})
		if !probed && server.Image != "auto" && front.Port.Protocol != corev1.ProtocolUDP && !slices.ContainsFunc(all, func(r remedy) bool { return r.Cause == c }) {
			all = append(all, remedy{Cause: c, edits: []edit{t.editContainer(server, "readinessProbe: {tcpSocket: {port: %s}, periodSeconds: 2}", asJSON(front.TargetPort()))}})
		}
	}
	return all
}

// paceRemedies is for balancers that no gate can wait for: they check a new pod's node, or their controller opens no gate.
func (t troupe) paceRemedies(routes []route) []remedy {
	var need time.Duration
	for _, r := range routes {
		if r.local() {
			need = max(need, time.Duration(r.Check.HealthyThreshold)*r.Check.Interval)
		} else if !t.controllerOf(r).opensGate {
			need = max(need, r.lags.registration.High+t.timing(startup, r).High+time.Duration(r.Check.HealthyThreshold)*r.Check.Interval)
		}
	}
	if need == 0 {
		return nil
	}
	wait := int32((need + margin).Seconds())
	edits := []edit{t.editSpec("minReadySeconds: %d", wait)}
	if d, is := t.Object.(*appsv1.Deployment); is {
		// Kubernetes refuses a deadline that the wait alone would miss.
		if deadline := ptr.Deref(d.Spec.ProgressDeadlineSeconds, defaultProgressDeadline); deadline <= wait {
			edits = append(edits, t.editSpec("progressDeadlineSeconds: %d", deadline+wait))
		}
	}
	return []remedy{{
		Cause: cause(at(t.Node, "spec", "minReadySeconds"), "an old pod is stopped before the balancer has found the new one, or its node, healthy, which takes up to %s", inWords(need)),
		edits: edits,
	}}
}

func isZero(n *intstr.IntOrString) bool { return n != nil && (n.String() == "0" || n.String() == "0%") }

// lacksSurge reports whether a rollout may stop an old pod before its replacement is ready, and another strategy would not.
func (t troupe) lacksSurge() bool {
	switch w := t.Object.(type) {
	case *appsv1.Deployment:
		rolling := w.Spec.Strategy.RollingUpdate
		return rolling == nil || !isZero(rolling.MaxUnavailable)
	case *appsv1.DaemonSet:
		rolling := w.Spec.UpdateStrategy.RollingUpdate
		return w.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType && (rolling == nil || !isZero(rolling.MaxUnavailable))
	default:
		return false
	}
}

func (t troupe) strategyRemedies() []remedy {
	const surge = "{type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}"
	if !t.lacksSurge() || t.forbidden(forbidsSurge) != nil {
		return nil
	}
	d, isDeployment := t.Object.(*appsv1.Deployment)
	if !isDeployment {
		return []remedy{{
			Cause: cause(at(t.Node, "spec", "updateStrategy"), "a node's old pod is stopped before its new one is ready"),
			edits: []edit{t.editSpec("updateStrategy: " + surge)},
		}}
	}
	strategy := cmp.Or(d.Spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	caveat := pick(strategy == appsv1.RecreateDeploymentStrategyType, "; with the patch two versions run side by side, so check that they can", "")
	return []remedy{{
		Cause: cause(at(t.Node, "spec", "strategy"), "the strategy %s stops old pods before new ones are ready%s", strategy, caveat),
		edits: []edit{t.editSpec("strategy: " + surge)},
	}}
}

func (t troupe) replicaRemedies() (all []remedy) {
	if t.Kind == estate.DaemonSet {
		return nil
	}
	const alone = "there is only one pod, so nothing serves while it is replaced"
	if t.Replicas == 1 && t.forbidden(forbidsReplica) == nil {
		r := remedy{Cause: cause(at(t.Node, "spec", "replicas"), alone)}
		if a := t.Autoscaler; a != nil && a.Min < 2 {
			r.Cause = cause(at(a.Node, "spec", a.MinField), alone)
			r.edits = []edit{{target{a.APIVersion, a.Kind, t.Namespace.Name, a.Name}, item("{spec: {%s: 2}}", a.MinField)}}
		}
		if t.Autoscaler == nil || t.Node.TextAt("spec", "replicas") == "1" {
			r.edits = append(r.edits, t.editSpec("replicas: 2"))
		}
		all = append(all, r)
	}
	if len(t.Budgets) == 0 {
		all = append(all, remedy{
			Cause: cause(at(t.Node), "no disruption budget keeps a drain from evicting all of a node's pods at once"),
			edits: []edit{{target{"policy/v1", "PodDisruptionBudget", t.Namespace.Name, fmt.Sprintf("%.240s-drain", t.Object.GetName())}, item("{spec: {maxUnavailable: 1, selector: %s}}", t.Node.Get("spec", "selector").JSON())}},
		})
	}
	return all
}

// checkRemedies is for Lattice, which sends requests to an unchecked target as soon as it is registered.
func (t troupe) checkRemedies(routes []route) (all []remedy) {
	for _, r := range routes {
		name := r.Service.Object.Name
		c := cause(Place{r.At.File, r.At.Line}, "Lattice does not check the targets of Service %s, so a pod gets requests before it serves; give the check a path that the pods answer", name)
		if r.Cloud == estate.Lattice && r.Check.Disabled && !slices.ContainsFunc(all, func(other remedy) bool { return other.Message == c.Message }) {
			all = append(all, remedy{Cause: c, edits: []edit{{target{appnet.Group + "/v1alpha1", "TargetGroupPolicy", t.Namespace.Name, t.policyFor(name)},
				item("{spec: {targetRef: {group: '', kind: Service, name: %q}, healthCheck: {enabled: true}}}", name)}}})
		}
	}
	return all
}

// policyFor returns the name of a Service's TargetGroupPolicy or, if it has none, a name that no other has.
func (t troupe) policyFor(service string) string {
	for _, o := range t.estate.Input.All(intake.TargetGroupPolicy) {
		target := o.Node.Get("spec", "targetRef")
		if o.Namespace == t.Namespace.Name && target.TextAt("kind") == string(intake.Service) && target.TextAt("name") == service {
			return o.Name
		}
	}
	name := service
	for t.estate.Input.Find(intake.TargetGroupPolicy, t.Namespace.Name, name) != nil {
		name += "-check"
	}
	return name
}

func (t troupe) serviceRemedies(routes []route) (all []remedy) {
	add := func(service estate.Manifest[*corev1.Service], field, value, message string) {
		c := cause(at(service.Node, "spec", field), "Service %s %s", service.Object.Name, message)
		if !slices.ContainsFunc(all, func(r remedy) bool { return r.Cause == c }) {
			all = append(all, remedy{Cause: c, hasSideEffects: field == "externalTrafficPolicy", edits: []edit{{target{"v1", "Service", t.Namespace.Name, service.Object.Name}, item("{spec: {%s: %s}}", field, value)}}})
		}
	}
	for _, r := range routes {
		if r.local() {
			add(r.Service, "externalTrafficPolicy", "Cluster", "has nodes forward only to their own pods, and the balancer learns late of a node that has none; Cluster hides clients' addresses")
		}
		if r.Service.Object.Spec.PublishNotReadyAddresses {
			add(r.Service, "publishNotReadyAddresses", "false", "publishes unready addresses, so a pod gets requests until it is gone")
		}
	}
	return all
}
