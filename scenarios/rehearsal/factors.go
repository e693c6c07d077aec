package rehearsal

import (
	"slices"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// A factor is something that the manifests may leave open. It has two ends.
type factor uint

// The facts come first, as a break-even is better told by them. Each one's comment gives its high end.
const (
	balancer    factor = iota // An NLB.
	targetType                // Pods.
	provider                  // EKS Auto Mode.
	gates                     // The namespace injects none.
	listener                  // Requests need the container that stops first.
	peers                     // The other workloads behind its Services are not up.
	connections               // None stays open, so a program that waits for them exits early.
	eviction                  // A DaemonSet's pod is still there when its node is terminated.
	propagation               // Long, as are the next six.
	registration
	startup
	proxyDelay
	unhealthyDelay
	keepAlive
	requestTime
	nodeShutdown // Short.
	unread       // Whatever cannot be read takes no time.
	factors
)

func (f factor) isTiming() bool { return f >= propagation && f != unread }

func (f factor) flag() string {
	return [factors]string{
		balancer: "--balancer", targetType: "--target-type", provider: "--controller", gates: "--namespace-label",
		propagation: "--propagation", registration: "--registration", startup: "--startup", proxyDelay: "--proxy-delay",
		unhealthyDelay: "--unhealthy-delay", keepAlive: "--keep-alive", requestTime: "--request-time", nodeShutdown: "--node-shutdown", unread: "--hook-time",
	}[f]
}

// isLong reports whether one end of a timing is its longer one.
func (f factor) isLong(high bool) bool { return high != (f == nodeShutdown) }

// A case is one end of each factor: the set of those that are high. That is
// mostly the worse end, but a slow balancer can hide a loss too, so all cases are played.
type aCase uint

func (c aCase) high(f factor) bool { return c&(1<<f) != 0 }

// worstCase has every factor high.
const worstCase aCase = 1<<factors - 1

// A troupe is one workload with all that its drills need to know.
type troupe struct {
	*estate.Workload
	estate *estate.Estate
	known  Known
	// drill is the one that is being played, or "" for what concerns them all.
	drill Drill
}

func (t troupe) during(drill Drill) troupe {
	t.drill = drill
	return t
}

// drains reports whether nodes are removed.
func (t troupe) drains() bool { return t.drill == Drain || t.drill == "" }

// atAnEnd returns a test of whether the open timings are all low, or all high.
func (t troupe) atAnEnd() func(aCase) bool {
	var timings aCase
	for f := range factors {
		if f.isTiming() && t.open(f) {
			timings |= 1 << f
		}
	}
	return func(c aCase) bool { return c&timings == 0 || c&timings == timings }
}

// open reports whether the two ends of a factor differ.
func (t troupe) open(f factor) bool {
	someELB := func(test func(*estate.Front) bool) bool {
		return slices.ContainsFunc(t.Fronts, func(front *estate.Front) bool { return front.Cloud == estate.ELB && test(front) })
	}
	switch f {
	case balancer:
		return t.known.Balancer == "" && someELB(func(front *estate.Front) bool { return front.Balancer == "" })
	case targetType:
		return t.known.TargetType == "" && someELB(func(front *estate.Front) bool { return front.TargetType == "" })
	case provider:
		return t.known.Controller == "" && someELB(func(front *estate.Front) bool { return front.Provider == estate.MaybeAutoMode })
	case gates:
		return len(t.unknownGateLabels()) > 0
	case listener:
		return len(t.containersThatAre(possiblyNeeded)) > 0
	case peers:
		return len(t.others()) > 0
	case connections:
		return slices.ContainsFunc(t.involved(), func(c *shutdown.Container) bool { return c.WhileBusy > 0 })
	case eviction:
		return t.drains() && t.Kind == estate.DaemonSet && !t.Nodes.Karpenter
	case unread:
		return len(t.doubts()) > 0
	default:
		span, _ := t.span(f, t.possibleRoutes())
		return span.Low != span.High
	}
}

// cases returns every combination of the open factors' ends, the worst case first. The other factors are high.
func (t troupe) cases() []aCase {
	all := []aCase{worstCase}
	for f := range factors {
		if t.open(f) {
			for _, c := range all {
				all = append(all, c&^(1<<f))
			}
		}
	}
	return all
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
