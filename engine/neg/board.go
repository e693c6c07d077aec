package neg

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/membership"
)

// A stage is how far a zonal NEG is known to have come.
type stage int

const (
	unknown stage = iota
	absent
	// creating lasts from before the request until it is known how that ended.
	creating
	present
	deleting
)

// A fact is what a NEG's key has found out.
type fact struct {
	stage stage
	mark  mark
	// owner is empty if the NEG is absent, or is not ours.
	owner types.NamespacedName
	// adopted says that only the owner's status, or the [adoptions], show whose it is.
	adopted bool
	// filled is set once it has held all of its Service's endpoints.
	filled bool
	// occupancy is what has been found of a wanted NEG's endpoints.
	occupancy membership.Occupancy
	// trouble is the last failure, until there is a success.
	trouble warning
	// inUse says that the trouble is a deletion which a backend service blocks.
	inUse bool
	// degraded says which endpoints are left out, and why.
	degraded string
}

func (f fact) exists() bool { return f.stage == present || f.stage == deleting }

func (f fact) ours() bool { return f.owner != types.NamespacedName{} }

func (f fact) troubled() bool { return f.trouble != warning{} }

// origin says whose a NEG is, for another Service that wants its name.
func (f fact) origin(name string, asker types.NamespacedName, o Options) string {
	switch {
	case !f.ours():
		return f.mark.origin(name, asker, o)
	case f.owner.Namespace == asker.Namespace:
		return "belongs to Service " + f.owner.String() + "; choose another name, or have that Service give it up, and this one will take it over"
	default:
		return "belongs to Service " + f.owner.String() + "; choose another name, or have that Service give it up and take it out of its backend services"
	}
}

// awaited reports whether the first attempt to find or create a wanted NEG is still under way.
func (f fact) awaited() bool { return f.stage != present && !f.troubled() }

// The board holds the facts for those who do not own their keys.
type board struct {
	mu    sync.Mutex
	facts map[negKey]fact
	owned map[types.NamespacedName]sets.Set[negKey]
	// doubted are the NEGs that a survey found otherwise than their facts say.
	doubted sets.Set[negKey]
	// surveyed is set once the first survey has ended, well or not. Until then a Service may have NEGs that nothing mentions.
	surveyed bool
	waiting  sets.Set[types.NamespacedName]
}

func newBoard() *board {
	return &board{facts: map[negKey]fact{}, owned: map[types.NamespacedName]sets.Set[negKey]{}, doubted: sets.New[negKey](), waiting: sets.New[types.NamespacedName]()}
}

func (b *board) fact(key negKey) fact {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.facts[key]
}

// post replaces a fact, and returns the old one. The zero fact takes the NEG off the board.
func (b *board) post(key negKey, f fact) (old fact) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.put(key, f)
}

func (b *board) put(key negKey, f fact) (old fact) {
	old = b.facts[key]
	if b.facts[key] = f; f == (fact{}) {
		delete(b.facts, key)
	}
	if old.ours() && old.owner != f.owner && b.owned[old.owner].Delete(key).Len() == 0 {
		delete(b.owned, old.owner)
	}
	if f.ours() {
		if b.owned[f.owner] == nil {
			b.owned[f.owner] = sets.New[negKey]()
		}
		b.owned[f.owner].Insert(key)
	}
	return old
}

// A dossier is the facts that concern one Service, at one instant.
type dossier map[negKey]fact

func (d dossier) keys() []negKey { return slices.SortedFunc(maps.Keys(d), negKey.compare) }

// dossier returns the facts on some NEGs, and on all that a Service owns.
func (b *board) dossier(service types.NamespacedName, keys []negKey) dossier {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := dossier{}
	for _, key := range slices.Concat(keys, b.owned[service].UnsortedList()) {
		d[key] = b.facts[key]
	}
	return d
}

// sight takes in a NEG that a survey found to be a Service's, unless more is known.
func (b *board) sight(key negKey, owner types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if f := b.facts[key]; f.stage == unknown && !f.ours() {
		f.owner = owner
		b.put(key, f)
	}
}

// contradict doubts the facts that disagree with a listing, and returns their keys.
func (b *board) contradict(l listing) (keys []negKey) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, f := range b.facts {
		m, shown := l.marks[key]
		if !l.unreachable.Has(key.zone) && (f.stage == absent && shown || f.stage == present && (!shown || m != f.mark)) {
			keys = append(keys, key)
		}
	}
	b.doubted.Insert(keys...)
	return keys
}

// takeDoubt reports whether a fact has been doubted since the last call.
func (b *board) takeDoubt(key negKey) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.doubted.Delete(key)
	return b.doubted.Has(key)
}

// awaitSurvey reports whether the first survey is yet to end. If so, its end names the Service.
func (b *board) awaitSurvey(service types.NamespacedName) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.surveyed {
		b.waiting.Insert(service)
	}
	return !b.surveyed
}

func (b *board) endSurvey() (waiting []types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	waiting, b.waiting, b.surveyed = b.waiting.UnsortedList(), nil, true
	return waiting
}
