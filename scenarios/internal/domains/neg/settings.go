package neg

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
)

const (
	zoneMappingFlag = "zone-mapping"
	zonesFlag       = "neg-zones"
)

// settings implements [domain.Settings].
type settings struct{}

// SetDefaults maps each zone of the nodes to the Compute zone with the same letter.
func (settings) SetDefaults(s *setup.Settings) {
	s.NEG.Project = record.Project
	s.NEG.ClusterID = record.ClusterID
	s.NEG.ZoneMapping = map[string]string{}
	for _, zone := range record.ComputeZones() {
		s.NEG.ZoneMapping[record.Region+strings.TrimPrefix(zone, record.ComputeRegion+"-")] = zone
	}
}

// FlagSet is called after each flag is set, and trims the default zone mapping where it would contradict the flag.
func (settings) FlagSet(s *setup.Settings, flag string, given *document.Node) {
	mapping := given.Get(zoneMappingFlag)
	switch {
	case flag == zoneMappingFlag && mapping.Text == "" && len(mapping.Entries)+len(mapping.Items) == 0:
		s.NEG.ZoneMapping = nil // As if the flag were left out, which is not the default here.
	case flag == zonesFlag && mapping == nil && len(s.NEG.Zones) > 0:
		maps.DeleteFunc(s.NEG.ZoneMapping, func(_, to string) bool { return !slices.Contains(s.NEG.Zones, to) })
	}
}

func (settings) Validate(s setup.Settings) error {
	if len(s.NEG.NEGZones()) == 0 {
		return fmt.Errorf("there is no zone for NEGs; give %s or %s", zoneMappingFlag, zonesFlag)
	}
	return nil
}
