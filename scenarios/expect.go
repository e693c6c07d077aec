package scenarios

import (
	"fmt"
	"time"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/format"
)

func (r *run) expect(e *format.Expect) error {
	count := r.counter(&e.Selector)
	defer func() { r.onChange = nil }()
	holds := func() bool { return e.Count.Holds(count()) }

	var timing, found string
	switch began := r.Kernel.Elapsed(); {
	case e.Within != nil:
		if r.runUntil(time.Duration(*e.Within), holds) {
			return nil
		}
		timing = " within " + e.Within.String()
		found = " by then"
	case e.For != nil:
		if !r.runUntil(time.Duration(*e.For), func() bool { return !holds() }) {
			return nil
		}
		timing = " for " + e.For.String()
		found = " after " + format.Duration(r.Kernel.Elapsed()-began).String()
	case holds():
		return nil
	}
	return &stepError{
		message:  fmt.Sprintf("expected %s %s%s, but found %d%s", e.Count, &e.Selector, timing, count(), found),
		details:  r.nearest(&e.Selector),
		subjects: traceSubjects(&e.Selector),
	}
}

// counter returns a function that counts a selector's matches. It is called
// after every simulated event, so it looks only at what has changed.
func (r *run) counter(s *format.Selector) func() int {
	count := 0
	switch {
	case s.Record == nil:
		count = len(r.matching(s))
		r.onChange = func(c kube.Change) {
			if c.Kind.Kind == s.Kind && c.Old != nil && (selectable{object: c.Old}).matches(s) {
				count--
			}
			if c.Kind.Kind == s.Kind && c.New != nil && (selectable{object: c.New}).matches(s) {
				count++
			}
		}
		return func() int { return count }

	case s.Record.Traits().Log:
		seen := 0
		return func() int {
			for _, logged := range s.Record.List(r.World, seen) {
				seen++
				if (selectable{record: logged}).matches(s) {
					count++
				}
			}
			return count
		}

	default:
		counted := int64(-1)
		return func() int {
			if revision := s.Record.Revision(r.World); revision != counted {
				count = len(r.matching(s))
				counted = revision
			}
			return count
		}
	}
}
