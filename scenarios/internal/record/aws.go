package record

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
)

// An Instance is a machine of a NodeGroup.
type Instance struct {
	Name     string `json:"name" jsonschema:"required" jsonschema_description:"The instance's id, which is its Node's name unless it replaces another."`
	State    string `json:"state,omitempty" jsonschema:"enum=running,enum=stopped,enum=terminated"`
	Node     string `json:"node,omitempty" jsonschema:"readOnly=true"`
	Zone     string `json:"zone,omitempty" jsonschema:"readOnly=true"`
	CutOff   bool   `json:"cutOff,omitempty" jsonschema_description:"It cannot reach the API server, while its pods go on serving."`
	Replaces string `json:"replaces,omitempty" jsonschema_description:"Launches this instance in the place of another, which is terminated. Its Node has the old one's name."`
}

// A VPC is a network. The cluster's exists from the start.
type VPC struct {
	Name  string            `json:"name" jsonschema:"required" jsonschema_description:"The VPC's id."`
	CIDRs []netip.Prefix    `json:"cidrs" jsonschema:"required"`
	Tags  map[string]string `json:"tags,omitempty"`
}

// A Subnet is a block of the cluster's VPC.
type Subnet struct {
	Name string       `json:"name" jsonschema:"required" jsonschema_description:"The subnet's id."`
	CIDR netip.Prefix `json:"cidr,omitzero" jsonschema_description:"A block outside the VPC's is added to the VPC."`
	Zone string       `json:"zone,omitempty" jsonschema:"enum=us-west-2a,enum=us-west-2b,enum=us-west-2c" jsonschema_description:"Default us-west-2a."`
}

// An AvailabilityZone is a zone of the region, as EC2's API sees it.
type AvailabilityZone struct {
	Name      string `json:"name" jsonschema:"required,enum=us-west-2a,enum=us-west-2b,enum=us-west-2c"`
	Disrupted bool   `json:"disrupted" jsonschema_description:"DescribeInstances fails, unless it names instances and all are in other zones."`
}

// RecordName implements [Named].
func (r *AvailabilityZone) RecordName() string { return r.Name }

// Describe implements [Record].
func (r *AvailabilityZone) Describe() string { return "AvailabilityZone " + r.Name }

// A TargetGroup is an ELBv2 target group, with the balancer that uses it.
type TargetGroup struct {
	Name          string `json:"name" jsonschema:"required"`
	ARN           string `json:"arn,omitempty" jsonschema_description:"Default: made from the name."`
	Type          string `json:"type,omitempty" jsonschema:"enum=ip,enum=instance"`
	Balancer      string `json:"balancer,omitempty" jsonschema:"enum=alb,enum=nlb,enum=none"`
	IPAddressType string `json:"ipAddressType,omitempty" jsonschema:"enum=ipv4,enum=ipv6"`
	Protocol      string `json:"protocol,omitempty" jsonschema:"enum=HTTP,enum=HTTPS,enum=TCP,enum=TLS,enum=UDP,enum=TCP_UDP,enum=QUIC,enum=TCP_QUIC"`
	VPC           string `json:"vpc,omitempty" jsonschema_description:"Default: the cluster's."`
	Account       string `json:"account,omitempty" jsonschema_description:"The only account whose calls see it. Default: any."`
	CrossZone     *bool  `json:"crossZone,omitempty" jsonschema_description:"Default true; nlb false."`

	HealthCheck              HealthCheck `json:"healthCheck,omitzero"`
	RegistrationDelay        *Duration   `json:"registrationDelay,omitempty" jsonschema_description:"Before a new target's checks begin. Default 10s; nlb 120s."`
	DeregistrationDelay      *Duration   `json:"deregistrationDelay,omitempty" jsonschema_description:"How long a target is draining. Default 300s."`
	PropagationDelay         *Duration   `json:"propagationDelay,omitempty" jsonschema_description:"How long a deregistered target still gets new requests. Default 15s; nlb 120s."`
	UnhealthyDelay           *Duration   `json:"unhealthyDelay,omitempty" jsonschema_description:"How long a healthy target that turns unhealthy still gets new requests. Default 0s; nlb 30s."`
	KeepUnhealthyConnections bool        `json:"keepUnhealthyConnections,omitempty" jsonschema_description:"A healthy target that fails its checks is unhealthy.draining at first."`
	UnhealthyDraining        *Duration   `json:"unhealthyDraining,omitempty" jsonschema_description:"For how long, with keepUnhealthyConnections. Default 300s."`
	MaxTargets               int         `json:"maxTargets,omitempty" jsonschema:"minimum=1" jsonschema_description:"The quota, in the group and in each zone. Default 1000; nlb 500 a zone."`
}

