package invariants

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// An obstacle is a cause that the controller cannot fix, such as a full quota or a name that is taken.
// These are the reasons of the Warning events that report one.
const (
	configError  = "ConfigError"
	attachFailed = "AttachFailed"
	syncFailed   = "SyncNetworkEndpointGroupFailed"
	anyReason    = ""
)

// warningLifetime is how long a Warning is current. A Service has no conditions, so the event must be emitted again while the problem lasts.
const warningLifetime = 5 * time.Minute

// A review compares all Services with their NEGs, once.
// Its methods that return a string return what is wrong, or "".
type review struct {
	*domain // What the NEG invariants have seen of the run so far.
	all     []compute.NEG
	// byService lists the NEGs of each Service, which need not exist.
	byService map[client.ObjectKey][]ownedNEG
	// blockedNEGs holds the NEGs that cannot be created, filled or deleted, and blockedServices the Services that report an obstacle.
	blockedNEGs     sets.Set[compute.Key]
	blockedServices sets.Set[client.ObjectKey]
	// undecided says that more than one final state is right, so the controller may still write.
	undecided bool
	// waitUntil is when a readiness gate's timeout or a deletion limit ends, if the result depends on that.
	waitUntil time.Duration
}

type ownedNEG struct {
	compute.NEG
	ownership ownership
}

func (d *domain) Review() check.Review {
	r := &review{domain: d, all: d.Compute.NEGs(), byService: map[client.ObjectKey][]ownedNEG{}, blockedNEGs: sets.New[compute.Key](), blockedServices: sets.New[client.ObjectKey]()}
	for _, neg := range r.all {
		if o := d.ownerOf(neg); o.ownership != foreign {
			r.byService[o.service] = append(r.byService[o.service], ownedNEG{neg, o.ownership})
			if o.ownership == uncertain { // A user has removed the evidence that the NEG is the Service's.
				r.undecided = true
				r.blockedNEGs.Insert(neg.Key)
			}
		}
	}
	diverged := r.checkServices()
	if diverged == nil {
		diverged = r.checkClosedGates()
	}
	leaked := cmp.Or(r.checkLeaks(), r.checkAdoptions())
	return check.Review{Diverged: diverged, Leaked: leaked, WaitUntil: r.waitUntil, Undecided: r.undecided, Excuses: r.excuses}
}

// excuses reports whether the controller may keep retrying a work queue key, because a cause that it cannot fix blocks the key.
// The key names a NEG, a Service, a zone or the project.
func (r *review) excuses(retry kube.Retry) bool {
	key := retry.Key
	switch {
	case key.Namespace != "": // One NEG, whose zone need not be among those that Compute lists, or one Service.
		return r.zoneFails(key.Namespace) || r.blockedNEGs.Has(compute.Key{Zone: key.Namespace, Name: key.Name}) || r.blockedServices.Has(key)
	case slices.Contains(r.Compute.Zones, key.Name) || r.zoneFails(key.Name):
		return r.zoneFails(key.Name)
	default: // The whole project.
		return slices.ContainsFunc(r.Compute.Zones, r.zoneFails)
	}
}

func (r *review) checkServices() *check.Violation {
	for _, name := range check.SortedKeys(r.services) {
		if s := r.service(name); s != nil && r.servesNamespace(name.Namespace) {
			if problem := r.checkService(s); problem != "" {
				return check.Converges.Violated([]string{name.String(), "compute"}, "Service %s: %s", name, problem)
			}
		}
	}
	return nil
}

func (d *domain) zoneFails(zone string) bool { return d.Compute.ZoneFailure(zone) != compute.ZoneWorks }

// zoneUnreadable reports whether the controller cannot know what is in a zone.
func (d *domain) zoneUnreadable(zone string) bool {
	return d.Compute.ZoneFailure(zone) == compute.ZoneRefusesCalls
}

// mustReport returns "" if a current Warning on the Service has that reason and mentions one of the words.
// Otherwise it returns that the obstacle is not reported.
func (r *review) mustReport(s *corev1.Service, obstacle, reason string, words ...string) string {
	matches := func(w check.Warning) bool {
		mentions := len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(w.Message, word) })
		return mentions && (reason == anyReason || reason == w.Reason)
	}
	if r.WarnedSince(r.Kernel.Elapsed()-warningLifetime, s, matches) {
		r.blockedServices.Insert(client.ObjectKeyFromObject(s))
		return ""
	}
	return fmt.Sprintf("%s, but no current Warning reports that", obstacle)
}

