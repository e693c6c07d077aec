// Package inventory is the shared cache of the account's services, target groups and service networks.
//
// Lattice cannot list by name or by tag, so one periodic resync lists everything for all keys, and
// reconciles add what they learn in between. The inventory wakes the keys that a change concerns.
// That includes the owner of any resource of this controller, so a resource whose route
// has gone is collected by an ordinary reconcile of that route's key.
package inventory

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
)

// minResyncSpacing is the least time between resyncs that keys ask for.
const minResyncSpacing = 2 * time.Second

// ErrNotSynced says that the first resync has not ended yet.
var ErrNotSynced = errors.New("the account has yet to be listed")

type queueKey struct {
	queue string
	reconcile.Request
}

// An Inventory is safe for concurrent use. It holds no lock across a call.
type Inventory struct {
	client *api.Client
	env    engine.Env

	mu       sync.Mutex
	groups   map[string]Group              // By id.
	services map[string]api.ServiceSummary // By id.
	networks []api.Network
	// created has the ids of the resources that this process has made, while reads may still lack them.
	created consistency.Writes[string, struct{}]
	// imports has each route's ServiceImports, as of its last reconcile.
	imports map[model.Ref][]model.Import
	// subscribers are woken once, by the next resync that finds a change.
	subscribers sets.Set[queueKey]
	// syncedAt is when the last successful resync began, and requestedAt when a resync was last asked for or began.
	syncedAt, requestedAt time.Time
	// syncError is nil once a resync has succeeded.
	syncError error
}

// New returns an empty inventory.
func New(c *api.Client) *Inventory {
	return &Inventory{
		client: c, env: c.Env, groups: map[string]Group{}, services: map[string]api.ServiceSummary{}, created: consistency.Writes[string, struct{}]{},
		imports: map[model.Ref][]model.Import{}, subscribers: sets.New[queueKey](), requestedAt: c.Env.Clock.Now(), syncError: ErrNotSynced,
	}
}

// CheckSynced returns nil once a resync has succeeded. Until then it returns [ErrNotSynced]
// or the last resync's error, and the key is woken when the next one ends.
func (v *Inventory) CheckSynced(queueName string, key reconcile.Request) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.syncError != nil {
		v.subscribers.Insert(queueKey{queueName, key})
	}
	return v.syncError
}

// WakeOnChange wakes a key when a resync next finds a change. It asks for a resync if the last one is older than maxAge.
func (v *Inventory) WakeOnChange(queueName string, key reconcile.Request, maxAge time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.subscribers.Insert(queueKey{queueName, key})
	now := v.env.Clock.Now()
	if now.Sub(v.requestedAt) >= max(maxAge, minResyncSpacing) {
		v.requestedAt = now
		v.RequestResync()
	}
}

// RequestResync asks for a resync at once.
func (v *Inventory) RequestResync() { v.env.Enqueue(queue.Resync, ResyncKey()) }

// SyncedAt returns when the last successful resync began.
func (v *Inventory) SyncedAt() time.Time {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.syncedAt
}

// Networks returns the networks that the account can see, and the one that the VPC is in.
func (v *Inventory) Networks() []api.Network {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.networks
}

// Services returns the services that pass a test, in order of id.
func (v *Inventory) Services(test func(api.ServiceSummary) bool) []api.ServiceSummary {
	v.mu.Lock()
	defer v.mu.Unlock()
	return filter(v.services, test)
}

// Groups returns the target groups that pass a test, in order of id.
func (v *Inventory) Groups(test func(Group) bool) []Group {
	v.mu.Lock()
	defer v.mu.Unlock()
	return filter(v.groups, test)
}

func filter[T any](byID map[string]T, test func(T) bool) (found []T) {
	var ids []string
	for id, item := range byID {
		if test(item) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	for _, id := range ids {
		found = append(found, byID[id])
	}
	return found
}

// Group returns the group with that id.
func (v *Inventory) Group(id string) (_ Group, known bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	g, known := v.groups[id]
	return g, known
}

// ServicesOf returns a route's own services, and any other that has the name which it asks for.
func (v *Inventory) ServicesOf(route model.Desired) []api.ServiceSummary {
	return v.Services(func(s api.ServiceSummary) bool {
		// The name is compared first, because this runs over the whole account.
		owned := s.Tags[appnet.RouteNameTag] == route.Name && v.client.Opts.OwnsService(route.Ref, s.Tags)
		return owned || route.Service != nil && s.Name == route.Service.Name
	})
}

// GroupsOf returns the groups that were made for a route or a ServiceExport.
func (v *Inventory) GroupsOf(owner model.Ref) []Group {
	return v.Groups(func(g Group) bool { return g.Managed && g.Tags.Owner() == owner })
}

// SetImports makes changes to the groups of these ServiceImports wake a route.
func (v *Inventory) SetImports(route model.Ref, imports []model.Import) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.imports[route] = imports
	if len(imports) == 0 {
		delete(v.imports, route)
	}
}

