package eni

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/eni/internal/state"
	"github.com/towtank/towtank/engine/internal/consistency"
)

// A poolApplier carries out [planPool].
type poolApplier struct{ instanceApplier }

// apply gives a Windows node's waiting pods their addresses, and keeps some addresses warm.
func (a poolApplier) apply(ctx context.Context) {
	if a.instance.Pool.Limits == nil && !a.tasks.run(task{reasonReadFailed, "limits"}, a.seen.node, func() error { return a.readLimits(ctx) }) {
		return
	}
	plan := a.planAndReserve()
	a.advertise(ctx, plan.capacity)
	if a.instance.NeedsPodList {
		return
	}
	a.annotatePods(ctx, plan)
	if plan.assign > 0 || len(plan.unassign) > 0 {
		a.tasks.run(task{reason: reasonPoolFailed}, a.seen.node, func() error { return a.resize(ctx) })
		// Resizing may have read the instance again.
		if a.instance.LastRead.Ended() {
			return
		} else if a.instance.NeedsPodList {
			a.tasks.requeueNow = true
			return
		}
		plan = a.planAndReserve()
		a.annotatePods(ctx, plan)
	}
	if a.tasks.failure() != nil {
		plan.shortage = "EC2 assigns no more; see the Node's events"
	}
	for _, pod := range plan.unserved {
		a.tasks.warn(pod, reasonAddressFailed, "The pod waits for an address on %s: %s", a.seen.name, plan.shortage)
	}
}

func (a poolApplier) readLimits(ctx context.Context) error {
	limits, err := a.ec2.Limits(ctx, a.instance.LastRead.Type)
	if err == nil {
		a.instance.Pool.Limits = &limits
	}
	return err
}

// planAndReserve plans, and applies the part of the plan that needs no call.
func (a poolApplier) planAndReserve() poolPlan {
	plan := planPool(a.seen, a.instance, a.settings.PrefixDelegation, a.now())
	a.tasks.merge(plan.status)
	claims := a.instance.Pool.Claims
	for _, address := range plan.free {
		delete(claims, address)
	}
	for _, given := range plan.annotate {
		if claims[given.address] == nil {
			claims[given.address] = &state.Claim{Pod: given.pod.UID}
		}
	}
	return plan
}

func (a poolApplier) annotatePods(ctx context.Context, plan poolPlan) {
	for _, given := range plan.annotate {
		a.tasks.run(task{reasonAddressFailed, string(given.pod.UID)}, given.pod, func() error {
			maskBits := given.address.BitLen()
			if !given.inPrefix {
				subnet, err := a.ec2.Subnet(ctx, a.instance.LastRead.Primary.Subnet)
				if err != nil {
					return err
				}
				maskBits = subnet.IPv4.Bits()
			}
			pod, err := a.stillWaiting(ctx, given.pod)
			if pod == nil {
				return err
			}
			a.instance.Pool.Claims[given.address].MayBeAnnotated = true
			return a.annotatePod(ctx, pod, netip.PrefixFrom(given.address, maskBits).String())
		})
	}
}

// resize plans afresh, since annotating pods has taken time, and a failed attempt calls for a new read.
func (a poolApplier) resize(ctx context.Context) error {
	if err := a.readIfDirty(ctx); err != nil {
		return err
	} else if a.instance.LastRead.Ended() {
		return errInstanceEnded
	}
	plan := a.planAndReserve()
	a.instance.Dirty = true // Neither request has a client token.
	for _, prefixes := range []bool{false, true} {
		ofKind := slices.DeleteFunc(slices.Clone(plan.unassign), func(b netip.Prefix) bool { return b.IsSingleIP() == prefixes })
		if err := a.unassign(ctx, ofKind); err != nil {
			return err
		}
	}
	err := a.assign(ctx, plan.assign, plan.prefixes)
	subnetFull := cloud.Code(err) == ec2client.CodeNoAddress || cloud.Code(err) == ec2client.CodeNoPrefix
	if subnetFull && plan.assign > 1 && len(plan.unserved) > 0 {
		// A request gets all or nothing, and a waiting pod matters more than the warm target.
		err = a.assign(ctx, 1, plan.prefixes)
		a.tasks.requeueNow = true
	}
	a.instance.Dirty = err != nil
	if cloud.Code(err) == ec2client.CodeNoPrefix {
		return engine.Failed(reasonNoPrefix, fmt.Errorf("%w; make room in the subnet, or turn enable-windows-prefix-delegation off", err))
	}
	return err
}

func (a poolApplier) assign(ctx context.Context, count int, prefixes bool) error {
	if count == 0 {
		return nil
	}
	blocks, err := a.ec2.Assign(ctx, a.instance.ID, a.instance.LastRead.Primary.ID, count, prefixes)
	for _, block := range blocks {
		a.instance.Pool.Assigned(block, a.now())
	}
	return err
}

func (a poolApplier) unassign(ctx context.Context, blocks []netip.Prefix) error {
	if len(blocks) == 0 {
		return nil
	}
	err := a.ec2.Unassign(ctx, a.instance.ID, a.instance.LastRead.Primary.ID, blocks)
	for _, block := range blocks {
		if err == nil {
			a.instance.Pool.Unassigned(block, a.now())
		} else if cloud.Classify(err) != cloud.Throttled {
			a.instance.Pool.MaybeUnassigned(block, a.now())
			a.readAgain(consistency.RequestLanding)
		}
	}
	return err
}
