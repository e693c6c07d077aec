package service

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/neg/internal/model"
)

// nextStatus returns the status annotation for the NEGs that exist. Each of its names must exist in each of its zones,
// so it cannot always list them all. Tools build backends from it, so it then keeps what it lists already:
// a new port whose NEG is missing in a zone does not remove that zone for the old ports.
func (s snapshot) nextStatus() model.Status {
	service := s.service
	next := model.Status{Names: service.Status.UnknownEntries()}
	// A port that is no longer wanted stays until one of its NEGs is deleted, or another port has their name.
	ports := service.Status.Ports()
	if len(service.WantedNEGs()) > 0 {
		maps.DeleteFunc(ports, func(_ int32, name string) bool { return service.AsksFor(name) })
		maps.Copy(ports, service.Ports)
		next.Zones = s.zonesToList(service.Ports, service.Zones)
	}
	if next.Zones == nil {
		// Nothing that is wanted exists, so the zones are those of the NEGs that are listed already.
		next.Zones = s.zonesToList(service.Status.Ports(), service.MentionedZones())
	}
	for port, name := range ports {
		if next.Zones != nil && slices.Equal(s.zonesWith(name, next.Zones), next.Zones) {
			next.Names[model.FormatPort(port)] = name
		}
	}
	if next.Zones == nil && len(next.Names) > 0 {
		next.Zones = service.Status.Zones
	}
	return next
}

// zonesToList returns the zones that the names in the status have in common, or else the zones of the name that is in the most zones.
// It looks only at the given ports and zones, and returns nil if none of their NEGs exists.
func (s snapshot) zonesToList(ports map[int32]string, among []string) []string {
	var common, widest []string
	for _, port := range slices.Sorted(maps.Keys(ports)) {
		name := ports[port]
		zones := s.zonesWith(name, among)
		if len(zones) > len(widest) {
			widest = zones
		}
		if len(zones) == 0 || !s.service.Status.HasName(name) {
			continue
		}
		if common != nil {
			zones = s.zonesWith(name, common)
		}
		if len(zones) > 0 {
			common = zones
		}
	}
	if common == nil {
		return widest
	}
	return common
}

// zonesWith returns those of the given zones in which the Service has a NEG of a name.
// A NEG that cannot be read is assumed to be as the status says.
func (s snapshot) zonesWith(name string, among []string) (zones []string) {
	for _, key := range model.InZones(among, name) {
		neg := s.negs[key]
		if neg.Exists() && neg.Owner == s.service.Name() || neg.Phase == model.Unknown && s.service.Status.Lists(key) {
			zones = append(zones, key.Zone)
		}
	}
	return zones
}

// warnings lists the problems with the Service's annotations, with its NEGs, and with its last update.
func (s snapshot) warnings() (all []model.Warning) {
	add := func(reason, message string) { all = append(all, model.Warning{Reason: reason, Message: message}) }
	name := s.service.Name()
	if !s.service.Deleting() {
		for _, message := range s.service.ConfigErrors {
			add(model.ReasonConfigError, message)
		}
	}
	for _, key := range s.negs.Keys() {
		neg := s.negs[key]
		switch {
		case neg.ForeignTo(name) && s.service.Wants(key):
			add(model.ReasonSyncFailed, key.String()+" "+s.config.DescribeConflict(name, key.Name, neg))
		case neg.ForeignTo(name):
		case neg.InUse && s.service.Wants(key): // It is wanted again, so its deletion will not be retried.
		case neg.Failing():
			all = append(all, neg.Failure)
		}
		if neg.Degraded != "" && neg.Owner == name {
			add(model.ReasonEnterDegraded, neg.Degraded)
		}
	}
	if s.writeErr != nil {
		add(model.ReasonSyncFailed, s.writeErr.Error())
	}
	return all
}

// healthyTargets describes the ports whose NEGs have been emptied in all zones, or else a NEG that keeps old
// endpoints until replacements are healthy. The answer is not known until each wanted NEG has been read.
func (s snapshot) healthyTargets() (problem model.Warning, known bool) {
	used := sets.New[string]()
	notEmpty := sets.New[string]()
	for _, key := range s.service.WantedNEGs() {
		neg := s.negs[key]
		switch {
		case neg.Pending() || neg.Owner == s.service.Name() && !neg.Occupancy.Known && !neg.Failing():
			return model.Warning{}, false
		case neg.Phase == model.Absent || neg.Phase == model.Creating || neg.ForeignTo(s.service.Name()):
			continue // It holds none of the Service's endpoints.
		case neg.Occupancy.Wait != "" && problem.Reason == "":
			problem = model.Warning{Reason: membership.ReasonAwaitingReplacement, Message: key.String() + ": " + neg.Occupancy.Wait}
		}
		reported := s.service.ReportsEmptied(key.Name)
		if neg.Occupancy.Used || reported {
			used.Insert(key.Name)
		}
		// A zone that cannot be read is assumed to be as the condition says.
		if !neg.Occupancy.Empty && (neg.Occupancy.Known || !reported) {
			notEmpty.Insert(key.Name)
		}
	}
	if emptied := sets.List(used.Difference(notEmpty)); len(emptied) > 0 {
		problem = model.Warning{Reason: membership.ReasonNoTargets, Message: fmt.Sprintf(
			"NEG %s had endpoints, and has none left in any zone; unless that is intended, check the Service's selector and pods", strings.Join(emptied, " and "))}
	}
	return problem, true
}
