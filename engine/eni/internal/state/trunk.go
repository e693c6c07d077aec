package state

import (
	"time"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/internal/consistency"
)

// A TrunkStatus says how far a trunk's attachment has got.
type TrunkStatus int

// The statuses, in order.
const (
	Unattached TrunkStatus = iota
	Attaching
	Attached
)

// A Trunk is the interface that carries a Linux node's branch interfaces.
type Trunk struct {
	ec2client.Placement
	ID, Account, AttachmentID string
	Status                    TrunkStatus
	DeleteOnTermination       bool
	// Foreign is set for a trunk that something else has created. It is used, but never modified.
	Foreign bool
	// ReadyReported is set once the Node has had the event that its trunk is ready.
	ReadyReported bool
	// ChangedAt is when the trunk was last written or first seen. A read that may be older does not correct it.
	ChangedAt time.Time
}

// TrunkStatus returns [Unattached] also if there is no trunk.
func (i *Instance) TrunkStatus() TrunkStatus {
	if i.Trunk == nil {
		return Unattached
	}
	return i.Trunk.Status
}

func (i *Instance) observeTrunk(read ec2client.Instance, now time.Time) {
	seen := read.Trunk
	readIsCurrent := i.Trunk == nil || read.ReadAt.After(i.Trunk.ChangedAt.Add(consistency.MaxReadLag))
	if seen == nil {
		if i.TrunkStatus() != Unattached && readIsCurrent {
			i.DetachedTrunkID = i.Trunk.ID
			i.Trunk = nil
		}
		return
	}
	if i.Trunk == nil || i.Trunk.ID != seen.ID {
		if i.TrunkStatus() != Unattached && !readIsCurrent {
			return
		}
		i.Trunk = &Trunk{ID: seen.ID}
		readIsCurrent = true
	}
	t := i.Trunk
	if t.Status == Unattached {
		t.Status = Attaching
		t.ChangedAt = now
	}
	if !seen.Attaching {
		t.Status = Attached
	}
	t.AttachmentID = seen.AttachmentID
	t.Foreign = seen.Description != vpc.TrunkDescription
	if readIsCurrent {
		t.Placement = seen.Placement
		t.DeleteOnTermination = seen.DeleteOnTermination
	}
}
