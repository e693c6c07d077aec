package sim_test

import (
	"context"
	"errors"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/sim"
)

const roundTrip = 100 * time.Millisecond

var api = &sim.API{
	Name: "api", Latency: sim.Range{Min: roundTrip, Max: roundTrip}, InternalCode: "Internal", ThrottleCode: "Slow",
	Error: errors.New, Code: error.Error,
}

var _ = Describe("a kernel", func() {
	var (
		k       *sim.Kernel
		process *sim.Process
		trace   *strings.Builder
		served  []time.Duration
	)
	BeforeEach(func() {
		trace, served = &strings.Builder{}, nil
		k = sim.New(sim.Options{Seed: 1, Trace: trace})
		DeferCleanup(k.Close)
		process = k.NewProcess("worker")
		process.UnderTest = true
	})
	write := func() error {
		_, err := sim.Call(k, sim.Op{API: api, Name: "Put", Write: true}, func() (struct{}, error) {
			served = append(served, k.Elapsed())
			return struct{}{}, nil
		})
		return err
	}
	task := func(fn func()) { process.Go(sim.Activity{What: "test"}, fn) }

	It("runs timers by time, then in the order they were set, and not once stopped", func() {
		var order []string
		k.After(time.Hour, func() { order = append(order, "late") })
		k.After(time.Second, func() { order = append(order, "first") })
		k.After(time.Second, func() { order = append(order, "second") })
		k.After(time.Minute, func() { order = append(order, "stopped") }).Stop()
		k.Advance(24 * time.Hour)
		Expect(order).To(Equal([]string{"first", "second", "late"}))
		Expect(k.Events()).To(Equal(3))
		Expect(k.Elapsed()).To(Equal(24 * time.Hour))
	})

	It("is busy with transitions and tasks, but with a periodic task only once it writes", func() {
		k.Transition(time.Second, sim.Activity{What: "draining", Subject: "a"}, func() {})
		process.GoPeriodic(sim.Activity{What: "poll"}, func() { k.Sleep(time.Minute); Expect(write()).To(Succeed()) })
		Expect(k.UnderWay()).To(ConsistOf(WithTransform(sim.Activity.String, Equal("draining a"))))
		k.Advance(time.Second)
		Expect(k.Busy()).To(BeFalse())
		k.Advance(59 * time.Second)
		Expect(k.Busy()).To(BeTrue())
	})

	DescribeTable("a call",
		func(fault sim.Fault, landsAt []time.Duration, returnsAt time.Duration, outcome OmegaMatcher) {
			fault.Call = "api:P*"
			k.Inject(fault)
			var err error
			var returned time.Duration
			task(func() { err = write(); returned = k.Elapsed() })
			k.Advance(time.Hour)
			Expect(served).To(Equal(landsAt))
			Expect(returned).To(Equal(returnsAt))
			Expect(err).To(outcome)
			Expect(process.Alive()).To(Equal(returnsAt > 0))
		},
		Entry("lands half-way", sim.Fault{Effect: sim.Error, Skip: 1}, []time.Duration{roundTrip / 2}, roundTrip, Succeed()),
		Entry("can be refused", sim.Fault{Effect: sim.Error}, nil, roundTrip, MatchError("Internal")),
		Entry("with a code", sim.Fault{Effect: sim.Error, Code: "Mine"}, nil, roundTrip, MatchError("Mine")),
		Entry("or throttled", sim.Fault{Effect: sim.Throttle}, nil, roundTrip, MatchError("Slow")),
		Entry("can land late", sim.Fault{Effect: sim.Delay, By: time.Minute}, []time.Duration{time.Minute + roundTrip/2}, time.Minute+roundTrip, Succeed()),
		Entry("can lose its reply", sim.Fault{Effect: sim.LostReply}, []time.Duration{roundTrip / 2}, 30*time.Second, MatchError(context.DeadlineExceeded)),
		Entry("can crash its caller before", sim.Fault{Effect: sim.CrashBefore}, nil, time.Duration(0), Succeed()),
		Entry("or after", sim.Fault{Effect: sim.CrashAfter}, []time.Duration{roundTrip / 2}, time.Duration(0), Succeed()),
	)

	DescribeTable("of 100 calls, a fault strikes",
		func(fault sim.Fault, strikes OmegaMatcher) {
			fault.Call, fault.Effect = "*", sim.Error
			injection := k.Inject(fault)
			task(func() {
				for range 100 {
					_ = write() // Counted below.
				}
			})
			k.Advance(time.Hour)
			Expect(injection.Hits()).To(strikes)
			Expect(served).To(HaveLen(100 - injection.Hits()))
		},
		Entry("so many times", sim.Fault{Times: 3}, Equal(3)),
		Entry("for so long", sim.Fault{For: 950 * time.Millisecond}, Equal(10)),
		Entry("a share", sim.Fault{Probability: 0.3}, BeNumerically("~", 30, 12)),
		Entry("all, without a limit", sim.Fault{}, Equal(100)),
	)

	It("spares processes that are not under test", func() {
		k.Inject(sim.Fault{Call: "*", Effect: sim.Error})
		process.UnderTest = false
		task(func() { Expect(write()).To(Succeed()) })
		k.Advance(time.Second)
		Expect(served).To(HaveLen(1))
	})

	It("lets a dead process's request land, and refuses the calls that it deferred", func() {
		unwound := false
		task(func() {
			defer func() { unwound = true }()
			defer func() { _ = write() }()
			_ = write()
			Fail("a killed task went on")
		})
		k.Advance(time.Millisecond)
		process.Kill()
		k.Advance(time.Hour)
		Expect(unwound).To(BeTrue())
		Expect(served).To(HaveLen(1))
		Expect(k.Err()).NotTo(HaveOccurred())
	})

	It("runs Parallel's children side by side", func() {
		var joined time.Duration
		task(func() {
			k.Parallel(func() { k.Sleep(time.Second) }, func() { k.Sleep(3 * time.Second) })
			joined = k.Elapsed()
		})
		k.Advance(time.Minute)
		Expect(joined).To(Equal(3 * time.Second))
	})

	It("is busy until a periodic task ends whose child has written", func() {
		var busy bool
		process.GoPeriodic(sim.Activity{}, func() {
			k.Parallel(func() { Expect(write()).To(Succeed()) })
			busy = k.Busy()
		})
		k.Advance(time.Minute)
		Expect(busy).To(BeTrue())
		Expect(k.Busy()).To(BeFalse())
	})

	It("tells a caller that the process it invoked was slow, or died", func() {
		var outcomes []error
		k.NewProcess("caller").Go(sim.Activity{}, func() {
			for range 3 {
				outcomes = append(outcomes, process.Invoke(sim.Activity{}, 10*time.Second, func() { k.Sleep(time.Minute) }))
			}
		})
		k.After(15*time.Second, process.Crash)
		k.Advance(time.Hour)
		Expect(outcomes).To(Equal([]error{sim.ErrTimeout, sim.ErrProcessDown, sim.ErrProcessDown}))
	})

	It("stops at a panic, and keeps its stack", func() {
		task(func() { panic("boom") })
		k.After(time.Second, func() { Fail("the world went on") })
		k.Advance(time.Hour)
		Expect(k.Err()).To(And(MatchError("worker panicked: boom"), HaveField("Stack", ContainSubstring("kernel_test.go"))))
	})

	It("writes a trace that reads as a story", func() {
		k.Inject(sim.Fault{Call: "api:Put", Effect: sim.Throttle, Times: 1})
		task(func() {
			k.Sleep(90 * time.Minute)
			Expect(write()).NotTo(Succeed())
		})
		k.Advance(2 * time.Hour)
		Expect(trace.String()).To(Equal(`00:00:00.000  fault       begins: throttle on api:Put
01:30:00.000  fault       ends: throttle on api:Put
01:30:00.050  worker      api:Put -> Slow (fault: throttle)
`))
	})

	It("keeps the last lines of a long trace, in order", func() {
		for i := range 2500 {
			k.Tracef("test", "%d", i)
		}
		recent := k.RecentTrace()
		Expect([]string{recent[0].Text, recent[len(recent)-1].Text}).To(Equal([]string{"500", "2499"}))
	})
})
