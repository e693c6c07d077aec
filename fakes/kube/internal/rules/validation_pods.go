package rules

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func validatePod(old, pod *corev1.Pod) field.ErrorList {
	var c errorList
	c.podSpec(&pod.Spec, specPath)
	if old != nil {
		c.forbid(!equality.Semantic.DeepEqual(fixedPart(old), fixedPart(pod)), specPath,
			"pod updates may not change fields other than images, tolerations, scheduling gates and deadlines")
	}
	return c.ErrorList
}

// fixedPart returns the pod's spec without the fields that an update may change.
func fixedPart(pod *corev1.Pod) *corev1.PodSpec {
	spec := pod.Spec.DeepCopy()
	spec.Tolerations, spec.SchedulingGates, spec.ActiveDeadlineSeconds = nil, nil, nil
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			containers[i].Image = ""
		}
	}
	return spec
}

func (c *errorList) podSpec(spec *corev1.PodSpec, at *field.Path) {
	c.require(len(spec.Containers) > 0, at.Child("containers"))
	oneOf(c, at.Child("restartPolicy"), &spec.RestartPolicy, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	for i, gate := range spec.ReadinessGates {
		syntax(c, at.Child("readinessGates").Index(i).Child("conditionType"), string(gate.ConditionType), validation.IsQualifiedName)
	}
	names := map[string]bool{}
	for i := range spec.Containers {
		container, at := &spec.Containers[i], at.Child("containers").Index(i)
		if names[container.Name] {
			c.add(field.Duplicate(at.Child("name"), container.Name))
		}
		names[container.Name] = true
		c.container(container, *spec.TerminationGracePeriodSeconds, at)
	}
}

func (c *errorList) container(container *corev1.Container, grace int64, at *field.Path) {
	syntax(c, at.Child("name"), container.Name, validation.IsDNS1123Label)
	c.require(container.Image != "", at.Child("image"))
	for i, port := range container.Ports {
		c.port(intstr.FromInt32(port.ContainerPort), at.Child("ports").Index(i).Child("containerPort"))
		if port.Name != "" {
			c.port(intstr.FromString(port.Name), at.Child("ports").Index(i).Child("name"))
		}
	}
	c.probe(container.StartupProbe, at.Child("startupProbe"))
	c.probe(container.ReadinessProbe, at.Child("readinessProbe"))
	c.probe(container.LivenessProbe, at.Child("livenessProbe"))
	if container.Lifecycle == nil || container.Lifecycle.PreStop == nil {
		return
	}
	hook, at := container.Lifecycle.PreStop, at.Child("lifecycle", "preStop")
	if *hook == (corev1.LifecycleHandler{}) {
		c.add(field.Required(at, "must specify a handler type"))
	}
	if hook.Sleep != nil && (hook.Sleep.Seconds < 0 || hook.Sleep.Seconds > grace) {
		c.add(field.Invalid(at.Child("sleep"), hook.Sleep.Seconds,
			fmt.Sprintf("must be non-negative and no more than terminationGracePeriodSeconds (%d)", grace)))
	}
}

func (c *errorList) probe(probe *corev1.Probe, at *field.Path) {
	if probe == nil {
		return
	}
	if probe.ProbeHandler == (corev1.ProbeHandler{}) {
		c.add(field.Required(at, "must specify a handler type"))
	}
	c.notNegative(int64(probe.InitialDelaySeconds), at.Child("initialDelaySeconds"))
	c.notNegative(int64(probe.PeriodSeconds), at.Child("periodSeconds"))
	c.notNegative(int64(probe.SuccessThreshold), at.Child("successThreshold"))
	c.notNegative(int64(probe.FailureThreshold), at.Child("failureThreshold"))
}

// replicated checks what all kinds with a pod template have in common.
func (c *errorList) replicated(spec appsv1.ReplicaSetSpec, oldSelector *metav1.LabelSelector) {
	at := specPath.Child("selector")
	c.notNegative(int64(*spec.Replicas), specPath.Child("replicas"))
	c.notNegative(int64(spec.MinReadySeconds), specPath.Child("minReadySeconds"))
	c.forbid(oldSelector != nil && !equality.Semantic.DeepEqual(oldSelector, spec.Selector), at, "field is immutable")

	template := specPath.Child("template")
	c.add(metavalidation.ValidateLabels(spec.Template.Labels, template.Child("metadata", "labels"))...)
	switch selector, err := metav1.LabelSelectorAsSelector(spec.Selector); {
	case err != nil:
		c.add(metavalidation.ValidateLabelSelector(spec.Selector, metavalidation.LabelSelectorValidationOptions{}, at)...)
	case spec.Selector == nil || selector.Empty():
		c.require(false, at)
	case !selector.Matches(labels.Set(spec.Template.Labels)):
		c.add(field.Invalid(template.Child("metadata", "labels"), labels.Set(spec.Template.Labels).String(), "`selector` does not match template `labels`"))
	}
	c.podSpec(&spec.Template.Spec, template.Child("spec"))
	oneOf(c, template.Child("spec", "restartPolicy"), &spec.Template.Spec.RestartPolicy, corev1.RestartPolicyAlways)
}

func validateReplicaSet(old, rs *appsv1.ReplicaSet) field.ErrorList {
	var c errorList
	if old == nil {
		old = &appsv1.ReplicaSet{}
	}
	c.replicated(rs.Spec, old.Spec.Selector)
	return c.ErrorList
}

func validateDeployment(old, d *appsv1.Deployment) field.ErrorList {
	var c errorList
	if old == nil {
		old = &appsv1.Deployment{}
	}
	spec := d.Spec
	c.replicated(appsv1.ReplicaSetSpec{
		Replicas: spec.Replicas, MinReadySeconds: spec.MinReadySeconds, Selector: spec.Selector, Template: spec.Template,
	}, old.Spec.Selector)
	c.notNegative(int64(*spec.RevisionHistoryLimit), specPath.Child("revisionHistoryLimit"))
	if deadline := *spec.ProgressDeadlineSeconds; deadline <= spec.MinReadySeconds {
		c.add(field.Invalid(specPath.Child("progressDeadlineSeconds"), deadline, "must be greater than minReadySeconds"))
	}

	oneOf(&c, specPath.Child("strategy", "type"), &spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType, appsv1.RecreateDeploymentStrategyType)
	if rolling := spec.Strategy.RollingUpdate; rolling != nil {
		at := specPath.Child("strategy", "rollingUpdate")
		c.forbid(spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType, at, "may not be specified when strategy `type` is 'Recreate'")
		surge, unavailable := c.amount(rolling.MaxSurge, at.Child("maxSurge")), c.amount(rolling.MaxUnavailable, at.Child("maxUnavailable"))
		c.forbid(surge == 0 && unavailable == 0, at.Child("maxUnavailable"), "may not be 0 when `maxSurge` is 0")
	}
	return c.ErrorList
}
