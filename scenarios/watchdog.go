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

	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/format"
)

const (
	defaultPatience = 10 * time.Second
	// A simulation runs tens of thousands of events a second. One that stays under minEventRate is blocked on something outside it.
	minEventRate = 100
)

// A heartbeat shows another goroutine how far a run has come.
type heartbeat struct {
	events atomic.Int64
	step   atomic.Pointer[format.Step]
}

// runWithWatchdog plays the scenario on a goroutine of its own, and gives up on it if its
// events all but stop. Go cannot end that goroutine, so it may be left behind.
func (s *Scenario) runWithWatchdog(ctx context.Context, opts runOptions) runDetails {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	opts.heartbeat = &heartbeat{}
	done := make(chan runDetails, 1)
	go func() {
		defer close(done)
		done <- s.execute(ctx, opts)
	}()
	stuck := func(message string, details ...string) runDetails {
		p := runDetails{Result: Result{Name: s.Name, Source: s.Source, Seed: opts.Seed, Calls: map[string]int{}, Outages: []Outage{}}}
		f := s.runFailure(check.NoBlocking, message, details...)
		if step := opts.heartbeat.step.Load(); step != nil && !added(step) {
			f.File = step.Node.File
			f.Line = step.Node.Line
		}
		p.fail(f)
		return p
	}

	// Ticks are counted, not time, so that a computer that was suspended does not fail the run.
	const ticks = 10
	patience := cmp.Or(s.harness.Patience, defaultPatience)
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
		now := opts.heartbeat.events.Load()
		still++
		if float64(now-last) > minEventRate*tick.Seconds() {
			still = 0
		}
		last = now
	}
	return stuck(fmt.Sprintf("the controller blocks: the simulation has all but stood still for %s. It must not wait on "+
		"a channel, a lock, real time or the network; use Env.Clock, Env.Parallel or RequeueAfter", patience), stuckStack()...)
}

var activeGoroutine = regexp.MustCompile(`^goroutine \d+ \[(running|runnable)`)

// stuckStack returns the stack of the simulated goroutine that is most likely to be blocked.
func stuckStack() []string {
	buffer := make([]byte, 16<<20)
	stacks := slices.DeleteFunc(strings.Split(string(buffer[:runtime.Stack(buffer, true)]), "\n\n"), func(stack string) bool {
		header, _, _ := strings.Cut(stack, "\n")
		return !strings.Contains(stack, "sim.(*Process).Guard") || strings.Contains(header, "[coroutine")
	})
	if len(stacks) == 0 {
		return nil
	}
	// The goroutines of other simulations are running, so a goroutine that waits is the blocked one.
	stack := stacks[max(slices.IndexFunc(stacks, func(stack string) bool { return !activeGoroutine.MatchString(stack) }), 0)]
	return stackLines(stack)
}
