package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

// A Rehearsal holds input that has been read and validated.
type Rehearsal struct {
	// Files lists the files that it was read from.
	Files []string

	opts         Options
	sources      []manifests.Source
	inferOptions topology.Options
	topology     *topology.Topology
}

// Load reads the input. Errors in it name the file and the line.
func Load(opts Options) (*Rehearsal, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	r := &Rehearsal{opts: opts, inferOptions: topology.Options{Namespace: opts.Namespace, NamespaceLabels: opts.NamespaceLabels}}
	var err error
	if r.sources, err = manifests.Gather(opts.Manifests, opts.Stdin); err != nil {
		return nil, err
	}
	if len(opts.World) > 0 {
		if r.inferOptions.World, err = manifests.Gather(opts.World, opts.Stdin); err != nil {
			return nil, err
		}
	}
	for _, source := range slices.Concat(r.sources, r.inferOptions.World) {
		r.Files = append(r.Files, source.Name)
	}
	if r.topology, err = topology.Infer(r.sources, r.inferOptions); err != nil {
		return nil, err
	}
	return r, nil
}

// Run simulates every [Drill] (rollout, drain and so on) for each workload, on all cores. It fails only if ctx ends.
func (r *Rehearsal) Run(ctx context.Context) (Outcome, error) {
	out := Outcome{Notes: slices.Concat(r.topology.Notes, r.unknownContainers()), NotModelled: notModelled(), Runs: []scenarios.Result{}}
	for _, w := range r.topology.Workloads {
		t := testedWorkload{known: r.opts.Known, runner: &runner{seeds: cmp.Or(r.opts.Seeds, DefaultSeeds), results: map[string]func() caseResult{}}}
		r.rehearse(ctx, &out, t.of(w, r.topology))
		if ctx.Err() != nil {
			return Outcome{}, context.Cause(ctx)
		}
	}
	for _, object := range r.topology.Unmodelled {
		out.addUnmodelled(object)
	}
	for i, f := range out.Verdicts {
		out.Verdicts[i].Passed = f.Verdict == Safe || slices.Contains(r.opts.Allow, f.Verdict)
	}
	return out, nil
}

// unknownContainers returns a note for each name in a flag that no container has.
func (r *Rehearsal) unknownContainers() (notes []string) {
	for _, name := range slices.Concat(r.opts.Known.Needed, r.opts.Known.Unneeded) {
		has := func(w *topology.Workload) bool {
			return slices.ContainsFunc(w.Containers, func(c *shutdown.Container) bool { return c.Name == name })
		}
		if !slices.ContainsFunc(r.topology.Workloads, has) {
			notes = append(notes, fmt.Sprintf("no workload that is rehearsed has a container %q, which a flag names", name))
		}
	}
	return notes
}

// addUnmodelled gives verdicts to an object that is not modelled. A workload that is also behind a modelled load balancer
// keeps its bad verdicts, but not a safe one.
func (o *Outcome) addUnmodelled(object topology.Unmodelled) {
	subject := Subject{Workload: strings.TrimPrefix(object.Namespace+"/"+object.Name, "/"), Kind: object.Kind, Place: Place(object.At)}
	for _, drill := range drillsWithVerdict() {
		i := slices.IndexFunc(o.Verdicts, func(f Finding) bool {
			return f.Workload == subject.Workload && f.Kind == subject.Kind && f.Drill == drill
		})
		if i < 0 {
			o.Verdicts = append(o.Verdicts, Finding{Subject: subject, Drill: drill, Verdict: NotRehearsed, Summary: object.Reason})
			continue
		}
		f := &o.Verdicts[i]
		if f.Patch != "" {
			f.PatchAssumes = strings.TrimPrefix(f.PatchAssumes+" and the way in that is not modelled loses nothing", " and ")
		}
		f.Causes = append(f.Causes, Cause{subject.Place, object.Reason})
		if f.Verdict == Safe {
			f.Verdict = NotRehearsed
			f.Summary = "safe by the ways in that are modelled, but it has another"
		}
	}
}

