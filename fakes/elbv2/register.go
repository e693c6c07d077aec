package elbv2

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

const allZones = "all"

// sharedAddressSpace (RFC 6598) counts as private.
var sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10")

// RegisterTargets registers all of the targets or none.
func (f *Fake) RegisterTargets(ctx context.Context, in *sdk.RegisterTargetsInput, options ...func(*sdk.Options)) (*sdk.RegisterTargetsOutput, error) {
	return call(ctx, f, request{"RegisterTargets", RegistrationBucket, subject(in.TargetGroupArn, in.Targets), options}, func(c caller) (*sdk.RegisterTargetsOutput, error) {
		added, err := f.registerAll(c, aws.ToString(in.TargetGroupArn), in.Targets)
		if err != nil {
			return nil, err
		}
		f.report(Write{ARN: *in.TargetGroupArn, Registered: added})
		return &sdk.RegisterTargetsOutput{}, nil
	})
}

// AddTarget registers a target as someone else would, with no request.
func (f *Fake) AddTarget(arn string, target types.TargetDescription) error {
	_, err := f.registerAll(f.owner(arn), arn, []types.TargetDescription{target})
	return err
}

// Refusal returns the error that registering these targets would meet, or nil.
func (f *Fake) Refusal(arn string, targets ...types.TargetDescription) error {
	_, _, err := f.admit(f.owner(arn), arn, targets)
	return err
}

func (f *Fake) registerAll(c caller, arn string, descriptions []types.TargetDescription) (added []Key, err error) {
	g, targets, err := f.admit(c, arn, descriptions)
	for _, t := range targets {
		if f.register(g, t) {
			added = append(added, t.Key)
		}
	}
	return added, err
}

func (f *Fake) admit(c caller, arn string, descriptions []types.TargetDescription) (*group, []Target, error) {
	g, err := f.groupForWrite(c, arn, descriptions)
	if err != nil {
		return nil, nil, err
	}
	targets := make([]Target, len(descriptions))
	for i, d := range descriptions {
		if targets[i].Key, err = g.keyOf(d); err != nil {
			return nil, nil, err
		}
		if targets[i].Zone, err = f.place(g, targets[i].ID, aws.ToString(d.AvailabilityZone)); err != nil {
			return nil, nil, err
		}
		if targets[i].ServerID, err = g.serverID(d); err != nil {
			return nil, nil, err
		}
	}
	if err := cmp.Or(g.checkServerIDs(targets), g.checkQuotas(targets)); err != nil {
		return nil, nil, err
	}
	return g, targets, nil
}

func (f *Fake) groupForWrite(c caller, arn string, targets []types.TargetDescription) (*group, error) {
	g, err := f.current(c, arn)
	if err == nil && len(targets) == 0 {
		return nil, invalid("Targets must be specified")
	}
	return g, err
}

func (g Group) keyOf(d types.TargetDescription) (Key, error) {
	key := Key{ID: aws.ToString(d.Id), Port: g.Port}
	if d.Port != nil {
		key.Port = *d.Port
	}
	if key.Port < 1 || key.Port > 65535 {
		return key, invalid("The port of target '%s' must be from 1 to 65535", key.ID)
	}
	ip, err := netip.ParseAddr(key.ID)
	switch wantsIPv6 := g.IPAddressType == types.TargetGroupIpAddressTypeEnumIpv6; {
	case g.Type == types.TargetTypeEnumInstance && (err == nil || key.ID == ""):
		return key, invalid("Instance ID '%s' is not valid", key.ID)
	case g.Type == types.TargetTypeEnumInstance:
		return key, nil
	case err != nil || ip.Is6() != wantsIPv6:
		return key, invalid("The IP address '%s' is not a valid %s address", key.ID, g.IPAddressType)
	}
	key.ID = ip.String()
	return key, nil
}

