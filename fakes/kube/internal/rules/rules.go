// Package rules has the defaults and the validation that the API server applies to each kind.
// It covers what users commonly run into in the kinds that are simulated.
package rules

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	grant "sigs.k8s.io/gateway-api/apis/v1beta1"

	appnet "github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	eniconfig "github.com/towtank/towtank/engine/api/eniconfig/v1alpha1"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
	"github.com/towtank/towtank/engine/api/vpcresources"
	cninode "github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	policy "github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
)

// Rules are how the API server treats one kind. Every function is optional.
type Rules struct {
	HasGeneration bool
	// NoStatusSubresource says that the status is written like any other field.
	NoStatusSubresource bool
	Default             func(object client.Object)
	// Prepare sets the fields that the server owns. old is nil on create.
	Prepare func(allocator *ServiceAllocator, old, object client.Object) field.ErrorList
	// Summary is the object's state in a trace line.
	Summary func(object client.Object) string

	name apivalidation.ValidateNameFunc
	// validate checks a defaulted object. old is nil on create.
	validate func(old, object client.Object) field.ErrorList
}

// typedRules are [Rules] whose functions take the kind's own Go type.
type typedRules[T client.Object] struct {
	name                apivalidation.ValidateNameFunc
	hasGeneration       bool
	noStatusSubresource bool
	defaults            func(T)
	prepare             func(a *ServiceAllocator, old, object T) field.ErrorList
	validate            func(old, object T) field.ErrorList
	summary             func(T) string
}

func (t typedRules[T]) untyped() *Rules {
	as := func(o client.Object) T { typed, _ := o.(T); return typed }
	r := &Rules{name: t.name, HasGeneration: t.hasGeneration, NoStatusSubresource: t.noStatusSubresource}
	if r.name == nil {
		r.name = apivalidation.NameIsDNSSubdomain
	}
	if t.defaults != nil {
		r.Default = func(o client.Object) { t.defaults(as(o)) }
	}
	if t.prepare != nil {
		r.Prepare = func(a *ServiceAllocator, old, o client.Object) field.ErrorList { return t.prepare(a, as(old), as(o)) }
	}
	if t.validate != nil {
		r.validate = func(old, o client.Object) field.ErrorList { return t.validate(as(old), as(o)) }
	}
	if t.summary != nil {
		r.Summary = func(o client.Object) string { return t.summary(as(o)) }
	}
	return r
}

