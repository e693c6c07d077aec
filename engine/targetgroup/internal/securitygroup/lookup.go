package securitygroup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/instances"
)

const (
	cacheSize = 16384
	cacheTTL  = time.Minute
)

var errNoInterface = errors.New("EC2 shows no network interface for it; check that its address is one of the VPC's")

// An ambiguousGroupError says that the tags do not pick exactly one of an interface's security groups.
type ambiguousGroupError struct {
	groups, tags string
	matching     int
}

func (e *ambiguousGroupError) Error() string {
	return fmt.Sprintf("%d of its interface's security groups (%s) have the tags %s; tag exactly one so, or see --service-target-eni-security-group-tags",
		e.matching, e.groups, e.tags)
}

// A lookupResult is the security group that gets the rules for a network interface.
type lookupResult struct {
	group groupID
	// assumed says that EC2 does not show the address yet, but that all of the instance's interfaces have this group.
	assumed bool
	err     error
}

func (r lookupResult) inconclusive() bool { return r.err != nil || r.assumed }

// A groupFinder finds the security groups of network interfaces. It is safe for several workers.
type groupFinder struct {
	dependencies
	// These cache each instance's interfaces, the VPC's interfaces that have delegated prefixes, and each group's tags.
	byInstance, withPrefixes, tags *cache.LRUExpireCache
}

func newGroupFinder(d dependencies) *groupFinder {
	return &groupFinder{
		dependencies: d,
		byInstance:   cache.NewLRUExpireCacheWithClock(cacheSize, d.env.Clock),
		withPrefixes: cache.NewLRUExpireCacheWithClock(1, d.env.Clock),
		tags:         cache.NewLRUExpireCacheWithClock(cacheSize, d.env.Clock),
	}
}

// A lookup is one call of [groupFinder.find].
type lookup struct {
	*groupFinder
	// picked holds the choice for each list of groups, so that interfaces with equal groups cost one call.
	picked  map[string]lookupResult
	results map[InterfaceRef]lookupResult
}

// find returns, for each network interface, the security group that gets its rules.
func (f *groupFinder) find(ctx context.Context, refs []InterfaceRef) map[InterfaceRef]lookupResult {
	l := lookup{groupFinder: f, picked: map[string]lookupResult{}, results: map[InterfaceRef]lookupResult{}}
	var onInstances, byID, byAddress []InterfaceRef
	for _, ref := range refs {
		switch {
		case ref.ID != "":
			byID = append(byID, ref)
		case ref.Instance.ID == "":
			byAddress = append(byAddress, ref)
		case !l.fromCache(ctx, ref, f.byInstance, ref.Instance.ID):
			onInstances = append(onInstances, ref)
		}
	}
	for chunk := range slices.Chunk(onInstances, maxFilterValues) {
		l.onInstances(ctx, chunk)
	}
	l.byFilter(ctx, byID, "network-interface-id", func(r InterfaceRef) string { return r.ID })
	if len(byAddress) > 0 {
		l.byAddress(ctx, byAddress)
	}
	return l.results
}

// fromCache records a result if one of the interfaces cached under a key matches, and reports whether one did.
func (l lookup) fromCache(ctx context.Context, ref InterfaceRef, from *cache.LRUExpireCache, key string) bool {
	cached, _ := from.Get(key)
	interfaces, _ := cached.([]networkInterface)
	found := slices.ContainsFunc(interfaces, ref.matches)
	if found {
		l.record(ctx, interfaces, nil, ref)
	}
	return found
}

func (l lookup) onInstances(ctx context.Context, refs []InterfaceRef) {
	ids := make([]instances.Ref, len(refs))
	for i, ref := range refs {
		ids[i] = ref.Instance
	}
	read := l.ec2.instances.Read(ctx, ids)
	for _, ref := range refs {
		var interfaces []networkInterface
		for _, attached := range read.Found[ref.Instance.ID].NetworkInterfaces {
			interfaces = append(interfaces, attachedInterface(attached))
		}
		if len(interfaces) > 0 {
			l.byInstance.Add(ref.Instance.ID, interfaces, cacheTTL)
		}
		l.record(ctx, interfaces, read.Failed[ref.Instance.ID], ref)
	}
}

func (l lookup) byFilter(ctx context.Context, refs []InterfaceRef, name string, value func(InterfaceRef) string, scope ...types.Filter) {
	for chunk := range slices.Chunk(refs, maxFilterValues) {
		values := sets.New[string]()
		for _, ref := range chunk {
			values.Insert(value(ref))
		}
		interfaces, err := l.ec2.interfaces(ctx, append([]types.Filter{filter(name, sets.List(values)...)}, scope...)...)
		l.record(ctx, interfaces, err, chunk...)
	}
}

