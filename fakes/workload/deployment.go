package workload

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/fakes/internal/equal"
)

const (
	revisionAnnotation = "deployment.kubernetes.io/revision"
	// desiredAnnotation is the Deployment's size when a ReplicaSet was last scaled.
	desiredAnnotation = "deployment.kubernetes.io/desired-replicas"
	// maxReplicasAnnotation is that size plus maxSurge.
	maxReplicasAnnotation = "deployment.kubernetes.io/max-replicas"
	// completeReason is the reason of the Progressing condition once a rollout has ended.
	completeReason = "NewReplicaSetAvailable"
)

type deployments struct {
	*workQueue
	hashes map[key]string // The hash of each Deployment's current pod template.
}

func (d *deployments) changed(c change[*appsv1.Deployment]) {
	if c.specChanged() {
		delete(d.hashes, keyOf(c.latest()))
		d.enqueue(keyOf(c.latest()))
		d.budgets.enqueueNamespace(c.latest().Namespace)
	}
}

// podChanged enqueues a Recreate rollout, which waits for the old pods to be gone.
func (d *deployments) podChanged(replicaSet key, c change[*corev1.Pod]) {
	if rs := d.cache.replicaSets.byKey[replicaSet]; rs != nil && *rs.Spec.Replicas == 0 && c.new == nil {
		if owner, owned := controllerKey(rs, "Deployment"); owned {
			d.enqueue(owner)
		}
	}
}

func (d *deployments) templateHash(deployment *appsv1.Deployment) (string, error) {
	k := keyOf(deployment)
	if d.hashes[k] == "" {
		hash, err := hashOf(&deployment.Spec.Template)
		if err != nil {
			return "", err
		}
		d.hashes[k] = hash
	}
	return d.hashes[k], nil
}

func (d *deployments) sync(ctx context.Context, k key) error {
	deployment := d.cache.deployments.byKey[k]
	if deployment == nil || deployment.DeletionTimestamp != nil {
		return nil
	}
	hash, err := d.templateHash(deployment)
	if err != nil {
		return err
	}
	sets := d.cache.replicaSets.list(ownedBy(deployment))
	slices.SortStableFunc(sets, func(a, b *appsv1.ReplicaSet) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), byRevision(a, b))
	})
	current := slices.IndexFunc(sets, func(rs *appsv1.ReplicaSet) bool { return rs.Labels[appsv1.DefaultDeploymentUniqueLabelKey] == hash })

	r := rollout{deployment: deployment, current: current}
	for _, rs := range sets {
		r.sets = append(r.sets, d.measure(deployment, rs))
	}
	if current < 0 && !deployment.Spec.Paused && !r.awaitsOldPods() {
		r.current = len(sets)
		r.sets = append(r.sets, replicaCount{})
		sets = append(sets, newReplicaSet(deployment, hash))
	}
	if err := d.resize(ctx, r, sets); err != nil {
		return err
	}
	status := d.status(r, sets)
	if complete(deployment, status) || deployment.Spec.Paused {
		if err := d.prune(ctx, deployment, sets, r.current); err != nil {
			return err
		}
	}
	if equal.Values(&deployment.Status, &status) {
		return nil
	}
	next := *deployment
	next.Status = status
	_, err = d.clientset().AppsV1().Deployments(next.Namespace).UpdateStatus(ctx, &next, metav1.UpdateOptions{})
	return err
}

func (d *deployments) measure(deployment *appsv1.Deployment, rs *appsv1.ReplicaSet) replicaCount {
	count := replicaCount{
		size: int(*rs.Spec.Replicas), available: int(min(rs.Status.AvailableReplicas, *rs.Spec.Replicas)),
		rescaled: rs.Annotations[desiredAnnotation] != strconv.Itoa(int(*deployment.Spec.Replicas)),
	}
	count.maxPods, _ = strconv.Atoi(rs.Annotations[maxReplicasAnnotation])
	for _, pod := range d.cache.pods.byIndex[ownedBy(rs)] {
		count.hasPods = count.hasPods || !terminal(pod)
	}
	return count
}

func revision(rs *appsv1.ReplicaSet) int {
	n, _ := strconv.Atoi(rs.Annotations[revisionAnnotation])
	return n
}

func byRevision(a, b *appsv1.ReplicaSet) int { return cmp.Compare(revision(a), revision(b)) }

func newReplicaSet(deployment *appsv1.Deployment, hash string) *appsv1.ReplicaSet {
	template := deployment.Spec.Template.DeepCopy()
	selector := deployment.Spec.Selector.DeepCopy()
	metav1.SetMetaDataLabel(&template.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	if selector.MatchLabels == nil {
		selector.MatchLabels = map[string]string{}
	}
	selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: deployment.Namespace, Name: deployment.Name + "-" + hash, Labels: template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(deployment, appsv1.SchemeGroupVersion.WithKind("Deployment"))},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(0)), Selector: selector, Template: *template},
	}
}

