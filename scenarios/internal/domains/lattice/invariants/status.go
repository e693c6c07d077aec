package invariants

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file checks the status of Gateways, GatewayClasses and TargetGroupPolicies.

func (v *review) checkGateway(g *gateway.Gateway, all []*route) string {
	named := false
	counts := map[gateway.SectionName]int32{}
	addresses := sets.New[string]()
	for _, r := range all {
		listeners := sets.New[gateway.SectionName]()
		for _, p := range v.parentsOf(r) {
			named = named || p.gateway == g
			for _, l := range p.listeners {
				if p.gateway == g && r.GetDeletionTimestamp() == nil {
					listeners.Insert(l.Name)
					addresses.Insert(r.annotation(appnet.AssignedDomain))
				}
			}
		}
		for name := range listeners {
			counts[name]++
		}
	}
	needed := v.isOurs(g) && (g.DeletionTimestamp == nil || named)
	hasFinalizer := slices.Contains(g.Finalizers, appnet.GatewayFinalizer)
	if hasFinalizer != needed && (hasFinalizer || g.DeletionTimestamp == nil) {
		return fmt.Sprintf("it is in use: %t; it has its finalizer: %t", needed, hasFinalizer)
	}
	if !needed {
		return ""
	}
	for _, l := range g.Spec.Listeners {
		if !slices.ContainsFunc(g.Status.Listeners, func(s gateway.ListenerStatus) bool { return s.Name == l.Name && s.AttachedRoutes == counts[l.Name] }) {
			return fmt.Sprintf("its status does not count %d route(s) for listener %s", counts[l.Name], l.Name)
		}
	}
	addresses.Delete("")
	if len(g.Status.Addresses) != min(addresses.Len(), 1) || addresses.Len() > 0 && !addresses.Has(g.Status.Addresses[0].Value) {
		return "its address is not that of one of its routes"
	}
	network, exists := v.networkOf(g)
	accepted := currentCondition(g.Status.Conditions, "Accepted", g)
	programmed := currentCondition(g.Status.Conditions, "Programmed", g)
	unserved := len(check.Without(g.Spec.Listeners, latticeServes))
	switch {
	case (unserved > 0) != (accepted.Reason == "ListenersNotValid"):
		return fmt.Sprintf("Lattice cannot serve %d of its listeners, but the reason of Accepted is %q", unserved, accepted.Reason)
	case unserved == len(g.Spec.Listeners):
		return cmp.Or(expectCondition(accepted, "Accepted", false), expectCondition(programmed, "Programmed", false))
	default:
		return cmp.Or(expectCondition(accepted, "Accepted", true), expectCondition(programmed, "Programmed", exists), expectMention(programmed.Message, aws.ToString(network.Arn)))
	}
}

// latticeServes reports whether Lattice has a listener's protocol.
func latticeServes(l gateway.Listener) bool {
	passthrough := l.TLS != nil && ptr.Deref(l.TLS.Mode, "") == gateway.TLSModePassthrough
	return l.Protocol == gateway.HTTPProtocolType || l.Protocol == gateway.HTTPSProtocolType || l.Protocol == gateway.TLSProtocolType && passthrough
}

func (v *review) checkClass(class *gateway.GatewayClass) string {
	if class.Spec.ControllerName != appnet.ControllerName {
		return ""
	}
	used := slices.ContainsFunc(check.List[*gateway.Gateway](v.Server, "Gateway"), func(g *gateway.Gateway) bool { return string(g.Spec.GatewayClassName) == class.Name })
	if hasFinalizer := slices.Contains(class.Finalizers, gateway.GatewayClassFinalizerGatewaysExist); hasFinalizer != used && (hasFinalizer || class.DeletionTimestamp == nil) {
		return fmt.Sprintf("it is in use: %t; it has its finalizer: %t", used, hasFinalizer)
	}
	if class.DeletionTimestamp != nil && !used {
		return ""
	}
	if !slices.Contains(class.Status.SupportedFeatures, gateway.SupportedFeature{Name: "HTTPRoute"}) {
		return "its supportedFeatures lack HTTPRoute"
	}
	return expectCondition(currentCondition(class.Status.Conditions, "Accepted", class), "Accepted", true)
}

func (v *review) checkGroupPolicy(p *v1alpha1.TargetGroupPolicy) string {
	ref := p.Spec.TargetRef
	reason := "Accepted"
	target := client.ObjectKey{Namespace: p.Namespace, Name: string(ref.Name)}
	switch {
	case p.DeletionTimestamp != nil:
		return ""
	case !validPolicy(p):
		reason = "Invalid"
	case ref.Kind == "Service" && kube.Stored[*corev1.Service](v.Server, target) == nil, ref.Kind != "Service" && kube.Stored[*v1alpha1.ServiceExport](v.Server, target) == nil:
		reason = "TargetNotFound"
	case v.policyOf(ref.Kind, target) != p:
		reason = "Conflicted"
	}
	if c := currentCondition(p.Status.Conditions, "Accepted", p); c.Reason != reason {
		return fmt.Sprintf("the reason of Accepted should be %s, but is %q", reason, c.Reason)
	}
	return ""
}
