package rehearsal

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

// notModelled lists what no verdict takes into account.
func notModelled() []string {
	return []string{"sidecars of which the input shows no sign", "connections that outlive a pod, such as WebSockets", "zones, and pods that are packed onto one node"}
}

type assumptions []Assumption

// add adds an assumption. flag is the command-line flag that overrides it, or "".
func (all *assumptions) add(flag, format string, args ...any) {
	*all = append(*all, Assumption{Text: fmt.Sprintf(format, args...), Flag: flag})
}

// assumptions lists what a workload's verdicts rest on, beyond the manifests and what the user gave.
func (t testedWorkload) assumptions() []Assumption {
	var all assumptions
	if t.varies(balancer) {
		all.add(balancer.flag(), "the balancer is an ALB or an NLB")
	}
	if t.varies(targetType) {
		all.add(targetType.flag(), "the target type is ip or instance")
	}
	if t.varies(provider) {
		all.add(provider.flag(), "the controller may be EKS Auto Mode's; to say so, add the IngressClass, or set the Service's loadBalancerClass")
	}
	for _, label := range t.unknownGateLabels() {
		all.add(gates.flag()+" "+label+"=enabled", "namespace %s may or may not inject readiness gates", t.Namespace.Name)
	}
	for _, r := range t.possibleRoutes {
		t.assumeOfRoute(&all, r)
	}
	t.assumeOfPods(&all)
	return distinct(all, func(a Assumption) Assumption { return a })
}

func (t testedWorkload) assumeOfRoute(all *assumptions, r route) {
	for _, text := range r.Assumptions {
		all.add("", "%s", text)
	}
	if r.Provider == topology.SelfManaged && t.known.Controller == "" && !t.varies(provider) {
		all.add(provider.flag(), "the controller is %s", t.controllerOf(r).name)
	}
	for f := range factorCount {
		if f.isTiming() && t.matters(f, r) && *t.known.of(f) == nil && t.worldTiming(f, r) == nil {
			all.add(f.flag(), factorTexts[f].assumption, r.name(), t.timing(f, r))
		}
	}
	if r.Cloud == topology.ELB && (r.toPods() || r.local()) && !ptr.Deref(r.CrossZone, r.Balancer == ALB) {
		all.add("", "requests reach a target in any zone, although the %s does not balance across zones; keep pods in each", r.name())
	}
	if r.local() && r.Balancer == NLB && r.Attributes.Kind == "" {
		all.add("", "the target group does not reset the connections of a node that turns unhealthy")
	}
	if slices.ContainsFunc(t.TargetGroups, func(f *topology.TargetGroup) bool { return f.Origin == r.Origin && f.Check == topology.Check{} }) && r.Cloud == topology.ELB {
		all.add("--world", "targets are checked every %s", inWords(r.Check.Interval))
	}
}

func (t testedWorkload) assumeOfPods(all *assumptions) {
	if t.known.Nodes == 0 && t.topology.Nodes != t.nodes() {
		all.add("--nodes", "pods spread evenly over %d nodes, of which one is drained", t.nodes())
	}
	if t.Autoscaler != nil {
		all.add("", "it runs %s, the least that %s %s allows", count(int(t.Replicas), "pod"), t.Autoscaler.Kind, t.Autoscaler.Name)
	}
	if d := t.Nodes.Deadline; d != nil && t.drains() {
		all.add("", "its nodes %s, and are terminated %s after their drain begins", d.Cause, inWords(d.After))
	}
	if t.Namespace.Node == nil && !slices.ContainsFunc(t.Containers, func(c *shutdown.Container) bool { return c.Role == shutdown.Mesh }) {
		all.add("", "namespace %s injects no mesh's proxy; if it does, add its manifest", t.Namespace.Name)
	}
	if e := t.constraintThat(func(e topology.Constraint) bool { return e.OneNode }); e != nil && t.rolloutSurgesFirst() {
		all.add("", "a new pod lands on the old one's node; elsewhere it waits for good, and the rollout stalls, as %s", e.Reason)
	}
	if t.varies(peers) {
		all.add("", "%s, behind the same Service, may or may not be serving meanwhile", t.namesOfOthers())
	}
	for _, c := range t.Containers {
		t.assumeOfContainer(all, c)
	}
	for _, gate := range t.Template.Spec.ReadinessGates {
		if !slices.ContainsFunc(t.possibleRoutes, func(r route) bool { return t.opens(r, gate) }) {
			all.add("", "the readiness gate %s opens at once", gate.ConditionType)
		}
	}
}

func (t testedWorkload) assumeOfContainer(all *assumptions, c *shutdown.Container) {
	switch t.need(c) {
	case unneeded:
		if c.Role.IsAuxiliary() && !c.Native && !slices.Contains(t.known.Unneeded, c.Name) {
			all.add("--needed-container", "requests do not need container %s, to judge by its name or its image", c.Name)
		}
		return
	case possiblyNeeded, unknownNeed:
		all.add("--unneeded-container", "requests may or may not need container %s", c.Name)
	case needed:
	}
	period := gracePeriod(t.Workload)
	switch {
	case c.Native && c.Role == shutdown.Mesh:
		all.add("", "%s, in container %s, is a native sidecar, and outlives the others", c.Program, c.Name)
	case c.Program != "":
		all.add("", "%s, in container %s, takes new requests for %s", c.Program, c.Name, Range{min(c.Serves(), period), min(c.Serves()+c.WhileBusy, period)})
	case t.givenDelay(t.Workload, c) == nil && c.Role != shutdown.Dependency:
		all.add("--shutdown", "container %s takes no new request after SIGTERM", c.Name)
	}
	if c.Hook.Opaque && t.known.HookTime == nil {
		all.add(unreadable.flag(), "the preStop hook of container %s takes %s", c.Name, Range{min(c.Hook.Sleeps, period), period})
	}
	if c.Hook.Sleeps > 0 && c.Program == "" && workload.HookCommand(c.Container) != nil {
		all.add("", "the image of container %s has the programs of its preStop hook, and nothing before the sleep stops the server", c.Name)
	}
}

func count(n int, noun string) string { return fmt.Sprintf("%d %s%s", n, noun, pick(n == 1, "", "s")) }
