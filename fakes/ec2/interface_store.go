package ec2

import (
	"fmt"
	"iter"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// An Interface is a network interface. Its maps and slices are shared, and must not be changed.
type Interface struct {
	ID, VPC, Subnet, Zone string
	Type                  types.NetworkInterfaceType
	Status                types.NetworkInterfaceStatus
	Description           string
	Groups                []string
	Tags                  map[string]string
	// Addresses are the primary IPv4 address and, if the subnet has a block, an IPv6 one.
	Addresses []netip.Addr
	// Assigned holds the secondary addresses, as /32, and the prefixes.
	Assigned []netip.Prefix
	// Managed is set on the primary interface of an [Instance] that is Managed.
	Managed bool

	Attachment  Attachment
	Association Association
}

// An Attachment ties an interface to an instance. The zero value means not attached.
type Attachment struct {
	ID, Instance        string
	DeviceIndex         int
	DeleteOnTermination bool
}

// An Association ties a branch to a trunk. The zero value means not associated.
type Association struct {
	ID, Trunk string
	VLAN      int
}

func (i Interface) String() string {
	text := fmt.Sprintf("%s %s at %s is %s", i.Type, i.ID, i.Addresses[0], i.Status)
	if i.Attachment.Instance != "" {
		text += " on " + i.Attachment.Instance
	}
	if i.Association.Trunk != "" {
		text += fmt.Sprintf(" as VLAN %d of %s", i.Association.VLAN, i.Association.Trunk)
	}
	if len(i.Assigned) > 0 {
		text += fmt.Sprint(" with ", i.Assigned)
	}
	return text
}

// An interfaceStore holds the interfaces, with an index for the filters that large clusters use.
type interfaceStore struct {
	store[Interface]
	count int
	// everMatched holds the ids that have matched each key at any time, because reads can be stale.
	everMatched map[indexKey]map[string]bool
	observers   []func(old, current *Interface)
}

// An indexKey is a filter's name and one of its values.
type indexKey struct{ filter, value string }

const byInstance, byTrunk = "attachment.instance-id", "trunk"

func newInterfaceStore() interfaceStore {
	return interfaceStore{store: store[Interface]{}, everMatched: map[indexKey]map[string]bool{}}
}

func (s *interfaceStore) index(i Interface) {
	keys := []indexKey{{byInstance, i.Attachment.Instance}, {byTrunk, i.Association.Trunk}}
	for key, value := range i.Tags {
		keys = append(keys, indexKey{"tag:" + key, value})
	}
	for _, key := range keys {
		if s.everMatched[key] == nil {
			s.everMatched[key] = map[string]bool{}
		}
		s.everMatched[key][i.ID] = true
	}
}

// candidates yields the ids that have ever passed the narrowest of the filters.
func (s *interfaceStore) candidates(filters []types.Filter) iter.Seq[string] {
	narrowest := maps.Keys(s.store)
	fewest := len(s.store)
	for _, filter := range filters {
		name := aws.ToString(filter.Name)
		count := 0
		for _, value := range filter.Values {
			count += len(s.everMatched[indexKey{name, value}])
		}
		if count < fewest && (name == byInstance || strings.HasPrefix(name, "tag:")) {
			var ids []string
			for _, value := range filter.Values {
				ids = slices.AppendSeq(ids, maps.Keys(s.everMatched[indexKey{name, value}]))
			}
			narrowest = slices.Values(ids)
			fewest = count
		}
	}
	return narrowest
}

// ObserveInterfaces reports each later change to fn. old is nil on creation, and current on deletion.
func (f *Fake) ObserveInterfaces(fn func(old, current *Interface)) {
	f.interfaces.observers = append(f.interfaces.observers, fn)
}

// Interface returns an interface, and whether it exists.
func (f *Fake) Interface(id string) (Interface, bool) {
	return f.interfaces.store[id].At(f.kernel.Elapsed())
}

// Interfaces lists the interfaces by id.
func (f *Fake) Interfaces() []Interface { return f.interfaces.all(f.kernel.Elapsed()) }

// AttachedTo lists an instance's interfaces by device index.
func (f *Fake) AttachedTo(instance string) []Interface {
	return f.interfaces.attachedTo(f.kernel.Elapsed(), instance)
}

func (s *interfaceStore) attachedTo(at time.Duration, instance string) []Interface {
	everMatched := s.some(at, maps.Keys(s.everMatched[indexKey{byInstance, instance}]))
	slices.SortStableFunc(everMatched, func(a, b Interface) int { return a.Attachment.DeviceIndex - b.Attachment.DeviceIndex })
	return slices.DeleteFunc(everMatched, func(i Interface) bool { return i.Attachment.Instance != instance })
}

// Branches lists the interfaces that are associated with a trunk, by id.
func (f *Fake) Branches(trunk string) []Interface {
	everMatched := f.interfaces.some(f.kernel.Elapsed(), maps.Keys(f.interfaces.everMatched[indexKey{byTrunk, trunk}]))
	return slices.DeleteFunc(everMatched, func(i Interface) bool { return i.Association.Trunk != trunk })
}

func (f *Fake) save(i Interface) {
	var old *Interface
	if before, exists := f.Interface(i.ID); exists {
		old = &before
		f.propagate(i.ID)
	} else {
		f.interfaces.count++
	}
	f.interfaces.put(f.kernel.Elapsed(), i.ID, i)
	f.interfaces.index(i)
	f.addresses.index(i)
	f.changed("%s", i)
	for _, observe := range f.interfaces.observers {
		observe(old, &i)
	}
}

// deleteInterface deletes an interface in any state. A trunk's branches become available.
func (f *Fake) deleteInterface(i Interface) {
	for _, branch := range f.Branches(i.ID) {
		f.save(branch.detached())
	}
	p := f.pool(i.Subnet)
	if i.primary() {
		f.ReleaseAddresses(i.Addresses) // They are not reused at once, because the Node still lists them.
	} else {
		p.release(i.Addresses[0])
	}
	for _, block := range i.Assigned {
		p.release(addressesOf(block)...)
	}
	f.interfaces.count--
	f.propagate(i.ID)
	f.interfaces.store[i.ID].Delete(f.kernel.Elapsed())
	f.changed("%s %s at %s is deleted", i.Type, i.ID, i.Addresses[0])
	for _, observe := range f.interfaces.observers {
		observe(&i, nil)
	}
}

// detached returns the interface without its attachment or association.
func (i Interface) detached() Interface {
	i.Status = types.NetworkInterfaceStatusAvailable
	i.Attachment = Attachment{}
	i.Association = Association{}
	return i
}

func (f *Fake) existing(id *string) (Interface, error) {
	i, exists := f.Interface(aws.ToString(id))
	if !exists {
		return i, refuse("InvalidNetworkInterfaceID.NotFound", "The networkInterface ID '%s' does not exist", aws.ToString(id))
	}
	return i, nil
}
