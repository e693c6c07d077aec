package zonal

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/neg/internal/model"
)

// apply carries out an action, and returns when the next reconcile is due, or 0 for never.
// The plan rests on caches, so an action that is hard to undo first confirms it with live (uncached) reads.
func (z *zonalNEG) apply(ctx context.Context, a action) (time.Duration, error) {
	switch a.kind {
	case idle:
		z.succeed()
		return membership.MaxDriftInterval, nil
	case forget:
		z.NEG = model.NEG{}
		return 0, nil
	case createNEG:
		return z.create(ctx, a.service)
	case syncEndpoints:
		return z.syncEndpoints(ctx, a.service)
	case takeOver:
		return z.takeOver(ctx, a.service)
	case handOver:
		return z.handOver(ctx, a.service)
	case emptyNEG:
		return z.empty(ctx, a.service)
	case deleteNEG:
		return z.delete(ctx)
	default:
		return a.delay, nil
	}
}

func (z *zonalNEG) applyOwnership(ctx context.Context, decided ownership) error {
	if z.Owner != decided.owner {
		z.changeOwner(decided.owner)
	}
	z.Adopted = decided.adopted
	if decided.removeRecord {
		return z.Adoptions.Remove(ctx, z.key)
	}
	return nil
}

// changeOwner forgets what concerned the last owner. The syncer stays, with its running operations.
func (z *zonalNEG) changeOwner(owner types.NamespacedName) {
	z.NEG = model.NEG{Phase: z.Phase, Metadata: z.Metadata, Owner: owner, Adopted: true}
	z.emptying = false
	z.handover = handover{}
	z.succeed()
}

// waitForCache returns the delay after a live read has contradicted the cache.
func (z *zonalNEG) waitForCache() time.Duration {
	return z.staleCache.AfterStaleCache(z.Env.Clock.Now())
}

// create makes the NEG. A Service that is deleted at any moment must not leak it:
//
//  1. The NEG is published in the shared cache as owned by the Service, in phase Creating.
//  2. A live read confirms that the Service wants it, and has the finalizer.
//  3. The request is sent.
//
// A deletion before step 2 stops the request. A later deletion finds the NEG in the shared cache, and keeps the finalizer.
func (z *zonalNEG) create(ctx context.Context, service model.Service) (time.Duration, error) {
	z.Phase = model.Creating
	z.Owner = service.Name()
	z.publish(ctx)
	live, err := z.Live.Service(ctx, z.Owner)
	if err != nil || !live.Wants(z.key) || !live.HasFinalizer() && !z.Config.DryRun {
		z.reset(model.NEG{Phase: model.Absent})
		return z.waitForCache(), err
	}
	port, _ := live.PortOf(z.key.Name)
	z.Metadata = z.Config.NewMetadata(z.Owner, port)
	z.operation, err = z.Compute.Create(ctx, z.key, z.Metadata)
	if z.Config.DryRun {
		z.reset(model.NEG{Phase: model.Absent})
		return membership.MaxDriftInterval, nil
	}
	if err == nil {
		return z.DelayUntil(z.operation.Due()), nil
	}

	err = z.finishCreate(ctx, err)
	if status := compute.Status(err); status != http.StatusConflict && status != http.StatusNotModified {
		return 0, err
	}
	// The name is taken, but the NEG may be ours.
	if readErr := z.read(ctx); readErr != nil || !z.Exists() {
		return 0, errors.Join(err, readErr)
	}
	return immediately, nil
}

// finishCreate takes in the result of a creation's request or operation.
func (z *zonalNEG) finishCreate(ctx context.Context, err error) error {
	z.upToDate = err == nil
	z.lateCreate = consistency.LateRequests{}
	if cloud.Classify(err) == cloud.Unanswered {
		z.lateCreate.Add(z.Env.Clock.Now())
	}
	if err != nil {
		return fmt.Errorf("creating %s: %w", z.key, err)
	}
	z.succeed()
	z.Phase = model.Present
	z.syncer = z.NewSyncer(z.key, z.Metadata, false)
	z.history.known = true
	z.event(ctx, model.ReasonCreate, "Created "+z.key.String())
	return nil
}

func (z *zonalNEG) syncEndpoints(ctx context.Context, service model.Service) (time.Duration, error) {
	selected, err := z.syncer.Select(ctx, service)
	if err != nil {
		return 0, err
	}
	z.emptying = false
	z.Degraded = ""
	if len(selected.LeftOut) > 0 {
		z.Degraded = fmt.Sprintf("%s is kept without %s, first %s", z.key, countEndpoints(len(selected.LeftOut)), selected.LeftOut[0])
	}
	outcome, err := z.sync(ctx, selected.Desired)
	switch {
	case err == nil:
		z.succeed()
	case outcome.Recheck == 0:
		// A wait for replacements can end while every sync fails. From the second failure on, only the failure is reported.
		if z.Failing() {
			z.Occupancy.Wait = ""
		}
		return 0, err
	default:
		// Only the patch of a pod's gate failed. Backing off would stop the polls that other pods wait for.
		z.noteFailure(err)
	}
	if !z.syncer.Busy() && !outcome.Unfinished && len(outcome.Refused) == 0 {
		z.Synced = true
	}
	z.Occupancy = z.Occupancy.After(outcome)
	z.noteRefusals(outcome.Refused)
	return reconciler.Sooner(z.nextSync(outcome), z.checkDetachHistory(ctx, service, selected.All)), nil
}

