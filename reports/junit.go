package reports

import (
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/towtank/towtank/scenarios"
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
	suite := junitSuite{junitTotals: junitTotals{Name: "towtank", Tests: len(r.Runs)}}
	for _, run := range r.Runs {
		c := junitCase{
			Name: fmt.Sprintf("%s (seed %d)", run.Name, run.Seed), Classname: run.Source, Time: junitSeconds(run.WallSeconds),
			Output: strings.Join(append(outageLines(run.Outages), run.Notes...), "\n"),
		}
		if run.Chaos != nil && run.Chaos.Sweep != "" {
			c.Name = fmt.Sprintf("%s (%s)", run.Name, run.Chaos.Sweep)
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
			suite.Failures++
		}
		suite.Time += c.Time
		suite.Cases = append(suite.Cases, c)
	}
	if r.Chaos != nil && (r.Chaos.Interrupted || len(r.Chaos.Warnings) > 0) {
		c := junitCase{Name: "the campaign as a whole", Classname: "chaos", Output: strings.Join(r.Chaos.Warnings, "\n")}
		if suite.Tests++; r.Chaos.Interrupted {
			c.Failure = &junitFailure{Message: "the campaign was interrupted", Type: "interrupted"}
			suite.Failures++
		} else {
			c.Skipped = &junitFailure{Message: r.Chaos.Warnings[0], Type: "warning"}
		}
		suite.Cases = append(suite.Cases, c)
	}
	body, err := xml.MarshalIndent(junitSuites{junitTotals: suite.junitTotals, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, body)
	return err
}
