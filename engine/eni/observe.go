package eni

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	eniconfig "github.com/towtank/towtank/engine/api/eniconfig/v1alpha1"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/config"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A snapshot is what one reconcile has read from Kubernetes.
type snapshot struct {
	name string
	// node and cniNode are nil if the object does not exist.
	node    *corev1.Node
	cniNode *v1alpha1.CNINode
	// duplicates are the other Nodes of the same instance. pods includes their pods.
	duplicates []*corev1.Node
	pods       cluster.Pods
	config     config.Config
}

// eventTarget returns the object for a Warning about the instance, or nil.
func (s snapshot) eventTarget() client.Object {
	switch {
	case s.node != nil:
		return s.node
	case s.cniNode != nil:
		return s.cniNode
	default:
		return nil
	}
}

// instanceID returns the instance that has the node's name, or last had it, or "".
func (s snapshot) instanceID(known *nodeState) string {
	switch {
	case s.node != nil:
		return cluster.InstanceID(s.node)
	case known.instance != nil:
		return known.instance.ID
	case s.cniNode != nil:
		return s.cniNode.Spec.Tags[vpc.InstanceTag]
	default:
		return ""
	}
}

// observe believes the cached Node and CNINode only if they call for no change. A Node's name can
// come back with another instance, so nothing is allocated or cleaned up without a read from the API server.
func (r *nodeReconciler) observe(ctx context.Context, name, formerInstance string, known *nodeState) (seen snapshot, err error) {
	seen.name = name
	if formerInstance != "" {
		seen.node, err = reconciler.Find[corev1.Node](ctx, r.env.Live, client.ObjectKey{Name: name})
		if err != nil {
			return seen, err
		}
		return seen.withPods(ctx, r.env.Client, formerInstance)
	}
	seen, err = seen.withNode(ctx, r.env.Client)
	if err != nil {
		return seen, err
	}
	cached, err := seen.withPods(ctx, r.env.Client, seen.instanceID(known))
	if err != nil || inSteadyState(cached, known, r.common.ClusterName) {
		return cached, err
	}
	seen, err = cached.withNode(ctx, r.env.Live)
	if err != nil && cached.node != nil {
		r.events.Event(cached.node, corev1.EventTypeWarning, reasonUpdateFailed, fmt.Sprintf("Cannot read the Node and its CNINode: %v", err))
	}
	if err != nil || seen.instanceID(known) == cached.instanceID(known) {
		return seen, err
	}
	return seen.withPods(ctx, r.env.Client, seen.instanceID(known))
}

// withNode reads the CNINode and then the Node, so that the Node is no older than the CNINode's owner.
func (s snapshot) withNode(ctx context.Context, from client.Reader) (_ snapshot, err error) {
	key := client.ObjectKey{Name: s.name}
	s.cniNode, err = reconciler.Find[v1alpha1.CNINode](ctx, from, key)
	if err != nil {
		return s, err
	}
	s.node, err = reconciler.Find[corev1.Node](ctx, from, key)
	if !cluster.Exists(s.node) {
		s.node = nil
	}
	return s, err
}

// withPods reads the settings, the instance's other Nodes and the pods.
func (s snapshot) withPods(ctx context.Context, cache client.Reader, instanceID string) (_ snapshot, err error) {
	s.config, err = config.Read(ctx, cache)
	if err != nil {
		return s, err
	}
	nodes, err := cluster.NodesOfInstance(ctx, cache, instanceID)
	if err != nil {
		return s, err
	}
	s.duplicates = slices.DeleteFunc(nodes, func(node *corev1.Node) bool { return node.Name == s.name })
	s.pods, err = cluster.ListPods(ctx, cache, s.name, s.duplicates)
	return s, err
}

