package rehearsal

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
)

const (
	// ownLabel marks the pods of the workload that is rehearsed, among others behind its Services.
	ownLabel = "towtank/rehearsed"
	// poolLabel is on the nodes that a DaemonSet runs on.
	poolLabel = "towtank/pool"
)

// containers returns those that run while a pod serves, sidecars last.
func containers(w *estate.Workload) []*corev1.Container {
	var all []*corev1.Container
	spec := &w.Template.Spec
	for i := range spec.Containers {
		all = append(all, &spec.Containers[i])
	}
	for i := range spec.InitContainers {
		if isSidecar(&spec.InitContainers[i]) {
			all = append(all, &spec.InitContainers[i])
		}
	}
	return all
}

func isSidecar(c *corev1.Container) bool {
	return ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

func targetPort(front *estate.Front) intstr.IntOrString {
	if port := front.Port.TargetPort; port.StrVal != "" || port.IntVal != 0 {
		return port
	}
	return intstr.FromInt32(front.Port.Port)
}

// listeners returns the containers that may serve a front: the one that declares its port or, if it is a number that none declares, all.
func listeners(w *estate.Workload, front *estate.Front) []*corev1.Container {
	port := targetPort(front)
	for _, c := range containers(w) {
		if slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool {
			return port == intstr.FromString(p.Name) || port == intstr.FromInt32(p.ContainerPort)
		}) {
			return []*corev1.Container{c}
		}
	}
	if port.Type == intstr.String {
		return nil
	}
	return containers(w)
}

// allListeners returns each container that may serve some front, once.
func allListeners(w *estate.Workload) []*corev1.Container {
	return slices.DeleteFunc(containers(w), func(c *corev1.Container) bool {
		return !slices.ContainsFunc(w.Fronts, func(front *estate.Front) bool { return slices.Contains(listeners(w, front), c) })
	})
}

func opaqueHooks(w *estate.Workload) []*corev1.Container {
	return slices.DeleteFunc(containers(w), func(c *corev1.Container) bool { return !workload.ReadHook(c).Opaque })
}

func grace(w *estate.Workload) time.Duration {
	seconds := ptr.Deref(w.Template.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(min(seconds, int64(24*time.Hour/time.Second))) * time.Second
}

func usesHostPorts(w *estate.Workload) bool {
	return slices.ContainsFunc(containers(w), func(c *corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 || w.Template.Spec.HostNetwork })
	})
}

// hookTime returns how long a container's preStop hook takes in the stage's case.
func (s stage) hookTime(w *estate.Workload, c *corev1.Container) time.Duration {
	h := workload.ReadHook(c)
	if h.Opaque {
		h.Sleeps = max(h.Sleeps, narrow(Range{0, maxTiming}, s.known.HookTime, nil).at(!s.high(hook)))
	}
	return min(h.Sleeps, grace(w))
}

// server returns the container that serves a front in the stage's case, or nil.
func (s stage) server(w *estate.Workload, front *estate.Front) *corev1.Container {
	candidates := listeners(w, front)
	if len(candidates) == 0 {
		return nil
	}
	byHook := func(a, b *corev1.Container) int { return cmp.Compare(s.hookTime(w, a), s.hookTime(w, b)) }
	return pick(s.high(listener), slices.MinFunc(candidates, byHook), slices.MaxFunc(candidates, byHook))
}

