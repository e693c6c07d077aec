package invariants

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
	computeport "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// checkRequest checks a write to Compute when it is accepted.
func (d *domain) checkRequest(w compute.Write) *check.Violation {
	if w.Operation == computeport.Insert {
		return d.checkInsert(w.Inserted)
	}
	o := d.ownerOf(*w.Before)
	if o.ownership != foreign {
		return d.checkStillNeeded(w, d.service(o.service))
	}
	if former, was := d.formerOwners[w.Key]; was && former.at >= d.OldestRead() {
		return nil
	}
	return check.ForeignUntouched.Violated([]string{w.Key.Name}, "%s was sent for the NEG %s, which is not this cluster's", w.Operation, w.Key)
}

func (d *domain) checkInsert(neg compute.NEG) *check.Violation {
	var description hybridneg.Description
	subjects := []string{neg.Name}
	if json.Unmarshal([]byte(neg.Description), &description) != nil || description.Cluster != d.Settings().NEG.ClusterID {
		return check.NoLeak.Violated(subjects, "the NEG %s is created with no description that names this cluster, so nothing would collect it", neg.Key)
	}
	name := client.ObjectKey{Namespace: description.Namespace, Name: description.Service}
	s := d.service(name)
	history := d.services[name]
	switch {
	case !d.servesNamespace(name.Namespace):
		return check.ForeignUntouched.Violated(subjects, "the NEG %s is created for Service %s, whose namespace is not to be served", neg.Key, name)
	case s != nil && hasFinalizer(s), history != nil && history.hadFinalizerAt >= d.OldestRead():
		return nil
	default:
		return check.NoLeak.Violated(append(subjects, name.String()), "the NEG %s is created while Service %s does not have the finalizer", neg.Key, name)
	}
}

// checkStillNeeded finds the removal of a NEG, or of an endpoint, that has long been needed.
func (d *domain) checkStillNeeded(w compute.Write, s *corev1.Service) *check.Violation {
	if w.Operation == computeport.AttachNetworkEndpoints || s == nil || !d.serviceUnchanged(s) || !slices.Contains(d.zones(), w.Key.Zone) {
		return nil
	}
	port, wanted := d.specOf(s).portOf(w.Key.Name)
	if !wanted || d.nameTaken(s, w.Key.Name) {
		return nil
	}
	service := client.ObjectKeyFromObject(s)
	if w.Operation == computeport.Delete {
		return check.ServingKept.Violated([]string{w.Key.Name}, "the NEG %s was deleted, though Service %s has needed it for the last %s", w.Key, service, d.MaxReadAge())
	}
	needed := d.membersOf(s, port)[w.Key.Zone]
	for _, address := range w.Endpoints {
		if pod, is := needed[address]; is && (pod == nil || d.stableMember(pod)) {
			return check.ServingKept.Violated([]string{address.Addr().String()}, "endpoint %s was detached from the NEG %s, though Service %s has needed it for the last %s",
				address, w.Key, service, d.MaxReadAge())
		}
	}
	return nil
}

// stableMember reports whether a pod belongs in NEGs according to every read that the controller may still be acting on.
func (d *domain) stableMember(pod *corev1.Pod) bool {
	if d.servesGate(pod) {
		return d.Unchanged(pod)
	}
	return d.Unchanged(pod) && d.beforeOldestRead(check.PodCondition(pod, corev1.PodReady).LastTransitionTime.Add(time.Second))
}

// beforeOldestRead reports whether t is so long ago that even the controller's stalest read is newer.
func (d *domain) beforeOldestRead(t time.Time) bool { return d.ElapsedAt(t) < d.OldestRead() }

// Owns reports whether a write to the cluster changed only what the NEG controller may set.
func (d *domain) Owns(change kube.Change) bool {
	switch object := change.Object().(type) {
	case *corev1.ConfigMap:
		return object.Namespace == hybridneg.AdoptionsNamespace && object.Name == hybridneg.AdoptionsConfigMap
	case *corev1.Service:
		if d.services[client.ObjectKeyFromObject(object)] == nil || !d.servesNamespace(object.Namespace) {
			return false
		}
		return check.CompletesDeletion(change) || check.ChangesOnly(change, removeOwnFields)
	case *corev1.Pod:
		return d.servesGate(object) && check.ChangesOnly(change, removeOwnFields)
	default:
		return false
	}
}

