package lattice

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
)

const (
	// surveySpacing is the least time between surveys that are asked for.
	surveySpacing = 2 * time.Second
)

// A claim is what its source has said of a target group, since the process began.
type claim int

const (
	undecided claim = iota
	wanted
	// A retired group follows its endpoints while a service uses it, and is then deleted.
	retired
)

// A group is a target group of the account.
type group struct {
	id, arn, name, vpc string
	shape
	created time.Time
	// tags are those that it was first seen with, and say whose it is. current is read only of ours.
	tags, current tags
	status        types.TargetGroupStatus
	// user is the ARN of the service that forwards to it, or "".
	user string
	// check is not in a survey. It is zero until the group itself has been read.
	check healthCheck
	// madeAt is when this process created it, and readAt when the last read of it began.
	madeAt, readAt time.Time
	// usedAt is when the last read began that showed it in a service.
	usedAt time.Time

	// The rest is only for a group of ours.
	ours    bool
	claim   claim
	backend backend
	// filled is set once its targets have been registered, and trouble while some cannot be.
	filled  bool
	trouble string
	// occupancy is what its own key has found of its targets.
	occupancy membership.Occupancy
}

func (g group) usable() bool {
	return g.status == types.TargetGroupStatusActive || g.status == types.TargetGroupStatusCreateInProgress
}

// checked reports whether Lattice checks the group's targets. Until the group has been read, it goes by Lattice's default.
func (g group) checked() bool {
	if g.check == (healthCheck{}) {
		return g.version == types.TargetGroupProtocolVersionHttp1
	}
	return g.check.enabled
}

func (g group) usedBy(service string) bool { return g.user != "" && g.user == service }

// mayGetRequests allows for a read that lags behind an earlier one.
func (g group) mayGetRequests(now time.Time) bool {
	return g.user != "" || now.Sub(g.usedAt) < consistency.RequestLanding
}

// ready reports whether a rule can forward to the group.
func (g group) ready() bool {
	return g.status == types.TargetGroupStatusActive && (!g.ours || g.filled || g.user != "")
}

func (g group) request() reconcile.Request { return reconcile.Request{NamespacedName: key{Name: g.id}} }

// A listing is a service of the account, as far as it never changes by itself.
type listing struct {
	id, arn, name string
	tags          tags
	// created is by Lattice. madeAt is set only if this process created it.
	created, madeAt time.Time
}

type network struct{ id, arn, name string }

// A waiter is a key of some queue.
type waiter struct {
	queue string
	reconcile.Request
}

// An inventory is what is known to exist in the account. Lattice cannot list by name
// or by tag, so a survey lists everything, and passes add what they learn in between.
// It wakes the keys that a change concerns. No lock is held across a call.
type inventory struct {
	env  engine.Env
	opts Options

	mu       sync.Mutex
	groups   map[string]group   // By id.
	services map[string]listing // By id.
	networks []network
	// imports holds each route's, as of its last pass.
	imports map[sourceKey][]importModel
	// waiters are woken by the next survey that brings news.
	waiters sets.Set[waiter]

	surveyed bool
	// surveyedAt is when the last whole survey began.
	surveyedAt time.Time
	// failure is that of the last survey, while none has succeeded.
	failure error
	askedAt time.Time
}

func newInventory(env engine.Env, opts Options) *inventory {
	return &inventory{
		env: env, opts: opts, groups: map[string]group{}, services: map[string]listing{},
		imports: map[sourceKey][]importModel{}, waiters: sets.New[waiter](), askedAt: env.Clock.Now(),
	}
}

var errUnsurveyed = errors.New("the account has yet to be listed")

// open returns nil if there has been a survey. Otherwise the key is woken when there has.
func (v *inventory) open(w waiter) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.surveyed {
		return nil
	}
	v.waiters.Insert(w)
	return cmp.Or(v.failure, errUnsurveyed)
}

// await wakes a key with the next news, and asks for a survey if the last is older than it cares for.
func (v *inventory) await(w waiter, maxAge time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.waiters.Insert(w)
	if now := v.env.Clock.Now(); now.Sub(v.askedAt) >= max(maxAge, surveySpacing) {
		v.askedAt = now
		v.env.Enqueue(surveyQueue, surveyKey())
	}
}

