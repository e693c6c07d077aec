package ec2

import (
	"fmt"
	"net/netip"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// An Instance is a machine.
type Instance struct {
	ID, VPC, Zone string
	Type          types.InstanceType

	// These are set by the fake.
	State     types.InstanceStateName
	Subnet    string
	Addresses []netip.Addr
}

// Launch starts an instance. The id of a terminated one may be used again.
func (f *Fake) Launch(i Instance) (Instance, error) {
	if old, exists := f.Instance(i.ID); exists && old.State != types.InstanceStateNameTerminated {
		return Instance{}, fmt.Errorf("instance %s already exists", i.ID)
	}
	addresses, err := f.AssignAddresses(i.VPC, i.Zone)
	if err != nil {
		return Instance{}, fmt.Errorf("instance %s: %w", i.ID, err)
	}
	i.State, i.Addresses, i.Subnet = types.InstanceStateNameRunning, addresses, f.poolOf(addresses[0]).ID
	f.putInstance(i)
	return i, nil
}

// SetState stops, starts or terminates an instance.
func (f *Fake) SetState(id string, state types.InstanceStateName) error {
	i, exists := f.Instance(id)
	switch {
	case !exists:
		return fmt.Errorf("there is no instance %s", id)
	case i.State == state:
		return nil
	case i.State == types.InstanceStateNameTerminated:
		return fmt.Errorf("instance %s is terminated, and cannot come back", id)
	case state == types.InstanceStateNameTerminated:
		f.ReleaseAddresses(i.Addresses)
		i.Addresses = nil
	}
	i.State = state
	f.putInstance(i)
	return nil
}

func (f *Fake) putInstance(i Instance) {
	f.instances.put(f.kernel.Elapsed(), i.ID, i)
	f.tracef("instance %s in %s is %s", i.ID, i.Zone, i.State)
}

// Instance returns an instance, and whether it exists.
func (f *Fake) Instance(id string) (Instance, bool) { return f.instances[id].At(f.kernel.Elapsed()) }

// Instances lists the instances by id, terminated ones too.
func (f *Fake) Instances() []Instance { return f.instances.all(f.kernel.Elapsed()) }
