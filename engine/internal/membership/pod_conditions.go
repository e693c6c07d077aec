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

// parallelPatches bounds the pod patches that one sync sends at a time.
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

// OpenGates sets a readiness gate to True on the pods that have it. It is for when no [Set] reports to the gate any more.
func OpenGates(ctx context.Context, env engine.Env, pods []corev1.Pod, gate corev1.PodConditionType, message string) error {
	open := corev1.PodCondition{Type: gate, Status: corev1.ConditionTrue, Message: message}
	return openGates(ctx, env, pods, open, false)
}

// OpenSharedGates is [OpenGates] for a gate that several sets report to, which keeps the reason for which it first opened.
// It may skip a pod that is changing, so call it for as long as the gate is closed.
func OpenSharedGates(ctx context.Context, env engine.Env, pods []corev1.Pod, gate corev1.PodConditionType, reason, message string) error {
	open := corev1.PodCondition{Type: gate, Status: corev1.ConditionTrue, Reason: reason, Message: message}
	return openGates(ctx, env, pods, open, true)
}

func openGates(ctx context.Context, env engine.Env, pods []corev1.Pod, open corev1.PodCondition, shared bool) error {
	var patches []gatePatch
	for i := range pods {
		current := Condition(&pods[i], open.Type)
		patch, needed := newGatePatch(&pods[i], current, open, env.Timestamp())
		if needed && HasGate(&pods[i], open.Type) && (!shared || !isTrue(current)) {
			patch.shared = shared
			patches = append(patches, patch)
		}
	}
	slices.SortFunc(patches, func(a, b gatePatch) int { return cmp.Compare(a.pod.Name, b.pod.Name) })
	return sendGatePatches(ctx, env, patches)
}

// A gatePatch sets one condition of one pod.
type gatePatch struct {
	pod       *corev1.Pod
	condition corev1.PodCondition
	// shared makes the patch fail if the pod has changed, because another set may have opened its gate for good.
	shared bool
	// done is set once the patch has been made, or the pod is gone.
	done bool
}

// newGatePatch returns the patch from one condition to the next, unless they say the same.
func newGatePatch(pod *corev1.Pod, current *corev1.PodCondition, next corev1.PodCondition, now metav1.Time) (patch gatePatch, needed bool) {
	next.LastProbeTime = now
	next.LastTransitionTime = now
	if current != nil && current.Status == next.Status {
		if current.Reason == next.Reason && current.Message == next.Message {
			return gatePatch{}, false
		}
		next.LastTransitionTime = current.LastTransitionTime
	}
	return gatePatch{pod: pod, condition: next}, true
}

// sendGatePatches tries every patch, and returns the first error.
func sendGatePatches(ctx context.Context, env engine.Env, patches []gatePatch) error {
	var first error
	for chunk := range slices.Chunk(patches, parallelPatches) {
		calls := make([]func(context.Context) error, len(chunk))
		for i := range chunk {
			calls[i] = func(ctx context.Context) error { return chunk[i].apply(ctx, env) }
		}
		first = cmp.Or(first, env.Parallel(ctx, calls...))
	}
	return first
}

func (p *gatePatch) apply(ctx context.Context, env engine.Env) error {
	name := client.ObjectKeyFromObject(p.pod)
	err := p.send(ctx, env.Client, p.pod.ResourceVersion)
	if p.shared && apierrors.IsConflict(err) && isTrue(&p.condition) {
		// Opening a gate does not wait for the cache to catch up.
		var live corev1.Pod
		err = env.Live.Get(ctx, name, &live)
		if err == nil {
			if ConditionTrue(&live, p.condition.Type) {
				return nil
			}
			err = p.send(ctx, env.Client, live.ResourceVersion)
		}
	}
	if p.shared && apierrors.IsConflict(err) {
		return nil // The gate's next poll tries again.
	}
	if err != nil && !podGone(err) {
		return fmt.Errorf("setting %s on pod %s: %w", p.condition.Type, name, err)
	}
	p.done = true
	return nil
}

// A patchedCondition has null for an empty reason or message, which clears the old one.
type patchedCondition struct {
	Type               corev1.PodConditionType `json:"type"`
	Status             corev1.ConditionStatus  `json:"status"`
	Reason             *string                 `json:"reason"`
	Message            *string                 `json:"message"`
	LastTransitionTime metav1.Time             `json:"lastTransitionTime"`
	LastProbeTime      metav1.Time             `json:"lastProbeTime"`
}

// send makes a strategic merge patch. The UID in it keeps it off a later pod of the same name.
func (p *gatePatch) send(ctx context.Context, c client.Client, resourceVersion string) error {
	var body struct {
		Metadata struct {
			UID             types.UID `json:"uid"`
			ResourceVersion string    `json:"resourceVersion,omitempty"`
		} `json:"metadata"`
		Status struct {
			Conditions []patchedCondition `json:"conditions"`
		} `json:"status"`
	}
	body.Metadata.UID = p.pod.UID
	if p.shared {
		body.Metadata.ResourceVersion = resourceVersion
	}
	body.Status.Conditions = []patchedCondition{{
		Type: p.condition.Type, Status: p.condition.Status, LastTransitionTime: p.condition.LastTransitionTime,
		LastProbeTime: p.condition.LastProbeTime, Reason: nullIfEmpty(p.condition.Reason), Message: nullIfEmpty(p.condition.Message),
	}}
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	target := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.pod.Namespace, Name: p.pod.Name}}
	return c.Status().Patch(ctx, target, client.RawPatch(types.StrategicMergePatchType, data))
}

// podGone recognises a pod that was deleted, or replaced by another of the same name.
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
