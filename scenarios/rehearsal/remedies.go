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
	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

const (
	// margin is added to every wait that a patch sets.
	margin = 5 * time.Second
	// defaultProgressDeadline is the default of a Deployment's progressDeadlineSeconds.
	defaultProgressDeadline = 600
)

// A remedy is a change that might help, and the cause of loss that it would remove.
type remedy struct {
	Cause
	edits []edit
	// hasSideEffects says that it changes how requests are routed.
	hasSideEffects bool
}

// remedies returns all the remedies that apply, the most drastic first.
func (t testedWorkload) remedies() []remedy {
	// Several routes can lead to the same remedy.
	byMessage := func(all []remedy) []remedy { return distinct(all, func(r remedy) string { return r.Message }) }
	return slices.Concat(byMessage(t.serviceRemedies()), byMessage(t.checkRemedies()), t.replicaRemedies(), t.strategyRemedies(), t.minReadyRemedies(),
		byMessage(t.probeRemedies()), t.gateRemedies(), t.resetRemedies(), t.hookRemedies())
}

// placeOf returns the line of a field or, if the manifest lacks it, of its nearest parent.
func placeOf(n *document.Node, path ...string) Place {
	return Place(n.Locate(strings.Join(path, ".")))
}

// listOf returns the field of a pod's spec that lists a container.
func listOf(c *corev1.Container) string {
	return pick(workload.IsSidecar(c), "initContainers", "containers")
}

func (t testedWorkload) atContainer(c *corev1.Container, path ...string) Place {
	for _, n := range t.Node.ItemsAt("spec", "template", "spec", listOf(c)) {
		if n.TextAt("name") == c.Name {
			return placeOf(n, path...)
		}
	}
	return placeOf(t.Node, "spec.template")
}

func cause(place Place, format string, args ...any) Cause {
	return Cause{place, fmt.Sprintf(format, args...)}
}

func (t testedWorkload) gateRemedies() (all []remedy) {
	const effect = "so a pod counts as ready, and an old one is stopped, before the balancer has found it healthy"
	for _, label := range t.missingGateLabels() {
		known := !slices.Contains(t.unknownGateLabels(), label)
		var whose string
		if label == topology.AutoModeGateLabel {
			whose = "; EKS Auto Mode goes only by its own label, " + label
		}
		place := placeOf(t.Node, "metadata.namespace")
		if t.Namespace.Node != nil {
			place = placeOf(t.Namespace.Node, "metadata.labels")
		}
		all = append(all, remedy{
			Cause: cause(place, "namespace %s %s inject readiness gates, %s%s", t.Namespace.Name, pick(known, "does not", "may not"), effect, whose),
			edits: []edit{{target{"v1", "Namespace", "", t.Namespace.Name}, yamlf("{metadata: {labels: {%s: enabled}}}", label)}},
		})
	}
	gate := corev1.PodReadinessGate{ConditionType: hybridneg.Gate}
	own := t.Template.Spec.ReadinessGates
	needsOwnGate := func(r route) bool {
		injects, _ := t.injects(r)
		return r.Cloud == topology.NEG && !injects && t.opens(r, gate)
	}
	if slices.ContainsFunc(t.possibleRoutes, needsOwnGate) && !slices.Contains(own, gate) {
		all = append(all, remedy{
			Cause: cause(placeOf(t.Node, "spec.template.spec.readinessGates"), "the pods lack the NEG readiness gate, %s", effect),
			edits: []edit{t.editPod("readinessGates: %s", asJSON(append(slices.Clone(own), gate)))},
		})
	}
	return all
}

func (t testedWorkload) probeRemedies() (all []remedy) {
	for _, group := range t.TargetGroups {
		server := t.listeners(t.Workload, group)[0].Container
		c := cause(t.atContainer(server), "container %s has no readiness probe, so it counts as ready before it serves", server.Name)
		probed := slices.ContainsFunc(t.Containers, func(c *shutdown.Container) bool {
			return c.ReadinessProbe != nil && t.probeCounts(t.Workload, group, c)
		})
		if !probed && server.Image != "auto" && group.Port.Protocol != corev1.ProtocolUDP {
			all = append(all, remedy{Cause: c, edits: []edit{t.editContainer(server, "readinessProbe: {tcpSocket: {port: %s}, periodSeconds: 2}", asJSON(group.TargetPort()))}})
		}
	}
	return all
}

// minReadyRemedies slows a rollout where no readiness gate can wait for the load balancer: the balancer checks a new pod's node, or
// its controller opens no gate.
func (t testedWorkload) minReadyRemedies() []remedy {
	var need time.Duration
	for _, r := range t.possibleRoutes {
		if r.local() {
			need = max(need, time.Duration(r.Check.HealthyThreshold)*r.Check.Interval)
		} else if !t.controllerOf(r).opensGate {
			need = max(need, t.timing(registration, r).High+t.timing(startup, r).High+time.Duration(r.Check.HealthyThreshold)*r.Check.Interval)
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
		Cause: cause(placeOf(t.Node, "spec.minReadySeconds"), "an old pod is stopped before the balancer has found the new one, or its node, healthy, which takes up to %s", inWords(need)),
		edits: edits,
	}}
}

