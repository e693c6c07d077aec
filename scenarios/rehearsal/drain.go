package rehearsal

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// This file writes the scenario steps that simulate a node drain:
//
//  1. The node is labelled as excluded from balancers, as node groups and autoscalers do, and drained.
//  2. Where every node is a target, a second node, which has none of the pods, is excluded too. It is the quickest to go.
//  3. A node is terminated a while after its last pod, or at its deadline.

const emptyNode = "empty-1"

func (tc testCase) drain(out *scenario) {
	if slices.ContainsFunc(tc.routes, func(r route) bool { return !r.toPods() }) {
		out.exclude(removedNode)
	}
	out.add("drain: {node: %s}", removedNode)
	if tc.isDaemonSet() {
		tc.removeDaemonsNode(out)
		return
	}
	deadline := tc.Nodes.Deadline
	var waited time.Duration
	if tc.hasEmptyNode() {
		waited = tc.untilDeadline(tc.sharedTiming(nodeShutdown))
		out.exclude(emptyNode)
		out.add("wait: %s", waited)
		out.terminate(emptyNode)
	}
	if deadline != nil {
		out.add("wait: %s", deadline.After-waited)
	} else {
		out.add(settleStep)
		out.require("the drain never ends, as its disruption budget allows no eviction; a node upgrade would stall, or force the pod off",
			"%s, where: {spec: {nodeName: %s}}, count: 0", ownPods, removedNode)
	}
	out.terminate(removedNode)
	out.add(settleStep)
}

// untilDeadline limits a time since the start of the drain to the nodes' deadline, if they have one.
func (tc testCase) untilDeadline(d time.Duration) time.Duration {
	if tc.Nodes.Deadline == nil {
		return d
	}
	return min(d, tc.Nodes.Deadline.After)
}

func (tc testCase) hasEmptyNode() bool {
	return tc.drill == Drain && !tc.isDaemonSet() && slices.ContainsFunc(tc.routes, route.toEveryNode)
}

// removeDaemonsNode terminates a node that may have no other pod to wait for.
func (tc testCase) removeDaemonsNode(out *scenario) {
	lasts := tc.sharedTiming(nodeShutdown)
	if tc.evictsDaemon() {
		out.removeDaemon()
		var longest time.Duration
		for _, c := range tc.Containers {
			longest = max(longest, tc.lifetime(tc.Workload, c))
		}
		lasts += longest
	}
	out.add("wait: %s", tc.untilDeadline(lasts))
	out.terminate(removedNode)
	out.add(settleStep)
}

// evictsDaemon reports whether a DaemonSet's pod is terminated gracefully before its node is. Karpenter does not evict pods
// that tolerate its taint.
func (tc testCase) evictsDaemon() bool {
	if !tc.Nodes.Karpenter {
		return !tc.high(eviction)
	}
	return !slices.ContainsFunc(tc.Template.Spec.Tolerations, func(t corev1.Toleration) bool {
		matches := t.Key == "karpenter.sh/disrupted" || t.Key == "" && t.Operator == corev1.TolerationOpExists
		return matches && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}

func (s *scenario) exclude(node string) {
	s.add(`patch: {kind: Node, name: %s, with: {metadata: {labels: {%s: "true"}}}}`, node, corev1.LabelNodeExcludeBalancers)
}

func (s *scenario) terminate(node string) {
	s.add("patch: {kind: Instance, name: %s, with: {state: terminated}}", node)
}

// removeDaemon makes a DaemonSet delete its pod from the node that is drained.
func (s *scenario) removeDaemon() {
	s.add("patch: {kind: Node, name: %s, with: {metadata: {labels: {%s: null}}}}", removedNode, poolLabel)
}
