package ec2

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// AllProtocols is the protocol of a rule that admits everything.
const AllProtocols = "-1"

const (
	tcp, udp, icmp, icmpv6 = "tcp", "udp", "icmp", "icmpv6"
	// anyPort stands for every port, or every ICMP type or code.
	anyPort        = -1
	maxDescription = 255
)

var (
	protocolNames    = map[int]string{1: icmp, 6: tcp, 17: udp, 58: icmpv6}
	validDescription = regexp.MustCompile(`^[a-zA-Z0-9 ._\-:/()#,@\[\]+=&;{}!$*]*$`)
)

// A Rule admits one source to the interfaces of a security group. All but its
// Description identify it.
type Rule struct {
	Group string
	// Protocol is tcp, udp, icmp, icmpv6, another protocol's number, or [AllProtocols].
	Protocol string
	// FromPort and ToPort are ICMP's type and code, and -1 for a protocol that has neither.
	FromPort, ToPort int32
	// Source is a CIDR block, or the id of a security group.
	Source      string
	Description string
}

func (r Rule) String() string {
	return fmt.Sprintf("%s %d-%d from %s in %s", r.Protocol, r.FromPort, r.ToPort, r.Source, r.Group)
}

// Compare orders rules by what identifies them.
func (r Rule) Compare(other Rule) int {
	return cmp.Or(cmp.Compare(r.Group, other.Group), cmp.Compare(r.Protocol, other.Protocol),
		cmp.Compare(r.FromPort, other.FromPort), cmp.Compare(r.ToPort, other.ToPort), cmp.Compare(r.Source, other.Source))
}

// Block returns the source, if it is a CIDR block.
func (r Rule) Block() (block netip.Prefix, isBlock bool) {
	if !strings.Contains(r.Source, "/") {
		return block, false
	}
	block, err := netip.ParsePrefix(r.Source)
	return block, err == nil
}

func (r Rule) hasPorts() bool { return slices.Contains([]string{tcp, udp, icmp, icmpv6}, r.Protocol) }

// canonical returns the rule as EC2 stores it, or the error with which EC2 would refuse it.
func (r Rule) canonical() (Rule, error) {
	r.Protocol = strings.ToLower(r.Protocol)
	if number, err := strconv.Atoi(r.Protocol); err == nil && number >= -1 && number <= 255 {
		r.Protocol = cmp.Or(protocolNames[number], strconv.Itoa(number))
	} else if !r.hasPorts() {
		return r, refuse(codeInvalid, "Invalid value '%s' for IP protocol: it must be tcp, udp, icmp, icmpv6, or a number from -1 to 255", r.Protocol)
	}
	if !r.hasPorts() {
		r.FromPort, r.ToPort = anyPort, anyPort
	}
	block, isBlock := r.Block()
	if isBlock {
		r.Source = block.Masked().String()
	} else if strings.Contains(r.Source, "/") {
		return r, malformedBlock(r.Source)
	}
	if len(r.Description) > maxDescription || !validDescription.MatchString(r.Description) || !isBlock && strings.Contains(r.Description, "&") {
		return r, refuse(codeInvalid, "Invalid rule description: it may have %d of a-z, A-Z, 0-9, spaces and ._-:/()#,@[]+=;{}!$*, and & if the source is a CIDR block", maxDescription)
	}
	return r, r.portRefusal()
}

func malformedBlock(text string) error {
	return refuse(codeInvalid, "CIDR block %s is malformed", text)
}

func (r Rule) portRefusal() error {
	switch r.Protocol {
	case tcp, udp:
		if r.FromPort < 0 || r.FromPort > r.ToPort || r.ToPort > 65535 {
			return refuse(codeInvalid, "Invalid port range %d-%d: %s needs two ports from 0 to 65535, the lower first", r.FromPort, r.ToPort, r.Protocol)
		}
	case icmp, icmpv6:
		if min(r.FromPort, r.ToPort) < anyPort || max(r.FromPort, r.ToPort) > 255 || r.FromPort == anyPort && r.ToPort != anyPort {
			return refuse(codeInvalid, "Invalid ICMP type %d and code %d: each is from -1 to 255, and all types need all codes", r.FromPort, r.ToPort)
		}
	}
	return nil
}
