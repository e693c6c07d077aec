package compute

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/towtank/towtank/fakes/sim"
)

// A Key names a NEG.
type Key struct{ Zone, Name string }

func (k Key) String() string { return k.Zone + "/" + k.Name }

// An EndpointType is what a NEG holds.
type EndpointType string

// Hybrid is the only type that requests can make, or attach to.
const Hybrid EndpointType = "NON_GCP_PRIVATE_IP_PORT"

// A NEG is a zonal network endpoint group, without its endpoints.
type NEG struct {
	Key
	Description string
	Annotations map[string]string
	// Type is by default [Hybrid].
	Type EndpointType
	// Network is a link, by default that of the project's network "default".
	Network string

	// These are set by the fake. A NEG that is made again has another ID.
	ID        uint64
	CreatedAt time.Time
}

func (n NEG) clone() NEG {
	n.Annotations = maps.Clone(n.Annotations)
	return n
}

// A group is one version of a NEG. Its versions share their endpoints.
type group struct {
	NEG
	*members
}

const namePattern = `[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?`

var nameSyntax = regexp.MustCompile("^" + namePattern + "$")

func checkName(field, name string) *refusal {
	if !nameSyntax.MatchString(name) {
		return badField(field, name, "Must be a match of regex '"+namePattern+"'")
	}
	return nil
}

func (f *Fake) groupPath(key Key) string {
	return f.path("zones/" + key.Zone + "/networkEndpointGroups/" + key.Name)
}

// NEGs lists the NEGs by zone, and then by name.
func (f *Fake) NEGs() (all []NEG) {
	for _, g := range f.groupsAt(f.now()) {
		all = append(all, g.clone())
	}
	return all
}

// NEG returns a NEG, and whether it exists.
func (f *Fake) NEG(key Key) (NEG, bool) {
	g, exists := f.groups[key]
	return g.clone(), exists
}

// PutNEG creates a NEG at once, whatever the quota, or changes one and keeps its endpoints.
func (f *Fake) PutNEG(n NEG) error {
	if !f.hasZone(n.Zone) {
		return errors.New(unknownZone(n.Zone).message)
	}
	if badInput := checkName("name", n.Name); badInput != nil {
		return errors.New(badInput.message)
	}
	f.putGroup(n.clone())
	return nil
}

func (f *Fake) putGroup(n NEG) {
	n.Type = cmp.Or(n.Type, Hybrid)
	n.Network = cmp.Or(n.Network, baseURL+f.path("global/networks/default"))
	g, exists := f.groups[n.Key]
	what := "changed"
	if !exists {
		g = group{NEG{ID: f.nextID(), CreatedAt: f.kernel.Now()}, newMembers(f, n.Key)}
		what = "created"
	}
	n.ID = g.ID
	n.CreatedAt = g.CreatedAt
	g.NEG = n
	f.groups[n.Key] = g
	if f.history[n.Key] == nil {
		f.history[n.Key] = &sim.History[group]{}
	}
	f.history[n.Key].Set(f.now(), g)
	f.changed("%s is %s", n.Key, what)
}

// RemoveNEG deletes a NEG and its endpoints at once, whatever uses it.
func (f *Fake) RemoveNEG(key Key) {
	g, exists := f.groups[key]
	if !exists {
		return
	}
	for _, e := range slices.Clone(g.endpoints) {
		e.remove()
	}
	delete(f.groups, key)
	f.history[key].Delete(f.now())
	f.changed("%s is deleted", key)
}

// cursor returns the NEG's key for paging, which sorts by zone, and then by name.
func (g group) cursor() string { return g.Zone + " " + g.Name }

func (f *Fake) groupsAt(at time.Duration) (all []group) {
	for _, history := range f.history {
		if g, exists := history.At(at); exists {
			all = append(all, g)
		}
	}
	slices.SortFunc(all, func(a, b group) int { return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Name, b.Name)) })
	return all
}

func (f *Fake) findGroup(key Key, at time.Duration) (group, *refusal) {
	g, exists := f.history[key].At(at)
	if !exists {
		return g, cmp.Or(checkName("networkEndpointGroup", key.Name), missing(f.groupPath(key)))
	}
	return g, nil
}

// checkNotDeleted refuses to go on with a NEG that has been deleted, even if a new NEG has its name.
func (f *Fake) checkNotDeleted(g group) *refusal {
	if f.groups[g.Key].members != g.members {
		return missing(f.groupPath(g.Key))
	}
	return nil
}
