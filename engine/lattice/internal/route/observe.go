package route

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/acm"
	acmtypes "github.com/aws/aws-sdk-go-v2/service/acm/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/plan"
)

// certificateMaxAge is how long one list of certificates serves all routes.
const certificateMaxAge = 30 * time.Second

// observe reads all that the plan needs, except the health of target groups.
func (r *reconciliation) observe(ctx context.Context) (seen plan.Observed, err error) {
	imported := func(g inventory.Group) bool { return slices.ContainsFunc(r.desired.Imports, g.Matches) }
	var reads []func(context.Context) error
	for _, g := range r.Inventory.GroupsOf(r.desired.Ref) {
		// A group that is being created or is unwanted is polled by the work queue of package targets.
		if g.Active() && g.Intent != inventory.Unwanted {
			reads = append(reads, func(ctx context.Context) error { return r.refreshGroupAndTags(ctx, g) })
		}
	}
	for _, g := range r.Inventory.Groups(imported) {
		reads = append(reads, func(ctx context.Context) error { return r.Inventory.RefreshGroup(ctx, g.ID) })
	}
	summaries := r.Inventory.ServicesOf(r.desired)
	services := make([]*api.Service, len(summaries))
	for i, summary := range summaries {
		reads = append(reads, func(ctx context.Context) (err error) {
			services[i], err = r.readService(ctx, summary)
			return err
		})
	}
	if r.desired.Service != nil && r.desired.Service.FindCertificate {
		reads = append(reads, func(ctx context.Context) (err error) {
			seen.Certificates, err = r.certificates.list(ctx, r.API)
			return err
		})
	}
	if err := r.API.Parallel(ctx, reads...); err != nil {
		return seen, err
	}
	for _, s := range services {
		if s != nil {
			seen.Services = append(seen.Services, *s)
		}
	}
	seen.Now = r.Env.Clock.Now()
	seen.Groups = r.Inventory.GroupsOf(r.desired.Ref)
	seen.ImportedGroups = r.Inventory.Groups(imported)
	seen.Networks = r.Inventory.Networks()
	seen.UsedElsewhere = r.usedElsewhere(seen.Groups)
	seen.Health = map[string]plan.GroupHealth{}
	seen.Forbidden, err = r.forbiddenGroups(ctx, seen.Groups)
	if err != nil || r.desired.Service == nil {
		return seen, err
	}
	seen.Auth, err = r.readRequiredAuth(ctx, seen)
	if err != nil {
		return seen, err
	}
	seen.DomainHolders, err = r.readDomainHolders(ctx, seen)
	return seen, err
}

func (r *reconciliation) refreshGroupAndTags(ctx context.Context, g inventory.Group) error {
	if err := r.Inventory.RefreshGroup(ctx, g.ID); err != nil {
		return err
	}
	tags, err := r.API.Tags(ctx, g.ARN)
	if err == nil {
		r.Inventory.EditGroup(g.ID, func(g *inventory.Group) { g.CurrentTags = tags })
	} else if !api.IsNotFound(err) { // The next read of the group tells whether it has gone.
		return err
	}
	return nil
}

// usedElsewhere returns the ids of the target groups that another object's Lattice service uses. For a ServiceExport, any use counts.
func (r *reconciliation) usedElsewhere(groups []inventory.Group) sets.Set[string] {
	ids := sets.New[string]()
	for _, g := range groups {
		// The service must still exist, because a deleted one shows in its groups for a little longer.
		otherUser := func(s api.ServiceSummary) bool {
			return s.ARN == g.ServiceARN && !r.Opts.OwnsService(r.desired.Ref, s.Tags)
		}
		if g.InUse() && (r.desired.Kind == model.ExportKind || len(r.Inventory.Services(otherUser)) > 0) {
			ids.Insert(g.ID)
		}
	}
	return ids
}

// forbiddenGroups returns the ids of the target groups whose Service the route may not use, for lack of a ReferenceGrant.
// It confirms that lack with the API server, bypassing the cache.
func (r *reconciliation) forbiddenGroups(ctx context.Context, groups []inventory.Group) (sets.Set[string], error) {
	ids := sets.New[string]()
	for _, g := range groups {
		backend := model.Ref{Kind: model.ServiceKind, ObjectKey: g.Backend.Service}
		grants, err := r.Cached.Grants(ctx, backend.Namespace)
		if err == nil && !r.Opts.MayUseBackend(grants, r.desired.Ref, backend) {
			grants, err = r.Live.Grants(ctx, backend.Namespace)
		}
		if err != nil {
			return nil, err
		}
		if !r.Opts.MayUseBackend(grants, r.desired.Ref, backend) {
			ids.Insert(g.ID)
		}
	}
	return ids, nil
}

// readService reads a Lattice service, with its associations and listeners if the route may manage it. It returns nil if the service is gone.
func (r *reconciliation) readService(ctx context.Context, summary api.ServiceSummary) (*api.Service, error) {
	s, err := r.Inventory.RefreshService(ctx, summary)
	if s == nil || !s.Active() || !r.Opts.OwnsService(r.desired.Ref, s.Tags) && plan.AdoptionConflict(r.desired, *s, r.Opts) != nil {
		return s, err
	}
	return s, r.API.Parallel(ctx,
		func(ctx context.Context) (err error) {
			s.Associations, err = r.readAssociations(ctx, s.ID)
			return err
		},
		func(ctx context.Context) (err error) {
			if r.desired.Service != nil { // Otherwise its listeners stay as they are, until they are deleted along with it.
				s.Listeners, err = r.API.Listeners(ctx, s.ServiceSummary)
			}
			return err
		})
}

