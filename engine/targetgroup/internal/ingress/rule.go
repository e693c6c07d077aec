package ingress

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

const maxPort = 65535

type groupID string

// A protocol is spelt as EC2 spells it.
type protocol string

const (
	tcp protocol = "tcp"
	udp protocol = "udp"
)

// A source is a security group or a block of addresses.
type source struct {
	group groupID
	block netip.Prefix
}

// anySource stands for a source that is not known. Only a shield can have it.
func anySource() source { return source{group: "*"} }

// overlaps reports whether some address belongs to both sources.
func (s source) overlaps(other source) bool {
	return s == other || s == anySource() || other == anySource() || s.block.Overlaps(other.block)
}

// contains reports whether every address of the other source belongs to s.
func (s source) contains(other source) bool {
	return s == other || s == anySource() || s.block.Overlaps(other.block) && s.block.Bits() <= other.block.Bits()
}

func (s source) String() string {
	if s.group != "" {
		return string(s.group)
	}
	return s.block.String()
}

// A rule is what EC2 tells rules apart by. What one port of a binding asks for,
// a need, has the same form.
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

// overlaps reports whether some request is admitted by both rules.
func (r rule) overlaps(other rule) bool {
	return r.protocol == other.protocol && r.from <= other.to && other.from <= r.to && r.source.overlaps(other.source)
}

// covers reports whether r admits every request that the other does.
func (r rule) covers(other rule) bool {
	return r.overlaps(other) && r.from <= other.from && other.to <= r.to && r.source.contains(other.source)
}

func sorted[V any](rules map[rule]V) []rule {
	return slices.SortedFunc(maps.Keys(rules), rule.compare)
}

// merge returns the rules that are wanted, each with the needs that it serves. The ports of
// one group source and protocol share a range, which spares the group's quota.
func merge(needs sets.Set[rule], unmerged bool) map[rule][]rule {
	lanes := map[rule][]rule{}
	for _, need := range sorted(needs) {
		lane := need
		if need.source.group != "" && !unmerged {
			lane.from, lane.to = 0, 0
		}
		lanes[lane] = append(lanes[lane], need)
	}
	wanted := make(map[rule][]rule, len(lanes))
	for _, served := range lanes {
		span := served[0]
		for _, need := range served {
			span.to = max(span.to, need.to)
		}
		wanted[span] = served
	}
	return wanted
}
