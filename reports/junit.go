package reports

import (
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/rehearsal"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitTotals
	Cases []junitCase `xml:"testcase"`
}

type junitTotals struct {
	Name     string       `xml:"name,attr"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Time     junitSeconds `xml:"time,attr"`
}

type junitCase struct {
	Name      string        `xml:"name,attr"`
	Classname string        `xml:"classname,attr"`
	Time      junitSeconds  `xml:"time,attr"`
	File      string        `xml:"file,attr,omitempty"`
	Line      int           `xml:"line,attr,omitempty"`
	Failure   *junitFailure `xml:"failure"`
	Skipped   *junitFailure `xml:"skipped"`
	Output    string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

// junitSeconds never uses an exponent, which some readers refuse.
type junitSeconds float64

func (s junitSeconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.6f", s), nil }

func (r Report) findingOf(run scenarios.Result) (_ scenarios.Finding, found bool) {
	if r.Chaos != nil && run.Chaos != nil {
		for _, f := range r.Chaos.Findings {
			if f.Cause == run.Chaos.Cause {
				return f, true
			}
		}
	}
	return scenarios.Finding{}, false
}

func (r Report) writeJUnit(w io.Writer) error {
	var cases []junitCase
	if r.isRehearsal() {
		cases = r.verdictCases()
	} else {
		cases = r.runCases()
	}
	suite := junitSuite{junitTotals: junitTotals{Name: "towtank", Tests: len(cases)}}
	for _, c := range cases {
		if c.Failure != nil {
			suite.Failures++
		}
		suite.Time, suite.Cases = suite.Time+c.Time, append(suite.Cases, c.printable())
	}
	body, err := xml.MarshalIndent(junitSuites{junitTotals: suite.junitTotals, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, body)
	return err
}

// printable escapes the control characters that XML allows, but that a terminal or viewer would interpret.
func (c junitCase) printable() junitCase {
	c.Name, c.Classname, c.File, c.Output = Printable(c.Name), Printable(c.Classname), Printable(c.File), printableLines(c.Output)
	for _, f := range []*junitFailure{c.Failure, c.Skipped} {
		if f != nil {
			f.Message, f.Type, f.Text = Printable(f.Message), Printable(f.Type), printableLines(f.Text)
		}
	}
	return c
}

func (r Report) runCases() []junitCase {
	var cases []junitCase
	for _, run := range r.Runs {
		c := junitCase{
			Name: runTitle(run), Classname: run.Source, Time: junitSeconds(run.WallSeconds),
			Output: strings.Join(append(outageLines(run.Outages), run.Notes...), "\n"),
		}
		if len(run.Failures) > 0 {
			first := run.Failures[0]
			c.File, c.Line = first.File, first.Line
			c.Failure = &junitFailure{Message: first.Headline(), Type: "step", Text: strings.Join(explanation(run), "\n")}
			if first.Invariant != "" {
				c.Failure.Type = first.Invariant
			}
			if f, found := r.findingOf(run); found {
				c.File, c.Line = filepath.Join(r.Out, f.File), f.Failure.Line
				c.Failure.Text += "\n" + r.replay(f)
			}
		}
		cases = append(cases, c)
	}
	if r.Chaos != nil && (r.Chaos.Interrupted || len(r.Chaos.Warnings) > 0) {
		c := junitCase{Name: "the campaign as a whole", Classname: "chaos", Output: strings.Join(r.Chaos.Warnings, "\n")}
		if r.Chaos.Interrupted {
			c.Failure = &junitFailure{Message: "the campaign was interrupted", Type: "interrupted"}
		} else {
			c.Skipped = &junitFailure{Message: r.Chaos.Warnings[0], Type: "warning"}
		}
		cases = append(cases, c)
	}
	return cases
}

func runTitle(run scenarios.Result) string {
	if run.Chaos != nil && run.Chaos.Sweep != "" {
		return fmt.Sprintf("%s (%s)", run.Name, run.Chaos.Sweep)
	}
	return fmt.Sprintf("%s (seed %d)", run.Name, run.Seed)
}

func (r Report) verdictCases() []junitCase {
	var cases []junitCase
	for _, f := range r.Verdicts {
		c := junitCase{Name: f.Workload + " " + string(f.Drill), Classname: f.Kind + " " + f.Workload, File: f.File, Line: f.Line}
		var text strings.Builder
		w := workload{Subject: f.Subject}
		w.add(f)
		w.write(&text)
		if f.Passed {
			c.Output = text.String()
		} else {
			c.Failure = &junitFailure{Message: string(f.Verdict) + ": " + f.Summary, Type: string(f.Verdict), Text: text.String()}
		}
		cases = append(cases, c)
	}
	if !r.Passed && !slices.ContainsFunc(r.Verdicts, func(f rehearsal.Finding) bool { return !f.Passed }) {
		cases = append(cases, junitCase{
			Name: "the rehearsal as a whole", Classname: "rehearse",
			Failure: &junitFailure{Message: nothingToRehearse, Type: "empty", Text: strings.Join(r.Notes, "\n")},
		})
	}
	return cases
}
