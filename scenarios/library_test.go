package scenarios

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"runtime"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/scenarios/library"
)

// onSeeds runs seeds 1 to n, on all cores.
func onSeeds(n int, run func(seed uint64) Result) []Result {
	results, workers := make([]Result, n), runtime.GOMAXPROCS(0)
	var wg sync.WaitGroup
	for worker := range workers {
		wg.Go(func() {
			for i := worker; i < n; i += workers {
				results[i] = run(uint64(i + 1))
			}
		})
	}
	wg.Wait()
	return results
}

var _ = DescribeTable("the checks raise no false alarm in",
	func(name string, seed int) {
		Expect(load("testdata/found/" + name + ".yaml").seeded(uint64(seed))).To(pass())
	},
	Entry(nil, "short-lived-pod", 3),
	Entry(nil, "rule-lost-while-draining", 7),
	Entry(nil, "rule-lost-behind-nlb", 1),
)

var _ = Describe("on seeds 1 to 50", func() {
	for _, name := range library.Names() {
		It("the built-in "+name+" passes", func() {
			s := load(name)
			Expect(s.Name).To(Equal(name))
			Expect(s.Description).NotTo(BeEmpty())
			Expect(onSeeds(50, s.seeded)).To(HaveEach(pass()))
		})
	}
	for _, name := range []string{"draining", "initial-targets", "rollout-drops-requests", "binding-under-faults", "fleet-rollout", "leaked-enis", "dual-stack-rejection", "lattice-public-examples", "neg-lifecycle", "security-group-rules"} {
		It("the acceptance scenario "+name+" passes", func() {
			Expect(onSeeds(50, load(shared("acceptance/"+name+".yaml")).seeded)).To(HaveEach(pass()))
		})
	}
})

var _ = Describe("a run", func() {
	It("has a trace that its seed alone decides, whatever runs beside it", func() {
		s := load("node-drain")
		var trace bytes.Buffer
		alone := s.Run(context.Background(), Options{Seed: 7, Trace: &trace})
		Expect(alone.TraceHash).To(Equal(fmt.Sprintf("%x", sha256.Sum256(trace.Bytes()))))
		Expect(onSeeds(10, func(uint64) Result { return s.seeded(7) })).To(HaveEach(HaveField("TraceHash", alone.TraceHash)))
	})

	It("interleaves differently on other seeds", func() {
		s, orders := load("draining"), map[string]bool{}
		for seed := range uint64(20) {
			var trace bytes.Buffer
			s.Run(context.Background(), Options{Seed: seed, Trace: &trace})
			var actors []byte // With no times and no names, only the order is left.
			for line := range bytes.Lines(trace.Bytes()) {
				actors = append(actors, bytes.Fields(line)[1]...)
			}
			orders[string(actors)] = true
		}
		Expect(orders).To(HaveLen(20))
	})

	It("leaves no goroutine and no memory behind, 10,000 times over", func() {
		// Half of the runs fail with tasks parked in calls, which closing must end.
		start := []string{"apply: [{kind: NodeGroup, name: n, count: 1}, {kind: TargetGroup, name: web}, binding.yaml]", "wait: 50ms", "controller: crash"}
		passing, failing := inline(start...), inline(append(start, "controller: start", "wait: 10ms", "expect: {kind: Pod}")...)
		runs := func(n int) (goroutines int, heap uint64) {
			for i, result := range onSeeds(n, func(seed uint64) Result { return []*Scenario{failing, passing}[seed%2].seeded(seed) }) {
				Expect(result.Passed).To(Equal(i%2 == 0))
			}
			runtime.GC()
			runtime.GC()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			return runtime.NumGoroutine(), stats.HeapAlloc
		}
		goroutines, heap := runs(100)
		_, heapAfter := runs(10_000)
		Eventually(runtime.NumGoroutine).Should(BeNumerically("<=", goroutines))
		Expect(heapAfter).To(BeNumerically("<", heap+500_000), "50 bytes a run")
	})
})

var _ = Describe("the JSON Schema", func() {
	validate := func(source []byte) error {
		GinkgoHelper()
		text, err := Schema()
		Expect(err).NotTo(HaveOccurred())
		var schema, scenario any
		Expect(json.Unmarshal(text, &schema)).To(Succeed())
		Expect(yaml.Unmarshal(source, &scenario)).To(Succeed())
		compiler := jsonschema.NewCompiler()
		Expect(compiler.AddResource("scenario.json", schema)).To(Succeed())
		return compiler.MustCompile("scenario.json").Validate(scenario)
	}

	It("accepts the library", func() {
		for _, name := range library.Names() {
			source, _ := library.Source(name)
			Expect(validate(source)).To(Succeed(), name)
		}
	})

	DescribeTable("refuses",
		func(step string) { Expect(validate([]byte(header + "- " + step))).NotTo(Succeed()) },
		func(step string) string { return step },
		Entry(nil, "setle"),
		Entry(nil, "wait: 5 minutes"),
		Entry(nil, "{wait: 1s, mark: null}"),
		Entry(nil, "apply: {kind: TargetGroup, name: a, balancer: elb}"),
		Entry(nil, "apply: {kind: Target, group: a, id: b, state: healthy}"),
		Entry(nil, "apply: {kind: ComputeZone, name: us-west1-a, failing: always}"),
		Entry(nil, "settings: {no-such-flag: other}"),
		Entry(nil, "expect: {kind: Pod, count: {least: 1}}"),
		Entry(nil, "fault: {call: '*'}"),
	)
})
