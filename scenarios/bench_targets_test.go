package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
)

// A fleet is gated Deployments with a binding each. Its last step rolls some of them at once.
type fleet struct{ bindings, rolling, replicas, nodes int }

const fleetScenario = `apiVersion: towtank/v1
kind: Scenario
settings: {controllers: targetgroup}
steps:
- apply:
  - {kind: NodeGroup, name: pool, count: %[4]d}
  - {kind: App, name: all, startup: 0s}
  - {apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {elbv2.k8s.aws/pod-readiness-gate-inject: enabled}}}
  - kind: Repeat
    count: %[1]d
    items:
    - {kind: TargetGroup, name: web-%%n, healthCheck: {interval: 10s}, deregistrationDelay: 30s}
    - {apiVersion: v1, kind: Service, metadata: {name: web-%%n}, spec: {selector: {app: web-%%n}, ports: [{port: 80, targetPort: 8080}]}}
    - {apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {name: web-%%n}, spec: {targetGroupName: web-%%n, serviceRef: {name: web-%%n, port: 80}}}
- settle
- apply:
  - kind: Repeat
    count: %[1]d
    items:
    - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web-%%n}, spec: {replicas: %[3]d, selector: {matchLabels: {app: web-%%n}},
        template: {metadata: {labels: {app: web-%%n}}, spec: {containers: [{name: c, image: c}]}}}}
- settle: 1h
- apply:
  - kind: Repeat
    count: %[2]d
    items:
    - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web-%%n}, spec: {replicas: %[3]d, selector: {matchLabels: {app: web-%%n}},
        template: {metadata: {labels: {app: web-%%n, rev: "2"}}, spec: {containers: [{name: c, image: c}]}}}}
`

func (f fleet) scenario() []byte {
	return fmt.Appendf(nil, fleetScenario, f.bindings, f.rolling, f.replicas, f.nodes)
}

// A rolloutMeter times a rollout from the fakes' true state.
type rolloutMeter struct {
	*run
	// registered holds the group of each new address until it is healthy, and healthy when that was.
	registered map[string]string
	healthy    map[string]time.Duration
	// terminated holds since when each pod has waited for its deregistration, and unsent those for which none is on its way.
	terminated, unsent map[string]time.Duration
	// writesFullAt is when the bucket that registrations and deregistrations share is full again.
	writesFullAt time.Duration

	took                       time.Duration
	gateDelays, removalDelays  []time.Duration
	calls, throttled, overtook int
}

func (f fleet) roll(ctx context.Context, seed uint64) (*rolloutMeter, error) {
	loaded, err := Parse("fleet.yaml", f.scenario())
	if err != nil {
		return nil, err
	}
	r := loaded[0].newRun(ctx, runOptions{Options: Options{Seed: seed}})
	defer r.Kernel.Close()
	m := &rolloutMeter{
		run: r, registered: map[string]string{}, healthy: map[string]time.Duration{}, terminated: map[string]time.Duration{}, unsent: map[string]time.Duration{},
	}
	var began time.Duration
	r.Manager.Start()
	for i := range r.scenario.Steps {
		if r.step = &r.scenario.Steps[i]; i == len(r.scenario.Steps)-1 {
			began = r.Kernel.Elapsed()
			m.observe()
		}
		if err := cmp.Or(r.attempt(r.step), r.Kernel.Err()); err != nil {
			return nil, err
		}
	}
	pods, revision := f.rolling*f.replicas, int64(0)
	done := r.runUntil(time.Hour, func() bool {
		if r.ELBv2.Revision() != revision {
			revision = r.ELBv2.Revision()
			m.noteHealth()
		}
		return len(m.gateDelays) == pods && len(m.removalDelays) == pods
	})
	if m.took = r.Kernel.Elapsed() - began; !done {
		return nil, fmt.Errorf("of %d pods, %d came and %d left: %w", pods, len(m.gateDelays), len(m.removalDelays), r.Kernel.Err())
	}
	return m, nil
}

