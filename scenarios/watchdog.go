package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/internal/invariant"
)

const (
	defaultPatience = 10 * time.Second
	// A world takes tens of thousands of events a second. One that stays under
	// crawl waits for something real.
	crawl = 100
)

// A pulse shows another goroutine how far a run has come.
type pulse struct {
	events atomic.Int64
	step   atomic.Pointer[format.Step]
}

// watched plays a world on a goroutine of its own, and gives up on it if its
// events all but stop. Go cannot end that goroutine, so it may be left behind.
func (s *Scenario) watched(ctx context.Context, opts playOptions) performance {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	opts.pulse = &pulse{}
	done := make(chan performance, 1)
	go func() {
		defer close(done)
		done <- s.perform(ctx, opts)
	}()
	stuck := func(message string, details ...string) performance {
		p := performance{Result: Result{Name: s.Name, Source: s.Source, Seed: opts.Seed, Calls: map[string]int{}, Outages: []Outage{}}}
		f := s.verdict(invariant.NoBlocking, message, details...)
		if step := opts.pulse.step.Load(); step != nil && !added(step) {
			f.File = step.Node.File
			f.Line = step.Node.Line
		}
		p.fail(f)
		return p
	}

	// Ticks are counted, not time, so that a machine which sleeps is not blamed.
	const ticks = 10
	patience := cmp.Or(s.rig.Patience, defaultPatience)
	tick := max(patience/ticks, time.Millisecond)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for last, still := int64(0), 0; still < ticks; {
		select {
		case p, returned := <-done:
			if !returned {
				return stuck("the controller or an invariant ended its goroutine, as t.Fatal does; return an error instead")
			}
			return p
		case <-ticker.C:
		}
		now := opts.pulse.events.Load()
		still++
		if float64(now-last) > crawl*tick.Seconds() {
			still = 0
		}
		last = now
	}
	return stuck(fmt.Sprintf("the controller blocks: the simulation has all but stood still for %s. It must not wait on "+
		"a channel, a lock, real time or the network; use Env.Clock, Env.Parallel or RequeueAfter", patience), stuckStack()...)
}

var activeGoroutine = regexp.MustCompile(`^goroutine \d+ \[(running|runnable)`)

// stuckStack returns the stack of the task that is most likely to be the one.
func stuckStack() []string {
	buffer := make([]byte, 16<<20)
	stacks := slices.DeleteFunc(strings.Split(string(buffer[:runtime.Stack(buffer, true)]), "\n\n"), func(stack string) bool {
		header, _, _ := strings.Cut(stack, "\n")
		return !strings.Contains(stack, "sim.(*Process).Guard") || strings.Contains(header, "[coroutine")
	})
	if len(stacks) == 0 {
		return nil
	}
	// Tasks of other worlds run; one that waits is stuck.
	stack := stacks[max(slices.IndexFunc(stacks, func(stack string) bool { return !activeGoroutine.MatchString(stack) }), 0)]
	return stackLines(stack)
}
