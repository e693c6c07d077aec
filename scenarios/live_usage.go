package scenarios

import (
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// Usage is what the real controller process of a [Live] run has cost and achieved, over all its starts.
type Usage struct {
	CPUSeconds float64 `json:"cpuSeconds"`
	// PeakMemoryBytes is the most that was resident. It is 0 except on Linux.
	PeakMemoryBytes int64 `json:"peakMemoryBytes"`
	CloudCalls      int   `json:"cloudCalls"`
	// KubernetesWrites counts refused writes too, but no events or leases.
	KubernetesWrites int `json:"kubernetesWrites"`
	KubernetesEvents int `json:"kubernetesEvents"`
	// Gates counts the readiness gates of bindings that opened for a healthy target, and
	// GateDelaySeconds is the mean time from the target turning healthy in the fake until its gate opened.
	Gates            int     `json:"gates"`
	GateDelaySeconds float64 `json:"gateDelaySeconds"`
}

// A usageMeter takes a [Usage] from the fakes' true state.
type usageMeter struct {
	world           *world.World
	counts          Usage
	cpu, gateDelays time.Duration
	// unhealthy holds the registered targets that have yet to be healthy, by their group's
	// ARN, and healthyAt when the others became so, by their address.
	unhealthy map[string]map[elbv2.Key]bool
	healthyAt map[string]time.Duration
	revision  int64
}

func newUsageMeter(w *world.World) *usageMeter {
	m := &usageMeter{world: w, unhealthy: map[string]map[elbv2.Key]bool{}, healthyAt: map[string]time.Duration{}}
	w.Server.Observe(m.noteGates)
	w.Manager.ObserveEvents(func(kube.Event) { m.counts.KubernetesEvents++ })
	w.Kernel.ObserveCalls(func(c sim.CallRecord) {
		if c.API.Name != kube.APIName {
			m.counts.CloudCalls++
		} else if c.Write {
			m.counts.KubernetesWrites++
		}
	})
	w.ELBv2.ObserveWrites(func(write elbv2.Write) {
		for _, key := range write.Registered {
			if m.unhealthy[write.ARN] == nil {
				m.unhealthy[write.ARN] = map[elbv2.Key]bool{}
			}
			m.unhealthy[write.ARN][key] = true
		}
		for _, key := range write.Deregistered {
			delete(m.unhealthy[write.ARN], key)
			delete(m.healthyAt, key.ID)
		}
	})
	return m
}

// noteHealth records when registered targets turn healthy. It is called after every simulated event.
func (m *usageMeter) noteHealth() {
	fake := m.world.ELBv2
	if fake.Revision() == m.revision {
		return
	}
	m.revision = fake.Revision()
	for arn, waiting := range m.unhealthy {
		for _, t := range fake.Targets(arn) {
			if waiting[t.Key] && t.State == types.TargetHealthStateEnumHealthy {
				if _, earlier := m.healthyAt[t.ID]; !earlier {
					m.healthyAt[t.ID] = m.world.Kernel.Elapsed()
				}
				delete(waiting, t.Key)
			}
		}
		if len(waiting) == 0 {
			delete(m.unhealthy, arn)
		}
	}
}

func (m *usageMeter) noteGates(c kube.Change) {
	old, wasPod := c.Old.(*corev1.Pod)
	pod, isPod := c.New.(*corev1.Pod)
	if !wasPod || !isPod || openGates(pod) <= openGates(old) {
		return
	}
	for _, ip := range pod.Status.PodIPs {
		if since, healthy := m.healthyAt[ip.IP]; healthy {
			m.counts.Gates++
			m.gateDelays += m.world.Kernel.Elapsed() - since
			delete(m.healthyAt, ip.IP)
		}
	}
}

func openGates(pod *corev1.Pod) int {
	return len(slices.DeleteFunc(slices.Clone(pod.Status.Conditions), func(c corev1.PodCondition) bool {
		return c.Status != corev1.ConditionTrue || !strings.HasPrefix(string(c.Type), v1beta1.GatePrefix)
	}))
}

func (m *usageMeter) addProcess(cpu time.Duration, peakBytes int64) {
	m.cpu += cpu
	m.counts.PeakMemoryBytes = max(m.counts.PeakMemoryBytes, peakBytes)
}

func (m *usageMeter) usage() *Usage {
	u := m.counts
	u.CPUSeconds = seconds(m.cpu)
	u.GateDelaySeconds = seconds(m.gateDelays / time.Duration(max(u.Gates, 1)))
	return &u
}
