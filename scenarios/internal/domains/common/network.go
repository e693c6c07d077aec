package common

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A VPC is a network. The cluster's VPC exists from the start.
type VPC struct {
	Name  string            `json:"name" jsonschema:"required" jsonschema_description:"The VPC's id."`
	CIDRs []netip.Prefix    `json:"cidrs" jsonschema:"required"`
	Tags  map[string]string `json:"tags,omitempty"`
}

var vpcKind = world.NewKind(listVPCs, world.KindSpec[VPC]{Put: putVPC})

func listVPCs(w *world.World) []*VPC {
	return world.Map(w.EC2.VPCs(), func(v ec2.VPC) *VPC { return &VPC{Name: v.ID, CIDRs: v.Blocks, Tags: maps.Clone(v.Tags)} })
}

func putVPC(w world.Edit, r *VPC) error {
	old, _ := w.EC2.VPC(r.Name)
	if i := slices.IndexFunc(old.Blocks, func(b netip.Prefix) bool { return !slices.Contains(r.CIDRs, b) }); i >= 0 {
		return fmt.Errorf("VPC %s has the block %s, which cannot be taken away; list it in cidrs", r.Name, old.Blocks[i])
	}
	w.EC2.PutVPC(ec2.VPC{ID: r.Name, Blocks: r.CIDRs, Tags: r.Tags})
	return nil
}

// A Subnet is a block of the cluster's VPC.
type Subnet struct {
	Name string       `json:"name" jsonschema:"required" jsonschema_description:"The subnet's id."`
	CIDR netip.Prefix `json:"cidr,omitzero" jsonschema_description:"A block outside the VPC's is added to the VPC."`
	Zone string       `json:"zone,omitempty" jsonschema:"enum=us-west-2a,enum=us-west-2b,enum=us-west-2c" jsonschema_description:"Default us-west-2a."`
}

var subnetKind = world.NewKind(listSubnets, world.KindSpec[Subnet]{
	Put:    putSubnet,
	Delete: func(w world.Edit, r *Subnet) error { return w.EC2.DeleteSubnet(r.Name) },
})

func listSubnets(w *world.World) []*Subnet {
	return world.Map(w.EC2.Subnets(), func(s ec2.Subnet) *Subnet { return &Subnet{Name: s.ID, CIDR: s.Block, Zone: s.Zone} })
}

func putSubnet(w world.Edit, r *Subnet) error {
	if !r.CIDR.IsValid() {
		return fmt.Errorf("subnet %s needs a cidr", r.Name)
	}
	return w.EC2.PutSubnet(ec2.Subnet{ID: r.Name, VPC: record.ClusterVPC, Zone: cmp.Or(r.Zone, world.Zones[0]), Block: r.CIDR})
}

// An AvailabilityZone is a zone of the region, as EC2's API sees it.
type AvailabilityZone struct {
	Name      string `json:"name" jsonschema:"required,enum=us-west-2a,enum=us-west-2b,enum=us-west-2c"`
	Disrupted bool   `json:"disrupted" jsonschema_description:"DescribeInstances fails, unless it names instances and all are in other zones."`
}

var availabilityZoneKind = world.NewKind(listZones, world.KindSpec[AvailabilityZone]{Put: putZone})

func listZones(w *world.World) []*AvailabilityZone {
	return world.Map(world.Zones, func(name string) *AvailabilityZone {
		return &AvailabilityZone{Name: name, Disrupted: w.EC2.Disrupted(name)}
	})
}

func putZone(w world.Edit, r *AvailabilityZone) error {
	w.EC2.SetDisrupted(r.Name, r.Disrupted)
	return nil
}

