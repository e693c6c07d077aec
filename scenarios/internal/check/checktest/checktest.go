// Package checktest gives the tests of invariants a simulated cluster and cloud with no controller. The test makes the controller's writes itself.
package checktest

import (
	"context"
	"errors"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A World is a simulated cluster and cloud, checked by one domain (one controller's invariants).
type World struct {
	*check.Checker
	Domain check.Domain
	// Env is the environment that the controllers were given at their last start.
	Env engine.Env
	// Controllers are run from the next start on.
	Controllers []engine.Controller
}

// New returns a world whose settings say that the domain's controller runs.
func New(watch check.Watch, waived ...check.Name) *World {
	w := &World{}
	settings := setup.Defaults()
	settings.ClusterName = record.ClusterName
	settings.VPCID = record.ClusterVPC
	factory := func(env engine.Env) []engine.Controller {
		w.Env = env
		return w.Controllers
	}
	inner := world.New(world.Options{Settings: settings, Controllers: func(*world.World) engine.Factory { return factory }})
	ginkgo.DeferCleanup(inner.Kernel.Close)
	w.Checker = check.New(inner, []check.Watch{func(c *check.Checker) check.Domain {
		w.Domain = watch(c)
		return w.Domain
	}}, waived...)
	w.Restart(func(s *setup.Settings) { s.Controllers = []string{w.Domain.Controller()} })
	return w
}

// Restart starts the controllers with changed settings.
func (w *World) Restart(change func(*setup.Settings)) {
	settings := *w.Settings()
	change(&settings)
	w.Reconfigure(settings)
	w.Manager.Stop()
	w.Manager.Start()
	w.AfterEvent()
}

// Wait lets time pass.
func (w *World) Wait(d time.Duration) {
	for deadline := w.Kernel.Elapsed() + d; w.Kernel.Step(deadline); {
		w.AfterEvent()
	}
}

// Create creates objects as a user.
func (w *World) Create(objects ...client.Object) {
	ginkgo.GinkgoHelper()
	for _, object := range objects {
		gomega.Expect(w.Server.Client().Create(context.Background(), object)).To(gomega.Succeed())
	}
}

// AsController makes requests in the controller's name, for up to a second. It returns the violation that they cause, or nil.
func (w *World) AsController(requests func(context.Context) error) *check.Violation {
	ginkgo.GinkgoHelper()
	process := w.Kernel.NewProcess("controller")
	process.UnderTest = true
	var err error
	process.Go(sim.Activity{What: "a spec"}, func() { err = requests(context.Background()) })
	w.Wait(time.Second)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	if violation, is := errors.AsType[*check.Violation](w.Kernel.Err()); is {
		return violation
	}
	gomega.Expect(w.Kernel.Err()).NotTo(gomega.HaveOccurred())
	return nil
}

// Violate matches a violation of an invariant whose message contains a text.
func Violate(name check.Name, text string) types.GomegaMatcher {
	return gomega.MatchError(gomega.And(gomega.HavePrefix(string(name)+": "), gomega.ContainSubstring(text)))
}
