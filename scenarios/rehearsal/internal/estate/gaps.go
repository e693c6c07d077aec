package estate

import (
	"slices"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/intake"
)

// serviceGap makes a gap of all that a Service selects, or else of the Service.
func (s *survey) serviceGap(svc *service, at document.Position, reason string) {
	owners := s.selected(svc)
	for _, o := range owners {
		s.ownerGap(o, at, reason)
	}
	if len(owners) == 0 {
		s.objectGap(svc.source, at, reason)
	}
}

func (s *survey) ownerGap(o *owner, at document.Position, reason string) {
	o.reached = true
	s.objectGap(o.Object, at, reason)
}

func (s *survey) objectGap(o *intake.Object, at document.Position, reason string) {
	s.gap(Gap{Kind: o.Type.Kind, Namespace: o.Namespace, Name: o.Name, At: at, Reason: reason})
}

// gap keeps the first reason for each object.
func (s *survey) gap(g Gap) {
	if !slices.ContainsFunc(s.gaps, func(other Gap) bool {
		return other.Kind == g.Kind && other.Namespace == g.Namespace && other.Name == g.Name
	}) {
		s.gaps = append(s.gaps, g)
	}
}
