package wire

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/aws/smithy-go/encoding/xml"
)

// A dialect is what differs between AWS's two protocols of form requests and XML replies.
type dialect interface {
	// parameter and element name a field in requests and in replies.
	parameter(field reflect.StructField) string
	element(owner reflect.Type, field reflect.StructField) string
	// listParameter comes between a list's name and an index, unless it is "".
	listParameter() string
	listElement() string

	// The codes for a parameter that does not exist, and for a parameter with a wrong value.
	unknownParameter() string
	invalidParameter() string

	writeResult(root xml.Value, r reply, fields func(xml.Value))
	writeError(e *xml.Encoder, r reply, failure failure)
}

// awsQuery is the dialect of ELBv2 and STS, which names every field as the SDK does.
type awsQuery struct{}

func (awsQuery) parameter(field reflect.StructField) string               { return field.Name }
func (awsQuery) element(_ reflect.Type, field reflect.StructField) string { return field.Name }
func (awsQuery) listParameter() string                                    { return "member" }
func (awsQuery) listElement() string                                      { return "member" }
func (awsQuery) unknownParameter() string                                 { return "ValidationError" }
func (awsQuery) invalidParameter() string                                 { return "ValidationError" }

func (awsQuery) writeResult(root xml.Value, r reply, fields func(xml.Value)) {
	nest(root, r.action+"Result", fields)
	nest(root, "ResponseMetadata", func(v xml.Value) { text(v, "RequestId", r.id) })
}

func (awsQuery) writeError(e *xml.Encoder, r reply, f failure) {
	root := e.RootElement(start("ErrorResponse", r.namespace))
	defer root.Close()
	blame := "Sender"
	if f.status >= 500 {
		blame = "Receiver"
	}
	nest(root, "Error", func(v xml.Value) {
		text(v, "Type", blame)
		text(v, "Code", f.code)
		text(v, "Message", f.message)
	})
	text(root, "RequestId", r.id)
}

// ec2Query is EC2's dialect.
type ec2Query struct{}

// ec2Elements lists the irregular names among the fields that the fake fills, as
// Field or as Type.Field. The others only begin in lower case.
var ec2Elements = map[string]string{
	"Vpcs": "vpcSet", "Subnets": "subnetSet", "Reservations": "reservationSet", "Tags": "tagSet",
	"Reservation.Instances": "instancesSet", "Instance.State": "instanceState", "InstanceTypes": "instanceTypeSet",
	"NetworkInterfaces": "networkInterfaceSet", "Groups": "groupSet", "Ipv4Prefixes": "ipv4PrefixSet",
	"PrivateIpAddresses": "privateIpAddressesSet", "Ipv6Addresses": "ipv6AddressesSet",
	"AssignedPrivateIpAddresses": "assignedPrivateIpAddressesSet", "AssignedIpv4Prefixes": "assignedIpv4PrefixSet",
	"SecurityGroups": "securityGroupInfo", "UserIdGroupPairs": "groups",
}

// ec2Lists has the lists in requests whose name is not the field's name without its final s.
var ec2Lists = map[string]string{
	"Groups": "SecurityGroupId", "PrivateIpAddresses": "PrivateIpAddress", "Ipv4Prefixes": "Ipv4Prefix",
	"IpPermissions": "IpPermissions", "IpRanges": "IpRanges", "Ipv6Ranges": "Ipv6Ranges", "PrefixListIds": "PrefixListIds", "UserIdGroupPairs": "Groups",
}

// parameter names a list by what it holds: Filter.1, not Filters.1.
func (ec2Query) parameter(field reflect.StructField) string {
	if field.Type.Kind() == reflect.Slice {
		return cmp.Or(ec2Lists[field.Name], strings.TrimSuffix(field.Name, "s"))
	}
	return field.Name
}

func (ec2Query) element(owner reflect.Type, field reflect.StructField) string {
	name := field.Name
	return cmp.Or(ec2Elements[owner.Name()+"."+name], ec2Elements[name], strings.ToLower(name[:1])+name[1:])
}

func (ec2Query) listParameter() string    { return "" }
func (ec2Query) listElement() string      { return "item" }
func (ec2Query) unknownParameter() string { return "UnknownParameter" }
func (ec2Query) invalidParameter() string { return "InvalidParameterValue" }

func (ec2Query) writeResult(root xml.Value, r reply, fields func(xml.Value)) {
	text(root, "requestId", r.id)
	fields(root)
}

func (ec2Query) writeError(e *xml.Encoder, r reply, f failure) {
	root := e.RootElement(start("Response", ""))
	defer root.Close()
	nest(root, "Errors", func(all xml.Value) {
		nest(all, "Error", func(v xml.Value) {
			text(v, "Code", f.code)
			text(v, "Message", f.message)
		})
	})
	text(root, "RequestID", r.id)
}
