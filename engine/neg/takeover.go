package neg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/internal/membership"
)

// A NEG that a backend service uses can be neither deleted nor marked afresh. So that its name can
// move to another Service of the namespace, the NEG's own key, its only writer, changes the owner:
//
//  1. Live reads show that the owner has released the NEG, and that the other Service asks for it.
//  2. The new owner is recorded in the [adoptions]. From then on that outranks the mark and any status.
//  3. The same [membership.Set] follows the new owner, so the old endpoints wait for healthy replacements.
//
// A process that ends before step 2 has changed nothing, and the next begins again. The write of
// step 2 can also land after its sender has died or given up, so each survey reads the record again.

// nextOwner returns the Service that is to take over the NEG, if there is one. A NEG in a
// dropped zone is taken over too, since it may still serve in place of the other zones'.
func (z *zonal) nextOwner(owner intent, mentioning []intent) (next intent, found bool) {
	if !owner.releases(z.key) {
		return intent{}, false
	}
	return z.claimant(mentioning, func(in intent) bool {
		return in.key() != z.owner && in.key().Namespace == z.owner.Namespace && in.asksFor(z.key.name)
	})
}

// takeOver makes the NEG another Service's. The next pass serves that one.
func (z *zonal) takeOver(ctx context.Context, next intent) (time.Duration, error) {
	// A NEG can be replaced under its name at any time.
	known := z.mark
	if err := z.look(ctx); err != nil || !z.exists() || z.mark != known {
		return atOnce, err
	}
	if live, err := z.live.intent(ctx, z.owner); err != nil || !live.releases(z.key) {
		return z.behind(), err
	}
	if live, err := z.live.intent(ctx, next.key()); err != nil || !live.asksFor(z.key.name) {
		return z.behind(), err
	}

	entry := adoption{owner: next.key(), maker: z.owner}
	if earlier, _ := z.adoptions.entry(z.key); earlier.isTakeover() {
		entry.maker = earlier.maker
	}
	if err := z.adoptions.recordTakeover(ctx, z.key, entry); err != nil {
		z.recordInDoubt = true
		err = fmt.Errorf("%s cannot pass from Service %s to Service %s: %w", z.key, z.owner, next.key(), err)
		return 0, errors.Join(err, z.detachEnded(ctx, next))
	}
	previous := z.owner
	z.changeOwner(next.key())
	z.announce(ctx, reasonTakeOver, fmt.Sprintf("Took over %s from Service %s", z.key, previous))
	return atOnce, nil
}

// detachEnded keeps a NEG whose takeover fails from sending requests to pods that have ended. It attaches nothing.
func (z *zonal) detachEnded(ctx context.Context, next intent) error {
	chosen, err := z.choose(ctx, z.cached, next, z.key, func(membership.Endpoint) bool { return true })
	if err != nil {
		return err
	}
	wanted := membership.Members(chosen.Wanted)
	stays := func(m membership.Member) bool { return slices.Contains(wanted, m) }
	_, err = z.sync(ctx, membership.Desired{Foreign: stays, Undecided: chosen.Undecided, Workload: chosen.Workload})
	return err
}

// changeOwner forgets what concerned the last owner. The set stays, with its operations under way.
func (z *zonal) changeOwner(owner types.NamespacedName) {
	z.fact = fact{stage: z.stage, mark: z.mark, owner: owner, adopted: true}
	z.retiring = false
	z.handover = handover{}
	z.succeed()
}

// recallTakeover gives the NEG to the Service that is on record as having taken it over, if any.
func (z *zonal) recallTakeover(ctx context.Context, mentioning []intent) error {
	if z.stage == creating {
		return nil
	}
	if z.dependsOnRecord(mentioning) {
		if err := z.loadAdoptions(ctx); err != nil {
			return err
		}
	}
	if z.recordInDoubt {
		if err := z.adoptions.rereadTakeover(ctx, z.key); err != nil {
			return err
		}
		z.recordInDoubt = false
	}
	entry, _ := z.adoptions.entry(z.key)
	switch {
	case !entry.isTakeover():
		return nil
	case !z.exists() || !entry.isTakeoverOf(z.key.name, z.mark, z.opts):
		return z.adoptions.drop(ctx, z.key)
	case entry.owner != z.owner:
		z.changeOwner(entry.owner)
	}
	z.adopted = true
	return nil
}

// dependsOnRecord is false for a NEG that only its apparent owner asks for. That one would
// get it whatever is on record, so its endpoints need not wait for the ConfigMap to be read.
func (z *zonal) dependsOnRecord(mentioning []intent) bool {
	if len(mentioning) > 1 {
		return true
	}
	return z.ours() && !slices.ContainsFunc(mentioning, func(in intent) bool { return in.key() == z.owner && !in.releases(z.key) })
}
