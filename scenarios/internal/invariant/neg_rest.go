package invariant

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/traffic"
)

// This file judges Services and their NEGs at rest.

// The reasons of the Warnings that report obstacles.
const (
	configError  = "ConfigError"
	attachFailed = "AttachFailed"
	syncFailed   = "SyncNetworkEndpointGroupFailed"
	anyReason    = ""
)

// warningLasts is how long a Warning is current. A Service has no conditions, so one that stands must be repeated.
const warningLasts = 5 * time.Minute

// A negReview is one judgement of all that concerns NEGs.
type negReview struct {
	*negs
	all []compute.NEG
	// owned lists the NEGs of each Service, which need not exist.
	owned map[key][]ownedNEG
	// obstacles counts those that have been found, and are reported.
	obstacles int
}

type ownedNEG struct {
	compute.NEG
	hold tenure
}

// review returns what breaks `converges`, and what breaks `no-leak`.
func (n *negs) review() (converges, noLeak *Violation) {
	if len(n.services)+len(n.gated) == 0 && n.Compute.Revision() == 0 {
		return nil, nil
	}
	v := &negReview{negs: n, all: n.Compute.NEGs(), owned: map[key][]ownedNEG{}}
	for _, neg := range v.all {
		if c := n.claimOn(neg); c.hold != foreign {
			v.owned[c.service] = append(v.owned[c.service], ownedNEG{neg, c.hold})
			n.verdict.undecided = n.verdict.undecided || c.hold == doubtful
		}
	}
	for _, name := range sortedKeys(n.services) {
		if s := n.service(name); s != nil && n.servesNamespace(name.Namespace) && converges == nil {
			if problem := v.checkService(s); problem != "" {
				converges = violation(Converges, []string{name.String(), "compute"}, "Service %s: %s", name, problem)
			}
		}
	}
	if converges == nil {
		converges = v.checkClosedGates()
	}
	noLeak = cmp.Or(v.checkLeaks(), v.checkAdoptions())
	n.verdict.negsHindered = v.obstacles > 0 || slices.ContainsFunc(n.Compute.Zones, n.failing)
	return converges, noLeak
}

func (n *negs) failing(zone string) bool { return n.Compute.ZoneFailure(zone) != compute.ZoneWorks }

// unreadable reports whether the controller cannot know what is in a zone.
func (n *negs) unreadable(zone string) bool {
	return n.Compute.ZoneFailure(zone) == compute.ZoneRefusesCalls
}

// mustReport excuses an obstacle if a current Warning on the Service has that reason, and mentions one of the words.
func (v *negReview) mustReport(s *corev1.Service, obstacle, reason string, words ...string) string {
	for w, at := range v.reports[s.UID] {
		mentions := len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(w.message, word) })
		if mentions && v.Kernel.Elapsed()-at <= warningLasts && (reason == anyReason || reason == w.reason) {
			v.obstacles++
			return ""
		}
	}
	return fmt.Sprintf("%s, but no current Warning reports that", obstacle)
}

func (v *negReview) checkService(s *corev1.Service) string {
	e := v.exposureOf(s)
	var problem string
	if e.faulty {
		problem = v.mustReport(s, "its annotations are at fault", configError)
	}
	if e.renamed && !v.DropIn { // Upstream only logs it.
		problem = cmp.Or(problem, v.mustReport(s, "a port does not get the name that it asks for", configError))
	}
	for _, port := range slices.Sorted(maps.Keys(e.names)) {
		problem = cmp.Or(problem, v.checkPort(s, port, e.names[port]))
	}
	for _, name := range slices.Sorted(maps.Keys(e.disputed)) {
		problem = cmp.Or(problem, v.checkDisputed(s, name))
	}
	return cmp.Or(problem, v.checkFinalizer(s, e), v.checkStatus(s, e), v.checkShortage(s, e))
}

func (v *negReview) checkPort(s *corev1.Service, port int32, name string) (problem string) {
	taken, wanted := v.taken(s, name), v.membersOf(s, port)
	if _, declared := servicePort(s, port); !declared && !taken {
		problem = v.mustReport(s, fmt.Sprintf("it has no port %d", port), anyReason, fmt.Sprint(port))
	}
	for _, zone := range v.zones() {
		id := negID{Zone: zone, Name: name}
		var difference string
		switch hold, exists := v.holdOf(s, id); {
		case exists && hold == foreign && v.unreadable(zone):
			difference = fmt.Sprintf("the NEG %s is another's", id)
		case exists && hold == foreign && v.mayTakeOver(s, id):
			difference = fmt.Sprintf("the NEG %s has been given up by a Service of its namespace, but not taken over", id)
		case exists && hold == foreign:
			difference = v.mustReport(s, fmt.Sprintf("the NEG %s is another's", id), syncFailed, name)
		case exists && hold == doubtful:
			difference = v.checkDoubtful(s, id, wanted[zone])
		case exists:
			difference = v.checkMembers(s, id, wanted[zone])
		case v.quotaSpent(zone):
			difference = v.mustReport(s, fmt.Sprintf("the quota has no room for the NEG %s", id), syncFailed, name)
		case !taken:
			difference = fmt.Sprintf("the NEG %s is wanted, but does not exist", id)
		}
		if difference != "" && v.failing(zone) {
			difference = cmp.Or(v.checkWaitsEnded(id, wanted[zone]), v.mustReport(s, difference+"; its zone is failing", anyReason, name, zone))
		}
		problem = cmp.Or(problem, difference)
	}
	return problem
}

