package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// A Rehearsal is input that has been read and found good.
type Rehearsal struct {
	// Files lists the files that it was read from.
	Files []string

	opts    Options
	sources []estate.Source
	reading estate.Options
	estate  *estate.Estate
	player  *player
}

// Load reads the input. Errors in it name the file and the line.
func Load(opts Options) (*Rehearsal, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	r := &Rehearsal{opts: opts, reading: estate.Options{Namespace: opts.Namespace, NamespaceLabels: opts.NamespaceLabels}}
	var err error
	if r.sources, err = estate.Gather(opts.Manifests, opts.Stdin); err != nil {
		return nil, err
	}
	if len(opts.World) > 0 {
		if r.reading.World, err = estate.Gather(opts.World, opts.Stdin); err != nil {
			return nil, err
		}
	}
	for _, source := range slices.Concat(r.sources, r.reading.World) {
		r.Files = append(r.Files, source.Name)
	}
	if r.estate, err = estate.Infer(r.sources, r.reading); err != nil {
		return nil, err
	}
	return r, nil
}

// Run plays every drill, on all cores. It fails only if ctx ends.
func (r *Rehearsal) Run(ctx context.Context) (Outcome, error) {
	out := Outcome{Notes: slices.Concat(r.estate.Notes, r.unknownContainers()), NotModelled: notModelled(), Runs: []scenarios.Result{}}
	for _, w := range r.estate.Workloads {
		r.player = &player{seeds: cmp.Or(r.opts.Seeds, DefaultSeeds), played: map[string]func() trial{}}
		if r.rehearse(ctx, &out, troupe{Workload: w, estate: r.estate, known: r.opts.Known}); ctx.Err() != nil {
			return Outcome{}, context.Cause(ctx)
		}
	}
	for _, gap := range r.estate.Gaps {
		out.noteGap(gap)
	}
	for i, f := range out.Verdicts {
		out.Verdicts[i].Passed = f.Verdict == Safe || slices.Contains(r.opts.Allow, f.Verdict)
	}
	return out, nil
}

// unknownContainers returns a note for each name in a flag that no container has.
func (r *Rehearsal) unknownContainers() (notes []string) {
	for _, name := range slices.Concat(r.opts.Known.Needed, r.opts.Known.Unneeded) {
		has := func(w *estate.Workload) bool {
			return slices.ContainsFunc(w.Containers, func(c *shutdown.Container) bool { return c.Name == name })
		}
		if !slices.ContainsFunc(r.estate.Workloads, has) {
			notes = append(notes, fmt.Sprintf("no workload that is rehearsed has a container %q, which a flag names", name))
		}
	}
	return notes
}

// noteGap gives verdicts to what is not modelled. A workload that has other ways in too keeps its bad ones, but none that is safe.
func (o *Outcome) noteGap(gap estate.Gap) {
	subject := Subject{Workload: strings.TrimPrefix(gap.Namespace+"/"+gap.Name, "/"), Kind: gap.Kind, Place: Place{gap.At.File, gap.At.Line}}
	for _, drill := range judged() {
		i := slices.IndexFunc(o.Verdicts, func(f Finding) bool {
			return f.Workload == subject.Workload && f.Kind == subject.Kind && f.Drill == drill
		})
		if i < 0 {
			o.Verdicts = append(o.Verdicts, Finding{Subject: subject, Drill: drill, Verdict: NotRehearsed, Summary: gap.Reason})
			continue
		}
		f := &o.Verdicts[i]
		if f.Patch != "" {
			f.PatchAssumes = strings.TrimPrefix(f.PatchAssumes+" and the way in that is not modelled loses nothing", " and ")
		}
		if f.Causes = append(f.Causes, Cause{subject.Place, gap.Reason}); f.Verdict == Safe {
			f.Verdict, f.Summary = NotRehearsed, "safe by the ways in that are modelled, but it has another"
		}
	}
}

func (r *Rehearsal) rehearse(ctx context.Context, out *Outcome, t troupe) {
	subject := Subject{Workload: t.Namespace.Name + "/" + t.Object.GetName(), Kind: string(t.Kind), Place: at(t.Node)}
	var findings []Finding
	for _, drill := range judged() {
		t := t.during(drill)
		j := r.player.judge(ctx, t)
		f := Finding{Subject: subject, Drill: drill, Verdict: j.verdict, Summary: j.summary, BreakEven: j.breakEven}
		if j.worst != nil {
			f.Loss, f.Assumptions, f.Run = j.worst.Loss, t.assumptions(), r.keep(ctx, out, t, *j.worst)
		}
		if j.best != nil {
			best := j.best.script
			best.Name += ".safe"
			out.emit(t.stage(j.best.aCase).description(), best)
		}
		findings = append(findings, f)
	}
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Verdict != Safe && f.Run != "" }) {
		t.prescribe(findings, r.findCure(ctx, t))
	}
	out.Verdicts = append(out.Verdicts, findings...)

	r.measure(ctx, out, t, subject)
}

// prescribe gives a cure to the findings that it makes safe.
func (t troupe) prescribe(findings []Finding, c cure) {
	for i := range findings {
		f := &findings[i]
		causes, cured := c.causes[f.Drill]
		switch {
		case f.Verdict == Safe, f.Verdict == NotRehearsed && !cured:
			continue
		case cured && len(causes) > 0:
			f.Causes = causes
			f.Patch = c.patch
			f.PatchAssumes = c.assumes
		case !cured || c.assumes == "":
			f.Causes = t.during(f.Drill).whyNoPatch(c)
		}
		f.Causes = append(f.Causes, t.leftAloneCauses()...)
	}
}

// keep plays a trial once more for the report, and returns the run's name.
func (r *Rehearsal) keep(ctx context.Context, out *Outcome, t troupe, one trial) string {
	loaded := out.emit(t.stage(one.aCase).description(), one.script)
	if loaded == nil {
		return ""
	}
	out.Runs = append(out.Runs, loaded.Run(ctx, scenarios.Options{Seed: loaded.Seed, Timeline: r.opts.Timelines}))
	return loaded.Name
}

// emit returns nil for a script that does not load, which its trial has reported.
func (o *Outcome) emit(description string, s script) *scenarios.Scenario {
	s.Description = description
	text, loaded, err := s.load()
	if err == nil {
		o.Scenarios = append(o.Scenarios, File{Name: loaded.Source, Text: text})
	}
	return loaded
}

// patched returns a troupe as it is with a patch after the input.
func (r *Rehearsal) patched(t troupe, patch string) (troupe, bool) {
	// A flag tells of a namespace as it is now, so it must not hide what the patch makes of it.
	reading := r.reading
	reading.NamespaceLabels = maps.Clone(reading.NamespaceLabels)
	for _, label := range t.missingGateLabels() {
		if strings.Contains(patch, label) {
			delete(reading.NamespaceLabels, label)
		}
	}
	after, err := estate.Infer(append(slices.Clone(r.sources), estate.Source{Name: "the patch", Data: []byte(patch)}), reading)
	if err != nil {
		return t, false
	}
	for _, w := range after.Workloads {
		if w.Kind == t.Kind && w.Namespace.Name == t.Namespace.Name && w.Object.GetName() == t.Object.GetName() {
			return troupe{Workload: w, estate: after, known: t.known, drill: t.drill}, true
		}
	}
	return t, false
}