func (r *review) checkService(s *corev1.Service) string {
	spec := r.specOf(s)
	var problem string
	if spec.invalid {
		problem = r.mustReport(s, "its annotations are at fault", configError)
	}
	// The annotation asks for another name than the port's NEGs have. k8s-hybrid-neg-controller, run in place of towtank, only logs that.
	if spec.renamed && !r.DropIn {
		problem = cmp.Or(problem, r.mustReport(s, "a port does not get the name that it asks for", configError))
	}
	for _, port := range slices.Sorted(maps.Keys(spec.names)) {
		problem = cmp.Or(problem, r.checkPort(s, port, spec.names[port]))
	}
	for _, name := range slices.Sorted(maps.Keys(spec.duplicated)) {
		problem = cmp.Or(problem, r.checkDuplicated(s, name))
	}
	return cmp.Or(problem, r.checkFinalizer(s, spec), r.checkStatus(s, spec), r.checkHealthyTargets(s, spec))
}

func (r *review) checkPort(s *corev1.Service, port int32, name string) (problem string) {
	nameTaken := r.nameTaken(s, name)
	wanted := r.membersOf(s, port)
	if _, declared := check.ServicePort(s, port); !declared && !nameTaken {
		problem = r.mustReport(s, fmt.Sprintf("it has no port %d", port), anyReason, fmt.Sprint(port))
	}
	for _, zone := range r.zones() {
		id := compute.Key{Zone: zone, Name: name}
		var difference string
		ownership, exists := r.ownershipOf(s, id)
		r.noteUnavailable(s, id)
		switch {
		case exists && ownership == foreign && r.zoneUnreadable(zone):
			difference = fmt.Sprintf("the NEG %s belongs to someone else", id)
		case exists && ownership == foreign && r.mayTakeOver(s, id):
			difference = fmt.Sprintf("the NEG %s has been given up by a Service of its namespace, but not taken over", id)
		case exists && ownership == foreign:
			difference = r.mustReport(s, fmt.Sprintf("the NEG %s belongs to someone else", id), syncFailed, name)
		case exists && ownership == uncertain:
			difference = r.checkUncertain(s, id, wanted[zone])
		case exists:
			difference = r.checkMembers(s, id, wanted[zone])
		case r.atQuota(zone):
			difference = r.mustReport(s, fmt.Sprintf("the quota has no room for the NEG %s", id), syncFailed, name)
		case !nameTaken:
			difference = fmt.Sprintf("the NEG %s is wanted, but does not exist", id)
		}
		if difference != "" && r.zoneFails(zone) {
			difference = cmp.Or(r.checkWaitsEnded(id, wanted[zone]), r.mustReport(s, difference+"; its zone is failing", anyReason, name, zone))
		}
		problem = cmp.Or(problem, difference)
	}
	return problem
}

// noteUnavailable records a NEG that a Service asks for but cannot have: another Service or cluster has its name in some zone, or the quota is used up.
func (r *review) noteUnavailable(s *corev1.Service, id compute.Key) {
	_, exists := r.Compute.NEG(id)
	taken := r.nameTaken(s, id.Name)
	if taken || !exists && r.atQuota(id.Zone) {
		r.blockedNEGs.Insert(id)
	}
	// The controller may still create the NEG in a zone where the name has just become free.
	if taken && !exists && r.CloudDeletedSince(r.OldestRead()-check.DriftTime) {
		r.undecided = true
	}
}

// checkDuplicated requires the NEGs of a name that several ports ask for, whichever port gets the name.
func (r *review) checkDuplicated(s *corev1.Service, name string) string {
	for _, zone := range r.zones() {
		id := compute.Key{Zone: zone, Name: name}
		r.noteUnavailable(s, id)
		if _, exists := r.ownershipOf(s, id); !exists && !r.atQuota(zone) && !r.zoneFails(zone) && !r.nameTaken(s, name) {
			return fmt.Sprintf("the NEG %s is wanted, but does not exist", id)
		}
	}
	return ""
}

// checkUncertain lets the controller either serve a NEG or report that it belongs to someone else.
func (r *review) checkUncertain(s *corev1.Service, id compute.Key, wanted members) string {
	if r.mustReport(s, "it is taken", syncFailed, id.Name) == "" {
		return ""
	}
	return cmp.Or(r.checkMembers(s, id, wanted), fmt.Sprintf("the NEG %s is neither in its status nor reported as someone else's", id))
}

func (r *review) atQuota(zone string) bool {
	region := zone[:strings.LastIndexByte(zone, '-')+1]
	count := 0
	for _, neg := range r.all {
		if strings.HasPrefix(neg.Zone, region) {
			count++
		}
	}
	return count >= r.Compute.Quotas.NEGsPerRegion
}

