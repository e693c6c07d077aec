package lattice

import (
	"slices"
	"strings"

	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/apis/v1alpha2"
	"sigs.k8s.io/gateway-api/apis/v1alpha3"
	grant "sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
	"github.com/towtank/towtank/engine/internal/membership"
)

type key = k8stypes.NamespacedName

// A sourceKind is a kind of object that cloud resources are made for.
type sourceKind string

const (
	httpRoute     sourceKind = "HTTPRoute"
	grpcRoute     sourceKind = "GRPCRoute"
	tlsRoute      sourceKind = "TLSRoute"
	serviceExport sourceKind = "ServiceExport"
)

// The kinds of backend.
const serviceKind, importKind gateway.Kind = "Service", "ServiceImport"

func (k sourceKind) finalizer() string {
	switch k {
	case httpRoute:
		return appnet.HTTPRouteFinalizer
	case grpcRoute:
		return appnet.GRPCRouteFinalizer
	case tlsRoute:
		return appnet.TLSRouteFinalizer
	default:
		return appnet.ExportFinalizer
	}
}

// routeType is the kind as a service's tag has it.
func (k sourceKind) routeType() string {
	return strings.ToLower(strings.TrimSuffix(string(k), "Route"))
}

// A sourceKey names a source, whether or not it exists.
type sourceKey struct {
	kind sourceKind
	key
}

func (k sourceKey) String() string { return string(k.kind) + " " + k.key.String() }

func (k sourceKey) request() reconcile.Request {
	return reconcile.Request{NamespacedName: key{Namespace: k.Namespace, Name: string(k.kind) + "/" + k.Name}}
}

func sourceKeyOf(req reconcile.Request) sourceKey {
	kind, name, _ := strings.Cut(req.Name, "/")
	return sourceKey{sourceKind(kind), key{Namespace: req.Namespace, Name: name}}
}

// A sourceType is a kind of source in the version that the cluster serves. Its samples are only ever copied.
type sourceType struct {
	kind   sourceKind
	object client.Object
	list   client.ObjectList
}

// kinds says what the cluster served when the process began.
type kinds struct {
	authPolicies                   bool
	sources                        []sourceType
	imports, policies, dns, grants bool
}

func servedKinds(env engine.Env, opts Options) kinds {
	k := kinds{
		sources: []sourceType{{httpRoute, &gateway.HTTPRoute{}, &gateway.HTTPRouteList{}}},
		imports: env.Serves(&v1alpha1.ServiceImport{}), policies: env.Serves(&v1alpha1.TargetGroupPolicy{}),
		dns: env.Serves(&externaldns.DNSEndpoint{}), grants: opts.FollowSpec && env.Serves(&grant.ReferenceGrant{}),
	}
	k.authPolicies = env.Serves(&v1alpha1.IAMAuthPolicy{})
	for _, t := range []sourceType{
		{grpcRoute, &gateway.GRPCRoute{}, &gateway.GRPCRouteList{}},
		{tlsRoute, &gateway.TLSRoute{}, &gateway.TLSRouteList{}},
		{tlsRoute, &v1alpha3.TLSRoute{}, &v1alpha3.TLSRouteList{}},
		{tlsRoute, &v1alpha2.TLSRoute{}, &v1alpha2.TLSRouteList{}},
		{serviceExport, &v1alpha1.ServiceExport{}, &v1alpha1.ServiceExportList{}},
	} {
		if _, found := k.source(t.kind); !found && env.Serves(t.object) {
			k.sources = append(k.sources, t)
		}
	}
	return k
}

func (k kinds) source(kind sourceKind) (_ sourceType, served bool) {
	i := slices.IndexFunc(k.sources, func(t sourceType) bool { return t.kind == kind })
	if i < 0 {
		return sourceType{}, false
	}
	return k.sources[i], true
}

// byReference files sources under each [reference] that they make.
const byReference = "lattice.reference"

// A reference names an object that a source depends on.
type reference struct {
	kind gateway.Kind
	key
}

const gatewayKind gateway.Kind = "Gateway"

func (r reference) String() string { return string(r.kind) + "/" + r.key.String() }

// backendsIn stands for every backend in a namespace.
func backendsIn(namespace string) reference { return reference{key: key{Namespace: namespace}} }

func (k kinds) indexes() []engine.Index {
	var all []engine.Index
	for _, t := range k.sources {
		all = append(all, engine.Index{Object: t.object, Field: byReference, Extract: func(o client.Object) (values []string) {
			for _, r := range sourceOf(o).references() {
				values = append(values, r.String())
			}
			return values
		}})
	}
	return append(all, membership.SliceIndex())
}
