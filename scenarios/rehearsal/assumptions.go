package rehearsal

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
)

// notModelled lists what no verdict takes into account.
func notModelled() []string {
	return []string{"sidecars that a webhook injects", "requests in flight", "long connections", "zones, and pods that are packed onto one node"}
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
	if r.toPods() && r.PropagationDelay == nil && t.known.Propagation == nil {
		all.add(propagation.flag(), "%s propagation: a deregistered target gets requests for %s", r.name(), r.lags.propagation)
	}
	if r.toPods() && r.RegistrationDelay == nil && t.known.Registration == nil {
		all.add(registration.flag(), "%s registration: a new target's checks begin after %s", r.name(), r.lags.registration)
	}
	if !r.toPods() && t.known.ProxyDelay == nil {
		all.add(proxyDelay.flag(), "kube-proxy lags by %s", assumedProxyDelay)
	}
	if r.Cloud == estate.ELB && (r.toPods() || r.local()) && !ptr.Deref(r.CrossZone, r.Balancer == ALB) {
		all.add("", "requests reach a target in any zone, although the %s does not balance across zones; keep pods in each", r.name())
	}
	if r.local() {
		all.add("", "a node gets no more requests once it has failed its checks")
	}
	if slices.ContainsFunc(t.Fronts, func(f *estate.Front) bool { return f.Origin == r.Origin && f.Check == estate.Check{} }) && r.Cloud == estate.ELB {
		all.add("--world", "targets are checked every %s", inWords(r.Check.Interval))
	}
}

func (t troupe) assumeOfPods(all *assumptions) {
	app := t.app(t.Workload)
	if t.known.Startup == nil && app.Startup == nil {
		all.add(startup.flag(), "a container serves %s after it starts", assumedStartup)
	}
	if t.known.Shutdown == nil && app.Shutdown == nil {
		all.add("--shutdown", "it takes no new request after SIGTERM")
	}
	if t.known.Nodes == 0 && t.estate.Nodes != t.nodes() {
		all.add("--nodes", "pods spread evenly over %d nodes, of which one is drained", t.nodes())
	}
	if t.Autoscaler != nil {
		all.add("", "it runs %s, the least that %s %s allows", count(int(t.Replicas), "pod"), t.Autoscaler.Kind, t.Autoscaler.Name)
	}
	for _, c := range opaqueHooks(t.Workload) {
		if t.known.HookTime == nil {
			all.add(hook.flag(), "the preStop hook of container %s takes %s", c.Name, Range{min(workload.ReadHook(c).Sleeps, grace(t.Workload)), grace(t.Workload)})
		}
	}
	serving := allListeners(t.Workload)
	if t.open(listener) {
		all.add("", "requests may need any of several containers: none declares the port, or one that may be a proxy does")
	}
	if t.open(peers) {
		all.add("", "%s, behind the same Service, may or may not be serving meanwhile", t.namesOfOthers())
	}
	for _, c := range serving {
		if workload.ReadHook(c).Sleeps > 0 && c.Lifecycle.PreStop.Exec != nil {
			all.add("", "the image of container %s has the programs of its preStop hook, and nothing before the sleep stops the server", c.Name)
		}
		if sooner := t.stopSooner(c, serving); len(sooner) > 0 {
			all.add("", "container %s still serves after %s has stopped", c.Name, strings.Join(sooner, " or "))
		}
	}
	stage := t.stage(worstCase)
	for _, gate := range t.Template.Spec.ReadinessGates {
		if !stage.opens(t.Workload, gate.ConditionType) {
			all.add("", "the readiness gate %s opens at once", gate.ConditionType)
		}
	}
}

// stopSooner names the containers that serve no front, and exit before one that does.
func (t troupe) stopSooner(than *corev1.Container, serving []*corev1.Container) (names []string) {
	for _, c := range containers(t.Workload) {
		if !slices.Contains(serving, c) && !estate.IsSidecar(c) && workload.ReadHook(c).Sleeps < workload.ReadHook(than).Sleeps {
			names = append(names, c.Name)
		}
	}
	return names
}

func count(n int, noun string) string { return fmt.Sprintf("%d %s%s", n, noun, pick(n == 1, "", "s")) }
