package eni

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const (
	// departedLifetime is how long an instance is recorded at least.
	departedLifetime = 24 * time.Hour
	// maxDeparted keeps the record well within the size of a ConfigMap.
	maxDeparted = 10_000
)

// departed is the record of the instances whose Nodes are gone, in a ConfigMap from ids
// to RFC 3339 times. A CNI that is not given its cluster's name tags an interface only
// with its instance. If that comes free after the node's clean-up, nothing else shows it to be ours.
type departed struct {
	env    engine.Env
	region *region
}

// read returns nil if there is no record yet.
func (d departed) read(ctx context.Context) (*corev1.ConfigMap, error) {
	stored, err := reconciler.Find[corev1.ConfigMap](ctx, d.env.Live, systemKey(vpc.DepartedConfigMap))
	return stored, doing("reading the record of departed instances", err)
}

// add also drops old entries, so a cluster at rest writes nothing. Its patch names
// only the entries that change, and so several nodes can be recorded at once.
func (d departed) add(ctx context.Context, instance string) error {
	const writing = "writing the record of departed instances"
	stored, err := d.read(ctx)
	if err != nil {
		return err
	}
	now := d.env.Clock.Now().UTC().Format(time.RFC3339)
	if stored == nil {
		key := systemKey(vpc.DepartedConfigMap)
		first := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Data: map[string]string{instance: now}}
		return doing(writing, d.env.Client.Create(ctx, first))
	}
	next := stored.DeepCopy()
	if next.Data == nil {
		next.Data = map[string]string{}
	}
	if err := d.prune(ctx, next.Data, now); err != nil {
		return err
	}
	next.Data[instance] = now
	return doing(writing, d.env.Client.Patch(ctx, next, client.MergeFrom(stored)))
}

// prune removes the oldest entries, but renews those that some interface still names.
func (d departed) prune(ctx context.Context, entries map[string]string, now string) error {
	byAge := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(cmp.Compare(entries[a], entries[b]), cmp.Compare(a, b))
	})
	cutoff := d.env.Clock.Now().Add(-departedLifetime).UTC().Format(time.RFC3339)
	var old []string
	for i, instance := range byAge {
		if len(old) < maxBatch && (entries[instance] < cutoff || len(byAge)-i >= maxDeparted) {
			old = append(old, instance)
		}
	}
	if len(old) == 0 {
		return nil
	}
	remaining, err := d.region.interfaces(ctx, filter("tag:"+vpc.InstanceTag, old...), filter("tag:"+vpc.OwnerTag, vpc.OwnerCNI))
	if err != nil {
		return doing("listing the interfaces of departed instances", err)
	}
	for _, instance := range old {
		delete(entries, instance)
	}
	for _, i := range remaining {
		entries[tag(i, vpc.InstanceTag)] = now
	}
	return nil
}
