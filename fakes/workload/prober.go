package workload

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/sim"
)

// A prober is the verdict of one probe. It does not tick: it sets a timer for
// the tick at which the verdict would turn.
type prober struct {
	probe   *corev1.Probe
	first   time.Duration // The first tick that counts.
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

// expect says what the probe finds from now on.
func (p *prober) expect(s *sandbox, passes bool, flipped func()) {
	if p.probe == nil || passes == p.passing {
		p.flip.Stop()
		return
	}
	if p.flip.Pending() {
		return
	}
	period, needed := seconds(p.probe.PeriodSeconds), p.probe.FailureThreshold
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
