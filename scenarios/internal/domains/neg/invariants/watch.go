// Package invariants checks the controller of hybrid network endpoint groups (NEGs) on Google Cloud.
package invariants

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
	computeport "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// domain holds the history that the checks need.
type domain struct {
	*check.Checker
	// services has every Service that has had one of the controller's annotations, its finalizer, or GKE's annotation.
	services map[client.ObjectKey]*serviceHistory
	// closedGates holds the pods that list the NEG readiness gate, while its condition is not True.
	closedGates sets.Set[client.ObjectKey]
	// released holds, by their ids, the NEGs that still existed when the controller took them out of a Service's status, or removed its finalizer.
	released map[uint64]*corev1.Service
	// formerOwners says which Service owned a NEG before it was deleted, or passed to another Service.
	formerOwners map[compute.Key]formerOwner
	// attachments holds the endpoints that the controller has attached.
	attachments map[compute.Key]map[netip.AddrPort]attachment
	// detachedAt holds, by NEG id, when the NEG last accepted a detachment that then took effect.
	detachedAt map[uint64]time.Duration
	health     healthHistory
	// generated caches the answers of isGenerated that take long to find.
	generated map[serviceNEG]bool
	// unwantedSince is when each endpoint of a failing zone was first found serving, but not wanted.
	unwantedSince map[negEndpoint]time.Duration
	// backendListFailedAt is when a list of backend services last failed.
	backendListFailedAt time.Duration
}

type negEndpoint struct {
	neg     compute.Key
	address netip.AddrPort
}

type serviceHistory struct {
	// editedAt is when the NEGs that the Service asks for last changed, or someone else changed its annotations or finalizers.
	editedAt time.Duration
	// hadFinalizerAt is the time of the last write that found the finalizer on the Service.
	hadFinalizerAt time.Duration
	// inherited holds every name of a NEG that someone else has put into its status.
	inherited sets.Set[string]
}

type formerOwner struct {
	service client.ObjectKey
	at      time.Duration
	// byOthers says that it was not the controller that ended the ownership.
	byOthers bool
}

// An attachment lasts until the controller detaches the endpoint, since it need not have seen someone else do so.
type attachment struct {
	at       time.Duration
	detached bool
}

// Watch sets up the invariants.
func Watch(c *check.Checker) check.Domain {
	d := &domain{
		Checker:       c,
		services:      map[client.ObjectKey]*serviceHistory{},
		closedGates:   sets.New[client.ObjectKey](),
		released:      map[uint64]*corev1.Service{},
		formerOwners:  map[compute.Key]formerOwner{},
		attachments:   map[compute.Key]map[netip.AddrPort]attachment{},
		detachedAt:    map[uint64]time.Duration{},
		generated:     map[serviceNEG]bool{},
		unwantedSince: map[negEndpoint]time.Duration{},
	}
	c.Server.Observe(func(change kube.Change) {
		switch object := change.Object().(type) {
		case *corev1.Service:
			d.recordService(change, object)
		case *corev1.Pod:
			d.recordPod(change, object)
		}
	})
	c.Kernel.ObserveCalls(func(call sim.CallRecord) {
		api, name := computeport.ListBackendServices.Split()
		if call.API.Name == string(api) && call.Name == name && call.Result != sim.ResultOK {
			d.backendListFailedAt = c.Kernel.Elapsed()
		}
	})
	c.ObserveNEGLosses(func(neg compute.NEG) { d.recordFormerOwner(neg, true) })
	c.OnEvent(d.recordHealth)
	c.MarkAsynchronous(computeport.API)
	c.Compute.ObserveWrites(d.observeWrite)
	c.Compute.AttributeOutages(d.attributeOutage)
	return d
}

func (d *domain) Controller() string { return "neg" }

func (d *domain) Revision() int64 { return d.ComputeRevision() }

// observeWrite sees each write twice: when Compute accepts it, and when its operation takes effect.
func (d *domain) observeWrite(w compute.Write) {
	running := d.Runs(d.Controller())
	if w.Stage == compute.Accepted {
		if running {
			d.Report(d.checkRequest(w))
		}
		return
	}
	d.recordEffect(w)
	if running && w.Operation == computeport.DetachNetworkEndpoints {
		d.checkDetachment(w)
	}
	d.WriteSucceeded(fmt.Sprint(w.Operation, " ", w.Key), w.Key.Name)
}

func (d *domain) recordPod(change kube.Change, pod *corev1.Pod) {
	if !check.HasGate(pod, hybridneg.Gate) {
		return
	}
	if name := client.ObjectKeyFromObject(pod); change.New == nil || check.PodIs(pod, hybridneg.Gate) {
		d.closedGates.Delete(name)
	} else {
		d.closedGates.Insert(name)
	}
}

