package topology

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

// A Provider says who runs the controller that registers a target group's targets.
type Provider int

// The providers.
const (
	// SelfManaged controllers are installed by the user: towtank's, or those that it replaces, such as the AWS Load Balancer Controller.
	SelfManaged Provider = iota
	AutoMode
	// MaybeAutoMode is for a target group that does not name its controller, in an input that shows signs of EKS Auto Mode.
	MaybeAutoMode
	GKE
)

// What EKS Auto Mode has in place of the AWS Load Balancer Controller's names.
const (
	AutoModeGateLabel  = autoModeGroup + "/pod-readiness-gate-inject"
	AutoModeGatePrefix = "target-health." + autoModeGroup + "/"
	autoModeGroup      = "eks.amazonaws.com"
	computeTypeLabel   = autoModeGroup + "/compute-type"
)

// InjectsGate reports whether an exported pod proves that a webhook gives the workload's pods a readiness gate with
// this prefix.
func (w *Workload) InjectsGate(prefix string) bool {
	return w.exportedPod != nil && slices.ContainsFunc(w.exportedPod.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
		return strings.HasPrefix(string(gate.ConditionType), prefix) && !slices.Contains(w.Template.Spec.ReadinessGates, gate)
	})
}

// providerOf infers the provider for a Service whose manifests do not name their controller.
func (s *scanner) providerOf(svc *service) Provider {
	provider := SelfManaged
	if slices.ContainsFunc(s.Objects, showsAutoMode) {
		provider = MaybeAutoMode
	}
	for _, o := range s.selected(svc) {
		switch w := o.workload; {
		case w == nil:
		case w.InjectsGate(AutoModeGatePrefix):
			return AutoMode
		case w.InjectsGate(v1beta1.GatePrefix):
			return SelfManaged
		case w.Namespace.Labels[AutoModeGateLabel] != "", slices.Contains(wantedValues(&w.Template.Spec, computeTypeLabel), "auto"):
			provider = MaybeAutoMode
		}
	}
	return provider
}

func showsAutoMode(o *manifests.Object) bool {
	return o.Type.Group == autoModeGroup || o.Node.TextAt("spec", "template", "spec", "nodeClassRef", "group") == autoModeGroup
}

func showsGKE(o *manifests.Object) bool {
	class := cmp.Or(o.Annotation("kubernetes.io/ingress.class").TextAt(), o.Node.TextAt("spec", "ingressClassName"))
	return strings.HasSuffix(o.Type.Group, ".gke.io") || o.Type.Group == "cloud.google.com" || class == "gce" || class == "gce-internal" ||
		hasAnnotation(o, "cloud.google.com/", "networking.gke.io/")
}
