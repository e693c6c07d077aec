package lattice

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	tagging "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// secondSurvey follows the first, for what the last process had sent when it ended.
const secondSurvey = consistency.RequestLanding + 15*time.Second

func surveyKey() reconcile.Request { return reconcile.Request{NamespacedName: key{Name: "account"}} }

// A surveyor lists the account into the inventory. What is ours wakes its source, so
// resources that no source wants any more are found here, and deleted there.
type surveyor struct {
	*shared
	began time.Time
	// defaulted is set once the default network has been seen to, for better or worse.
	defaulted bool
}

// A survey is everything that one round of listing has shown.
type survey struct {
	began    time.Time
	services []listing
	groups   []group
	networks []network
}

func (s *surveyor) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	found := survey{began: s.env.Clock.Now()}
	s.began = cmp.Or(s.began, found.began)
	var groupsListed bool
	err := s.env.Parallel(ctx,
		func(ctx context.Context) (err error) { found.services, err = s.listServices(ctx); return err },
		func(ctx context.Context) (err error) {
			found.groups, err = s.listGroups(ctx)
			groupsListed = err == nil
			return err
		},
		func(ctx context.Context) (err error) { found.networks, err = s.listNetworks(ctx); return err })
	if groupsListed {
		err = cmp.Or(err, s.addTags(ctx, &found))
	}
	if err != nil {
		if groupsListed {
			s.inventory.salvage(found)
		}
		s.inventory.fail(fmt.Errorf("listing the account: %w", err))
		return reconcile.Result{}, err
	}
	s.inventory.merge(found)
	if err := s.ensureDefaultNetwork(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if early := s.began.Add(secondSurvey).Sub(found.began); early > 0 {
		return reconciler.PollAfter(early), nil
	}
	return reconciler.PollAfter(s.driftDue()), nil
}

// pages joins the pages of a list.
func pages[T any](list func(token *string) ([]T, *string, error)) (all []T, err error) {
	for token := (*string)(nil); ; {
		items, next, err := list(token)
		if err != nil {
			return nil, err
		}
		if all, token = append(all, items...), next; aws.ToString(next) == "" {
			return all, nil
		}
	}
}

// listServices leaves out those that other accounts share, whose names are not in our way.
func (s *surveyor) listServices(ctx context.Context) ([]listing, error) {
	return pages(func(token *string) (page []listing, next *string, err error) {
		out, err := cloud.Call(ctx, s.Account, port.ListServices, s.Lattice.ListServices, &sdk.ListServicesInput{NextToken: token, MaxResults: pageSize()})
		if err != nil {
			return nil, nil, err
		}
		for _, item := range out.Items {
			if strings.Contains(aws.ToString(item.Arn), ":"+s.opts.AccountID+":") {
				page = append(page, listing{id: aws.ToString(item.Id), arn: aws.ToString(item.Arn), name: aws.ToString(item.Name), created: aws.ToTime(item.CreatedAt)})
			}
		}
		return page, out.NextToken, nil
	})
}

func pageSize() *int32 { return new(int32(100)) }

func (s *surveyor) listGroups(ctx context.Context) ([]group, error) {
	return pages(func(token *string) (page []group, next *string, err error) {
		out, err := cloud.Call(ctx, s.Account, port.ListTargetGroups, s.Lattice.ListTargetGroups, &sdk.ListTargetGroupsInput{NextToken: token, MaxResults: pageSize()})
		if err != nil {
			return nil, nil, err
		}
		for _, item := range out.Items {
			page = append(page, group{
				id: aws.ToString(item.Id), arn: aws.ToString(item.Arn), name: aws.ToString(item.Name), vpc: aws.ToString(item.VpcIdentifier),
				shape:   shape{port: aws.ToInt32(item.Port), protocol: item.Protocol, family: item.IpAddressType},
				created: aws.ToTime(item.CreatedAt), status: item.Status, user: userOf(item.ServiceArns),
			})
		}
		return page, out.NextToken, nil
	})
}

func userOf(services []string) string { return cmp.Or(services...) }

// addTags reads the tags of what is new. Those that say whose a thing is do not change,
// but for a service that is taken over, and a route reads its own service's at every pass.
func (s *surveyor) addTags(ctx context.Context, found *survey) (refusal error) {
	wanted := map[string]*tags{}
	known := sets.New[string]()
	for _, l := range s.inventory.findServices(func(listing) bool { return true }) {
		known.Insert(l.id)
	}
	for i, l := range found.services {
		if !known.Has(l.id) {
			wanted[l.arn] = &found.services[i].tags
		}
	}
	for i, g := range found.groups {
		if _, known := s.inventory.group(g.id); !known {
			wanted[g.arn] = &found.groups[i].tags
		}
	}
	for arns := range slices.Chunk(slices.Sorted(maps.Keys(wanted)), 100) {
		indexed := s.indexedTags(ctx, arns)
		for _, arn := range arns {
			read, err := indexed[arn], error(nil)
			if read == nil { // The index lags, and leaves out what has no tags.
				read, err = s.readTags(ctx, arn)
			}
			switch {
			case err == nil || isNotFound(err):
				*wanted[arn] = read
			case cloud.Classify(err) == cloud.Refused:
				refusal = cmp.Or(refusal, fmt.Errorf("reading the tags of %s: %w", arn, err))
			default:
				return err
			}
		}
	}
	return refusal
}

