//go:build linux

package scenarios

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/towtank/towtank/scenarios/internal/live"
)

// sizeVariable makes BenchmarkScale play that many bindings in its own process, as a profile needs.
const sizeVariable = "TOWTANK_BENCH_BINDINGS"

// BenchmarkScale brings a cluster up, rolls a tenth of it and closes, with all invariants.
// Each size has a process to itself, so that the peak of memory is its own.
func BenchmarkScale(b *testing.B) {
	if bindings, err := strconv.Atoi(os.Getenv(sizeVariable)); err == nil {
		playAtScale(b, bindings)
		return
	}
	for b.Loop() {
		// A shared machine's speed drifts, so the small size plays for as long as the large, half before it and half after.
		const smallRuns = 10
		small, large := figures{}, figures{}
		for i := range smallRuns {
			if i == smallRuns/2 {
				large.add(b, 1000, 1)
			}
			small.add(b, 100, 1.0/smallRuns)
		}
		for unit := range large {
			b.ReportMetric(small[unit], unit+"-small")
			b.ReportMetric(large[unit], unit+"-large")
			b.ReportMetric(large[unit]/small[unit], unit+"-ratio")
		}
	}
	b.ReportMetric(0, "ns/op")
}

// figures holds measurements by their units.
type figures map[string]float64

// add plays that many bindings in a process of its own, and adds a share of what that took.
func (f figures) add(b *testing.B, bindings int, share float64) {
	child := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkScale$", "-test.benchtime=1x")
	child.Env = append(os.Environ(), fmt.Sprintf("%s=%d", sizeVariable, bindings))
	began := time.Now()
	out, err := child.CombinedOutput()
	if err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	f["s"] += share * time.Since(began).Seconds()
	f["cpu-s"] += share * (child.ProcessState.UserTime() + child.ProcessState.SystemTime()).Seconds()
	for _, metric := range childMetric.FindAllStringSubmatch(string(out), -1) {
		value, _ := strconv.ParseFloat(metric[1], 64) // The pattern admits only numbers.
		f[metric[2]] += share * value
	}
}

var childMetric = regexp.MustCompile(`([\d.]+) (events/run|peak-MiB)`)

// The default subnets have room for 49,000 addresses.
const moreSubnets = `  - {kind: Subnet, name: more-a, zone: us-west-2a, cidr: 10.1.0.0/16}
  - {kind: Subnet, name: more-b, zone: us-west-2b, cidr: 10.2.0.0/16}
  - {kind: Subnet, name: more-c, zone: us-west-2c, cidr: 10.3.0.0/16}
`

func playAtScale(b *testing.B, bindings int) {
	collectAsCommand(b)
	f := fleet{bindings: bindings, rolling: bindings / 10, replicas: 50, nodes: 5 * bindings}
	loaded, err := Parse("fleet.yaml", bytes.Replace(f.scenario(), []byte("- apply:\n"), []byte("- apply:\n"+moreSubnets), 1))
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		result := loaded[0].Run(b.Context(), Options{Seed: 1})
		if !result.Passed {
			b.Fatalf("%+v", result.Failures)
		}
		b.ReportMetric(float64(result.Events), "events/run")
		b.ReportMetric(float64(live.PeakMemory(os.Getpid()))/(1<<20), "peak-MiB")
	}
}
