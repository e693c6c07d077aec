package invariants

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file checks the readiness gate of NEGs. A gate is open when its condition is True.
// A "recent read" is any read, however stale, that the controller may still be acting on.

const (
	// gateTimeout counts from a pod's creation.
	gateTimeout = 10 * time.Minute
	// uncheckedAfter is how long an endpoint must be listed with no health before that means "unchecked".
	uncheckedAfter = time.Minute
)

func (d *domain) checkGateWrite(old, pod *corev1.Pod) *check.Violation {
	before, after := check.PodCondition(old, hybridneg.Gate), check.PodCondition(pod, hybridneg.Gate)
	var problem string
	opens := after.Status == corev1.ConditionTrue
	switch {
	case before.Status == corev1.ConditionTrue && !opens:
		problem = "was closed again, though True is final"
	case before.Status == corev1.ConditionTrue || !opens:
	case after.Reason == hybridneg.ReasonTimeout:
		if d.Kernel.Elapsed() < d.gateDeadline(pod) {
			problem = fmt.Sprintf("timed out less than %s after the pod's creation", gateTimeout)
		}
	case after.Reason == hybridneg.ReasonUnchecked:
		if !d.isUnchecked(pod) {
			problem = fmt.Sprintf("was opened for want of a health check, but no NEG has listed it for %s with no health in any zone", uncheckedAfter)
		} else if id, checked := d.checkedIn(pod); checked {
			problem = fmt.Sprintf("was opened for want of a health check, though a backend service checks the NEG %s", id)
		}
	case after.Reason != hybridneg.ReasonReady:
		problem = fmt.Sprintf("was opened for the unknown reason %q", after.Reason)
	case !d.PassedHealthCheck(pod, d.Compute.LastPass) && d.mustWait(pod):
		problem = fmt.Sprintf("was opened, but no check has found %s healthy since the pod got that address", pod.Status.PodIP)
	}
	if problem == "" {
		return nil
	}
	return check.GateHonest.Violated([]string{pod.Name, pod.Status.PodIP}, "the NEG gate of pod %s %s", pod.Name, problem)
}

func (d *domain) gateDeadline(pod *corev1.Pod) time.Duration {
	return d.ElapsedAt(pod.CreationTimestamp.Add(gateTimeout))
}

// servicesOf returns the Services that select a pod and have ever asked for NEGs.
func (d *domain) servicesOf(pod *corev1.Pod) (all []*corev1.Service) {
	for name := range d.services {
		if s := d.service(name); s != nil && check.Selects(s, pod) {
			all = append(all, s)
		}
	}
	return all
}

// mustWait reports whether the controller can know that a pod is, or is to be, in some NEG.
func (d *domain) mustWait(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(d.servicesOf(pod), func(s *corev1.Service) bool {
		return d.serviceUnchanged(s) && (asksGKE(s) || d.exposes(s, pod))
	})
}

// exposes reports whether a Service that selects a pod is to have it in a NEG.
func (d *domain) exposes(s *corev1.Service, pod *corev1.Pod) bool {
	for number, name := range d.specOf(s).names {
		port, declared := check.ServicePort(s, number)
		if declared && slices.Contains(s.Spec.IPFamilies, corev1.IPv4Protocol) && hasPort(pod, port.TargetPort) && !d.nameTaken(s, name) {
			return true
		}
	}
	return false
}

// asksForNEGs reports whether a Service names a NEG for one of its ports. The gates of its pods time out, even if it cannot have that NEG.
func (d *domain) asksForNEGs(s *corev1.Service) bool {
	for number := range d.specOf(s).names {
		if _, declared := check.ServicePort(s, number); declared {
			return true
		}
	}
	return false
}

func hasPort(pod *corev1.Pod, target intstr.IntOrString) bool {
	return target.Type == intstr.Int || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == target.StrVal })
	})
}

// isUnchecked reports whether the NEGs of some port have listed a pod for long enough, and lately showed no health.
func (d *domain) isUnchecked(pod *corev1.Pod) bool {
	for _, neg := range d.Compute.NEGs() {
		if o := d.ownerOf(neg); o.ownership != foreign && d.hasLongListed(neg.Key, pod) && !d.showsHealth(o.service, neg.Name) {
			return true
		}
	}
	// The NEG that was read may have gone since, or the pod have left it.
	for name := range d.services {
		if name.Namespace == pod.Namespace && d.recentlyEdited(name) && d.ElapsedAt(pod.CreationTimestamp.Add(uncheckedAfter)) <= d.Kernel.Elapsed() {
			return true
		}
	}
	return false
}

