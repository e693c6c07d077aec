package workload

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/sim"
)

// containerStart is the time from a pod's address to its containers running.
const containerStart = time.Second

// A sandbox is a pod as it really runs on its machine, whatever the API server says.
type sandbox struct {
	kubelet *kubelet
	pod     *corev1.Pod
	machine *machine
	app     App // How its program behaves.

	addresses   []netip.Addr
	held        []netip.Addr // Its addresses, and those of its other branch ENIs.
	fromCNI     bool         // The addresses go back to the [Network] afterwards.
	addressedAt time.Duration
	containers  []*container
	startedAt   time.Time // Zero until the containers run.
	booted      bool      // The app has finished starting up.
	boot        *sim.Timer
	killed      bool // The machine was lost, and the containers have not started since.
	// While stopping, the grace period runs from stopped to deadline.
	stopping          bool
	stopped, deadline time.Duration
}

type container struct {
	spec    *corev1.Container
	sidecar bool
	exited  bool
	exit    *sim.Timer
	// started follows the startup probe, and ready the readiness probe.
	started, ready prober
}

// IsSidecar reports whether an init container keeps running beside the others.
func IsSidecar(c *corev1.Container) bool {
	return ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

// Containers returns the containers of a spec that run while the pod serves, sidecars last.
func Containers(spec *corev1.PodSpec) (all []*corev1.Container) {
	for i := range spec.Containers {
		all = append(all, &spec.Containers[i])
	}
	for i := range spec.InitContainers {
		if IsSidecar(&spec.InitContainers[i]) {
			all = append(all, &spec.InitContainers[i])
		}
	}
	return all
}

func compareSandboxes(a, b *sandbox) int {
	return cmp.Or(byName(a.pod, b.pod), cmp.Compare(a.pod.UID, b.pod.UID))
}

func (s *sandbox) after(d time.Duration, what string, fn func()) *sim.Timer {
	return s.kubelet.kernel.Transition(d, sim.Activity{What: what, Subject: s.pod.Name}, fn)
}

// start runs the containers, for the first time or after the machine was off.
func (s *sandbox) start() {
	s.containers = nil
	s.startedAt = time.Time{}
	s.booted = false
	s.killed = false
	for i, spec := range Containers(&s.pod.Spec) {
		s.containers = append(s.containers, &container{spec: spec, sidecar: i >= len(s.pod.Spec.Containers)})
	}
	s.boot = s.after(containerStart, "starting pod", func() {
		k := s.kubelet.kernel
		s.startedAt = k.Now()
		for _, c := range s.containers {
			c.started, c.ready = newProber(k, c.spec.StartupProbe), newProber(k, c.spec.ReadinessProbe)
		}
		s.probe()
		s.kubelet.enqueue(keyOf(s.pod))
		s.boot = s.after(s.app.Startup, "starting pod", func() {
			s.booted, s.boot = true, nil
			s.servingChanged()
			s.probe()
		})
	})
}

// refreshApp looks up the pod's [App] again, after a change of the Apps or of the pod's labels.
func (s *sandbox) refreshApp() {
	before := s.app
	s.app = s.kubelet.appOf(s.pod)
	if s.app.Healthy != before.Healthy {
		s.servingChanged()
	}
	s.probe()
}

func (s *sandbox) running(c *container) bool { return !s.startedAt.IsZero() && !c.exited }

func (s *sandbox) serves(c *container) bool { return s.running(c) && s.booted && s.app.Healthy }

// listener returns the container that declares a port, or else the first.
func (s *sandbox) listener(port int32) (c *container, declared bool) {
	for _, c := range s.containers {
		if slices.ContainsFunc(c.spec.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == port }) {
			return c, true
		}
	}
	return s.containers[0], false
}

func (s *sandbox) servingChanged() {
	state := "does not serve"
	if slices.ContainsFunc(s.containers, s.serves) {
		state = "serves"
	}
	s.kubelet.kernel.Trace("kubelet", "pod "+keyOf(s.pod).String()+" "+state+" at "+s.addresses[0].String())
	s.kubelet.notifyNetwork(s)
}

// probe tells each prober what it would find now.
func (s *sandbox) probe() {
	flipped := func() {
		s.probe()
		s.kubelet.enqueue(keyOf(s.pod))
	}
	for _, c := range s.containers {
		if s.running(c) {
			c.started.setResult(s, s.booted, flipped)
			c.ready.setResult(s, c.started.passing && s.booted && s.app.Ready, flipped)
		}
	}
}

func (s *sandbox) ready(c *container) bool {
	return s.running(c) && c.started.passing && c.ready.passing
}

// terminate runs the preStop hooks and then sends SIGTERM, all within the grace
// period. A second call can shorten that.
func (s *sandbox) terminate(grace time.Duration) {
	now := s.kubelet.kernel.Elapsed()
	if !s.stopping {
		s.stopping, s.stopped = true, now
	} else if now+grace >= s.deadline {
		return
	}
	s.deadline = now + grace
	var mainDone time.Duration
	for _, c := range s.containers { // Sidecars come last.
		if c.exited {
			continue
		}
		var lasts time.Duration
		if s.running(c) {
			hook := ReadHook(c.spec)
			lasts = hook.Sleeps
			if hook.Opaque && lasts == 0 {
				s.kubelet.opaqueHooks[c.spec.Name] = true
			}
			if c.sidecar {
				lasts = max(lasts, mainDone)
			}
			lasts += s.app.Shutdown
		}
		if !c.sidecar {
			mainDone = max(mainDone, lasts)
		}
		c.exit.Stop()
		c.exit = s.after(min(s.stopped+lasts, s.deadline)-now, "terminating pod", func() { s.exit(c) })
	}
}

func (s *sandbox) exit(c *container) {
	c.halt()
	if s.finished() {
		s.boot.Stop()
	}
	s.servingChanged()
	s.kubelet.containerExited(s)
}

// kill ends all containers at once, as the loss of the machine does.
func (s *sandbox) kill() {
	s.killed = true
	s.boot.Stop()
	for _, c := range s.containers {
		c.halt()
	}
	s.servingChanged()
}

func (c *container) halt() {
	c.exited = true
	c.exit.Stop()
	c.started.flip.Stop()
	c.ready.flip.Stop()
}

func (s *sandbox) finished() bool {
	return !slices.ContainsFunc(s.containers, func(c *container) bool { return !c.exited })
}

// maxDuration stands for any longer time in a manifest, so that sums cannot overflow.
const maxDuration = 365 * 24 * time.Hour

func seconds[T int32 | int64](n T) time.Duration {
	return time.Duration(min(int64(n), int64(maxDuration/time.Second))) * time.Second
}
