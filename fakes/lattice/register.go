package lattice

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/fakes/sim"
)

func addressOf(g TargetGroup, t types.Target) (netip.AddrPort, error) {
	ip, err := netip.ParseAddr(aws.ToString(t.Id))
	if err != nil || ip.Zone() != "" || ip.Is6() != (g.Config.IpAddressType == types.IpAddressTypeIpv6) {
		return netip.AddrPort{}, invalid("%q is not an %s address", aws.ToString(t.Id), g.Config.IpAddressType)
	}
	return netip.AddrPortFrom(ip, uint16(*cmp.Or(t.Port, g.Config.Port))), within("port", t.Port, 1, 65535)
}

// batch applies a change to each target by itself. The request succeeds even if all are refused,
// but it has then done nothing, so its call record and its trace line get the first target's failure code.
func batch[In any](f *Fake, in *In, change func(*members, netip.AddrPort) error) (*sdk.RegisterTargetsOutput, error) {
	var futile *sdk.RegisterTargetsOutput
	sent := as[sdk.RegisterTargetsInput](in) // Both requests have the same fields.
	out, err := call(f, in, sent.TargetGroupIdentifier, func(*In) (*sdk.RegisterTargetsOutput, error) {
		out, err := f.applyEach(sent.TargetGroupIdentifier, sent.Targets, change)
		if err == nil && len(out.Successful) == 0 {
			futile, err = out, api.Error(*out.Unsuccessful[0].FailureCode)
		}
		return out, err
	})
	if futile != nil && !errors.Is(err, sim.ErrNoReply) {
		return futile, nil
	}
	return out, err
}

func (f *Fake) applyEach(identifier *string, targets []types.Target, change func(*members, netip.AddrPort) error) (*sdk.RegisterTargetsOutput, error) {
	g, err := f.activeGroup(identifier)
	if err = cmp.Or(err, within("The number of targets", new(int32(len(targets))), 1, 100)); err != nil {
		return nil, err
	}
	out := &sdk.RegisterTargetsOutput{}
	for _, t := range targets {
		address, err := addressOf(g, t)
		if err == nil {
			err = change(f.members[*g.Id], address)
		}
		if t.Port = new(*cmp.Or(t.Port, g.Config.Port)); err == nil {
			out.Successful = append(out.Successful, t)
		} else {
			out.Unsuccessful = append(out.Unsuccessful, types.TargetFailure{Id: t.Id, Port: t.Port, FailureCode: new(cloud.Code(err)), FailureMessage: messageOf(err)})
		}
	}
	return out, nil
}

// RegisterTargets needs an active group. A target that is registered stays as it is, and a draining one starts over.
func (f *Fake) RegisterTargets(_ context.Context, in *sdk.RegisterTargetsInput, _ ...func(*sdk.Options)) (*sdk.RegisterTargetsOutput, error) {
	return batch(f, in, func(m *members, address netip.AddrPort) error {
		if vpc := *m.group.Config.VpcIdentifier; !f.network.Contains(vpc, address.Addr()) {
			return invalid("%s is not in VPC %s", address.Addr(), vpc)
		} else if m.targets[address] == nil && len(m.targets) >= f.Quotas.TargetsPerGroup {
			return overQuota("target", f.Quotas.TargetsPerGroup)
		}
		m.register(address)
		return nil
	})
}

// DeregisterTargets starts draining the targets. A target that is not registered counts as a success.
func (f *Fake) DeregisterTargets(_ context.Context, in *sdk.DeregisterTargetsInput, _ ...func(*sdk.Options)) (*sdk.DeregisterTargetsOutput, error) {
	out, err := batch(f, in, func(m *members, address netip.AddrPort) error {
		if t := m.targets[address]; t != nil {
			t.drain()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return as[sdk.DeregisterTargetsOutput](out), nil
}

// ListTargets lists all of a group's targets, or those that it is asked about.
func (f *Fake) ListTargets(_ context.Context, in *sdk.ListTargetsInput, _ ...func(*sdk.Options)) (*sdk.ListTargetsOutput, error) {
	return call(f, in, in.TargetGroupIdentifier, func(in *sdk.ListTargetsInput) (*sdk.ListTargetsOutput, error) {
		at := f.shown()
		g, err := f.groups.find(at, in.TargetGroupIdentifier)
		if err != nil {
			return nil, err
		}
		all := slices.DeleteFunc(f.members[*g.Id].at(at), func(t Target) bool {
			return len(in.Targets) > 0 && !slices.ContainsFunc(in.Targets, func(asked types.Target) bool {
				address, _ := addressOf(g, asked) // A malformed address matches no target.
				return address == t.Address
			})
		})
		key := func(t Target) string { return t.Address.String() }
		slices.SortFunc(all, func(a, b Target) int { return cmp.Compare(key(a), key(b)) })
		part, next, err := page(all, key, in.MaxResults, in.NextToken)
		out := &sdk.ListTargetsOutput{NextToken: next, Items: []types.TargetSummary{}}
		for _, t := range part {
			out.Items = append(out.Items, types.TargetSummary{Id: new(t.Address.Addr().String()), Port: new(int32(t.Address.Port())), Status: t.Status})
		}
		return out, err
	})
}
