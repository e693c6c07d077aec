package rehearsal

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// notModelled lists what no verdict takes into account.
func notModelled() []string {
	return []string{"sidecars of which the input shows no sign", "connections that outlive a pod, such as WebSockets", "zones, and pods that are packed onto one node"}
}

type assumptions []Assumption

func (all *assumptions) add(flag, format string, args ...any) {
	if one := (Assumption{Text: fmt.Sprintf(format, args...), Flag: flag}); !slices.Contains(*all, one) {
		*all = append(*all, one)
	}
}

// assumptions lists what a workload's verdicts rest on, beyond the manifests and what the user gave.
func (t troupe) assumptions() []Assumption {
	var all assumptions
	if t.open(balancer) {
		all.add(balancer.flag(), "the balancer is an ALB or an NLB")
	}
	if t.open(targetType) {
		all.add(targetType.flag(), "the target type is ip or instance")
	}
	if t.open(provider) {
		all.add(provider.flag(), "the controller may be EKS Auto Mode's; to say so, add the IngressClass, or set the Service's loadBalancerClass")
	}
	for _, label := range t.unknownGateLabels() {
		all.add(gates.flag()+" "+label+"=enabled", "namespace %s may or may not inject readiness gates", t.Namespace.Name)
	}
	for _, r := range t.possibleRoutes() {
		t.assumeOfRoute(&all, r)
	}
	t.assumeOfPods(&all)
	return all
}

func (t troupe) assumeOfRoute(all *assumptions, r route) {
	for _, text := range r.Assumptions {
		all.add("", "%s", text)
	}
	if r.Provider == estate.SelfManaged && t.known.Controller == "" && !t.open(provider) {
		all.add(provider.flag(), "the controller is %s", t.controllerOf(r).name)
	}
	for f := range factors {
		inWorld := f == propagation && r.PropagationDelay != nil || f == registration && r.RegistrationDelay != nil || f == startup && t.app(t.Workload).Startup != nil
		if f.isTiming() && t.matters(f, r) && *t.known.of(f) == nil && !inWorld {
			all.add(f.flag(), "%s", timingInWords(f, r, t.timing(f, r)))
		}
	}
	if r.Cloud == estate.ELB && (r.toPods() || r.local()) && !ptr.Deref(r.CrossZone, r.Balancer == ALB) {
		all.add("", "requests reach a target in any zone, although the %s does not balance across zones; keep pods in each", r.name())
	}
	if r.local() && r.Balancer == NLB && r.Attributes.Kind == "" {
		all.add("", "the target group does not reset the connections of a node that turns unhealthy")
	}
	if slices.ContainsFunc(t.Fronts, func(f *estate.Front) bool { return f.Origin == r.Origin && f.Check == estate.Check{} }) && r.Cloud == estate.ELB {
		all.add("--world", "targets are checked every %s", inWords(r.Check.Interval))
	}
}

func timingInWords(f factor, r route, span Range) string {
	return map[factor]string{
		propagation:    fmt.Sprintf("%s propagation: a deregistered target gets requests for %s", r.name(), span),
		registration:   fmt.Sprintf("%s registration: a new target's checks begin after %s", r.name(), span),
		startup:        fmt.Sprintf("a container serves %s after it starts", span),
		proxyDelay:     fmt.Sprintf("kube-proxy lags by %s", span),
		unhealthyDelay: fmt.Sprintf("the %s routes to a node for %s after it has failed its checks", r.name(), span),
		keepAlive:      fmt.Sprintf("a kept-alive connection carries requests for %s more", span),
		requestTime:    fmt.Sprintf("a request takes %s", span),
		nodeShutdown:   fmt.Sprintf("a drained node is terminated %s after its last pod", span),
	}[f]
}

func (t troupe) assumeOfPods(all *assumptions) {
	if t.known.Nodes == 0 && t.estate.Nodes != t.nodes() {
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
	if e := t.forbidden(func(e estate.Exclusive) bool { return e.OneNode }); e != nil && t.drill == Rollout && t.Kind == estate.Deployment && !t.stopsOldPodFirst() {
		all.add("", "a new pod lands on the old one's node; elsewhere it waits for good, and the rollout stalls, as %s", e.Reason)
	}
	if t.open(peers) {
		all.add("", "%s, behind the same Service, may or may not be serving meanwhile", t.namesOfOthers())
	}
	for _, c := range t.Containers {
		t.assumeOfContainer(all, c)
	}
	routes := t.possibleRoutes()
	for _, gate := range t.Template.Spec.ReadinessGates {
		if !slices.ContainsFunc(routes, func(r route) bool { return t.opens(r, gate) }) {
			all.add("", "the readiness gate %s opens at once", gate.ConditionType)
		}
	}
}

func (t troupe) assumeOfContainer(all *assumptions, c *shutdown.Container) {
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
	period := grace(t.Workload)
	switch {
	case c.Native && c.Role == shutdown.Mesh:
		all.add("", "%s, in container %s, is a native sidecar, and outlives the others", c.Program, c.Name)
	case c.Program != "":
		all.add("", "%s, in container %s, takes new requests for %s", c.Program, c.Name, Range{min(c.Serves(), period), min(c.Serves()+c.WhileBusy, period)})
	case t.givenDelay(t.Workload, c) == nil && c.Role != shutdown.Dependency:
		all.add("--shutdown", "container %s takes no new request after SIGTERM", c.Name)
	}
	if c.Hook.Opaque && t.known.HookTime == nil {
		all.add(unread.flag(), "the preStop hook of container %s takes %s", c.Name, Range{min(c.Hook.Sleeps, period), period})
	}
	if c.Hook.Sleeps > 0 && c.Program == "" && shutdown.HookCommand(c.Container) != nil {
		all.add("", "the image of container %s has the programs of its preStop hook, and nothing before the sleep stops the server", c.Name)
	}
}

func count(n int, noun string) string { return fmt.Sprintf("%d %s%s", n, noun, pick(n == 1, "", "s")) }
