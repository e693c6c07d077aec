// Package state holds what the node reconciler knows about an EC2 instance from one reconcile
// to the next. It makes no calls. Losing the state costs reads and time, but nothing else.
//
// EC2's reads and the pod cache both lag, so the state is not simply the last read:
//
//  1. The controller creates a branch interface with VLAN ID 1, and annotates its pod.
//  2. A stale read shows neither the branch nor the pod.
//  3. A controller that believed it would give VLAN ID 1 to the next pod, or delete the branch later.
//
// So reads only add branches, and a branch is forgotten when the controller deletes it.
// Only a live list of pods (from the API server, not the cache) releases a [Claim]. For the trunk and for
// Windows addresses, the controller's own write wins until a read is recent enough to show it.
package state

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const (
	// The interval between resyncs starts at minResync, and grows by a random factor while they find no leak.
	// maxResync leaves time to wait for a batch, so that an instance is read every 5 minutes.
	minResync, maxResync = time.Minute, 285 * time.Second
	maxResyncGrowth      = 6
)

// ErrNotVisibleYet means that a read does not show the instance, which may only be too new.
var ErrNotVisibleYet = errors.New("EC2 does not show the instance yet")

// An Instance is the known state of one EC2 instance: what reads have shown, corrected by the controller's own writes.
type Instance struct {
	ID      string
	Windows bool
	// LastRead is nil until the instance has been read. Its branches have been moved to Branches.
	LastRead *ec2client.Instance
	// ReadDue is when the next read is due: at the periodic resync, or earlier.
	ReadDue time.Time
	// Dirty is set while a failed write may have changed the instance. A request
	// that has no client token must then not be repeated before a read.
	Dirty bool

	resyncDue      time.Time
	resyncInterval time.Duration
	// invisibleSince is when reads began not to show the instance.
	invisibleSince time.Time

	// Served holds the pods that no longer wait, although the cache still shows them waiting.
	Served sets.Set[types.UID]
	// NeedsPodList is set when a read has shown addresses, and only a live list of pods can tell whether they are free.
	NeedsPodList bool
	// Advertised is the last capacity that was written to the Node.
	Advertised AdvertisedCapacity

	// Trunk is nil if the instance has no trunk interface.
	Trunk *Trunk
	// TrunkNonce changes when a trunk is given up, so that the next one gets a new client token.
	TrunkNonce int64
	// DetachedTrunkID is the last trunk that a read showed to be no longer on the instance.
	DetachedTrunkID string
	// CustomNetwork is what the node's ENIConfig says, if it has one.
	CustomNetwork ec2client.Placement
	// Branches includes the branches that are only reserved, and those that are cooling down.
	Branches        []*Branch
	deletedBranches consistency.Writes[string, struct{}]

	Pool Pool
	// Removal is nil until the Node is gone.
	Removal *Removal
}

// An AdvertisedCapacity is a capacity that was patched onto the Node at NodeVersion. While the cache
// still shows that version, the cache is only behind, and the patch is not repeated.
type AdvertisedCapacity struct {
	NodeVersion string
	Capacity    int
}

// A Removal is the progress of the clean-up after a Node.
type Removal struct {
	// ListedAt is when the last complete list of the instance's interfaces began, or zero.
	ListedAt time.Time
	// Available lists the IDs of the instance's available interfaces, other than branches.
	Available []string
	// Recorded is set once the sweep of leaked interfaces can tell that the instance was in this cluster.
	Recorded bool
}

// NewInstance returns an instance that has not been read.
func NewInstance(id string, windows bool) *Instance {
	return &Instance{
		ID: id, Windows: windows, resyncInterval: minResync, Served: sets.New[types.UID](),
		deletedBranches: consistency.Writes[string, struct{}]{},
		Pool:            Pool{Blocks: map[netip.Prefix]Block{}, Claims: map[netip.Addr]*Claim{}, writes: consistency.Writes[netip.Prefix, Block]{}},
	}
}

// Resource returns the extended resource that the instance's pods request.
func (i *Instance) Resource() corev1.ResourceName {
	if i.Windows {
		return vpc.WindowsAddress
	}
	return vpc.PodENI
}

// ReadBy brings the next read forward, unless it is due earlier.
func (i *Instance) ReadBy(t time.Time) {
	if t.Before(i.ReadDue) {
		i.ReadDue = t
	}
}

// ObserveEC2 merges a read into the state, and sets ReadDue. pods are the node's cached pods.
func (i *Instance) ObserveEC2(env engine.Env, read ec2client.Instance, pods cluster.Pods) error {
	now := env.Clock.Now()
	if read.Primary == nil && !read.Terminated && i.Removal == nil {
		i.invisibleSince = reconciler.Earlier(i.invisibleSince, read.ReadAt)
		if read.ReadAt.Sub(i.invisibleSince) > consistency.MaxReadLag {
			return fmt.Errorf("EC2 does not show instance %s with a primary interface; check the Node's providerID, and the controller's region and account", i.ID)
		}
		i.ReadDue = now.Add(time.Second)
		return ErrNotVisibleYet
	}
	i.invisibleSince = time.Time{}
	foundLeak := false
	if !i.Windows {
		i.observeTrunk(read, now)
		foundLeak = i.observeBranches(read, pods, now)
	}
	if foundLeak {
		i.resyncInterval = minResync
		i.resyncDue = now.Add(minResync)
	} else if !read.ReadAt.Before(i.resyncDue) {
		i.resyncInterval = min(env.Jitter(i.resyncInterval, maxResyncGrowth*i.resyncInterval), env.Jitter(maxResync*5/6, maxResync))
		i.resyncDue = now.Add(i.resyncInterval)
	}
	i.ReadDue = i.resyncDue
	if i.Windows && read.Primary != nil {
		i.observeBlocks(read, now)
	}
	read.Branches = nil
	i.LastRead = &read
	return nil
}
