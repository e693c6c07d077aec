package ec2

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/towtank/towtank/fakes/sim"
)

var (
	attachTime = sim.Range{Min: time.Second, Max: 5 * time.Second}
	detachTime = sim.Range{Min: 2 * time.Second, Max: 3 * time.Second}
)

// The id of an attachment or an association ends in ofInterface and the id of its interface, so it needs no index.
const ofInterface = "-of-"

// newLinkID returns an id for an interface's attachment or trunk association.
func (f *Fake) newLinkID(prefix string, i Interface) string {
	return f.newID(prefix) + ofInterface + i.ID
}

// interfaceOfLink returns the interface that an attachment or an association was made for.
func (f *Fake) interfaceOfLink(id *string) (Interface, bool) {
	_, owner, _ := strings.Cut(aws.ToString(id), ofInterface)
	return f.Interface(owner)
}

func noAttachment(id *string) error {
	return refuse("InvalidAttachmentID.NotFound", "The attachment ID '%s' does not exist", aws.ToString(id))
}

// attachRefusal returns why an interface cannot go to an instance's device, or nil.
func (f *Fake) attachRefusal(i Interface, instanceID string, device int) error {
	instance, exists := f.Instance(instanceID)
	limits := f.InstanceType(string(instance.Type))
	others := f.AttachedTo(instanceID)
	isTrunk := func(i Interface) bool { return i.Type == types.NetworkInterfaceTypeTrunk }
	switch {
	case !exists:
		return refuse("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", instanceID)
	case instance.State == types.InstanceStateNameTerminated:
		return refuse("IncorrectInstanceState", "The instance '%s' is not running or stopped", instanceID)
	case i.Status != types.NetworkInterfaceStatusAvailable:
		return inUse(i)
	case i.Zone != instance.Zone || i.VPC != instance.VPC:
		return refuse("InvalidParameterCombination", "You may not attach a network interface to an instance if they are not in the same availability zone")
	case len(others) >= limits.Interfaces:
		return refuse("AttachmentLimitExceeded", "Interface count %d exceeds the limit for %s", len(others)+1, limits.Name)
	case device < 0 || slices.ContainsFunc(others, func(other Interface) bool { return other.Attachment.DeviceIndex == device }):
		return refuse(codeInvalid, "Instance '%s' already has an interface attached at device index '%d'", instanceID, device)
	case isTrunk(i) && (limits.Branches == 0 || slices.ContainsFunc(others, isTrunk)):
		return refuse(codeInvalid, "Instance '%s' cannot take this trunk interface", instanceID)
	}
	return nil
}

// AttachNetworkInterface takes effect over some seconds.
func (f *Fake) AttachNetworkInterface(_ context.Context, in *sdk.AttachNetworkInterfaceInput, _ ...func(*sdk.Options)) (*sdk.AttachNetworkInterfaceOutput, error) {
	w := write[sdk.AttachNetworkInterfaceInput]{in, in.NetworkInterfaceId, in.DryRun, []string{"NetworkInterfaceId", "InstanceId", "DeviceIndex", "NetworkCardIndex"}}
	return sendForInterface(f, w, func(i Interface) (*sdk.AttachNetworkInterfaceOutput, error) {
		instance := aws.ToString(in.InstanceId)
		device := int(aws.ToInt32(in.DeviceIndex))
		if err := f.attachRefusal(i, instance, device); err != nil {
			return nil, err
		}
		if aws.ToInt32(in.NetworkCardIndex) != 0 {
			return nil, refuse(codeInvalid, "Instance '%s' has only network card 0", instance)
		}
		i.Status = types.NetworkInterfaceStatusAttaching
		i.Attachment = Attachment{ID: f.newLinkID("eni-attach", i), Instance: instance, DeviceIndex: device}
		f.transition(i, attachTime, func(i Interface) Interface {
			i.Status = types.NetworkInterfaceStatusInUse
			return i
		})
		return &sdk.AttachNetworkInterfaceOutput{AttachmentId: new(i.Attachment.ID), NetworkCardIndex: new(int32(0))}, nil
	})
}

// DetachNetworkInterface takes effect over some seconds.
func (f *Fake) DetachNetworkInterface(_ context.Context, in *sdk.DetachNetworkInterfaceInput, _ ...func(*sdk.Options)) (*sdk.DetachNetworkInterfaceOutput, error) {
	w := write[sdk.DetachNetworkInterfaceInput]{in, in.AttachmentId, in.DryRun, []string{"AttachmentId", "Force"}}
	return send(f, w, func() (*sdk.DetachNetworkInterfaceOutput, error) {
		i, exists := f.interfaceOfLink(in.AttachmentId)
		if !exists || i.Attachment.ID != *in.AttachmentId {
			return nil, noAttachment(in.AttachmentId)
		}
		if i.Attachment.DeviceIndex == 0 {
			return nil, refuse("OperationNotPermitted", "The network interface at device index 0 cannot be detached")
		}
		i.Status = types.NetworkInterfaceStatusDetaching
		f.transition(i, detachTime, Interface.detached)
		return &sdk.DetachNetworkInterfaceOutput{}, nil
	})
}

// transition saves an interface that is attaching or detaching. After a while it
// applies end, unless the status or the attachment has changed meanwhile.
func (f *Fake) transition(i Interface, takes sim.Range, end func(Interface) Interface) {
	f.save(i)
	f.kernel.Transition(f.kernel.Draw(takes), sim.Activity{What: string(i.Status), Subject: i.ID}, func() {
		if current, _ := f.Interface(i.ID); current.Status == i.Status && current.Attachment.ID == i.Attachment.ID {
			f.save(end(current))
		}
	})
}