func (r *review) checkMembers(s *corev1.Service, id compute.Key, wanted members) string {
	attached := r.attached(id)
	for _, address := range slices.SortedFunc(maps.Keys(attached), netip.AddrPort.Compare) {
		if _, is := wanted[address]; !is {
			return fmt.Sprintf("endpoint %s is in the NEG %s, but not wanted", address, id)
		}
	}
	var refused []string
	for _, address := range slices.SortedFunc(maps.Keys(wanted), netip.AddrPort.Compare) {
		switch {
		case attached.Has(address):
		case len(attached) >= r.Compute.Quotas.EndpointsPerNEG || r.computeRejects(address.Addr()):
			refused = append(refused, address.Addr().String())
		default:
			return fmt.Sprintf("endpoint %s is wanted, but not in the NEG %s", address, id)
		}
	}
	if len(refused) == 0 {
		return ""
	}
	r.blockedNEGs.Insert(id)
	return r.mustReport(s, fmt.Sprintf("the NEG %s refuses %s", id, refused[0]), attachFailed, refused...)
}

// checkWaitsEnded is for a failing zone, where an endpoint that should be detached may stay.
// If that endpoint still serves, the controller may keep it until --replacement-timeout, so the run has not converged before then.
func (d *domain) checkWaitsEnded(id compute.Key, wanted members) (problem string) {
	now := d.Kernel.Elapsed()
	for _, address := range slices.SortedFunc(maps.Keys(d.attached(id)), netip.AddrPort.Compare) {
		endpoint := negEndpoint{id, address}
		if _, is := wanted[address]; is || !d.Serves(traffic.MemberAt(address)) {
			delete(d.unwantedSince, endpoint)
			continue
		}
		d.unwantedSince[endpoint] = cmp.Or(d.unwantedSince[endpoint], now)
		if now < d.unwantedSince[endpoint]+d.Settings().ReplacementTimeout {
			problem = fmt.Sprintf("endpoint %s may still be kept in the NEG %s", address, id)
		}
	}
	return problem
}

// computeRejects reports whether an address cannot be an endpoint. A hybrid NEG takes only those outside the VPC's own subnets.
func (d *domain) computeRejects(ip netip.Addr) bool {
	return !ip.IsGlobalUnicast() || slices.ContainsFunc(d.Compute.Subnets, func(subnet netip.Prefix) bool { return subnet.Contains(ip) })
}

func (d *domain) wants(spec serviceSpec, id compute.Key) bool {
	_, wanted := spec.portOf(id.Name)
	return (wanted || spec.duplicated[id.Name]) && slices.Contains(d.zones(), id.Zone)
}

func (r *review) checkLeaks() *check.Violation {
	for _, name := range check.SortedKeys(r.byService) {
		var spec serviceSpec
		s := r.service(name)
		if s != nil {
			spec = r.specOf(s)
		}
		for _, neg := range r.byService[name] {
			// The controller leaves a NEG alone while the part of the annotation that may name it is invalid.
			if neg.ownership != owned || r.wants(spec, neg.Key) || spec.leavesAlone(neg.Name) {
				continue
			}
			if problem := r.checkUnwanted(s, neg.NEG); problem != "" {
				return check.NoLeak.Violated([]string{neg.Name}, "Service %s does not ask for the NEG %s: %s", name, neg.Key, problem)
			}
		}
	}
	return nil
}

// checkUnwanted accepts a NEG that is no longer needed only if it cannot be deleted. The Service may be nil.
// A Service that has stopped asking for the NEG, which r.released records, must then have a Warning.
func (r *review) checkUnwanted(s *corev1.Service, neg compute.NEG) string {
	mustWarn := s != nil && hasFinalizer(s)
	inUse := len(r.usersOf(neg.Key)) > 0
	zoneFails := r.zoneFails(neg.Zone)
	if inUse {
		r.blockedNEGs.Insert(neg.Key)
	}
	switch {
	case zoneFails && mustWarn && r.released[neg.ID] != nil && r.released[neg.ID].UID == s.UID:
		return r.mustReport(s, "its zone is failing", anyReason, neg.Name, neg.Zone)
	case zoneFails:
	case !inUse:
		return "it still exists"
	case r.standsIn(s, neg.Key): // It is kept until the other zones' NEGs can take its requests.
		return r.mustReport(s, "it serves in place of other zones' NEGs", syncFailed, neg.Name)
	case len(r.attached(neg.Key)) > 0:
		return "it is in use, but has not been emptied"
	case mustWarn:
		return r.mustReport(s, "it is in use", syncFailed, neg.Name)
	}
	return ""
}

// checkAdoptions reads the ConfigMap that lists the NEGs which the controller took over and did not create.
// It finds an entry for a NEG that is gone.
func (r *review) checkAdoptions() *check.Violation {
	for _, id := range slices.SortedFunc(maps.Keys(r.adoptions()), func(a, b compute.Key) int { return cmp.Compare(a.String(), b.String()) }) {
		if neg, exists := r.Compute.NEG(id); (!exists || r.ownerOf(neg).ownership == foreign) && !r.zoneUnreadable(id.Zone) {
			return check.NoLeak.Violated([]string{id.Name, "ConfigMap"}, "the ConfigMap of adoptions still lists the NEG %s, which does not exist or belongs to someone else", id)
		}
	}
	return nil
}
