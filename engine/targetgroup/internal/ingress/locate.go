package ingress

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

const (
	cacheSize     = 16384
	cacheLifetime = time.Minute
)

var errNoInterface = errors.New("EC2 shows no network interface for it; check that its address is one of the VPC's")

// A Place says how to find a target's network interface: by its id; as the one of an
// instance that holds an address; as an instance's primary one; or by an address alone.
type Place struct {
	Interface, Instance string
	Address             netip.Addr
}

// A location is the security group that guards a place.
type location struct {
	group groupID
	// presumed says that the interface is not shown yet, but that all of the instance's have this group.
	presumed bool
	err      error
}

// A locator finds locations. It is safe for several workers.
type locator struct {
	shared
	// instances holds the interfaces of each instance, and tags those of each group.
	instances, tags *cache.LRUExpireCache
}

func newLocator(s shared) *locator {
	return &locator{
		shared:    s,
		instances: cache.NewLRUExpireCacheWithClock(cacheSize, s.env.Clock),
		tags:      cache.NewLRUExpireCacheWithClock(cacheSize, s.env.Clock),
	}
}

func (l *locator) locate(ctx context.Context, places []Place, vpcID string) map[Place]location {
	var onInstances, byID, byIPv4, byIPv6 []Place
	found := make(map[Place]location, len(places))
	choice := &choice{locator: l, made: map[string]location{}}
	for _, p := range places {
		switch {
		case p.Interface != "":
			byID = append(byID, p)
		case p.Instance == "" && p.Address.Is4():
			byIPv4 = append(byIPv4, p)
		case p.Instance == "":
			byIPv6 = append(byIPv6, p)
		default:
			cached, _ := l.instances.Get(p.Instance)
			if nics, _ := cached.([]nic); slices.ContainsFunc(nics, p.isOn) {
				found[p] = choice.among(ctx, p, nics)
			} else {
				onInstances = append(onInstances, p)
			}
		}
	}
	lookUp := func(places []Place, key func(Place) string, read func(keys []string) (func(Place) []nic, error)) {
		for chunk := range slices.Chunk(places, maxFilterValues) {
			keys := sets.New[string]()
			for _, p := range chunk {
				keys.Insert(key(p))
			}
			candidates, err := read(sets.List(keys))
			for _, p := range chunk {
				if found[p] = (location{err: err}); err == nil {
					found[p] = choice.among(ctx, p, candidates(p))
				}
			}
		}
	}
	filtered := func(name string, scope ...types.Filter) func([]string) (func(Place) []nic, error) {
		return func(values []string) (func(Place) []nic, error) {
			nics, err := l.region.interfaces(ctx, append([]types.Filter{filter(name, values...)}, scope...)...)
			return func(Place) []nic { return nics }, err
		}
	}
	var inVPC []types.Filter // Other VPCs can have the same addresses.
	if vpcID != "" {
		inVPC = append(inVPC, filter("vpc-id", vpcID))
	}
	address := func(p Place) string { return p.Address.String() }
	lookUp(onInstances, func(p Place) string { return p.Instance }, func(ids []string) (func(Place) []nic, error) {
		nics, err := l.region.instances(ctx, ids)
		for _, id := range slices.Sorted(maps.Keys(nics)) {
			l.instances.Add(id, nics[id], cacheLifetime)
		}
		return func(p Place) []nic { return nics[p.Instance] }, err
	})
	lookUp(byID, func(p Place) string { return p.Interface }, filtered("network-interface-id"))
	lookUp(byIPv4, address, filtered("addresses.private-ip-address", inVPC...))
	lookUp(byIPv6, address, filtered("ipv6-addresses.ipv6-address", inVPC...))
	return found
}

func (p Place) isOn(n nic) bool {
	switch {
	case p.Interface != "":
		return n.id == p.Interface
	case p.Address.IsValid():
		return n.holds(p.Address)
	default:
		return n.primary
	}
}

// A choice picks groups during one look-up, so that interfaces with equal groups cost one call.
type choice struct {
	*locator
	made map[string]location
}

func (c *choice) among(ctx context.Context, p Place, nics []nic) location {
	holders := slices.DeleteFunc(slices.Clone(nics), func(n nic) bool { return !p.isOn(n) })
	presumed := len(holders) == 0 && p.Instance != ""
	if presumed {
		holders = nics // A new address takes a while to show.
	}
	if len(holders) == 0 || slices.ContainsFunc(holders, func(n nic) bool { return !slices.Equal(n.groups, holders[0].groups) }) {
		return location{err: errNoInterface}
	}
	key := joinIDs(holders[0].groups)
	at, known := c.made[key]
	if !known {
		at.group, at.err = c.pick(ctx, holders[0].groups)
		c.made[key] = at
	}
	at.presumed = presumed
	return at
}

// An ambiguityError says that no group of an interface stands out.
type ambiguityError struct {
	groups, tags string
	matching     int
}

func (e *ambiguityError) Error() string {
	return fmt.Sprintf("%d of its interface's security groups (%s) have the tags %s; tag exactly one so, or see --service-target-eni-security-group-tags",
		e.matching, e.groups, e.tags)
}

// pick returns the only group, or else the only one with the tags.
func (l *locator) pick(ctx context.Context, groups []groupID) (groupID, error) {
	if len(groups) == 1 {
		return groups[0], nil
	}
	matching := l.matching(groups)
	if len(matching) != 1 || slices.ContainsFunc(groups, func(id groupID) bool { _, known := l.tags.Get(id); return !known }) {
		read, err := l.region.groups(ctx, filter("group-id", groups...))
		if err != nil {
			return "", err
		}
		for _, g := range read {
			l.tags.Add(g.id, g.tags, cacheLifetime)
		}
		matching = l.matching(groups)
	}
	if len(matching) == 1 {
		return matching[0], nil
	}
	tags := []string{v1beta1.ClusterTagPrefix + l.opts.Cluster}
	for _, key := range slices.Sorted(maps.Keys(l.opts.Tags)) {
		tags = append(tags, key+"="+l.opts.Tags[key])
	}
	return "", &ambiguityError{groups: joinIDs(groups), tags: strings.Join(tags, ", "), matching: len(matching)}
}

// matching returns the groups that are known to have the tags.
func (l *locator) matching(groups []groupID) []groupID {
	return slices.DeleteFunc(slices.Clone(groups), func(id groupID) bool {
		cached, _ := l.tags.Get(id)
		tags, _ := cached.(map[string]string)
		_, matches := tags[v1beta1.ClusterTagPrefix+l.opts.Cluster]
		for key, value := range l.opts.Tags {
			actual, has := tags[key]
			matches = matches && has && actual == value
		}
		return !matches
	})
}

func joinIDs(groups []groupID) string {
	ids := make([]string, len(groups))
	for i, id := range groups {
		ids[i] = string(id)
	}
	return strings.Join(ids, ", ")
}
