package scenarios

import (
	"fmt"
	"runtime"
	"testing"
)

// BenchmarkChaos plays the same campaign on one core and on two.
func BenchmarkChaos(b *testing.B) {
	collectAsCommand(b)
	all, err := Library()
	if err != nil {
		b.Fatal(err)
	}
	campaign := Campaign{Scenarios: all, Generators: Generators(), Seed: 1, Seeds: 500}
	for _, cores := range []int{1, 2} {
		b.Run(fmt.Sprintf("%d-cores", cores), func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
			for b.Loop() {
				summary, err := campaign.Run(b.Context())
				if err == nil {
					err = summary.Err()
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N*campaign.Seeds)/b.Elapsed().Seconds(), "runs/s")
		})
	}
}
