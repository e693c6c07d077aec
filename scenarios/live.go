package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/lattice"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/internal/live"
)

// DefaultQuietWindow is the default of [LiveOptions.QuietWindow].
const DefaultQuietWindow = 10 * time.Second

// LiveOptions configures live runs, which use a real API server and a real controller process. docs/live.md describes them.
type LiveOptions struct {
	// Towtank is the path of the towtank program, whose controllers run unless there is a Command.
	Towtank string
	// Command is another controller's program and arguments, with placeholders such as {kubeconfig}.
	Command []string
	// Replaces names the towtank controllers whose work Command does. Command is checked against their invariants.
	Replaces []string
	// CRDs lists files and folders of CRDs, beyond or in place of the chart's.
	CRDs []string
	// QuietWindow is how long the closing phase, which follows the last step, watches for writes. Default: [DefaultQuietWindow].
	QuietWindow time.Duration
	// Log, if set, receives the controller's output.
	Log io.Writer
}

// Live plays scenarios on the wall clock, with a real API server, a controller's real
// process, and the fake cloud over HTTP. It can play several at once.
type Live struct {
	opts LiveOptions
	crds live.CRDs
}

// NewLive checks the options, and that KUBEBUILDER_ASSETS names an API server. It starts nothing.
func NewLive(opts LiveOptions) (*Live, error) {
	opts.QuietWindow = cmp.Or(opts.QuietWindow, DefaultQuietWindow)
	command := live.Command(opts.Command)
	if len(command) == 0 {
		command = live.Command{opts.Towtank}
	} else if len(opts.Replaces) == 0 || slices.ContainsFunc(opts.Replaces, func(name string) bool { return !slices.Contains(setup.Names(), name) }) {
		return nil, fmt.Errorf("the controller must replace some of %s; this is %q", strings.Join(setup.Names(), ", "), strings.Join(opts.Replaces, ","))
	}
	crds, err := live.LoadCRDs(opts.CRDs)
	if err := cmp.Or(command.Check(), err, live.CheckAssets()); err != nil {
		return nil, err
	}
	return &Live{opts: opts, crds: crds}, nil
}

// dropIn reports whether another program runs in place of towtank's controllers.
func (l *Live) dropIn() bool { return len(l.opts.Command) > 0 }

const gatewayRemedy = `pass --crds "$(go list -m -f '{{.Dir}}' sigs.k8s.io/gateway-api)/config/crd/standard" in a clone of towtank`

func (l *Live) servesRoutes() bool {
	return l.crds.Serve(schema.GroupVersionKind{Group: gateway.GroupName, Version: "v1", Kind: "HTTPRoute"})
}

// Check names each step of a scenario that cannot be played live, by its file and line.
func (l *Live) Check(s *Scenario) error {
	if s.harness != nil {
		return fmt.Errorf("%s belongs to a harness, whose controllers run only in simulation; load it with Load", s.Source)
	}
	var refusals []error
	for i := range s.parsed.Steps {
		refusals = append(refusals, l.checkStep(&s.parsed.Steps[i], s.parsed.Settings))
	}
	if err := errors.Join(refusals...); err != nil || len(l.settings(s).Controllers) > 0 {
		return err
	}
	if l.dropIn() && (l.servesRoutes() || !slices.Contains(l.opts.Replaces, lattice.Name)) {
		return fmt.Errorf("%s is for the controllers %s, and this one replaces none of them; check --controller-replaces",
			s.Source, strings.Join(s.parsed.Settings.Controllers, ", "))
	}
	return fmt.Errorf("%s needs Gateway API's CRDs; %s", s.Source, gatewayRemedy)
}

func (l *Live) checkStep(step *format.Step, initial setup.Settings) error {
	const remedy = "remove it, or run without --live"
	switch f := step.Fault; {
	case f != nil && f.Watch != "":
		return step.Node.Errorf("only a simulation can play a fault on a watch (%s); %s", f.Sim(), remedy)
	case f != nil && f.Webhook != "":
		return step.Node.Errorf("only a simulation can play a fault on a webhook (%s); %s", f.Sim(), remedy)
	case f != nil && f.Compare:
		return step.Node.Errorf("only a simulation can play a fault with compare, which needs two equal runs; %s", remedy)
	case step.Settings != nil && l.dropIn():
		return step.Node.Errorf("a settings step changes only towtank's own controllers; remove it, or run without --controller-command")
	case step.Settings != nil && !sameAdmission(initial, step.Settings.Settings):
		return step.Node.Errorf("only a simulation can change controllers, dry-run or disable-controller, as the API server's webhooks are set up once; %s", remedy)
	case step.Apply == nil:
		return nil
	}
	for _, item := range step.Apply.Items {
		switch m := item.Manifest; {
		case m == nil:
		case (m.Kind.Group == gateway.GroupName || m.Kind.Group == appnet.Group) && !l.servesRoutes():
			return item.Node.Errorf("%s needs Gateway API's CRDs; %s", m.Kind.Kind, gatewayRemedy)
		case m.Kind.Group == admissionv1.GroupName && strings.HasSuffix(m.Kind.Kind, "WebhookConfiguration"):
			return item.Node.Errorf("the API server would call the webhooks of a %s, which may be beyond loopback; %s", m.Kind.Kind, remedy)
		case !l.crds.Serve(m.Kind):
			return item.Node.Errorf("the API server would not serve %s of %s; pass the folder of its CRD with --crds", m.Kind.Kind, m.Kind.GroupVersion())
		}
	}
	return nil
}

// sameAdmission reports whether two settings call for the same webhooks and admission policies.
func sameAdmission(a, b setup.Settings) bool {
	return sets.New(a.Controllers...).Equal(sets.New(b.Controllers...)) && a.DryRun == b.DryRun && a.ENI.SweepOnly == b.ENI.SweepOnly
}

// settings returns a scenario's settings without the controllers that cannot run, or that Command does not replace.
func (l *Live) settings(s *Scenario) setup.Settings {
	settings := s.parsed.Settings
	settings.Controllers = slices.DeleteFunc(slices.Clone(settings.Controllers), func(name string) bool {
		return name == lattice.Name && !l.servesRoutes() || l.dropIn() && !slices.Contains(l.opts.Replaces, name)
	})
	return settings
}

// Run plays a scenario, and then its closing phase, until the first failure or the end
// of ctx. The error is that of [Live.Check], or says that the API server did not start
// or its files could not be removed. No process or file outlasts the call.
func (l *Live) Run(ctx context.Context, s *Scenario, opts Options) (Result, error) {
	p, err := l.run(ctx, s, runOptions{Options: opts})
	return p.Result, err
}

func (l *Live) run(ctx context.Context, s *Scenario, opts runOptions) (p runDetails, err error) {
	if err := l.Check(s); err != nil {
		return p, err
	}
	opts.live, err = l.newLiveRun(ctx, s)
	if err != nil {
		return p, err
	}
	defer func() { err = opts.live.close() }()
	opts.dropIn = l.dropIn()
	p = s.execute(ctx, opts)
	if stack := opts.live.panicked; p.Passed && stack != nil { // The panic came just before the process was ended.
		p.fail(Failure{File: s.Source, Invariant: string(check.NoPanic), Message: "the controller panicked", AtSeconds: p.SimulatedSeconds, Details: stack})
	}
	p.Live = opts.live.meter.usage()
	p.Notes = append(p.Notes, opts.live.notes(s)...)
	return p, nil
}
