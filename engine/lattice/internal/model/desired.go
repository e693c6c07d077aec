// Package model works out which Lattice resources a route or a ServiceExport asks for.
//
// [Build] is a pure function of the cluster's objects. It knows nothing of what exists in the cloud.
package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	grant "sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
)

// Desired is what a route or a ServiceExport asks of Lattice.
// It holds no Kubernetes object, so two are equal if the same would be done for them.
type Desired struct {
	Ref
	// Exists is false if the object is gone or is being deleted.
	Exists bool
	// Managed is also false if the object belongs to another controller.
	Managed bool
	Parents []Parent
	// Unresolved describes the first backend that is left out.
	Unresolved *Problem
	// Rejection is why the object cannot be served as it is written.
	Rejection *Problem
	// Omission is why some of its rules are not served, though the others are.
	Omission *Problem

	// Service is nil for a ServiceExport, and for a route that no parent accepts.
	Service *Service
	Groups  []Group
	// Imports has each of the service's ServiceImports once, even if no request would get to it.
	Imports  []Import
	UserTags Tags
}

// A Parent is the result for one parentRef.
type Parent struct {
	Ref gateway.ParentReference
	// Rejection is nil if the route attaches.
	Rejection *Problem
	// Network is the service network that it puts the service into, or "".
	Network string
}

// A Service is a desired Lattice service.
type Service struct {
	Name, Domain string
	// PublishedARN is the ARN of the service which the route's annotation has announced to clients.
	PublishedARN string
	// Certificate is an ARN. If FindCertificate is set, it is to be looked up by the domain.
	Certificate     string
	FindCertificate bool
	// Networks are names or ids.
	Networks  []string
	Listeners []ListenerSpec
	Rules     []Rule
	// OmittedMatches are the route's matches that are beyond Lattice's limits.
	OmittedMatches []Match
	// TakeoverFrom is the ownership tag of another controller, whose service may be adopted.
	TakeoverFrom string
	// Auth is the route's IAMAuthPolicy, if any. NetworkAuth has the policies of its Gateways, by network.
	Auth        *AuthPolicy
	NetworkAuth map[string][]AuthPolicy
	// RetargetedAuth names a policy that applied to the route until its targetRef changed.
	RetargetedAuth string
}

// A ListenerSpec is the part of a Lattice listener that cannot be changed.
type ListenerSpec struct {
	Port     int32
	Protocol types.ListenerProtocol
}

// CanForwardTo is false for a target group that speaks HTTP/2 or gRPC, unless the listener is HTTPS.
func (l ListenerSpec) CanForwardTo(g GroupSpec) bool {
	multiplexed := g.Version == types.TargetGroupProtocolVersionHttp2 || g.Version == types.TargetGroupProtocolVersionGrpc
	return !multiplexed || l.Protocol == types.ListenerProtocolHttps
}

// SendsTo reports whether a Service's target groups are sure to be used. Lattice does not check the health of unused groups.
func (d Desired) SendsTo(service client.ObjectKey) bool {
	if d.Service == nil {
		return slices.ContainsFunc(d.Groups, func(g Group) bool { return g.Backend.Service == service })
	}
	usable := func(b WeightedBackend) bool {
		return b.Import == nil && slices.ContainsFunc(d.Service.Listeners, func(l ListenerSpec) bool { return l.CanForwardTo(b.Group.GroupSpec) })
	}
	return slices.ContainsFunc(d.Service.Rules, func(r Rule) bool {
		return slices.ContainsFunc(r.Backends, func(b WeightedBackend) bool { return usable(b) && b.Weight > 0 }) &&
			slices.ContainsFunc(r.Backends, func(b WeightedBackend) bool { return usable(b) && b.Group.Service == service })
	})
}

// Inputs are a route or a ServiceExport, and the objects that affect it. A missing object is nil.
type Inputs struct {
	*Owner
	Attachments []Attachment
	Services    map[client.ObjectKey]*corev1.Service
	// Slices has the EndpointSlices of only the Services that [HasOnlySlices] is true of.
	Slices  map[client.ObjectKey][]*discoveryv1.EndpointSlice
	Imports map[client.ObjectKey]*v1alpha1.ServiceImport
	// The policies are the oldest first in each namespace.
	GroupPolicies []*v1alpha1.TargetGroupPolicy
	AuthPolicies  []*v1alpha1.IAMAuthPolicy
	Grants        []*grant.ReferenceGrant
}

// Exists reports whether the object exists, and is not being deleted.
func (in Inputs) Exists() bool { return in.Owner != nil && !in.Deleting() }

// Managed reports whether the object exists, and belongs to this controller. It needs only Owner and Attachments to be set.
func (in Inputs) Managed() bool {
	return in.Exists() && (len(in.Attachments) > 0 || in.Kind == ExportKind && in.Annotation(appnet.Federation) == appnet.FederationLattice)
}

type builder struct {
	Inputs
	opts    Options
	desired Desired
	// invalid adds to the messages of [Owner.unsupported].
	invalid []string
}