// double returns the stand-in for a workload. It has only what decides when pods come, serve and
// go: so none of the user's commands or variables is written out, and no constraint keeps a pod pending.
func (s stage) double(w *estate.Workload, replicas int32) client.Object {
	meta := metav1.ObjectMeta{Namespace: w.Object.GetNamespace(), Name: w.Object.GetName()}
	kind := metav1.TypeMeta{APIVersion: "apps/v1", Kind: string(w.Kind)}
	template := s.template(w)
	switch original := w.Object.(type) {
	case *appsv1.StatefulSet:
		spec := appsv1.StatefulSetSpec{
			Replicas: &replicas, Selector: original.Spec.Selector, Template: template, ServiceName: w.Object.GetName(), MinReadySeconds: original.Spec.MinReadySeconds,
			PodManagementPolicy: original.Spec.PodManagementPolicy, UpdateStrategy: *original.Spec.UpdateStrategy.DeepCopy(),
		}
		if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
			rolling.Partition = nil // The rest are rolled in the end.
		}
		return &appsv1.StatefulSet{TypeMeta: kind, ObjectMeta: meta, Spec: spec}
	case *appsv1.DaemonSet:
		template.Spec.NodeSelector = map[string]string{poolLabel: "true"}
		return &appsv1.DaemonSet{TypeMeta: kind, ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{
			Selector: original.Spec.Selector, Template: template, UpdateStrategy: original.Spec.UpdateStrategy, MinReadySeconds: original.Spec.MinReadySeconds,
		}}
	default:
		spec := original.(*appsv1.Deployment).Spec
		return &appsv1.Deployment{TypeMeta: kind, ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Selector: spec.Selector, Template: template, Strategy: spec.Strategy,
			MinReadySeconds: spec.MinReadySeconds, ProgressDeadlineSeconds: spec.ProgressDeadlineSeconds,
		}}
	}
}

func (s stage) template(w *estate.Workload) corev1.PodTemplateSpec {
	t := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels.Merge(w.Template.Labels, labels.Set{ownLabel: strconv.FormatBool(w == s.Workload)})},
		Spec: corev1.PodSpec{
			HostNetwork: w.Template.Spec.HostNetwork, TerminationGracePeriodSeconds: new(int64(grace(w) / time.Second)),
			ReadinessGates: slices.DeleteFunc(slices.Clone(w.Template.Spec.ReadinessGates), func(g corev1.PodReadinessGate) bool { return !s.opens(w, g.ConditionType) }),
		},
	}
	for _, c := range containers(w) {
		double := corev1.Container{
			Name: c.Name, Image: c.Name, Ports: slices.Clone(c.Ports), RestartPolicy: c.RestartPolicy,
			ReadinessProbe: timingOf(c.ReadinessProbe), StartupProbe: timingOf(c.StartupProbe),
		}
		for _, r := range s.routes {
			number := targetPort(&r.Front).IntVal
			declared := slices.ContainsFunc(double.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == number })
			if number != 0 && !declared && s.server(w, &r.Front) == c {
				double.Ports = append(double.Ports, corev1.ContainerPort{ContainerPort: number})
			}
		}
		if lasts := s.hookTime(w, c); lasts > 0 {
			double.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sleep", fmt.Sprint(lasts.Seconds())}}}}
		}
		if isSidecar(c) {
			t.Spec.InitContainers = append(t.Spec.InitContainers, double)
		} else {
			double.RestartPolicy = nil
			t.Spec.Containers = append(t.Spec.Containers, double)
		}
	}
	return t
}

// opens reports whether something on the stage would open a gate that a template names.
func (s stage) opens(w *estate.Workload, gate corev1.PodConditionType) bool {
	return slices.ContainsFunc(s.routes, func(r route) bool {
		own := map[estate.Cloud]corev1.PodConditionType{
			estate.ELB: corev1.PodConditionType(v1beta1.GatePrefix + r.Binding), estate.Lattice: appnet.Gate, estate.NEG: hybridneg.Gate,
		}[r.Cloud]
		return gate == own && r.toPods() && slices.Contains(r.Backends, w)
	})
}

// timingOf keeps when a probe asks, and not what.
func timingOf(p *corev1.Probe) *corev1.Probe {
	if p == nil {
		return nil
	}
	return &corev1.Probe{
		ProbeHandler:        corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"probe"}}},
		InitialDelaySeconds: p.InitialDelaySeconds, PeriodSeconds: p.PeriodSeconds, SuccessThreshold: p.SuccessThreshold, FailureThreshold: p.FailureThreshold,
	}
}
