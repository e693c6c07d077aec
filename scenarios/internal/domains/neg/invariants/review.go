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

// The reasons of the Warnings that report obstacles.
const (
	configError  = "ConfigError"
	attachFailed = "AttachFailed"
	syncFailed   = "SyncNetworkEndpointGroupFailed"
	anyReason    = ""
)

// warningLifetime is how long a Warning is current. A Service has no conditions, so one that stands must be repeated.
const warningLifetime = 5 * time.Minute

// A review compares all Services with their NEGs, once.
// Its methods that return a string return what is wrong, or "".
type review struct {
	*domain
	all []compute.NEG
	// byService lists the NEGs of each Service, which need not exist.
	byService map[client.ObjectKey][]ownedNEG
	// blockedNEGs holds those that cannot be created, filled or deleted, and blockedServices those that report an obstacle.
	blockedNEGs     sets.Set[compute.Key]
	blockedServices sets.Set[client.ObjectKey]
	undecided       bool
	waitUntil       time.Duration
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
			if o.ownership == uncertain {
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

// excuses tells by a key's shape what it stands for.
func (r *review) excuses(retry kube.Retry) bool {
	key := retry.Key
	switch {
	case slices.Contains(r.Compute.Zones, key.Namespace): // One NEG.
		return r.zoneFails(key.Namespace) || r.blockedNEGs.Has(compute.Key{Zone: key.Namespace, Name: key.Name})
	case key.Namespace != "":
		return r.blockedServices.Has(key)
	case slices.Contains(r.Compute.Zones, key.Name):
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

// mustReport excuses an obstacle if a current Warning on the Service has that reason, and mentions one of the words.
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
	if spec.renamed && !r.DropIn { // Upstream only logs it.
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
		level, exists := r.ownershipOf(s, id)
		r.noteUnavailable(s, id)
		switch {
		case exists && level == foreign && r.zoneUnreadable(zone):
			difference = fmt.Sprintf("the NEG %s is another's", id)
		case exists && level == foreign && r.mayTakeOver(s, id):
			difference = fmt.Sprintf("the NEG %s has been given up by a Service of its namespace, but not taken over", id)
		case exists && level == foreign:
			difference = r.mustReport(s, fmt.Sprintf("the NEG %s is another's", id), syncFailed, name)
		case exists && level == uncertain:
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

// noteUnavailable records a NEG that a Service asks for but cannot have: its name is another's in some zone, or the quota is used up.
func (r *review) noteUnavailable(s *corev1.Service, id compute.Key) {
	_, exists := r.Compute.NEG(id)
	taken := r.nameTaken(s, id.Name)
	if taken || !exists && r.atQuota(id.Zone) {
		r.blockedNEGs.Insert(id)
	}
	// The controller may still create the NEG in a zone where the name is free, or has just become so.
	r.undecided = r.undecided || taken && !exists
}

// checkDuplicated requires the NEGs of a name that several ports ask for, whichever of them gets it.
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

// checkUncertain lets the controller either serve a NEG or report it as another's.
func (r *review) checkUncertain(s *corev1.Service, id compute.Key, wanted members) string {
	if r.mustReport(s, "it is taken", syncFailed, id.Name) == "" {
		return ""
	}
	return cmp.Or(r.checkMembers(s, id, wanted), fmt.Sprintf("the NEG %s is neither in its status nor reported as another's", id))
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
		case len(attached) >= r.Compute.Quotas.EndpointsPerNEG || r.refuses(address.Addr()):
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

// checkWaitsEnded is for a failing zone, which excuses an unwanted endpoint.
// The controller may first keep one that serves until --replacement-timeout, so the world has not converged before that.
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

func (d *domain) refuses(ip netip.Addr) bool {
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

// checkUnwanted excuses a NEG that cannot be deleted. The Service may be nil.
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
	case r.standsIn(s, neg.Key):
		return r.mustReport(s, "it serves in place of other zones' NEGs", syncFailed, neg.Name)
	case len(r.attached(neg.Key)) > 0:
		return "it is in use, but has not been emptied"
	case mustWarn:
		return r.mustReport(s, "it is in use", syncFailed, neg.Name)
	}
	return ""
}

// checkAdoptions finds an entry in the controller's ConfigMap for a NEG that is gone.
func (r *review) checkAdoptions() *check.Violation {
	for _, id := range slices.SortedFunc(maps.Keys(r.adoptions()), func(a, b compute.Key) int { return cmp.Compare(a.String(), b.String()) }) {
		if neg, exists := r.Compute.NEG(id); (!exists || r.ownerOf(neg).ownership == foreign) && !r.zoneUnreadable(id.Zone) {
			return check.NoLeak.Violated([]string{id.Name, "ConfigMap"}, "the ConfigMap of adoptions still lists the NEG %s, which does not exist or is another's", id)
		}
	}
	return nil
}
