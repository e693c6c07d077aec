package format

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
)

// storedVersion returns the version in which the cluster stores a kind of Gateway API that
// it also serves in the given one, or "". The versions have the same fields.
func storedVersion(kind schema.GroupVersionKind) string {
	versions := map[string][]string{
		"GatewayClass": {"v1", "v1beta1"}, "Gateway": {"v1", "v1beta1"}, "HTTPRoute": {"v1", "v1beta1"}, "GRPCRoute": {"v1", "v1alpha2"},
		"TLSRoute": {"v1", "v1alpha3", "v1alpha2"}, "ReferenceGrant": {"v1beta1", "v1", "v1alpha2"},
	}[kind.Kind]
	if kind.Group != gateway.GroupName || !slices.Contains(versions, kind.Version) {
		return ""
	}
	return versions[0]
}

// isUnmodelled reports whether a kind is a real Gateway API kind that the simulator does not model, and so not a typo.
func isUnmodelled(kind schema.GroupKind) bool {
	return kind.Group == gateway.GroupName && slices.Contains([]string{"TCPRoute", "UDPRoute", "BackendTLSPolicy", "BackendLBPolicy", "ListenerSet"}, kind.Kind)
}
