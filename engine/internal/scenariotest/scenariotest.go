// Package scenariotest makes a Ginkgo spec of each scenario in a controller's testdata. Only tests import it.
//
// The files are ordinary scenarios, so `towtank run FILE --trace -` shows what happens in one.
// A scenario must pass on every seed, unless its top-level key x-spec says otherwise: see [extra].
package scenariotest

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/towtank/towtank/reports"
	"github.com/towtank/towtank/scenarios"
)

//nolint:gochecknoglobals // A test binary's flags must exist before it starts.
var seeds = flag.Uint64("seeds", 5, "play each scenario on the seeds from 0 up to this")

// extra is what a spec expects beyond its scenario's own steps.
type extra struct {
	// LastStepFails is part of the message with which the last step must fail, as when a webhook refuses it.
	LastStepFails string `yaml:"lastStepFails"`
	// Note is part of the run's only note.
	Note string `yaml:"note"`
	// TraceHas is a text that the trace must have.
	TraceHas string `yaml:"traceHas"`
	// TraceCounts says how often the trace must have each text.
	TraceCounts map[string]int `yaml:"traceCounts"`
	// Needs is a path outside the repository, relative to the file. The spec is skipped where it is absent.
	Needs string `yaml:"needs"`
}

// A header is what must be known of a scenario before it is loaded.
type header struct {
	Name  string      `yaml:"name"`
	Extra extra       `yaml:"x-spec"`
	Steps []yaml.Node `yaml:"steps"`
	// Rest takes the scenario's other keys, so that only the keys under x-spec are checked here.
	Rest map[string]yaml.Node `yaml:",inline"`
}

// A Loader reads the scenarios in a file. It is [scenarios.Load], or the equivalent of a test harness.
type Loader func(file string) ([]*scenarios.Scenario, error)

// Specs declares a spec for each scenario in the files that match a pattern.
// It panics if there are none, or one is not YAML, which Ginkgo reports as an error in the suite.
func Specs(pattern string, load Loader) {
	files, err := filepath.Glob(pattern)
	if len(files) == 0 {
		panic(errors.Join(fmt.Errorf("no file matches %s", pattern), err))
	}
	for _, file := range files {
		headers, err := readHeaders(file)
		if err != nil {
			panic(fmt.Errorf("reading %s: %w", file, err))
		}
		loadOnce := sync.OnceValues(func() ([]*scenarios.Scenario, error) { return load(file) })
		for i, h := range headers {
			It(file+": "+h.Name, func(ctx context.Context) {
				needed := filepath.Join(filepath.Dir(file), h.Extra.Needs)
				if _, err := os.Stat(needed); errors.Is(err, os.ErrNotExist) {
					Skip("there is no " + needed)
				}
				loaded, err := loadOnce()
				Expect(err).NotTo(HaveOccurred())
				for seed := range *seeds {
					h.play(ctx, loaded[i], seed)
				}
			})
		}
	}
}

func readHeaders(file string) ([]header, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	var headers []header
	for {
		var h header
		err := decoder.Decode(&h)
		if errors.Is(err, io.EOF) {
			return headers, nil
		}
		if err != nil {
			return nil, err
		}
		headers = append(headers, h)
	}
}

func (h header) play(ctx context.Context, scenario *scenarios.Scenario, seed uint64) {
	var trace, report strings.Builder
	opts := scenarios.Options{Seed: seed}
	if h.Extra.TraceHas != "" || len(h.Extra.TraceCounts) > 0 {
		opts.Trace = &trace
	}
	result := scenario.Run(ctx, opts)
	Expect(reports.New([]scenarios.Result{result}).Write(&report, reports.Text)).To(Succeed())

	if h.Extra.LastStepFails == "" {
		Expect(result.Passed).To(BeTrue(), "%s", &report)
	} else {
		Expect(result.Failures).To(HaveExactElements(And(
			HaveField("Line", h.Steps[len(h.Steps)-1].Line),
			HaveField("Message", ContainSubstring(h.Extra.LastStepFails)),
		)), "%s", &report)
	}
	if h.Extra.Note != "" {
		Expect(result.Notes).To(ConsistOf(ContainSubstring(h.Extra.Note)))
	}
	Expect(trace.String()).To(ContainSubstring(h.Extra.TraceHas))
	for text, count := range h.Extra.TraceCounts {
		Expect(strings.Count(trace.String(), text)).To(Equal(count), "lines with %q, on seed %d", text, seed)
	}
}
