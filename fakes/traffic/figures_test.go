package traffic_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

var _ = DescribeTable("a share as a percentage",
	func(share float64, want string) { Expect(traffic.Percent(share)).To(Equal(want)) },
	Entry("is 0% for no loss", 0.0, "0%"),
	Entry("is never 0% for a loss", 0.0001, "1%"),
	Entry("is rounded down to the nearest", 1.0/3, "33%"),
	Entry("is rounded up to the nearest", 2.0/3, "67%"),
	Entry("is rounded up from a half", 0.125, "13%"),
	Entry("is never 100% for less than all", 0.9999, "99%"),
	Entry("is 100% for all", 1.0, "100%"),
)

var _ = Describe("an outage's figures", func() {
	var (
		k     *sim.Kernel
		log   *traffic.Log
		meter traffic.Meter
	)
	lose := func(share float64, d time.Duration) {
		log.Measure(&meter, "web", func(yield func(traffic.Routing, traffic.Delivery) bool) {
			yield(traffic.Routed, traffic.Delivery{Served: 1 - share})
		})
		k.Advance(d)
	}
	figures := func(since time.Duration) string {
		GinkgoHelper()
		outages := log.Outages(since)
		Expect(outages).To(HaveLen(1))
		return traffic.DescribeLoss(outages[0].Share, outages[0].PeakSeconds, outages[0].TotalSeconds)
	}
	BeforeEach(func() {
		k = sim.New(sim.Options{Seed: 1})
		DeferCleanup(k.Close)
		log = traffic.NewLog(k, "balancer")
		meter = traffic.Meter{}
		lose(0, 0)
	})

	DescribeTable("count from a time",
		func(since time.Duration, want string) {
			lose(0.5, 10*time.Second)
			lose(1, 2*time.Second)
			lose(0.5, 10*time.Second)
			lose(1, time.Second)
			lose(0.25, 20*time.Second)
			lose(0, time.Minute)
			Expect(figures(since)).To(Equal(want))
		},
		Entry("before it, adding up its peaks", time.Duration(0), "peak 100% for 3s, total 18s of all traffic"),
		Entry("within a peak", 11*time.Second, "peak 100% for 2s, total 12s of all traffic"),
		Entry("at the end of its last peak", 23*time.Second, "peak 25% for 20s, total 5s of all traffic"),
	)

	It("grow while it lasts", func() {
		lose(0.5, 0)
		Expect(figures(0)).To(Equal("peak 50%"))
		k.Advance(10 * time.Second)
		Expect(figures(0)).To(Equal("peak 50% for 10s, total 5s of all traffic"))
	})

	It("leave out a share that held for no time", func() {
		lose(0.5, 10*time.Second)
		lose(1, 0)
		lose(0, time.Second)
		Expect(figures(0)).To(Equal("peak 50% for 10s, total 5s of all traffic"))
	})

	It("count a gap as a loss of everything", func() {
		k.Advance(10 * time.Second)
		log.RecordGap("web", 4*time.Second)
		Expect(figures(0)).To(Equal("peak 100% for 6s, total 6s of all traffic"))
	})
})
