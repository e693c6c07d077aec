package check

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// QuietPeriod is how long the controllers must make no write once they have converged.
const QuietPeriod = 35 * time.Minute

// A Checker checks one world (a simulated cluster and cloud), with a [Domain] of invariants for each controller.
// A violation at a write aborts the kernel, which is the simulator's scheduler.
type Checker struct {
	*world.World
	// DropIn says that another program stands in for towtank's controllers, so its reasons and messages may differ from towtank's.
	DropIn  bool
	Traffic *Traffic

	domains []Domain
	waived  []Name
	custom  []Custom

	objects  objectHistory
	warnings warningHistory
	faults   []*Fault
	settings settingsHistory
	loop     loopDetector
	// finalizers holds the finalizers that a controller has added in a write that no domain owns.
	finalizers sets.Set[string]

	lastReview combinedReview
	afterEvent []func()
	// wrote says that a controller has written since the custom invariants were last checked.
	wrote bool
	// quiet says that any write is a violation.
	quiet        bool
	asynchronous sets.Set[cloud.API]
}

// New starts checking a world that is still empty, for all but the waived invariants.
func New(w *world.World, watches []Watch, waived ...Name) *Checker {
	c := &Checker{
		World:        w,
		waived:       waived,
		objects:      newObjectHistory(),
		warnings:     newWarningHistory(),
		settings:     settingsHistory{versions: []settingsVersion{{Settings: w.Settings}}},
		finalizers:   sets.New[string](),
		asynchronous: sets.New[cloud.API](),
	}
	w.Server.Observe(c.observeChange)
	w.Kernel.ObserveCalls(c.observeCall)
	w.Kernel.ObserveFaults(c.recordFault)
	w.Manager.ObserveEvents(c.recordEvent)
	c.Traffic = newTraffic(c)
	for _, watch := range watches {
		c.domains = append(c.domains, watch(c))
	}
	return c
}

// Report ends the run with the first violation that is neither nil nor waived.
func (c *Checker) Report(violations ...*Violation) {
	for _, v := range violations {
		if c.counts(v) {
			c.Kernel.Abort(v)
		}
	}
}

// counts reports whether a violation is neither nil nor waived.
func (c *Checker) counts(v *Violation) bool {
	return v != nil && !slices.Contains(c.waived, v.Invariant)
}

// OnEvent has fn called after each event of the kernel. It is for state that changes with no write to observe.
func (c *Checker) OnEvent(fn func()) { c.afterEvent = append(c.afterEvent, fn) }

// AfterEvent must be called after each event of the kernel.
func (c *Checker) AfterEvent() {
	c.followSettings()
	for _, fn := range c.afterEvent {
		fn()
	}
	if c.wrote {
		c.wrote = false
		c.Report(c.checkCustom(func(custom Custom) func() error { return custom.Always }))
	}
}

func (c *Checker) observeChange(change kube.Change) {
	c.recordChange(change)
	if c.ByController() {
		c.Report(c.checkWrite(change))
	}
}

// checkWrite hands a controller's write to the domain that owns it.
func (c *Checker) checkWrite(change kube.Change) *Violation {
	for domain := range c.running {
		if domain.Owns(change) {
			return domain.CheckWrite(change)
		}
	}
	// The write breaks foreign-untouched, but a harness may waive that, and the other invariants still apply.
	if change.Old != nil && change.New != nil {
		for domain := range c.running {
			if status, can := domain.(StatusChecker); can {
				c.Report(status.CheckStatus(change))
			}
		}
	}
	c.recordFinalizers(change)
	if len(c.Settings().Controllers) == 0 {
		return nil // Only a harness's own controllers run, and nothing says what they may write.
	}
	return foreignWrite(change)
}

// running yields the domains whose controllers run.
func (c *Checker) running(yield func(Domain) bool) {
	for _, domain := range c.domains {
		if c.Runs(domain.Controller()) && !yield(domain) {
			return
		}
	}
}

func (c *Checker) observeCall(call sim.CallRecord) {
	if !call.Write {
		return
	}
	c.wrote = true
	c.Report(c.checkLoop(call))
	if c.Settings().DryRun {
		c.Report(ForeignUntouched.Violated(nil, "%s:%s %s was sent in a dry run", call.API.Name, call.Name, call.Subject))
	}
	if c.quiet && call.Result == sim.ResultOK && !c.asynchronous.Has(cloud.API(call.API.Name)) {
		c.WriteSucceeded(call.API.Name + ":" + call.Name + " " + call.Subject)
	}
}

// ExpectQuiet makes every later write of the controllers a violation.
func (c *Checker) ExpectQuiet() { c.quiet = true }

// MarkAsynchronous declares that an API's writes can fail after they have been accepted.
// The domain must call [Checker.WriteSucceeded] for each one that takes effect.
func (c *Checker) MarkAsynchronous(api cloud.API) { c.asynchronous.Insert(api) }

// WriteSucceeded checks `quiescent` for a write that has taken effect.
func (c *Checker) WriteSucceeded(description string, subjects ...string) {
	if c.quiet {
		c.Report(Quiescent.Violated(subjects, "%s succeeded after the world had settled", description))
	}
}

// The next three methods must not have the names of the methods that they call.
// A domain that embeds the Checker would then implement those interfaces, and call itself for ever.

// LongestTimer returns the longest [Timed.TimerLeft] of the running controllers.
func (c *Checker) LongestTimer() (left time.Duration) {
	for domain := range c.running {
		if timed, is := domain.(Timed); is {
			left = max(left, timed.TimerLeft())
		}
	}
	return left
}

// LongestCleanupDelay returns the longest [Delayed.CleanupDelay] of the running controllers.
func (c *Checker) LongestCleanupDelay() (delay time.Duration) {
	for domain := range c.running {
		if delayed, is := domain.(Delayed); is {
			delay = max(delay, delayed.CleanupDelay())
		}
	}
	return delay
}

// AllNotes returns the [Noter.Notes] of the running controllers.
func (c *Checker) AllNotes() (notes []string) {
	for domain := range c.running {
		if noter, is := domain.(Noter); is {
			notes = append(notes, noter.Notes()...)
		}
	}
	return notes
}
