package neg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// adoptions remembers, in a ConfigMap, whose those NEGs are that do not show it themselves,
// from when their Service's status stops naming them, or another Service takes them over,
// until they are gone. A NEG cannot be marked afresh.
type adoptions struct {
	env  engine.Env
	opts Options

	mu sync.Mutex
	// owners is nil until the ConfigMap has been read. It leaves out the namespaces that are not served, as another release may keep those.
	owners map[negKey]adoption
	// doubted are the NEGs for which the ConfigMap has shown a takeover that owners lacks.
	doubted sets.Set[negKey]
}

// An adoption is one entry of the ConfigMap.
type adoption struct {
	owner types.NamespacedName
	// maker is set after a takeover. It is the Service for which the NEG was made, in the owner's namespace.
	maker types.NamespacedName
}

func parseAdoption(text string) (entry adoption, ok bool) {
	owner, maker, takenOver := strings.Cut(text, hybridneg.TakeoverSeparator)
	entry.owner, ok = parseService(owner)
	if takenOver {
		entry.maker = types.NamespacedName{Namespace: entry.owner.Namespace, Name: maker}
	}
	return entry, ok
}

func (a adoption) String() string {
	if !a.isTakeover() {
		return a.owner.String()
	}
	return a.owner.String() + hybridneg.TakeoverSeparator + a.maker.Name
}

func (a adoption) isTakeover() bool { return a.maker.Name != "" }

// isTakeoverOf is false for a NEG that has replaced the one which was taken over, such as another cluster's.
func (a adoption) isTakeoverOf(name string, m mark, o Options) bool {
	return a.isTakeover() && m.madeFor(name, a.maker, o)
}

func (k negKey) entry() string { return k.zone + "." + k.name }

func (a *adoptions) read(ctx context.Context) (*corev1.ConfigMap, error) {
	return reconciler.Find[corev1.ConfigMap](ctx, a.env.Live, types.NamespacedName{Namespace: hybridneg.AdoptionsNamespace, Name: hybridneg.AdoptionsConfigMap})
}

// load reads the ConfigMap, unless that has been done.
func (a *adoptions) load(ctx context.Context) error {
	a.mu.Lock()
	loaded := a.owners != nil
	a.mu.Unlock()
	if loaded {
		return nil
	}
	owners, err := a.readEntries(ctx)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.owners == nil {
		a.owners = owners
	}
	return nil
}

// resync reads the ConfigMap, and returns the NEGs whose takeovers have been recorded unnoticed. The read may
// be older than a write of a NEG's own key, so it only raises a doubt, which that key settles.
func (a *adoptions) resync(ctx context.Context) (doubted []negKey, err error) {
	stored, err := a.readEntries(ctx)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.owners == nil {
		a.owners = stored
	}
	for _, key := range slices.SortedFunc(maps.Keys(stored), negKey.compare) {
		if stored[key].isTakeover() && stored[key] != a.owners[key] {
			doubted = append(doubted, key)
		}
	}
	a.doubted = a.doubted.Union(sets.New(doubted...))
	return doubted, nil
}

// takeDoubt reports whether [adoptions.resync] has returned a NEG since the last call.
func (a *adoptions) takeDoubt(key negKey) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.doubted.Delete(key)
	return a.doubted.Has(key)
}

func (a *adoptions) readEntries(ctx context.Context) (map[negKey]adoption, error) {
	entries := map[negKey]adoption{}
	stored, err := a.read(ctx)
	if stored == nil {
		return entries, err
	}
	for key, text := range stored.Data {
		zone, name, _ := strings.Cut(key, ".")
		entry, ok := parseAdoption(text)
		if ok && a.opts.serves(entry.owner.Namespace) && nameSyntax.MatchString(zone) && nameSyntax.MatchString(name) {
			entries[negKey{zone, name}] = entry
		}
	}
	return entries, nil
}

func (a *adoptions) entry(key negKey) (entry adoption, recorded bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	entry, recorded = a.owners[key]
	return entry, recorded
}

func (a *adoptions) keys() []negKey {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.SortedFunc(maps.Keys(a.owners), negKey.compare)
}

// record notes that NEGs are a Service's. It never undoes a takeover, which may have come since the caller looked.
func (a *adoptions) record(ctx context.Context, service types.NamespacedName, keys []negKey) error {
	if len(keys) == 0 {
		return nil
	}
	if err := a.load(ctx); err != nil {
		return err
	}
	keys = slices.DeleteFunc(slices.Clone(keys), func(key negKey) bool {
		entry, _ := a.entry(key)
		return entry.owner == service || entry.isTakeover()
	})
	if len(keys) == 0 {
		return nil
	}
	err := a.edit(ctx, func(data map[string]string) {
		for _, key := range keys {
			if stored, _ := parseAdoption(data[key.entry()]); !stored.isTakeover() {
				data[key.entry()] = service.String()
			}
		}
	})
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, key := range keys {
		if !a.owners[key].isTakeover() {
			a.owners[key] = adoption{owner: service}
		}
	}
	return nil
}

// recordTakeover is only for the NEG's own key, once the ConfigMap has been loaded.
func (a *adoptions) recordTakeover(ctx context.Context, key negKey, entry adoption) error {
	if err := a.edit(ctx, func(data map[string]string) { data[key.entry()] = entry.String() }); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.owners[key] = entry
	return nil
}

// rereadTakeover finds out whether a failed [adoptions.recordTakeover], or an earlier process's, has had its effect all the same.
func (a *adoptions) rereadTakeover(ctx context.Context, key negKey) error {
	entries, err := a.readEntries(ctx)
	if err != nil || !entries[key].isTakeover() {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.owners[key] = entries[key]
	return nil
}

// drop forgets a NEG, if it is recorded.
func (a *adoptions) drop(ctx context.Context, key negKey) error {
	if _, recorded := a.entry(key); !recorded {
		return nil
	}
	if err := a.edit(ctx, func(data map[string]string) { delete(data, key.entry()) }); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.owners, key)
	return nil
}

// editAttempts bounds the writes of one edit. All workers share the ConfigMap, and they
// collide when many Services are deleted at once, as with a namespace.
const editAttempts = 16

func (a *adoptions) edit(ctx context.Context, change func(data map[string]string)) (err error) {
	for range editAttempts {
		err = a.editOnce(ctx, change)
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			break
		}
	}
	return err
}

func (a *adoptions) editOnce(ctx context.Context, change func(data map[string]string)) error {
	stored, err := a.read(ctx)
	if err != nil {
		return err
	}
	next := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: hybridneg.AdoptionsNamespace, Name: hybridneg.AdoptionsConfigMap}}
	if stored != nil {
		next = stored.DeepCopy()
	}
	if next.Data == nil {
		next.Data = map[string]string{}
	}
	switch change(next.Data); {
	case stored == nil && len(next.Data) > 0:
		err = a.env.Client.Create(ctx, next)
	case stored != nil && !maps.Equal(stored.Data, next.Data):
		err = a.env.Client.Update(ctx, next)
	}
	if err != nil {
		return fmt.Errorf("writing ConfigMap %s/%s: %w", next.Namespace, next.Name, err)
	}
	return nil
}
