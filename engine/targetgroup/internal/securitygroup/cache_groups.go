package securitygroup

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// firstReadWait is how long a new process waits to learn a binding's targets before it revokes rules that they might need.
const firstReadWait = 2 * time.Minute

// A groupEntry is what the [SharedCache] holds for one security group.
type groupEntry struct {
	// bindings are the bindings that request rules in the group, or wait for their removal.
	bindings map[types.NamespacedName]*bindingEntry
	groupStatus
}

// A groupStatus is the result of a security group's reconciles.
type groupStatus struct {
	rules map[rule]ruleStatus
	// revision is the cache's revision as of the last complete reconcile. failure is why no reconcile has completed since.
	revision uint64
	failure  error
	// notRemoved holds the unneeded rules that are still there. The error is nil if the removal is only waiting.
	notRemoved map[rule]error
	// hasProtectedRules says that some rule stays only because it may still be needed.
	hasProtectedRules bool
}

// removed reports whether the given rules are gone. Other bindings' unneeded rules do not count.
func (s groupStatus) removed(removal pendingRemoval) (done bool, err error) {
	if s.revision < removal.revision {
		return false, s.failure
	}
	done = true
	for _, r := range sorted(s.notRemoved) {
		if slices.ContainsFunc(removal.rules.UnsortedList(), r.overlaps) {
			done = false
			err = cmp.Or(err, s.notRemoved[r])
		}
	}
	return done, err
}

func (c *SharedCache) group(id groupID) *groupEntry {
	if c.groups[id] == nil {
		c.groups[id] = &groupEntry{bindings: map[types.NamespacedName]*bindingEntry{}}
	}
	return c.groups[id]
}

func (c *SharedCache) groupIDs() []groupID { return slices.Sorted(maps.Keys(c.groups)) }

// requestedIn returns the rules that all bindings request in a group, and the cache's revision.
func (c *SharedCache) requestedIn(id groupID) (sets.Set[rule], uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	union := sets.New[rule]()
	for _, entry := range c.group(id).bindings {
		maps.Copy(union, entry.resolved.rules[id])
	}
	return union, c.revision
}

// hasWithdrawal reports whether a binding that needs no rules is waiting for the group's reconcile.
func (c *SharedCache) hasWithdrawal(id groupID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range c.group(id).bindings {
		if entry.spec == nil {
			return true
		}
	}
	return false
}

// protectedRules returns what the bindings may need beyond the rules that have been resolved to a group.
// No rule that overlaps these may be revoked, in any group.
func (c *SharedCache) protectedRules(bindings []binding) []rule {
	c.mu.Lock()
	defer c.mu.Unlock()
	protected := sets.New[rule]()
	justStarted := c.env.Clock.Now().Before(c.startedAt.Add(firstReadWait))
	for i := range bindings {
		b := &bindings[i]
		var resolved resolution
		if entry := c.bindings[client.ObjectKeyFromObject(b)]; entry != nil && entry.uid == b.UID {
			resolved = entry.resolved
		}
		protected.Insert(resolved.previousRules...)
		hasFinalizer := controllerutil.ContainsFinalizer(b, v1beta1.Finalizer)
		if resolved.generation >= b.Generation && resolved.complete || b.DeletionTimestamp != nil && !hasFinalizer {
			continue
		}
		rules := possibleRules(b.Spec.Networking)
		if justStarted && hasFinalizer && b.Generation > 1 && !resolved.groupRead && len(rules) > 0 {
			rules = tcpAndUDP(anySource(), 0, maxPort) // Its targets may need the ports and sources of a previous spec.
		}
		protected.Insert(rules...)
	}
	return sorted(protected)
}

// updateStatus changes a group's status, and enqueues the bindings that the change affects.
func (c *SharedCache) updateStatus(id groupID, change func(*groupStatus)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.group(id)
	before := g.groupStatus
	change(&g.groupStatus)
	var affected []types.NamespacedName
	for key, entry := range g.bindings {
		removal, removing := entry.removals[id]
		_, errBefore := before.removed(removal)
		removed, err := g.removed(removal)
		changed := removing && (removed || !sameError(errBefore, err))
		for r := range entry.resolved.rules[id] {
			changed = changed || before.rules[r].allowed != g.rules[r].allowed || !sameError(before.rules[r].err, g.rules[r].err)
		}
		if changed {
			affected = append(affected, key)
		}
		if removed {
			delete(entry.removals, id)
			if entry.resolved.rules[id] == nil {
				delete(g.bindings, key)
			}
		}
	}
	c.enqueueBindings(affected...)
	c.notifyRetention()
}

// dropIfUnused forgets a group that no binding uses, and reports whether it did.
func (c *SharedCache) dropIfUnused(id groupID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.group(id).bindings) > 0 {
		return false
	}
	delete(c.groups, id)
	c.notifyRetention()
	return true
}

func (c *SharedCache) requestSweep() {
	if !c.sweepRequested {
		c.sweepRequested = true
		c.env.Enqueue(sweepQueue, sweepKey())
	}
}

func (c *SharedCache) isSweepRequested() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sweepRequested
}

func (c *SharedCache) anyBindingRequestsRules() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range c.bindings {
		if entry.spec != nil {
			return true
		}
	}
	return false
}

// setSweepResult enqueues the groups that are new to the cache. The others have timers of their own.
func (c *SharedCache) setSweepResult(found []groupID, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range found {
		if c.groups[id] == nil {
			c.group(id)
			c.env.Enqueue(rulesQueue, queueKey(id))
		}
	}
	if c.swept || err != nil && sameError(err, c.sweepErr) {
		return
	}
	c.swept = err == nil
	c.sweepErr = err
	c.notifyRetention()
	var waiting []types.NamespacedName
	for key, entry := range c.bindings {
		if entry.groupsUnknown && entry.spec == nil {
			waiting = append(waiting, key)
		}
	}
	c.enqueueBindings(waiting...)
}

// revokeExpired reports whether deleted bindings' expired rules are gone. If not, the [retention] is enqueued once they are.
// Every group is reconciled for that, because the ConfigMap does not say where the rules are.
func (c *SharedCache) revokeExpired(expired deadlines) (gone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed := !maps.EqualFunc(expired, c.expired, time.Time.Equal)
	c.expired = expired
	if len(expired) == 0 {
		return true
	}
	if changed {
		c.requestSweep()
		c.revision++
		c.expiredRevision = c.revision
		for _, id := range c.groupIDs() {
			c.env.Enqueue(rulesQueue, queueKey(id))
		}
	}
	return c.expiredRulesAreGone()
}

func (c *SharedCache) expiredRulesAreGone() bool {
	removal := pendingRemoval{sets.KeySet(c.expired), c.expiredRevision}
	for _, g := range c.groups {
		done, _ := g.removed(removal) // The group's own reconcile retries a failure.
		if !done {
			return false
		}
	}
	return c.swept
}

func (c *SharedCache) notifyRetention() {
	if len(c.expired) > 0 && c.expiredRulesAreGone() {
		c.env.Enqueue(retentionQueue, retentionKey())
	}
}
