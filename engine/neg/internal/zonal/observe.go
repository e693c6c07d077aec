package zonal

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/neg/internal/model"
)

// pollOperation polls the creation or deletion in progress, if that is due.
// It reports whether no operation is running any more, and the error of an operation that has just ended.
func (z *zonalNEG) pollOperation(ctx context.Context) (over bool, err error) {
	if z.operation == nil {
		return true, nil
	}
	if z.Env.Clock.Now().Before(z.operation.Due()) {
		return false, nil
	}
	over, err = z.operation.Poll(ctx)
	if !over {
		return false, nil
	}
	z.operation = nil
	if z.Phase == model.Creating {
		return true, z.finishCreate(ctx, err)
	}
	return true, z.finishDelete(ctx, err)
}

// relevant reports whether the NEG is ours, or may be, or a Service's annotations lead to it.
func (z *zonalNEG) relevant(services []model.Service) bool {
	if z.Phase == model.Unknown && !z.Owned() {
		z.Owner = z.NEGs.Get(z.key).Owner // A resync may have found it.
	}
	return z.Owned() || z.Adoptions.MayHave(z.key) ||
		slices.ContainsFunc(services, func(s model.Service) bool { return slices.Contains(s.MentionedNEGs(), z.key) })
}

// refresh reads the NEG if what is known may be out of date. It returns the error of an operation
// that has just ended, unless that no longer matters.
func (z *zonalNEG) refresh(ctx context.Context, services []model.Service, operationErr error) error {
	before := z.Phase
	if z.NEGs.TakeStale(z.key) || !z.upToDate {
		if err := z.read(ctx); err != nil {
			return err
		}
	}
	// An operation that seemed to fail may have had its effect all the same.
	tookEffect := before == model.Creating && z.Exists() || before == model.Present && z.Phase == model.Absent
	// A failed deletion must not hold up a Service that has been created again meanwhile, or one that can take the NEG over.
	wantedAgain := before == model.Present &&
		slices.ContainsFunc(services, func(s model.Service) bool { return s.Name().Namespace == z.Owner.Namespace && s.Wants(z.key) })
	if tookEffect || wantedAgain {
		return nil
	}
	return operationErr
}

// read finds out whether the NEG exists, and what its metadata says.
func (z *zonalNEG) read(ctx context.Context) error {
	z.upToDate = false
	readAt := z.Env.Clock.Now()
	metadata, id, err := z.Compute.Get(ctx, z.key)
	notFound := compute.Status(err) == http.StatusNotFound
	noSuchZone := compute.Status(err) == http.StatusBadRequest && !slices.Contains(z.Config.Zones, z.key.Zone)
	switch {
	case notFound && z.Phase == model.Creating && !z.lateCreate.Settled(readAt):
		return nil
	case notFound || noSuchZone:
		z.reset(model.NEG{Phase: model.Absent})
	case err != nil:
		return fmt.Errorf("reading %s: %w", z.key, err)
	case z.Phase != model.Present || z.Metadata != metadata:
		z.reset(model.NEG{Phase: model.Present, Metadata: metadata, Owner: z.Config.ProvenOwner(z.key.Name, metadata)})
		z.syncer = z.NewSyncer(z.key, metadata, true)
	}
	z.id = id
	z.upToDate = true
	return nil
}

// confirmUnchanged reads the NEG again before a step that cannot be undone, since anyone can replace it under its name.
func (z *zonalNEG) confirmUnchanged(ctx context.Context) (bool, error) {
	before := z.Metadata
	err := z.read(ctx)
	return err == nil && z.Exists() && z.Metadata == before, err
}

// reset starts afresh, for a NEG that has been replaced under its name, or is absent.
func (z *zonalNEG) reset(neg model.NEG) {
	neg.Failure = z.Failure
	z.NEG = neg
	z.syncer.Close()
	z.syncer = nil
	z.emptying = false
	z.handover = handover{}
	z.history = detachHistory{}
}

// readAdoption returns the NEG's entry in the ConfigMap of adoptions. It waits for the ConfigMap only if the owner depends on it.
func (z *zonalNEG) readAdoption(ctx context.Context, services []model.Service) (model.Adoption, error) {
	if z.Phase == model.Creating {
		return model.Adoption{}, nil
	}
	if needsAdoptions(z.Config, z.key, z.NEG, services) {
		if err := z.Adoptions.Load(ctx); err != nil {
			z.NEG = model.NEG{} // It is too early to say who owns the NEG.
			z.upToDate = false
			return model.Adoption{}, err
		}
	}
	err := z.Adoptions.ConfirmTakeover(ctx, z.key)
	return z.Adoptions.Get(z.key), err
}

func (z *zonalNEG) readOwner(ctx context.Context) (model.Service, error) {
	if !z.Exists() || !z.Owned() {
		return model.Service{}, nil
	}
	return z.Cached.Service(ctx, z.Owner)
}

func (z *zonalNEG) snapshot(owner model.Service, services []model.Service) snapshot {
	return snapshot{
		now: z.Env.Clock.Now(), config: z.Config, key: z.key, neg: z.NEG, owner: owner, services: services,
		others:     z.NEGs.Snapshot(z.Owner, append(model.InZones(z.Config.Zones, z.key.Name), owner.WantedNEGs()...)),
		lateCreate: z.lateCreate, backoff: z.backoff, upToDate: z.upToDate, emptying: z.emptying, busy: z.syncer.Busy(),
	}
}
