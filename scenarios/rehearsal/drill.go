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
	"github.com/towtank/towtank/scenarios/internal/draft"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
)

const (
	// outageLength is how long the controller stays down in its drill.
	outageLength = 10 * time.Minute
	// patience is the limit of each wait for rest. Pods can roll one at a time, behind a slow balancer.
	patience = "settle: 240h"
	// localRounds is for drills in which it matters when each node is checked.
	localRounds = 4
	// victim is the node that is drained or lost.
	victim = "first-1"
)

// judged lists the drills that get a verdict.
func judged() []Drill { return []Drill{Rollout, ScaleIn, Drain} }

// A script is a drill, as a scenario.
type script struct {
	draft.Draft
	// excuses says, for each expectation but the last, what its failure means.
	excuses map[int]string
	// rounds multiplies the seeds.
	rounds int
}

func (s *script) add(format string, args ...any) {
	s.Steps = append(s.Steps, draft.Stepf(format, args...))
}

func (s *script) apply(items ...*document.Node) {
	s.Steps = append(s.Steps, draft.Step{Verb: "apply", Arg: &document.Node{Kind: document.List, Items: items}})
}

// require adds an expectation without which the drill would prove nothing.
func (s *script) require(excuse, format string, args ...any) {
	s.excuses[len(s.Steps)] = excuse
	s.add("expect: {"+format+"}", args...)
}

const ownPods = `kind: Pod, labels: {` + ownLabel + `: "true"}`

func (s stage) script() script {
	out := script{excuses: map[int]string{}, rounds: pick(slices.ContainsFunc(s.routes, route.local), localRounds, 1), Draft: draft.Draft{
		Name:     strings.ToLower(fmt.Sprintf("%s.%s.%s.%s", s.namespace(), s.Kind, s.Object.GetName(), s.drill)),
		Settings: s.settings(),
	}}
	s.prepare(&out)
	out.add("mark")
	switch s.drill {
	case Rollout:
		out.add("rollout: {%s}", s.reference())
		out.add(patience)
		out.require("its rollout does not finish", "%s, where: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: null}}}, count: 0", ownPods)
	case ScaleIn:
		if s.Kind == estate.DaemonSet {
			out.removeDaemon()
		} else {
			out.add("scale: {%s, replicas: %d}", s.reference(), s.Replicas)
		}
		out.add(patience)
		out.require("it does not scale in", "%s, count: %d", ownPods, pick(s.Kind == estate.DaemonSet, s.nodes()-1, int(s.Replicas)))
	case Drain:
		s.drain(&out)
	case LostNode:
		out.terminate(victim)
		out.add(patience)
		return out
	case ControllerOutage:
		out.add("controller: stop")
		out.add("rollout: {%s}", s.reference())
		out.add("wait: %s", outageLength)
		out.add("controller: start")
		out.add(patience)
		return out
	}
	out.add("expect: {kind: Outage, count: 0}")
	return out
}

func (s stage) reference() string {
	return fmt.Sprintf("kind: %s, namespace: %q, name: %q", s.Kind, s.namespace(), s.Object.GetName())
}

// prepare brings the workload up. Its first pod starts while there is only one node, which is then sure to have one.
func (s stage) prepare(out *script) {
	out.apply(append([]*document.Node{nodeGroup("first", 1, false)}, s.scenery()...)...)
	out.add(patience)
	out.apply(manifest(s.double(s.Workload, 1)))
	out.add("wait: 1s")
	rest := []*document.Node{nodeGroup("other", s.nodes()-1, true)}
	if s.hasEmptyNode() {
		rest = append(rest, item("{kind: NodeGroup, name: empty, count: 1}"))
	}
	for _, w := range pick(s.high(peers), nil, s.others()) {
		rest = append(rest, manifest(s.double(w, w.Replicas)))
	}
	out.apply(rest...)
	pods := s.nodes()
	if s.Kind != estate.DaemonSet {
		pods = int(s.Replicas) + pick(s.drill == ScaleIn, 1, 0)
		out.add("wait: 1s")
		out.add("scale: {%s, replicas: %d}", s.reference(), pods)
	}
	out.add(patience)
	out.require("its pods do not all turn ready", `%s, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: %d`, ownPods, pods)
	for i, r := range s.routes {
		selector := map[estate.Cloud]string{
			estate.ELB:     fmt.Sprintf("kind: Target, where: {group: %q, state: healthy}", s.group(i)),
			estate.Lattice: fmt.Sprintf("kind: LatticeTarget, where: {state: %s}", pick(r.Check.Disabled, "UNAVAILABLE", "HEALTHY")),
			estate.NEG:     fmt.Sprintf("kind: NetworkEndpoint, where: {neg: %q, health: %s}", s.group(i), pick(r.Check.ByEnvoy, "null", "HEALTHY")),
		}[r.Cloud]
		out.require(r.Origin+" never gets a healthy target", "%s", selector)
	}
}

// obstacle returns why a drill cannot be played at all, or "".
func (t troupe) obstacle() string {
	if e := t.forbidden(func(e estate.Exclusive) bool { return e.OnePod }); e != nil && t.drill == Rollout && t.Kind == estate.Deployment && !t.stopsOldPodFirst() {
		return "its rollout never finishes, as a new pod cannot start beside the old one: " + e.Reason
	}
	if t.drill == Drain && t.Kind != estate.DaemonSet {
		if e := t.forbidden(func(e estate.Exclusive) bool { return e.OneNode }); e != nil && t.Replicas > 1 {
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

// stopsOldPodFirst reports whether a Deployment's rollout can begin without a further pod.
func (t troupe) stopsOldPodFirst() bool {
	strategy := t.Object.(*appsv1.Deployment).Spec.Strategy
	if strategy.RollingUpdate == nil || strategy.RollingUpdate.MaxUnavailable == nil {
		return strategy.Type == appsv1.RecreateDeploymentStrategyType
	}
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxUnavailable, int(t.Replicas), false) // It has been validated.
	return unavailable > 0 || isZero(strategy.RollingUpdate.MaxSurge)
}

// pinned reports whether pods are kept from spreading over nodes.
func pinned(pod *corev1.PodSpec) bool {
	if pod.NodeName != "" || pod.NodeSelector[corev1.LabelHostname] != "" {
		return true
	}
	for _, term := range estate.RequiredNodeTerms(pod) {
		if slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 && (r.Key == corev1.LabelHostname || r.Key == "metadata.name")
		}) {
			return true
		}
	}
	return pod.Affinity != nil && pod.Affinity.PodAffinity != nil && slices.ContainsFunc(pod.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
		func(term corev1.PodAffinityTerm) bool { return term.TopologyKey == corev1.LabelHostname })
}
