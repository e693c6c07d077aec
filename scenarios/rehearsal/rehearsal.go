package rehearsal

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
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
	out := Outcome{Notes: r.estate.Notes, NotModelled: notModelled(), Runs: []scenarios.Result{}}
	for _, w := range r.estate.Workloads {
		r.player = &player{seeds: cmp.Or(r.opts.Seeds, DefaultSeeds), played: map[string]func() trial{}}
		if r.rehearse(ctx, &out, troupe{w, r.estate, r.opts.Known}); ctx.Err() != nil {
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
		if f.Causes = append(f.Causes, Cause{subject.Place, gap.Reason}); f.Verdict == Safe {
			f.Verdict, f.Summary = NotRehearsed, "safe by the ways in that are modelled, but it has another"
		}
	}
}

func (r *Rehearsal) rehearse(ctx context.Context, out *Outcome, t troupe) {
	subject := Subject{Workload: t.Namespace.Name + "/" + t.Object.GetName(), Kind: string(t.Kind), Place: at(t.Node)}
	var findings []Finding
	for _, drill := range judged() {
		j := r.player.judge(ctx, t, drill)
		f := Finding{Subject: subject, Drill: drill, Verdict: j.verdict, Summary: j.summary, BreakEven: j.breakEven}
		if j.worst != nil {
			f.Loss, f.Assumptions, f.Run = j.worst.Loss, t.assumptions(), r.keep(ctx, out, t, drill, *j.worst)
		}
		if j.best != nil {
			best := j.best.script
			best.Name += ".safe"
			out.emit(t.stage(j.best.aCase).description(drill), best)
		}
		findings = append(findings, f)
	}
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Verdict != Safe && f.Run != "" }) {
		prescribe(findings, r.findCure(ctx, t))
	}
	out.Verdicts = append(out.Verdicts, findings...)

	r.measure(ctx, out, t, subject)
}

// prescribe gives a cure to the findings that it makes safe.
func prescribe(findings []Finding, c cure) {
	for i := range findings {
		f := &findings[i]
		if causes, cured := c.causes[f.Drill]; f.Verdict == Safe {
			continue
		} else if cured && c.patch != "" {
			f.Causes, f.Patch = causes, c.patch
		} else if f.Verdict != NotRehearsed {
			f.Causes = []Cause{{f.Place, "no patch that was tried makes the " + string(f.Drill) + " drill safe; --report html=FILE shows where requests are lost"}}
		}
	}
}

// keep plays a trial once more for the report, and returns the run's name.
func (r *Rehearsal) keep(ctx context.Context, out *Outcome, t troupe, drill Drill, one trial) string {
	loaded := out.emit(t.stage(one.aCase).description(drill), one.script)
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
	for _, label := range gateLabels(t.possibleRoutes()) {
		if injects, _ := t.injects(label); !injects && strings.Contains(patch, label) {
			delete(reading.NamespaceLabels, label)
		}
	}
	after, err := estate.Infer(append(slices.Clone(r.sources), estate.Source{Name: "the patch", Data: []byte(patch)}), reading)
	if err != nil {
		return t, false
	}
	for _, w := range after.Workloads {
		if w.Kind == t.Kind && w.Namespace.Name == t.Namespace.Name && w.Object.GetName() == t.Object.GetName() {
			return troupe{w, after, t.known}, true
		}
	}
	return t, false
}
