package manifests

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/scenarios/internal/document"
)

// A Kind is a kind of object that a rehearsal reads, in any of its API groups and versions.
type Kind string

// The kinds. Any other is Other.
const (
	Other              Kind = ""
	Namespace          Kind = "Namespace"
	Service            Kind = "Service"
	Deployment         Kind = "Deployment"
	StatefulSet        Kind = "StatefulSet"
	DaemonSet          Kind = "DaemonSet"
	Budget             Kind = "PodDisruptionBudget"
	Autoscaler         Kind = "HorizontalPodAutoscaler"
	ScaledObject       Kind = "ScaledObject"
	Ingress            Kind = "Ingress"
	IngressClass       Kind = "IngressClass"
	IngressClassParams Kind = "IngressClassParams"
	Binding            Kind = "TargetGroupBinding"
	GatewayClass       Kind = "GatewayClass"
	Gateway            Kind = "Gateway"
	HTTPRoute          Kind = "HTTPRoute"
	GRPCRoute          Kind = "GRPCRoute"
	TLSRoute           Kind = "TLSRoute"
	TCPRoute           Kind = "TCPRoute"
	UDPRoute           Kind = "UDPRoute"
	ServiceExport      Kind = "ServiceExport"
	ServiceImport      Kind = "ServiceImport"
	TargetGroupPolicy  Kind = "TargetGroupPolicy"
	Rollout            Kind = "Rollout"
	Canary             Kind = "Canary"
)

// A kindInfo says how to recognise and patch the objects of one kind.
type kindInfo struct {
	kind   Kind
	groups []string
	// requiredFields are fields of the spec. A document that has none of them is a patch.
	requiredFields []string
	// patchSchema is the Go type whose tags guide a strategic merge. If it is nil, patches are JSON merge patches.
	patchSchema runtime.Object
}

const autoMode = "eks.amazonaws.com"

var knownKinds = []kindInfo{
	{Namespace, []string{""}, nil, &corev1.Namespace{}},
	{Service, []string{""}, []string{"ports"}, &corev1.Service{}},
	{Deployment, []string{"apps"}, []string{"selector"}, &appsv1.Deployment{}},
	{StatefulSet, []string{"apps"}, []string{"selector"}, &appsv1.StatefulSet{}},
	{DaemonSet, []string{"apps"}, []string{"selector"}, &appsv1.DaemonSet{}},
	{Budget, []string{"policy"}, []string{"selector"}, &policyv1.PodDisruptionBudget{}},
	{Autoscaler, []string{"autoscaling"}, []string{"scaleTargetRef"}, nil},
	{ScaledObject, []string{"keda.sh"}, []string{"scaleTargetRef"}, nil},
	{Ingress, []string{"networking.k8s.io", "extensions"}, []string{"rules", "defaultBackend", "backend"}, nil},
	{IngressClass, []string{"networking.k8s.io"}, []string{"controller"}, nil},
	{IngressClassParams, []string{v1beta1.Group, autoMode}, nil, nil},
	{Binding, []string{v1beta1.Group, autoMode}, []string{"serviceRef"}, nil},
	{GatewayClass, []string{gateway.GroupName}, []string{"controllerName"}, nil},
	{Gateway, []string{gateway.GroupName}, []string{"gatewayClassName"}, nil},
	{HTTPRoute, []string{gateway.GroupName}, nil, nil},
	{GRPCRoute, []string{gateway.GroupName}, nil, nil},
	{TLSRoute, []string{gateway.GroupName}, nil, nil},
	{TCPRoute, []string{gateway.GroupName}, nil, nil},
	{UDPRoute, []string{gateway.GroupName}, nil, nil},
	{ServiceExport, []string{appnet.Group}, nil, nil},
	{ServiceImport, []string{appnet.Group}, nil, nil},
	{TargetGroupPolicy, []string{appnet.Group}, []string{"targetRef"}, nil},
	{Rollout, []string{"argoproj.io"}, nil, nil},
	{Canary, []string{"flagger.app"}, []string{"targetRef"}, nil},
}

// identify returns a document's kind. A typo of a known kind or group is an error, as the object would otherwise be
// ignored.
func identify(n *document.Node) (schema.GroupVersionKind, kindInfo, error) {
	apiVersion, name := n.Get("apiVersion"), n.Get("kind")
	version, err := schema.ParseGroupVersion(apiVersion.Text)
	kind := version.WithKind(name.Text)
	if err != nil || kind.Version == "" {
		return kind, kindInfo{}, apiVersion.Errorf("apiVersion cannot be %q; write it like v1 or apps/v1", apiVersion.Text)
	}
	if i := slices.IndexFunc(knownKinds, func(p kindInfo) bool { return string(p.kind) == kind.Kind }); i >= 0 {
		p := knownKinds[i]
		switch builtIn := !strings.Contains(kind.Group, "."); {
		case p.groups[0] == appsv1.GroupName && builtIn && version != appsv1.SchemeGroupVersion:
			return kind, p, apiVersion.Errorf("Kubernetes serves no %s in %s; use apps/v1", kind.Kind, version)
		case slices.Contains(p.groups, kind.Group):
			return kind, p, nil
		case builtIn || document.Distance(kind.Group, p.groups[0]) <= 2:
			return kind, p, apiVersion.Errorf("%s has no kind %s; its group is %q", version, kind.Kind, p.groups[0])
		}
		return kind, kindInfo{}, nil
	}
	for _, p := range knownKinds {
		if slices.Contains(p.groups, kind.Group) && isTypo(kind.Kind, string(p.kind)) {
			return kind, p, name.Errorf("unknown kind %q in %s; did you mean %q?", kind.Kind, version, p.kind)
		}
	}
	return kind, kindInfo{}, nil
}
