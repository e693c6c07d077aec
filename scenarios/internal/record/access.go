package record

import "fmt"

// A SecurityGroupRule is an inbound rule. All but its description identify it.
type SecurityGroupRule struct {
	Group       string `json:"group" jsonschema:"required" jsonschema_description:"The id of the security group that it is in."`
	Protocol    string `json:"protocol,omitempty" jsonschema_description:"tcp, udp, icmp, icmpv6, a protocol's number, or -1 for all. Default tcp."`
	FromPort    int32  `json:"fromPort" jsonschema:"minimum=-1,maximum=65535"`
	ToPort      *int32 `json:"toPort,omitempty" jsonschema:"minimum=-1,maximum=65535" jsonschema_description:"Default: fromPort."`
	Source      string `json:"source" jsonschema:"required" jsonschema_description:"A CIDR block, or the id of a security group."`
	Description string `json:"description,omitempty"`
}

// A Role says who may assume an IAM role. One with no record trusts anyone.
type Role struct {
	Name       string `json:"name" jsonschema:"required" jsonschema_description:"The role's ARN."`
	ExternalID string `json:"externalId,omitempty" jsonschema_description:"What a request must come with."`
	Denied     bool   `json:"denied" jsonschema_description:"Refuses every request. Sessions that have begun go on."`
}

// Describe implements [Record].
func (r *SecurityGroupRule) Describe() string {
	return fmt.Sprintf("SecurityGroupRule %s %d-%d from %s in %s", r.Protocol, r.FromPort, *r.ToPort, r.Source, r.Group)
}

// RecordName implements [Named].
func (r *Role) RecordName() string { return r.Name }

// Describe implements [Record].
func (r *Role) Describe() string { return "Role " + r.Name }
