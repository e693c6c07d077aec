package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/rehearsal"
)

const (
	rehearsalWidth    = 100
	nothingToRehearse = "There was nothing to rehearse, which is not a pass."
)

// OfRehearsal returns the report of `towtank rehearse`. A rehearsal with no verdict has not passed.
func OfRehearsal(outcome rehearsal.Outcome) Report {
	failed := slices.ContainsFunc(outcome.Verdicts, func(f rehearsal.Finding) bool { return !f.Passed })
	return Report{
		Version: Version, Passed: len(outcome.Verdicts) > 0 && !failed, Runs: append([]scenarios.Result{}, outcome.Runs...),
		Verdicts: append([]rehearsal.Finding{}, outcome.Verdicts...), Mishaps: outcome.Mishaps,
		Notes: outcome.Notes, NotModelled: outcome.NotModelled,
	}
}

func (r Report) isRehearsal() bool { return r.Verdicts != nil }

// mergeRehearsals returns a report that passes only if every given report passed, so that a report with nothing to rehearse is not hidden.
func mergeRehearsals(all []Report) Report {
	var outcome rehearsal.Outcome
	for i, r := range all {
		outcome.Runs, outcome.Verdicts = append(outcome.Runs, r.Runs...), append(outcome.Verdicts, r.Verdicts...)
		outcome.Mishaps = append(outcome.Mishaps, r.Mishaps...)
		outcome.Notes, outcome.NotModelled = appendNew(outcome.Notes, r.Notes...), appendNew(outcome.NotModelled, r.NotModelled...)
		if len(r.Verdicts) == 0 {
			outcome.Notes = append(outcome.Notes, fmt.Sprintf("report %d of %d had nothing to rehearse, which is not a pass", i+1, len(all)))
		}
	}
	merged := OfRehearsal(outcome)
	merged.Passed = merged.Passed && !slices.ContainsFunc(all, func(r Report) bool { return !r.Passed })
	return merged
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// A workload gathers the findings of all drills (simulated operations, such as a rolling update) on one workload, without repetition.
type workload struct {
	rehearsal.Subject
	Findings    []rehearsal.Finding
	Mishaps     []rehearsal.Mishap
	Causes      []rehearsal.Cause
	Assumptions []rehearsal.Assumption
	// Patch is a change to the manifests with which a re-run of the drills listed in patched was safe.
	Patch   string
	patched []string
	// patchAssumes is the assumption, if any, under which that re-run was safe.
	patchAssumes string
}

// workloads groups the verdicts by workload. A drill that is repeated, as in merged reports, begins another group.
func (r Report) workloads() []*workload {
	var all []*workload
	type slot struct {
		rehearsal.Subject
		rehearsal.Drill
	}
	bySubject, seen := map[rehearsal.Subject][]*workload{}, map[slot]int{}
	of := func(s rehearsal.Subject, drill rehearsal.Drill) *workload {
		n := seen[slot{s, drill}]
		if seen[slot{s, drill}]++; n == len(bySubject[s]) {
			w := &workload{Subject: s}
			all, bySubject[s] = append(all, w), append(bySubject[s], w)
		}
		return bySubject[s][n]
	}
	for _, f := range r.Verdicts {
		of(f.Subject, f.Drill).add(f)
	}
	for _, m := range r.Mishaps {
		w := of(m.Subject, m.Drill)
		w.Mishaps = append(w.Mishaps, m)
	}
	return all
}

func (w *workload) add(f rehearsal.Finding) {
	w.Findings = append(w.Findings, f)
	w.Causes, w.Assumptions = appendNew(w.Causes, f.Causes...), appendNew(w.Assumptions, f.Assumptions...)
	if f.Patch != "" {
		w.Patch = strings.TrimSuffix(strings.TrimPrefix(strings.TrimRight(f.Patch, "\n"), "---\n"), "\n---")
		w.patchAssumes = f.PatchAssumes
		w.patched = append(w.patched, string(f.Drill))
	}
}

// PatchClaim says what the patch has been shown to do.
func (w *workload) PatchClaim() string {
	drills := strings.Join(w.patched, ", ")
	if i := strings.LastIndex(drills, ", "); i >= 0 {
		drills = drills[:i] + " and " + drills[i+2:]
	}
	if w.patchAssumes != "" {
		return "With this patch, and if " + w.patchAssumes + ", a re-run of " + drills + " was safe:"
	}
	return "With this patch, a re-run of " + drills + " was safe:"
}

func verdictLabel(f rehearsal.Finding) string {
	if f.Passed && f.Verdict != rehearsal.Safe {
		return string(f.Verdict) + " (allowed)"
	}
	return string(f.Verdict)
}

func placeText(p rehearsal.Place) string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

func causeText(c rehearsal.Cause) string {
	return strings.TrimPrefix(placeText(c.Place)+": "+c.Message, ": ")
}

func assumptionText(a rehearsal.Assumption) string {
	if a.Flag == "" {
		return a.Text
	}
	return a.Text + " (" + a.Flag + ")"
}

func texts[T any](items []T, text func(T) string) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = text(item)
	}
	return all
}

