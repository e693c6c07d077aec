package securitygroup

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// The rules of a previous spec.networking are kept while targets still need them:
//
//  1. One change moves a Service to pods on another port, and spec.networking with it.
//  2. The old targets stay until the new ones are healthy, and the load balancer routes to them for longer still.
//  3. So the rules that the edit dropped are not revoked until then, unless a desired target has the old port too.
//
// A new process does not know the previous spec, whose sources may have differed too. If it finds such targets,
// it protects the present spec's sources, and every source that a group allows on their port. It does so on
// all ports, because the targets' health checks may use another port.

// editGrace is the wait for the rest of a change after an edit closes a port, such as a Service that is applied after its binding.
const editGrace = 3 * time.Second

// recordSpecEdit notes on each target the rules that an edit has dropped, if those opened the target's own port.
func (s *resolverState) recordSpecEdit(spec *v1beta1.Networking, now time.Time) {
	if s.spec == spec {
		return
	}
	for _, t := range s.targets {
		before, _ := requestedRules(s.spec, t.resolvePort)
		after, _ := requestedRules(spec, t.resolvePort)
		dropped := uncovered(before, after)
		if !opensPort(dropped, t.Member.Port) {
			continue
		}
		t.previousRules = append(t.previousRules, dropped...)
		if !opensPort(after, t.Member.Port) {
			t.portClosedAt = now
		}
	}
	s.spec = spec
}

// previousRules returns what previous specs may have requested for the targets that still get requests.
// It also returns when the first [editGrace] ends, or the zero time.
func (s *resolverState) previousRules(submitted submission, now time.Time) (_ []rule, graceEnds time.Time) {
	desiredPorts := sets.New[int32]()
	for _, t := range submitted.Desired {
		desiredPorts.Insert(t.Member.Port)
	}
	rules := sets.New[rule]()
	for _, t := range s.targets {
		if len(t.previousRules) > 0 && desiredPorts.Has(t.Member.Port) {
			end := t.portClosedAt.Add(editGrace)
			if now.Before(end) {
				graceEnds = reconciler.Earlier(graceEnds, end)
			} else {
				t.previousRules = nil
			}
		}
		rules.Insert(t.previousRules...)
	}
	if submitted.Inherited && submitted.generation > 1 {
		// Named ports are left out, because a name may stand for another port in the old targets.
		numbered, _ := requestedRules(submitted.spec, Target{}.resolvePort)
		for port := range s.unknownPorts {
			if desiredPorts.Has(port) || opensPort(numbered, port) {
				continue
			}
			rules.Insert(tcpAndUDP(anySource(), port, port)...)
			for _, r := range possibleRules(submitted.spec) {
				rules.Insert(rule{protocol: r.protocol, to: maxPort, source: r.source})
			}
		}
	}
	return sorted(rules), graceEnds
}

func opensPort(rules []rule, port int32) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.from <= port && port <= r.to })
}

func tcpAndUDP(s source, from, to int32) []rule {
	return []rule{{tcp, from, to, s}, {udp, from, to, s}}
}

// expandAnySource replaces each protected rule from [anySource] by all ports of the sources that the group allows on its ports.
func expandAnySource(protected, actual []rule) (expanded []rule) {
	for _, p := range protected {
		if p.source != anySource() {
			expanded = append(expanded, p)
			continue
		}
		for _, r := range actual {
			if r.overlaps(p) {
				expanded = append(expanded, tcpAndUDP(r.source, 0, maxPort)...)
			}
		}
	}
	return expanded
}
