package workload

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/fakes/internal/equal"
)

// status returns what the kubelet would report of a sandbox. Conditions that
// are not the kubelet's are kept.
func (k *kubelet) status(pod *corev1.Pod, s *sandbox, node *corev1.Node) corev1.PodStatus {
	status := pod.Status
	status.Conditions = slices.Clone(status.Conditions)
	switch {
	case s.finished():
		status.Phase = corev1.PodSucceeded
	case !s.startedAt.IsZero():
		status.Phase = corev1.PodRunning
	}
	if status.PodIP == "" {
		status.StartTime = new(k.timestamp())
		status.HostIP = s.machine.Addresses[0].String()
		status.PodIP = s.addresses[0].String()
		for _, ip := range s.addresses {
			status.PodIPs = append(status.PodIPs, corev1.PodIP{IP: ip.String()})
		}
	}

	containersReady := true
	status.ContainerStatuses = nil
	for _, c := range s.containers {
		containersReady = containersReady && s.ready(c)
		if !c.sidecar {
			status.ContainerStatuses = append(status.ContainerStatuses, s.containerStatus(c))
		}
	}
	whyUnready := ""
	switch {
	case !containersReady:
		whyUnready = "ContainersNotReady"
	case slices.ContainsFunc(pod.Spec.ReadinessGates, func(g corev1.PodReadinessGate) bool { return !conditionTrue(pod, g.ConditionType) }):
		whyUnready = "ReadinessGatesNotReady"
	case nodeReadiness(node) != corev1.ConditionTrue:
		whyUnready = "NodeNotReady"
	}
	k.setCondition(&status, corev1.PodScheduled, true, "")
	k.setCondition(&status, corev1.PodInitialized, true, "")
	k.setCondition(&status, corev1.ContainersReady, containersReady, "ContainersNotReady")
	k.setCondition(&status, corev1.PodReady, whyUnready == "", whyUnready)
	return status
}

func (s *sandbox) containerStatus(c *container) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: c.spec.Name, Image: c.spec.Image, Ready: s.ready(c), Started: new(s.running(c) && c.started.passing)}
	switch {
	case c.exited:
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed"}
	case s.running(c):
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(s.startedAt).Rfc3339Copy()}
	default:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	}
	return status
}

func (k *kubelet) setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, whyNot string) {
	next := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: k.timestamp()}
	if !holds {
		next.Status, next.Reason = corev1.ConditionFalse, whyNot
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, next)
		return
	}
	if status.Conditions[i].Status == next.Status {
		next.LastTransitionTime = status.Conditions[i].LastTransitionTime
	}
	status.Conditions[i] = next
}

// markUnreachable marks a pod unready, as the node lifecycle controller does when its kubelet stops reporting. It
// leaves ContainersReady as the kubelet last reported it.
func (k *kubelet) markUnreachable(ctx context.Context, pod *corev1.Pod, node *corev1.Node) error {
	if nodeReadiness(node) == corev1.ConditionTrue || !isReady(pod) {
		return nil
	}
	status := *pod.Status.DeepCopy()
	k.setCondition(&status, corev1.PodReady, false, "NodeNotReady")
	return k.report(ctx, pod, status)
}

func (k *kubelet) report(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	if equal.Values(&pod.Status, &status) {
		return nil
	}
	next := *pod
	next.Status = status
	_, err := k.clientset().CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &next, metav1.UpdateOptions{})
	return err
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

func conditionTrue(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return condition(pod, kind).Status == corev1.ConditionTrue
}

func isReady(pod *corev1.Pod) bool { return conditionTrue(pod, corev1.PodReady) }

func terminal(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func active(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !terminal(pod) }