func (l lookup) byAddress(ctx context.Context, refs []InterfaceRef) {
	vpcID, err := l.vpc.find(ctx)
	if err != nil {
		l.record(ctx, nil, err, refs...)
		return
	}
	var inVPC []types.Filter // Other VPCs can have the same addresses.
	if vpcID != "" {
		inVPC = append(inVPC, filter("vpc-id", vpcID))
	}
	byName := map[string][]InterfaceRef{}
	for _, ref := range refs {
		if !ref.MayBeInPrefix || !l.fromCache(ctx, ref, l.withPrefixes, vpcID) {
			name := addressFilter(ref.Address)
			byName[name] = append(byName[name], ref)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		l.byFilter(ctx, byName[name], name, func(r InterfaceRef) string { return r.Address.String() }, inVPC...)
	}
	missed := slices.DeleteFunc(refs, func(r InterfaceRef) bool { return !r.MayBeInPrefix || !errors.Is(l.results[r].err, errNoInterface) })
	if len(missed) == 0 {
		return
	}
	// No filter looks within prefixes, and any of a node's interfaces can have one.
	interfaces, err := l.ec2.interfaces(ctx, append(inVPC, filter("status", types.NetworkInterfaceStatusInUse))...)
	interfaces = slices.DeleteFunc(interfaces, func(n networkInterface) bool { return !n.hasPrefix() })
	if err == nil {
		l.withPrefixes.Add(vpcID, interfaces, cacheTTL)
	}
	l.record(ctx, interfaces, err, missed...)
}

// record stores the results for some references, given what a read has returned.
func (l lookup) record(ctx context.Context, interfaces []networkInterface, err error, refs ...InterfaceRef) {
	for _, ref := range refs {
		l.results[ref] = lookupResult{err: err}
		if err == nil {
			l.results[ref] = l.groupOf(ctx, ref, interfaces)
		}
	}
}

func (l lookup) groupOf(ctx context.Context, ref InterfaceRef, interfaces []networkInterface) lookupResult {
	matches := slices.DeleteFunc(slices.Clone(interfaces), func(n networkInterface) bool { return !ref.matches(n) })
	assumed := len(matches) == 0 && ref.Instance.ID != ""
	if assumed {
		matches = interfaces // A new address takes a while to show.
	}
	if len(matches) == 0 || slices.ContainsFunc(matches, func(n networkInterface) bool { return !slices.Equal(n.groups, matches[0].groups) }) {
		return lookupResult{err: errNoInterface}
	}
	key := strings.Join(matches[0].groups, ",")
	result, known := l.picked[key]
	if !known {
		result.group, result.err = l.pick(ctx, matches[0].groups)
		l.picked[key] = result
	}
	result.assumed = assumed
	return result
}

// pick returns the only group, or else the only one with the configured tags.
func (f *groupFinder) pick(ctx context.Context, groups []string) (groupID, error) {
	if len(groups) == 1 {
		return groupID(groups[0]), nil
	}
	tagged, allCached := f.tagged(groups)
	if len(tagged) != 1 || !allCached {
		read, err := f.ec2.groups(ctx, filter("group-id", groups...))
		if err != nil {
			return "", err
		}
		for _, g := range read {
			f.tags.Add(g.id, g.tags, cacheTTL)
		}
		tagged, _ = f.tagged(groups)
	}
	if len(tagged) == 1 {
		return tagged[0], nil
	}
	tags := []string{f.self.clusterTag}
	for _, key := range slices.Sorted(maps.Keys(f.opts.Tags)) {
		tags = append(tags, key+"="+f.opts.Tags[key])
	}
	return "", &ambiguousGroupError{groups: strings.Join(groups, ", "), tags: strings.Join(tags, ", "), matching: len(tagged)}
}

// tagged returns the groups whose cached tags include the cluster's and the configured ones.
func (f *groupFinder) tagged(groups []string) (tagged []groupID, allCached bool) {
	allCached = true
	for _, id := range groups {
		cached, found := f.tags.Get(groupID(id))
		allCached = allCached && found
		tags, _ := cached.(map[string]string)
		_, matches := tags[f.self.clusterTag]
		for key, value := range f.opts.Tags {
			actual, has := tags[key]
			matches = matches && has && actual == value
		}
		if matches {
			tagged = append(tagged, groupID(id))
		}
	}
	return tagged, allCached
}
