package workload

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/sim"
)

// A prober holds whether one probe is passing. It does not run every period: it sets a timer for the run at which that
// would change.
type prober struct {
	probe   *corev1.Probe
	first   time.Duration // When the probe first runs.
	passing bool
	flip    *sim.Timer
}

func newProber(k *sim.Kernel, probe *corev1.Probe) prober {
	if probe == nil {
		return prober{passing: true}
	}
	phase := k.Draw(sim.Range{Max: seconds(probe.PeriodSeconds)})
	return prober{probe: probe, first: k.Elapsed() + seconds(probe.InitialDelaySeconds) + phase}
}

// setResult says what each run of the probe finds from now on. flipped is called when passing changes.
func (p *prober) setResult(s *sandbox, passes bool, flipped func()) {
	if p.probe == nil || passes == p.passing {
		p.flip.Stop()
		return
	}
	if p.flip.Pending() {
		return
	}
	period := seconds(p.probe.PeriodSeconds)
	needed := p.probe.FailureThreshold
	if passes {
		needed = p.probe.SuccessThreshold
	}
	wait := p.first - s.kubelet.kernel.Elapsed()
	if wait < 0 {
		wait = period + wait%period
	}
	p.flip = s.after(wait+seconds(int64(needed-1)*int64(p.probe.PeriodSeconds)), "probe of pod", func() {
		p.passing = passes
		flipped()
	})
}
