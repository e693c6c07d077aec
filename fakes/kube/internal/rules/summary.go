package rules

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/api/vpcresources"
	cninode "github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
)

func summarizeCNINode(cni *cninode.CNINode) string {
	return fmt.Sprintf("features %v, finalizers %v", cni.Spec.Features, cni.Finalizers)
}

func summarizePod(pod *corev1.Pod) string {
	words := append(make([]string, 0, 8), string(pod.Status.Phase))
	if pod.Spec.NodeName != "" {
		words = append(words, "on "+pod.Spec.NodeName)
	}
	if pod.Status.PodIP != "" {
		words = append(words, pod.Status.PodIP)
	}
	for _, b := range vpcresources.Branches(pod) {
		words = append(words, b.ID)
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.ContainersReady || c.Type == corev1.PodReady {
			words = append(words, string(c.Type)+"="+string(c.Status))
		} else if _, name, isGate := strings.Cut(string(c.Type), "/"); isGate {
			words = append(words, "gate:"+name+"="+string(c.Status))
		}
	}
	return strings.Join(words, " ")
}

func summarizeNode(node *corev1.Node) string {
	summary := "Ready unreported"
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			summary = "Ready=" + string(c.Status)
		}
	}
	if node.Spec.Unschedulable {
		summary += ", cordoned"
	}
	return summary
}

func summarizeDeployment(d *appsv1.Deployment) string {
	return fmt.Sprintf("wants %d, has %d, %d up to date, %d available",
		*d.Spec.Replicas, d.Status.Replicas, d.Status.UpdatedReplicas, d.Status.AvailableReplicas)
}

func summarizeReplicaSet(rs *appsv1.ReplicaSet) string {
	return fmt.Sprintf("wants %d, has %d, %d available", *rs.Spec.Replicas, rs.Status.Replicas, rs.Status.AvailableReplicas)
}

func summarizeSlice(s *discoveryv1.EndpointSlice) string {
	var ready, terminating int
	for _, e := range s.Endpoints {
		if ptr.Deref(e.Conditions.Ready, true) {
			ready++
		}
		if ptr.Deref(e.Conditions.Terminating, false) {
			terminating++
		}
	}
	return fmt.Sprintf("%d of %d ready, %d terminating", ready, len(s.Endpoints), terminating)
}

func summarizeEndpoints(e *corev1.Endpoints) string {
	var ready, unready int
	for _, subset := range e.Subsets {
		ready, unready = ready+len(subset.Addresses), unready+len(subset.NotReadyAddresses)
	}
	return fmt.Sprintf("%d of %d ready", ready, ready+unready)
}

func summarizeBudget(b *policyv1.PodDisruptionBudget) string {
	return fmt.Sprintf("%d healthy, %d disruptions allowed", b.Status.CurrentHealthy, b.Status.DisruptionsAllowed)
}

func summarizeBinding(b *v1beta1.TargetGroupBinding) string {
	summary := fmt.Sprintf("generation %d, finalizers %v", b.Generation, b.Finalizers)
	for _, c := range b.Status.Conditions {
		summary += fmt.Sprintf(", %s=%s (%s)", c.Type, c.Status, c.Reason)
	}
	return summary
}
