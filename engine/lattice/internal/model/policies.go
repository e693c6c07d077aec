package model

import (
	"encoding/json"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
)

// This file validates the policies that affect a route's resources, and picks the one that applies.

// Programmed is the condition that says whether Lattice is as a route or a policy asks. Gateway API has it only for Gateways.
const Programmed = "Programmed"

// Reasons for which an object is not [Programmed].
const (
	ReasonPending = "Pending"
	ReasonInvalid = "Invalid"
)

const ownNamespaceOnly = "spec.targetRef must be in the policy's own namespace"

// GroupPolicyTarget returns the object that a TargetGroupPolicy names.
func GroupPolicyTarget(p *v1alpha1.TargetGroupPolicy) Ref {
	return NewRef(p.Spec.TargetRef.Kind, p.Namespace, p.Spec.TargetRef.Name)
}

func protocolsOf(p v1alpha1.TargetGroupPolicySpec) (types.TargetGroupProtocol, types.TargetGroupProtocolVersion) {
	return types.TargetGroupProtocol(ptr.Deref(p.Protocol, "HTTP")), types.TargetGroupProtocolVersion(ptr.Deref(p.ProtocolVersion, "HTTP1"))
}

// ValidateGroupPolicy returns nil if a TargetGroupPolicy is valid.
func ValidateGroupPolicy(p *v1alpha1.TargetGroupPolicy) *Problem {
	ref := p.Spec.TargetRef
	protocol, version := protocolsOf(p.Spec)
	switch {
	case (ref.Kind != ServiceKind || ref.Group != "") && (ref.Kind != ExportKind || ref.Group != appnet.Group):
		return Problemf(ReasonInvalid, `spec.targetRef must be a Service, of the group "", or a ServiceExport, of the group %s`, appnet.Group)
	case ref.Namespace != nil && string(*ref.Namespace) != p.Namespace:
		return Problemf(ReasonInvalid, ownNamespaceOnly)
	case !slices.Contains(protocol.Values(), protocol):
		return Problemf(ReasonInvalid, "spec.protocol must be one of %v", protocol.Values())
	case !slices.Contains(version.Values(), version):
		return Problemf(ReasonInvalid, "spec.protocolVersion must be one of %v", version.Values())
	default:
		return nil
	}
}

// GroupPolicyFor returns a target's first valid TargetGroupPolicy, or nil.
func GroupPolicyFor(oldestFirst []*v1alpha1.TargetGroupPolicy, target Ref) *v1alpha1.TargetGroupPolicy {
	for _, p := range oldestFirst {
		if GroupPolicyTarget(p) == target && ValidateGroupPolicy(p) == nil && p.DeletionTimestamp == nil {
			return p
		}
	}
	return nil
}

// TargetOf returns the Gateway or the route that a policy names.
func TargetOf(p v1alpha1.AttachedPolicy) Ref {
	return NewRef(p.Target().Kind, p.GetNamespace(), p.Target().Name)
}

// ValidateTarget returns nil if a policy's targetRef is in its own namespace, and of a kind that the policy can be for.
func ValidateTarget(p v1alpha1.AttachedPolicy) *Problem {
	allowed := []gateway.Kind{GatewayKind, HTTPRouteKind, GRPCRouteKind}
	if _, gatewaysOnly := p.(*v1alpha1.VpcAssociationPolicy); gatewaysOnly {
		allowed = []gateway.Kind{GatewayKind}
	}
	switch ref := p.Target(); {
	case ref.Group != gateway.GroupName || !slices.Contains(allowed, ref.Kind):
		return Problemf(ReasonInvalid, "spec.targetRef must have the group %s, and one of the kinds %v", gateway.GroupName, allowed)
	case ref.Namespace != nil && string(*ref.Namespace) != p.GetNamespace():
		return Problemf(ReasonInvalid, ownNamespaceOnly)
	default:
		return nil
	}
}

// ValidateAuthPolicy returns nil if an IAMAuthPolicy is valid in itself.
func ValidateAuthPolicy(p *v1alpha1.IAMAuthPolicy) *Problem {
	if invalid := ValidateTarget(p); invalid != nil {
		return invalid
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal([]byte(p.Spec.Policy), &object); err != nil {
		return Problemf(ReasonInvalid, "spec.policy must be a JSON object: %v", err)
	}
	return nil
}

// An AuthPolicy is an IAMAuthPolicy that must be in force before a service joins a network.
type AuthPolicy struct {
	Name     client.ObjectKey
	Document string
	// InForceOn is the id of the resource on which its status says that it is in force, or "".
	// Comparing documents is not enough, because Lattice may reword them.
	InForceOn string
	// Blocker is why it cannot be put in force, or "".
	Blocker string
}

// authPolicyFor returns nil if no IAMAuthPolicy names the target.
// If only invalid policies name it, the oldest counts, so that a typo does not leave a service open.
func (b *builder) authPolicyFor(target Ref) *AuthPolicy {
	named := slices.DeleteFunc(slices.Clone(b.AuthPolicies), func(p *v1alpha1.IAMAuthPolicy) bool { return TargetOf(p) != target || p.DeletionTimestamp != nil })
	if len(named) == 0 {
		return nil
	}
	firstValid := slices.IndexFunc(named, func(p *v1alpha1.IAMAuthPolicy) bool { return ValidateAuthPolicy(p) == nil })
	p := named[max(firstValid, 0)]
	auth := &AuthPolicy{Name: client.ObjectKeyFromObject(p), Document: p.Spec.Policy}
	programmed := meta.FindStatusCondition(p.Status.Conditions, Programmed)
	switch {
	case firstValid < 0:
		auth.Document = ""
		auth.Blocker = ValidateAuthPolicy(p).Message
	case programmed == nil || programmed.ObservedGeneration != p.Generation:
	case programmed.Status == metav1.ConditionTrue:
		auth.InForceOn = p.Annotations[appnet.AuthResourceID]
	case programmed.Reason == ReasonInvalid:
		auth.Blocker = "it is not accepted; see its status"
	case programmed.Reason != ReasonPending:
		auth.Blocker = programmed.Message
	}
	return auth
}

// retargetedAuthPolicy names the policy that was last put on the service of that name, and now has another target.
func (b *builder) retargetedAuthPolicy(service string) string {
	for _, p := range b.AuthPolicies {
		wasOnIt := p.Annotations[appnet.AuthResourceType] == appnet.AuthTypeService && p.Annotations[appnet.AuthResourceName] == service
		if wasOnIt && p.Namespace == b.Namespace && TargetOf(p) != b.Ref && p.DeletionTimestamp == nil {
			return client.ObjectKeyFromObject(p).String()
		}
	}
	return ""
}