// observeENIConfig follows the node's ENIConfig, if the node names one. After an error, no
// new interface may be created, because it would be in the wrong network.
func (a instanceApplier) observeENIConfig(ctx context.Context, cniSpec v1alpha1.CNINodeSpec) error {
	feature, listed := cniSpec.Feature(v1alpha1.CustomNetworking)
	label, labelled := a.seen.node.Labels[vpc.ENIConfigLabel]
	name := cmp.Or(label, feature)
	if !listed && !labelled {
		a.instance.CustomNetwork = ec2client.Placement{}
		return nil
	} else if name == "" {
		return engine.Stalled(reasonNoConfigName, fmt.Errorf(
			"the node asks for custom networking, but names no ENIConfig; set its label %s, or ENI_CONFIG_LABEL_DEF in the CNI", vpc.ENIConfigLabel))
	}
	found, err := reconciler.Find[eniconfig.ENIConfig](ctx, a.env.Client, client.ObjectKey{Name: name})
	switch {
	case err != nil:
		return err
	case found == nil:
		return engine.Stalled(reasonNoConfig, fmt.Errorf("there is no ENIConfig %s, which the node names; create it", name))
	case found.Spec.Subnet != "":
		a.instance.CustomNetwork = ec2client.Placement{Subnet: found.Spec.Subnet, Groups: sets.List(sets.New(found.Spec.SecurityGroups...))}
	}
	return nil
}

// observeInstance reads EC2 if that is due: at once if a pod or the Node's capacity waits for it, and otherwise in a batch.
func (a instanceApplier) observeInstance(ctx context.Context) {
	if !a.tasks.reached(a.instance.ReadDue, a.now()) {
		return
	}
	a.tasks.run(task{reason: reasonReadFailed}, a.seen.node, func() error {
		if _, advertised := a.seen.node.Status.Capacity[a.instance.Resource()]; !advertised || a.seen.pods.AnyWaiting() {
			return a.readInstance(ctx)
		}
		request := resyncRequest{resyncKey{a.seen.name, a.instance.ID}, a.seen.node.Labels[corev1.LabelTopologyZone]}
		result := a.resyncer.result(request, a.instance.ReadDue)
		if result == nil {
			return errReadQueued
		} else if result.Err != nil {
			return result.Err
		}
		return a.mergeRead(result.Instance)
	})
}

func (a instanceApplier) readInstance(ctx context.Context) error {
	read, err := a.ec2.ReadInstance(ctx, a.instance.ID)
	if err == nil && read.Trunk == nil && read.Primary != nil && !a.instance.Windows && a.instance.LastRead == nil {
		read.Branches, _, err = a.ec2.LeftBehind(ctx, a.instance.ID) // An earlier trunk may have left branches.
	}
	if err != nil {
		return err
	}
	a.instance.Dirty = false
	return a.mergeRead(read)
}

// readIfDirty comes before each write that has no client token, in case a failed attempt took effect.
func (a instanceApplier) readIfDirty(ctx context.Context) error {
	if !a.instance.Dirty {
		return nil
	}
	return a.readInstance(ctx)
}

func (a instanceApplier) mergeRead(read ec2client.Instance) error {
	err := a.instance.ObserveEC2(a.env, read, a.seen.pods)
	if !isFailure(err) {
		a.tasks.requeueBy(a.instance.ReadDue)
	}
	return err
}

// observeLivePods lists the node's pods from the API server if the cache disagrees with a [state.Claim],
// which records the pod that a branch or an address is for.
func (a instanceApplier) observeLivePods(ctx context.Context) {
	due, needed := a.instance.NextPodList(a.seen.pods)
	if !needed || !a.tasks.reached(due, a.now()) {
		return
	}
	a.tasks.run(task{reasonReadFailed, "pods"}, a.seen.eventTarget(), func() error {
		live, err := cluster.ListPods(ctx, a.env.Live, a.seen.name, a.seen.duplicates)
		if err != nil {
			return err
		}
		a.instance.ObserveLivePods(live, a.seen.pods, a.now())
		due, _ = a.instance.NextPodList(a.seen.pods)
		a.tasks.requeueBy(due)
		return nil
	})
}
