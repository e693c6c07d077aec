package eni

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// This file is for when names and instances do not pair up: an instance has
// registered under a second name, or a name has passed to another instance.

const byInstance = "instance"

// nodesOn lists the cached Nodes of an instance, in no order.
func nodesOn(ctx context.Context, cache client.Reader, instance string) (found []*corev1.Node, err error) {
	if instance == "" {
		return nil, nil
	}
	var nodes corev1.NodeList
	err = cache.List(ctx, &nodes, client.MatchingFields{byInstance: instance}, client.UnsafeDisableDeepCopy)
	for i := range nodes.Items {
		if present(&nodes.Items[i]) {
			found = append(found, &nodes.Items[i])
		}
	}
	return found, err
}

func ready(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// ownerAmong returns the one Node under which an instance is served: a ready one, and of those the newest.
func ownerAmong(node *corev1.Node, twins []*corev1.Node) *corev1.Node {
	rank := map[bool]int{true: 1}
	return slices.MaxFunc(append(slices.Clip(twins), node), func(a, b *corev1.Node) int {
		return cmp.Or(rank[ready(a)]-rank[ready(b)], a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

func formerInstances(node *corev1.Node) (ids []string) {
	for key := range node.Annotations {
		if id, marks := strings.CutPrefix(key, vpc.FormerInstancePrefix); marks && id != "" {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func formerKey(node, instance string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: instance, Name: node}}
}

// succeed hands the name's earlier instance to a key of its own, so that its
// clean-up holds nothing up here. The Node records it in the place of the CNINode.
func (p *pass) succeed(ctx context.Context) error {
	former, pending := "", formerInstances(p.node)
	if p.estate != nil && p.instanceID != instanceOf(p.node) && !p.windows {
		former = p.instanceID
	} else if p.cni != nil && held(p.cni) && !belongs(p.cni, p.node) && osOf(p.cni.Labels) != corev1.Windows {
		former = p.cni.Spec.Tags[vpc.InstanceTag]
	}
	if key := vpc.FormerInstancePrefix + former; len(validation.IsQualifiedName(key)) == 0 {
		if !slices.Contains(pending, former) {
			if err := p.annotateNode(ctx, key, new("")); err != nil {
				p.events.Event(p.node, corev1.EventTypeWarning, reasonUpdateFailed, err.Error())
				return err
			}
			pending = append(pending, former)
		}
		if estate := p.estate; estate != nil && estate.instanceID == former {
			p.abandon()
			p.records.LoadOrStore(formerKey(p.name, former), &record{agenda: newAgenda(), estate: estate})
		}
	}
	for _, instance := range pending {
		p.env.Enqueue(Name, formerKey(p.name, instance))
	}
	return nil
}

// runFormer cleans up after an instance whose name another has now.
func (p *pass) runFormer(ctx context.Context, instance string) (err error) {
	if p.node, err = reconciler.Find[corev1.Node](ctx, p.env.Live, client.ObjectKey{Name: p.name}); err != nil {
		return err
	}
	key := vpc.FormerInstancePrefix + instance
	recorded := p.node != nil && metav1.HasAnnotation(p.node.ObjectMeta, key)
	if p.node != nil && instanceOf(p.node) == instance { // It is back.
		p.abandon()
	} else if recorded && p.estate == nil {
		p.estate = newEstate(instance, false, p.started.Add(consistency.RequestLanding))
	}
	if err := p.readSurroundings(ctx, instance); err != nil || p.estate != nil && !p.clear(ctx) {
		return err
	}
	if !recorded || p.try(chore{reason: reasonUpdateFailed}, p.node, func() error { return p.annotateNode(ctx, key, nil) }) {
		p.abandon()
	}
	return nil
}
