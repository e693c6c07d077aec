package rules

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func orDefault[T comparable](value *T, fallback T) { *value = cmp.Or(*value, fallback) }

func defaultNamespace(ns *corev1.Namespace) {
	if ns.Name != "" {
		metav1.SetMetaDataLabel(&ns.ObjectMeta, corev1.LabelMetadataName, ns.Name)
	}
}

func prepareNamespace(_ *ServiceAllocator, old, ns *corev1.Namespace) field.ErrorList {
	if old != nil {
		ns.Spec.Finalizers = old.Spec.Finalizers
		return nil
	}
	ns.Spec.Finalizers = []corev1.FinalizerName{corev1.FinalizerKubernetes}
	ns.Status.Phase = corev1.NamespaceActive
	return nil
}

func defaultPod(pod *corev1.Pod) {
	defaultPodSpec(&pod.Spec)
	orDefault(&pod.Spec.EnableServiceLinks, new(true))
}

func preparePod(_ *ServiceAllocator, old, pod *corev1.Pod) field.ErrorList {
	if old != nil {
		return nil
	}
	pod.Status.Phase = corev1.PodPending
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == taint || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
				Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
			})
		}
	}
	return nil
}

func defaultPodSpec(spec *corev1.PodSpec) {
	orDefault(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	orDefault(&spec.DNSPolicy, corev1.DNSClusterFirst)
	orDefault(&spec.SchedulerName, corev1.DefaultSchedulerName)
	orDefault(&spec.SecurityContext, &corev1.PodSecurityContext{})
	orDefault(&spec.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			defaultContainer(&containers[i])
		}
	}
}

func defaultContainer(c *corev1.Container) {
	orDefault(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	orDefault(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	if name := c.Image[strings.LastIndex(c.Image, "/")+1:]; !strings.Contains(name, ":") || strings.HasSuffix(name, ":latest") {
		orDefault(&c.ImagePullPolicy, corev1.PullAlways)
	}
	orDefault(&c.ImagePullPolicy, corev1.PullIfNotPresent)
	for i := range c.Ports {
		orDefault(&c.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		if probe == nil {
			continue
		}
		orDefault(&probe.TimeoutSeconds, 1)
		orDefault(&probe.PeriodSeconds, 10)
		orDefault(&probe.SuccessThreshold, 1)
		orDefault(&probe.FailureThreshold, 3)
		if get := probe.HTTPGet; get != nil {
			orDefault(&get.Path, "/")
			orDefault(&get.Scheme, corev1.URISchemeHTTP)
		}
	}
}

func defaultDeployment(d *appsv1.Deployment) {
	spec := &d.Spec
	orDefault(&spec.Replicas, new(int32(1)))
	orDefault(&spec.RevisionHistoryLimit, new(int32(10)))
	orDefault(&spec.ProgressDeadlineSeconds, new(int32(600)))
	orDefault(&spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		orDefault(&spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
		orDefault(&spec.Strategy.RollingUpdate.MaxSurge, new(intstr.FromString("25%")))
		orDefault(&spec.Strategy.RollingUpdate.MaxUnavailable, new(intstr.FromString("25%")))
	}
	defaultPodSpec(&spec.Template.Spec)
}

func defaultReplicaSet(rs *appsv1.ReplicaSet) {
	orDefault(&rs.Spec.Replicas, new(int32(1)))
	defaultPodSpec(&rs.Spec.Template.Spec)
}

func defaultEndpoints(e *corev1.Endpoints) {
	for _, subset := range e.Subsets {
		for i := range subset.Ports {
			orDefault(&subset.Ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
}

func defaultSlice(s *discoveryv1.EndpointSlice) {
	for i := range s.Ports {
		orDefault(&s.Ports[i].Name, new(""))
		orDefault(&s.Ports[i].Protocol, new(corev1.ProtocolTCP))
	}
}
