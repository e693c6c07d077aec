package vpcresources

import (
	"encoding/json"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
)

// A Branch is one entry of a pod's [PodENI] annotation, which is a JSON list.
// The order of the fields is part of the format.
type Branch struct {
	ID          string       `json:"eniId"`
	MAC         string       `json:"ifAddress"`
	IPv4        netip.Addr   `json:"privateIp"`
	IPv6        netip.Addr   `json:"ipv6Addr"`
	VLAN        int          `json:"vlanId"`
	Subnet      netip.Prefix `json:"subnetCidr"`
	SubnetV6    netip.Prefix `json:"subnetV6Cidr"`
	Association string       `json:"associationID"`
}

// Annotated reports whether a pod has been given a resource.
func Annotated(pod *corev1.Pod, resource corev1.ResourceName) bool {
	_, has := pod.Annotations[string(resource)]
	return has
}

// Branches returns what a pod's annotation names. One that cannot be read names nothing.
func Branches(pod *corev1.Pod) []Branch {
	var branches []Branch
	if !Annotated(pod, PodENI) || json.Unmarshal([]byte(pod.Annotations[string(PodENI)]), &branches) != nil {
		return nil
	}
	return branches
}

// Address returns the Windows address that a pod's annotation names, if any.
func Address(pod *corev1.Pod) (netip.Addr, bool) {
	if !Annotated(pod, WindowsAddress) {
		return netip.Addr{}, false
	}
	masked, err := netip.ParsePrefix(pod.Annotations[string(WindowsAddress)])
	return masked.Addr(), err == nil
}

// Requested returns how many of a resource a pod's containers ask for.
func Requested(pod *corev1.Pod, resource corev1.ResourceName) (total int) {
	for i := range pod.Spec.Containers {
		needs := &pod.Spec.Containers[i].Resources
		amount, requested := needs.Requests[resource]
		if !requested {
			amount = needs.Limits[resource]
		}
		total += int(amount.Value())
	}
	return total
}
