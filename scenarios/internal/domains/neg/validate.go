package neg

import (
	"cmp"
	"regexp"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// This file refuses, when a scenario is loaded, the names, zones and addresses that Compute would refuse.

var (
	computeName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	computeZone = regexp.MustCompile(`^[a-z]+-[a-z]+[0-9]+-[a-z]$`)
)

func validateNEG(_ *NEG, n *document.Node) error {
	return cmp.Or(checkName(n.Get("name")), checkZone(n.Get("zone")))
}

func validateEndpoint(r *NetworkEndpoint, n *document.Node) error {
	if !r.IP.Is4() {
		return n.Get("ip").Errorf("a hybrid endpoint needs an IPv4 address; this is %s", r.IP)
	}
	return cmp.Or(checkName(n.Get("neg")), checkZone(n.Get("zone")))
}

func validateBackendService(r *BackendService, n *document.Node) (err error) {
	for i := range r.NEGs {
		err = cmp.Or(err, checkName(n.Get("negs").Items[i]))
	}
	for i := range r.Zones {
		err = cmp.Or(err, checkZone(n.Get("zones").Items[i]))
	}
	return cmp.Or(err, checkName(n.Get("name")))
}

func checkName(n *document.Node) error {
	if n == nil || computeName.MatchString(n.Text) {
		return nil
	}
	return n.Errorf("%q is no name in Compute; use up to 63 lower-case letters, digits and inner hyphens, beginning with a letter", n.Text)
}

func checkZone(n *document.Node) error {
	if n == nil || n.Kind == document.Null || computeZone.MatchString(n.Text) {
		return nil
	}
	return n.Errorf("%q is no zone of Compute; write one such as %s", n.Text, record.ComputeZones()[0])
}