// Build returns what a route or a ServiceExport asks for.
func Build(owner Ref, in Inputs, opts Options) Desired {
	b := builder{Inputs: in, opts: opts, desired: Desired{Ref: owner, Managed: in.Managed(), Exists: in.Exists()}}
	d := &b.desired
	if !d.Managed {
		return *d
	}
	var err error
	d.UserTags, err = UserTags(in.Object)
	if err != nil {
		b.rejectf("annotation %s: %v", appnet.Tags, err)
	}
	if in.Kind == ExportKind {
		b.buildExport()
	} else {
		b.buildRoute()
	}
	reasons := strings.Join(slices.Concat(in.unsupported, b.invalid, in.omissions), "; ")
	noRuleLeft := d.Service != nil && len(d.Service.Rules) == 0
	switch {
	case reasons == "" || d.Rejection != nil:
	case len(in.unsupported)+len(b.invalid) > 0 || noRuleLeft:
		d.Rejection = Problemf(gateway.RouteReasonUnsupportedValue, "%s", reasons)
	default:
		d.Omission = Problemf(gateway.RouteReasonUnsupportedValue, "%s", reasons)
	}
	return *d
}

func (b *builder) rejectf(format string, args ...any) {
	b.invalid = append(b.invalid, fmt.Sprintf(format, args...))
}

func (b *builder) buildRoute() {
	s := &Service{
		Name: cmp.Or(b.Annotation(appnet.NameOverride), serviceName(b.Ref)), Domain: b.domain(),
		PublishedARN: b.Annotation(appnet.ServiceARN), TakeoverFrom: b.Annotation(appnet.TakeoverFrom),
		Auth: b.authPolicyFor(b.Ref), NetworkAuth: map[string][]AuthPolicy{},
	}
	s.RetargetedAuth = b.retargetedAuthPolicy(s.Name)
	for _, a := range b.Attachments {
		parent := Parent{Ref: a.ref, Rejection: a.rejection}
		if a.rejection == nil {
			parent.Network = b.addNetwork(s, a.Gateway)
			b.addListeners(s, a.Listeners)
		}
		b.desired.Parents = append(b.desired.Parents, parent)
	}
	s.Rules = b.orderedRules()
	for _, r := range b.rules {
		for _, m := range r.omitted {
			s.OmittedMatches = append(s.OmittedMatches, b.latticeMatches(m)...)
		}
	}
	if len(s.Listeners) == 0 {
		b.desired.Groups = nil
		b.desired.Imports = nil
		return
	}
	if !validServiceName(s.Name) {
		b.rejectf("annotation %s: a service's name has 3 to 40 lower-case letters, digits and single inner hyphens, and does not begin with svc-; this is %q", appnet.NameOverride, s.Name)
		s.Name = serviceName(b.Ref)
	}
	s.FindCertificate = s.FindCertificate && s.Certificate == "" && s.Domain != ""
	b.desired.Service = s
}

// domain returns the first hostname or, when following Gateway API, the first that a listener admits.
func (b *builder) domain() string {
	for _, h := range b.hostnames {
		admitted := slices.ContainsFunc(b.Attachments, func(a Attachment) bool {
			return slices.ContainsFunc(a.Listeners, func(l gateway.Listener) bool { return admitsHostname(l, h) })
		})
		if admitted || !b.opts.FollowSpec {
			return string(h)
		}
	}
	return ""
}

// addNetwork adds a Gateway's service network and auth policy. It returns the network, or "" for a standalone route.
func (b *builder) addNetwork(s *Service, parent *gateway.Gateway) string {
	standalone := cmp.Or(b.Annotation(appnet.Standalone), parent.Annotations[appnet.Standalone])
	if strings.EqualFold(strings.TrimSpace(standalone), "true") {
		return ""
	}
	network := b.opts.NetworkOf(parent.Name)
	s.Networks = appendIfNew(s.Networks, network)
	if auth := b.authPolicyFor(RefTo(GatewayKind, parent)); auth != nil {
		s.NetworkAuth[network] = append(s.NetworkAuth[network], *auth)
	}
	return network
}

// addListeners adds a Gateway's listeners and their certificate.
func (b *builder) addListeners(s *Service, listeners []gateway.Listener) {
	for _, l := range listeners {
		spec := ListenerSpec{l.Port, ProtocolOf(l)}
		if i := slices.IndexFunc(s.Listeners, func(other ListenerSpec) bool { return other.Port == l.Port }); i < 0 {
			s.Listeners = append(s.Listeners, spec)
		} else if s.Listeners[i] != spec {
			b.rejectf("spec.parentRefs: port %d cannot be both %s and %s", l.Port, s.Listeners[i].Protocol, spec.Protocol)
		}
		if TLSMode(l) == gateway.TLSModeTerminate {
			named := string(l.TLS.Options[appnet.CertificateOption])
			s.Certificate = cmp.Or(s.Certificate, named)
			s.FindCertificate = true
			if named != "" && named != s.Certificate {
				b.rejectf("spec.parentRefs: a service has one certificate, but listener %s names a second; choose listeners with sectionName", l.Name)
			}
		}
	}
}
