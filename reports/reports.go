// Package reports writes the results of runs for people and for programs.
package reports

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/towtank/towtank/scenarios"
)

// A Format is a kind of report.
type Format string

// The formats.
const (
	Text  Format = "text"
	JSON  Format = "json"
	JUnit Format = "junit"
)

// Formats lists the formats.
func Formats() []Format { return []Format{Text, JSON, JUnit} }

// Version is that of the JSON report. Fields are added without changing it.
const Version = 1

// A Report is the results of one command. It is also the JSON report.
type Report struct {
	Version int                `json:"version"`
	Passed  bool               `json:"passed"`
	Runs    []scenarios.Result `json:"runs"`
}

// New sums up some runs.
func New(runs []scenarios.Result) Report {
	failed := slices.ContainsFunc(runs, func(r scenarios.Result) bool { return !r.Passed })
	return Report{Version: Version, Passed: !failed, Runs: runs}
}

// Write writes the report in a format.
func (r Report) Write(w io.Writer, format Format) error {
	switch format {
	case Text:
		return r.writeText(w)
	case JUnit:
		return r.writeJUnit(w)
	case JSON:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	default:
		return fmt.Errorf("unknown report format %q", format)
	}
}
