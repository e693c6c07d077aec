package eni

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/eni/internal/leaks"
	"github.com/towtank/towtank/engine/eni/internal/state"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// An instanceApplier makes the changes for a node's EC2 instance during one reconcile. It has the steps that Linux and Windows share.
type instanceApplier struct {
	*nodeReconciler
	seen     snapshot
	instance *state.Instance
	tasks    *taskRunner
}

// apply allocates and releases the interfaces or addresses of an instance whose Node exists.
func (a instanceApplier) apply(ctx context.Context, managed bool, cniSpec v1alpha1.CNINodeSpec) {
	a.instance.ObserveCachedPods(a.seen.pods)
	for _, pod := range a.seen.pods.Unreadable {
		a.tasks.warn(pod, reasonInvalidAnnotation, "The pod's annotation %s cannot be read, so what it may be using is kept; delete the pod", a.instance.Resource())
	}
	a.observeInstance(ctx)
	if a.instance.LastRead == nil || a.instance.LastRead.Ended() {
		return
	}
	a.observeLivePods(ctx)
	if a.instance.Windows {
		poolApplier{a}.apply(ctx)
		return
	}
	branches := branchApplier{a}
	if managed {
		branches.serveWaitingPods(ctx, cniSpec)
	}
	branches.release(ctx, planRelease(a.seen, a.instance, a.now()))
}

// remove cleans up after an instance whose Node is gone, and reports whether that is done.
func (a instanceApplier) remove(ctx context.Context) bool {
	// A Windows node's addresses go with its primary interface. An instance with a duplicate Node is still in use.
	if a.instance.Windows || len(a.seen.duplicates) > 0 {
		return true
	}
	if a.instance.Removal == nil {
		a.instance.Removal = &state.Removal{Recorded: a.common.DryRun}
	}
	removal := a.instance.Removal
	target := a.seen.eventTarget()
	if !removal.Recorded {
		removal.Recorded = a.tasks.run(task{reasonUpdateFailed, "departure"}, target, func() error { return leaks.RecordDeparted(ctx, a.env, a.ec2, a.instance.ID) })
	}
	if removal.ListedAt.IsZero() || a.tasks.reached(a.instance.ReadDue, a.now()) {
		a.tasks.run(task{reason: reasonReadFailed}, target, func() error { return a.listForRemoval(ctx) })
	}
	if removal.ListedAt.IsZero() {
		return false
	}
	if !a.instance.LastRead.Ended() {
		a.instance.ObserveCachedPods(a.seen.pods)
		a.observeLivePods(ctx)
	}
	plan := planRemoval(a.seen, a.instance, a.previousProcess, a.now())
	branchApplier{a}.release(ctx, plan.releasePlan)
	removal.Available = slices.DeleteFunc(plan.interfaces, func(id string) bool {
		return a.tasks.run(task{reasonDeletionFailed, id}, target, func() error {
			if err := a.ec2.Delete(ctx, id, "its node has ended"); !ec2client.IsInUse(err) {
				return err
			}
			return nil
		})
	})
	if !plan.listAgainAt.IsZero() {
		a.readAgain(plan.listAgainAt.Sub(a.now()))
	}
	return planRemoval(a.seen, a.instance, a.previousProcess, a.now()).done
}

func (a instanceApplier) listForRemoval(ctx context.Context) error {
	read, err := a.ec2.ReadInstance(ctx, a.instance.ID)
	if err != nil {
		return err
	}
	branches, others, err := a.ec2.LeftBehind(ctx, a.instance.ID)
	if err != nil {
		return err
	}
	read.Branches = append(read.Branches, branches...)
	a.instance.Removal.ListedAt = read.ReadAt
	a.instance.Removal.Available = others
	return a.mergeRead(read)
}

// readAgain requeues the node for a read of its instance.
func (a instanceApplier) readAgain(after time.Duration) {
	a.instance.ReadBy(a.now().Add(after))
	a.tasks.requeueBy(a.instance.ReadDue)
}

// advertise sets the Node's capacity of branch interfaces or Windows addresses, and reports whether the Node has that capacity.
func (a instanceApplier) advertise(ctx context.Context, capacity int) bool {
	node := a.seen.node
	resource := a.instance.Resource()
	written := state.AdvertisedCapacity{NodeVersion: node.ResourceVersion, Capacity: capacity}
	if current, has := node.Status.Capacity[resource]; has && current.Value() == int64(capacity) || a.instance.Advertised == written {
		return true
	}
	return a.tasks.run(task{reason: reasonUpdateFailed}, node, func() error {
		target, patch := nodePatch(node, map[string]any{
			"metadata": map[string]any{"uid": node.UID},
			"status":   map[string]any{"capacity": map[corev1.ResourceName]string{resource: strconv.Itoa(capacity)}},
		})
		if err := a.env.Client.Status().Patch(ctx, target, patch); err != nil {
			return fmt.Errorf("advertising %d of %s: %w", capacity, resource, err)
		}
		a.instance.Advertised = written
		return nil
	})
}

// stillWaiting reads a pod from the API server. It returns nil if the pod no longer waits for an interface or address.
func (a instanceApplier) stillWaiting(ctx context.Context, cached *corev1.Pod) (*corev1.Pod, error) {
	pod, err := reconciler.Find[corev1.Pod](ctx, a.env.Live, client.ObjectKeyFromObject(cached))
	if err != nil {
		return nil, err
	}
	if pod != nil && pod.UID == cached.UID {
		if cluster.WaitsFor(pod, a.instance.Resource()) {
			return pod, nil
		}
		a.instance.ObserveAnnotations(cluster.NewPods(a.seen.name, *pod))
	}
	a.instance.Served.Insert(cached.UID)
	return nil, nil
}

// annotatePod gives a pod from [instanceApplier.stillWaiting] its branches or its address.
// The optimistic lock keeps it from replacing what an earlier process wrote meanwhile.
func (a instanceApplier) annotatePod(ctx context.Context, pod *corev1.Pod, value string) error {
	for retried := false; ; retried = true {
		annotated := pod.DeepCopy()
		metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, string(a.instance.Resource()), value)
		err := a.env.Client.Patch(ctx, annotated, reconciler.LockedPatch(pod))
		if err == nil {
			a.instance.Served.Insert(pod.UID)
			a.events.Event(pod, corev1.EventTypeNormal, reasonAllocated, fmt.Sprintf("Allocated %s to the pod", value))
		}
		if retried || !apierrors.IsConflict(err) {
			return client.IgnoreNotFound(err)
		}
		// One conflict is usual, because the kubelet writes a new pod's status at the same time.
		pod, err = a.stillWaiting(ctx, pod)
		if pod == nil {
			return err
		}
	}
}

// placement returns the subnet and security groups of a new trunk or branch interface. policyGroups may be empty.
func (a instanceApplier) placement(ctx context.Context, policyGroups []string) (ec2client.Placement, error) {
	read := a.instance.LastRead
	if read.Primary == nil {
		return ec2client.Placement{}, errInstanceEnded
	}
	placement := choosePlacement(policyGroups, a.instance.CustomNetwork, read.Primary.Placement)
	subnet, err := a.ec2.Subnet(ctx, placement.Subnet)
	if err == nil && read.Zone != "" && subnet.Zone != read.Zone {
		err = fmt.Errorf("subnet %s is in %s, but the node is in %s; give the node an ENIConfig of its own zone", placement.Subnet, subnet.Zone, read.Zone)
	}
	return placement, err
}
