package rehearsal

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

const (
	// ownLabel marks the pods of the workload that is rehearsed, among others behind its Services.
	ownLabel = "towtank/rehearsed"
	// poolLabel is on the nodes that pods run on.
	poolLabel = "towtank/pool"
	// spareLabel is true on the nodes that are neither drained nor lost.
	spareLabel = "towtank/spare"
	// unusedPort is one that no program listens at.
	unusedPort = 4
)

// standIn returns a copy of a workload with only what decides when its pods start, serve and stop. So none of the
// user's commands or variables is written out, and no scheduling constraint keeps a pod pending.
func (tc testCase) standIn(w *topology.Workload, replicas int32) client.Object {
	meta := metav1.ObjectMeta{Namespace: w.Object.GetNamespace(), Name: w.Object.GetName()}
	kind := metav1.TypeMeta{APIVersion: "apps/v1", Kind: string(w.Kind)}
	template := tc.template(w)
	if w != tc.Workload { // Another workload stays off the drained node; its own drain is simulated separately.
		template.Spec.NodeSelector[spareLabel] = "true"
	}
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

func (tc testCase) template(w *topology.Workload) corev1.PodTemplateSpec {
	t := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels.Merge(w.Template.Labels, labels.Set{ownLabel: strconv.FormatBool(w == tc.Workload)})},
		Spec: corev1.PodSpec{
			HostNetwork: w.Template.Spec.HostNetwork, TerminationGracePeriodSeconds: new(int64(gracePeriod(w) / time.Second)),
			ReadinessGates: tc.templateGates(w), NodeSelector: labels.Set{poolLabel: "true"},
		},
	}
	// Each container stands in as an ordinary one, which sleeps for as long as it answers requests.
	for _, c := range w.Containers {
		standIn := corev1.Container{Name: c.Name, Image: c.Name, Ports: tc.ports(w, c)}
		// In the simulation, a probe passes once the whole pod serves. The probe of a container that requests do not need would not.
		if slices.ContainsFunc(tc.routes, func(r route) bool { return tc.probeCounts(w, &r.TargetGroup, c) }) {
			standIn.ReadinessProbe, standIn.StartupProbe = timingOf(c.ReadinessProbe), timingOf(c.StartupProbe)
		}
		if lasts := tc.answersFor(w, c); lasts > 0 {
			standIn.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sleep", fmt.Sprint(lasts.Seconds())}}}}
		}
		t.Spec.Containers = append(t.Spec.Containers, standIn)
	}
	if tc.keepsPodsApart() {
		first := &t.Spec.Containers[0]
		first.Ports = append(first.Ports, corev1.ContainerPort{Name: "one-per-node", ContainerPort: unusedPort, HostPort: unusedPort})
	}
	return t
}

// ports returns a container's ports, with each one that gets requests moved to the container whose stop makes them fail.
func (tc testCase) ports(w *topology.Workload, c *shutdown.Container) []corev1.ContainerPort {
	ports := slices.Clone(c.Ports)
	for _, r := range tc.routes {
		group := &r.TargetGroup
		if !slices.Contains(group.Backends, w) {
			continue
		}
		served := corev1.ContainerPort{ContainerPort: group.TargetPort().IntVal, Protocol: group.Port.Protocol}
		if first := declaringContainer(w, group); first != nil {
			served = first.Ports[slices.IndexFunc(first.Ports, func(p corev1.ContainerPort) bool { return receives(group, p) })]
		}
		// The kubelet's model tells ports apart by number alone.
		if tc.decidingContainer(w, group) != c {
			ports = slices.DeleteFunc(ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == served.ContainerPort })
		} else if !slices.Contains(ports, served) {
			ports = append(ports, served)
		}
	}
	return ports
}

// timingOf returns a probe with the same schedule and thresholds, and a placeholder for its action.
func timingOf(p *corev1.Probe) *corev1.Probe {
	if p == nil {
		return nil
	}
	return &corev1.Probe{
		ProbeHandler:        corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"probe"}}},
		InitialDelaySeconds: p.InitialDelaySeconds, PeriodSeconds: p.PeriodSeconds, SuccessThreshold: p.SuccessThreshold, FailureThreshold: p.FailureThreshold,
	}
}
