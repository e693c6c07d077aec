package eni

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/eni/internal/state"
	"github.com/towtank/towtank/engine/internal/consistency"
)

// A trunkApplier carries out [planTrunk].
type trunkApplier struct{ instanceApplier }

func (a trunkApplier) plan() trunkPlan {
	return planTrunk(a.seen.node, a.instance.Trunk, a.instance.CustomNetwork, a.now())
}

// apply creates, attaches and configures the trunk as far as is possible now, and reports whether it can carry branches.
func (a trunkApplier) apply(ctx context.Context) bool {
	if a.plan().action != keepTrunk {
		t := task{reasonUpdateFailed, "trunk"}
		if a.instance.TrunkStatus() == state.Unattached {
			t = task{reason: reasonTrunkFailed}
		}
		a.tasks.run(t, a.seen.node, func() error {
			err := a.applyActions(ctx)
			a.instance.Dirty = err != nil && !errors.Is(err, ec2client.ErrDryRun)
			if isFailure(err) && a.instance.TrunkStatus() == state.Unattached {
				a.events.Event(a.seen.node, corev1.EventTypeNormal, reasonTrunkNotReady, "The node has no trunk interface yet")
			}
			return err
		})
	}
	plan := a.plan()
	a.tasks.merge(plan.status)
	if plan.pollAfter > 0 && a.instance.ReadDue.After(a.now()) {
		a.readAgain(plan.pollAfter)
	}
	attached := a.instance.TrunkStatus() == state.Attached
	if attached && !a.instance.Trunk.ReadyReported {
		a.instance.Trunk.ReadyReported = true
		a.events.Event(a.seen.node, corev1.EventTypeNormal, reasonTrunkReady, "The node has trunk interface "+a.instance.Trunk.ID)
	}
	return attached
}

// applyActions plans again after each action, until no action is left or one fails.
func (a trunkApplier) applyActions(ctx context.Context) error {
	err := a.readIfDirty(ctx)
	for err == nil {
		switch action := a.plan().action; action {
		case keepTrunk:
			return nil
		case createTrunk:
			err = a.create(ctx)
		case attachTrunk:
			err = a.attach(ctx)
		case setDeleteOnTermination, setTrunkGroups:
			err = a.modify(ctx, action)
		}
	}
	return err
}

func (a trunkApplier) freeDevice(ctx context.Context) (card, device int32, err error) {
	limits, err := a.ec2.Limits(ctx, a.instance.LastRead.Type)
	if err != nil {
		return 0, 0, err
	}
	device, err = trunkDeviceIndex(a.instance.LastRead, limits)
	return limits.Card, device, err
}

func (a trunkApplier) create(ctx context.Context) error {
	if _, _, err := a.freeDevice(ctx); err != nil { // A new trunk could not be attached.
		return err
	}
	placement, err := a.placement(ctx, nil)
	if err != nil {
		return err
	}
	created, err := a.ec2.Create(ctx, ec2client.CreateRequest{
		Placement: placement, Type: types.NetworkInterfaceCreationTypeTrunk, Description: vpc.TrunkDescription, InstanceID: a.instance.ID,
		Nonce: fmt.Sprint(a.instance.LastRead.Primary.ID, a.instance.TrunkNonce),
	})
	if cloud.Code(err) == "InvalidParameterValue" {
		return fmt.Errorf("creating the trunk: %w; only an account that AWS has allowed can make trunks", err)
	} else if err != nil {
		return fmt.Errorf("creating the trunk in %s: %w", placement.Subnet, err)
	}
	a.instance.Trunk = &state.Trunk{Placement: placement, ID: created.ID, Account: created.Account, ChangedAt: a.now()}
	return nil
}

// attach deletes a trunk that EC2 refuses to attach, but keeps it if the request may have taken effect.
// A trunk that is "in use" is taken to have been attached by an earlier attempt, until a read shows otherwise.
func (a trunkApplier) attach(ctx context.Context) error {
	trunk := a.instance.Trunk
	card, device, err := a.freeDevice(ctx)
	if err != nil {
		return err
	}
	err = a.ec2.PermitAttach(ctx, trunk.ID, trunk.Account)
	if err == nil {
		err = a.ec2.AttachTrunk(ctx, trunk.ID, a.instance.ID, card, device)
	}
	notVisibleYet := cloud.Code(err) == ec2client.CodeNotFound && a.now().Sub(trunk.ChangedAt) < consistency.MaxReadLag
	if cloud.Classify(err) == cloud.Refused && !ec2client.IsInUse(err) && !notVisibleYet {
		deleteErr := a.ec2.Delete(ctx, trunk.ID, "the trunk cannot be attached")
		if deleteErr == nil {
			a.startOver()
		} else if ec2client.IsInUse(deleteErr) {
			err = deleteErr
		}
	}
	if ec2client.IsInUse(err) && trunk.ID == a.instance.DetachedTrunkID {
		a.startOver()
		return fmt.Errorf("trunk %s is attached to something else, so another will be made: %w", trunk.ID, err)
	} else if err != nil && !ec2client.IsInUse(err) {
		return fmt.Errorf("attaching trunk %s: %w", trunk.ID, err)
	}
	trunk.Status = state.Attaching
	trunk.ChangedAt = a.now()
	return nil
}

// startOver forgets the trunk. The next trunk needs a new client token, or EC2 would return this one again.
func (a trunkApplier) startOver() {
	a.instance.Trunk = nil
	a.instance.TrunkNonce = a.env.Rand.Int64N(math.MaxInt64)
}

func (a trunkApplier) modify(ctx context.Context, action trunkAction) (err error) {
	modified := *a.instance.Trunk
	if action == setDeleteOnTermination {
		modified.DeleteOnTermination = true
		err = a.ec2.SetDeleteOnTermination(ctx, modified.ID, modified.AttachmentID)
	} else {
		modified.Groups = a.instance.CustomNetwork.Groups
		err = a.ec2.SetGroups(ctx, modified.ID, modified.Groups)
	}
	if err != nil {
		return engine.Failed(reasonUpdateFailed, fmt.Errorf("changing trunk %s: %w", modified.ID, err))
	}
	modified.ChangedAt = a.now()
	a.instance.Trunk = &modified
	return nil
}
