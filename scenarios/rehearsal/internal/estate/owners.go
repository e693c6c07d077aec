package estate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/intake"
)

// An owner is a pod, or anything that makes pods.
type owner struct {
	*intake.Object
	// labels has those of each of its pod templates.
	labels []map[string]string
	// workload is nil if the kind is not modelled.
	workload *Workload
	// obstacle says why it cannot be rehearsed, if that is so.
	obstacle string
	// reached says that requests may get to it.
	reached bool
}

// addedLabels are those that a kind's controller puts on pods. A kind that is not listed may put any.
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

// serves reports whether the owner is of a kind that one expects to be rehearsed.
func (o *owner) serves() bool {
	return len(o.labels[0]) > 0 && o.Type.Kind != "Job" && o.Type.Kind != "CronJob"
}

func (s *survey) readOwners() error {
	present := map[intake.Owner][]string{}
	for _, object := range s.Objects {
		o := &owner{Object: object, labels: podLabels(object)}
		switch object.Kind {
		case intake.Deployment, intake.StatefulSet, intake.DaemonSet:
			var err error
			if o.workload, err = s.readWorkload(object); err != nil {
				return err
			}
			o.labels = []map[string]string{o.workload.Template.Labels}
		default:
			o.obstacle = "only Deployments, StatefulSets and DaemonSets are modelled"
		}
		if len(o.labels) > 0 {
			s.owners = append(s.owners, o)
			self := intake.Owner{Kind: o.Type.Kind, Name: o.Name}
			present[self] = append(present[self], o.Namespace)
		}
	}
	s.owners = slices.DeleteFunc(s.owners, func(o *owner) bool {
		return o.workload == nil && slices.ContainsFunc(makers(o.Owner), func(maker intake.Owner) bool {
			return slices.Contains(present[maker], o.Namespace)
		})
	})
	return nil
}

// makers returns an exported object's owner, and those that may own that.
func makers(direct intake.Owner) []intake.Owner {
	if hash := strings.LastIndex(direct.Name, "-"); direct.Kind == "ReplicaSet" && hash > 0 {
		return []intake.Owner{direct, {Kind: "Deployment", Name: direct.Name[:hash]}, {Kind: "Rollout", Name: direct.Name[:hash]}}
	}
	return []intake.Owner{direct}
}

// podLabels returns the labels of whatever in an object looks like a pod.
func podLabels(o *intake.Object) []map[string]string {
	if o.Type.Kind == "ControllerRevision" {
		return nil
	}
	var found []map[string]string
	walk(o.Node, func(n *document.Node) {
		if containers := n.Get("spec", "containers"); containers != nil && containers.Kind == document.List {
			found = append(found, texts(n.Get("metadata", "labels")))
		}
	})
	if found == nil && o.Kind == intake.Rollout { // It takes its template from a Deployment.
		found = append(found, texts(o.Node.Get("spec", "selector", "matchLabels")))
	}
	return found
}

func walk(n *document.Node, visit func(*document.Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, item := range n.Items {
		walk(item, visit)
	}
	for _, e := range n.Entries {
		walk(e.Value, visit)
	}
}

// texts returns the scalars of a map, which may be nil.
func texts(n *document.Node) map[string]string {
	m := map[string]string{}
	for _, e := range cmp.Or(n, &document.Node{}).Entries {
		m[e.Key] = e.Value.Text
	}
	return m
}

// A match is how surely a selector takes an owner's pods.
type match int

const (
	no match = iota
	// unrefuted is for the pods of an unknown controller, which have none of the selector's keys.
	unrefuted
	// partly depends on labels that the controller adds.
	partly
	wholly
)

func (o *owner) match(selector map[string]string) match {
	best := no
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
			return no
		case known && key == appsv1.StatefulSetPodNameLabel && strings.TrimRight(want, "0123456789") != o.Name+"-":
			return no
		}
	}
	switch {
	case shared == len(selector):
		return wholly
	case known || shared > 0:
		return partly
	default:
		return unrefuted
	}
}

// selected returns the owners whose pods a Service selects, or may.
func (s *survey) selected(svc *service) []*owner {
	if len(svc.Spec.Selector) == 0 {
		return nil
	}
	var likely, possible []*owner
	for _, o := range s.owners {
		if o.Namespace != svc.Namespace {
			continue
		}
		switch o.match(svc.Spec.Selector) {
		case partly, wholly:
			likely = append(likely, o)
		case unrefuted:
			possible = append(possible, o)
		}
	}
	if likely == nil {
		return possible
	}
	return likely
}

// findOwner returns a modelled workload, or nil.
func (s *survey) findOwner(kind, namespace, name string) *owner {
	for _, o := range s.owners {
		if o.workload != nil && o.Type.Kind == kind && o.Namespace == namespace && o.Name == name {
			return o
		}
	}
	return nil
}

// readTakeovers finds the workloads whose pods another controller replaces, and
// the controllers that make their own way in.
func (s *survey) readTakeovers() error {
	for _, o := range s.Objects {
		field := map[intake.Kind]string{intake.Rollout: "workloadRef", intake.Canary: "targetRef"}[o.Kind]
		target := s.findOwner(o.Node.TextAt("spec", field, "kind"), o.Namespace, o.Node.TextAt("spec", field, "name"))
		if target != nil {
			target.obstacle = fmt.Sprintf("%s replaces its pods, in a way that is not modelled", o)
		}
		switch {
		case o.Kind == intake.Canary && target != nil:
			s.ownerGap(target, o.At("spec.targetRef"), target.obstacle)
		case o.Kind == intake.Canary, o.Node.Get("spec", "strategy", "canary", "trafficRouting") != nil,
			o.Type.Group == "serving.knative.dev" && o.Type.Kind == "Service":
			reason := fmt.Sprintf("a %s of %s moves its own requests, in a way that is not modelled", o.Type.Kind, o.Type.Group)
			s.objectGap(o, o.First.Position, reason)
			if i := slices.IndexFunc(s.owners, func(other *owner) bool { return other.Object == o }); i >= 0 {
				s.owners[i].reached = true
			}
		}
	}
	return nil
}