// resize writes the ReplicaSets that the step changes, and creates a new one.
func (d *deployments) resize(ctx context.Context, r rollout, sets []*appsv1.ReplicaSet) error {
	deployment := r.deployment
	current := r.current
	sizes := r.step()
	desired := strconv.Itoa(int(*deployment.Spec.Replicas))
	latest := 0
	for i, rs := range sets {
		if i != current {
			latest = max(latest, revision(rs))
		}
	}
	for i, rs := range sets {
		promote := i == current && (revision(rs) <= latest || rs.Spec.MinReadySeconds != deployment.Spec.MinReadySeconds)
		if !promote && sizes[i] == int(*rs.Spec.Replicas) && (sizes[i] == 0 || rs.Annotations[desiredAnnotation] == desired) {
			continue
		}
		rs = rs.DeepCopy()
		rs.Spec.Replicas = new(int32(sizes[i]))
		metav1.SetMetaDataAnnotation(&rs.ObjectMeta, desiredAnnotation, desired)
		metav1.SetMetaDataAnnotation(&rs.ObjectMeta, maxReplicasAnnotation, strconv.Itoa(r.maxPods()))
		if promote {
			rs.Spec.MinReadySeconds = deployment.Spec.MinReadySeconds
			metav1.SetMetaDataAnnotation(&rs.ObjectMeta, revisionAnnotation, strconv.Itoa(max(revision(rs), latest+1)))
		}
		var err error
		if api := d.clientset().AppsV1().ReplicaSets(rs.Namespace); rs.UID == "" {
			_, err = api.Create(ctx, rs, metav1.CreateOptions{})
		} else {
			_, err = api.Update(ctx, rs, metav1.UpdateOptions{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prune deletes the oldest empty ReplicaSets beyond the history limit.
func (d *deployments) prune(ctx context.Context, deployment *appsv1.Deployment, sets []*appsv1.ReplicaSet, current int) error {
	var empty []*appsv1.ReplicaSet
	for i, rs := range sets {
		if i != current && *rs.Spec.Replicas == 0 && rs.Status.Replicas == 0 && rs.Status.ObservedGeneration == rs.Generation {
			empty = append(empty, rs)
		}
	}
	slices.SortFunc(empty, byRevision)
	surplus := max(len(empty)-int(*deployment.Spec.RevisionHistoryLimit), 0)
	return inParallel(d.Cluster, empty[:surplus], func(rs *appsv1.ReplicaSet) error {
		return ignoreGone(d.clientset().AppsV1().ReplicaSets(rs.Namespace).Delete(ctx, rs.Name, sameUID(rs)))
	})
}

func complete(deployment *appsv1.Deployment, status appsv1.DeploymentStatus) bool {
	desired := *deployment.Spec.Replicas
	return status.Replicas == desired && status.UpdatedReplicas == desired && status.AvailableReplicas == desired
}

func (d *deployments) status(r rollout, sets []*appsv1.ReplicaSet) appsv1.DeploymentStatus {
	deployment := r.deployment
	desired := *r.deployment.Spec.Replicas
	status := appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation}
	for i, rs := range sets {
		status.Replicas += rs.Status.Replicas
		status.ReadyReplicas += rs.Status.ReadyReplicas
		status.AvailableReplicas += rs.Status.AvailableReplicas
		status.UnavailableReplicas += max(*rs.Spec.Replicas-rs.Status.AvailableReplicas, 0)
		if i == r.current {
			status.UpdatedReplicas = rs.Status.Replicas
		}
	}

	available := appsv1.DeploymentCondition{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable"}
	if _, unavailable := r.limits(); int(status.AvailableReplicas) < int(desired)-unavailable {
		available.Status = corev1.ConditionFalse
		available.Reason = "MinimumReplicasUnavailable"
	}
	progressing := appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "ReplicaSetUpdated"}
	// A rollout that has ended stays so until the next begins, whatever becomes of its pods.
	begins := status.UpdatedReplicas != status.Replicas || r.current >= 0 && sets[r.current].UID == ""
	ended := slices.ContainsFunc(deployment.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == completeReason })
	if deployment.Spec.Paused {
		progressing.Status = corev1.ConditionUnknown
		progressing.Reason = "DeploymentPaused"
	} else if complete(deployment, status) || ended && !begins {
		progressing.Reason = completeReason
	}
	for _, c := range []appsv1.DeploymentCondition{available, progressing} {
		c.LastTransitionTime = d.timestamp()
		for _, was := range deployment.Status.Conditions {
			if was.Type == c.Type && was.Status == c.Status {
				c.LastTransitionTime = was.LastTransitionTime
			}
		}
		status.Conditions = append(status.Conditions, c)
	}
	return status
}
