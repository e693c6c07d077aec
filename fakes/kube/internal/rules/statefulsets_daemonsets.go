package rules

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var updatePath = specPath.Child("updateStrategy")

func defaultStatefulSet(set *appsv1.StatefulSet) {
	spec, update := &set.Spec, &set.Spec.UpdateStrategy
	orDefault(&spec.Replicas, new(int32(1)))
	orDefault(&spec.RevisionHistoryLimit, new(int32(10)))
	orDefault(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if update.Type == "" {
		update.Type = appsv1.RollingUpdateStatefulSetStrategyType
		orDefault(&update.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if update.Type == appsv1.RollingUpdateStatefulSetStrategyType && update.RollingUpdate != nil {
		orDefault(&update.RollingUpdate.Partition, new(int32(0)))
	}
	orDefault(&spec.PersistentVolumeClaimRetentionPolicy, &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	orDefault(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	orDefault(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	defaultPodSpec(&spec.Template.Spec)
}

func validateStatefulSet(old, set *appsv1.StatefulSet) field.ErrorList {
	var c errorList
	spec := set.Spec
	c.replicated(appsv1.ReplicaSetSpec{Replicas: spec.Replicas, MinReadySeconds: spec.MinReadySeconds, Selector: spec.Selector, Template: spec.Template}, nil)
	oneOf(&c, specPath.Child("podManagementPolicy"), &spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)
	if spec.Ordinals != nil {
		c.notNegative(int64(spec.Ordinals.Start), specPath.Child("ordinals", "start"))
	}
	oneOf(&c, updatePath.Child("type"), &spec.UpdateStrategy.Type, appsv1.RollingUpdateStatefulSetStrategyType, appsv1.OnDeleteStatefulSetStrategyType)
	if rolling, at := spec.UpdateStrategy.RollingUpdate, updatePath.Child("rollingUpdate"); rolling != nil {
		c.forbid(spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType, at, "may not be specified when updateStrategy `type` is 'OnDelete'")
		if rolling.Partition != nil {
			c.notNegative(int64(*rolling.Partition), at.Child("partition"))
		}
		c.amount(rolling.MaxUnavailable, at.Child("maxUnavailable"))
	}
	if old != nil {
		fixed := func(s appsv1.StatefulSetSpec) appsv1.StatefulSetSpec {
			return appsv1.StatefulSetSpec{Selector: s.Selector, ServiceName: s.ServiceName, PodManagementPolicy: s.PodManagementPolicy}
		}
		c.forbid(!equality.Semantic.DeepEqual(fixed(old.Spec), fixed(spec)), specPath, "a StatefulSet's selector, serviceName and podManagementPolicy cannot change")
	}
	return c.ErrorList
}

func summarizeStatefulSet(set *appsv1.StatefulSet) string {
	return fmt.Sprintf("wants %d, has %d, %d up to date, %d available",
		*set.Spec.Replicas, set.Status.Replicas, set.Status.UpdatedReplicas, set.Status.AvailableReplicas)
}

func defaultDaemonSet(set *appsv1.DaemonSet) {
	update := &set.Spec.UpdateStrategy
	orDefault(&set.Spec.RevisionHistoryLimit, new(int32(10)))
	orDefault(&update.Type, appsv1.RollingUpdateDaemonSetStrategyType)
	if update.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		orDefault(&update.RollingUpdate, &appsv1.RollingUpdateDaemonSet{})
		orDefault(&update.RollingUpdate.MaxUnavailable, new(intstr.FromInt32(1)))
		orDefault(&update.RollingUpdate.MaxSurge, new(intstr.FromInt32(0)))
	}
	defaultPodSpec(&set.Spec.Template.Spec)
}

func validateDaemonSet(old, set *appsv1.DaemonSet) field.ErrorList {
	var c errorList
	if old == nil {
		old = &appsv1.DaemonSet{}
	}
	spec := set.Spec
	c.replicated(appsv1.ReplicaSetSpec{Replicas: new(int32(0)), MinReadySeconds: spec.MinReadySeconds, Selector: spec.Selector, Template: spec.Template}, old.Spec.Selector)
	c.notNegative(int64(*spec.RevisionHistoryLimit), specPath.Child("revisionHistoryLimit"))
	oneOf(&c, updatePath.Child("type"), &spec.UpdateStrategy.Type, appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType)
	if spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		rolling, at := spec.UpdateStrategy.RollingUpdate, updatePath.Child("rollingUpdate")
		surge, unavailable := c.amount(rolling.MaxSurge, at.Child("maxSurge")), c.amount(rolling.MaxUnavailable, at.Child("maxUnavailable"))
		c.forbid(surge == 0 && unavailable == 0, at.Child("maxUnavailable"), "may not be 0 when `maxSurge` is 0")
		c.forbid(surge != 0 && unavailable != 0, at.Child("maxSurge"), "may not be set unless `maxUnavailable`, by default 1, is 0")
	}
	return c.ErrorList
}

func summarizeDaemonSet(set *appsv1.DaemonSet) string {
	return fmt.Sprintf("wants %d, has %d, %d up to date, %d available",
		set.Status.DesiredNumberScheduled, set.Status.CurrentNumberScheduled, set.Status.UpdatedNumberScheduled, set.Status.NumberAvailable)
}
