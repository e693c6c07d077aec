package rehearsal

import (
	"slices"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

// This file says why no patch makes a [Drill] (a simulated rollout, scale-in or drain) safe.

// constraintThat returns the workload's first constraint that passes a test, or nil.
func (t testedWorkload) constraintThat(test func(topology.Constraint) bool) *topology.Constraint {
	i := slices.IndexFunc(t.Constraints, test)
	if i < 0 {
		return nil
	}
	return &t.Constraints[i]
}

func forbidsReplica(e topology.Constraint) bool { return e.ForbidsReplica }
func forbidsSurge(e topology.Constraint) bool   { return e.ForbidsSurge }

// unpatchedContainers returns the containers that may stop too soon, but that no patch changes: a webhook adds them, or nothing shows that requests need them.
func (t testedWorkload) unpatchedContainers() []*shutdown.Container {
	return filtered(t.possiblyNeededContainers(), func(c *shutdown.Container) bool {
		return t.stopsEarly(c) && (t.need(c) == unknownNeed || c.Injected && c.Extend == nil)
	})
}

func (t testedWorkload) unpatchedContainerCauses() (all []Cause) {
	for _, c := range t.unpatchedContainers() {
		remedy := "if they need it, pass --needed-container " + c.Name + " for a patch"
		if c.Injected {
			remedy = "a webhook adds it, so see in that one's settings that it outlives the others"
		}
		all = append(all, cause(t.atContainer(c.Container), "container %s may stop while requests still come; %s, and otherwise pass --unneeded-container %[1]s", c.Name, remedy))
	}
	return all
}

// whyNoPatch explains why the drill has no patch. It returns at least one cause.
func (t testedWorkload) whyNoPatch(found fix) []Cause {
	all := slices.Concat(t.constraintCauses(), t.nodeCauses())
	if found.worsens != "" && len(all) == 0 {
		all = append(all, cause(placeOf(t.Node), "there is no patch, as the one that makes the %s drill safe would lengthen the outage of each %s", t.drill, found.worsens))
	}
	for _, r := range t.resets() {
		if r.edits == nil {
			all = append(all, Cause{r.Place, r.Message + "; there is no patch, as the group is made elsewhere"})
		}
	}
	for _, c := range t.possiblyNeededContainers() {
		edits, _, _ := t.extend(c, t.mustServe(c))
		if edits == nil && !c.Injected && !c.FollowsAnother && t.stopsEarly(c) {
			all = append(all, cause(t.atContainer(c.Container, "lifecycle.preStop"),
				"there is no patch, as the image of container %s has no shell to sleep before its preStop hook; make the hook wait for %s first", c.Name, inWords(t.mustServe(c))))
		}
	}
	if len(all) == 0 {
		all = append(all, cause(placeOf(t.Node), "no patch that was tried makes the %s drill safe; --report html=FILE shows where requests are lost", t.drill))
	}
	return all
}

func (t testedWorkload) constraintCauses() (all []Cause) {
	if e := t.constraintThat(forbidsReplica); e != nil && t.Replicas == 1 && t.drill != ScaleIn {
		return []Cause{cause(Place(e.At), "nothing serves while its only pod is replaced, and there is no patch, as %s", e.Reason)}
	}
	if e := t.constraintThat(forbidsSurge); e != nil && t.drill == Rollout && t.lacksSurge() {
		all = append(all, cause(Place(e.At), "old pods are stopped before new ones serve, and there is no patch that surges, as %s", e.Reason))
	}
	return all
}

func (t testedWorkload) nodeCauses() (all []Cause) {
	if t.drill != Drain {
		return nil
	}
	routes := t.possibleRoutes
	if i := slices.IndexFunc(routes, route.toEveryNode); i >= 0 {
		r := t.possibleRoutes[i]
		all = append(all, cause(Place(r.At),
			"every node is a target of the %s, which routes to one for up to %s after it is taken out, but %s may terminate an empty node after %s; "+
				"there is no patch, as a change to ip targets replaces the target group: plan that change, or delay the termination of nodes and pass %s",
			r.name(), inWords(t.timing(propagation, r).High), pick(t.Nodes.Karpenter, "Karpenter", "an autoscaler"), inWords(t.timing(nodeShutdown, r).Low), nodeShutdown.flag()))
	}
	if d := t.Nodes.Deadline; d != nil && d.After < t.routedFor(t.slowestRoute())+margin {
		all = append(all, cause(Place(d.At), "its nodes %s, so a pod has only %s, but %s; there is no patch, other than to run on other nodes", d.Cause, inWords(d.After), t.routing()))
	}
	if t.isDaemonSet() && !t.testCase(worstCase).evictsDaemon() {
		all = append(all, cause(placeOf(t.Node), "a DaemonSet's pod may still be a target when its node is terminated; "+
			"there is no patch: have whatever removes nodes evict it first, or use a Deployment"))
	}
	return all
}
