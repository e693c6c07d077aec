package rehearsal

import (
	"slices"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

// A factor is something that the manifests may leave unknown. It has two values, low and high.
type factor uint

// The comments give each factor's high value. Those that are not timings come first, since they make
// the clearer condition for a marginal verdict.
const (
	balancer    factor = iota // An NLB.
	targetType                // Pods.
	provider                  // EKS Auto Mode.
	gates                     // The namespace injects no readiness gates.
	listener                  // Requests need the container that stops first.
	peers                     // The other workloads behind its Services are not up.
	connections               // No connection stays open, so a program that waits for them exits early.
	eviction                  // A DaemonSet's pod is still there when its node is terminated.
	propagation               // Long, as are the next six.
	registration
	startup
	proxyDelay
	unhealthyDelay
	keepAlive
	requestTime
	nodeShutdown // Short.
	unreadable   // Whatever cannot be read takes no time.
	factorCount
)

func (f factor) isTiming() bool { return f >= propagation && f != unreadable }

// factorTexts has the flag that sets each factor. A timing also has a name, and a format for its
// assumption, which takes the load balancer's name and the range.
var factorTexts = [factorCount]struct{ flag, name, assumption string }{
	balancer:       {flag: "--balancer"},
	targetType:     {flag: "--target-type"},
	provider:       {flag: "--controller"},
	gates:          {flag: "--namespace-label"},
	propagation:    {"--propagation", "propagation", "%s propagation: a deregistered target gets requests for %s"},
	registration:   {"--registration", "registration", "%s registration: a new target's checks begin after %s"},
	startup:        {"--startup", "start-up", "a container serves %[2]s after it starts"},
	proxyDelay:     {"--proxy-delay", "kube-proxy's lag", "kube-proxy lags by %[2]s"},
	unhealthyDelay: {"--unhealthy-delay", "routing to an unhealthy target", "the %s routes to a node for %s after it has failed its checks"},
	keepAlive:      {"--keep-alive", "keep-alive", "a kept-alive connection carries requests for %[2]s more"},
	requestTime:    {"--request-time", "a request's time", "a request takes %[2]s"},
	nodeShutdown:   {"--node-shutdown", "a drained node's shutdown", "a drained node is terminated %[2]s after its last pod"},
	unreadable:     {flag: "--hook-time"},
}

func (f factor) flag() string { return factorTexts[f].flag }

// isLong reports whether the high or the low value of a timing is its longer one.
func (f factor) isLong(high bool) bool { return high != (f == nodeShutdown) }

// A combination gives each factor a value: it is the set of those that are high. High is mostly the worse value, but a
// slow load balancer can also hide a loss, so every combination is run.
type combination uint

func (c combination) high(f factor) bool { return c&(1<<f) != 0 }

// worstCase has every factor high.
const worstCase combination = 1<<factorCount - 1

// A testedWorkload is the workload under rehearsal, with all that its drills (simulated rollouts, drains and so on) need.
type testedWorkload struct {
	*topology.Workload
	topology *topology.Topology
	known    Known
	runner   *runner
	// possibleRoutes has the routes of every combination.
	possibleRoutes []route
	// drill is the drill that is being run, or "" for work that concerns all drills.
	drill Drill
}

// of returns a copy for another workload, or for the same one after a patch.
func (t testedWorkload) of(w *topology.Workload, in *topology.Topology) testedWorkload {
	t.Workload = w
	t.topology = in
	t.possibleRoutes = nil
	for c := range combination(1 << (provider + 1)) { // Only the factors up to provider change a route.
		t.possibleRoutes = append(t.possibleRoutes, t.routesIn(c)...)
	}
	return t
}

func (t testedWorkload) during(drill Drill) testedWorkload {
	t.drill = drill
	return t
}

func (t testedWorkload) isDaemonSet() bool { return t.Kind == manifests.DaemonSet }

// drains reports whether node drains have to be taken into account.
func (t testedWorkload) drains() bool { return t.drill == Drain || t.drill == "" }

// timingsAlike returns a test of whether the timings that vary are all low or all high.
func (t testedWorkload) timingsAlike() func(combination) bool {
	var timings combination
	for f := range factorCount {
		if f.isTiming() && t.varies(f) {
			timings |= 1 << f
		}
	}
	return func(c combination) bool { return c&timings == 0 || c&timings == timings }
}

// varies reports whether a factor's low and high values differ for this workload.
func (t testedWorkload) varies(f factor) bool {
	someELB := func(test func(*topology.TargetGroup) bool) bool {
		return slices.ContainsFunc(t.TargetGroups, func(group *topology.TargetGroup) bool { return group.Cloud == topology.ELB && test(group) })
	}
	switch f {
	case balancer:
		return t.known.Balancer == "" && someELB(func(group *topology.TargetGroup) bool { return group.Balancer == "" })
	case targetType:
		return t.known.TargetType == "" && someELB(func(group *topology.TargetGroup) bool { return group.TargetType == "" })
	case provider:
		return t.known.Controller == "" && someELB(func(group *topology.TargetGroup) bool { return group.Provider == topology.MaybeAutoMode })
	case gates:
		return len(t.unknownGateLabels()) > 0
	case listener:
		return slices.ContainsFunc(t.TargetGroups, t.hasPossiblyNeeded)
	case peers:
		return len(t.otherBackends()) > 0
	case connections:
		return slices.ContainsFunc(t.possiblyNeededContainers(), func(c *shutdown.Container) bool { return c.WhileBusy > 0 })
	case eviction:
		return t.drains() && t.isDaemonSet() && !t.Nodes.Karpenter
	case unreadable:
		return len(t.uncertainties()) > 0
	default:
		span, _ := t.timingRange(f, t.possibleRoutes)
		return span.Low != span.High
	}
}

// cases returns every combination of the factors that vary, the worst first. The other factors are high.
func (t testedWorkload) cases() []combination {
	all := []combination{worstCase}
	for f := range factorCount {
		if t.varies(f) {
			for _, c := range all {
				all = append(all, c&^(1<<f))
			}
		}
	}
	return all
}
