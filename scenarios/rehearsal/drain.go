package rehearsal

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
)

// This file is the drain drill:
//
//  1. The node is labelled as excluded from balancers, as node groups and autoscalers do, and drained.
//  2. Where every node is a target, so is a second one that has none of the pods. It is the quickest to go.
//  3. A node is terminated a while after its last pod, or at its deadline.

const emptyNode = "empty-1"

func (s stage) drain(out *script) {
	if slices.ContainsFunc(s.routes, func(r route) bool { return !r.toPods() }) {
		out.exclude(victim)
	}
	out.add("drain: {node: %s}", victim)
	if s.Kind == estate.DaemonSet {
		s.removeDaemonsNode(out)
		return
	}
	deadline := s.Nodes.Deadline
	var waited time.Duration
	if s.hasEmptyNode() {
		waited = s.untilDeadline(s.common(nodeShutdown))
		out.exclude(emptyNode)
		out.add("wait: %s", waited)
		out.terminate(emptyNode)
	}
	if deadline != nil {
		out.add("wait: %s", deadline.After-waited)
	} else {
		out.add(patience)
		out.require("the drain never ends, as its disruption budget allows no eviction; a node upgrade would stall, or force the pod off",
			"%s, where: {spec: {nodeName: %s}}, count: 0", ownPods, victim)
	}
	out.terminate(victim)
	out.add(patience)
}

// untilDeadline cuts a time since the start of the drain to the nodes' deadline, if they have one.
func (s stage) untilDeadline(d time.Duration) time.Duration {
	if s.Nodes.Deadline == nil {
		return d
	}
	return min(d, s.Nodes.Deadline.After)
}

func (s stage) hasEmptyNode() bool {
	return s.drill == Drain && s.Kind != estate.DaemonSet && slices.ContainsFunc(s.routes, route.toEveryNode)
}

// removeDaemonsNode terminates a node that may have no other pod to wait for.
func (s stage) removeDaemonsNode(out *script) {
	lasts := s.common(nodeShutdown)
	if s.evictsDaemon() {
		out.removeDaemon()
		var longest time.Duration
		for _, c := range s.Containers {
			longest = max(longest, s.lifetime(s.Workload, c))
		}
		lasts += longest
	}
	out.add("wait: %s", s.untilDeadline(lasts))
	out.terminate(victim)
	out.add(patience)
}

// evictsDaemon reports whether a DaemonSet's pod is stopped in order. Karpenter leaves those that tolerate its taint.
func (s stage) evictsDaemon() bool {
	if !s.Nodes.Karpenter {
		return !s.high(eviction)
	}
	return !slices.ContainsFunc(s.Template.Spec.Tolerations, func(t corev1.Toleration) bool {
		matches := t.Key == "karpenter.sh/disrupted" || t.Key == "" && t.Operator == corev1.TolerationOpExists
		return matches && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}

func (s *script) exclude(node string) {
	s.add(`patch: {kind: Node, name: %s, with: {metadata: {labels: {%s: "true"}}}}`, node, corev1.LabelNodeExcludeBalancers)
}

func (s *script) terminate(node string) {
	s.add("patch: {kind: Instance, name: %s, with: {state: terminated}}", node)
}

// removeDaemon makes a DaemonSet delete its pod from the node that is drained.
func (s *script) removeDaemon() {
	s.add("patch: {kind: Node, name: %s, with: {metadata: {labels: {%s: null}}}}", victim, poolLabel)
}
