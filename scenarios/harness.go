package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/sts"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/domains"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A Harness puts controllers of your own into the world (a simulated cluster and cloud), in place of
// towtank's. Scenarios loaded through it run them, alone or in a [Campaign].
// docs/own-controller.md says what they must avoid.
type Harness struct {
	// AddToScheme, if set, registers their custom resources.
	AddToScheme func(*runtime.Scheme) error
	// ClusterScoped lists the custom resources that are not namespaced.
	ClusterScoped []schema.GroupKind
	// Controllers is called at every start of the simulated process, and from many
	// worlds at once. Whatever the controllers remember must be made inside it.
	Controllers func(env engine.Env, cloud Cloud) []engine.Controller
	Invariants  []Invariant

	// Replaces names the controllers of towtank whose job your controllers do, such as
	// "targetgroup". The invariants about that job then check your controllers too.
	Replaces []string
	// Waive names built-in invariants that are not to be checked.
	Waive []string
	// Patience is the real time after which code that has not yielded to the
	// simulation is reported as blocked. Default 10 s.
	Patience time.Duration
}

// Cloud is one world's cloud. The fakes have the SDK clients' own methods, so
// they satisfy the interfaces through which a controller takes those clients.
type Cloud struct {
	ELBv2 *elbv2.Fake
	EC2   *ec2.Fake
	STS   *sts.Fake
	// Lattice also implements the tagging API and ACM's list of certificates.
	Lattice *lattice.Fake
	Compute *compute.Fake
	// VPC is the id of the cluster's VPC.
	VPC string
	// Settings are the scenario's, for [setup.Controllers].
	Settings setup.Settings
}

// Ports returns the fakes as [setup.Controllers] takes them.
func (c Cloud) Ports() setup.Ports {
	return setup.Ports{
		ELBv2: c.ELBv2, EC2: c.EC2, STS: c.STS,
		Lattice: c.Lattice, TagIndex: c.Lattice, Certificates: c.Lattice, Compute: c.Compute,
	}
}

// An Invariant is a check of your own. Its functions return an error if it is violated,
// and either may be nil.
type Invariant struct {
	Name string
	// Always is checked after every write of the controllers.
	Always func(context.Context, World) error
	// AtRest must hold once the controllers have converged. A `settle` step and the end of the scenario wait for it.
	AtRest func(context.Context, World) error
}

// World is the true state, with no lag and no faults. It is only to be read. Use
// the fakes' plain methods, such as Groups: their SDK methods spend rate-limit tokens.
type World struct {
	Cluster client.Reader
	Cloud
}

// Load is [Load], for the harness's controllers.
func (h Harness) Load(name string) ([]*Scenario, error) {
	r, err := h.validate()
	if err != nil {
		return nil, err
	}
	return r.load(name)
}

// Parse is [Parse], for the harness's controllers.
func (h Harness) Parse(name string, data []byte) ([]*Scenario, error) {
	r, err := h.validate()
	if err != nil {
		return nil, err
	}
	return r.parseFile(name, data)
}

// A validHarness is a harness that has been checked. A nil *validHarness stands for towtank's own controllers.
type validHarness struct {
	Harness
	scheme *runtime.Scheme
	waived []check.Name
}

func (h Harness) validate() (*validHarness, error) {
	r := &validHarness{Harness: h, scheme: api.NewScheme()}
	if h.Controllers == nil {
		return nil, errors.New("the harness has no Controllers")
	}
	if h.AddToScheme != nil {
		if err := h.AddToScheme(r.scheme); err != nil {
			return nil, fmt.Errorf("the harness's AddToScheme: %w", err)
		}
	}
	for _, name := range h.Replaces {
		if !slices.Contains(setup.Names(), name) {
			return nil, fmt.Errorf("the harness replaces %q, but towtank's controllers are %v", name, setup.Names())
		}
	}
	for _, name := range h.Waive {
		r.waived = append(r.waived, check.Name(name))
		if !slices.Contains(check.Waivable(), check.Name(name)) {
			return nil, fmt.Errorf("the harness waives %q, but only these can be: %v", name, check.Waivable())
		}
	}
	if slices.ContainsFunc(h.Invariants, func(i Invariant) bool { return i.Name == "" || i.Always == nil && i.AtRest == nil }) {
		return nil, errors.New("each invariant of the harness needs a Name, and Always or AtRest")
	}
	return r, nil
}

// configure puts what is under test into a world's options.
func (h *validHarness) configure(opts *world.Options) {
	if h == nil {
		opts.Controllers = func(w *world.World) engine.Factory {
			return setup.Controllers(w.Settings, cloudOf(w).Ports())
		}
		return
	}
	opts.Settings.Controllers = h.Replaces
	opts.CatchStrays = true
	opts.Cluster = kube.Options{Scheme: h.scheme, ClusterScoped: h.ClusterScoped}
	opts.Controllers = func(w *world.World) engine.Factory {
		return func(env engine.Env) []engine.Controller { return h.Controllers(env, cloudOf(w)) }
	}
}

// hasUncheckedWork reports whether the controllers do a job that no built-in invariant knows,
// so that the checker cannot tell when they have finished.
func (h *validHarness) hasUncheckedWork() bool { return h != nil && len(h.Replaces) == 0 }

func cloudOf(w *world.World) Cloud {
	return Cloud{ELBv2: w.ELBv2, EC2: w.EC2, STS: w.STS, Lattice: w.Lattice, Compute: w.Compute, VPC: record.ClusterVPC, Settings: w.Settings}
}

// checker starts checking a world.
func (h *validHarness) checker(ctx context.Context, w *world.World) *check.Checker {
	if h == nil {
		return check.New(w, domains.Invariants())
	}
	c := check.New(w, domains.Invariants(), h.waived...)
	truth := World{Cluster: w.Server.Client(), Cloud: cloudOf(w)}
	bind := func(fn func(context.Context, World) error) func() error {
		if fn == nil {
			return nil
		}
		return func() error { return fn(ctx, truth) }
	}
	for _, own := range h.Invariants {
		c.Add(check.Custom{Name: check.Name(own.Name), Always: bind(own.Always), AtRest: bind(own.AtRest)})
	}
	return c
}