// sync moves the NEG's endpoints towards the desired ones, and emits the events for that.
func (z *zonalNEG) sync(ctx context.Context, desired membership.Desired) (membership.Outcome, error) {
	outcome, negMissing, err := z.syncer.Sync(ctx, desired)
	if negMissing {
		z.upToDate = false
	}
	if len(outcome.Added) > 0 {
		z.event(ctx, model.ReasonAttach, fmt.Sprintf("Attached %s to %s", countEndpoints(len(outcome.Added)), z.key))
	}
	if len(outcome.Removed) > 0 {
		z.event(ctx, model.ReasonDetach, fmt.Sprintf("Detached %s from %s", countEndpoints(len(outcome.Removed)), z.key))
	}
	if err != nil {
		return outcome, fmt.Errorf("updating %s: %w", z.key, err)
	}
	return outcome, nil
}

func (z *zonalNEG) nextSync(outcome membership.Outcome) time.Duration {
	if outcome.Unfinished || !z.upToDate {
		return immediately
	}
	return outcome.Recheck
}

// takeOver gives the NEG to another Service. A NEG that a backend service uses can be neither
// deleted nor given new metadata, so its name could not move in any other way.
//
//  1. Live reads show that the owner has released the NEG, and that the other Service asks for it.
//  2. The new owner is recorded in the ConfigMap of adoptions, which outranks the metadata and any status.
//  3. The next reconcile syncs the new owner's endpoints. The old endpoints wait for healthy replacements, as in any rollout.
//
// A process that ends before step 2 has changed nothing, and the next process begins again. The write of
// step 2 can also take effect after its sender has died or given up, so each resync reads the ConfigMap again.
func (z *zonalNEG) takeOver(ctx context.Context, next model.Service) (time.Duration, error) {
	if unchanged, err := z.confirmUnchanged(ctx); !unchanged {
		return immediately, err
	}
	if live, err := z.Live.Service(ctx, z.Owner); err != nil || !live.Releases(z.key) {
		return z.waitForCache(), err
	}
	if live, err := z.Live.Service(ctx, next.Name()); err != nil || !live.AsksFor(z.key.Name) {
		return z.waitForCache(), err
	}

	previous := z.Owner
	entry := model.Adoption{Owner: next.Name(), MadeFor: previous.Name}
	if earlier := z.Adoptions.Get(z.key); earlier.IsTakeover() {
		entry.MadeFor = earlier.MadeFor
	}
	if err := z.Adoptions.RecordTakeover(ctx, z.key, entry); err != nil {
		err = fmt.Errorf("%s cannot pass from Service %s to Service %s: %w", z.key, previous, next.Name(), err)
		// Meanwhile the NEG must not send requests to pods that have ended.
		desired, syncErr := z.syncer.SelectDetachOnly(ctx, next)
		if syncErr == nil {
			_, syncErr = z.sync(ctx, desired)
		}
		return 0, errors.Join(err, syncErr)
	}
	z.changeOwner(next.Name())
	z.event(ctx, model.ReasonTakeOver, fmt.Sprintf("Took over %s from Service %s", z.key, previous))
	return immediately, nil
}

// empty detaches all endpoints from a NEG that nobody wants, and deletes it once that is done.
func (z *zonalNEG) empty(ctx context.Context, owner model.Service) (time.Duration, error) {
	z.Degraded = ""
	if !z.syncer.Busy() {
		if live, err := z.Live.Service(ctx, z.Owner); err != nil || live.Keeps(z.key) {
			return z.waitForCache(), err
		}
		if unchanged, err := z.confirmUnchanged(ctx); !unchanged {
			return immediately, err
		}
	}
	// Another Service may have asked for it during those reads, as when both Services are applied together.
	services, err := z.Cached.ServicesMentioning(ctx, z.key.Name)
	if err != nil {
		return 0, err
	}
	if _, found := z.snapshot(owner, services).nextOwner(); found {
		return immediately, nil
	}
	z.emptying = true
	outcome, err := z.sync(ctx, membership.Desired{})
	if err != nil {
		return 0, err
	}
	next := planDeletion(z.snapshot(owner, services), outcome)
	if next.kind == wait {
		z.noteRefusals(outcome.Refused)
	}
	return z.apply(ctx, next)
}

func (z *zonalNEG) delete(ctx context.Context) (_ time.Duration, err error) {
	z.operation, err = z.Compute.Delete(ctx, z.key)
	switch {
	case z.Config.DryRun:
		return membership.MaxDriftInterval, nil
	case err != nil:
		return immediately, z.finishDelete(ctx, err)
	}
	z.Phase = model.Deleting
	return z.DelayUntil(z.operation.Due()), nil
}

// finishDelete takes in the result of a deletion's request or operation.
func (z *zonalNEG) finishDelete(ctx context.Context, err error) error {
	z.Phase = model.Present
	switch {
	case err == nil || compute.Status(err) == http.StatusNotFound:
		z.event(ctx, model.ReasonDelete, "Deleted "+z.key.String())
		z.reset(model.NEG{Phase: model.Absent})
		z.succeed()
		return nil
	case compute.InUse(err):
		return fmt.Errorf("%s will be deleted once no backend service uses it; take it out of them: %w", z.key, err)
	default:
		z.upToDate = false
		return fmt.Errorf("deleting %s: %w", z.key, err)
	}
}
