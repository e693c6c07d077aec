package ec2

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// PutInterface creates or changes an interface at once, as if someone other than the controller had.
//
// It reads ID, Subnet, Type, Description, Groups, Tags and, if given, the first of
// Addresses. With an Association's Trunk and VLAN it is a branch. Otherwise, if its
// Status is in-use, it is attached: to the Attachment's Instance, or to something that is not modelled.
func (f *Fake) PutInterface(want Interface) error {
	want.Status = cmp.Or(want.Status, types.NetworkInterfaceStatusAvailable)
	i, exists := f.Interface(want.ID)
	if exists && (want.Subnet != i.Subnet || len(want.Addresses) > 0 && want.Addresses[0] != i.Addresses[0]) {
		return fmt.Errorf("interface %s is at %s in %s, and cannot move; delete it first", i.ID, i.Addresses[0], i.Subnet)
	}
	p := f.pool(want.Subnet)
	if p == nil {
		return fmt.Errorf("interface %s: there is no subnet %s; apply a Subnet first", want.ID, want.Subnet)
	}
	i.ID = want.ID
	i.VPC, i.Subnet, i.Zone = p.VPC, p.ID, p.Zone
	i.Type = cmp.Or(want.Type, types.NetworkInterfaceTypeInterface)
	i.Description = want.Description
	i.Groups = slices.Clone(want.Groups)
	i.Tags = maps.Clone(want.Tags)
	i, err := f.linkedAs(i, want)
	if err := cmp.Or(err, f.GroupRefusal(i.VPC, i.Groups)); err != nil {
		return fmt.Errorf("interface %s: %w", i.ID, err)
	}
	switch free := p.free(f.kernel.Elapsed()); {
	case exists:
	case len(want.Addresses) > 0 && p.claim(want.Addresses[0]):
		i.Addresses = p.withIPv6(want.Addresses[0])
	case len(want.Addresses) > 0:
		return fmt.Errorf("interface %s: %s is not a free address of %s (%s)", i.ID, want.Addresses[0], p.ID, p.Block)
	case free == 0:
		return fmt.Errorf("interface %s: subnet %s has no free address", i.ID, p.ID)
	default:
		i.Addresses = p.takeDualStack()
	}
	f.save(i)
	return nil
}

// linkedAs returns i with the attachment or the association of want.
func (f *Fake) linkedAs(i, want Interface) (Interface, error) {
	instance := want.Attachment.Instance
	switch {
	case want.Status == i.Status && instance == i.Attachment.Instance && want.Association.Trunk == i.Association.Trunk && want.Association.VLAN == i.Association.VLAN:
		return i, nil
	case i.primary():
		return i, errPrimary
	case want.Status != types.NetworkInterfaceStatusInUse:
		return i.detached(), nil
	case want.Association.Trunk != "":
		trunk, err := f.existing(&want.Association.Trunk)
		if err != nil {
			return i, err
		}
		return f.associated(i.detached(), trunk, want.Association.VLAN)
	}
	i = i.detached()
	device := 1
	for _, other := range f.AttachedTo(instance) {
		if instance != "" && other.Attachment.DeviceIndex == device {
			device++
		}
	}
	if instance != "" {
		if err := f.attachRefusal(i, instance, device); err != nil {
			return i, err
		}
	}
	i.Status = want.Status
	i.Attachment = Attachment{ID: f.newLinkID("eni-attach", i), Instance: instance, DeviceIndex: device, DeleteOnTermination: want.Attachment.DeleteOnTermination}
	return i, nil
}

var errPrimary = errors.New("it is a primary interface, and goes only with its instance")

func (i Interface) primary() bool { return i.Attachment.ID != "" && i.Attachment.DeviceIndex == 0 }

// RemoveInterface deletes an interface, if there is one, at once and whatever uses it.
func (f *Fake) RemoveInterface(id string) error {
	if i, exists := f.Interface(id); i.primary() {
		return fmt.Errorf("interface %s: %w", id, errPrimary)
	} else if exists {
		f.deleteInterface(i)
	}
	return nil
}