// place returns the zone of a new target.
func (f *Fake) place(g *group, id, requested string) (string, error) {
	if g.Type == types.TargetTypeEnumInstance {
		zone, running := f.network.Instance(g.VPC, id)
		switch {
		case requested != "":
			return "", invalid("You cannot specify an Availability Zone for instance '%s'", id)
		case !running:
			return "", newError("InvalidTarget", fmt.Sprintf("Instance '%s' is not running in the target group's VPC", id))
		}
		return zone, nil
	}

	ip := netip.MustParseAddr(id)
	zone, inside := f.network.Locate(g.VPC, ip)
	switch {
	case len(requested) > maxText:
		return "", invalid("The Availability Zone of target '%s' is not valid", id)
	case inside:
		return cmp.Or(requested, zone), nil
	case ip.Is4() && !ip.IsPrivate() && !sharedAddressSpace.Contains(ip):
		return "", invalid("The IP address '%s' is outside the VPC and is not private", id)
	case requested == "":
		return "", invalid("The Availability Zone is required for IP address '%s' because it is not in the VPC", id)
	case requested == allZones && g.Balancer == ALB && !g.CrossZone:
		return "", invalid("With cross-zone load balancing off, you must specify an Availability Zone for IP address '%s'", id)
	}
	return requested, nil
}

func (g *group) checkQuotas(adding []Target) error {
	zones := map[Key]string{}
	for _, t := range adding {
		if known := g.targets[t.Key]; known == nil || !known.listed() {
			zones[t.Key] = t.Zone
		}
	}
	if len(zones) == 0 {
		return nil
	}
	for key, t := range g.targets {
		if t.listed() {
			zones[key] = t.Zone
		}
	}
	perZone, perID := map[string]int{}, map[string]int{}
	for key, zone := range zones {
		perZone[zone]++
		perID[key.ID]++
	}
	// With cross-zone balancing, every target is in every zone.
	crowded := func(t Target) bool {
		return perZone[t.Zone] > g.MaxTargetsPerZone || g.CrossZone && len(zones) > g.MaxTargetsPerZone
	}
	switch {
	case len(zones) > g.MaxTargets || slices.ContainsFunc(adding, crowded):
		return newError("TooManyTargets", "The quota of targets has been reached")
	case slices.ContainsFunc(adding, func(t Target) bool { return perID[t.ID] > g.MaxPortsPerID }):
		return newError("TooManyRegistrationsForTargetId", "The quota of registrations of one target has been reached")
	}
	return nil
}

// DeregisterTargets starts the targets draining. Unknown ones are no error.
func (f *Fake) DeregisterTargets(ctx context.Context, in *sdk.DeregisterTargetsInput, options ...func(*sdk.Options)) (*sdk.DeregisterTargetsOutput, error) {
	return call(ctx, f, request{"DeregisterTargets", RegistrationBucket, subject(in.TargetGroupArn, in.Targets), options}, func(c caller) (*sdk.DeregisterTargetsOutput, error) {
		g, err := f.groupForWrite(c, aws.ToString(in.TargetGroupArn), in.Targets)
		if err != nil {
			return nil, err
		}
		keys, err := g.leaving(in.Targets)
		if err != nil {
			return nil, err
		}
		f.report(Write{ARN: g.ARN, Deregistered: slices.DeleteFunc(keys, func(key Key) bool { return !f.deregister(g, key) })})
		return &sdk.DeregisterTargetsOutput{}, nil
	})
}

// leaving returns the targets that a deregistration names. A target with another server id does not match.
func (g *group) leaving(named []types.TargetDescription) (keys []Key, err error) {
	for _, d := range named {
		key, err := g.keyOf(d)
		if err != nil {
			return nil, err
		}
		id, err := g.serverID(d)
		switch t := g.targets[key]; {
		case err != nil:
			return nil, err
		case t == nil || t.ServerID != id:
		case t.Zone == allZones && d.AvailabilityZone == nil:
			return nil, invalid("The Availability Zone is required for IP address '%s' because it is not in the VPC", t.ID)
		default:
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (f *Fake) report(w Write) {
	if w.Created || w.Deleted || len(w.Registered)+len(w.Deregistered) > 0 {
		for _, observe := range f.observers {
			observe(w)
		}
	}
}

// subject names a request's group and first targets, for the trace.
func subject(arn *string, targets []types.TargetDescription) string {
	const shown = 4
	words := []string{aws.ToString(arn)}
	if parts := strings.Split(words[0], "/"); len(parts) == 3 {
		words[0] = parts[1]
	}
	for _, t := range targets[:min(len(targets), shown)] {
		words = append(words, Key{aws.ToString(t.Id), aws.ToInt32(t.Port)}.String())
	}
	if len(targets) > shown {
		words = append(words, fmt.Sprintf("and %d more", len(targets)-shown))
	}
	return strings.Join(words, " ")
}
