package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

// An owner is a pod, or any object that makes pods.
type owner struct {
	*manifests.Object
	// labels has the labels of each of its pod templates.
	labels []map[string]string
	// workload is nil if the kind is not modelled.
	workload *Workload
	// unsupported says why it cannot be rehearsed, if that is so.
	unsupported string
	// reached says that requests may get to it.
	reached bool
}

// addedLabels are the labels that a kind's controller puts on pods. A kind that is not listed may add any label.
var addedLabels = map[string][]string{
	"Pod":                   nil,
	"ReplicaSet":            nil,
	"ReplicationController": nil,
	"Deployment":            {appsv1.DefaultDeploymentUniqueLabelKey},
	"StatefulSet":           {appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, appsv1.ControllerRevisionHashLabelKey},
	"DaemonSet":             {appsv1.ControllerRevisionHashLabelKey, "pod-template-generation"},
	"Job":                   {"job-name", batchv1.JobNameLabel},
	"CronJob":               {"job-name", batchv1.JobNameLabel},
}

// isLongRunning reports whether a user would expect the owner to be rehearsed.
func (o *owner) isLongRunning() bool {
	return len(o.labels[0]) > 0 && o.Type.Kind != "Job" && o.Type.Kind != "CronJob"
}

func (s *scanner) readOwners() error {
	present := map[manifests.Owner][]string{}
	for _, object := range s.Objects {
		o := &owner{Object: object, labels: podLabels(object)}
		switch object.Kind {
		case manifests.Deployment, manifests.StatefulSet, manifests.DaemonSet:
			var err error
			if o.workload, err = s.readWorkload(object); err != nil {
				return err
			}
			o.labels = []map[string]string{o.workload.Template.Labels}
		default:
			o.unsupported = "only Deployments, StatefulSets and DaemonSets are modelled"
		}
		if len(o.labels) > 0 {
			s.owners = append(s.owners, o)
			self := manifests.Owner{Kind: o.Type.Kind, Name: o.Name}
			present[self] = append(present[self], o.Namespace)
		}
	}
	s.owners = slices.DeleteFunc(s.owners, func(o *owner) bool {
		return o.workload == nil && slices.ContainsFunc(ownerChain(o.Owner), func(maker manifests.Owner) bool {
			return slices.Contains(present[maker], o.Namespace)
		})
	})
	return nil
}

// ownerChain returns an exported object's owner and, for a ReplicaSet, the Deployment or Rollout that may own that.
func ownerChain(direct manifests.Owner) []manifests.Owner {
	if hash := strings.LastIndex(direct.Name, "-"); direct.Kind == "ReplicaSet" && hash > 0 {
		return []manifests.Owner{direct, {Kind: "Deployment", Name: direct.Name[:hash]}, {Kind: "Rollout", Name: direct.Name[:hash]}}
	}
	return []manifests.Owner{direct}
}

// podLabels returns the labels of whatever in an object looks like a pod.
func podLabels(o *manifests.Object) []map[string]string {
	if o.Type.Kind == "ControllerRevision" {
		return nil
	}
	var found []map[string]string
	for n := range o.Node.All() {
		if containers := n.Get("spec", "containers"); containers != nil && containers.Kind == document.List {
			found = append(found, texts(n.Get("metadata", "labels")))
		}
	}
	if found == nil && o.Kind == manifests.Rollout { // It takes its template from a Deployment.
		found = append(found, texts(o.Node.Get("spec", "selector", "matchLabels")))
	}
	return found
}

// texts returns the scalars of a map, which may be nil.
func texts(n *document.Node) map[string]string {
	m := map[string]string{}
	for _, e := range cmp.Or(n, &document.Node{}).Entries {
		m[e.Key] = e.Value.Text
	}
	return m
}

// A match is how surely a selector matches an owner's pods.
type match int

const (
	noMatch match = iota
	// possibleMatch is for the pods of an unknown controller, which may add all of the selector's labels.
	possibleMatch
	// partialMatch depends on some labels that the controller adds.
	partialMatch
	fullMatch
)

func (o *owner) match(selector map[string]string) match {
	best := noMatch
	for _, labels := range o.labels {
		best = max(best, o.matchTemplate(selector, labels))
	}
	return best
}

func (o *owner) matchTemplate(selector, labels map[string]string) match {
	added, known := addedLabels[o.Type.Kind]
	known = known && (o.workload != nil || !strings.Contains(o.Type.Group, "."))
	shared := 0
	for key, want := range selector {
		got, has := labels[key]
		switch {
		case has && got == want:
			shared++
		case has, known && !slices.Contains(added, key):
			return noMatch
		case known && key == appsv1.StatefulSetPodNameLabel && strings.TrimRight(want, "0123456789") != o.Name+"-":
			return noMatch
		}
	}
	switch {
	case shared == len(selector):
		return fullMatch
	case known || shared > 0:
		return partialMatch
	default:
		return possibleMatch
	}
}

// selected returns the owners whose pods a Service selects, or may.
func (s *scanner) selected(svc *service) []*owner {
	if len(svc.Spec.Selector) == 0 {
		return nil
	}
	var likely, possible []*owner
	for _, o := range s.owners {
		if o.Namespace != svc.Namespace {
			continue
		}
		switch o.match(svc.Spec.Selector) {
		case partialMatch, fullMatch:
			likely = append(likely, o)
		case possibleMatch:
			possible = append(possible, o)
		}
	}
	if likely == nil {
		return possible
	}
	return likely
}

// findOwner returns a modelled workload, or nil.
func (s *scanner) findOwner(kind, namespace, name string) *owner {
	for _, o := range s.owners {
		if o.workload != nil && o.Type.Kind == kind && o.Namespace == namespace && o.Name == name {
			return o
		}
	}
	return nil
}

// readProgressiveDelivery finds what Argo Rollouts, Flagger and Knative manage. They replace pods or shift requests in
// ways that are not modelled.
func (s *scanner) readProgressiveDelivery() error {
	for _, o := range s.Objects {
		field := map[manifests.Kind]string{manifests.Rollout: "workloadRef", manifests.Canary: "targetRef"}[o.Kind]
		target := s.findOwner(o.Node.TextAt("spec", field, "kind"), o.Namespace, o.Node.TextAt("spec", field, "name"))
		if target != nil {
			target.unsupported = fmt.Sprintf("%s replaces its pods, in a way that is not modelled", o)
		}
		switch {
		case o.Kind == manifests.Canary && target != nil:
			s.skipOwner(target, o.At("spec.targetRef"), target.unsupported)
		case o.Kind == manifests.Canary, o.Node.Get("spec", "strategy", "canary", "trafficRouting") != nil,
			o.Type.Group == "serving.knative.dev" && o.Type.Kind == "Service":
			reason := fmt.Sprintf("a %s of %s moves its own requests, in a way that is not modelled", o.Type.Kind, o.Type.Group)
			s.skipObject(o, o.First.Position, reason)
			if i := slices.IndexFunc(s.owners, func(other *owner) bool { return other.Object == o }); i >= 0 {
				s.owners[i].reached = true
			}
		}
	}
	return nil
}