// verdictCounts is the last line of a rehearsal's report.
func (r Report) verdictCounts() string {
	if len(r.Verdicts) == 0 {
		return nothingToRehearse
	}
	counts, failed := map[rehearsal.Verdict]int{}, 0
	for _, f := range r.Verdicts {
		if counts[f.Verdict]++; !f.Passed {
			failed++
		}
	}
	var parts []string
	for _, v := range rehearsal.Verdicts() {
		if counts[v] > 0 {
			parts = append(parts, fmt.Sprint(counts[v], " ", v))
		}
	}
	return fmt.Sprintf("%s: %s; %d passed, %d failed", plural(len(r.workloads()), "workload"), strings.Join(parts, ", "), len(r.Verdicts)-failed, failed)
}

func (r Report) writeRehearsal(out io.Writer) error {
	var b strings.Builder
	for _, w := range r.workloads() {
		w.write(&b)
	}
	writeSection(&b, "Notes:", r.Notes)
	writeSection(&b, "Not modelled:", r.NotModelled)
	if len(r.Notes)+len(r.NotModelled) > 0 {
		b.WriteString("\n")
	}
	b.WriteString(r.verdictCounts() + "\n")
	_, err := io.WriteString(out, b.String())
	return err
}

func (w *workload) write(b *strings.Builder) {
	b.WriteString(Printable(strings.TrimSpace(w.Kind+" "+w.Workload+"  "+placeText(w.Place))) + "\n")
	var verdictWidth, drillWidth int
	for _, f := range w.Findings {
		verdictWidth, drillWidth = max(verdictWidth, len(verdictLabel(f))), max(drillWidth, len(f.Drill))
	}
	for _, f := range w.Findings {
		writeWrapped(b, fmt.Sprintf("  %-*s  %-*s  ", verdictWidth, verdictLabel(f), drillWidth, f.Drill), f.Summary)
	}
	writeSection(b, "  Causes:", texts(w.Causes, causeText))
	writeSection(b, "  Measured, not judged:", texts(w.Mishaps, func(m rehearsal.Mishap) string { return string(m.Drill) + ": " + m.Summary }))
	writeSection(b, "  Assumed:", texts(w.Assumptions, assumptionText))
	if w.Patch != "" {
		b.WriteString("  " + Printable(w.PatchClaim()) + "\n---\n" + printableLines(w.Patch) + "\n---\n")
	}
	b.WriteString("\n")
}

// writeSection writes a title and a list below it, or nothing if the list is empty.
func writeSection(b *strings.Builder, title string, items []string) {
	if len(items) > 0 {
		b.WriteString(title + "\n")
	}
	indent := strings.TrimSuffix(title, strings.TrimLeft(title, " "))
	for _, item := range items {
		writeWrapped(b, indent+"  - ", item)
	}
}

// writeWrapped writes a text after a prefix, and wraps it with a hanging indent.
func writeWrapped(b *strings.Builder, prefix, text string) {
	line := Printable(prefix)
	hanging := strings.Repeat(" ", utf8.RuneCountInString(line))
	for i, word := range strings.Fields(Printable(text)) {
		if i > 0 && utf8.RuneCountInString(line+word) > rehearsalWidth {
			b.WriteString(strings.TrimRight(line, " ") + "\n")
			line = hanging
		}
		line += word + " "
	}
	b.WriteString(strings.TrimRight(line, " ") + "\n")
}
