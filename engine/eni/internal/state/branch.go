package state

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/internal/consistency"
)

// A Branch is one pod's network interface. It holds its VLAN ID from the time
// that it is reserved, when it has no ID yet, until it is deleted.
type Branch struct {
	vpc.Branch
	Claim
	// TrunkID is empty while only a pod's annotation has named the branch.
	// It may then be anyone's interface, and is never deleted.
	TrunkID, SubnetID, Account string
	AttachPermitted            bool
	// Unusable is set if EC2 will never associate the branch. It is deleted once its pod has another branch.
	Unusable bool
	// Missing is set if the last read should have shown the branch, and did not.
	Missing bool
	// KnownAt is when the branch was created or first seen.
	KnownAt time.Time
}

// Allocation returns the key by which pods refer to the branch.
func (b *Branch) Allocation() cluster.Allocation { return cluster.Allocation{BranchID: b.ID} }

// SetInterface copies the details of the interface from EC2's reply.
func (b *Branch) SetInterface(from ec2client.Interface, now time.Time) {
	b.ID = from.ID
	b.MAC = from.MAC
	b.IPv4, b.IPv6 = from.IPv4, from.IPv6
	b.TrunkID = cmp.Or(from.Tags[vpc.TrunkTag], b.TrunkID) // The reply to a creation need not repeat the tags.
	b.SubnetID = from.Subnet
	b.Account = from.Account
	b.KnownAt = now
}

// Occupies reports whether a branch counts against the branch limit of the current trunk.
func (i *Instance) Occupies(b *Branch) bool {
	return !b.Unusable && (b.TrunkID == "" || b.TrunkID == i.Trunk.ID)
}

// ReservedFor lists the branches that a waiting pod is to get, by VLAN ID.
func (i *Instance) ReservedFor(pod *corev1.Pod) (reserved []*Branch) {
	for _, b := range i.Branches {
		if b.Pod == pod.UID && !b.Released() && b.TrunkID != "" && i.Occupies(b) {
			reserved = append(reserved, b)
		}
	}
	slices.SortStableFunc(reserved, func(a, b *Branch) int { return a.VLAN - b.VLAN })
	return reserved[:min(len(reserved), vpc.Requested(pod, vpc.PodENI))]
}

// InEC2 reports whether EC2 has shown the branch, which is then the controller's to delete.
func (b *Branch) InEC2() bool { return b.ID != "" && b.TrunkID != "" }

// ForgetBranch frees a branch's VLAN ID. If it is [Branch.InEC2], it must have been deleted.
func (i *Instance) ForgetBranch(b *Branch, now time.Time) {
	if b.InEC2() {
		i.deletedBranches.Remove(b.ID, now)
	}
	i.Branches = slices.DeleteFunc(i.Branches, func(other *Branch) bool { return other == b })
}

func (i *Instance) findBranch(match func(*Branch) bool) *Branch {
	if at := slices.IndexFunc(i.Branches, match); at >= 0 {
		return i.Branches[at]
	}
	return nil
}

func (i *Instance) observeAnnotatedBranches(pods cluster.Pods) {
	for _, named := range pods.Branches {
		if i.deletedBranches[named.ID].Deleted {
			continue
		}
		b := i.findBranch(func(b *Branch) bool { return b.ID == named.ID })
		if b == nil {
			b = &Branch{Branch: named}
			b.Pod = pods.Users[b.Allocation()].UID
			i.Branches = append(i.Branches, b)
		}
		b.MayBeAnnotated = true
		if !b.Released() {
			b.Association = named.Association
		}
	}
}

// observeBranches reports whether the read shows an unknown branch that no pod seems to use.
func (i *Instance) observeBranches(read ec2client.Instance, pods cluster.Pods, now time.Time) (foundLeak bool) {
	i.deletedBranches.Expire(read.ReadAt, consistency.ExtremeReadLag)
	shown := sets.New[string]()
	for _, seen := range read.Branches {
		shown.Insert(seen.ID)
		if i.deletedBranches[seen.ID].Deleted || seen.OtherCluster {
			continue
		}
		pod := types.UID(seen.Tags[vpc.PodTag])
		vlan, _ := strconv.Atoi(seen.Tags[vpc.VLANTag]) // Without the tag, it holds no VLAN ID.
		b := i.findBranch(func(b *Branch) bool { return b.ID == seen.ID })
		if b == nil { // It may be a reserved branch whose creation got no reply.
			b = i.findBranch(func(b *Branch) bool { return b.ID == "" && b.Pod == pod && b.VLAN == vlan })
		}
		if b == nil {
			b = &Branch{Branch: vpc.Branch{VLAN: vlan}, Claim: Claim{Pod: pod, MayBeAnnotated: true}}
			i.Branches = append(i.Branches, b)
			foundLeak = foundLeak || !pods.MayUse(cluster.Allocation{BranchID: seen.ID}, pod)
		}
		if !b.InEC2() {
			b.SetInterface(seen, now)
		}
	}
	for _, b := range i.Branches {
		b.KnownAt = cmp.Or(b.KnownAt, now)
		b.Missing = !shown.Has(b.ID) && read.ReadAt.After(b.KnownAt.Add(consistency.RequestLanding))
	}
	return foundLeak
}
