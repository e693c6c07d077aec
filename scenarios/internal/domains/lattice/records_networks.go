package lattice

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A ServiceNetwork is a VPC Lattice service network, which the cluster's VPC is in.
type ServiceNetwork struct {
	Name string            `json:"name" jsonschema:"required"`
	Tags map[string]string `json:"tags,omitempty"`
}

var networkKind = resourceKind(listNetworks, world.KindSpec[ServiceNetwork]{Put: putNetwork, NoPatch: true})

func listNetworks(w *world.World) (all []resource[ServiceNetwork]) {
	for _, n := range w.Lattice.ServiceNetworks() {
		r := &ServiceNetwork{Name: *n.Name, Tags: w.Lattice.Tags(*n.Arn)}
		all = append(all, removable(r, func() { w.Lattice.RemoveServiceNetwork(*n.Name) }))
	}
	return all
}

func putNetwork(w world.Edit, r *ServiceNetwork) error {
	err := w.Lattice.PutServiceNetwork(r.Name, record.ClusterVPC)
	if err != nil {
		return err
	}
	return w.Lattice.TagServiceNetwork(r.Name, r.Tags)
}

// A LatticeVPCAssociation puts the cluster's VPC into a service network.
type LatticeVPCAssociation struct {
	Network        string            `json:"network" jsonschema:"required" jsonschema_description:"The network's name."`
	SecurityGroups []string          `json:"securityGroups,omitempty"`
	Tags           map[string]string `json:"tags,omitempty"`
	Account        string            `json:"account,omitempty" jsonschema_description:"The one that made it. Default: the cluster's. Another's tags cannot be read."`
	ARN            string            `json:"arn,omitempty" jsonschema:"readOnly=true"`
	Status         string            `json:"status,omitempty" jsonschema:"readOnly=true,enum=ACTIVE,enum=CREATE_IN_PROGRESS,enum=UPDATE_IN_PROGRESS,enum=DELETE_IN_PROGRESS"`
}

// Describe implements [record.Describer].
func (r *LatticeVPCAssociation) Describe() string { return "LatticeVPCAssociation with " + r.Network }

var vpcAssociationKind = resourceKind(listVPCAssociations, world.KindSpec[LatticeVPCAssociation]{Put: putVPCAssociation, NoPatch: true})

func listVPCAssociations(w *world.World) (all []resource[LatticeVPCAssociation]) {
	for _, a := range w.Lattice.VPCAssociations() {
		if *a.VpcId != record.ClusterVPC {
			continue
		}
		r := &LatticeVPCAssociation{
			Network: *a.ServiceNetworkName, SecurityGroups: slices.Clone(a.SecurityGroupIds), Tags: w.Lattice.Tags(*a.Arn),
			Account: *a.CreatedBy, ARN: *a.Arn, Status: string(a.Status),
		}
		all = append(all, removable(r, func() { w.Lattice.RemoveVPCAssociation(a) }))
	}
	return all
}

func putVPCAssociation(w world.Edit, r *LatticeVPCAssociation) error {
	return w.Lattice.PutVPCAssociation(r.Network, record.ClusterVPC, lattice.VPCSettings{SecurityGroups: r.SecurityGroups, Tags: r.Tags, CreatedBy: r.Account})
}

// An AccessLogSubscription sends the access logs of a Lattice service, or of a network, to a destination.
type AccessLogSubscription struct {
	Service     string            `json:"service,omitempty" jsonschema_description:"The service's name. Give this or network."`
	Network     string            `json:"network,omitempty" jsonschema_description:"The network's name."`
	Destination string            `json:"destination" jsonschema:"required" jsonschema_description:"The ARN of a bucket, a log group or a delivery stream."`
	Tags        map[string]string `json:"tags,omitempty"`
	ARN         string            `json:"arn,omitempty" jsonschema:"readOnly=true"`
}

// Describe implements [record.Describer].
func (r *AccessLogSubscription) Describe() string {
	if r.Service == "" {
		return fmt.Sprintf("AccessLogSubscription of network %s to %s", r.Network, r.Destination)
	}
	return fmt.Sprintf("AccessLogSubscription of service %s to %s", r.Service, r.Destination)
}

var subscriptionKind = resourceKind(listSubscriptions, world.KindSpec[AccessLogSubscription]{Put: putSubscription, NoPatch: true})

func listSubscriptions(w *world.World) (all []resource[AccessLogSubscription]) {
	for _, s := range w.Lattice.Subscriptions() {
		r := &AccessLogSubscription{Destination: *s.DestinationArn, Tags: w.Lattice.Tags(*s.Arn), ARN: *s.Arn}
		if strings.HasPrefix(*s.ResourceId, "sn-") {
			r.Network = w.Lattice.LoggedName(s)
		} else {
			r.Service = w.Lattice.LoggedName(s)
		}
		all = append(all, removable(r, func() { w.Lattice.RemoveSubscription(s) }))
	}
	return all
}

func putSubscription(w world.Edit, r *AccessLogSubscription) error {
	if (r.Service == "") == (r.Network == "") {
		return errors.New("an AccessLogSubscription needs either service or network")
	}
	s, exists := w.Lattice.ServiceNamed(r.Service)
	if exists {
		return w.Lattice.PutSubscription(*s.Arn, r.Destination, r.Tags)
	}
	for _, n := range w.Lattice.ServiceNetworks() {
		if *n.Name == r.Network {
			return w.Lattice.PutSubscription(*n.Arn, r.Destination, r.Tags)
		}
	}
	return fmt.Errorf("%s%s does not exist in Lattice; apply it before its AccessLogSubscription", r.Service, r.Network)
}