// checkDisputed requires the NEGs of a name that several ports ask for, whichever of them gets it.
func (v *negReview) checkDisputed(s *corev1.Service, name string) string {
	for _, zone := range v.zones() {
		id := negID{Zone: zone, Name: name}
		if _, exists := v.holdOf(s, id); !exists && !v.quotaSpent(zone) && !v.failing(zone) && !v.taken(s, name) {
			return fmt.Sprintf("the NEG %s is wanted, but does not exist", id)
		}
	}
	return ""
}

// checkDoubtful lets the controller either serve a NEG or report it as another's.
func (v *negReview) checkDoubtful(s *corev1.Service, id negID, wanted members) string {
	if v.mustReport(s, "it is taken", syncFailed, id.Name) == "" {
		return ""
	}
	return cmp.Or(v.checkMembers(s, id, wanted), fmt.Sprintf("the NEG %s is neither in its status nor reported as another's", id))
}

func (v *negReview) quotaSpent(zone string) bool {
	region, count := zone[:strings.LastIndexByte(zone, '-')+1], 0
	for _, neg := range v.all {
		if strings.HasPrefix(neg.Zone, region) {
			count++
		}
	}
	return count >= v.Compute.Quotas.NEGsPerRegion
}

func (v *negReview) checkMembers(s *corev1.Service, id negID, wanted members) string {
	listed := v.listed(id)
	for _, address := range slices.SortedFunc(maps.Keys(listed), netip.AddrPort.Compare) {
		if _, is := wanted[address]; !is {
			return fmt.Sprintf("endpoint %s is in the NEG %s, but not wanted", address, id)
		}
	}
	var refused []string
	for _, address := range slices.SortedFunc(maps.Keys(wanted), netip.AddrPort.Compare) {
		switch {
		case listed.Has(address):
		case len(listed) >= v.Compute.Quotas.EndpointsPerNEG || v.refuses(address.Addr()):
			refused = append(refused, address.Addr().String())
		default:
			return fmt.Sprintf("endpoint %s is wanted, but not in the NEG %s", address, id)
		}
	}
	if len(refused) == 0 {
		return ""
	}
	return v.mustReport(s, fmt.Sprintf("the NEG %s refuses %s", id, refused[0]), attachFailed, refused...)
}

// checkWaitsEnded is for a failing zone, which excuses an unwanted endpoint. One that serves may first be kept, and that must run its course.
func (n *negs) checkWaitsEnded(id negID, wanted members) (problem string) {
	now := n.Kernel.Elapsed()
	for _, address := range slices.SortedFunc(maps.Keys(n.listed(id)), netip.AddrPort.Compare) {
		endpoint := negEndpoint{id, address}
		if _, is := wanted[address]; is || !n.Serves(traffic.MemberAt(address)) {
			delete(n.surplusSince, endpoint)
			continue
		}
		n.surplusSince[endpoint] = cmp.Or(n.surplusSince[endpoint], now)
		if now < n.surplusSince[endpoint]+n.Settings.ReplacementTimeout {
			problem = fmt.Sprintf("endpoint %s may still be kept in the NEG %s", address, id)
		}
	}
	return problem
}

func (n *negs) refuses(ip netip.Addr) bool {
	return !ip.IsGlobalUnicast() || slices.ContainsFunc(n.Compute.Subnets, func(subnet netip.Prefix) bool { return subnet.Contains(ip) })
}

func (v *negReview) checkFinalizer(s *corev1.Service, e exposure) string {
	owned := v.owned[client.ObjectKeyFromObject(s)]
	deadline, limited := v.deletionDeadline(s)
	switch held := holdsNEGFinalizer(s); {
	case !held && slices.ContainsFunc(owned, func(neg ownedNEG) bool { return neg.hold == firm && v.wants(e, neg.Key) }):
		return "it has NEGs, but no finalizer"
	case held && limited:
		v.verdict.awaits = deadline
		return "it is being deleted, but still has its finalizer"
	case held && e.deleting && len(owned) > 0 && !slices.ContainsFunc(owned, func(neg ownedNEG) bool { return neg.hold == firm }):
		return v.mustReport(s, "its finalizer waits for a NEG that may be another's", anyReason)
	case !held || len(e.names)+len(e.disputed)+len(owned) > 0:
		return "" // Each NEG that holds the finalizer is judged as a leak.
	case slices.ContainsFunc(v.Compute.Zones, v.unreadable):
		return v.mustReport(s, "its finalizer waits for a failing zone", anyReason)
	case v.DropIn && e.faulty && s.DeletionTimestamp == nil: // Upstream stops at an annotation that it cannot read.
		return ""
	default:
		return "it has no NEG and needs none, but still has its finalizer"
	}
}

