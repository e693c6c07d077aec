package securitygroup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/instances"
)

// maxSampledNodes bounds the nodes that are looked up to find the VPC.
const maxSampledNodes = 20

// A clusterVPC finds the VPC of the cluster's nodes. A target group's VPC will not do: it may be
// a peered one, with the same addresses in use or a cluster of the same name. It is safe for several workers.
type clusterVPC struct {
	nodes client.Reader
	ec2   ec2Client

	mu sync.Mutex
	id string
}

// vpcNodeFields lists the fields that a [clusterVPC] reads from the cache.
func vpcNodeFields() []engine.Projection {
	return []engine.Projection{engine.Keep(&corev1.Node{}, func(to, from *corev1.Node) {
		to.Spec.ProviderID = from.Spec.ProviderID
		to.Status.Addresses = from.Status.Addresses
	})}
}

// find returns the VPC's ID, or "" if the nodes do not reveal it.
func (v *clusterVPC) find(ctx context.Context) (string, error) {
	v.mu.Lock()
	id := v.id
	v.mu.Unlock()
	if id != "" {
		return id, nil
	}
	id, err := v.lookUp(ctx)
	if err != nil {
		return "", fmt.Errorf("finding the cluster's VPC by its nodes, as --aws-vpc-id is not set: %w", err)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.id = cmp.Or(v.id, id)
	return v.id, nil
}

func (v *clusterVPC) lookUp(ctx context.Context) (string, error) {
	var nodes corev1.NodeList
	if err := v.nodes.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return "", err
	}
	slices.SortFunc(nodes.Items, func(a, b corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	var refs []instances.Ref
	var addresses []netip.Addr
	for i := range nodes.Items {
		ref, inVPC := InterfaceOn(&nodes.Items[i], internalIP(&nodes.Items[i]))
		switch {
		case !inVPC:
		case ref.Instance.ID != "":
			refs = append(refs, ref.Instance)
		case ref.Address.IsValid():
			addresses = append(addresses, ref.Address)
		}
	}
	refs = refs[:min(len(refs), maxSampledNodes)]
	read := v.ec2.instances.Read(ctx, refs)
	var failure error
	for _, ref := range refs {
		if id := aws.ToString(read.Found[ref.ID].VpcId); id != "" {
			return id, nil
		}
		failure = cmp.Or(failure, read.Failed[ref.ID])
	}
	if len(addresses) == 0 {
		return "", failure
	}
	return v.vpcOfMost(ctx, addresses[:min(len(addresses), maxSampledNodes)])
}

// vpcOfMost returns the VPC in which most of the addresses are in use, or "" if there is a tie.
func (v *clusterVPC) vpcOfMost(ctx context.Context, addresses []netip.Addr) (string, error) {
	byFilter := map[string][]string{}
	for _, address := range addresses {
		byFilter[addressFilter(address)] = append(byFilter[addressFilter(address)], address.String())
	}
	counts := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(byFilter)) {
		interfaces, err := v.ec2.interfaces(ctx, filter(name, byFilter[name]...))
		if err != nil {
			return "", err
		}
		for _, n := range interfaces {
			counts[n.vpc]++
		}
	}
	ranked := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return counts[b] - counts[a] })
	if len(ranked) == 0 || len(ranked) > 1 && counts[ranked[0]] == counts[ranked[1]] {
		return "", nil
	}
	return ranked[0], nil
}

// internalIP returns the zero address if the node has none.
func internalIP(node *corev1.Node) netip.Addr {
	for _, a := range node.Status.Addresses {
		if address, err := netip.ParseAddr(a.Address); err == nil && a.Type == corev1.NodeInternalIP {
			return address
		}
	}
	return netip.Addr{}
}
