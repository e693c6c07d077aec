package scenarios

import (
	"runtime"
	"testing"
)

// collectAsCommand gives the garbage collector the setting that it has in towtank run and towtank chaos.
func collectAsCommand(b *testing.B) {
	ballast := make([]byte, 64<<20)
	b.Cleanup(func() { runtime.KeepAlive(ballast) })
}

// BenchmarkLibrary runs each built-in scenario, closing phase included, on a
// new seed each time.
func BenchmarkLibrary(b *testing.B) {
	collectAsCommand(b)
	all, err := Library()
	if err != nil {
		b.Fatal(err)
	}
	for _, s := range all {
		b.Run(s.Name, func(b *testing.B) {
			events := 0
			for seed := uint64(1); b.Loop(); seed++ {
				result := s.Run(b.Context(), Options{Seed: seed})
				if !result.Passed {
					b.Fatalf("seed %d: %+v", seed, result.Failures)
				}
				events += result.Events
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/run")
			b.ReportMetric(float64(events)/float64(b.N), "events/run")
			b.ReportMetric(float64(events)/b.Elapsed().Seconds(), "events/s")
		})
	}
}
