package invariant

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
	computeport "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/kube"
)

// This file judges the NEG controller's single writes. One to Compute is judged when it is accepted.

func (n *negs) checkRequest(w compute.Write) *Violation {
	if w.Operation == computeport.Insert {
		return n.checkInsert(w.Inserted)
	}
	c := n.claimOn(*w.Before)
	if c.hold != foreign {
		return n.checkKept(w, n.service(c.service))
	}
	if l, was := n.lost[w.Key]; was && l.at >= n.horizon() {
		return nil
	}
	return violation(ForeignUntouched, []string{w.Key.Name}, "%s was sent for the NEG %s, which is not this cluster's", w.Operation, w.Key)
}

func (n *negs) checkInsert(neg compute.NEG) *Violation {
	var d hybridneg.Description
	subjects := []string{neg.Name}
	if json.Unmarshal([]byte(neg.Description), &d) != nil || d.Cluster != n.Settings.NEG.ClusterID {
		return violation(NoLeak, subjects, "the NEG %s is created with no description that names this cluster, so nothing would collect it", neg.Key)
	}
	name := key{Namespace: d.Namespace, Name: d.Service}
	s, facts := n.service(name), n.services[name]
	switch {
	case !n.servesNamespace(name.Namespace):
		return violation(ForeignUntouched, subjects, "the NEG %s is created for Service %s, whose namespace is not to be served", neg.Key, name)
	case s != nil && holdsNEGFinalizer(s), facts != nil && facts.everHeld && facts.heldAt >= n.horizon():
		return nil
	default:
		return violation(NoLeak, append(subjects, name.String()), "the NEG %s is created while Service %s does not have the finalizer", neg.Key, name)
	}
}

// checkKept finds the removal of a NEG, or of an endpoint, that has long been needed.
func (n *negs) checkKept(w compute.Write, s *corev1.Service) *Violation {
	if w.Operation == computeport.AttachNetworkEndpoints || s == nil || !n.calm(s) || !slices.Contains(n.zones(), w.Key.Zone) {
		return nil
	}
	port, wanted := n.exposureOf(s).portOf(w.Key.Name)
	if !wanted || n.taken(s, w.Key.Name) {
		return nil
	}
	service, since := client.ObjectKeyFromObject(s), (n.Kernel.Elapsed() - n.horizon()).Round(time.Second)
	if w.Operation == computeport.Delete {
		return violation(ServingKept, []string{w.Key.Name}, "the NEG %s was deleted, though Service %s has needed it for the last %s", w.Key, service, since)
	}
	needed := n.membersOf(s, port)[w.Key.Zone]
	for _, address := range w.Endpoints {
		if pod, is := needed[address]; is && (pod == nil || n.steadyMember(pod)) {
			return violation(ServingKept, []string{address.Addr().String()}, "endpoint %s was detached from the NEG %s, though Service %s has needed it for the last %s",
				address, w.Key, service, since)
		}
	}
	return nil
}

// steadyMember reports whether what puts a pod into NEGs has held since the horizon.
func (n *negs) steadyMember(pod *corev1.Pod) bool {
	if n.gates(pod) {
		return n.steady(pod)
	}
	return n.steady(pod) && n.predatesHorizon(podCondition(pod, corev1.PodReady).LastTransitionTime.Add(time.Second))
}

func (n *negs) predatesHorizon(t time.Time) bool { return n.elapsedAt(t) < n.horizon() }

// elapsedAt returns a timestamp as the time since the world began.
func (c *Checker) elapsedAt(t time.Time) time.Duration {
	return c.Kernel.Elapsed() - c.Kernel.Now().Sub(t)
}

// isOwnChange reports whether a write to the cluster touches only what the NEG controller may set.
func (n *negs) isOwnChange(change kube.Change) bool {
	switch object := change.Object().(type) {
	case *corev1.ConfigMap:
		return object.Namespace == hybridneg.AdoptionsNamespace && object.Name == hybridneg.AdoptionsConfigMap
	case *corev1.Service:
		if n.services[client.ObjectKeyFromObject(object)] == nil || !n.servesNamespace(object.Namespace) {
			return false
		}
		if change.New == nil {
			return object.DeletionTimestamp != nil && len(object.Finalizers) == 0
		}
	case *corev1.Pod:
		if !n.gates(object) {
			return false
		}
	default:
		return false
	}
	return change.Old != nil && change.New != nil && equality.Semantic.DeepEqual(n.othersPart(change.Old), n.othersPart(change.New))
}