// AddService records a service that has just been created.
func (v *Inventory) AddService(s api.ServiceSummary) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.services[s.ID] = s
	v.created.Put(s.ID, struct{}{}, v.env.Clock.Now())
}

// AddGroup records a group that has just been created.
func (v *Inventory) AddGroup(g Group) {
	v.mu.Lock()
	defer v.mu.Unlock()
	g.readAt = v.env.Clock.Now()
	v.groups[g.ID] = g
	v.created.Put(g.ID, struct{}{}, g.readAt)
	v.wakeUsersOf(g)
}

// tooNewToRead reports whether a read that began at a time may lack a resource only because it was just created.
func (v *Inventory) tooNewToRead(id string, readAt time.Time) bool {
	return v.created[id].MayBeMissing(readAt, consistency.RequestLanding)
}

// RefreshService reads one service into the inventory, and returns it. It returns nil for one that has gone.
func (v *Inventory) RefreshService(ctx context.Context, summary api.ServiceSummary) (*api.Service, error) {
	s, err := v.client.Service(ctx, summary)
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case api.IsNotFound(err) && !v.tooNewToRead(summary.ID, v.env.Clock.Now()):
		delete(v.services, summary.ID)
		return nil, nil
	case err != nil:
		return nil, err
	}
	v.services[s.ID] = s.ServiceSummary
	return s, nil
}

// RefreshGroup reads one group into the inventory.
func (v *Inventory) RefreshGroup(ctx context.Context, id string) error {
	readAt := v.env.Clock.Now()
	out, err := cloud.Call(ctx, v.client.Account, port.GetTargetGroup, v.client.Lattice.GetTargetGroup, &sdk.GetTargetGroupInput{TargetGroupIdentifier: &id})
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case api.IsNotFound(err):
		v.dropGroup(id, v.env.Clock.Now())
		return nil
	case err != nil:
		return err
	}
	v.editGroup(id, func(g *Group) {
		g.Observe(readAt, out.Status, cmp.Or(out.ServiceArns...))
		if out.Config == nil {
			return
		}
		g.HealthCheck = model.HealthCheckFromLattice(out.Config.HealthCheck)
		if g.Protocol != types.TargetGroupProtocolTcp {
			g.Version = out.Config.ProtocolVersion
		}
	})
	return nil
}

// EditGroup changes a group if it is known, and wakes the keys that the change concerns.
func (v *Inventory) EditGroup(id string, edit func(*Group)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.editGroup(id, edit)
}

func (v *Inventory) editGroup(id string, edit func(*Group)) (changed bool) {
	old, known := v.groups[id]
	if !known {
		return false
	}
	g := old
	edit(&g)
	v.groups[id] = g
	if g.Managed && (g.HealthCheck != old.HealthCheck || !reflect.DeepEqual(g.Backend, old.Backend)) {
		v.env.Enqueue(queue.Targets, g.Request())
	}
	changed = g.Status != old.Status || g.ServiceARN != old.ServiceARN || g.Ready() != old.Ready() || g.Failure != old.Failure || g.Intent != old.Intent ||
		g.Occupancy.Wait != old.Occupancy.Wait || g.Occupancy.Emptied() != old.Occupancy.Emptied()
	if changed {
		v.wakeUsersOf(g)
	}
	return changed
}

// dropGroup forgets a group that a read did not find, unless that read may be stale.
func (v *Inventory) dropGroup(id string, readAt time.Time) (dropped bool) {
	g, known := v.groups[id]
	if !known || v.tooNewToRead(id, readAt) {
		return false
	}
	delete(v.groups, id)
	v.wakeUsersOf(g)
	return true
}

// wakeUsersOf wakes a group's own key, its route or ServiceExport, and the routes that may import it.
func (v *Inventory) wakeUsersOf(g Group) {
	var keys []queueKey
	if g.Managed {
		v.env.Enqueue(queue.Targets, g.Request())
		keys = append(keys, queueKey{queue.Routes, g.Tags.Owner().Request()})
	}
	for route, imports := range v.imports {
		if slices.ContainsFunc(imports, g.Matches) {
			keys = append(keys, queueKey{queue.Routes, route.Request()})
		}
	}
	v.wake(keys)
}

// wake sorts the keys, which come from maps, so that a simulation replays in the same order.
func (v *Inventory) wake(keys []queueKey) {
	slices.SortFunc(keys, func(a, b queueKey) int {
		return cmp.Or(cmp.Compare(a.queue, b.queue), cmp.Compare(a.String(), b.String()))
	})
	for _, key := range keys {
		v.env.Enqueue(key.queue, key.Request)
	}
}
