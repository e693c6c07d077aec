package neg

import (
	"maps"
	"slices"
)

// nextStatus returns the status that the facts bear out. As each of its names must exist
// in each of its zones, it cannot always list all that exist. Tools build backends from it,
// so it then keeps what it has: a new port does not cost the old ones a zone.
func nextStatus(in intent, facts dossier) status {
	// A port that is no longer wanted stays until one of its NEGs is deleted, or another port has their name.
	reported := in.status.ports()
	ports := maps.Clone(reported)
	next := status{Names: in.status.oddities()}
	if len(in.wanted()) > 0 {
		maps.DeleteFunc(ports, func(_ int32, name string) bool { return hasValue(in.ports, name) })
		maps.Copy(ports, in.ports)
		next.Zones = zonesToList(in, facts, in.ports, in.zones)
	}
	if next.Zones == nil {
		// Nothing that is wanted exists, so the zones are those of the NEGs that are listed already.
		next.Zones = zonesToList(in, facts, reported, sorted(slices.Concat(in.status.Zones, in.zones)))
	}
	for port, name := range ports {
		if next.Zones != nil && slices.Equal(zonesWith(in, facts, name, next.Zones), next.Zones) {
			next.Names[portKey(port)] = name
		}
	}
	if next.Zones == nil && len(next.Names) > 0 {
		next.Zones = in.status.Zones
	}
	return next
}

// zonesToList returns the zones that the names in the status have in common, or else those of the name that is in most.
// It looks only at the given ports and zones, and returns nil if none of their NEGs exists.
func zonesToList(in intent, facts dossier, ports map[int32]string, among []string) []string {
	var kept, widest []string
	for _, port := range slices.Sorted(maps.Keys(ports)) {
		name := ports[port]
		zones := zonesWith(in, facts, name, among)
		if len(zones) > len(widest) {
			widest = zones
		}
		if len(zones) == 0 || !in.status.names(name) {
			continue
		}
		common := zonesWith(in, facts, name, kept)
		switch {
		case kept == nil:
			kept = zones
		case len(common) > 0:
			kept = common
		}
	}
	if kept == nil {
		return widest
	}
	return kept
}

// zonesWith returns those of the given zones in which the Service has a NEG of a name.
func zonesWith(in intent, facts dossier, name string, among []string) []string {
	return slices.DeleteFunc(slices.Clone(among), func(zone string) bool {
		key := negKey{zone, name}
		f := facts[key]
		// What cannot be read is as the status says.
		vouched := f.stage == unknown && in.status.lists(key)
		return !vouched && (!f.exists() || f.owner != in.key())
	})
}

// unsettled reports whether something is under way that will soon change the status, which then waits to be written once.
func unsettled(in intent, facts dossier) bool {
	for key, f := range facts {
		if in.wants(key) && f.awaited() || !f.troubled() && (f.stage == unknown || f.stage == deleting) {
			return true
		}
	}
	return false
}

// awaitsAdoption reports whether a NEG was found to be nobody's before the Service's status listed it.
// That finding is out of date, and must not take the NEG out of the status, which is the only proof.
func (o Options) awaitsAdoption(in intent, key negKey, f fact) bool {
	return f.stage == present && !f.ours() && in.status.lists(key) && f.mark.admits(key.name, in.key(), o)
}

// lingering reports whether any NEG may still be the Service's.
func lingering(in intent, facts dossier) bool {
	for _, f := range facts {
		if f.owner == in.key() || f.stage == unknown {
			return true
		}
	}
	return false
}

// orphaned lists the NEGs that a status shows, or may show, to be the Service's, and the next does not.
func orphaned(in intent, facts dossier, next status) []negKey {
	return slices.DeleteFunc(facts.keys(), func(key negKey) bool {
		f := facts[key]
		unlisted := in.wants(key) && !in.status.lists(key) // It is about to be listed.
		needsProof := f.adopted && f.owner == in.key() && !unlisted || f.stage == unknown && !f.ours() && in.status.lists(key)
		return !needsProof || next.lists(key)
	})
}