func isZero(n *intstr.IntOrString) bool { return n != nil && (n.String() == "0" || n.String() == "0%") }

// lacksSurge reports whether a rollout may stop an old pod before its replacement is ready, and another strategy would not.
func (t testedWorkload) lacksSurge() bool {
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

func (t testedWorkload) strategyRemedies() []remedy {
	const surge = "{type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}"
	if !t.lacksSurge() || t.constraintThat(forbidsSurge) != nil {
		return nil
	}
	d, isDeployment := t.Object.(*appsv1.Deployment)
	if !isDeployment {
		return []remedy{{
			Cause: cause(placeOf(t.Node, "spec.updateStrategy"), "a node's old pod is stopped before its new one is ready"),
			edits: []edit{t.editSpec("updateStrategy: " + surge)},
		}}
	}
	strategy := cmp.Or(d.Spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	caveat := pick(strategy == appsv1.RecreateDeploymentStrategyType, "; with the patch two versions run side by side, so check that they can", "")
	return []remedy{{
		Cause: cause(placeOf(t.Node, "spec.strategy"), "the strategy %s stops old pods before new ones are ready%s", strategy, caveat),
		edits: []edit{t.editSpec("strategy: " + surge)},
	}}
}

func (t testedWorkload) replicaRemedies() (all []remedy) {
	if t.isDaemonSet() {
		return nil
	}
	const alone = "there is only one pod, so nothing serves while it is replaced"
	if t.Replicas == 1 && t.constraintThat(forbidsReplica) == nil {
		r := remedy{Cause: cause(placeOf(t.Node, "spec.replicas"), alone)}
		if a := t.Autoscaler; a != nil && a.Min < 2 {
			r.Cause = cause(placeOf(a.Node, "spec", a.MinField), alone)
			r.edits = []edit{{target{a.APIVersion, a.Kind, t.Namespace.Name, a.Name}, yamlf("{spec: {%s: 2}}", a.MinField)}}
		}
		if t.Autoscaler == nil || t.Node.TextAt("spec", "replicas") == "1" {
			r.edits = append(r.edits, t.editSpec("replicas: 2"))
		}
		all = append(all, r)
	}
	if len(t.Budgets) == 0 {
		all = append(all, remedy{
			Cause: cause(placeOf(t.Node), "no disruption budget keeps a drain from evicting all of a node's pods at once"),
			edits: []edit{{target{"policy/v1", "PodDisruptionBudget", t.Namespace.Name, fmt.Sprintf("%.240s-drain", t.Object.GetName())}, yamlf("{spec: {maxUnavailable: 1, selector: %s}}", t.Node.Get("spec", "selector").JSON())}},
		})
	}
	return all
}

// checkRemedies is for Lattice, which sends requests to an unchecked target as soon as it is registered.
func (t testedWorkload) checkRemedies() (all []remedy) {
	for _, r := range t.possibleRoutes {
		name := r.Service.Object.Name
		c := cause(Place(r.At), "Lattice does not check the targets of Service %s, so a pod gets requests before it serves; give the check a path that the pods answer", name)
		if r.Cloud == topology.Lattice && r.Check.Disabled {
			all = append(all, remedy{Cause: c, edits: []edit{{target{appnet.Group + "/v1alpha1", "TargetGroupPolicy", t.Namespace.Name, t.policyFor(name)},
				yamlf("{spec: {targetRef: {group: '', kind: Service, name: %q}, healthCheck: {enabled: true}}}", name)}}})
		}
	}
	return all
}

// policyFor returns the name of a Service's TargetGroupPolicy or, if it has no policy, a name that no other policy has.
func (t testedWorkload) policyFor(service string) string {
	for _, o := range t.topology.Input.All(manifests.TargetGroupPolicy) {
		target := o.Node.Get("spec", "targetRef")
		if o.Namespace == t.Namespace.Name && target.TextAt("kind") == string(manifests.Service) && target.TextAt("name") == service {
			return o.Name
		}
	}
	name := service
	for t.topology.Input.Find(manifests.TargetGroupPolicy, t.Namespace.Name, name) != nil {
		name += "-check"
	}
	return name
}

func (t testedWorkload) serviceRemedies() (all []remedy) {
	add := func(service topology.Manifest[*corev1.Service], field, value, message string) {
		c := cause(placeOf(service.Node, "spec", field), "Service %s %s", service.Object.Name, message)
		change := edit{target{"v1", "Service", t.Namespace.Name, service.Object.Name}, yamlf("{spec: {%s: %s}}", field, value)}
		all = append(all, remedy{Cause: c, hasSideEffects: field == "externalTrafficPolicy", edits: []edit{change}})
	}
	for _, r := range t.possibleRoutes {
		if r.local() {
			add(r.Service, "externalTrafficPolicy", "Cluster", "has nodes forward only to their own pods, and the balancer learns late of a node that has none; Cluster hides clients' addresses")
		}
		if r.Service.Object.Spec.PublishNotReadyAddresses {
			add(r.Service, "publishNotReadyAddresses", "false", "publishes unready addresses, so a pod gets requests until it is gone")
		}
	}
	return all
}
