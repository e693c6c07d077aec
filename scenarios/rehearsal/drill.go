package rehearsal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

const (
	// outageLength is how long the controller stays down in [ControllerOutage].
	outageLength = 10 * time.Minute
	// settleStep has a long limit, since pods can roll one at a time behind a slow load balancer.
	settleStep = "settle: 240h"
	// localSeedFactor multiplies the seeds where it matters when each node is checked, as with externalTrafficPolicy Local.
	localSeedFactor = 4
	// removedNode is the node that is drained or lost.
	removedNode = "first-1"
)

// drillsWithVerdict lists the drills (the operations simulated on a workload) that get a verdict.
func drillsWithVerdict() []Drill { return []Drill{Rollout, ScaleIn, Drain} }

// A scenario is one test case of a drill, written as a scenario file.
type scenario struct {
	editable.Scenario
	// failureReasons says, by step, what it means if that step's expectation fails.
	failureReasons map[int]string
	// seedFactor multiplies the seeds.
	seedFactor int
}

func (s *scenario) add(format string, args ...any) {
	s.Steps = append(s.Steps, editable.Stepf(format, args...))
}

func (s *scenario) apply(items ...*document.Node) {
	s.Steps = append(s.Steps, editable.Step{Verb: "apply", Arg: &document.Node{Kind: document.List, Items: items}})
}

// require adds an expectation without which the drill would prove nothing.
func (s *scenario) require(reason, format string, args ...any) {
	s.failureReasons[len(s.Steps)] = reason
	s.add("expect: {"+format+"}", args...)
}

const ownPods = `kind: Pod, labels: {` + ownLabel + `: "true"}`

func (tc testCase) scenario() scenario {
	out := scenario{failureReasons: map[int]string{}, seedFactor: pick(slices.ContainsFunc(tc.routes, route.local), localSeedFactor, 1), Scenario: editable.Scenario{
		Name:     strings.ToLower(fmt.Sprintf("%s.%s.%s.%s", tc.Namespace.Name, tc.Kind, tc.Object.GetName(), tc.drill)),
		Settings: tc.settings(),
	}}
	tc.prepare(&out)
	out.add("mark")
	switch tc.drill {
	case Rollout:
		out.add("rollout: {%s}", tc.reference())
		out.add(settleStep)
		out.require("its rollout does not finish", "%s, where: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: null}}}, count: 0", ownPods)
	case ScaleIn:
		if tc.isDaemonSet() {
			out.removeDaemon()
		} else {
			out.add("scale: {%s, replicas: %d}", tc.reference(), tc.Replicas)
		}
		out.add(settleStep)
		out.require("it does not scale in", "%s, count: %d", ownPods, pick(tc.isDaemonSet(), tc.nodes()-1, int(tc.Replicas)))
	case Drain:
		tc.drain(&out)
	case LostNode:
		out.terminate(removedNode)
		out.add(settleStep)
		return out
	case ControllerOutage:
		out.add("controller: stop")
		out.add("rollout: {%s}", tc.reference())
		out.add("wait: %s", outageLength)
		out.add("controller: start")
		out.add(settleStep)
		return out
	}
	out.add("expect: {kind: Outage, count: 0}")
	return out
}

func (tc testCase) reference() string {
	return fmt.Sprintf("kind: %s, namespace: %q, name: %q", tc.Kind, tc.Namespace.Name, tc.Object.GetName())
}

// prepare brings the workload up. Its first pod starts while there is only one node, so that the node to be removed is sure to
// have a pod.
func (tc testCase) prepare(out *scenario) {
	out.apply(append([]*document.Node{nodeGroup("first", 1, false)}, tc.fixtures()...)...)
	out.add(settleStep)
	out.apply(manifestOf(tc.standIn(tc.Workload, 1)))
	out.add("wait: 1s")
	rest := []*document.Node{nodeGroup("other", tc.nodes()-1, true)}
	if tc.hasEmptyNode() {
		rest = append(rest, yamlf("{kind: NodeGroup, name: empty, count: 1}"))
	}
	for _, w := range pick(tc.high(peers), nil, tc.otherBackends()) {
		rest = append(rest, manifestOf(tc.standIn(w, w.Replicas)))
	}
	out.apply(rest...)
	pods := tc.nodes()
	if !tc.isDaemonSet() {
		pods = int(tc.Replicas) + pick(tc.drill == ScaleIn, 1, 0)
		out.add("wait: 1s")
		out.add("scale: {%s, replicas: %d}", tc.reference(), pods)
	}
	out.add(settleStep)
	out.require("its pods do not all turn ready", `%s, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: %d`, ownPods, pods)
	for i, r := range tc.routes {
		out.require(r.Origin+" never gets a healthy target", "%s", cloudOf(r).healthyTarget(tc.groupName(i), r.Check))
	}
}

// unsupported returns why a drill cannot be run at all, or "".
func (t testedWorkload) unsupported() string {
	if e := t.constraintThat(func(e topology.Constraint) bool { return e.OnePod }); e != nil && t.rolloutSurgesFirst() {
		return "its rollout never finishes, as a new pod cannot start beside the old one: " + e.Reason
	}
	if t.drill == Drain && !t.isDaemonSet() {
		if e := t.constraintThat(func(e topology.Constraint) bool { return e.OneNode }); e != nil && t.Replicas > 1 {
			return "its pods share a node, so a drain would take them all: " + e.Reason
		}
		if pinned(&t.Template.Spec) {
			return "its pods are tied to a node, or to each other's, so a drain would take them all"
		} else if len(t.Budgets) > 1 {
			return fmt.Sprintf("the budgets %s and %s both select its pods, and Kubernetes evicts no pod that has two; keep one", t.Budgets[0].Object.Name, t.Budgets[1].Object.Name)
		}
	}
	manual := false
	switch w := t.Object.(type) {
	case *appsv1.StatefulSet:
		manual = w.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	case *appsv1.DaemonSet:
		manual = w.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	}
	if manual && (t.drill == Rollout || t.drill == ControllerOutage) {
		return "its update strategy is OnDelete, so the outcome depends on whoever deletes its pods"
	}
	return ""
}

// rolloutSurgesFirst reports whether the drill is a Deployment's rollout that cannot begin without an extra pod.
func (t testedWorkload) rolloutSurgesFirst() bool {
	d, isDeployment := t.Object.(*appsv1.Deployment)
	if !isDeployment || t.drill != Rollout {
		return false
	}
	rolling := d.Spec.Strategy.RollingUpdate
	if rolling == nil || rolling.MaxUnavailable == nil {
		return d.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType
	}
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, int(t.Replicas), false) // It has been validated.
	return unavailable == 0 && !isZero(rolling.MaxSurge)
}

// pinned reports whether pods are kept from spreading over nodes.
func pinned(pod *corev1.PodSpec) bool {
	if pod.NodeName != "" || pod.NodeSelector[corev1.LabelHostname] != "" {
		return true
	}
	for _, term := range topology.RequiredNodeTerms(pod) {
		if slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 && (r.Key == corev1.LabelHostname || r.Key == "metadata.name")
		}) {
			return true
		}
	}
	return pod.Affinity != nil && pod.Affinity.PodAffinity != nil && slices.ContainsFunc(pod.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
		func(term corev1.PodAffinityTerm) bool { return term.TopologyKey == corev1.LabelHostname })
}