// checkedIn finds a NEG of any port that should hold a pod, and that the controller can know to be health-checked.
func (d *domain) checkedIn(pod *corev1.Pod) (id compute.Key, found bool) {
	for _, name := range check.SortedKeys(d.services) {
		s := d.service(name)
		if s == nil || !d.serviceUnchanged(s) || !d.Unchanged(pod) {
			continue
		}
		names := d.specOf(s).names
		for _, port := range slices.Sorted(maps.Keys(names)) {
			if d.nameTaken(s, names[port]) || !holdsPod(d.membersOf(s, port), pod) {
				continue
			}
			for _, zone := range d.zones() {
				id = compute.Key{Zone: zone, Name: names[port]}
				if d.knownChecked(id) {
					return id, true
				}
			}
		}
	}
	return compute.Key{}, false
}

func holdsPod(byZone map[string]members, pod *corev1.Pod) bool {
	for _, members := range byZone {
		for _, member := range members {
			if member != nil && member.UID == pod.UID {
				return true
			}
		}
	}
	return false
}

// knownChecked reports whether every recent read shows that a NEG is health-checked:
// it shows health, or a backend service that the controller could list checks it.
func (d *domain) knownChecked(id compute.Key) bool {
	oldestRead := d.OldestRead()
	shownSince, shows := d.health.since[id]
	usedSince, used := d.health.usedSince[id]
	return shows && shownSince < oldestRead || used && usedSince < oldestRead && d.backendListFailedAt <= max(oldestRead, 0)
}

// hasLongListed reports whether a pod has been in a NEG for uncheckedAfter.
func (d *domain) hasLongListed(id compute.Key, pod *corev1.Pod) bool {
	addresses := sets.New[netip.AddrPort]()
	for _, e := range d.Compute.Endpoints(id) {
		addresses.Insert(e.Address)
	}
	for address, a := range d.attachments[id] {
		if !a.detached {
			addresses.Insert(address)
		}
	}
	for address := range addresses {
		// An endpoint that someone else has attached counts as listed since the start of the run.
		if check.HasAddress(pod, address.Addr()) && d.attachments[id][address].at+uncheckedAfter <= d.Kernel.Elapsed() {
			return true
		}
	}
	return false
}

// showsHealth reports whether one of a Service's NEGs of a name shows health in every recent read.
func (d *domain) showsHealth(service client.ObjectKey, name string) bool {
	return slices.ContainsFunc(d.zones(), func(zone string) bool {
		id := compute.Key{Zone: zone, Name: name}
		neg, _ := d.Compute.NEG(id)
		since, shows := d.health.since[id]
		return shows && since < d.OldestRead() && d.ownerOf(neg).service == service && d.Compute.ZoneFailure(zone) != compute.ZoneRefusesCalls
	})
}

// healthHistory says since when each NEG has shown some health. It is refreshed once a
// second at most, and only while a gate is closed.
type healthHistory struct {
	since map[compute.Key]time.Duration
	// usedSince says since when a backend service with centralized health checks has used each NEG.
	usedSince   map[compute.Key]time.Duration
	revision    int64
	refreshedAt time.Duration
}

func (d *domain) recordHealth() {
	h := &d.health
	now := d.Kernel.Elapsed()
	if len(d.closedGates) == 0 {
		*h = healthHistory{}
		return
	}
	if h.since != nil && (h.revision == d.Compute.Revision() || now < h.refreshedAt+time.Second) {
		return
	}
	before := *h
	backends := d.Compute.BackendServices()
	*h = healthHistory{since: map[compute.Key]time.Duration{}, usedSince: map[compute.Key]time.Duration{}, revision: d.Compute.Revision(), refreshedAt: now}
	for _, neg := range d.Compute.NEGs() {
		if slices.ContainsFunc(backends, func(b compute.BackendService) bool { return b.Checks == compute.Centralized && b.Uses(neg.Key) }) {
			h.usedSince[neg.Key] = cmp.Or(before.usedSince[neg.Key], now)
		}
		if slices.ContainsFunc(d.Compute.Endpoints(neg.Key), func(e compute.Endpoint) bool { return len(e.Healths) > 0 }) {
			h.since[neg.Key] = cmp.Or(before.since[neg.Key], now)
		}
	}
}

// checkClosedGates reports a gate that is still closed. Every gate must open, at the latest when it times out.
func (r *review) checkClosedGates() *check.Violation {
	for _, name := range check.SortedKeys(r.closedGates) {
		pod := kube.Stored[*corev1.Pod](r.Server, name)
		if !r.servesGate(pod) || pod.DeletionTimestamp != nil || check.Finished(pod) {
			continue
		}
		services := r.servicesOf(pod)
		if slices.ContainsFunc(services, asksGKE) && !slices.ContainsFunc(services, r.asksForNEGs) {
			continue // GKE's own controller opens this gate.
		}
		r.waitUntil = r.gateDeadline(pod)
		return check.Converges.Violated([]string{pod.Name, pod.Status.PodIP}, "pod %s: its NEG gate has not opened, as it must by %s after its creation", name, gateTimeout)
	}
	return nil
}
