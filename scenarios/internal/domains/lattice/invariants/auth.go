package invariants

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file checks IAMAuthPolicies: each write for `auth-kept`, and the outcome for `converges` and `no-leak`.

// authNotInForce is what a route's status says while a policy keeps its service off a network.
const authNotInForce = "is not in force"

type authPolicy = v1alpha1.IAMAuthPolicy

type authHistory struct {
	// namedSince is since when each policy has named its present target.
	namedSince map[k8stypes.UID]time.Duration
	// editedAt is when a user last changed any policy.
	editedAt time.Duration
	// networks holds the names of the service networks that a policy has ever targeted.
	// protected holds the ARNs of the services and networks for which the controller has turned IAM on.
	networks, protected sets.Set[string]
	// abandoned is set once a policy that was in force has gone without the controller removing its finalizer.
	abandoned bool
}

func (d *domain) recordAuthPolicy(change kube.Change) {
	p, isPolicy := change.Object().(*authPolicy)
	if !isPolicy || d.ByController() {
		return
	}
	old, _ := change.Old.(*authPolicy)
	d.auth.editedAt = d.Kernel.Elapsed()
	d.auth.abandoned = d.auth.abandoned || change.New == nil && p.Annotations[appnet.AuthResourceID] != ""
	if old == nil || !reflect.DeepEqual(old.Spec.TargetRef, p.Spec.TargetRef) {
		d.auth.namedSince[p.UID] = d.Kernel.Elapsed()
	}
	if p.Spec.TargetRef.Kind == "Gateway" {
		d.auth.networks.Insert(string(p.Spec.TargetRef.Name), d.Settings().Lattice.DefaultNetwork)
	}
}

func (d *domain) namesOfNetwork(arn string) []string {
	for _, n := range d.Lattice.ServiceNetworks() {
		if *n.Arn == arn {
			return []string{*n.Name, *n.Id}
		}
	}
	return nil
}

