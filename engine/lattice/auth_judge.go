package lattice

import (
	"context"
	"path"
	"slices"
	"strings"

	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// An authVerdict is what an IAMAuthPolicy asks for, by the cluster's objects.
type authVerdict struct {
	uid        k8stypes.UID
	generation int64
	deleting   bool
	target     policyTarget
	document   string
	// rejection is zero if the policy is accepted.
	rejection rejection

	// formers are to lose the policy, once it is in force on its target or is being deleted.
	formers []formerTarget
}

// A formerTarget is one that a policy has been put on.
type formerTarget struct {
	policyTarget
	// id is the resource's that the annotations have.
	id string
	// going says that its route or Gateway is being deleted, so it must stay protected until its services are gone.
	going bool
	// hasHeir says that another policy holds for it, and heirPending that this has yet to take it over.
	hasHeir, heirPending bool
	// flawedHeir names a policy that is for it, but is not valid.
	flawedHeir string
}

// flawOfAuthPolicy returns nil if a policy is valid, whatever else there is.
func flawOfAuthPolicy(p *v1alpha1.IAMAuthPolicy) *rejection {
	if flaw := flawOfTarget(p, gatewaysAndRoutes()); flaw != nil {
		return flaw
	}
	if _, err := compactPolicy(p.Spec.Policy); err != nil {
		return rejected(gateway.PolicyReasonInvalid, "spec.policy must be a JSON object: %v", err)
	}
	return nil
}

// judgeAuthPolicy returns the zero verdict for a policy that does not exist.
func (s *shared) judgeAuthPolicy(ctx context.Context, from view, name key) (v authVerdict, err error) {
	all, err := oldestFirst[*v1alpha1.IAMAuthPolicy](ctx, from, &v1alpha1.IAMAuthPolicyList{})
	i := slices.IndexFunc(all, func(p *v1alpha1.IAMAuthPolicy) bool { return client.ObjectKeyFromObject(p) == name })
	if i < 0 {
		return v, err
	}
	p := all[i]
	target, against, err := s.resolveTarget(ctx, from, p, gatewaysAndRoutes()...)
	if err != nil {
		return v, err
	}
	v = authVerdict{uid: p.UID, generation: p.Generation, deleting: p.DeletionTimestamp != nil, target: target}
	if flaw := flawOfAuthPolicy(p); flaw != nil {
		against = flaw
	}
	if against == nil {
		v.document, _ = compactPolicy(p.Spec.Policy) // It has no flaw.
		winner, err := s.authPolicyAmong(ctx, from, all, target)
		if err != nil {
			return v, err
		}
		if winner != nil && winner.UID != p.UID {
			against = rejected(gateway.PolicyReasonConflicted, "The older policy %s/%s has the same target; merge the two", winner.Namespace, winner.Name)
		}
	}
	if against != nil {
		v.rejection = *against
	}
	if against != nil && !v.deleting {
		return v, nil // A slip leaves the last target as it is.
	}
	for _, id := range recordedResources(p) {
		former := formerTarget{policyTarget: s.targetOfResource(p, id, target), id: id}
		if former.policyTarget == (policyTarget{}) || !v.deleting && s.sameTarget(former.policyTarget, target) {
			continue
		}
		if err := s.judgeFormer(ctx, from, all, p, &former); err != nil {
			return v, err
		}
		v.formers = append(v.formers, former)
	}
	return v, nil
}

func (s *shared) judgeFormer(ctx context.Context, from view, all []*v1alpha1.IAMAuthPolicy, p *v1alpha1.IAMAuthPolicy, former *formerTarget) (err error) {
	heir, err := s.authPolicyAmong(ctx, from, all, former.policyTarget)
	if err != nil {
		return err
	}
	if heir != nil {
		former.hasHeir = true
		former.heirPending = !s.sameTarget(s.targetOfResource(heir, heir.Annotations[appnet.AuthResourceID], former.policyTarget), former.policyTarget)
	}
	for _, other := range all {
		if other.DeletionTimestamp == nil && flawOfAuthPolicy(other) != nil && s.sameTarget(s.opts.targetNamedBy(other), former.policyTarget) {
			former.flawedHeir = client.ObjectKeyFromObject(other).String()
		}
	}
	former.going, err = s.isGoing(ctx, from, p, former.policyTarget)
	return err
}

// isGoing reports whether a former target's route is being deleted, or the Gateway that a policy names for it.
func (s *shared) isGoing(ctx context.Context, from view, p *v1alpha1.IAMAuthPolicy, former policyTarget) (bool, error) {
	if former.network != "" {
		g, err := reconciler.Find[gateway.Gateway](ctx, from, attachedTo(p).key)
		return g != nil && g.DeletionTimestamp != nil && s.sameTarget(s.opts.targetNamedBy(p), former), err
	}
	if _, served := from.source(former.route.kind); !served {
		return false, nil
	}
	route, err := from.findSource(ctx, former.route)
	return route == nil || route.deleting(), err
}

// authPolicyAmong returns the oldest valid policy for a target, or nil. Gateways of several namespaces can stand for one network.
func (s *shared) authPolicyAmong(ctx context.Context, from view, all []*v1alpha1.IAMAuthPolicy, target policyTarget) (*v1alpha1.IAMAuthPolicy, error) {
	for _, p := range all {
		if p.DeletionTimestamp != nil || flawOfAuthPolicy(p) != nil || !s.sameTarget(s.opts.targetNamedBy(p), target) {
			continue
		}
		_, against, err := s.resolveTarget(ctx, from, p, gatewaysAndRoutes()...)
		if err != nil || against == nil {
			return p, err
		}
	}
	return nil, nil
}

// sameTarget allows for a network that one names by its id, and the other by its name.
func (s *shared) sameTarget(a, b policyTarget) bool {
	if a == b || a.network == "" || b.network == "" {
		return a == b
	}
	return slices.ContainsFunc(s.inventory.listNetworks(), func(n network) bool { return n.is(a.network) && n.is(b.network) })
}

// recordedResources returns the ids of all that a policy's annotations say that it has been put on.
func recordedResources(p *v1alpha1.IAMAuthPolicy) []string {
	return sortedSet(strings.Fields(p.Annotations[appnet.AuthResourceID] + " " + p.Annotations[appnet.FormerAuthResources]))
}

// targetOfResource returns the target that a recorded resource stands for, or the zero target.
// A service that is gone may have had a successor, so the present target stands for it.
func (s *shared) targetOfResource(p *v1alpha1.IAMAuthPolicy, id string, present policyTarget) policyTarget {
	switch {
	case id == "":
		return policyTarget{}
	case strings.HasPrefix(path.Base(id), "sn-"):
		return policyTarget{network: path.Base(id)}
	}
	found := s.inventory.findServices(func(l listing) bool { return l.id == path.Base(id) })
	if len(found) == 0 {
		return policyTarget{route: present.route}
	}
	// An annotation must not reach into another namespace.
	if route := found[0].tags.route(); route.Namespace == p.Namespace {
		return policyTarget{route: route}
	}
	return policyTarget{}
}

// authResources returns a network, or a route's services with the newest last. Its error says why there is no such network.
func (s *shared) authResources(target policyTarget) (all []authResource, err error) {
	if target.network != "" {
		n, err := pickNetwork(s.inventory.listNetworks(), target.network)
		if err != nil {
			return nil, err
		}
		return []authResource{authOfNetwork(n)}, nil
	}
	services := s.inventory.findServices(func(l listing) bool { return s.opts.owns(target.route, l.tags) })
	slices.SortStableFunc(services, func(a, b listing) int { return a.created.Compare(b.created) })
	for _, l := range services {
		all = append(all, authOfService(l))
	}
	return all, nil
}
