package ec2

import "slices"

// SetDisrupted begins or ends a service disruption of a zone. While it lasts, DescribeInstances
// fails unless it names instances, and only those of other zones. Nothing else is affected.
func (f *Fake) SetDisrupted(zone string, disrupted bool) {
	switch {
	case disrupted == f.Disrupted(zone):
	case disrupted:
		f.disrupted = append(f.disrupted, zone)
		f.changed("zone %s is disrupted", zone)
	default:
		f.disrupted = slices.DeleteFunc(f.disrupted, func(other string) bool { return other == zone })
		f.changed("zone %s is no longer disrupted", zone)
	}
}

// EndDisruptions ends the disruptions of all zones.
func (f *Fake) EndDisruptions() {
	for _, zone := range slices.Clone(f.disrupted) {
		f.SetDisrupted(zone, false)
	}
}

// Disrupted reports whether a zone is disrupted.
func (f *Fake) Disrupted(zone string) bool { return slices.Contains(f.disrupted, zone) }

// zoneRefusal returns why the instances with these ids, or all instances if ids is empty, cannot be described.
func (f *Fake) zoneRefusal(ids []string) error {
	affected := func(id string) bool {
		i, exists := f.Instance(id)
		return exists && f.Disrupted(i.Zone)
	}
	if len(f.disrupted) > 0 && (len(ids) == 0 || slices.ContainsFunc(ids, affected)) {
		return refuse("Unavailable", "An Availability Zone is experiencing a service disruption")
	}
	return nil
}
