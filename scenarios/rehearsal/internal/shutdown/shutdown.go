// Package shutdown works out how long each container of a terminating pod takes new requests,
// from the pod's manifest alone. It adds the containers that a webhook would inject.
//
// Every time that it gives is the least that the container surely serves.
// Where it may serve for longer, the container says why that is not known.
package shutdown

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/workload"
)

// Forever stands for a time that only the pod's grace period limits.
const Forever = 24 * time.Hour

// A Container is a container that runs while its pod serves, with how it behaves when the pod terminates.
type Container struct {
	*corev1.Container
	Role Role
	// Injected says that a webhook adds it, and that the manifest has no entry for it.
	Injected bool
	// Native says that it is a native sidecar, which runs until the others have exited. That is not so if its own hook stops it.
	Native bool

	// Hook is its preStop hook, and BrokenHook says why that fails at once, if it does.
	Hook       workload.Hook
	BrokenHook string
	// HookStops says that the hook may itself stop the program.
	HookStops bool
	// Delay is how long it takes new requests after its hook has ended.
	Delay time.Duration
	// WhileBusy is how much longer it does so if connections stay open.
	WhileBusy time.Duration
	// FailsProbeAfter, unless nil, is when it begins to fail its readiness probe, though it still serves.
	FailsProbeAfter *time.Duration
	// Abrupt says that its exit fails the requests in flight.
	Abrupt bool
	// Uncertainty, unless nil, says why it may serve for longer than these times.
	Uncertainty *Uncertainty

	// Program names it, if it is well known, and Setting is what sets its Delay.
	Program, Setting string
	// Extend, unless nil, returns the change to the program's own settings that makes it serve for a given time.
	Extend func(time.Duration) Change
	// ExtendNote is what the user must know of that change.
	ExtendNote string
	// FollowsAnother says that its times are those of another container, and need no change of their own.
	FollowsAnother bool
	// WaitsForManager says that it is an Envoy whose hook waits for a shutdown manager.
	WaitsForManager bool
}

// Serves returns how long the container surely takes new requests, if the grace period allows.
func (c *Container) Serves() time.Duration { return c.Hook.Sleeps + c.Delay }

// ReadyFor returns how long the container surely counts as ready, if it runs.
func (c *Container) ReadyFor() time.Duration {
	probe := c.ReadinessProbe
	if c.Program == istioProgram && probe == nil {
		probe = &corev1.Probe{PeriodSeconds: 15, FailureThreshold: 4} // As injected.
	}
	if c.FailsProbeAfter == nil || probe == nil || probe.TCPSocket != nil {
		return Forever
	}
	period := time.Duration(cmp.Or(probe.PeriodSeconds, 10)) * time.Second
	return *c.FailsProbeAfter + time.Duration(cmp.Or(probe.FailureThreshold, 3)-1)*period
}

// An Uncertainty is something that the input does not tell about a container's shutdown. Each field completes a
// sentence that begins with "if".
type Uncertainty struct {
	// Short is the case in which the container stops early, and Long the other.
	Short, Long string
}

// A Change is an edit of a pod's template.
type Change struct {
	Annotations map[string]string
	// Container is the container that gets Args, Env and Hook, of which each may be empty.
	Container *corev1.Container
	Args      []string
	Env       []corev1.EnvVar
	// Hook is the command of its preStop hook.
	Hook []string
}

// A Pod is a template, with what decides how it is injected and served.
type Pod struct {
	*corev1.PodTemplateSpec
	Namespace Namespace
	// Ports are the numbers of the container ports that get requests.
	Ports []int32
	// Running is the spec of one of its pods, if the input has an export of one.
	Running *corev1.PodSpec
	Istio   Istio
	// InjectedBy names an object of the input that has a webhook add a container which requests may need.
	InjectedBy string
}

// A Namespace is the namespace of a pod.
type Namespace struct {
	Name                string
	Labels, Annotations map[string]string
	// Known says that the input has the Namespace's manifest, so it has no other labels or annotations.
	Known bool
}

// Read returns a pod's containers, in the order of [workload.Containers], and then the injected ones.
// Its error is about the pod's annotations or variables.
func Read(pod Pod) ([]*Container, error) {
	var all []*Container
	for _, spec := range workload.Containers(&pod.Spec) {
		all = append(all, readContainer(pod, spec))
	}
	timeManager(all)
	all, err := withIstio(pod, all)
	if err != nil {
		return nil, err
	}
	all = withLinkerd(pod, all)
	return withOtherInjected(pod, all), nil
}

func readContainer(pod Pod, spec *corev1.Container) *Container {
	c := &Container{Container: spec, Role: roleOf(spec), Native: workload.IsSidecar(spec), BrokenHook: brokenHook(spec)}
	if c.BrokenHook == "" {
		c.readHook(spec)
	}
	c.Abrupt = c.Role == Dependency
	for _, p := range programs() {
		if p.recognises(spec) {
			c.Program = p.name
			p.read(pod, c)
			if c.Delay > 0 && c.FailsProbeAfter == nil && c.Role != Dependency { // These programs delay so that a failing probe can take them out of service.
				c.FailsProbeAfter = new(c.Hook.Sleeps)
			}
			break
		}
	}
	// A sidecar's hook runs at once. Only its SIGTERM waits.
	c.Native = c.Native && !c.HookStops
	return c
}

func (c *Container) readHook(spec *corev1.Container) {
	c.Hook = workload.ReadHook(spec)
	c.HookStops = workload.HookMayStop(spec)
	if mayLackBash(c.Container) {
		c.Hook = workload.Hook{Opaque: true}
	}
}

// find returns the container of a name, or nil. The spec may be nil.
func find(spec *corev1.PodSpec, name string) *corev1.Container {
	if spec == nil {
		return nil
	}
	all := workload.Containers(spec)
	i := slices.IndexFunc(all, func(c *corev1.Container) bool { return c.Name == name })
	if i < 0 {
		return nil
	}
	return all[i]
}