// readAssociations returns a service's network associations. It reads the ownership tag only of associations that the route does not ask for.
func (r *reconciliation) readAssociations(ctx context.Context, service string) (all []api.Association, err error) {
	items, err := r.API.ServiceAssociations(ctx, &service, nil)
	for _, item := range items {
		a := api.Association{ID: aws.ToString(item.Id), Status: item.Status, Network: api.Network{ID: aws.ToString(item.ServiceNetworkId), Name: aws.ToString(item.ServiceNetworkName)}}
		wanted := r.desired.Service != nil && slices.ContainsFunc(r.desired.Service.Networks, a.Network.Is)
		// Another account's association can have an ARN of this account, and Lattice refuses to show its tags with several codes.
		if r.desired.Exists && !wanted && ptr.Deref(item.CreatedBy, r.Opts.AccountID) == r.Opts.AccountID {
			tags, err := r.API.Tags(ctx, aws.ToString(item.Arn))
			if err != nil && cloud.Classify(err) != cloud.Refused {
				return nil, err
			}
			a.ManagedBy = tags[appnet.ManagedByTag]
		}
		all = append(all, a)
	}
	return all, err
}

// networkToJoin returns the network of that name if it exists, and the route's service is not in it yet.
func (r *reconciliation) networkToJoin(seen plan.Observed, name string) (_ api.Network, found bool) {
	n, err := api.PickNetwork(seen.Networks, name)
	joined := slices.ContainsFunc(seen.Services, func(s api.Service) bool { return s.Name == r.desired.Service.Name && s.IsIn(name) })
	return n, err == nil && !joined
}

// readRequiredAuth reads the auth of the route's services, and of the networks to join, where an IAMAuthPolicy applies.
func (r *reconciliation) readRequiredAuth(ctx context.Context, seen plan.Observed) (map[string]api.Auth, error) {
	desired := r.desired.Service
	var resources []api.Resource
	for _, s := range seen.Services {
		if desired.Auth != nil && r.Opts.OwnsService(r.desired.Ref, s.Tags) {
			resources = append(resources, s.Resource())
		}
	}
	for _, name := range desired.Networks {
		if n, found := r.networkToJoin(seen, name); found && len(desired.NetworkAuth[name]) > 0 {
			resources = append(resources, n.Resource())
		}
	}
	byID := map[string]api.Auth{}
	for _, resource := range resources {
		auth, err := r.API.Auth(ctx, resource)
		if err != nil && !api.IsNotFound(err) {
			return nil, err
		}
		byID[resource.ID] = auth
	}
	return byID, nil
}

// readDomainHolders returns the service that has each custom domain in the networks to join. It reads nothing for a route without a custom domain.
func (r *reconciliation) readDomainHolders(ctx context.Context, seen plan.Observed) (map[plan.NetworkDomain]api.ServiceSummary, error) {
	if r.desired.Service.Domain == "" && !slices.ContainsFunc(seen.Services, func(s api.Service) bool { return s.Domain != "" }) {
		return nil, nil
	}
	holders := map[plan.NetworkDomain]api.ServiceSummary{}
	for _, name := range r.desired.Service.Networks {
		n, found := r.networkToJoin(seen, name)
		if !found {
			continue
		}
		items, err := r.API.ServiceAssociations(ctx, nil, &n.ID)
		// A network that has just gone, or that only its owner may list, is left to refuse the association itself.
		if err != nil && cloud.Classify(err) != cloud.Refused {
			return nil, err
		}
		for _, item := range items {
			if domain := aws.ToString(item.CustomDomainName); domain != "" {
				holders[plan.NetworkDomain{Network: n.ID, Domain: domain}] = api.ServiceSummary{ID: aws.ToString(item.ServiceId), Name: aws.ToString(item.ServiceName)}
			}
		}
	}
	return holders, nil
}

// readHealth reads a group's targets. If the group is the route's own and has no targets, it also looks for pods that will become targets.
func (r *reconciliation) readHealth(ctx context.Context, id string, own []inventory.Group) (h plan.GroupHealth, err error) {
	targets, err := r.API.Targets(ctx, id)
	if err != nil {
		return h, fmt.Errorf("reading the targets of %s: %w", id, err)
	}
	for _, target := range targets {
		h.HasTargets = h.HasTargets || target.State.Present()
		h.Healthy = h.Healthy || target.State == membership.Healthy || target.State == membership.Unchecked
		h.CheckPending = h.CheckPending || target.FirstCheckPending || target.State == membership.Idle
	}
	i := slices.IndexFunc(own, func(g inventory.Group) bool { return g.ID == id })
	if i < 0 || h.HasTargets {
		return h, nil
	}
	service, err := reconciler.Find[corev1.Service](ctx, r.Cached, own[i].Backend.Service)
	if service == nil || len(service.Spec.Selector) == 0 {
		return h, err
	}
	pods, err := membership.Selected(ctx, r.Cached, service)
	h.PodsComing = len(pods) > 0
	return h, err
}

// A certificateCache has the issued certificates of ACM.
type certificateCache struct {
	mu     sync.Mutex
	issued []acmtypes.CertificateSummary
	readAt time.Time
}

func (c *certificateCache) list(ctx context.Context, from *api.Client) ([]acmtypes.CertificateSummary, error) {
	now := from.Env.Clock.Now()
	c.mu.Lock()
	issued, readAt := c.issued, c.readAt
	c.mu.Unlock()
	if now.Sub(readAt) < certificateMaxAge {
		return issued, nil
	}
	issued, err := api.ListAll[acmtypes.CertificateSummary](ctx, from, port.ListCertificates, from.Certificates.ListCertificates,
		acm.ListCertificatesInput{CertificateStatuses: []acmtypes.CertificateStatus{acmtypes.CertificateStatusIssued}})
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.issued = issued
		c.readAt = now
	}
	return issued, err
}
