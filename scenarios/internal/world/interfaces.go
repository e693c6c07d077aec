package world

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
)

func securityGroupRecord(g ec2.SecurityGroup) record.Record {
	return &record.SecurityGroup{Name: g.ID, Tags: maps.Clone(g.Tags)}
}

func (w *World) putSecurityGroup(r *record.SecurityGroup) {
	if slices.ContainsFunc(w.EC2.SecurityGroups(), func(g ec2.SecurityGroup) bool { return g.ID == r.Name && !maps.Equal(g.Tags, r.Tags) }) {
		w.editedAt[r.Name] = w.Kernel.Elapsed()
	}
	w.EC2.PutSecurityGroup(ec2.SecurityGroup{ID: r.Name, VPC: record.ClusterVPC, Tags: r.Tags})
}

// InstanceOf returns the instance that an interface, or its trunk, is attached to, or "".
func (w *World) InstanceOf(i ec2.Interface) string {
	trunk, _ := w.EC2.Interface(i.Association.Trunk)
	return cmp.Or(i.Attachment.Instance, trunk.Attachment.Instance)
}

func (w *World) interfaceRecord(i ec2.Interface) record.Record {
	r := &record.NetworkInterface{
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
	if pod := w.Cluster.Holder(r.Address, 0); pod != nil {
		r.Pod, r.Holder = pod.Name, record.Subject{Namespace: pod.Namespace, Labels: pod.Labels}
	}
	return r
}

func (w *World) putInterface(r *record.NetworkInterface, fields *document.Node) error {
	gives := func(name string) bool { return fields.TextAt(name) != "" && fields.Get(name).Kind != document.Null }
	i := ec2.Interface{
		ID: r.Name, Type: types.NetworkInterfaceType(r.Type), Status: types.NetworkInterfaceStatus(r.Status), Subnet: cmp.Or(r.Subnet, "subnet-a"),
		Groups: r.SecurityGroups, Description: r.Description, Tags: r.Tags,
		Attachment:  ec2.Attachment{Instance: r.Instance, DeleteOnTermination: r.DeleteOnTermination},
		Association: ec2.Association{Trunk: r.Trunk, VLAN: r.VLAN},
	}
	if r.Address.IsValid() {
		i.Addresses = []netip.Addr{r.Address}
	}
	switch passing := i.Status == types.NetworkInterfaceStatusAttaching || i.Status == types.NetworkInterfaceStatusDetaching; {
	case gives("vlan") && r.Trunk == "", gives("deleteOnTermination") && r.DeleteOnTermination && r.Instance == "", r.Trunk != "" && r.Instance != "":
		return fmt.Errorf("interface %s takes either instance, with deleteOnTermination, or trunk and vlan", r.Name)
	case gives("status") && r.Status == "available" && (gives("instance") || gives("trunk")):
		return fmt.Errorf("interface %s cannot be available, and have an instance or a trunk; leave out one of them", r.Name)
	case gives("status") && passing:
		return fmt.Errorf("interface %s cannot be made %s; choose available or in-use", r.Name, r.Status)
	case gives("status") || passing:
	case r.Instance+r.Trunk != "":
		i.Status = types.NetworkInterfaceStatusInUse
	case cmp.Or(fields.Get("instance"), fields.Get("trunk")) != nil: // It has been taken off.
		i.Status = types.NetworkInterfaceStatusAvailable
	}
	return w.EC2.PutInterface(i)
}
