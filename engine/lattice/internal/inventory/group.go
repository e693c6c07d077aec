package inventory

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// An Intent is what a target group's route or ServiceExport has decided about it, since the process began.
type Intent int

// The intents. An Unwanted group follows its endpoints while a service still uses it, and is then deleted.
const (
	Undecided Intent = iota
	Wanted
	Unwanted
)

// A Group is a target group of the account.
type Group struct {
	ID, ARN, Name, VPC string
	model.GroupSpec
	CreatedAt time.Time
	// Tags are the tags that it was first seen with, and name its owner. CurrentTags is read only if it is Managed.
	Tags, CurrentTags model.Tags
	Status            types.TargetGroupStatus
	// ServiceARN is the ARN of the Lattice service which forwards to it, or "".
	ServiceARN string
	// HealthCheck is not returned by the list call, so it is zero until the group itself has been read.
	HealthCheck model.HealthCheck
	// readAt is when the last read of it began, and usedAt when the last read began that showed a service using it.
	readAt, usedAt time.Time

	// Managed says that this controller owns the group. The remaining fields are only for such a group.
	Managed              bool
	CreatedByThisProcess bool
	Intent               Intent
	Backend              model.Backend
	// Populated is set once its targets have been registered.
	Populated bool
	// Failure is why some targets cannot be registered, or why the group cannot be deleted.
	Failure   string
	Occupancy membership.Occupancy
}

// Active reports whether the group can be used and changed.
func (g Group) Active() bool { return g.Status == types.TargetGroupStatusActive }

// Usable reports whether the group is active, or will be.
func (g Group) Usable() bool {
	return g.Active() || g.Status == types.TargetGroupStatusCreateInProgress
}

// Ready reports whether a rule can forward to the group.
func (g Group) Ready() bool { return g.Active() && (!g.Managed || g.Populated || g.InUse()) }

// InUse reports whether any service forwards to the group.
func (g Group) InUse() bool { return g.ServiceARN != "" }

// UsedBy reports whether the service with that ARN forwards to the group.
func (g Group) UsedBy(service string) bool { return g.InUse() && g.ServiceARN == service }

// MayGetRequests is [Group.InUse], allowing for a read that lags behind an earlier one.
func (g Group) MayGetRequests(now time.Time) bool {
	return g.InUse() || now.Sub(g.usedAt) < consistency.RequestLanding
}

// Request returns the group's key in the queue of targets.
func (g Group) Request() reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: g.ID}}
}

// Matches reports whether the group is one that a ServiceImport names, whatever its state.
func (g Group) Matches(i model.Import) bool {
	if i.ARN != "" {
		return g.ARN == i.ARN
	}
	return g.Tags.Owner() == model.Ref{Kind: model.ExportKind, ObjectKey: i.Export} &&
		(i.VPC == "" || i.VPC == g.VPC) && (i.Cluster == "" || i.Cluster == g.Tags[appnet.ClusterNameTag])
}

// Observe records the result of a read that began at a time, unless a later read has been recorded.
func (g *Group) Observe(readAt time.Time, status types.TargetGroupStatus, serviceARN string) {
	if serviceARN != "" && readAt.After(g.usedAt) {
		g.usedAt = readAt
	}
	if !readAt.Before(g.readAt) {
		g.readAt = readAt
		g.Status = status
		g.ServiceARN = serviceARN
	}
}
