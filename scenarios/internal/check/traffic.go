package check

import (
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

// Traffic is the part of `traffic-kept` that is the same for every kind of load balancer.
// It asks what becomes of the users' requests, and not what a controller's rules say.
//
// A [Domain] passes each write that removes members (addresses or instances, with a port) to [Traffic.CheckRemoval],
// and has its fake ask [Traffic.AttributeOutage] who caused an outage.
type Traffic struct {
	c *Checker
	// services holds each version that a Service has had, oldest first.
	services map[client.ObjectKey][]serviceVersion
	// edits holds the time of an object's creation, and then of each change that can make a member unwanted.
	edits map[types.UID][]time.Duration
	// lastEditAt is the time of the last such edit, or of the last deletion.
	lastEditAt time.Duration
	// lastPods is keyed by IP address. instances maps a Node's name to its instance id.
	lastPods  map[string]lastPod
	instances map[string]string
	// cloudWrites holds the times of the controllers' last writes to the cloud.
	cloudWrites []time.Duration
	// cloudErrorAt is when one of their requests to the cloud last failed.
	cloudErrorAt time.Duration
	// removedServingAt is when a controller last removed a member whose pod or node was fine.
	removedServingAt Times[balancerMember]
	// responsible says who last caused each balancer to lose its healthy members.
	responsible map[Balancer]traffic.Blame
}

// A Balancer names a set of members that share requests, such as a target group or a backend service.
type Balancer struct {
	API  cloud.API
	Name string
}

type balancerMember struct {
	Balancer
	traffic.Member
}

type serviceVersion struct {
	// service is nil while the Service does not exist.
	service *corev1.Service
	since   time.Duration
}

// A lastPod is the pod that has an address, or had it last.
type lastPod struct {
	pod *corev1.Pod
	// deletedAt is when it began to terminate, if it has.
	deletedAt time.Duration
}

func newTraffic(c *Checker) *Traffic {
	t := &Traffic{
		c:                c,
		services:         map[client.ObjectKey][]serviceVersion{},
		edits:            map[types.UID][]time.Duration{},
		lastPods:         map[string]lastPod{},
		instances:        map[string]string{},
		cloudErrorAt:     Never,
		removedServingAt: Times[balancerMember]{},
		responsible:      map[Balancer]traffic.Blame{},
	}
	c.Kernel.ObserveCalls(t.recordCall)
	return t
}

// LastEditAt returns when any object last changed or was deleted in a way that can make a member unwanted.
func (t *Traffic) LastEditAt() time.Duration { return t.lastEditAt }

func (t *Traffic) recordEdit(object client.Object) {
	t.lastEditAt = t.c.Kernel.Elapsed()
	t.edits[object.GetUID()] = append(t.edits[object.GetUID()], t.lastEditAt)
}

// recordChange records a write to the cluster. edited says that the change creates the object, or can alter the desired state.
func (t *Traffic) recordChange(change kube.Change, edited bool) {
	now := t.c.Kernel.Elapsed()
	deleted := change.New == nil
	switch object := change.Object().(type) {
	case *corev1.Service:
		if edited || deleted {
			current, _ := change.New.(*corev1.Service)
			name := client.ObjectKeyFromObject(object)
			t.services[name] = append(t.services[name], serviceVersion{current, now})
		}
	case *corev1.Pod:
		t.recordAddresses(object)
		old, existed := change.Old.(*corev1.Pod)
		edited = edited || existed && PodIs(old, corev1.PodReady) && !PodIs(object, corev1.PodReady)
	case *corev1.Node:
		t.instances[object.Name] = path.Base(object.Spec.ProviderID)
	case *discoveryv1.EndpointSlice:
		if service := kube.Stored[*corev1.Service](t.c.Server, serviceOf(object)); service != nil && deleted {
			t.recordEdit(service)
		}
		if deleted || len(object.OwnerReferences) == 0 {
			t.lastEditAt = now
		}
		return
	default:
		return
	}
	if edited {
		t.recordEdit(change.Object())
	}
	if deleted {
		t.lastEditAt = now
	}
}

func (t *Traffic) recordAddresses(pod *corev1.Pod) {
	for _, ip := range pod.Status.PodIPs {
		last := t.lastPods[ip.IP]
		wasTerminating := last.pod != nil && last.pod.UID == pod.UID && last.pod.DeletionTimestamp != nil
		if !wasTerminating {
			last.deletedAt = t.c.Kernel.Elapsed()
		}
		last.pod = pod
		t.lastPods[ip.IP] = last
	}
}

// smallestBurst is how many writes the strictest of the load balancers' rate limits lets through at once.
const smallestBurst = 20

func (t *Traffic) recordCall(call sim.CallRecord) {
	if call.API.Name == kube.APIName {
		return
	}
	// A read of what does not exist yet is not retried, so it delays nothing.
	if call.Result != sim.ResultOK && (call.Write || !strings.Contains(strings.ToLower(call.Result), "notfound")) {
		t.cloudErrorAt = t.c.Kernel.Elapsed()
	}
	if call.Write {
		t.cloudWrites = append(t.cloudWrites[max(len(t.cloudWrites)+1-smallestBurst, 0):], t.c.Kernel.Elapsed())
	}
}

// mayHaveQueuedSince reports whether a request may have waited for a rate limit, or for a retry, since a time.
func (t *Traffic) mayHaveQueuedSince(from time.Duration) bool {
	burstSpent := len(t.cloudWrites) == smallestBurst && t.cloudWrites[0] >= from
	return len(t.c.Settings().Throttle) > 0 || t.cloudErrorAt >= from || burstSpent
}

// ServiceVersions lists the versions that a Service has had since a time, with nil for its absence.
func (t *Traffic) ServiceVersions(name client.ObjectKey, from time.Duration) []*corev1.Service {
	var all []*corev1.Service
	for _, v := range slices.Backward(t.services[name]) {
		all = append(all, v.service)
		if v.since <= from {
			return all
		}
	}
	return append(all, nil)
}

// ServiceBackends returns a backend for each version that a Service has had since a time.
// A version that lacks one of the ports asks for no members.
func (t *Traffic) ServiceBackends(service *corev1.Service, ports []int32, from time.Duration) []Backend {
	var all []Backend
	for _, version := range t.ServiceVersions(client.ObjectKeyFromObject(service), from) {
		lacks := func(number int32) bool {
			_, has := ServicePort(version, number)
			return !has
		}
		if version != nil && slices.ContainsFunc(ports, lacks) {
			version = nil
		}
		all = append(all, Backend{Service: version})
	}
	return all
}