// indexedTags returns what the tag index knows, which may be nothing.
func (s *surveyor) indexedTags(ctx context.Context, arns []string) map[string]tags {
	if s.opts.NoTagIndex {
		return nil
	}
	out, err := cloud.Call(ctx, s.Account, port.GetResources, s.TagIndex.GetResources, &tagging.GetResourcesInput{ResourceARNList: arns})
	if err != nil {
		s.env.Log.Error(err, "the tag index does not answer, so Lattice is asked for each resource; to stop trying, pass --disable-tagging-service-api")
		return nil
	}
	indexed := map[string]tags{}
	for _, resource := range out.ResourceTagMappingList {
		for _, t := range resource.Tags {
			arn := aws.ToString(resource.ResourceARN)
			if indexed[arn] == nil {
				indexed[arn] = tags{}
			}
			indexed[arn][aws.ToString(t.Key)] = aws.ToString(t.Value)
		}
	}
	return indexed
}

// readTags returns none for a resource of another account, which keeps them to itself.
func (s *shared) readTags(ctx context.Context, arn string) (tags, error) {
	out, err := cloud.Call(ctx, s.Account, port.ListTagsForResource, s.Lattice.ListTagsForResource, &sdk.ListTagsForResourceInput{ResourceArn: &arn})
	if cloud.Code(err) == codeAccessDenied && !strings.Contains(arn, ":"+s.opts.AccountID+":") {
		return tags{}, nil
	} else if err != nil {
		return nil, err
	}
	read := tags{}
	maps.Copy(read, out.Tags)
	return read, nil
}

// fail lets those who wait for the first survey report why there is none.
func (v *inventory) fail(err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.surveyed {
		v.failure = err
		v.wakeWaiters()
	}
}

// salvage takes in the groups of a survey that failed elsewhere, so that their targets are looked after.
func (v *inventory) salvage(found survey) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.mergeGroups(found) {
		v.wakeWaiters()
	}
}

// merge takes in a survey. What has no tags was known before, or has gone since.
func (v *inventory) merge(found survey) {
	v.mu.Lock()
	defer v.mu.Unlock()
	news := !v.surveyed || !slices.Equal(v.networks, found.networks)
	v.surveyed = true
	v.surveyedAt = found.began
	v.networks = found.networks
	if found.began.After(v.askedAt) {
		v.askedAt = found.began
	}
	services, groups := v.mergeServices(found), v.mergeGroups(found)
	if news || services || groups {
		v.wakeWaiters()
	}
}

func (v *inventory) mergeServices(found survey) (news bool) {
	listed := sets.New[string]()
	for _, s := range found.services {
		if _, known := v.services[s.id]; !known && s.tags != nil {
			v.services[s.id], news = s, true
			if s.tags[appnet.ManagedByTag] == v.opts.owner() {
				v.env.Enqueue(Name, s.tags.route().request())
			}
		}
		listed.Insert(s.id)
	}
	for id, s := range v.services {
		if !listed.Has(id) && found.began.Sub(s.madeAt) > consistency.RequestLanding {
			delete(v.services, id)
			news = true
		}
	}
	return news
}

func (v *inventory) mergeGroups(found survey) (news bool) {
	listed := sets.New[string]()
	for _, g := range found.groups {
		if _, known := v.groups[g.id]; !known && g.tags != nil {
			g.version, g.readAt = types.TargetGroupProtocolVersion(g.tags[appnet.ProtocolVersionTag]), found.began
			// Upstream's older releases set no ManagedBy.
			owner := g.tags[appnet.ManagedByTag]
			g.ours = owner == v.opts.owner() || owner == "" && g.tags[appnet.ClusterNameTag] == v.opts.ClusterName && g.vpc == v.opts.VPCID
			g.backend = g.tags.backend()
			v.groups[g.id], news = g, true
			v.announce(g)
		}
		news = v.edit(g.id, func(known *group) { known.observe(found.began, g.status, g.user) }) || news
		listed.Insert(g.id)
	}
	for _, g := range filtered(v.groups, func(g group) bool { return !listed.Has(g.id) }) {
		news = v.drop(g.id, found.began) || news
	}
	return news
}

// observe takes in a read, unless a later one has been.
func (g *group) observe(began time.Time, status types.TargetGroupStatus, user string) {
	if user != "" && began.After(g.usedAt) {
		g.usedAt = began
	}
	if !began.Before(g.readAt) {
		g.readAt, g.status, g.user = began, status, user
	}
}
