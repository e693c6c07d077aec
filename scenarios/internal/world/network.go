package world

import (
	"net/netip"
	"path"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// network joins the fakes: EC2 gives pods their addresses, and the balancers'
// requests reach the cluster's nodes and pods.
type network struct{ *World }

func (n network) Assign(m workload.Machine) ([]netip.Addr, error) {
	if m.Labels[corev1.LabelOSStable] == string(corev1.Windows) {
		return n.EC2.AssignAddresses(record.ClusterVPC, m.Zone) // The addresses of its interface are left for the eni controller to hand out.
	}
	return n.EC2.AssignPodAddresses(path.Base(m.ProviderID))
}

func (n network) Release(addresses []netip.Addr) { n.EC2.ReleaseAddresses(addresses) }
func (n network) NodePortChanged(port int32)     { n.ELBv2.NodePortChanged(port) }

func (n network) AddressChanged(ip netip.Addr) {
	n.holderChanges++
	n.ELBv2.Changed(ip.String())
	n.Lattice.Changed(ip)
	n.Compute.Changed(ip)
}

func (n network) Serves(target netip.AddrPort) bool {
	serves, _ := n.Cluster.Reach(target.Addr(), int32(target.Port()))
	return serves || n.cloudOnly
}

func (n network) HasVPC(id string) bool {
	_, exists := n.EC2.VPC(id)
	return exists
}

func (n network) Locate(vpcID string, ip netip.Addr) (zone string, inside bool) {
	vpc, _ := n.EC2.VPC(vpcID)
	return n.EC2.ZoneOf(ip), vpc.Contains(ip)
}

func (n network) Instance(vpc, id string) (zone string, running bool) {
	i, exists := n.EC2.Instance(id)
	return i.Zone, exists && i.VPC == vpc && i.State == ec2types.InstanceStateNameRunning
}

func (n network) Reach(target elbv2.Key) elbv2.Reach {
	if n.cloudOnly {
		return elbv2.Reach{Served: 1}
	}
	ip, err := netip.ParseAddr(target.ID)
	if err != nil {
		node := n.PresentNodeOf(target.ID)
		if node == "" {
			return elbv2.Reach{Silent: true}
		}
		served, answers := n.Cluster.ReachNodePort(node, target.Port)
		return elbv2.Reach{
			Served: served, Reset: n.Cluster.ResetShare(node, target.Port),
			Silent: !answers, Vacant: !n.Cluster.HasLocalEndpoint(node, target.Port),
		}
	}
	serves, answers := n.Cluster.Reach(ip, target.Port)
	if serves {
		return elbv2.Reach{Served: 1}
	}
	return elbv2.Reach{Silent: !answers}
}

// latticeNetwork is the simulated network as the fake Lattice sees it.
type latticeNetwork struct{ network }

func (n latticeNetwork) Contains(vpc string, ip netip.Addr) bool {
	_, inside := n.Locate(vpc, ip)
	return inside
}

// HolderRevision changes whenever an address passes to another pod, or an object's labels change.
func (w *World) HolderRevision() int64 { return w.holderChanges }

// Serves reports whether a request to a load balancer's target can be answered.
func (w *World) Serves(m traffic.Member) bool { return network{w}.Reach(elbv2.Key(m)).Served > 0 }

// PodAt returns the pod that has a target's address, or nil.
func (w *World) PodAt(m traffic.Member) *corev1.Pod {
	ip, err := netip.ParseAddr(m.ID)
	if err != nil {
		return nil
	}
	return w.Cluster.Holder(ip, m.Port)
}