func (m *rolloutMeter) observe() {
	m.Server.Observe(func(c kube.Change) {
		old, _ := c.Old.(*corev1.Pod)
		pod, _ := c.Object().(*corev1.Pod)
		if old == nil {
			return
		}
		if old.DeletionTimestamp == nil && pod.DeletionTimestamp != nil {
			m.terminated[pod.Status.PodIP], m.unsent[pod.Status.PodIP] = m.Kernel.Elapsed(), m.Kernel.Elapsed()
		}
		if gate := pod.Spec.ReadinessGates[0].ConditionType; !ConditionTrue(old, gate) && ConditionTrue(pod, gate) {
			m.gateDelays = append(m.gateDelays, m.Kernel.Elapsed()-m.healthy[pod.Status.PodIP])
		}
	})
	m.ELBv2.ObserveWrites(func(w elbv2.Write) {
		for _, key := range w.Registered {
			m.registered[key.ID] = w.ARN
		}
		for _, key := range w.Deregistered {
			m.removalDelays = append(m.removalDelays, m.Kernel.Elapsed()-m.terminated[key.ID])
			delete(m.terminated, key.ID)
			delete(m.unsent, key.ID) // A request's subject may not name all of its targets.
		}
	})
	m.Kernel.ObserveCalls(func(c sim.CallRecord) {
		if c.API.Name == "elbv2" {
			m.calls++
		}
		if c.Name == "DeregisterTargets" && c.Result != sim.ResultOK {
			maps.Copy(m.unsent, m.terminated)
		}
		if c.Result == c.API.ThrottleCode {
			m.throttled++
		}
	})
	m.Kernel.ObserveSends(m.noteSend)
}

// noteSend counts the reads that go out ahead of a deregistration which could have: one that has been due
// for longer than a cache and its binding's last request take, while the controller's share of the bucket for writes has a token.
func (m *rolloutMeter) noteSend(op sim.Op, _ sim.Effect) {
	const refill, burst, inTransit = time.Second / 4, 18, 200 * time.Millisecond
	switch now := m.Kernel.Elapsed(); {
	case op.API.Name != "elbv2":
	case op.Write:
		m.writesFullAt = max(m.writesFullAt, now) + refill
		if op.Name == "DeregisterTargets" {
			maps.DeleteFunc(m.unsent, func(address string, _ time.Duration) bool { return strings.Contains(op.Subject, " "+address+":") })
		}
	case m.writesFullAt-now <= (burst-1)*refill:
		for _, since := range m.unsent {
			if now-since > inTransit {
				m.overtook++
				return
			}
		}
	}
}

func (m *rolloutMeter) noteHealth() {
	for address, arn := range m.registered {
		for _, t := range m.ELBv2.Targets(arn) {
			if t.ID == address && t.State == types.TargetHealthStateEnumHealthy {
				m.healthy[address] = m.Kernel.Elapsed()
				delete(m.registered, address)
			}
		}
	}
}

func mean(samples []time.Duration) (sum time.Duration) {
	for _, s := range samples {
		sum += s
	}
	return sum / time.Duration(len(samples))
}

func percentile(samples []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(samples))[(len(samples)*p+99)/100-1]
}

// BenchmarkRollout reports simulated times, as means over its seeds.
func BenchmarkRollout(b *testing.B) {
	for _, c := range []struct {
		fleet
		seeds int
	}{{fleet{10, 10, 8, 3}, 20}, {fleet{1000, 200, 4, 100}, 1}} {
		b.Run(fmt.Sprintf("%d-of-%d", c.rolling, c.bindings), func(b *testing.B) {
			for b.Loop() {
				sums := map[string]float64{}
				for seed := range uint64(c.seeds) {
					m, err := c.roll(b.Context(), seed+1)
					if err != nil {
						b.Fatal(err)
					}
					for unit, value := range map[string]float64{
						"s/rollout": m.took.Seconds(), "s/gate": mean(m.gateDelays).Seconds(),
						"s/removal-p50": percentile(m.removalDelays, 50).Seconds(), "s/removal-p99": percentile(m.removalDelays, 99).Seconds(),
						"calls": float64(m.calls), "throttled": float64(m.throttled), "reads-ahead": float64(m.overtook),
					} {
						sums[unit] += value
					}
				}
				for unit, sum := range sums {
					b.ReportMetric(sum/float64(c.seeds), unit)
				}
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

var _ = Describe("a rollout of many bindings", func() {
	It("opens gates soon after their targets are healthy", func(ctx context.Context) {
		m, err := fleet{bindings: 10, rolling: 10, replicas: 8, nodes: 3}.roll(ctx, 1)
		Expect(err).NotTo(HaveOccurred())
		Expect(mean(m.gateDelays)).To(BeNumerically("<=", 1400*time.Millisecond))
	})

	It("spends the budget on deregistrations first", func(ctx context.Context) {
		m, err := fleet{bindings: 58, rolling: 58, replicas: 4, nodes: 10}.roll(ctx, 1)
		Expect(err).NotTo(HaveOccurred())
		Expect(m.throttled).To(BeZero())
		Expect(m.overtook).To(BeZero())
		// The bucket lets 18 go at once, and the other 40 in 10 s.
		Expect(slices.Max(m.removalDelays)).To(BeNumerically("<", 11*time.Second))
	})
})
