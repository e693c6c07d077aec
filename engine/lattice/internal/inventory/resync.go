package inventory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	tagging "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
)

// maxIndexedARNs is the most resources in one call to the Resource Groups Tagging API.
const maxIndexedARNs = 100

// ResyncKey returns the only key of the resync queue.
func ResyncKey() reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: "account"}}
}

// A snapshot is what one resync has listed. Only resources that are new to the inventory have their tags.
type snapshot struct {
	readAt   time.Time
	services []api.ServiceSummary
	groups   []Group
	networks []api.Network
}

// Resync lists the account into the inventory.
func (v *Inventory) Resync(ctx context.Context) error {
	found := snapshot{readAt: v.env.Clock.Now()}
	var groupsListed bool
	err := v.env.Parallel(ctx,
		func(ctx context.Context) error { return found.listServices(ctx, v.client) },
		func(ctx context.Context) error {
			err := found.listGroups(ctx, v.client)
			groupsListed = err == nil
			return err
		},
		func(ctx context.Context) error { return found.listNetworks(ctx, v.client) })
	if groupsListed {
		err = cmp.Or(err, v.readNewTags(ctx, &found))
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	changed := v.syncError != nil
	if err == nil {
		changed = v.mergeServicesAndNetworks(found) || changed
	} else if v.syncError != nil {
		v.syncError = fmt.Errorf("listing the account: %w", err)
	}
	// Groups are merged even if another list has failed, so that their targets keep following the pods.
	if groupsListed {
		changed = v.mergeGroups(found) || changed
	}
	v.created.Expire(found.readAt, consistency.RequestLanding)
	if changed {
		v.wake(v.subscribers.UnsortedList())
		clear(v.subscribers)
	}
	return err
}

// listServices leaves out the services that other accounts share, as their names do not conflict with ours.
func (s *snapshot) listServices(ctx context.Context, c *api.Client) error {
	items, err := api.ListAll[types.ServiceSummary](ctx, c, port.ListServices, c.Lattice.ListServices, sdk.ListServicesInput{MaxResults: new(api.PageSize)})
	for _, item := range items {
		if c.Opts.InAccount(aws.ToString(item.Arn)) {
			s.services = append(s.services, api.ServiceSummary{ID: aws.ToString(item.Id), ARN: aws.ToString(item.Arn), Name: aws.ToString(item.Name), CreatedAt: aws.ToTime(item.CreatedAt)})
		}
	}
	return err
}

func (s *snapshot) listGroups(ctx context.Context, c *api.Client) error {
	items, err := api.ListAll[types.TargetGroupSummary](ctx, c, port.ListTargetGroups, c.Lattice.ListTargetGroups, sdk.ListTargetGroupsInput{MaxResults: new(api.PageSize)})
	for _, item := range items {
		s.groups = append(s.groups, Group{
			ID: aws.ToString(item.Id), ARN: aws.ToString(item.Arn), Name: aws.ToString(item.Name), VPC: aws.ToString(item.VpcIdentifier),
			GroupSpec: model.GroupSpec{Port: aws.ToInt32(item.Port), Protocol: item.Protocol, Family: item.IpAddressType},
			CreatedAt: aws.ToTime(item.CreatedAt), Status: item.Status, ServiceARN: cmp.Or(item.ServiceArns...), readAt: s.readAt,
		})
	}
	return err
}

// listNetworks also finds a network that is not shared with the account, but that the VPC is in.
func (s *snapshot) listNetworks(ctx context.Context, c *api.Client) error {
	all, err := c.Networks(ctx)
	if err != nil {
		return err
	}
	associations, err := c.VPCAssociations(ctx)
	for _, a := range associations {
		all = append(all, a.Network)
	}
	slices.SortFunc(all, func(a, b api.Network) int { return cmp.Compare(a.ID, b.ID) })
	s.networks = slices.Compact(all)
	return err
}

// readNewTags skips known resources, because ownership tags do not change.
// The exception is a service that is taken over, and a route reads its own service's tags at every reconcile.
func (v *Inventory) readNewTags(ctx context.Context, found *snapshot) (refused error) {
	unknown := v.unknownTags(found)
	for arns := range slices.Chunk(slices.Sorted(maps.Keys(unknown)), maxIndexedARNs) {
		indexed := v.indexedTags(ctx, arns)
		for _, arn := range arns {
			var err error
			tags := indexed[arn]
			if tags == nil { // The index lags, and leaves out what has no tags.
				tags, err = v.client.Tags(ctx, arn)
			}
			switch {
			case err == nil || api.IsNotFound(err):
				*unknown[arn] = tags
			case cloud.Classify(err) == cloud.Refused:
				refused = cmp.Or(refused, fmt.Errorf("reading the tags of %s: %w", arn, err))
			default:
				return err
			}
		}
	}
	return refused
}

// unknownTags returns, by ARN, where to put the tags of each resource that the inventory lacks.
func (v *Inventory) unknownTags(found *snapshot) map[string]*model.Tags {
	v.mu.Lock()
	defer v.mu.Unlock()
	unknown := map[string]*model.Tags{}
	for i, s := range found.services {
		if _, known := v.services[s.ID]; !known {
			unknown[s.ARN] = &found.services[i].Tags
		}
	}
	for i, g := range found.groups {
		if _, known := v.groups[g.ID]; !known {
			unknown[g.ARN] = &found.groups[i].Tags
		}
	}
	return unknown
}

// indexedTags returns what the Resource Groups Tagging API knows, which may be nothing.
func (v *Inventory) indexedTags(ctx context.Context, arns []string) map[string]model.Tags {
	if v.client.Opts.NoTagIndex {
		return nil
	}
	out, err := cloud.Call(ctx, v.client.Account, port.GetResources, v.client.TagIndex.GetResources, &tagging.GetResourcesInput{ResourceARNList: arns})
	if err != nil {
		v.env.Log.Error(err, "the tag index does not answer, so Lattice is asked for each resource; to stop trying, pass --disable-tagging-service-api")
		return nil
	}
	indexed := map[string]model.Tags{}
	for _, resource := range out.ResourceTagMappingList {
		tags := model.Tags{}
		for _, t := range resource.Tags {
			tags[aws.ToString(t.Key)] = aws.ToString(t.Value)
		}
		if len(tags) > 0 {
			indexed[aws.ToString(resource.ResourceARN)] = tags
		}
	}
	return indexed
}

func (v *Inventory) mergeServicesAndNetworks(found snapshot) (changed bool) {
	changed = !slices.Equal(v.networks, found.networks)
	v.networks = found.networks
	v.syncError = nil
	v.syncedAt = found.readAt
	if found.readAt.After(v.requestedAt) {
		v.requestedAt = found.readAt
	}
	listed := sets.New[string]()
	for _, s := range found.services {
		listed.Insert(s.ID)
		if _, known := v.services[s.ID]; known || s.Tags == nil {
			continue // A service that is unknown and has no tags has gone since it was listed.
		}
		v.services[s.ID] = s
		changed = true
		if v.client.Opts.Manages(s.Tags) {
			v.env.Enqueue(queue.Routes, s.Tags.Route().Request())
		}
	}
	for id := range v.services {
		if !listed.Has(id) && !v.tooNewToRead(id, found.readAt) {
			delete(v.services, id)
			changed = true
		}
	}
	return changed
}

func (v *Inventory) mergeGroups(found snapshot) (changed bool) {
	opts := v.client.Opts
	listed := sets.New[string]()
	for _, g := range found.groups {
		listed.Insert(g.ID)
		if _, known := v.groups[g.ID]; !known && g.Tags != nil {
			// Older releases of the AWS Gateway API Controller set no ownership tag.
			fromOldUpstream := g.Tags[appnet.ManagedByTag] == "" && g.Tags[appnet.ClusterNameTag] == opts.ClusterName && g.VPC == opts.VPCID
			g.Managed = opts.Manages(g.Tags) || fromOldUpstream
			g.Version = types.TargetGroupProtocolVersion(g.Tags[appnet.ProtocolVersionTag])
			g.Backend = g.Tags.Backend()
			v.groups[g.ID] = g
			v.wakeUsersOf(g)
			changed = true
		}
		changed = v.editGroup(g.ID, func(known *Group) { known.Observe(found.readAt, g.Status, g.ServiceARN) }) || changed
	}
	for _, g := range filter(v.groups, func(g Group) bool { return !listed.Has(g.ID) }) {
		changed = v.dropGroup(g.ID, found.readAt) || changed
	}
	return changed
}
