package neg

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	defaultNetwork = "default"
	// defaultDeletionLimit is enough for a NEG that is free to be emptied and deleted. A Service
	// cannot be made again until it has gone, and its NEGs serve nothing meanwhile.
	defaultDeletionLimit = 30 * time.Second
)

// NEGZones returns the zones that get NEGs, sorted.
func (s *Settings) NEGZones() []string {
	zones := slices.Values(s.Zones)
	if len(s.Zones) == 0 {
		zones = maps.Values(s.ZoneMapping)
	}
	return slices.Compact(slices.Sorted(zones))
}

// resolved fills in what was left empty.
func (o Options) resolved() Options {
	o.Zones, o.Network = o.NEGZones(), cmp.Or(o.Network, defaultNetwork)
	if o.DefaultZone == "" && len(o.Zones) > 0 {
		o.DefaultZone = o.Zones[0]
	}
	return o
}

// zoneOf returns the NEG zone for an endpoint's zone.
func (o Options) zoneOf(nodeZone string) string {
	zone := nodeZone
	if len(o.ZoneMapping) > 0 {
		zone = o.ZoneMapping[nodeZone]
	}
	if !slices.Contains(o.Zones, zone) {
		return o.DefaultZone
	}
	return zone
}

func (o Options) serves(namespace string) bool {
	excluded := o.ExcludeSystem && strings.HasSuffix(namespace, "-system")
	return !excluded && (o.Namespace == "" || o.Namespace == namespace)
}
