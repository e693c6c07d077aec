package eni

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// concerns reports whether a pod is on a node, and asks for or has one of our resources.
func concerns(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && (vpc.Annotated(pod, vpc.PodENI) || vpc.Annotated(pod, vpc.WindowsAddress) ||
		vpc.Requested(pod, vpc.PodENI) > 0 || vpc.Requested(pod, vpc.WindowsAddress) > 0)
}

func waits(pod *corev1.Pod, resource corev1.ResourceName) bool {
	return pod.DeletionTimestamp == nil && !reconciler.Finished(pod) && !vpc.Annotated(pod, resource) && vpc.Requested(pod, resource) > 0
}

// An asset is what an annotation can name: a branch, or else an address.
type asset struct {
	branch  string
	address netip.Addr
}

// A roster is what some unfinished pods hold and want.
type roster struct {
	branches []vpc.Branch
	users    map[asset]*corev1.Pod
	// unserved holds the pods that may yet be annotated, and waiting the node's own that are to get one, oldest first.
	unserved map[types.UID]bool
	// garbled holds the pods whose annotation names nothing, and so may be using anything.
	garbled []*corev1.Pod
	waiting map[corev1.ResourceName][]*corev1.Pod
}

func newRoster(node string, pods []corev1.Pod) roster {
	r := roster{users: map[asset]*corev1.Pod{}, unserved: map[types.UID]bool{}, waiting: map[corev1.ResourceName][]*corev1.Pod{}}
	var unfinished []*corev1.Pod
	for i := range pods {
		if pod := &pods[i]; concerns(pod) && !reconciler.Finished(pod) {
			unfinished = append(unfinished, pod)
		}
	}
	slices.SortFunc(unfinished, func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
	})
	for _, pod := range unfinished {
		branches := vpc.Branches(pod)
		for _, b := range branches {
			if b.ID != "" {
				r.branches, r.users[asset{branch: b.ID}] = append(r.branches, b), pod
			}
		}
		ip, addressed := vpc.Address(pod)
		if addressed {
			r.users[asset{address: ip}] = pod
		}
		if vpc.Annotated(pod, vpc.PodENI) && len(branches) == 0 || vpc.Annotated(pod, vpc.WindowsAddress) && !addressed {
			r.garbled = append(r.garbled, pod)
		}
		r.unserved[pod.UID] = pod.DeletionTimestamp == nil && !vpc.Annotated(pod, vpc.PodENI) && !vpc.Annotated(pod, vpc.WindowsAddress)
		for _, resource := range []corev1.ResourceName{vpc.PodENI, vpc.WindowsAddress} {
			if waits(pod, resource) && pod.Spec.NodeName == node {
				r.waiting[resource] = append(r.waiting[resource], pod)
			}
		}
	}
	return r
}

// readRoster takes in the pods of the node's twins, as they run on the same instance.
func (p *pass) readRoster(ctx context.Context, from client.Reader) (roster, error) {
	names := []string{p.name}
	for _, twin := range p.twins {
		names = append(names, twin.Name)
	}
	var all []corev1.Pod
	for _, name := range distinct(names) {
		var pods corev1.PodList
		if err := from.List(ctx, &pods, client.MatchingFields{byNode: name}, client.UnsafeDisableDeepCopy); err != nil {
			return roster{}, fmt.Errorf("listing the pods of %s: %w", name, err)
		}
		if all == nil {
			all = pods.Items
		} else {
			all = append(all, pods.Items...)
		}
	}
	return newRoster(p.name, all), nil
}

// allPods is the roster of the whole cluster.
func allPods(ctx context.Context, live client.Reader) (*roster, error) {
	var ours []corev1.Pod
	for next := ""; ; {
		var page corev1.PodList
		if err := live.List(ctx, &page, client.Limit(500), client.Continue(next)); err != nil {
			return nil, fmt.Errorf("listing pods, to spare their interfaces: %w", err)
		}
		ours = append(ours, slices.DeleteFunc(page.Items, func(pod corev1.Pod) bool { return !concerns(&pod) })...)
		if next = page.Continue; next == "" {
			return new(newRoster("", ours)), nil
		}
	}
}

func (r roster) anyWaits() bool { return len(r.waiting) > 0 }

// tenant returns the pod that uses an asset, or else the one that it was set aside for and may yet.
func (r roster) tenant(a asset, t *tenancy) (pod types.UID, claimed bool) {
	if user := r.users[a]; user != nil {
		return user.UID, true
	}
	return t.pod, r.unserved[t.pod] || slices.ContainsFunc(r.garbled, func(pod *corev1.Pod) bool { return t.pod == pod.UID || t.pod == "" })
}

func (r roster) claims(a asset, t *tenancy) bool {
	_, claimed := r.tenant(a, t)
	return claimed
}

// claimsInterface is for a branch of which nothing is known but what EC2 shows.
func (r roster) claimsInterface(i ec2types.NetworkInterface) bool {
	return r.claims(asset{branch: aws.ToString(i.NetworkInterfaceId)}, &tenancy{pod: types.UID(tag(i, vpc.PodTag))})
}
