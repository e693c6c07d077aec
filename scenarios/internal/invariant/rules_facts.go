package invariant

import (
	"maps"
	"slices"
	"time"

	"github.com/towtank/towtank/fakes/ec2"
)

// driftTime is how long a controller may take to notice a change in the cloud.
const driftTime = 5 * time.Minute

// rules judges the security-group rules that bindings ask for.
type rules struct {
	*Checker
	// owner is the controller's name in descriptions. One that does not fit there is learnt from its first write.
	owner string
	// made holds the rules that a drop-in made, which need not name it.
	made map[ec2.Rule]bool
	// ever holds, by group and in order, each rule that has existed.
	ever map[string][]ec2.Rule
	// editedAt is when an outsider last described or deleted a rule that was there, and groupEditedAt any of a group's.
	editedAt      map[ec2.Rule]time.Duration
	groupEditedAt map[string]time.Duration
	// regroupedAt is when an interface last changed its groups.
	regroupedAt time.Duration
}

func watchRules(c *Checker) *rules {
	r := &rules{
		Checker: c, owner: ownerName(c.Settings.ClusterName, c.Settings.Namespace), regroupedAt: longAgo,
		made: map[ec2.Rule]bool{}, ever: map[string][]ec2.Rule{},
		editedAt: map[ec2.Rule]time.Duration{}, groupEditedAt: map[string]time.Duration{},
	}
	c.EC2.ObserveRules(r.observe)
	c.EC2.ObserveInterfaces(func(old, current *ec2.Interface) {
		if old != nil && current != nil && !slices.Equal(old.Groups, current.Groups) {
			r.regroupedAt = c.Kernel.Elapsed()
		}
	})
	return r
}

func (r *rules) observe(old, current *ec2.Rule) {
	if old == nil {
		r.made[identity(*current)] = r.DropIn && r.ByController()
		if i, known := slices.BinarySearchFunc(r.ever[current.Group], *current, ec2.Rule.Compare); !known {
			r.ever[current.Group] = slices.Insert(r.ever[current.Group], i, identity(*current))
		}
	}
	switch now := r.Kernel.Elapsed(); {
	case r.ByController():
		r.learnOwner(old, current)
		r.judge(r.checkForeignRule(old, current), r.checkLabel(old, current), r.checkCover(old, current))
	case old != nil:
		r.editedAt[identity(*old)], r.groupEditedAt[old.Group] = now, now
	default:
		r.groupEditedAt[current.Group] = now
	}
}

func identity(rule ec2.Rule) ec2.Rule {
	rule.Description = ""
	return rule
}

// since reports whether a map dates something at or after a time.
func since[K comparable](dates map[K]time.Duration, key K, t time.Duration) bool {
	at, dated := dates[key]
	return dated && at >= t
}

// networked lists the bindings that have networking, in order.
func (r *rules) networked() (all []*binding) {
	for _, name := range slices.SortedFunc(maps.Keys(r.withNetworking), compareKeys) {
		all = append(all, r.groups[r.groupOf[name]].bindings[name])
	}
	return all
}