// A NetworkInterface is an ENI. Each instance has a primary interface.
type NetworkInterface struct {
	Name           string            `json:"name" jsonschema:"required" jsonschema_description:"The interface's id."`
	Type           string            `json:"type,omitempty" jsonschema:"enum=interface,enum=trunk,enum=branch"`
	Status         string            `json:"status,omitempty" jsonschema:"enum=available,enum=attaching,enum=in-use,enum=detaching" jsonschema_description:"Default available, or in-use if it has an instance or a trunk."`
	Subnet         string            `json:"subnet,omitempty" jsonschema_description:"Default subnet-a."`
	Address        netip.Addr        `json:"address,omitzero" jsonschema_description:"The primary IPv4 address. Default: a free one."`
	SecurityGroups []string          `json:"securityGroups,omitempty"`
	Description    string            `json:"description,omitempty"`
	Tags           map[string]string `json:"tags,omitempty"`

	Instance            string `json:"instance,omitempty" jsonschema_description:"The instance that it is attached to."`
	DeleteOnTermination bool   `json:"deleteOnTermination"`
	Trunk               string `json:"trunk,omitempty" jsonschema_description:"The trunk that it is a branch of."`
	VLAN                int    `json:"vlan,omitempty" jsonschema:"minimum=1,maximum=4094" jsonschema_description:"Its id on that trunk."`

	SecondaryAddresses int    `json:"secondaryAddresses" jsonschema:"readOnly=true" jsonschema_description:"How many it has."`
	Prefixes           int    `json:"prefixes" jsonschema:"readOnly=true" jsonschema_description:"How many it has."`
	Node               string `json:"node,omitempty" jsonschema:"readOnly=true" jsonschema_description:"The node that it, or its trunk, is attached to."`
	record.PodHolder
}

// Describe implements [record.Describer].
func (r *NetworkInterface) Describe() string {
	return fmt.Sprintf("NetworkInterface %s at %s%s", r.Name, r.Address, r.PodSuffix())
}

var networkInterfaceKind = world.NewKind(listInterfaces, world.KindSpec[NetworkInterface]{
	Put:      putInterface,
	Delete:   func(w world.Edit, r *NetworkInterface) error { return w.EC2.RemoveInterface(r.Name) },
	Revision: func(w *world.World) int64 { return w.EC2.Revision() + w.HolderRevision() },
})

func listInterfaces(w *world.World) []*NetworkInterface {
	return world.Map(w.EC2.Interfaces(), func(i ec2.Interface) *NetworkInterface {
		r := &NetworkInterface{
			Name: i.ID, Type: string(i.Type), Status: string(i.Status), Subnet: i.Subnet, Address: i.Addresses[0],
			SecurityGroups: slices.Clone(i.Groups), Description: i.Description, Tags: maps.Clone(i.Tags),
			Instance: i.Attachment.Instance, DeleteOnTermination: i.Attachment.DeleteOnTermination,
			Trunk: i.Association.Trunk, VLAN: i.Association.VLAN, Node: w.NodeOf(w.InstanceOf(i)),
		}
		for _, block := range i.Assigned {
			if block.IsSingleIP() {
				r.SecondaryAddresses++
			} else {
				r.Prefixes++
			}
		}
		r.PodHolder = record.HeldBy(w.Cluster.Holder(r.Address, 0))
		return r
	})
}

func putInterface(w world.Edit, r *NetworkInterface) error {
	gives := func(name string) bool { return w.Fields.TextAt(name) != "" && w.Fields.Get(name).Kind != document.Null }
	i := ec2.Interface{
		ID: r.Name, Type: types.NetworkInterfaceType(r.Type), Status: types.NetworkInterfaceStatus(r.Status), Subnet: cmp.Or(r.Subnet, "subnet-a"),
		Groups: r.SecurityGroups, Description: r.Description, Tags: r.Tags,
		Attachment:  ec2.Attachment{Instance: r.Instance, DeleteOnTermination: r.DeleteOnTermination},
		Association: ec2.Association{Trunk: r.Trunk, VLAN: r.VLAN},
	}
	if r.Address.IsValid() {
		i.Addresses = []netip.Addr{r.Address}
	}
	transitional := i.Status == types.NetworkInterfaceStatusAttaching || i.Status == types.NetworkInterfaceStatusDetaching
	switch {
	case gives("vlan") && r.Trunk == "", gives("deleteOnTermination") && r.DeleteOnTermination && r.Instance == "", r.Trunk != "" && r.Instance != "":
		return fmt.Errorf("interface %s takes either instance, with deleteOnTermination, or trunk and vlan", r.Name)
	case gives("status") && r.Status == "available" && (gives("instance") || gives("trunk")):
		return fmt.Errorf("interface %s cannot be available, and have an instance or a trunk; leave out one of them", r.Name)
	case gives("status") && transitional:
		return fmt.Errorf("interface %s cannot be made %s; choose available or in-use", r.Name, r.Status)
	case gives("status") || transitional:
	case r.Instance+r.Trunk != "":
		i.Status = types.NetworkInterfaceStatusInUse
	case cmp.Or(w.Fields.Get("instance"), w.Fields.Get("trunk")) != nil: // The step has detached it.
		i.Status = types.NetworkInterfaceStatusAvailable
	}
	return w.EC2.PutInterface(i)
}
