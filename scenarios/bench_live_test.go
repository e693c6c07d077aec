package scenarios

import (
	"net"
	"os"
	"os/signal"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

func ownOptions(b *testing.B) LiveOptions {
	if os.Getenv(programVariable) == "" {
		b.Skip(programVariable + " names no towtank; `make bench` builds one")
	}
	log.SetLogger(logr.Discard())
	return LiveOptions{Towtank: os.Getenv(programVariable)}
}

func loadForBenchmark(b *testing.B, name string) *Scenario {
	loaded, err := Load(name)
	if err != nil {
		b.Fatal(err)
	}
	return loaded[0]
}

func runLive(b *testing.B, opts LiveOptions, s *Scenario) Result {
	live, err := NewLive(opts)
	if err != nil {
		b.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(b.Context(), os.Interrupt)
	defer stop()
	p, err := live.run(ctx, s, runOptions{Options: Options{Seed: 1}})
	if err != nil {
		b.Fatal(err)
	}
	if len(p.skipped) > 0 {
		b.Fatalf("some of the work was not done: %+v", p.skipped)
	}
	return p.Result
}

// BenchmarkLiveAgainstSimulated plays draining both ways. The live closing phase is
// short, so the second ratio adds the sleep that would make it as long as the simulated one.
func BenchmarkLiveAgainstSimulated(b *testing.B) {
	const seeds, fullWindow = 1000, 35 * time.Minute
	opts, s := ownOptions(b), loadForBenchmark(b, "draining")
	collectAsCommand(b)
	for b.Loop() {
		live := runLive(b, opts, s)
		if err := live.Err(); err != nil {
			b.Fatal(err)
		}
		var seconds, events float64
		for seed := range uint64(seeds) {
			simulated := s.Run(b.Context(), Options{Seed: seed + 1})
			if err := simulated.Err(); err != nil {
				b.Fatal(err)
			}
			seconds, events = seconds+simulated.WallSeconds/seeds, events+float64(simulated.Events)/seeds
		}
		b.ReportMetric(live.WallSeconds, "s/live")
		b.ReportMetric(seconds*1000, "ms/simulated")
		b.ReportMetric(live.WallSeconds/seconds, "times-faster")
		b.ReportMetric((live.WallSeconds+(fullWindow-DefaultQuietWindow).Seconds())/seconds, "times-faster-at-35m")
		b.ReportMetric(float64(live.Events)/live.WallSeconds, "events/s-live")
		b.ReportMetric(events/seconds, "events/s-simulated")
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkPeer gives towtank's targetgroup controller and the AWS Load Balancer
// Controller at $PEER the same work, one after the other.
func BenchmarkPeer(b *testing.B) {
	own, program := ownOptions(b), os.Getenv("PEER")
	if program == "" {
		b.Skip("PEER names no aws-load-balancer-controller")
	}
	interfaces, err := net.Interfaces()
	if err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }) {
		b.Fatal("the peer listens on all interfaces, so it needs a network namespace with only loopback; `make bench` makes one")
	}
	peer := LiveOptions{Replaces: []string{"targetgroup"}, CRDs: []string{os.Getenv("PEER_CRDS")}, Command: []string{
		program, "--kubeconfig={kubeconfig}", "--cluster-name={cluster-name}", "--aws-region={region}", "--aws-vpc-id={vpc-id}",
		"--enable-leader-election=false", "--webhook-bind-port={webhook-port}", "--webhook-cert-dir={webhook-cert-dir}",
		"--metrics-bind-addr=127.0.0.1:{metrics-port}", "--health-probe-bind-addr=127.0.0.1:{health-port}",
	}}
	for _, work := range []string{"../../shared/acceptance/fleet-rollout.yaml", "testdata/live/many-pods.yaml"} {
		if _, err := os.Stat(work); err != nil {
			b.Logf("skipping %s, which is not there", work)
			continue
		}
		s := loadForBenchmark(b, work)
		s.parsed.Settings.Controllers = peer.Replaces
		b.Run(s.Name+"/towtank", func(b *testing.B) { reportUsage(b, own, s) })
		s.parsed.Lenient = true // A peer that misses a deadline still does all of the work.
		b.Run(s.Name+"/peer", func(b *testing.B) { reportUsage(b, peer, s) })
	}
}

func reportUsage(b *testing.B, opts LiveOptions, s *Scenario) {
	for b.Loop() {
		result := runLive(b, opts, s)
		if err := result.Err(); err != nil {
			b.Fatalf("%v\nuntil then: %+v", err, *result.Live)
		}
		u := result.Live
		for unit, value := range map[string]float64{
			"s/run": result.WallSeconds, "gates": float64(u.Gates), "s/gate": u.GateDelaySeconds, "cloud-calls": float64(u.CloudCalls),
			"kube-writes": float64(u.KubernetesWrites), "kube-events": float64(u.KubernetesEvents),
			"s/cpu": u.CPUSeconds, "MiB": float64(u.PeakMemoryBytes) / (1 << 20),
		} {
			b.ReportMetric(value, unit)
		}
	}
	b.ReportMetric(0, "ns/op")
}
