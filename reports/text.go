package reports

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/scenarios"
)

const maxOutagesShown = 3

// writeText writes a line for each scenario's range of consecutive seeds, and explains the first run in it that failed.
func (r Report) writeText(w io.Writer) error {
	var b strings.Builder
	width, failed := 0, 0
	for _, run := range r.Runs {
		width = max(width, len(Printable(run.Name)))
	}
	for runs := r.Runs; len(runs) > 0; {
		n := 1
		for n < len(runs) && runs[n].Name == runs[0].Name && runs[n].Source == runs[0].Source && runs[n].Seed == runs[n-1].Seed+1 {
			n++
		}
		failed += writeScenario(&b, runs[:n], width)
		runs = runs[n:]
	}
	fmt.Fprintf(&b, "\n%d passed, %d failed\n", len(r.Runs)-failed, failed)
	_, err := io.WriteString(w, b.String())
	return err
}

func writeScenario(b *strings.Builder, runs []scenarios.Result, width int) (failed int) {
	var simulated, wall float64
	var failedSeeds []string
	for _, run := range runs {
		simulated, wall = simulated+run.SimulatedSeconds, wall+run.WallSeconds
		if !run.Passed {
			failedSeeds = append(failedSeeds, strconv.FormatUint(run.Seed, 10))
		}
	}
	shown, verdict := runs[0], "PASS"
	if i := slices.IndexFunc(runs, func(r scenarios.Result) bool { return !r.Passed }); i >= 0 {
		shown, verdict = runs[i], "FAIL"
	}
	seeds := fmt.Sprintf("seed %d", shown.Seed)
	if len(runs) > 1 {
		seeds = fmt.Sprintf("seeds %d-%d", runs[0].Seed, runs[len(runs)-1].Seed)
	}
	took := fmt.Sprintf("%9s simulated in %s", duration(simulated).Round(time.Second), duration(wall).Round(100*time.Microsecond))
	if shown.Live != nil {
		took = fmt.Sprintf("%9s live", duration(wall).Round(time.Second))
	}
	fmt.Fprintf(b, "%s  %-*s  %s  %s\n", verdict, width, Printable(shown.Name), seeds, took)

	var lines []string
	for _, note := range shown.Notes {
		lines = append(lines, "note: "+note)
	}
	if u := shown.Live; u != nil {
		usage := fmt.Sprintf("controller: %.2fs of CPU, %d MiB, %d cloud calls, %d Kubernetes writes", u.CPUSeconds, u.PeakMemoryBytes>>20, u.CloudCalls, u.KubernetesWrites)
		if u.Gates > 0 {
			usage += fmt.Sprintf("; %d gates opened %.2fs after health", u.Gates, u.GateDelaySeconds)
		}
		lines = append(lines, usage)
	}
	if len(runs) == 1 {
		lines = append(lines, outageLines(shown.Outages)...)
	} else if len(failedSeeds) > 0 {
		lines = append(lines, fmt.Sprintf("failed on %d of %d seeds: %.200s", len(failedSeeds), len(runs), strings.Join(failedSeeds, " ")))
	}
	if !shown.Passed {
		lines = append(append(lines, explanation(shown)...), "")
	}
	for _, line := range lines {
		b.WriteString(strings.TrimRight("      "+Printable(line), " ") + "\n")
	}
	return len(failedSeeds)
}

func outageLines(outages []scenarios.Outage) []string {
	var lines []string
	for _, o := range outages[:min(len(outages), maxOutagesShown)] {
		lines = append(lines, "outage: "+outageText(o))
	}
	if more := len(outages) - maxOutagesShown; more > 0 {
		lines = append(lines, fmt.Sprintf("outage: and %d more, listed in the JSON report", more))
	}
	return lines
}

func outageText(o scenarios.Outage) string {
	lasting := "for " + duration(o.DurationSeconds).String()
	if o.Ongoing {
		lasting = "to the end"
	}
	text := fmt.Sprintf("%s lost requests (%s) from %s %s: %s", o.Group, o.Cause, duration(o.StartSeconds), lasting, outageFigures(o))
	if o.Blame != "" {
		text += "; blame: " + o.Blame
	}
	return text
}

func outageFigures(o scenarios.Outage) string {
	return traffic.DescribeLoss(o.Share, o.PeakSeconds, o.TotalSeconds)
}

// explanation says where and why a run failed, and how to see it again.
func explanation(run scenarios.Result) []string {
	var lines []string
	for _, f := range run.Failures {
		lines = append(lines, f.Lines()...)
	}
	if run.Chaos != nil {
		return append(lines, "cause: "+run.Chaos.Cause)
	}
	return append(lines, replayCommand(run))
}

func replayCommand(run scenarios.Result) string {
	if run.Live != nil {
		return "a live run cannot be replayed; to see more, run it again with --trace - and --controller-log"
	}
	return fmt.Sprintf("replay: towtank run %s --seed %d --trace -", shellWord(run.Source), run.Seed)
}

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond)
}

var plainWord = regexp.MustCompile(`^[\w./:@+=,-]+$`)

func shellWord(word string) string {
	if strings.HasPrefix(word, "-") {
		word = "./" + word
	}
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Printable escapes control characters, and those that break or reorder a line,
// so that text from a user's files cannot drive the terminal or pose as other text.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// printableLines is like [Printable], but keeps newlines.
func printableLines(text string) string {
	return strings.Join(texts(strings.Split(text, "\n"), Printable), "\n")
}