var modelled = map[schema.GroupVersionKind]*Rules{
	corev1.SchemeGroupVersion.WithKind("Namespace"): typedRules[*corev1.Namespace]{
		name: apivalidation.ValidateNamespaceName, defaults: defaultNamespace, prepare: prepareNamespace,
	}.untyped(),
	corev1.SchemeGroupVersion.WithKind("Node"): typedRules[*corev1.Node]{validate: validateNode, summary: summarizeNode}.untyped(),
	corev1.SchemeGroupVersion.WithKind("Pod"): typedRules[*corev1.Pod]{
		hasGeneration: true, defaults: defaultPod, prepare: preparePod, validate: validatePod, summary: summarizePod,
	}.untyped(),
	corev1.SchemeGroupVersion.WithKind("Service"): typedRules[*corev1.Service]{
		name: apivalidation.NameIsDNS1035Label, defaults: defaultService, prepare: prepareService, validate: validateService,
	}.untyped(),
	corev1.SchemeGroupVersion.WithKind("Endpoints"): typedRules[*corev1.Endpoints]{
		defaults: defaultEndpoints, validate: validateEndpoints, summary: summarizeEndpoints,
	}.untyped(),
	discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"): typedRules[*discoveryv1.EndpointSlice]{
		hasGeneration: true, defaults: defaultSlice, validate: validateSlice, summary: summarizeSlice,
	}.untyped(),
	appsv1.SchemeGroupVersion.WithKind("Deployment"): typedRules[*appsv1.Deployment]{
		hasGeneration: true, defaults: defaultDeployment, validate: validateDeployment, summary: summarizeDeployment,
	}.untyped(),
	appsv1.SchemeGroupVersion.WithKind("ReplicaSet"): typedRules[*appsv1.ReplicaSet]{
		hasGeneration: true, defaults: defaultReplicaSet, validate: validateReplicaSet, summary: summarizeReplicaSet,
	}.untyped(),
	appsv1.SchemeGroupVersion.WithKind("StatefulSet"): typedRules[*appsv1.StatefulSet]{
		name: apivalidation.NameIsDNSLabel, hasGeneration: true, defaults: defaultStatefulSet, validate: validateStatefulSet, summary: summarizeStatefulSet,
	}.untyped(),
	appsv1.SchemeGroupVersion.WithKind("DaemonSet"): typedRules[*appsv1.DaemonSet]{
		hasGeneration: true, defaults: defaultDaemonSet, validate: validateDaemonSet, summary: summarizeDaemonSet,
	}.untyped(),
	policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"): typedRules[*policyv1.PodDisruptionBudget]{
		hasGeneration: true, validate: validateBudget, summary: summarizeBudget,
	}.untyped(),
	{Group: v1beta1.Group, Version: v1beta1.Version, Kind: "TargetGroupBinding"}: typedRules[*v1beta1.TargetGroupBinding]{
		hasGeneration: true, validate: validateBinding, summary: summarizeBinding,
	}.untyped(),
	corev1.SchemeGroupVersion.WithKind("ConfigMap"):      typedRules[*corev1.ConfigMap]{}.untyped(),
	corev1.SchemeGroupVersion.WithKind("ServiceAccount"): typedRules[*corev1.ServiceAccount]{}.untyped(),
	{Group: vpcresources.Group, Version: cninode.Version, Kind: "CNINode"}: typedRules[*cninode.CNINode]{
		hasGeneration: true, summary: summarizeCNINode,
	}.untyped(),
	{Group: vpcresources.Group, Version: policy.Version, Kind: "SecurityGroupPolicy"}: typedRules[*policy.SecurityGroupPolicy]{
		hasGeneration: true, validate: validatePolicy,
	}.untyped(),
	{Group: eniconfig.Group, Version: eniconfig.Version, Kind: "ENIConfig"}: typedRules[*eniconfig.ENIConfig]{hasGeneration: true}.untyped(),

	gatewayKind("GatewayClass"): typedRules[*gateway.GatewayClass]{hasGeneration: true, defaults: defaultClass, validate: validateClass}.untyped(),
	gatewayKind("Gateway"):      typedRules[*gateway.Gateway]{hasGeneration: true, defaults: defaultGateway, validate: validateGateway}.untyped(),
	gatewayKind("HTTPRoute"): typedRules[*gateway.HTTPRoute]{
		hasGeneration: true, defaults: defaultHTTPRoute, validate: validateHTTPRoute, summary: func(r *gateway.HTTPRoute) string { return summarizeRoute(r, r.Status.RouteStatus) },
	}.untyped(),
	gatewayKind("GRPCRoute"): typedRules[*gateway.GRPCRoute]{
		hasGeneration: true, defaults: defaultGRPCRoute, validate: validateGRPCRoute, summary: func(r *gateway.GRPCRoute) string { return summarizeRoute(r, r.Status.RouteStatus) },
	}.untyped(),
	gatewayKind("TLSRoute"): typedRules[*gateway.TLSRoute]{
		hasGeneration: true, defaults: defaultTLSRoute, validate: validateTLSRoute, summary: func(r *gateway.TLSRoute) string { return summarizeRoute(r, r.Status.RouteStatus) },
	}.untyped(),
	{Group: gateway.GroupName, Version: "v1beta1", Kind: "ReferenceGrant"}: typedRules[*grant.ReferenceGrant]{hasGeneration: true}.untyped(),

	appnetKind("ServiceExport"):        typedRules[*appnet.ServiceExport]{hasGeneration: true, noStatusSubresource: true, validate: validateExport}.untyped(),
	appnetKind("ServiceImport"):        typedRules[*appnet.ServiceImport]{hasGeneration: true, noStatusSubresource: true, validate: validateImport}.untyped(),
	appnetKind("TargetGroupPolicy"):    typedRules[*appnet.TargetGroupPolicy]{hasGeneration: true, validate: validateGroupPolicy}.untyped(),
	appnetKind("IAMAuthPolicy"):        typedRules[*appnet.IAMAuthPolicy]{hasGeneration: true, validate: validateAuthPolicy}.untyped(),
	appnetKind("AccessLogPolicy"):      typedRules[*appnet.AccessLogPolicy]{hasGeneration: true, validate: validateAccessLogPolicy}.untyped(),
	appnetKind("VpcAssociationPolicy"): typedRules[*appnet.VpcAssociationPolicy]{hasGeneration: true, validate: validateAssociationPolicy}.untyped(),
	appnetKind("ServiceNetwork"):       typedRules[*appnet.ServiceNetwork]{hasGeneration: true}.untyped(),

	{Group: externaldns.Group, Version: externaldns.Version, Kind: "DNSEndpoint"}: typedRules[*externaldns.DNSEndpoint]{hasGeneration: true}.untyped(),
}

// Of returns the rules of a kind. For a kind that is not modelled, they check only the metadata.
func Of(kind schema.GroupVersionKind) *Rules {
	if r := modelled[kind]; r != nil {
		return r
	}
	if BuiltIn(kind) {
		return &Rules{name: func(name string, _ bool) []string { return content.IsPathSegmentName(name) }}
	}
	return &Rules{name: apivalidation.NameIsDNSSubdomain, HasGeneration: true}
}

// Modelled reports whether a kind has rules of its own.
func Modelled(kind schema.GroupVersionKind) bool { return modelled[kind] != nil }

// BuiltIn reports whether a kind is part of Kubernetes, and not a custom resource.
func BuiltIn(kind schema.GroupVersionKind) bool { return clientgoscheme.Scheme.Recognizes(kind) }

// Validate returns what is wrong with a defaulted object. old is nil on create.
func (r *Rules) Validate(namespaced bool, old, object client.Object) field.ErrorList {
	metadata := field.NewPath("metadata")
	problems := apivalidation.ValidateObjectMetaAccessor(object, namespaced, r.name, metadata)
	if old != nil && old.GetDeletionTimestamp() != nil {
		problems = append(problems, apivalidation.ValidateNoNewFinalizers(object.GetFinalizers(), old.GetFinalizers(), metadata.Child("finalizers"))...)
	}
	if r.validate != nil {
		problems = append(problems, r.validate(old, object)...)
	}
	// Labels are checked in map order, so sort the errors to keep runs deterministic.
	slices.SortStableFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return problems
}