func (n *negs) othersPart(object client.Object) client.Object {
	object = object.DeepCopyObject().(client.Object)
	object.SetResourceVersion("")
	switch o := object.(type) {
	case *corev1.Service:
		o.Finalizers = without(o.Finalizers, func(name string) bool { return name == hybridneg.Finalizer })
		delete(o.Annotations, hybridneg.StatusAnnotation)
		meta.RemoveStatusCondition(&o.Status.Conditions, hybridneg.ConditionHealthyTargets)
	case *corev1.Pod:
		o.Status.Conditions = without(o.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == hybridneg.Gate })
	}
	return object
}

// checkWrite judges a write that [negs.isOwnChange] has passed.
func (n *negs) checkWrite(change kube.Change) *Violation {
	switch object := change.New.(type) {
	case *corev1.ConfigMap:
		old, _ := change.Old.(*corev1.ConfigMap)
		return n.checkTakeovers(old, object)
	case *corev1.Pod:
		return n.checkOpening(change.Old.(*corev1.Pod), object)
	case *corev1.Service:
		old := change.Old.(*corev1.Service)
		n.noteDropped(old, object)
		return cmp.Or(n.checkStatusWrite(old, object), n.checkRelease(old, object))
	default:
		return nil
	}
}

func (n *negs) checkStatusWrite(old, s *corev1.Service) *Violation {
	if old.Annotations[hybridneg.StatusAnnotation] == s.Annotations[hybridneg.StatusAnnotation] {
		return nil
	}
	name, before, after := client.ObjectKeyFromObject(s), negStatusOf(old), negStatusOf(s)
	subjects, names := []string{name.String()}, slices.Sorted(maps.Values(after.names))
	switch {
	case after.garbled:
		return violation(StatusTrue, subjects, "the status of Service %s was written, but cannot be read", name)
	case after.present && len(before.others) > 0 && !maps.Equal(before.others, after.others):
		return violation(ForeignUntouched, subjects, "the status of Service %s has lost an entry that is no port's", name)
	case len(slices.Compact(names)) < len(after.names):
		return violation(Unique, subjects, "the status of Service %s gives one NEG to two ports", name)
	}
	known := before.negs()
	for _, id := range after.negs() {
		hold, _ := n.holdOf(s, id)
		// What an outsider has taken away is only found by the next read.
		l := n.lost[id]
		if hold == foreign && !slices.Contains(known, id) && (l.service != name || !l.outside && l.at < n.horizon()) {
			return violation(StatusTrue, append(subjects, id.Name), "the status of Service %s names the NEG %s, which does not exist or is another's", name, id)
		}
	}
	return nil
}

// checkRelease finds a finalizer that goes before the NEGs which the status has named.
func (n *negs) checkRelease(old, s *corev1.Service) *Violation {
	if !holdsNEGFinalizer(old) || holdsNEGFinalizer(s) {
		return nil
	}
	if deadline, limited := n.deletionDeadline(s); limited && n.Kernel.Elapsed() >= deadline {
		return nil
	}
	name := client.ObjectKeyFromObject(s)
	for _, neg := range n.Compute.NEGs() {
		if from := n.dropped[neg.ID]; from != nil && from.UID == s.UID && n.predatesHorizon(neg.CreatedAt) && !n.takenOverFrom(name, neg) {
			return violation(NoLeak, []string{name.String(), neg.Name}, "the finalizer of Service %s was removed, but its NEG %s still exists", name, neg.Key)
		}
	}
	return nil
}

// deletionDeadline returns when a Service's deletion stops waiting for its NEGs, if it does.
func (n *negs) deletionDeadline(s *corev1.Service) (at time.Duration, limited bool) {
	limit := n.Settings.NEG.DeletionLimit
	if s.DeletionTimestamp == nil || limit == 0 {
		return 0, false
	}
	return n.elapsedAt(s.DeletionTimestamp.Add(limit)), true
}