// authPolicies returns the IAMAuthPolicies that are not being deleted, the oldest first.
func (d *domain) authPolicies() []*authPolicy {
	all := check.Without(check.List[*authPolicy](d.Server, "IAMAuthPolicy"), func(p *authPolicy) bool { return p.DeletionTimestamp != nil })
	slices.SortStableFunc(all, func(a, b *authPolicy) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return all
}

func (d *domain) authPoliciesNaming(kind string, object client.Object) []*authPolicy {
	return check.Without(d.authPolicies(), func(p *authPolicy) bool {
		return string(p.Spec.TargetRef.Kind) != kind || p.Namespace != object.GetNamespace() || string(p.Spec.TargetRef.Name) != object.GetName()
	})
}

func validAuthPolicy(p *authPolicy) bool {
	ref := p.Spec.TargetRef
	return ref.Group == gateway.GroupName && slices.Contains([]gateway.Kind{"Gateway", "HTTPRoute", "GRPCRoute"}, ref.Kind) &&
		(ref.Namespace == nil || string(*ref.Namespace) == p.Namespace) && documentOf(p.Spec.Policy) != nil
}

// documentOf returns nil for a text that is no JSON object.
func documentOf(text string) (document map[string]any) {
	if json.Unmarshal([]byte(text), &document) != nil {
		return nil
	}
	return document
}

func (d *domain) inForce(p *authPolicy, arn string) bool {
	auth := d.Lattice.Auth(arn)
	return validAuthPolicy(p) && auth.Type == types.AuthTypeAwsIam && reflect.DeepEqual(documentOf(auth.Policy), documentOf(p.Spec.Policy))
}

// lacksAuth reports whether policies name an object, but none of them is in force on its Lattice resource.
func (d *domain) lacksAuth(arn, kind string, object client.Object) bool {
	named := d.authPoliciesNaming(kind, object)
	return len(named) > 0 && !slices.ContainsFunc(named, func(p *authPolicy) bool { return d.inForce(p, arn) })
}

// lacksOwnAuth reports whether a route's service is unprotected because the route's policies are all invalid,
// or because it is new and lacks the auth of the route's previous service.
// checkAuthPolicy checks the valid policies.
func (d *domain) lacksOwnAuth(r *route, s lattice.Service) bool {
	if named := d.authPoliciesNaming(r.kind, r); len(named) > 0 {
		return d.lacksAuth(*s.Arn, r.kind, r) && !slices.ContainsFunc(named, validAuthPolicy)
	}
	if requiresIAM(s) || len(d.Lattice.Associations(s)) > 0 || r.annotation(appnet.ServiceARN) == *s.Arn {
		return false
	}
	stillRecorded := slices.ContainsFunc(d.authPolicies(), func(p *authPolicy) bool {
		return p.Namespace == r.GetNamespace() && p.Annotations[appnet.AuthResourceName] == *s.Name
	})
	return stillRecorded || slices.ContainsFunc(d.servicesOf(r), requiresIAM)
}

func requiresIAM(s lattice.Service) bool { return s.AuthType == types.AuthTypeAwsIam }

// mustKeep reports whether the resource that a policy was applied to has to stay protected: an invalid policy names it, or its Gateway is being deleted.
func (d *domain) mustKeep(p *authPolicy) bool {
	g := kube.Stored[*gateway.Gateway](d.Server, client.ObjectKey{Namespace: p.Namespace, Name: string(p.Spec.TargetRef.Name)})
	if p.Spec.TargetRef.Kind == "Gateway" && g != nil && g.DeletionTimestamp != nil && p.DeletionTimestamp != nil {
		return true
	}
	report := currentCondition(p.Status.Conditions, "Programmed", p).Message
	return slices.ContainsFunc(d.authPolicies(), func(other *authPolicy) bool {
		return !validAuthPolicy(other) && strings.Contains(report, "stays protected, as IAMAuthPolicy "+client.ObjectKeyFromObject(other).String())
	})
}

func (d *domain) checkAuthWrite(w lattice.Write) *check.Violation {
	if w.Auth != nil {
		return d.checkAuthRemoval(w)
	}
	s, isPart := d.serviceAt(w.ARN)
	if !w.Created || !isPart {
		return nil
	}
	for _, a := range d.Lattice.Associations(s) {
		if *a.Arn == w.ARN {
			return d.checkJoining(s, a)
		}
	}
	return nil
}

// checkJoining finds a service that joins a network before a policy is in force, which the controller must have known of.
func (d *domain) checkJoining(s lattice.Service, a lattice.Association) *check.Violation {
	// The controller reads the cluster once more after it has seen the service active.
	known := max(d.OldestRead(), d.ElapsedAt(*s.CreatedAt))
	unprotected := func(arn, kind string, object client.Object) *check.Violation {
		for _, p := range d.authPoliciesNaming(kind, object) {
			auth := d.Lattice.Auth(arn)
			lacking := auth.Type != types.AuthTypeAwsIam || d.auth.editedAt < known && d.lacksAuth(arn, kind, object)
			if d.auth.namedSince[p.UID] < known && lacking && d.cloudEditedAt < d.OldestRead() {
				return check.AuthKept.Violated([]string{*s.Name, p.Name}, "service %s joined network %s before IAMAuthPolicy %s was in force", *s.Name, *a.ServiceNetworkName, p.Name)
			}
		}
		return nil
	}
	for _, r := range d.allRoutes() {
		if r.String() != d.sourceAt(*s.Arn) {
			continue
		}
		found := unprotected(*s.Arn, r.kind, r)
		for _, p := range d.attached(r) {
			if n, exists := d.networkOf(p.gateway); exists && *n.Id == *a.ServiceNetworkId && d.noRecentEdits() {
				found = cmp.Or(found, unprotected(*n.Arn, "Gateway", p.gateway))
			}
		}
		return found
	}
	return nil
}

// checkAuthRemoval finds a write that switches IAM off, or leaves it on with no policy, for the target of an accepted policy.
func (d *domain) checkAuthRemoval(w lattice.Write) *check.Violation {
	if w.Auth.Type == types.AuthTypeAwsIam {
		d.auth.protected.Insert(w.ARN)
	}
	before := d.Lattice.Auth(w.ARN)
	opens := before.Type == types.AuthTypeAwsIam && w.Auth.Type != types.AuthTypeAwsIam
	closes := w.Auth.Type == types.AuthTypeAwsIam && w.Auth.Policy == ""
	if !opens && !closes || !d.noRecentEdits() {
		return nil
	}
	for _, p := range d.authPolicies() {
		if arns, reason := d.targetOfAuth(p); reason == "Accepted" && slices.Contains(arns, w.ARN) {
			return check.AuthKept.Violated([]string{p.Name}, "IAMAuthPolicy %s has been taken out of force: its target has the auth type %s, and a policy: %t", p.Name, w.Auth.Type, w.Auth.Policy != "")
		}
	}
	return nil
}

// targetOfAuth returns the ARNs of a policy's target, and the reason that its Accepted condition should have unless an older policy conflicts.
func (d *domain) targetOfAuth(p *authPolicy) (arns []string, reason string) {
	name := client.ObjectKey{Namespace: p.Namespace, Name: string(p.Spec.TargetRef.Name)}
	if !validAuthPolicy(p) {
		return nil, "Invalid"
	}
	if p.Spec.TargetRef.Kind == "Gateway" {
		g := kube.Stored[*gateway.Gateway](d.Server, name)
		if g == nil || !d.isOurs(g) {
			return nil, "TargetNotFound"
		}
		if n, exists := d.networkOf(g); exists {
			arns = []string{*n.Arn}
		}
		return arns, "Accepted"
	}
	for _, r := range d.allRoutes() {
		if r.kind == string(p.Spec.TargetRef.Kind) && client.ObjectKeyFromObject(r) == name {
			for _, s := range d.servicesOf(r) {
				arns = append(arns, *s.Arn)
			}
			return arns, "Accepted"
		}
	}
	return nil, "TargetNotFound"
}

// conflicts reports whether two valid policies are for the same route, or the same network.
func (d *domain) conflicts(a, b *authPolicy) bool {
	x, y := a.Spec.TargetRef, b.Spec.TargetRef
	if x.Kind != "Gateway" {
		return x.Kind == y.Kind && x.Name == y.Name && a.Namespace == b.Namespace
	}
	return y.Kind == "Gateway" && (x.Name == y.Name || d.Settings().Lattice.NetworkOverride)
}

func (v *review) checkAuthPolicy(p *authPolicy) string {
	hasFinalizer := slices.Contains(p.Finalizers, appnet.AuthPolicyFinalizer)
	if hasFinalizer && v.mustKeep(p) {
		return ""
	}
	if hasFinalizer != (p.DeletionTimestamp == nil) {
		return fmt.Sprintf("it is being deleted: %t; it has its finalizer: %t", p.DeletionTimestamp != nil, hasFinalizer)
	}
	if !hasFinalizer {
		return ""
	}
	arns, reason := v.targetOfAuth(p)
	all := v.authPolicies()
	for _, older := range all[:slices.Index(all, p)] {
		if _, theirs := v.targetOfAuth(older); reason == "Accepted" && theirs == "Accepted" && v.conflicts(p, older) {
			reason = "Conflicted"
		}
	}
	if got := currentCondition(p.Status.Conditions, "Accepted", p).Reason; got != reason {
		return fmt.Sprintf("the reason of Accepted should be %s, but is %q", reason, got)
	}
	programmed := currentCondition(p.Status.Conditions, "Programmed", p)
	if reason != "Accepted" || len(arns) == 0 {
		return expectCondition(programmed, "Programmed", false)
	}
	for _, arn := range arns {
		if !v.inForce(p, arn) {
			return "it is not in force on " + arn
		}
	}
	if !slices.ContainsFunc(arns, func(arn string) bool { return path.Base(arn) == p.Annotations[appnet.AuthResourceID] }) {
		return "its annotations do not name its resource"
	}
	return expectCondition(programmed, "Programmed", true)
}

// checkAuthLeaks finds auth that the controller has turned on, and that no policy accounts for.
func (v *review) checkAuthLeaks() *check.Violation {
	if v.auth.abandoned {
		return nil
	}
	if slices.ContainsFunc(check.List[*authPolicy](v.Server, "IAMAuthPolicy"), v.mustKeep) {
		return nil
	}
	left := maps.Clone(v.auth.protected)
	for _, p := range v.authPolicies() {
		arns, reason := v.targetOfAuth(p)
		notInForce := reason != "Accepted" || len(arns) == 0 || currentCondition(p.Status.Conditions, "Accepted", p).Reason == "Conflicted"
		if notInForce && p.Annotations[appnet.AuthResourceID] != "" {
			return nil // A policy that is not in force on its target leaves its previous target as it was.
		}
		left.Delete(arns...)
	}
	for _, arn := range sets.List(left) {
		if auth := v.Lattice.Auth(arn); auth.Type == types.AuthTypeAwsIam || auth.Type != "" && auth.Policy != "" && v.Lattice.Tags(arn) != nil {
			return check.NoLeak.Violated([]string{path.Base(arn)}, "%s still has the auth of an IAMAuthPolicy that is no longer for it", path.Base(arn))
		}
	}
	return nil
}
