package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// This file puts a route's service into its service networks, and takes it out of others.
//
// A service joins a network only when the IAMAuthPolicies of its route and its Gateway are in force.
// Only a policy's own reconcile writes auth. The route's reconcile reads it from Lattice, so the order holds after any crash.

// A NetworkDomain is a network's id and a custom domain. Only one service in the network can have that domain.
type NetworkDomain struct{ Network, Domain string }

func (p *planner) planAssociations(s api.Service) {
	desired := p.desired.Service
	for _, a := range s.Associations {
		wanted := slices.ContainsFunc(desired.Networks, a.Network.Is)
		switch {
		case wanted && a.Status == types.ServiceNetworkServiceAssociationStatusActive:
		case wanted || a.ManagedBy == p.opts.ManagedBy() || a.ManagedBy != "" && a.ManagedBy == desired.TakeoverFrom:
			p.dissociate(s, a) // A wanted association is either waited for, or has failed and is made again.
		}
	}
	if desired.Auth != nil {
		inForce, err := p.requireAuth(s.Resource(), *desired.Auth)
		p.Blocker = cmp.Or(p.Blocker, err)
		if !inForce {
			p.Unpublished = len(s.Associations) == 0
			return
		}
	}
	if err := p.checkAuthNotLost(s); err != nil {
		p.Block(err)
		p.Unpublished = true
		return
	}
	if p.ClosesBypass && !p.opts.DryRun {
		return // It joins once no request bypasses a filter.
	}
	for _, name := range desired.Networks {
		if !s.IsIn(name) {
			p.join(s, name)
		}
	}
}

func (p *planner) join(s api.Service, name string) {
	n, err := api.PickNetwork(p.Networks, name)
	if err != nil {
		p.JoinErrors[name] = err
		p.NeedsPolling = true
		return
	}
	for _, policy := range p.desired.Service.NetworkAuth[name] {
		inForce, err := p.requireAuth(n.Resource(), policy)
		if err != nil {
			p.JoinErrors[name] = err
		}
		if !inForce {
			return
		}
	}
	holder, held := p.DomainHolders[NetworkDomain{n.ID, s.Domain}]
	conflict := p.domainConflict(n, s.Domain)
	switch {
	case !held || holder.ID == s.ID:
		p.do(action.Associate(s, n, p.tags()))
	case conflict != nil:
		p.JoinErrors[name] = errors.New(conflict.Message)
		p.DomainConflicts[name] = conflict
		p.NeedsPolling = true
	default:
		// The route's old service has the domain, and gives it up once this one is ready.
	}
}

func (p *planner) dissociate(s api.Service, a api.Association) {
	if a.Status == types.ServiceNetworkServiceAssociationStatusCreateInProgress || a.Status == types.ServiceNetworkServiceAssociationStatusDeleteInProgress {
		p.await("the association with %s is %s", a.Network.Name, a.Status)
	} else {
		p.do(action.Dissociate(s, a))
	}
}

// domainConflict returns nil unless a service that does not belong to the route has the custom domain in a network.
func (p *planner) domainConflict(n api.Network, domain string) *model.Problem {
	holder, held := p.DomainHolders[NetworkDomain{n.ID, domain}]
	isOwn := func(s api.Service) bool { return s.ID == holder.ID && (p.hasDesiredName(s) || p.owns(s)) }
	if !held || slices.ContainsFunc(p.Services, isOwn) {
		return nil
	}
	return model.Problemf(reasonConflicted, "service %s has the custom domain %s in network %s, where it must be unique; choose another hostname, put the rules into one route, or set %s",
		holder.Name, domain, n.Name, appnet.Standalone)
}

func (p *planner) domainConflictInAllNetworks() (conflict *model.Problem) {
	for _, name := range p.desired.Service.Networks {
		n, _ := api.PickNetwork(p.Networks, name) // A network that is missing has no conflict.
		conflict = p.domainConflict(n, p.desired.Service.Domain)
		if conflict == nil {
			return nil
		}
	}
	return conflict
}

// requireAuth reports whether a policy is in force on a resource. If not, the plan waits for it, or the error says why waiting would not help.
func (p *planner) requireAuth(r api.Resource, policy model.AuthPolicy) (inForce bool, _ error) {
	auth := p.Auth[r.ID]
	if auth.RequiresIAM && (auth.HasPolicy(policy.Document) || auth.Policy != "" && policy.InForceOn == r.ID) {
		return true, nil
	}
	if policy.Blocker != "" {
		p.NeedsPolling = true
		return false, fmt.Errorf("IAMAuthPolicy %s is not in force on %s, so the service joins no network: %s", policy.Name, r, policy.Blocker)
	}
	p.AwaitedPolicies = append(p.AwaitedPolicies, policy.Name)
	p.await("IAMAuthPolicy %s has yet to be put in force on %s", policy.Name, r)
	return false, nil
}

// checkAuthNotLost returns an error for a new service that is open to all, although the one that it replaces was not.
func (p *planner) checkAuthNotLost(s api.Service) error {
	desired := p.desired.Service
	if s.RequiresIAM || len(s.Associations) > 0 || s.ARN == desired.PublishedARN {
		return nil
	}
	if desired.RetargetedAuth != "" {
		return fmt.Errorf("IAMAuthPolicy %s is not in force on service %s, which it used to protect, so that joins no network; correct the policy's targetRef, or delete it", desired.RetargetedAuth, s.Name)
	}
	for _, old := range p.Services {
		if old.RequiresIAM && p.isLive(old) {
			return fmt.Errorf("the auth of service %s is not in force on its successor %s, so that joins no network; give the route an IAMAuthPolicy", old.Name, s.Name)
		}
	}
	return nil
}
