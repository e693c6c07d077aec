package membership

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
)

// parallelPatches bounds the pod patches that one pass has in flight.
const parallelPatches = 16

// HasGate reports whether the pod lists a readiness gate.
func HasGate(pod *corev1.Pod, gate corev1.PodConditionType) bool {
	return slices.Contains(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: gate})
}

// Condition returns the pod's condition of a type, or nil.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == kind {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// ConditionTrue reports whether the pod has that condition with status True.
func ConditionTrue(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return isTrue(Condition(pod, kind))
}

func isTrue(c *corev1.PodCondition) bool { return c != nil && c.Status == corev1.ConditionTrue }

// OpenGates opens a gate on those of the pods that have it, for a set that no
// longer judges them.
func OpenGates(ctx context.Context, env engine.Env, pods []corev1.Pod, gate corev1.PodConditionType, message string) error {
	return patchGates(ctx, env, openings(env, pods, gate, "", message))
}

// OpenSharedGates is [Release] for a shared gate, which keeps the reason for which it first opened.
// It may pass over a pod that is changing, so call it for as long as the gate is closed.
func OpenSharedGates(ctx context.Context, env engine.Env, pods []corev1.Pod, gate corev1.PodConditionType, reason, message string) error {
	writes := slices.DeleteFunc(openings(env, pods, gate, reason, message), func(w gateWrite) bool { return ConditionTrue(w.pod, gate) })
	return patchGates(ctx, env, lock(writes))
}

func openings(env engine.Env, pods []corev1.Pod, gate corev1.PodConditionType, reason, message string) (writes []gateWrite) {
	for i := range pods {
		if pod := &pods[i]; HasGate(pod, gate) {
			open := corev1.PodCondition{Type: gate, Status: corev1.ConditionTrue, Reason: reason, Message: message}
			writes = appendWrite(writes, env, pod, Condition(pod, gate), open)
		}
	}
	slices.SortFunc(writes, func(a, b gateWrite) int { return cmp.Compare(a.pod.Name, b.pod.Name) })
	return writes
}

type gateWrite struct {
	pod       *corev1.Pod
	condition corev1.PodCondition
	// locked makes the write void if the pod has changed: its gate may be open for good by now.
	locked bool
	done   bool
}

func lock(writes []gateWrite) []gateWrite {
	for i := range writes {
		writes[i].locked = true
	}
	return writes
}

// appendWrite adds a write unless the pod's current condition already says as much.
func appendWrite(writes []gateWrite, env engine.Env, pod *corev1.Pod, current *corev1.PodCondition, next corev1.PodCondition) []gateWrite {
	next.LastTransitionTime, next.LastProbeTime = env.Timestamp(), env.Timestamp()
	if current != nil && current.Status == next.Status {
		if current.Reason == next.Reason && current.Message == next.Message {
			return writes
		}
		next.LastTransitionTime = current.LastTransitionTime
	}
	return append(writes, gateWrite{pod: pod, condition: next})
}

// patchGates tries every write, whatever becomes of the others.
func patchGates(ctx context.Context, env engine.Env, writes []gateWrite) error {
	var first error
	for chunk := range slices.Chunk(writes, parallelPatches) {
		patches := make([]func(context.Context) error, len(chunk))
		for i := range chunk {
			patches[i] = func(ctx context.Context) error { return chunk[i].apply(ctx, env) }
		}
		if err := env.Parallel(ctx, patches...); first == nil {
			first = err
		}
	}
	return first
}

// gatePatch is a strategic merge patch. Reason and message are null when empty,
// which clears them; the UID keeps it off a later pod of the same name.
type gatePatch struct {
	Metadata struct {
		UID             types.UID `json:"uid"`
		ResourceVersion string    `json:"resourceVersion,omitempty"`
	} `json:"metadata"`
	Status struct {
		Conditions []patchedCondition `json:"conditions"`
	} `json:"status"`
}

type patchedCondition struct {
	Type               corev1.PodConditionType `json:"type"`
	Status             corev1.ConditionStatus  `json:"status"`
	Reason             *string                 `json:"reason"`
	Message            *string                 `json:"message"`
	LastTransitionTime metav1.Time             `json:"lastTransitionTime"`
	LastProbeTime      metav1.Time             `json:"lastProbeTime"`
}

func (w *gateWrite) apply(ctx context.Context, env engine.Env) error {
	name := client.ObjectKeyFromObject(w.pod)
	err := w.patch(ctx, env.Client, w.pod.ResourceVersion)
	if w.locked && apierrors.IsConflict(err) && isTrue(&w.condition) {
		// An opening does not wait for the cache to catch up.
		var live corev1.Pod
		if err = env.Live.Get(ctx, name, &live); err == nil {
			if ConditionTrue(&live, w.condition.Type) {
				return nil
			}
			err = w.patch(ctx, env.Client, live.ResourceVersion)
		}
	}
	if w.locked && apierrors.IsConflict(err) {
		return nil // The gate's next poll tries again.
	} else if err != nil && !podGone(err) {
		return fmt.Errorf("setting %s on pod %s: %w", w.condition.Type, name, err)
	}
	w.done = true
	return nil
}

func (w *gateWrite) patch(ctx context.Context, c client.Client, version string) error {
	var patch gatePatch
	if patch.Metadata.UID = w.pod.UID; w.locked {
		patch.Metadata.ResourceVersion = version
	}
	patch.Status.Conditions = []patchedCondition{{
		Type: w.condition.Type, Status: w.condition.Status, LastTransitionTime: w.condition.LastTransitionTime,
		LastProbeTime: w.condition.LastProbeTime, Reason: nullIfEmpty(w.condition.Reason), Message: nullIfEmpty(w.condition.Message),
	}}
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	target := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: w.pod.Namespace, Name: w.pod.Name}}
	return c.Status().Patch(ctx, target, client.RawPatch(types.StrategicMergePatchType, data))
}

// podGone recognises a pod that was deleted, or replaced under its name.
func podGone(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || apierrors.IsNotFound(err) {
		return ok
	}
	details := status.Status().Details
	return details != nil && slices.ContainsFunc(details.Causes, func(c metav1.StatusCause) bool { return c.Field == "metadata.uid" })
}

func nullIfEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
