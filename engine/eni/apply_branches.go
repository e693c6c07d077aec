package eni

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/eni/internal/policy"
	"github.com/towtank/towtank/engine/eni/internal/state"
	"github.com/towtank/towtank/engine/internal/consistency"
)

// A branchApplier carries out [planAllocations] and [planRelease].
type branchApplier struct{ instanceApplier }

// serveWaitingPods gives a managed Linux node its trunk interface, and then its waiting pods their branch interfaces.
func (a branchApplier) serveWaitingPods(ctx context.Context, cniSpec v1alpha1.CNINodeSpec) {
	instanceType := string(a.instance.LastRead.Type)
	limit := a.settings.branchLimit(instanceType)
	var obstacle error
	if limit == 0 {
		obstacle = engine.Stalled(reasonUnsupported, fmt.Errorf(
			"instance type %s takes no trunk, or is newer than the table of limits; if it takes one, pass --branch-limits %[1]s=BRANCHES", instanceType))
	} else {
		obstacle = a.observeENIConfig(ctx, cniSpec)
	}
	if obstacle != nil {
		a.tasks.warn(a.seen.node, engine.ProblemOf(obstacle, reasonUpdateFailed).Reason, "%v", obstacle)
		a.tasks.warnWaiting(a.seen, vpc.PodENI, obstacle.Error())
		return
	}
	// The capacity is written before any branch exists, because it tells a later process that the node may have branches.
	if !trunkApplier(a).apply(ctx) || !a.advertise(ctx, limit) {
		if a.tasks.failure() != nil {
			a.tasks.warnWaiting(a.seen, vpc.PodENI, "the node's trunk is not ready; see the Node's events")
		}
		return
	}
	plan := planAllocations(a.seen, a.instance, limit)
	a.tasks.merge(plan.status)
	a.instance.Branches = append(a.instance.Branches, plan.reserve...)
	for _, pod := range plan.allocate {
		a.tasks.run(task{reasonBranchFailed, string(pod.UID)}, pod, func() error { return a.allocate(ctx, pod) })
	}
}

// allocate creates and associates a pod's reserved branches, and annotates the pod.
// It continues from wherever an earlier attempt, or an earlier process, stopped.
func (a branchApplier) allocate(ctx context.Context, cached *corev1.Pod) error {
	pod, err := a.stillWaiting(ctx, cached)
	if pod == nil {
		return err
	}
	reserved := a.instance.ReservedFor(pod)
	if missing := slices.DeleteFunc(slices.Clone(reserved), (*state.Branch).InEC2); len(missing) > 0 {
		if err := a.create(ctx, pod, missing); err != nil {
			return err
		}
	}
	annotation := make([]vpc.Branch, len(reserved))
	for i, b := range reserved {
		if err := a.associate(ctx, b); err != nil {
			return err
		}
		annotation[i] = b.Branch
	}
	value, err := json.Marshal(annotation)
	if err != nil {
		return err
	}
	for _, b := range reserved {
		b.MayBeAnnotated = true
	}
	if err := a.annotatePod(ctx, pod, string(value)); err != nil {
		return engine.Failed(reasonAnnotationFailed, fmt.Errorf("annotating the pod with its branch interfaces: %w", err))
	}
	return nil
}

func (a branchApplier) create(ctx context.Context, pod *corev1.Pod, branches []*state.Branch) error {
	groups, err := policy.GroupsFor(ctx, a.env.Live, pod) // A stale policy would give the pod the wrong groups for life.
	if err != nil {
		return err
	}
	placement, err := a.placement(ctx, groups)
	if err != nil {
		return err
	}
	if len(groups) == 0 {
		a.events.Event(pod, corev1.EventTypeWarning, reasonGroupsRequested, fmt.Sprintf("No SecurityGroupPolicy matches the pod, so it gets the node's groups %v", placement.Groups))
	} else {
		a.events.Event(pod, corev1.EventTypeNormal, reasonGroupsRequested, fmt.Sprintf("The pod gets the security groups %v", groups))
	}
	for _, b := range branches {
		created, err := a.ec2.Create(ctx, ec2client.CreateRequest{
			Placement: placement, Description: vpc.BranchDescription, InstanceID: a.instance.ID,
			Tags: [][2]string{{vpc.TrunkTag, b.TrunkID}, {vpc.VLANTag, strconv.Itoa(b.VLAN)}, {vpc.PodTag, string(pod.UID)}},
		})
		if cloud.Classify(err) == cloud.Unanswered && !errors.Is(err, ec2client.ErrDryRun) {
			// The branch may exist. A retry would find it only if the pod stays and its groups do not change.
			a.readAgain(consistency.MaxReadLag)
		}
		if err != nil {
			return fmt.Errorf("creating a branch interface in %s: %w", placement.Subnet, err)
		}
		b.SetInterface(created, a.now())
	}
	return nil
}

func (a branchApplier) associate(ctx context.Context, b *state.Branch) error {
	subnet, err := a.ec2.Subnet(ctx, b.SubnetID)
	b.Subnet, b.SubnetV6 = subnet.IPv4, subnet.IPv6
	if err != nil || b.Association != "" {
		return err
	}
	if !b.AttachPermitted {
		err = a.ec2.PermitAttach(ctx, b.ID, b.Account)
	}
	if err == nil {
		b.AttachPermitted = true
		b.Association, err = a.ec2.Associate(ctx, b.ID, b.TrunkID, b.VLAN)
	}
	if cloud.Classify(err) == cloud.Refused { // The tracked state of the trunk is out of date.
		a.readAgain(time.Second)
		deleted := cloud.Code(err) == ec2client.CodeNotFound && a.now().Sub(b.KnownAt) > consistency.MaxReadLag
		b.Unusable = deleted || ec2client.IsInUse(err) || cloud.Code(err) == ec2client.CodeDuplicateVLAN
	}
	return wrap("associating branch "+b.ID+" with trunk "+b.TrunkID, err)
}

// release deletes branches, which frees their places on the trunk and their VLAN IDs.
func (a branchApplier) release(ctx context.Context, plan releasePlan) {
	a.tasks.merge(plan.status)
	for _, b := range plan.branches {
		gone := !b.InEC2() || a.tasks.run(task{reasonDeletionFailed, b.ID}, a.seen.eventTarget(), func() error {
			if b.Association != "" && !a.instance.LastRead.Ended() {
				a.ec2.Disassociate(ctx, b.ID, b.Association)
				b.Association = ""
			}
			return a.ec2.Delete(ctx, b.ID, plan.why)
		})
		if gone {
			a.instance.ForgetBranch(b, a.now())
			a.tasks.requeueNow = a.tasks.requeueNow || a.seen.pods.AnyWaiting()
		}
	}
}
