package invariants

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/compute"
)

// This file checks a NEG whose zone has been taken out of the settings, while its Service still wants its name.

// usersOf returns the backend services that use a NEG.
func (d *domain) usersOf(id compute.Key) []compute.BackendService {
	return slices.DeleteFunc(d.Compute.BackendServices(), func(b compute.BackendService) bool { return !b.Uses(id) })
}

// standsIn reports whether a NEG in a removed zone is still needed: it holds only wanted endpoints,
// and at least one of them cannot yet get its requests through the NEG of its new zone.
func (d *domain) standsIn(s *corev1.Service, id compute.Key) bool {
	if s == nil {
		return false
	}
	port, wanted := d.specOf(s).portOf(id.Name)
	if !wanted {
		return false
	}
	unwanted := d.attached(id)
	needed := false
	for zone, members := range d.membersOf(s, port) {
		successor := compute.Key{Zone: zone, Name: id.Name}
		level, _ := d.ownershipOf(s, successor)
		unused := slices.ContainsFunc(d.usersOf(id), func(b compute.BackendService) bool { return !b.Uses(successor) })
		inSuccessor := d.attached(successor)
		for address := range members {
			if unwanted.Has(address) {
				unwanted.Delete(address)
				needed = needed || level != owned || unused || d.zoneUnreadable(zone) || !inSuccessor.Has(address)
			}
		}
	}
	return needed && len(unwanted) == 0
}
