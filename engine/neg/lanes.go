package neg

import (
	"slices"
	"sync"
)

// lanes shares the workers out among the zones. Calls to a zone that fails are slow,
// and would otherwise come to hold them all.
type lanes struct {
	width int

	mu      sync.Mutex
	busy    map[string]int
	waiting map[string][]negKey
}

func newLanes(o Options) *lanes {
	return &lanes{width: max(o.Workers/max(len(o.Zones), 1), 1), busy: map[string]int{}, waiting: map[string][]negKey{}}
}

// enter reports whether a pass may begin. If not, the key waits in line for a [lanes.leave].
func (l *lanes) enter(key negKey) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busy[key.zone] < l.width {
		l.busy[key.zone]++
		return true
	}
	if !slices.Contains(l.waiting[key.zone], key) {
		l.waiting[key.zone] = append(l.waiting[key.zone], key)
	}
	return false
}

// leave ends a pass, and returns the key whose turn it is.
func (l *lanes) leave(zone string) (next negKey, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy[zone]--
	if found = len(l.waiting[zone]) > 0; found {
		next, l.waiting[zone] = l.waiting[zone][0], l.waiting[zone][1:]
	}
	return next, found
}