func (r *Rehearsal) rehearse(ctx context.Context, out *Outcome, t testedWorkload) {
	subject := Subject{Workload: t.Namespace.Name + "/" + t.Object.GetName(), Kind: string(t.Kind), Place: placeOf(t.Node)}
	var findings []Finding
	for _, drill := range drillsWithVerdict() {
		t := t.during(drill)
		e := t.evaluate(ctx)
		f := Finding{Subject: subject, Drill: drill, Verdict: e.verdict, Summary: e.summary, BreakEven: e.breakEven}
		if e.worst != nil {
			f.Loss = e.worst.Loss
			f.Assumptions = t.assumptions()
			f.Run = r.recordRun(ctx, out, t, *e.worst)
		}
		if e.best != nil {
			best := e.best.scenario
			best.Name += ".safe"
			out.emit(t.testCase(e.best.combination).description(), best)
		}
		findings = append(findings, f)
	}
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Verdict != Safe && f.Run != "" }) {
		t.attachFix(findings, r.findFix(ctx, t))
	}
	out.Verdicts = append(out.Verdicts, findings...)

	r.measureMishaps(ctx, out, t, subject)
}

// attachFix adds a fix to the findings that it makes safe, and adds to the other findings why they have no fix.
func (t testedWorkload) attachFix(findings []Finding, c fix) {
	for i := range findings {
		f := &findings[i]
		causes, fixed := c.causes[f.Drill]
		switch {
		case f.Verdict == Safe, f.Verdict == NotRehearsed && !fixed:
			continue
		case fixed && len(causes) > 0:
			f.Causes = causes
			f.Patch = c.patch
			f.PatchAssumes = c.assumes
		case !fixed || c.assumes == "":
			f.Causes = t.during(f.Drill).whyNoPatch(c)
		}
		f.Causes = append(f.Causes, t.unpatchedContainerCauses()...)
	}
}

// recordRun runs a case once more for the report, and returns the run's name.
func (r *Rehearsal) recordRun(ctx context.Context, out *Outcome, t testedWorkload, one caseResult) string {
	loaded := out.emit(t.testCase(one.combination).description(), one.scenario)
	if loaded == nil {
		return ""
	}
	out.Runs = append(out.Runs, loaded.Run(ctx, scenarios.Options{Seed: loaded.Seed, Timeline: r.opts.Timelines}))
	return loaded.Name
}

// emit adds a scenario file to the outcome. It returns nil if the scenario does not load, which its result has already
// reported.
func (o *Outcome) emit(description string, s scenario) *scenarios.Scenario {
	s.Description = description
	text, loaded, err := s.load()
	if err == nil {
		o.Scenarios = append(o.Scenarios, File{Name: loaded.Source, Text: text})
	}
	return loaded
}

// patched returns the workload as it is with a patch after the input.
func (r *Rehearsal) patched(t testedWorkload, patch string) (testedWorkload, bool) {
	// --namespace-label describes the namespace before the patch, so it must not override a label that the patch sets.
	inferOptions := r.inferOptions
	inferOptions.NamespaceLabels = maps.Clone(inferOptions.NamespaceLabels)
	for _, label := range t.missingGateLabels() {
		if strings.Contains(patch, label) {
			delete(inferOptions.NamespaceLabels, label)
		}
	}
	after, err := topology.Infer(append(slices.Clone(r.sources), manifests.Source{Name: "the patch", Data: []byte(patch)}), inferOptions)
	if err != nil {
		return t, false
	}
	for _, w := range after.Workloads {
		if w.Kind == t.Kind && w.Namespace.Name == t.Namespace.Name && w.Object.GetName() == t.Object.GetName() {
			return t.of(w, after), true
		}
	}
	return t, false
}
