package scenarios

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// programVariable names a built towtank, for what takes minutes of real time.
const programVariable = "TOWTANK_PROGRAM"

var _ = Describe("a scenario, simulated and live", Ordered, ContinueOnFailure, func() {
	names := []string{
		"draining", "initial-targets", "testdata/live/leaked-eni.yaml", "testdata/live/dual-stack.yaml", "neg-first-pod",
	}
	outcome := runOptions{Options: Options{Seed: 1}, skipCompared: true}
	played := map[string]func() (runDetails, error){}

	BeforeAll(func() {
		if os.Getenv(programVariable) == "" {
			Skip("these take ten minutes; `make fidelity` runs them")
		}
		log.SetLogger(GinkgoLogr)
		module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output()
		Expect(err).NotTo(HaveOccurred())
		live, err := NewLive(LiveOptions{
			Towtank: os.Getenv(programVariable), CRDs: []string{filepath.Join(strings.TrimSpace(string(module)), "config", "crd", "standard")},
		})
		Expect(err).NotTo(HaveOccurred())

		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		DeferCleanup(func() { cancel(); running.Wait() })
		for _, name := range names {
			if loaded, err := Load(name); err == nil {
				play := sync.OnceValues(func() (runDetails, error) { return live.run(ctx, loaded[0], outcome) })
				played[name] = play
				running.Go(func() { _, _ = play() })
			}
		}
	})

	kindsOfWrite := func(p runDetails) []string {
		kinds := map[string]bool{}
		for _, w := range p.writes {
			kinds[w.operation] = true
		}
		return slices.Sorted(maps.Keys(kinds))
	}
	for _, name := range names {
		It("ends in the same state, by the same kinds of write: "+filepath.Base(name), func(ctx context.Context) {
			loaded, err := Load(name)
			Expect(err).NotTo(HaveOccurred())
			simulated := loaded[0].runAndCompare(ctx, outcome)
			live, err := played[name]()
			Expect(err).NotTo(HaveOccurred())
			Expect(simulated.Err()).To(Succeed())
			Expect(live.Err()).To(Succeed())
			Expect(live.outcome.State).To(BeComparableTo(simulated.outcome.State))
			Expect(kindsOfWrite(live)).To(Equal(kindsOfWrite(simulated)))
		})
	}
})
