// Package reports writes the results of runs for people and for programs.
package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/rehearsal"
)

// A Format is a kind of report.
type Format string

// The formats.
const (
	Text  Format = "text"
	JSON  Format = "json"
	JUnit Format = "junit"
	// HTML is one page that needs no network. It draws the runs that have a [scenarios.Timeline].
	HTML Format = "html"
)

// Formats lists the formats.
func Formats() []Format { return []Format{Text, JSON, JUnit, HTML} }

// Version is the version of the JSON report's format. Fields are added without changing it.
const Version = 1

// A Report is the results of one command. It is also the JSON report.
type Report struct {
	Version int                `json:"version"`
	Passed  bool               `json:"passed"`
	Runs    []scenarios.Result `json:"runs"`
	// Chaos is set if the runs come from a campaign (`towtank chaos`).
	Chaos *scenarios.Summary `json:"chaos,omitempty"`
	// Verdicts is not nil if the runs come from `towtank rehearse`. These four fields are as in [rehearsal.Outcome].
	Verdicts    []rehearsal.Finding `json:"verdicts,omitzero"`
	Mishaps     []rehearsal.Mishap  `json:"mishaps,omitempty"`
	Notes       []string            `json:"notes,omitempty"`
	NotModelled []string            `json:"notModelled,omitempty"`
	// Out is the folder that holds the findings' files, for the text to point to.
	Out string `json:"-"`
}

// OfCampaign returns the report of a campaign. A campaign that was interrupted has not passed.
func OfCampaign(summary *scenarios.Summary) Report {
	r := New(append([]scenarios.Result{}, summary.Runs...))
	r.Passed, r.Chaos = r.Passed && !summary.Interrupted, summary
	return r
}

// Read reads a JSON report, also with a byte-order mark or in UTF-16, as a Windows shell saves it.
func Read(from io.Reader) (Report, error) {
	var r Report
	switch err := json.NewDecoder(transform.NewReader(from, unicode.BOMOverride(transform.Nop))).Decode(&r); {
	case err != nil:
		return r, fmt.Errorf("not a JSON report: %w", err)
	case r.Version > Version:
		return r, fmt.Errorf("a report of version %d; read it with a newer towtank", r.Version)
	case r.Version < 1 || r.Runs == nil:
		return r, errors.New("not a report of towtank: it has no version, or no runs")
	}
	if r.Chaos != nil {
		r.Chaos.Runs = r.Runs
	}
	return r, nil
}

// Merge joins all the shards of one campaign, any reports of plain runs, or any reports of rehearsals.
func Merge(all []Report) (Report, error) {
	if slices.ContainsFunc(all, Report.isRehearsal) {
		if slices.ContainsFunc(all, func(r Report) bool { return !r.isRehearsal() }) {
			return Report{}, errors.New("reports of rehearse cannot be merged with others; merge each kind by itself")
		}
		return mergeRehearsals(all), nil
	}
	runs, shards := []scenarios.Result{}, []*scenarios.Summary(nil)
	for _, r := range all {
		if runs = append(runs, r.Runs...); r.Chaos != nil {
			shards = append(shards, r.Chaos)
		}
	}
	if len(shards) == 0 {
		return New(runs), nil
	}
	if len(shards) < len(all) {
		return Report{}, errors.New("reports of chaos and of run cannot be merged; merge each kind by itself")
	}
	summary, err := scenarios.Merge(shards)
	if err != nil {
		return Report{}, err
	}
	return OfCampaign(summary), nil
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
		if r.Chaos != nil {
			return r.writeCampaign(w)
		}
		if r.isRehearsal() {
			return r.writeRehearsal(w)
		}
		return r.writeText(w)
	case JUnit:
		return r.writeJUnit(w)
	case HTML:
		return r.writeHTML(w)
	case JSON:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	default:
		return fmt.Errorf("unknown report format %q", format)
	}
}
