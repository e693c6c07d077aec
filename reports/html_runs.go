package reports

import (
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/scenarios"
)

// Bounds on the size of an HTML report.
const (
	maxPageRuns      = 500
	maxPageOutages   = 8 // Per run. The run's timeline still shows every outage.
	maxTimelineBytes = 16 << 20
)

// A pageRun is a run as the HTML report shows it.
type pageRun struct {
	*scenarios.Result
	Badge                             badge
	Title, Summary, Command, Scenario string
	// FromMark says that everything before the scenario's last `mark` step was only set-up.
	FromMark bool
	// ID is the run's anchor, and Packed its compressed timeline. Each is empty if the run, or the timeline, is left out of the page.
	// urgent marks a failed run, which is listed first.
	ID, Packed string
	urgent     bool
}

// fitRuns keeps the runs and the timelines that matter most, and records the omissions in LeftOut.
func (p *page) fitRuns() error {
	slices.SortStableFunc(p.Runs, func(a, b *pageRun) int { return cmp.Compare(a.rank(), b.rank()) })
	if more := len(p.Runs) - maxPageRuns; more > 0 {
		p.LeftOut = append(p.LeftOut, fmt.Sprintf("%d of %d runs, of which %d failed; the JSON report has them all",
			more, len(p.Runs), len(slices.DeleteFunc(slices.Clone(p.Runs[maxPageRuns:]), func(r *pageRun) bool { return !r.urgent }))))
		p.Runs = p.Runs[:maxPageRuns]
	}
	size, unpacked := 0, 0
	for i, run := range p.Runs {
		run.ID, run.Title = fmt.Sprint("run-", i+1), cmp.Or(run.Title, run.Name)
		if run.Timeline != nil && size < maxTimelineBytes {
			if err := run.pack(); err != nil {
				return fmt.Errorf("the timeline of %s: %w", Printable(run.Name), err)
			}
		}
		if size += len(run.Packed); run.Packed == "" {
			unpacked++
		}
	}
	if unpacked > 0 {
		p.LeftOut = append(p.LeftOut, "the timelines of "+plural(unpacked, "run")+" below; replay one alone with --report html=FILE to see it")
	}
	return nil
}

func (r *pageRun) rank() int {
	switch {
	case r.urgent:
		return 0
	case r.Timeline != nil:
		return 1
	default:
		return 2
	}
}

// A packedOutage is an outage with its figures already formatted, so that the script rounds nothing itself.
type packedOutage struct {
	scenarios.Outage
	Percent string `json:"percent"`
	Figures string `json:"figures"`
}

func (r *pageRun) packedOutages() []packedOutage {
	var all []packedOutage
	for _, o := range r.Outages {
		all = append(all, packedOutage{Outage: o, Percent: traffic.Percent(o.Share), Figures: outageFigures(o)})
	}
	return all
}

// pack compresses what page/run.js reads, so that a browser unpacks only the run that is shown.
func (r *pageRun) pack() error {
	var b strings.Builder
	encoded := base64.NewEncoder(base64.RawURLEncoding, &b)
	compressed := gzip.NewWriter(encoded)
	err := json.NewEncoder(compressed).Encode(struct {
		Timeline     *scenarios.Timeline `json:"timeline"`
		Outages      []packedOutage      `json:"outages"`
		Failures     []scenarios.Failure `json:"failures"`
		StartSeconds float64             `json:"startSeconds"`
	}{r.Timeline, r.packedOutages(), r.Failures, r.start()})
	err = errors.Join(err, compressed.Close(), encoded.Close())
	r.Packed = b.String()
	return err
}

func (r *pageRun) start() float64 {
	if r.FromMark {
		return r.MarkSeconds
	}
	return 0
}

// A pageOutage is an outage, and the link to it.
type pageOutage struct {
	scenarios.Outage
	Link string
}

func (r *pageRun) outages() []pageOutage {
	var all []pageOutage
	for _, o := range r.Outages {
		if end := o.StartSeconds + o.DurationSeconds; end >= r.start() {
			all = append(all, pageOutage{o, fmt.Sprintf("%s_%.3f", moment(r.ID, o.StartSeconds), end)})
		}
	}
	return all
}

// ListedOutages returns the first outages, and MoreOutages the number of the remaining outages.
func (r *pageRun) ListedOutages() []pageOutage {
	all := r.outages()
	return all[:min(len(all), maxPageOutages)]
}

func (r *pageRun) MoreOutages() int { return max(len(r.outages())-maxPageOutages, 0) }

// Worst links to the outage that lost the most requests, or else to the first failure, or else to the run.
func (r *pageRun) Worst() string {
	switch all := r.outages(); {
	case r.Packed == "":
		return r.ID
	case len(all) > 0:
		return slices.MaxFunc(all, func(a, b pageOutage) int { return cmp.Compare(a.TotalSeconds, b.TotalSeconds) }).Link
	case len(r.Failures) > 0:
		return moment(r.ID, r.Failures[0].AtSeconds)
	default:
		return r.ID
	}
}

// Extent says how long the run was, if that is known.
func (r *pageRun) Extent() string {
	if r.Events == 0 {
		return ""
	}
	return fmt.Sprintf("seed %d · %s simulated · %s", r.Seed, duration(r.SimulatedSeconds).Round(time.Second), plural(r.Events, "event"))
}

// moment is the fragment of a link to a time in a run, as page/page.js reads it.
func moment(id string, seconds float64) string { return fmt.Sprintf("%s_%.3f", id, seconds) }