func removeOwnFields(object client.Object) {
	switch o := object.(type) {
	case *corev1.Service:
		o.Finalizers = check.Without(o.Finalizers, func(name string) bool { return name == hybridneg.Finalizer })
		delete(o.Annotations, hybridneg.StatusAnnotation)
		meta.RemoveStatusCondition(&o.Status.Conditions, hybridneg.ConditionHealthyTargets)
	case *corev1.Pod:
		o.Status.Conditions = check.Without(o.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == hybridneg.Gate })
	}
}

func (d *domain) CheckWrite(change kube.Change) *check.Violation {
	switch object := change.New.(type) {
	case *corev1.ConfigMap:
		old, _ := change.Old.(*corev1.ConfigMap)
		return d.checkTakeovers(old, object)
	case *corev1.Pod:
		return d.checkGateWrite(change.Old.(*corev1.Pod), object)
	case *corev1.Service:
		old := change.Old.(*corev1.Service)
		d.recordReleased(old, object)
		return cmp.Or(d.checkStatusWrite(old, object), d.checkFinalizerRemoval(old, object))
	default:
		return nil
	}
}

func (d *domain) checkStatusWrite(old, s *corev1.Service) *check.Violation {
	if old.Annotations[hybridneg.StatusAnnotation] == s.Annotations[hybridneg.StatusAnnotation] {
		return nil
	}
	name := client.ObjectKeyFromObject(s)
	before, after := parseStatus(old), parseStatus(s)
	subjects := []string{name.String()}
	names := slices.Sorted(maps.Values(after.names))
	switch {
	case after.malformed:
		return check.StatusTrue.Violated(subjects, "the status of Service %s was written, but cannot be read", name)
	case after.present && len(before.others) > 0 && !maps.Equal(before.others, after.others):
		return check.ForeignUntouched.Violated(subjects, "the status of Service %s has lost an entry that is no port's", name)
	case len(slices.Compact(names)) < len(after.names):
		return check.Unique.Violated(subjects, "the status of Service %s gives one NEG to two ports", name)
	}
	known := before.negs()
	for _, id := range after.negs() {
		level, _ := d.ownershipOf(s, id)
		// The controller learns that someone else has deleted or changed a NEG only at its next read.
		former := d.formerOwners[id]
		if level == foreign && !slices.Contains(known, id) && (former.service != name || !former.byOthers && former.at < d.OldestRead()) {
			return check.StatusTrue.Violated(append(subjects, id.Name), "the status of Service %s names the NEG %s, which does not exist or is another's", name, id)
		}
	}
	return nil
}

// checkFinalizerRemoval finds a finalizer that is removed before the NEGs which the status has named are deleted.
func (d *domain) checkFinalizerRemoval(old, s *corev1.Service) *check.Violation {
	if !hasFinalizer(old) || hasFinalizer(s) {
		return nil
	}
	if deadline, limited := d.deletionDeadline(s); limited && d.Kernel.Elapsed() >= deadline {
		return nil
	}
	name := client.ObjectKeyFromObject(s)
	for _, neg := range d.Compute.NEGs() {
		if from := d.released[neg.ID]; from != nil && from.UID == s.UID && d.beforeOldestRead(neg.CreatedAt) && !d.takenOverFrom(name, neg) {
			return check.NoLeak.Violated([]string{name.String(), neg.Name}, "the finalizer of Service %s was removed, but its NEG %s still exists", name, neg.Key)
		}
	}
	return nil
}

// deletionDeadline returns when a Service's deletion stops waiting for its NEGs, if it does.
func (d *domain) deletionDeadline(s *corev1.Service) (at time.Duration, limited bool) {
	limit := d.Settings().NEG.DeletionLimit
	if s.DeletionTimestamp == nil || limit == 0 {
		return 0, false
	}
	return d.ElapsedAt(s.DeletionTimestamp.Add(limit)), true
}
