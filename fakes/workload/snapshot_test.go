package workload_test

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// A snapshot is what the contract compares: sorted lines, without the names,
// times and orders that are left to chance.
type snapshot struct {
	Deployments, ReplicaSets, Pods, Slices, Endpoints, Labels []string
}

func (s *driver) snapshot() snapshot {
	var seen snapshot
	for _, d := range s.deployments() {
		seen.Deployments = append(seen.Deployments, fmt.Sprintf("%s, %d behind", describeStatus(d.Status), d.Generation-d.Status.ObservedGeneration))
	}
	for _, rs := range s.replicaSets() {
		seen.ReplicaSets = append(seen.ReplicaSets, fmt.Sprintf("%s revision %s: size %d, %d pods, %d ready, %d available",
			rs.Labels["version"], rs.Annotations["deployment.kubernetes.io/revision"],
			*rs.Spec.Replicas, rs.Status.Replicas, rs.Status.ReadyReplicas, rs.Status.AvailableReplicas))
	}
	for _, pod := range s.pods(func(*corev1.Pod) bool { return true }) {
		seen.Pods = append(seen.Pods, words(fmt.Sprint(number(pod)), pod.Labels["version"], when(len(pod.OwnerReferences) > 0, "owned"), when(terminating(pod), "terminating")))
	}

	var sliceList discoveryv1.EndpointSliceList
	Expect(s.List(ctx, &sliceList)).To(Succeed())
	for _, slice := range sliceList.Items {
		seen.Slices = append(seen.Slices, describeSlice(slice))
		seen.Labels = append(seen.Labels, "slice "+labels.FormatLabels(slice.Labels))
	}
	var legacy corev1.EndpointsList
	Expect(s.List(ctx, &legacy)).To(Succeed())
	for _, endpoints := range legacy.Items {
		seen.Endpoints = append(seen.Endpoints, describeSubsets(endpoints.Subsets)...)
		seen.Labels = append(seen.Labels, "endpoints "+labels.FormatLabels(endpoints.Labels))
	}
	for _, lines := range [][]string{seen.Slices, seen.Endpoints, seen.Labels} {
		slices.Sort(lines)
	}
	return seen
}

func (s *driver) deployments() []appsv1.Deployment {
	var list appsv1.DeploymentList
	Expect(s.List(ctx, &list)).To(Succeed())
	return list.Items
}

func (s *driver) replicaSets() []appsv1.ReplicaSet {
	var list appsv1.ReplicaSetList
	Expect(s.List(ctx, &list)).To(Succeed())
	slices.SortFunc(list.Items, func(a, b appsv1.ReplicaSet) int { return strings.Compare(a.Labels["version"], b.Labels["version"]) })
	return list.Items
}

// sizes gives those of the ReplicaSets, by version.
func (s *driver) sizes() string {
	var sizes []string
	for _, rs := range s.replicaSets() {
		sizes = append(sizes, fmt.Sprint(*rs.Spec.Replicas))
	}
	return strings.Join(sizes, "+")
}

func (s *driver) status() string { return describeStatus(s.deployments()[0].Status) }

func describeStatus(status appsv1.DeploymentStatus) string {
	var available, complete, paused bool
	for _, c := range status.Conditions {
		available = available || c.Type == appsv1.DeploymentAvailable && c.Status == corev1.ConditionTrue
		// While a Recreate has no pods, the real reason depends on how fast the old ones went.
		complete = complete || c.Reason == "NewReplicaSetAvailable" && status.Replicas > 0
		paused = paused || c.Reason == "DeploymentPaused"
	}
	counts := fmt.Sprintf("%d pods, %d updated, %d ready, %d available, %d unavailable",
		status.Replicas, status.UpdatedReplicas, status.ReadyReplicas, status.AvailableReplicas, status.UnavailableReplicas)
	return words(counts, when(available, "Available"), when(complete, "Complete"), when(paused, "Paused"))
}

func describeSlice(slice discoveryv1.EndpointSlice) string {
	var ports, endpoints []string
	for _, p := range slice.Ports {
		ports = append(ports, describePort(corev1.EndpointPort{Name: *p.Name, Port: *p.Port, Protocol: *p.Protocol, AppProtocol: p.AppProtocol}))
	}
	for _, e := range slice.Endpoints {
		endpoints = append(endpoints, words(words(e.Addresses...), ptr.Deref(e.Hostname, ""), "on", ptr.Deref(e.NodeName, ""), ptr.Deref(e.Zone, ""),
			when(*e.Conditions.Ready, "ready"), when(*e.Conditions.Serving, "serving"), when(*e.Conditions.Terminating, "terminating")))
	}
	return words(string(slice.AddressType), set(ports), set(endpoints))
}

// describeSubsets gives a line for each port, as there are several ways to pack them into subsets.
func describeSubsets(subsets []corev1.EndpointSubset) (lines []string) {
	byPort := map[string][]string{}
	for _, subset := range subsets {
		var addresses []string
		for i, a := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
			addresses = append(addresses, words(a.IP, a.Hostname, "on", ptr.Deref(a.NodeName, ""), when(i < len(subset.Addresses), "ready")))
		}
		for _, p := range subset.Ports {
			byPort[describePort(p)] = append(byPort[describePort(p)], addresses...)
		}
		if len(subset.Ports) == 0 {
			byPort[""] = append(byPort[""], addresses...)
		}
	}
	for port, addresses := range byPort {
		lines = append(lines, "["+port+"] "+set(addresses))
	}
	return lines
}

func describePort(p corev1.EndpointPort) string {
	return words(p.Name, fmt.Sprint(p.Port, "/", p.Protocol), ptr.Deref(p.AppProtocol, ""))
}

func set(members []string) string {
	return "[" + strings.Join(slices.Sorted(slices.Values(members)), ", ") + "]"
}

func words(all ...string) string { return strings.Join(strings.Fields(strings.Join(all, " ")), " ") }

func when(condition bool, word string) string {
	if condition {
		return word
	}
	return ""
}
