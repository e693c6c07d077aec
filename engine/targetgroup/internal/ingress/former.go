package ingress

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// This file keeps the rules that an earlier spec asked for, while targets need them:
//
//  1. One change moves a Service to pods on another port, and spec.networking with it.
//  2. The old targets stay until the new ones are healthy, and the balancer routes to them for longer still.
//  3. So what the edit has dropped is shielded until then, unless a wanted target has the old port too.
//
// A new process does not know the earlier spec, whose sources may have differed too. If it finds such targets,
// it shields every source that a group admits to their port, and the present spec's sources. It does so on
// all ports, as the targets' health checks may use another.

const (
	// editGrace lets the rest of one change arrive after a port is closed to all sources, such as the Service that is applied after its binding.
	editGrace = 3 * time.Second
	// firstReadWait is how long a new process waits to learn a binding's targets before it revokes what they might need.
	firstReadWait = 2 * time.Minute
)

// noteEdit gives each site what an edit has dropped from the spec, if that includes the site's own port.
func (m *sites) noteEdit(spec *v1beta1.Networking, now time.Time) {
	if m.spec == spec {
		return
	}
	for _, s := range m.bySpot {
		before, _ := needsOf(m.spec, portsOf(s.Target))
		after, _ := needsOf(spec, portsOf(s.Target))
		dropped := uncovered(before, after)
		if !opensPort(dropped, s.Member.Port) {
			continue
		}
		s.former = append(s.former, dropped...)
		if !opensPort(after, s.Member.Port) {
			s.closedAt = now
		}
	}
	m.spec = spec
}

// formerNeeds returns what earlier specs may have asked for the targets that still get requests, sorted.
// It also returns when the first grace after an edit ends, or the zero time.
func (m *sites) formerNeeds(posted posting, now time.Time) (needs []rule, graceEnds time.Time) {
	wantedPorts := sets.New[int32]()
	for _, t := range posted.Wanted {
		wantedPorts.Insert(t.Member.Port)
	}
	all := sets.New[rule]()
	for _, s := range m.bySpot {
		if len(s.former) > 0 && wantedPorts.Has(s.Member.Port) {
			end := s.closedAt.Add(editGrace)
			if now.Before(end) {
				graceEnds = reconciler.Earlier(graceEnds, end)
			} else {
				s.former = nil
			}
		}
		all.Insert(s.former...)
	}
	if posted.Inherited && posted.generation > 1 {
		asked, _ := needsOf(posted.spec, anyPort)
		numbered, _ := needsOf(posted.spec, noPort) // A name may stand for another port in the old targets.
		for port := range m.strayPorts {
			if !wantedPorts.Has(port) && !opensPort(numbered, port) {
				all.Insert(onAllPorts(asked)...)
				all.Insert(fromAnySource(port, port)...)
			}
		}
	}
	return sorted(all), graceEnds
}

func opensPort(needs []rule, port int32) bool {
	return slices.ContainsFunc(needs, func(need rule) bool { return need.from <= port && port <= need.to })
}

// fromAnySource returns the shields for a range of ports whose sources are not known.
func fromAnySource(from, to int32) []rule {
	return []rule{
		{protocol: tcp, from: from, to: to, source: anySource()},
		{protocol: udp, from: from, to: to, source: anySource()},
	}
}

// resolveSources replaces each shield whose source is not known by all ports of the sources that a group admits to it.
func resolveSources(shields, listed []rule) (resolved []rule) {
	for _, shield := range shields {
		if shield.source != anySource() {
			resolved = append(resolved, shield)
			continue
		}
		for _, r := range listed {
			if r.overlaps(shield) {
				resolved = append(resolved, rule{protocol: tcp, to: maxPort, source: r.source}, rule{protocol: udp, to: maxPort, source: r.source})
			}
		}
	}
	return resolved
}

func onAllPorts(needs []rule) (widened []rule) {
	for _, need := range needs {
		widened = append(widened, rule{protocol: need.protocol, to: maxPort, source: need.source})
	}
	return widened
}
