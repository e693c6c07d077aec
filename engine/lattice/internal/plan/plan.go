// Package plan decides what to change in Lattice for one route or ServiceExport.
//
// [Make] is a pure function of the desired and the observed state. Creations take time, so a plan goes as
// far as it can, and then says what it waits for. The caller applies it, observes again, and makes the next plan.
package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	acmtypes "github.com/aws/aws-sdk-go-v2/service/acm/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

const reasonConflicted = "Conflicted"

// Observed is the state of Lattice, as far as it concerns one route or ServiceExport.
type Observed struct {
	Now time.Time
	// Services are the route's own, and any other that has the name which it asks for.
	// Each has its associations and listeners only if it is active, and ours or open to adoption.
	Services []api.Service
	// Groups are the object's own. ImportedGroups are those that its ServiceImports match.
	Groups, ImportedGroups []inventory.Group
	// UsedElsewhere has the ids of its groups that a service other than its own uses.
	UsedElsewhere sets.Set[string]
	// Forbidden has the ids of its groups whose Service is in another namespace, without a ReferenceGrant.
	Forbidden    sets.Set[string]
	Networks     []api.Network
	Certificates []acmtypes.CertificateSummary
	// DomainHolders has the services with a custom domain, in the networks that are still to be joined.
	DomainHolders map[NetworkDomain]api.ServiceSummary
	// Auth has, by id, the services and networks that a policy must be in force on.
	Auth map[string]api.Auth
	// Health has, by id, the groups that an earlier plan has asked about in [Plan.NeedsHealthOf].
	Health map[string]GroupHealth

	// MayWait is false if requests must go to their new target groups at once, healthy or not.
	MayWait bool
	// NoRoomToFailClosed says that the quota of rules has kept out a rule that answers 500 in place of a filter.
	NoRoomToFailClosed bool
}

// A Plan is the next step from the observed state towards the desired one.
type Plan struct {
	// NeedsHealthOf has the ids of groups whose health the plan depends on. If there are any, it must be made again.
	NeedsHealthOf []string
	// Intents tell the queue of targets which groups to fill, and which to delete.
	Intents []GroupIntent
	// Actions are in order. The first that fails ends the reconcile.
	Actions []action.Action
	// Wait, unless "", describes the first change in progress that must end before there is more to do.
	Wait string
	// AwaitedPolicies are the IAMAuthPolicies that must be reconciled first.
	AwaitedPolicies []client.ObjectKey
	// ClosesBypass says that the actions are to stop requests which bypass an auth or custom filter.
	ClosesBypass bool
	// MoveWait, unless "", says which requests stay with their old targets until the new ones are healthy.
	MoveWait string
	// MoveStalled says that those new targets have failed their checks, or do not exist yet.
	MoveStalled bool
	// KeepsRemovedRule says that a rule which the route no longer has stays for that wait.
	KeepsRemovedRule bool

	// CloudRead is false for a plan that comes from [BeforeReading].
	CloudRead bool
	// Rejection, Omission and Unresolved are the problems in [model.Desired], or else problems that only Lattice's state shows.
	Rejection, Omission, Unresolved *model.Problem
	// KeepsLiveRules says that the route cannot be served as it is written, so its live rules (those in Lattice now) stay as they are.
	KeepsLiveRules bool
	// Blocker keeps some part from being served, until someone else acts.
	Blocker error
	// JoinErrors says, by network, why the service is not in it.
	JoinErrors map[string]error
	// DomainConflicts has the networks in which another route's service has the custom domain.
	DomainConflicts map[string]*model.Problem
	// NeedsPolling says that something is missing which no watch will report.
	NeedsPolling bool
	// KeptGroups are the object's own groups that it still asks for.
	KeptGroups []inventory.Group

	// WantsService says that the route is to have a service. Service is that service, once it is active.
	WantsService bool
	Service      *api.Service
	// Unpublished says that clients must not be told of the service yet: it lacks its auth policy, or the old service serves them better.
	Unpublished bool
	// StayingDNSNames are the DNS names of the route's services that are not about to be deleted.
	StayingDNSNames []string
	// Detached, unless "", names the service that is kept although no parent accepts the route.
	Detached string
	// DeleteAt is when the first of the services that are only being kept is to be deleted.
	DeleteAt time.Time
}