func (d *domain) recordService(change kube.Change, s *corev1.Service) {
	name := client.ObjectKeyFromObject(s)
	now := d.Kernel.Elapsed()
	history := d.services[name]
	if history == nil {
		if !usesNEGs(s) && !asksGKE(s) {
			return
		}
		history = &serviceHistory{hadFinalizerAt: check.Never, inherited: sets.New[string]()}
		d.services[name] = history
	}
	old, _ := change.Old.(*corev1.Service)
	if old != nil && hasFinalizer(old) {
		history.hadFinalizerAt = now
	}
	switch {
	case old == nil || change.New == nil:
		history.editedAt = now
	case d.ByController():
		if !maps.Equal(d.specOf(old).names, d.specOf(s).names) {
			history.editedAt = now
		}
		return
	case !maps.Equal(old.Annotations, s.Annotations) || !slices.Equal(old.Finalizers, s.Finalizers) || !old.DeletionTimestamp.Equal(s.DeletionTimestamp):
		history.editedAt = now
	}
	if old == nil || old.Annotations[hybridneg.StatusAnnotation] != s.Annotations[hybridneg.StatusAnnotation] {
		history.inherited.Insert(slices.Collect(maps.Values(parseStatus(s).names))...)
	}
}

// recordReleased must follow each of the controller's writes to a Service.
func (d *domain) recordReleased(old, s *corev1.Service) {
	kept := parseStatus(s).negs()
	for _, id := range parseStatus(old).negs() {
		neg, exists := d.Compute.NEG(id)
		if exists && d.visibleToReads(neg) && (!slices.Contains(kept, id) || !hasFinalizer(s)) && d.ownerOf(neg).service == client.ObjectKeyFromObject(s) {
			d.released[neg.ID] = s
		}
	}
}

// visibleToReads is false for a NEG that was so new that stale reads may have missed it.
func (d *domain) visibleToReads(neg compute.NEG) bool {
	created := d.ElapsedAt(neg.CreatedAt)
	return !d.AnyFault(func(f *check.Fault) bool {
		return f.Reads == string(computeport.API) && f.Lag > 0 && f.BeganAt-f.Lag <= created && f.ActiveSince(created)
	})
}

func (d *domain) recordFormerOwner(neg compute.NEG, byOthers bool) {
	if o := d.ownerOf(neg); o.ownership != foreign {
		d.formerOwners[neg.Key] = formerOwner{o.service, d.Kernel.Elapsed(), byOthers}
	}
}

func (d *domain) recordEffect(w compute.Write) {
	if w.Operation == computeport.Delete {
		d.recordFormerOwner(*w.Before, false)
		delete(d.attachments, w.Key)
		return
	}
	if w.Operation == computeport.DetachNetworkEndpoints {
		d.detachedAt[w.Before.ID] = w.AcceptedAt
	}
	if d.attachments[w.Key] == nil {
		d.attachments[w.Key] = map[netip.AddrPort]attachment{}
	}
	shown := sets.New[netip.AddrPort]()
	for _, e := range d.Compute.Endpoints(w.Key) {
		shown.Insert(e.Address)
	}
	for _, address := range w.Endpoints {
		a, known := d.attachments[w.Key][address]
		if (!known || a.detached) && !shown.Has(address) {
			a.at = d.Kernel.Elapsed()
		}
		a.detached = w.Operation == computeport.DetachNetworkEndpoints
		d.attachments[w.Key][address] = a
	}
}

// attached returns a NEG's endpoints, except the draining ones.
func (d *domain) attached(id compute.Key) sets.Set[netip.AddrPort] {
	all := sets.New[netip.AddrPort]()
	for _, e := range d.Compute.Endpoints(id) {
		if !e.Draining {
			all.Insert(e.Address)
		}
	}
	return all
}

func (d *domain) specOf(s *corev1.Service) serviceSpec {
	return parseSpec(s, d.Settings().NEG.ClusterID)
}

func (d *domain) service(name client.ObjectKey) *corev1.Service {
	return kube.Stored[*corev1.Service](d.Server, name)
}

// serviceUnchanged reports whether the controller has had time to learn of a Service as it is, and of its own settings.
func (d *domain) serviceUnchanged(s *corev1.Service) bool {
	return d.Unchanged(s) && !d.ReconfiguredSince(d.OldestRead()) && !d.recentlyEdited(client.ObjectKeyFromObject(s))
}

// recentlyEdited reports whether the controller may not have seen the last edit of a Service's annotations or finalizers.
func (d *domain) recentlyEdited(service client.ObjectKey) bool {
	history := d.services[service]
	return history != nil && history.editedAt >= d.OldestRead()
}
