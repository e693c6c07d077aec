package compute

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"

	"github.com/towtank/towtank/engine/cloud"
)

const listZones cloud.Operation = "compute:ListZones"

// A ZoneFailure is the way in which a zone fails. Health checks and traffic continue regardless.
type ZoneFailure string

// The failures of a zone.
const (
	ZoneWorks ZoneFailure = ""
	// ZoneRefusesCalls answers every request with 503. Running operations continue.
	ZoneRefusesCalls ZoneFailure = "calls"
	// ZoneFailsOperations accepts writes, and fails each operation that is about to take effect.
	ZoneFailsOperations ZoneFailure = "operations"
)

// SetZoneFailure makes a zone fail, or work again.
func (f *Fake) SetZoneFailure(zone string, how ZoneFailure) {
	if f.failures[zone] != how {
		f.failures[zone] = how
		f.changed("zone %s fails %s", zone, cmp.Or(how, "no longer"))
	}
}

// ZoneFailure returns how a zone fails.
func (f *Fake) ZoneFailure(zone string) ZoneFailure { return f.failures[zone] }

var zoneSyntax = regexp.MustCompile(`^[a-z]+-[a-z]+[0-9]+-[a-z]$`)

func (f *Fake) hasZone(zone string) bool {
	return slices.Contains(f.Zones, zone) || !f.OnlyZones && zoneSyntax.MatchString(zone)
}

func regionOf(zone string) string { return zone[:max(strings.LastIndexByte(zone, '-'), 0)] }

func unknownZone(zone string) *refusal { return badField("zone", zone, "Unknown zone.") }

func unavailable(zone string) *refusal {
	return backendError.because("The service is currently unavailable in the zone '%s'", zone)
}

func (f *Fake) zoneLink(zone string) *string { return new(baseURL + f.path("zones/"+zone)) }

// ListZones lists those of [Fake.Zones] that are in a region.
func (f *Fake) ListZones(_ context.Context, in *computepb.ListRegionZonesRequest, _ ...gax.CallOption) (*computepb.ZoneList, error) {
	p, badInput := pagingOf(in)
	region := in.GetRegion()
	return call(f, request{op: listZones, project: in.GetProject(), badInput: badInput}, func() (*computepb.ZoneList, *refusal) {
		zones := slices.DeleteFunc(slices.Sorted(slices.Values(f.Zones)), func(zone string) bool { return regionOf(zone) != region })
		if len(zones) == 0 {
			return nil, badField("region", region, "Unknown region.")
		}
		out := &computepb.ZoneList{Kind: new("compute#zoneList")}
		zones, out.NextPageToken = page(p, zones, func(zone string) string { return zone })
		for _, zone := range zones {
			out.Items = append(out.Items, &computepb.Zone{
				Kind: new("compute#zone"), Name: &zone, Status: new("UP"), SelfLink: f.zoneLink(zone), Region: new(baseURL + f.path("regions/"+region)),
			})
		}
		return out, nil
	})
}
