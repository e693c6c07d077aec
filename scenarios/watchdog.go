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

	"github.com/towtank/towtank/scenarios/internal/invariant"
)

const defaultPatience = 10 * time.Second

// watched plays a world on a goroutine of its own, and gives up on it if its
// events stop. Go cannot end that goroutine, so it is left behind.
func (s *Scenario) watched(ctx context.Context, opts playOptions) performance {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	opts.pulse = &atomic.Int64{}
	done := make(chan performance, 1)
	go func() { done <- s.perform(ctx, opts) }()

	// Ticks are counted, not time, so that a machine which sleeps is not blamed.
	const ticks = 10
	patience := cmp.Or(s.rig.Patience, defaultPatience)
	ticker := time.NewTicker(max(patience/ticks, time.Millisecond))
	defer ticker.Stop()
	for last, still := int64(0), 0; still < ticks; {
		select {
		case p := <-done:
			return p
		case <-ticker.C:
		}
		if now := opts.pulse.Load(); now != last {
			last, still = now, 0
		} else {
			still++
		}
	}
	p := performance{Result: Result{Name: s.Name, Source: s.Source, Seed: opts.Seed, Calls: map[string]int{}, Outages: []Outage{}}}
	p.fail(s.verdict(invariant.NoBlocking, fmt.Sprintf("the controller blocks: it has not come back to the simulation for %s. "+
		"It must not wait on a channel, a lock, real time or the network; use Env.Clock, Env.Parallel or RequeueAfter", patience), stuckStack()...))
	return p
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