func (n *negs) wants(e exposure, id negID) bool {
	_, wanted := e.portOf(id.Name)
	return (wanted || e.disputed[id.Name]) && slices.Contains(n.zones(), id.Zone)
}

// checkStatus requires a status that is true, and to which no port or zone could be added.
func (v *negReview) checkStatus(s *corev1.Service, e exposure) string {
	status := e.status
	if status.garbled && !v.DropIn {
		return "its status cannot be read, but has been neither written anew nor removed"
	}
	if status.present && !status.garbled && !e.deleting && len(status.negs())+len(status.others) == 0 {
		return "its status names no NEG, but has not been removed"
	}
	for _, id := range status.negs() {
		if hold, _ := v.holdOf(s, id); hold == foreign && !v.unreadable(id.Zone) {
			return fmt.Sprintf("its status names the NEG %s, which does not exist or is another's", id)
		}
	}
	lacks := func(zone, name string) bool {
		hold, _ := v.holdOf(s, negID{Zone: zone, Name: name})
		return hold != firm || v.unreadable(zone)
	}
	fits := func(name string) bool {
		lacking := func(zone string) bool { return lacks(zone, name) }
		if len(status.names) == 0 {
			return len(without(v.zones(), lacking)) > 0
		}
		return !slices.ContainsFunc(status.zones, lacking)
	}
	for _, port := range slices.Sorted(maps.Keys(e.names)) {
		if _, listed := status.names[port]; !listed && fits(e.names[port]) {
			return fmt.Sprintf("its status leaves out port %d, whose NEGs exist", port)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.disputed)) {
		if fits(name) {
			return fmt.Sprintf("its status gives no port the NEGs %s, which exist", name)
		}
	}
	names := slices.Collect(maps.Values(status.names))
	for _, zone := range v.zones() {
		if len(names) > 0 && !slices.Contains(status.zones, zone) && !slices.ContainsFunc(names, func(name string) bool { return lacks(zone, name) }) {
			return fmt.Sprintf("its status leaves out the zone %s, whose NEGs exist", zone)
		}
	}
	return ""
}

func (v *negReview) checkLeaks() *Violation {
	for _, name := range sortedKeys(v.owned) {
		var e exposure
		s := v.service(name)
		if s != nil {
			e = v.exposureOf(s)
		}
		for _, neg := range v.owned[name] {
			if neg.hold != firm || v.wants(e, neg.Key) || e.spares(neg.Name) {
				continue
			}
			if problem := v.checkUnwanted(s, neg.NEG); problem != "" {
				return violation(NoLeak, []string{neg.Name}, "Service %s does not ask for the NEG %s: %s", name, neg.Key, problem)
			}
		}
	}
	return nil
}

// checkUnwanted excuses a NEG that cannot be deleted. The Service may be nil.
func (v *negReview) checkUnwanted(s *corev1.Service, neg compute.NEG) string {
	warned := s != nil && holdsNEGFinalizer(s)
	inUse := len(v.usersOf(neg.Key)) > 0
	switch failing := v.failing(neg.Zone); {
	case failing && warned && v.dropped[neg.ID] != nil && v.dropped[neg.ID].UID == s.UID:
		return v.mustReport(s, "its zone is failing", anyReason, neg.Name, neg.Zone)
	case failing:
	case !inUse:
		return "it still exists"
	case v.standsIn(s, neg.Key):
		return v.mustReport(s, "it serves in place of other zones' NEGs", syncFailed, neg.Name)
	case len(v.listed(neg.Key)) > 0:
		return "it is in use, but has not been emptied"
	case warned:
		return v.mustReport(s, "it is in use", syncFailed, neg.Name)
	}
	v.obstacles++
	return ""
}

// checkAdoptions finds the memory of a NEG that is gone.
func (v *negReview) checkAdoptions() *Violation {
	for _, id := range slices.SortedFunc(maps.Keys(v.adoptions()), func(a, b negID) int { return cmp.Compare(a.String(), b.String()) }) {
		if neg, exists := v.Compute.NEG(id); (!exists || v.claimOn(neg).hold == foreign) && !v.unreadable(id.Zone) {
			return violation(NoLeak, []string{id.Name, "ConfigMap"}, "the ConfigMap of adoptions still lists the NEG %s, which does not exist or is another's", id)
		}
	}
	return nil
}