// A HealthCheck is how a group's targets are checked.
type HealthCheck struct {
	Enabled            *bool     `json:"enabled,omitempty"`
	Interval           *Duration `json:"interval,omitempty" jsonschema_description:"From 5s to 300s. Default 30s."`
	HealthyThreshold   int       `json:"healthyThreshold,omitempty" jsonschema:"minimum=2,maximum=10" jsonschema_description:"Passes to recover. Default 5."`
	UnhealthyThreshold int       `json:"unhealthyThreshold,omitempty" jsonschema:"minimum=2,maximum=10" jsonschema_description:"Default 2."`
	FirstCheck         *Duration `json:"firstCheck,omitempty" jsonschema_description:"From the end of registration to the first check. Default: within one interval, by the seed."`
	OfNode             bool      `json:"ofNode,omitempty" jsonschema_description:"An instance passes only while it has a ready endpoint of the Service, as at a healthCheckNodePort."`
	SlowRecovery       bool      `json:"slowRecovery,omitempty" jsonschema_description:"A target that has failed its first check needs healthyThreshold passes, not one."`
	Port               int32     `json:"port,omitempty" jsonschema:"minimum=1,maximum=65535" jsonschema_description:"The TCP port at which security groups must admit the checks. Default: checks come the way of the requests."`
}

// A Target is a member of a target group.
type Target struct {
	Group    string `json:"group" jsonschema:"required" jsonschema_description:"The target group's name."`
	ID       string `json:"id" jsonschema:"required" jsonschema_description:"An address, or an instance's id."`
	Port     int32  `json:"port,omitempty" jsonschema:"minimum=1,maximum=65535" jsonschema_description:"Default 80."`
	Zone     string `json:"zone,omitempty" jsonschema_description:"Needed for an address outside the VPC: a zone, or all."`
	ServerID string `json:"serverID,omitempty" jsonschema_description:"Needed in a QUIC group: 0x and 16 hexadecimal digits."`
	State    string `json:"state,omitempty" jsonschema:"readOnly=true,enum=initial,enum=healthy,enum=unhealthy,enum=unused,enum=draining,enum=unhealthy.draining,enum=unavailable"`
	Reason   string `json:"reason,omitempty" jsonschema:"readOnly=true,enum=Elb.RegistrationInProgress,enum=Elb.InitialHealthChecking,enum=Elb.InternalError,enum=Target.FailedHealthChecks,enum=Target.Timeout,enum=Target.ResponseCodeMismatch,enum=Target.NotRegistered,enum=Target.NotInUse,enum=Target.InvalidState,enum=Target.IpUnusable,enum=Target.DeregistrationInProgress,enum=Target.HealthCheckDisabled"`
	Pod      string `json:"pod,omitempty" jsonschema:"readOnly=true" jsonschema_description:"The pod that holds the address now."`

	Holder Subject `json:"-"`
}

// A RateLimit is one of the cloud's token buckets.
type RateLimit struct {
	Name      string  `json:"name" jsonschema:"required,enum=elbv2-account,enum=elbv2-registration,enum=elbv2-describe,enum=elbv2-mutating,enum=lattice,enum=ec2-describe,enum=ec2-AssignPrivateIpAddresses,enum=ec2-AssociateTrunkInterface,enum=ec2-AttachNetworkInterface,enum=ec2-AuthorizeSecurityGroupIngress,enum=ec2-CreateNetworkInterface,enum=ec2-CreateNetworkInterfacePermission,enum=ec2-DeleteNetworkInterface,enum=ec2-DetachNetworkInterface,enum=ec2-DisassociateTrunkInterface,enum=ec2-ModifyNetworkInterfaceAttribute,enum=ec2-RevokeSecurityGroupIngress,enum=ec2-UnassignPrivateIpAddresses,enum=ec2-UpdateSecurityGroupRuleDescriptionsIngress"`
	Burst     int     `json:"burst,omitempty" jsonschema:"minimum=1"`
	PerSecond float64 `json:"perSecond,omitempty" jsonschema:"minimum=0.001"`
}

// RecordName implements [Named].
func (r *Instance) RecordName() string { return r.Name }

// Describe implements [Record].
func (r *Instance) Describe() string { return "Instance " + r.Name }

// RecordName implements [Named].
func (r *VPC) RecordName() string { return r.Name }

// Describe implements [Record].
func (r *VPC) Describe() string { return "VPC " + r.Name }

// RecordName implements [Named].
func (r *Subnet) RecordName() string { return r.Name }

// Describe implements [Record].
func (r *Subnet) Describe() string { return "Subnet " + r.Name }

// RecordName implements [Named].
func (r *TargetGroup) RecordName() string { return r.Name }

// Describe implements [Record].
func (r *TargetGroup) Describe() string { return "TargetGroup " + r.Name }

// RecordName implements [Named].
func (r *RateLimit) RecordName() string { return r.Name }

// Describe implements [Record].
func (r *RateLimit) Describe() string { return "RateLimit " + r.Name }

// About implements [About].
func (r *Target) About() Subject { return r.Holder }

// Describe implements [Record].
func (r *Target) Describe() string {
	text := fmt.Sprintf("Target %s in %s", net.JoinHostPort(r.ID, strconv.Itoa(int(r.Port))), r.Group)
	if r.Pod != "" {
		text += " (pod " + r.Pod + ")"
	}
	return text
}
