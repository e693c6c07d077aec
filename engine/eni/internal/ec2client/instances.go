package ec2client

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/util/sets"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/instances"
)

// An Instance is a snapshot of an EC2 instance and its interfaces. EC2's reads lag, so it may be older than ReadAt.
type Instance struct {
	ReadAt time.Time
	// Found is false if EC2 does not know the instance. Terminated includes shutting down.
	Found, Terminated bool
	Type              types.InstanceType
	Zone              string
	// Primary and Trunk are nil if there is none.
	Primary, Trunk *AttachedInterface
	// DeviceIndexes lists the device indexes in use, by network card.
	DeviceIndexes map[int32][]int32
	Branches      []Interface
}

// Ended reports whether the instance will never run a pod again.
func (i Instance) Ended() bool { return !i.Found || i.Terminated }

// An AttachedInterface is an interface as its instance shows it.
type AttachedInterface struct {
	Placement
	ID, AttachmentID, Description  string
	Attaching, DeleteOnTermination bool
	// Blocks holds the delegated prefixes, and each secondary address as a /32.
	Blocks []netip.Prefix
}

// A ReadResult is the snapshot of one instance. After an error, only its ReadAt counts.
type ReadResult struct {
	Instance
	Err error
}

// ReadInstance reads one instance and its branches.
func (c *Client) ReadInstance(ctx context.Context, id string) (Instance, error) {
	result := c.ReadInstances(ctx, []instances.Ref{{ID: id}})[id]
	return result.Instance, result.Err
}

// ReadInstances reads up to [MaxFilterValues] instances and their branches, with two requests. The results are by ID.
func (c *Client) ReadInstances(ctx context.Context, refs []instances.Ref) map[string]*ReadResult {
	readAt := c.env.Clock.Now()
	read := c.instances.Read(ctx, refs)
	results := make(map[string]*ReadResult, len(refs))
	byTrunk := map[string]*ReadResult{}
	for _, ref := range refs {
		result := &ReadResult{Instance: newInstance(read.Found[ref.ID], readAt)}
		results[ref.ID] = result
		if err := read.Failed[ref.ID]; err != nil {
			result.Err = fmt.Errorf("reading instance %s: %w", ref.ID, err)
		} else if result.Trunk != nil {
			byTrunk[result.Trunk.ID] = result
		}
	}
	if len(byTrunk) == 0 {
		return results
	}
	branches, err := c.Interfaces(ctx, Tagged(vpc.TrunkTag, slices.Sorted(maps.Keys(byTrunk))...))
	for _, branch := range branches {
		if result := byTrunk[branch.Tags[vpc.TrunkTag]]; result != nil {
			result.Branches = append(result.Branches, branch)
		}
	}
	for id, result := range results {
		if err != nil && result.Found {
			result.Err = fmt.Errorf("reading instance %s: %w", id, err)
		}
	}
	return results
}

func newInstance(from types.Instance, readAt time.Time) Instance {
	instance := Instance{ReadAt: readAt, Found: from.State != nil, Type: from.InstanceType, DeviceIndexes: map[int32][]int32{}}
	if from.State != nil {
		instance.Terminated = from.State.Name == types.InstanceStateNameTerminated || from.State.Name == types.InstanceStateNameShuttingDown
	}
	if from.Placement != nil {
		instance.Zone = aws.ToString(from.Placement.AvailabilityZone)
	}
	for _, i := range from.NetworkInterfaces {
		if i.Attachment == nil {
			continue
		}
		card := aws.ToInt32(i.Attachment.NetworkCardIndex)
		device := aws.ToInt32(i.Attachment.DeviceIndex)
		instance.DeviceIndexes[card] = append(instance.DeviceIndexes[card], device)
		switch {
		case i.Attachment.Status == types.AttachmentStatusDetached || i.Attachment.Status == types.AttachmentStatusDetaching:
		case aws.ToString(i.InterfaceType) == string(types.NetworkInterfaceTypeTrunk):
			instance.Trunk = newAttachedInterface(i)
		case card == 0 && device == 0:
			instance.Primary = newAttachedInterface(i)
		}
	}
	return instance
}

func newAttachedInterface(from types.InstanceNetworkInterface) *AttachedInterface {
	groups := sets.New[string]()
	for _, group := range from.Groups {
		groups.Insert(aws.ToString(group.GroupId))
	}
	i := &AttachedInterface{
		Placement:           Placement{Subnet: aws.ToString(from.SubnetId), Groups: sets.List(groups)},
		ID:                  aws.ToString(from.NetworkInterfaceId),
		AttachmentID:        aws.ToString(from.Attachment.AttachmentId),
		Description:         aws.ToString(from.Description),
		Attaching:           from.Attachment.Status != types.AttachmentStatusAttached,
		DeleteOnTermination: aws.ToBool(from.Attachment.DeleteOnTermination),
	}
	for _, address := range from.PrivateIpAddresses {
		if !aws.ToBool(address.Primary) {
			i.Blocks = appendBlock(i.Blocks, address.PrivateIpAddress)
		}
	}
	for _, prefix := range from.Ipv4Prefixes {
		i.Blocks = appendBlock(i.Blocks, prefix.Ipv4Prefix)
	}
	return i
}

// appendBlock parses an address or a prefix, and skips what is neither.
func appendBlock(blocks []netip.Prefix, text *string) []netip.Prefix {
	if address, err := netip.ParseAddr(aws.ToString(text)); err == nil {
		return append(blocks, netip.PrefixFrom(address, address.BitLen()))
	}
	if prefix, err := netip.ParsePrefix(aws.ToString(text)); err == nil {
		return append(blocks, prefix)
	}
	return blocks
}
