package scenarios

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gcustom"
	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/setup"
)

const header = "apiVersion: towtank/v1\nkind: Scenario\nsteps:\n"

// firstStep is the line of the first step of [inline].
const firstStep = 4

func inline(steps ...string) *Scenario {
	GinkgoHelper()
	loaded, err := Parse("testdata/inline.yaml", []byte(header+"- "+strings.Join(steps, "\n- ")))
	Expect(err).NotTo(HaveOccurred())
	return loaded[0]
}

// serving goes on from a binding with three gated pods, at rest.
func serving(steps ...string) *Scenario {
	GinkgoHelper()
	return inline(append([]string{"apply: [{kind: TargetGroup, name: web}, binding.yaml]", "settle", "apply: pods.yaml", "settle"}, steps...)...)
}

func load(name string) *Scenario {
	GinkgoHelper()
	loaded, err := Load(name)
	Expect(err).NotTo(HaveOccurred())
	Expect(loaded).To(HaveLen(1))
	return loaded[0]
}

func (s *Scenario) seeded(seed uint64) Result {
	return s.Run(context.Background(), Options{Seed: seed})
}

// RunAsDropIn simulates a scenario, and judges as a live run judges another program.
func (s *Scenario) RunAsDropIn(ctx context.Context) Result {
	return s.runAndCompare(ctx, runOptions{Options: Options{Seed: 1}, dropIn: true}).Result
}

// under plays a scenario once, with other controllers in the place of ours.
func (s *Scenario) under(controllers func(setup.Settings, setup.Ports) engine.Factory, seed uint64) Result {
	GinkgoHelper()
	return s.with(controllers).runAndCompare(context.Background(), runOptions{Options: Options{Seed: seed}}).Result
}

func (s *Scenario) with(controllers func(setup.Settings, setup.Ports) engine.Factory) *Scenario {
	GinkgoHelper()
	r, err := Harness{Replaces: setup.Names(), Controllers: func(env engine.Env, c Cloud) []engine.Controller {
		return controllers(c.Settings, c.Ports())(env)
	}}.validate()
	Expect(err).NotTo(HaveOccurred())
	replaced := *s
	replaced.harness = r
	return &replaced
}

func pass() OmegaMatcher {
	return gcustom.MakeMatcher(func(r Result) (bool, error) {
		if r.Passed && len(r.Failures) == 0 {
			return true, nil
		}
		var text strings.Builder
		for _, f := range r.Failures {
			fmt.Fprintf(&text, "\nline %d: %s %s\n%s\n%s", f.Line, f.Invariant, f.Message, strings.Join(f.Details, "\n"), strings.Join(f.Trace, "\n"))
		}
		return false, fmt.Errorf("%s failed on seed %d:%s", r.Name, r.Seed, &text)
	})
}

// shared returns a path in the material that lies beside the checkout.
func shared(path string) string {
	path = filepath.Join("..", "..", "shared", path)
	if _, err := os.Stat(path); err != nil {
		Skip("there is no " + path)
	}
	return path
}

func ConditionTrue(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}
