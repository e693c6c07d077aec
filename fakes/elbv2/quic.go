package elbv2

import (
	"regexp"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

var validServerID = regexp.MustCompile(`^0x[0-9a-f]{16}$`)

func (g Group) isQUIC() bool {
	return g.Protocol == types.ProtocolEnumQuic || g.Protocol == types.ProtocolEnumTcpQuic
}

// serverID returns a target's QUIC server id, which is "" in a group of another protocol.
func (g Group) serverID(d types.TargetDescription) (string, error) {
	switch {
	case d.QuicServerId == nil && g.isQUIC():
		return "", invalid("A QUIC server id is required for targets of this group")
	case d.QuicServerId == nil:
		return "", nil
	case !g.isQUIC():
		return "", invalid("A QUIC server id cannot be used in a group of protocol %s", g.Protocol)
	case !validServerID.MatchString(*d.QuicServerId):
		return "", invalid("The QUIC server id '%s' must be 0x and 16 lowercase hexadecimal digits", *d.QuicServerId)
	}
	return *d.QuicServerId, nil
}

// checkServerIDs checks that each registered target has one id, and each id one target.
func (g *group) checkServerIDs(adding []Target) error {
	if !g.isQUIC() {
		return nil
	}
	ids, owners := map[Key]string{}, map[string]Key{}
	for key, t := range g.targets {
		if t.registered() {
			ids[key], owners[t.ServerID] = t.ServerID, key
		}
	}
	for _, t := range adding {
		if id, has := ids[t.Key]; has && id != t.ServerID {
			return invalid("The QUIC server id of target '%s' cannot change; deregister it first", t.Key)
		}
		if owner, taken := owners[t.ServerID]; taken && owner != t.Key {
			return invalid("The QUIC server id '%s' belongs to target '%s'", t.ServerID, owner)
		}
		ids[t.Key], owners[t.ServerID] = t.ServerID, t.Key
	}
	return nil
}