// A GroupIntent is a decision about one target group.
type GroupIntent struct {
	ID      string
	Intent  inventory.Intent
	Backend model.Backend
}

// BeforeReading returns a plan without actions, which has only the problems that the cluster's objects show.
func BeforeReading(d model.Desired) Plan {
	return Plan{Rejection: d.Rejection, Omission: d.Omission, Unresolved: d.Unresolved, JoinErrors: map[string]error{}, DomainConflicts: map[string]*model.Problem{}}
}

// Done reports whether Lattice is as near to the desired state as it can get.
func (p *Plan) Done() bool { return len(p.Actions) == 0 && p.Wait == "" }

// AnyBlocker returns Blocker, or else one of JoinErrors.
func (p *Plan) AnyBlocker() error {
	if p.Blocker != nil || len(p.JoinErrors) == 0 {
		return p.Blocker
	}
	return p.JoinErrors[slices.Min(slices.Collect(maps.Keys(p.JoinErrors)))]
}

// Block records a blocker whose end only polling will show.
func (p *Plan) Block(err error) {
	p.Blocker = cmp.Or(p.Blocker, err)
	p.NeedsPolling = true
}

type planner struct {
	Plan
	Observed
	desired model.Desired
	opts    model.Options
	// chosen has the existing group for each desired one.
	chosen map[model.GroupKey]inventory.Group
}

func (p *planner) do(actions ...action.Action) { p.Actions = append(p.Actions, actions...) }

// doFirst puts the actions that a function plans before all others.
func (p *planner) doFirst(planSome func()) {
	later := p.Actions
	p.Actions = nil
	planSome()
	p.do(later...)
}

func (p *planner) await(format string, args ...any) {
	p.Wait = cmp.Or(p.Wait, fmt.Sprintf(format, args...))
}

func (p *planner) owns(s api.Service) bool { return p.opts.OwnsService(p.desired.Ref, s.Tags) }

// tags returns the tags for an association, a listener or a rule.
func (p *planner) tags() model.Tags { return p.opts.ResourceTags(p.desired.UserTags) }

// Make returns the plan for a route or a ServiceExport.
func Make(desired model.Desired, observed Observed, opts model.Options) Plan {
	p := planner{Plan: BeforeReading(desired), Observed: observed, desired: desired, opts: opts, chosen: map[model.GroupKey]inventory.Group{}}
	p.CloudRead = true
	p.Services = slices.Clone(observed.Services)
	current, certificate := p.chooseService()
	if i := slices.IndexFunc(p.Services, p.isLive); i >= 0 && !p.WantsService {
		// A new name that is rejected, or that comes with another rejected change, must not take down the service of the old name.
		p.desired.Service = new(*desired.Service)
		p.desired.Service.Name = p.Services[i].Name
		current, certificate = p.chooseService()
	}
	if !p.WantsService {
		current = nil
	}
	p.KeepsLiveRules = current != nil && desired.Rejection != nil
	if current != nil && !p.KeepsLiveRules && p.omitsLiveRule(*current) {
		p.KeepsLiveRules = true
		p.Omission = model.Problemf(desired.Omission.Reason, "the live rules stay as they were, as one would be replaced by a match that is left out: %s", desired.Omission.Message)
	}

	kept, unwanted := p.otherServices(current)
	var denials []action.Action
	if current != nil && p.owns(*current) {
		denials = p.denyForbiddenRequests(current)
		p.ClosesBypass = slices.ContainsFunc(current.Listeners, p.hasBypass)
	}
	for i := range kept {
		denials = append(denials, p.denyForbiddenRequests(&kept[i])...)
	}
	p.planGroups(current, kept)
	for _, s := range unwanted {
		p.deleteService(s)
	}
	if p.WantsService {
		p.planService(current, certificate)
		p.planOldServices(kept)
	} else {
		p.resolveImports()
		p.planDetached(kept)
	}
	p.Actions = append(denials, p.Actions...)
	return p.Plan
}
