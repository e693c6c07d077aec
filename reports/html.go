package reports

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/rehearsal"
)

//go:embed page
var pageFiles embed.FS

// A page is the data for the template page/page.html. The page can be read without
// the script, which adds the timeline.
type page struct {
	Command, Counts string
	Passed          bool
	Warnings        []string
	// Campaign is the text report's summary of what `towtank chaos` exercised.
	Campaign           string
	Workloads          []pageWorkload
	Notes, NotModelled []string
	Runs               []*pageRun
	// LeftOut describes the runs and timelines that were omitted to limit the page's size.
	LeftOut []string

	// Policy is the page's Content-Security-Policy.
	Policy string
	Style  template.CSS
	Script template.JS
}

type pageWorkload struct {
	*workload
	Drills []pageDrill
}

// A pageDrill is one operation, such as a rolling update, that `towtank rehearse` simulated on a workload.
// It either has a verdict or is only measured.
type pageDrill struct {
	Drill   rehearsal.Drill
	Badge   badge
	Summary string
	Loss    rehearsal.Loss
	Run     *pageRun // May be nil.
}

// A badge is a word, and the class that colours it.
type badge struct{ Text, Class string }

func passBadge(passed bool) badge {
	if passed {
		return badge{"pass", "good"}
	}
	return badge{"fail", "bad"}
}

func verdictBadge(f rehearsal.Finding) badge {
	switch f.Verdict {
	case rehearsal.Safe:
		return badge{verdictLabel(f), "good"}
	case rehearsal.Drops:
		return badge{verdictLabel(f), "bad"}
	default:
		return badge{verdictLabel(f), "doubtful"}
	}
}

func (r Report) writeHTML(w io.Writer) error {
	var p page
	switch {
	case r.isRehearsal():
		p = r.rehearsalPage()
	case r.Chaos != nil:
		p = r.campaignPage()
	default:
		p = r.runsPage()
	}
	p.Passed = r.Passed
	if err := p.fitRuns(); err != nil {
		return err
	}
	style, script := pageText("page.css"), pageText("time.js", "run.js", "painter.js", "details.js", "viewer.js", "controls.js", "page.js")
	p.Style, p.Script = template.CSS(style), template.JS(script)
	p.Policy = fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; base-uri 'none'; form-action 'none'; "+
		"require-trusted-types-for 'script'", hashSource(style), hashSource(script))

	t, err := template.New("page").Funcs(template.FuncMap{
		"text": Printable, "lines": printableLines, "place": placeText, "outage": outageText, "moment": moment, "passBadge": passBadge,
		"percent": traffic.Percent,
	}).Parse(pageText("page.html"))
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}

// pageText joins embedded files. A browser hashes them without carriage returns, which a checkout may have added.
func pageText(names ...string) string {
	return strings.Join(texts(names, func(name string) string {
		data, _ := pageFiles.ReadFile("page/" + name) // The tests catch a missing file.
		return strings.ReplaceAll(string(data), "\r", "")
	}), "\n")
}

func hashSource(text string) string {
	digest := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}

func (r Report) runCounts() string {
	failed := 0
	for _, run := range r.Runs {
		if !run.Passed {
			failed++
		}
	}
	return fmt.Sprintf("%d passed, %d failed", len(r.Runs)-failed, failed)
}

func (r Report) runsPage() page {
	p := page{Command: "run", Counts: r.runCounts()}
	for i := range r.Runs {
		run := &r.Runs[i]
		p.Runs = append(p.Runs, &pageRun{Result: run, Badge: passBadge(run.Passed), Command: replayCommand(*run), urgent: !run.Passed})
	}
	return p
}

// campaignPage shows each finding's shrunk scenario, and none of the original runs of `towtank chaos`.
func (r Report) campaignPage() page {
	var b strings.Builder
	r.writeExercise(&b)
	p := page{Command: "chaos", Counts: r.runCounts(), Campaign: b.String(), Warnings: slices.Clone(r.Chaos.Warnings)}
	if r.Chaos.Interrupted {
		p.Warnings = append(p.Warnings, "the campaign was interrupted: these are the runs that had ended")
	}
	for _, f := range r.Chaos.Findings {
		run := f.Replay
		if run == nil || run.Passed {
			run = &scenarios.Result{Name: strings.TrimSuffix(f.File, ".yaml"), Failures: []scenarios.Failure{f.Failure}}
		}
		p.Runs = append(p.Runs, &pageRun{
			Result: run, Badge: passBadge(false), Summary: f.Cause + ", " + r.frequency(f), Command: r.replay(f), Scenario: f.Scenario, urgent: true,
		})
	}
	return p
}

func (r Report) rehearsalPage() page {
	p := page{Command: "rehearse", Counts: r.verdictCounts(), Notes: r.Notes, NotModelled: r.NotModelled}
	byName := map[string][]*pageRun{}
	for i := range r.Runs {
		run := &pageRun{Result: &r.Runs[i], Badge: badge{"measured", "plain"}, FromMark: true}
		p.Runs, byName[run.Name] = append(p.Runs, run), append(byName[run.Name], run)
	}
	// Merged reports may repeat a name. The runs of that name are then in the order of their verdicts.
	link := func(w *workload, d pageDrill, name string, urgent bool) pageDrill {
		if runs := byName[name]; len(runs) > 0 {
			d.Run, byName[name] = runs[0], runs[min(1, len(runs)-1):]
			d.Run.Title, d.Run.Badge, d.Run.Summary, d.Run.urgent = w.Workload+" "+string(d.Drill), d.Badge, d.Summary, urgent
		}
		return d
	}
	for _, w := range r.workloads() {
		var drills []pageDrill
		for _, f := range w.Findings {
			drills = append(drills, link(w, pageDrill{Drill: f.Drill, Badge: verdictBadge(f), Summary: f.Summary, Loss: f.Loss}, f.Run, !f.Passed))
		}
		for _, m := range w.Mishaps {
			drills = append(drills, link(w, pageDrill{Drill: m.Drill, Badge: badge{"measured", "plain"}, Summary: m.Summary, Loss: m.Loss}, m.Run, false))
		}
		p.Workloads = append(p.Workloads, pageWorkload{w, drills})
	}
	return p
}
