package ec2

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// An Instance is a machine.
type Instance struct {
	ID, VPC, Zone string
	Type          types.InstanceType
	// Groups are the security groups of its primary interface.
	Groups []string
	// Managed says that AWS runs it, as in EKS Auto Mode. A read without ids then shows neither
	// it nor its primary interface, unless it sets IncludeManagedResources.
	Managed bool
	// PrefixDelegation says that its pods' IPv4 addresses come from prefixes.
	PrefixDelegation bool

	// These are set by the fake.
	State     types.InstanceStateName
	Subnet    string
	Addresses []netip.Addr
}

// Launch starts an instance, even if the quota of interfaces is used up. The id of a terminated one may be used again.
func (f *Fake) Launch(i Instance) (Instance, error) {
	if old, exists := f.Instance(i.ID); exists && old.State != types.InstanceStateNameTerminated {
		return Instance{}, fmt.Errorf("instance %s already exists", i.ID)
	}
	addresses, err := f.AssignAddresses(i.VPC, i.Zone)
	if err != nil {
		return Instance{}, fmt.Errorf("instance %s: %w", i.ID, err)
	}
	i.State = types.InstanceStateNameRunning
	i.Addresses = addresses
	i.Subnet = f.poolOf(addresses[0]).ID
	f.types[string(i.Type)] = f.InstanceType(string(i.Type))
	f.putInstance(i)
	primary := Interface{
		ID: f.newID("eni"), VPC: i.VPC, Subnet: i.Subnet, Zone: i.Zone, Groups: slices.Clone(i.Groups), Addresses: addresses,
		Type: types.NetworkInterfaceTypeInterface, Status: types.NetworkInterfaceStatusInUse, Managed: i.Managed,
	}
	primary.Attachment = Attachment{ID: f.newLinkID("eni-attach", primary), Instance: i.ID, DeleteOnTermination: true}
	f.save(primary)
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
		i.Addresses = nil
	}
	i.State = state
	f.putInstance(i)
	if state == types.InstanceStateNameTerminated {
		f.detachAll(id)
	}
	return nil
}

// detachAll deletes a terminated instance's interfaces, or leaves them available.
func (f *Fake) detachAll(instance string) {
	for _, i := range f.AttachedTo(instance) {
		if i.Attachment.DeleteOnTermination {
			f.deleteInterface(i)
		} else {
			f.save(i.detached())
		}
	}
}

func (f *Fake) putInstance(i Instance) {
	f.instances.put(f.kernel.Elapsed(), i.ID, i)
	f.changed("instance %s in %s is %s", i.ID, i.Zone, i.State)
}

// Instance returns an instance, and whether it exists.
func (f *Fake) Instance(id string) (Instance, bool) { return f.instances[id].At(f.kernel.Elapsed()) }

// Instances lists the instances by id, terminated ones too.
func (f *Fake) Instances() []Instance { return f.instances.all(f.kernel.Elapsed()) }
