package securitygroup

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

const maxPort = 65535

type groupID string

// A protocol is spelt as EC2 spells it.
type protocol string

const (
	tcp protocol = "tcp"
	udp protocol = "udp"
)

// A source is a security group or a CIDR block.
type source struct {
	group groupID
	block netip.Prefix
}

// anySource stands for a source that is not known. It is never sent to EC2.
func anySource() source { return source{group: "*"} }

func (s source) overlaps(other source) bool {
	return s == other || s == anySource() || other == anySource() || s.block.Overlaps(other.block)
}

func (s source) contains(other source) bool {
	return s == other || s == anySource() || s.block.Overlaps(other.block) && s.block.Bits() <= other.block.Bits()
}

func (s source) String() string {
	if s.group != "" {
		return string(s.group)
	}
	return s.block.String()
}

// A rule is an ingress rule without its description. EC2 identifies rules by these fields.
type rule struct {
	protocol protocol
	from, to int32
	source   source
}

func (r rule) String() string {
	if r.from == r.to {
		return fmt.Sprintf("%s %d from %s", r.protocol, r.from, r.source)
	}
	return fmt.Sprintf("%s %d-%d from %s", r.protocol, r.from, r.to, r.source)
}

func (r rule) compare(other rule) int {
	return cmp.Or(cmp.Compare(r.source.group, other.source.group), r.source.block.Compare(other.source.block),
		cmp.Compare(r.protocol, other.protocol), cmp.Compare(r.from, other.from), cmp.Compare(r.to, other.to))
}

// overlaps reports whether both rules allow some packet.
func (r rule) overlaps(other rule) bool {
	return r.protocol == other.protocol && r.from <= other.to && other.from <= r.to && r.source.overlaps(other.source)
}

// covers reports whether r allows every packet that the other does.
func (r rule) covers(other rule) bool {
	return r.overlaps(other) && r.from <= other.from && other.to <= r.to && r.source.contains(other.source)
}

// uncovered returns the rules that are not covered by any rule in the second list.
func uncovered(rules, by []rule) []rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r rule) bool {
		return slices.ContainsFunc(by, func(other rule) bool { return other.covers(r) })
	})
}

func sorted[V any](rules map[rule]V) []rule {
	return slices.SortedFunc(maps.Keys(rules), rule.compare)
}

// desiredRules maps each rule that a group should have to the requested rules that it serves.
type desiredRules map[rule][]rule

// merge joins the ports of each source group and protocol into one range, which saves the group's rule quota.
func merge(requested sets.Set[rule], unmerged bool) desiredRules {
	buckets := map[rule][]rule{}
	for _, r := range sorted(requested) {
		key := r
		if r.source.group != "" && !unmerged {
			key = rule{protocol: r.protocol, source: r.source}
		}
		buckets[key] = append(buckets[key], r)
	}
	desired := desiredRules{}
	for _, served := range buckets {
		merged := served[0]
		for _, r := range served {
			merged.to = max(merged.to, r.to)
		}
		desired[merged] = served
	}
	return desired
}

// A portResolver returns the port range that a port name stands for.
type portResolver func(name string) (from, to int32, err error)

// possibleRules returns all rules that a spec could request when its targets are not known: a named port may be any port.
func possibleRules(spec *v1beta1.Networking) []rule {
	rules, _ := requestedRules(spec, func(string) (from, to int32, err error) { return 0, maxPort, nil })
	return rules
}

// requestedRules returns a rule for each source and port of a spec. It skips invalid entries,
// which could otherwise break a merged range that other bindings share, and returns the first one's error.
func requestedRules(spec *v1beta1.Networking, resolve portResolver) (rules []rule, firstErr error) {
	if spec == nil {
		return nil, nil
	}
	for _, ingress := range spec.Ingress {
		for _, peer := range ingress.From {
			from, peerErr := sourceOf(peer)
			for _, port := range ingress.Ports {
				r, portErr := ruleFor(from, port, resolve)
				if peerErr == nil && portErr == nil {
					rules = append(rules, r)
				}
				firstErr = cmp.Or(firstErr, peerErr, portErr)
			}
		}
	}
	return rules, firstErr
}

func sourceOf(peer v1beta1.Peer) (source, error) {
	if peer.SecurityGroup != nil && peer.SecurityGroup.GroupID != "" {
		return source{group: groupID(peer.SecurityGroup.GroupID)}, nil
	}
	cidr := ptr.Deref(peer.IPBlock, v1beta1.IPBlock{}).CIDR
	block, err := netip.ParsePrefix(cidr)
	if err != nil {
		return source{}, fmt.Errorf("spec.networking has the source %q; give a security group's id, or a block such as 10.0.0.0/16", cidr)
	}
	return source{block: block.Masked()}, nil // As EC2 stores it.
}

func ruleFor(from source, port v1beta1.Port, resolve portResolver) (r rule, err error) {
	r = rule{protocol: tcp, to: maxPort, source: from}
	if ptr.Deref(port.Protocol, "") == corev1.ProtocolUDP {
		r.protocol = udp
	}
	switch {
	case port.Port == nil:
	case port.Port.Type == intstr.String:
		r.from, r.to, err = resolve(port.Port.StrVal)
	case port.Port.IntVal < 0 || port.Port.IntVal > maxPort:
		err = fmt.Errorf("spec.networking has the port %d; give one from 0 to %d", port.Port.IntVal, maxPort)
	default:
		r.from, r.to = port.Port.IntVal, port.Port.IntVal
	}
	return r, err
}
