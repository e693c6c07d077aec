package record

import (
	"fmt"
	"net/netip"
)

// A SecurityGroup is a group of the cluster's VPC.
type SecurityGroup struct {
	Name string            `json:"name" jsonschema:"required" jsonschema_description:"The group's id."`
	Tags map[string]string `json:"tags,omitempty"`
}

// A NetworkInterface is an ENI. Each instance has a primary one.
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
	Pod                string `json:"pod,omitempty" jsonschema:"readOnly=true" jsonschema_description:"The pod that holds its primary address now."`

	Holder Subject `json:"-"`
}

// An InstanceType is the limits of a kind of machine, as EC2 enforces them.
type InstanceType struct {
	Name       string `json:"name" jsonschema:"required"`
	Interfaces int    `json:"interfaces,omitempty" jsonschema:"minimum=1,maximum=100" jsonschema_description:"Default: what is usual for its size."`
	Addresses  int    `json:"addresses,omitempty" jsonschema:"minimum=1,maximum=100" jsonschema_description:"Per interface, with the primary one."`
	Branches   *int   `json:"branches,omitempty" jsonschema:"minimum=0,maximum=4094" jsonschema_description:"0 if it takes no trunk. Default: the built-in table's."`
	Nitro      *bool  `json:"nitro,omitempty"`
}

// A Quota is one of the account's limits in EC2.
type Quota struct {
	Name  string `json:"name" jsonschema:"required,enum=network-interfaces,enum=groups-per-interface,enum=rules-per-group,enum=lattice-services,enum=lattice-target-groups,enum=lattice-listeners,enum=lattice-rules,enum=lattice-groups-per-service,enum=lattice-targets"`
	Limit int    `json:"limit,omitempty" jsonschema:"minimum=1" jsonschema_description:"Default 5000 interfaces, 5 groups and 60 rules."`
}

// RecordName implements [Named].
func (r *SecurityGroup) RecordName() string { return r.Name }

// Describe implements [Record].
func (r *SecurityGroup) Describe() string { return "SecurityGroup " + r.Name }

// RecordName implements [Named].
func (r *NetworkInterface) RecordName() string { return r.Name }

// About implements [About].
func (r *NetworkInterface) About() Subject { return r.Holder }

// Describe implements [Record].
func (r *NetworkInterface) Describe() string {
	text := fmt.Sprintf("NetworkInterface %s at %s", r.Name, r.Address)
	if r.Pod != "" {
		text += " (pod " + r.Pod + ")"
	}
	return text
}

// RecordName implements [Named].
func (r *InstanceType) RecordName() string { return r.Name }

// Describe implements [Record].
func (r *InstanceType) Describe() string { return "InstanceType " + r.Name }

// RecordName implements [Named].
func (r *Quota) RecordName() string { return r.Name }

// Describe implements [Record].
func (r *Quota) Describe() string { return "Quota " + r.Name }
