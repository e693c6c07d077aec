package topology

import (
	"cmp"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

func (s *scanner) readWorkload(o *manifests.Object) (*Workload, error) {
	w := &Workload{Kind: o.Kind}
	w.Node = o.First
	switch w.Kind {
	case manifests.Deployment:
		d := &appsv1.Deployment{}
		w.Object, w.Template = d, &d.Spec.Template
	case manifests.StatefulSet:
		set := &appsv1.StatefulSet{}
		w.Object, w.Template = set, &set.Spec.Template
	case manifests.DaemonSet:
		set := &appsv1.DaemonSet{}
		w.Object, w.Template = set, &set.Spec.Template
	}
	if err := o.Decode(w.Object); err != nil {
		return nil, err
	}
	if err := o.Invalid(kube.Check(o.Type, w.Object)); err != nil {
		return nil, err
	}
	if w.Kind != manifests.DaemonSet {
		w.Replicas = ptr.Deref(w.statedReplicas(), 1)
	}
	var err error
	w.Namespace, err = s.namespace(o.Namespace)
	if err != nil {
		return nil, err
	}
	w.exportedPod = s.exportedPod(w)
	return w, nil
}

func (w *Workload) statedReplicas() *int32 {
	switch object := w.Object.(type) {
	case *appsv1.Deployment:
		return object.Spec.Replicas
	case *appsv1.StatefulSet:
		return object.Spec.Replicas
	default:
		return nil
	}
}

func (s *scanner) namespace(name string) (*Namespace, error) {
	if known := s.namespaces[name]; known != nil {
		return known, nil
	}
	n := &Namespace{Name: name, Labels: map[string]string{}}
	if o := s.Find(manifests.Namespace, "", name); o != nil {
		var manifest corev1.Namespace
		if err := o.Decode(&manifest); err != nil {
			return nil, err
		}
		maps.Copy(n.Labels, manifest.Labels)
		n.Annotations = manifest.Annotations
		n.Node = o.First
	}
	maps.Copy(n.Labels, s.opts.NamespaceLabels)
	s.namespaces[name] = n
	return n, nil
}

// autoscalerSpec is the spec of a ScaledObject, or of a HorizontalPodAutoscaler of any version.
type autoscalerSpec struct {
	Target struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"scaleTargetRef"`
	MinReplicas     int32 `json:"minReplicas" jsonschema:"minimum=0"`
	MaxReplicas     int32 `json:"maxReplicas"`
	MinReplicaCount int32 `json:"minReplicaCount" jsonschema:"minimum=0"`
	MaxReplicaCount int32 `json:"maxReplicaCount"`
}

func (s *scanner) readAutoscalers() error {
	for _, o := range s.All(manifests.Autoscaler, manifests.ScaledObject) {
		var spec autoscalerSpec
		if err := o.DecodeSpec(&spec); err != nil {
			return err
		}
		target := s.findOwner(cmp.Or(spec.Target.Kind, string(manifests.Deployment)), o.Namespace, spec.Target.Name)
		if target == nil || target.workload.Kind == manifests.DaemonSet || s.Find(manifests.Kind(o.Owner.Kind), o.Namespace, o.Owner.Name) != nil {
			continue
		}
		a := &Autoscaler{
			APIVersion: o.Type.GroupVersion().String(), Kind: o.Type.Kind, Name: o.Name, Node: o.First,
			MinField: "minReplicas", Min: max(spec.MinReplicas, 1), Max: spec.MaxReplicas,
		}
		if o.Kind == manifests.ScaledObject {
			a.MinField = "minReplicaCount"
			a.Min = max(spec.MinReplicaCount, 1)
			a.Max = spec.MaxReplicaCount
			if spec.MinReplicaCount == 0 {
				s.Note(o.First.Position, "%s can scale %s to no pods, which is not rehearsed", o, target)
			}
		}
		if a.Max != 0 && a.Max < a.Min {
			return o.At("spec."+a.MinField).Errorf("%s has a minimum of %d, above its maximum of %d; raise the maximum", o, a.Min, a.Max)
		}
		if w := target.workload; w.Autoscaler == nil || a.Min < w.Autoscaler.Min {
			w.Autoscaler = a
			w.Replicas = min(a.Min, cmp.Or(ptr.Deref(w.statedReplicas(), 0), a.Min))
		}
	}
	for _, o := range s.owners {
		if w := o.workload; w != nil && w.Kind != manifests.DaemonSet && w.Replicas == 0 {
			o.unsupported = "it has no replicas and no autoscaler; give it the replicas that it runs with"
		}
	}
	return nil
}

func (s *scanner) readBudgets() error {
	kind := policyv1.SchemeGroupVersion.WithKind(string(manifests.Budget))
	for _, o := range s.All(manifests.Budget) {
		budget := &policyv1.PodDisruptionBudget{}
		if err := o.Decode(budget); err != nil {
			return err
		}
		budget.SetGroupVersionKind(kind)
		if err := o.Invalid(kube.Check(kind, budget)); err != nil {
			return err
		}
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil {
			return o.At("spec.selector").Errorf("Kubernetes would refuse %s: %v", o, err)
		}
		if selector.Empty() && o.Type != kind { // Before v1, an empty selector selected no pod.
			continue
		}
		for _, owner := range s.owners {
			if w := owner.workload; w != nil && owner.Namespace == o.Namespace && selector.Matches(labels.Set(w.Template.Labels)) {
				w.Budgets = append(w.Budgets, Manifest[*policyv1.PodDisruptionBudget]{Object: budget, Node: o.First})
			}
		}
	}
	return nil
}
