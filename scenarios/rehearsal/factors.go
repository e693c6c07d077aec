package rehearsal

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
)

// A factor is something that the manifests may leave open. It has two ends.
type factor uint

// The facts come first, as a break-even is better told by them. Each one's comment gives its high end.
const (
	balancer    factor = iota // An NLB.
	targetType                // Pods.
	gates                     // The namespace injects none.
	listener                  // Requests need the container that stops first.
	peers                     // The other workloads behind its Services are not up.
	propagation               // Long, as are the next three.
	registration
	startup
	proxyDelay
	hook // A hook that cannot be read takes no time.
	factors
)

func (f factor) isTiming() bool { return f >= propagation && f != hook }

func (f factor) flag() string {
	return [factors]string{
		balancer: "--balancer", targetType: "--target-type", gates: "--namespace-label",
		propagation: "--propagation", registration: "--registration", startup: "--startup", proxyDelay: "--proxy-delay", hook: "--hook-time",
	}[f]
}

// A case is one end of each factor: the set of those that are high. That is
// mostly the worse end, but a slow balancer can hide a loss too, so all cases are played.
type aCase uint

func (c aCase) high(f factor) bool { return c&(1<<f) != 0 }

// atAnEnd reports whether the open timings are all low, or all high.
func (t troupe) atAnEnd(c aCase) bool {
	ends := map[bool]bool{}
	for f := range factors {
		if f.isTiming() && t.open(f) {
			ends[c.high(f)] = true
		}
	}
	return len(ends) < 2
}

// worstCase has every factor high.
const worstCase aCase = 1<<factors - 1

// What is assumed of the timings. docs/rehearse.md gives the source of each.
var (
	assumedStartup    = Range{0, 10 * time.Second}
	assumedProxyDelay = Range{100 * time.Millisecond, 2 * time.Second}

	albLags = lags{propagation: Range{5 * time.Second, 20 * time.Second}, registration: Range{5 * time.Second, 15 * time.Second}}
	nlbLags = lags{propagation: Range{time.Minute, 150 * time.Second}, registration: Range{time.Minute, 3 * time.Minute}}
	negLags = lags{propagation: Range{5 * time.Second, time.Minute}, registration: albLags.registration}
)

type lags struct{ propagation, registration Range }

func (l lags) of(f factor) Range {
	if f == propagation {
		return l.propagation
	}
	return l.registration
}

// A troupe is one workload with all that its drills need to know.
type troupe struct {
	*estate.Workload
	estate *estate.Estate
	known  Known
}

// A route is a front as it is in one case.
type route struct {
	estate.Front
	lags lags
}

// toPods reports whether the balancer routes to pods, rather than through kube-proxy.
func (r route) toPods() bool { return r.Cloud != estate.ELB || r.TargetType == IP }

func (r route) name() string {
	if r.Cloud == estate.ELB {
		return map[Balancer]string{ALB: "ALB", NLB: "NLB"}[r.Balancer]
	}
	return string(r.Cloud)
}

func (t troupe) routes(c aCase) []route {
	routes := make([]route, len(t.Fronts))
	for i, front := range t.Fronts {
		r := route{Front: *front, lags: albLags}
		if r.Cloud == estate.ELB {
			r.Balancer = cmp.Or(r.Balancer, t.known.Balancer, pick(c.high(balancer), NLB, ALB))
			r.TargetType = cmp.Or(r.TargetType, t.known.TargetType, pick(c.high(targetType), IP, Instance))
		}
		if len(validation.IsDNS1123Label(r.Binding)) > 0 {
			r.Binding = "" // No gate could be named after it.
		}
		if r.Cloud == estate.NEG {
			r.lags = negLags
		} else if r.Balancer == NLB {
			r.lags = nlbLags
		}
		r.lags = lags{narrow(r.lags.propagation, t.known.Propagation, r.PropagationDelay), narrow(r.lags.registration, t.known.Registration, r.RegistrationDelay)}
		r.Check = r.Check.OrDefaults() // For a group that no controller has made.
		routes[i] = r
	}
	return routes
}

// narrow prefers what the world says of one thing to what a flag says of all.
func narrow(assumed Range, flag *Range, world *time.Duration) Range {
	if world != nil {
		return exactly(*world)
	}
	return *cmp.Or(flag, &assumed)
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// possibleRoutes returns the routes of all cases.
func (t troupe) possibleRoutes() (all []route) {
	for c := range aCase(1 << (targetType + 1)) {
		all = append(all, t.routes(c)...)
	}
	return all
}

// app returns what the world says of a workload's program. Of two records, the one with more labels wins, and then the later.
func (t troupe) app(w *estate.Workload) (all estate.App) {
	byLabels := func(a, b estate.App) int { return len(a.Labels) - len(b.Labels) }
	for _, app := range slices.SortedStableFunc(slices.Values(t.estate.Apps), byLabels) {
		if labels.SelectorFromValidatedSet(app.Labels).Matches(labels.Set(w.Template.Labels)) {
			all.Startup, all.Shutdown = cmp.Or(app.Startup, all.Startup), cmp.Or(app.Shutdown, all.Shutdown)
		}
	}
	return all
}

// span returns all the values that a timing can have on some routes, if it matters to any.
func (t troupe) span(f factor, routes []route) (span Range, matters bool) {
	widen := func(r Range) {
		if !matters {
			span, matters = r, true
		}
		span = Range{min(span.Low, r.Low), max(span.High, r.High)}
	}
	for _, r := range routes {
		switch {
		case f == startup:
			widen(narrow(assumedStartup, t.known.Startup, t.app(t.Workload).Startup))
		case f == proxyDelay && !r.toPods():
			widen(narrow(assumedProxyDelay, t.known.ProxyDelay, nil))
		case f != proxyDelay && r.toPods():
			widen(r.lags.of(f))
		}
	}
	return span, matters
}

// gateLabels returns the labels by which a namespace would have gates injected for these routes.
func gateLabels(routes []route) (labels []string) {
	for _, r := range routes {
		if r.Cloud == estate.Lattice {
			labels = append(labels, appnet.InjectLabel)
		} else if r.Cloud == estate.ELB && r.toPods() {
			labels = append(labels, v1beta1.InjectLabel)
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

// injects reports whether the namespace has a label that injects gates, and whether that is known.
func (t troupe) injects(label string) (injects, known bool) {
	value, set := t.Namespace.Labels[label]
	return value == "enabled", set || t.Namespace.Node != nil
}

func (t troupe) unknownGateLabels() []string {
	return slices.DeleteFunc(gateLabels(t.possibleRoutes()), func(label string) bool { _, known := t.injects(label); return known })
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
	case gates:
		return len(t.unknownGateLabels()) > 0
	case listener:
		return slices.ContainsFunc(t.Fronts, func(front *estate.Front) bool { return len(listeners(t.Workload, front)) > 1 })
	case peers:
		return len(t.others()) > 0
	case hook:
		return len(opaqueHooks(t.Workload)) > 0 && (t.known.HookTime == nil || t.known.HookTime.Low != t.known.HookTime.High)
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