// showsAllOf reports whether whatever existed at a time, and still does, is listed. An earlier survey may have lagged behind it.
func (v *inventory) showsAllOf(at time.Time) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.surveyedAt.Sub(at) >= consistency.RequestLanding
}

func (v *inventory) wakeWaiters() {
	for _, w := range slices.SortedFunc(maps.Keys(v.waiters), func(a, b waiter) int {
		return cmp.Or(cmp.Compare(a.queue, b.queue), cmp.Compare(a.String(), b.String()))
	}) {
		v.env.Enqueue(w.queue, w.Request)
	}
	clear(v.waiters)
}

func (v *inventory) listNetworks() []network {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.networks
}

// findServices returns those that pass a test, in order.
func (v *inventory) findServices(test func(listing) bool) []listing {
	v.mu.Lock()
	defer v.mu.Unlock()
	return filtered(v.services, test)
}

// findGroups returns those that pass a test, in order.
func (v *inventory) findGroups(test func(group) bool) []group {
	v.mu.Lock()
	defer v.mu.Unlock()
	return filtered(v.groups, test)
}

func filtered[T any](byID map[string]T, test func(T) bool) []T {
	var ids []string
	for id, item := range byID {
		if test(item) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	found := make([]T, len(ids))
	for i, id := range ids {
		found[i] = byID[id]
	}
	return found
}

func (v *inventory) group(id string) (group, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	g, known := v.groups[id]
	return g, known
}

func (v *inventory) noteImports(route sourceKey, imports []importModel) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.imports[route] = imports; len(imports) == 0 {
		delete(v.imports, route)
	}
}

func (v *inventory) putService(s listing) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.services[s.id] = s
}

// dropService takes in that a read found no such service. It reports whether that is believed.
func (v *inventory) dropService(s listing) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	gone := v.env.Clock.Now().Sub(s.madeAt) > consistency.RequestLanding
	if gone {
		delete(v.services, s.id)
	}
	return gone
}

func (v *inventory) addGroup(g group) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.groups[g.id] = g
	v.announce(g)
}

// editGroup changes a group if it is known, and wakes those whom the change concerns.
func (v *inventory) editGroup(id string, edit func(*group)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.edit(id, edit)
}

func (v *inventory) edit(id string, edit func(*group)) (news bool) {
	before, known := v.groups[id]
	if !known {
		return false
	}
	g := before
	edit(&g)
	v.groups[id] = g
	if g.ours && (g.check != before.check || !reflect.DeepEqual(g.backend, before.backend)) {
		v.env.Enqueue(targetsQueue, g.request())
	}
	news = g.status != before.status || g.user != before.user || g.ready() != before.ready() || g.trouble != before.trouble || g.claim != before.claim ||
		g.occupancy.Wait != before.occupancy.Wait || g.occupancy.Emptied() != before.occupancy.Emptied()
	if news {
		v.announce(g)
	}
	return news
}

// dropGroup takes in that a read found no such group. It reports whether that is believed.
func (v *inventory) dropGroup(id string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.drop(id, v.env.Clock.Now())
}

func (v *inventory) drop(id string, readAt time.Time) bool {
	g, known := v.groups[id]
	if known && readAt.Sub(g.madeAt) <= consistency.RequestLanding {
		return false
	} else if known {
		delete(v.groups, id)
		v.announce(g)
	}
	return true
}

// announce wakes a group's own key, its source, and the routes that may import it.
func (v *inventory) announce(g group) {
	var routes []reconcile.Request
	if g.ours {
		v.env.Enqueue(targetsQueue, g.request())
		routes = append(routes, g.tags.source().request())
	}
	for route, imports := range v.imports {
		if slices.ContainsFunc(imports, func(m importModel) bool { return m.covers(g) }) {
			routes = append(routes, route.request())
		}
	}
	slices.SortFunc(routes, func(a, b reconcile.Request) int { return cmp.Compare(a.String(), b.String()) })
	for _, r := range routes {
		v.env.Enqueue(Name, r)
	}
}
