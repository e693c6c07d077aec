package leaks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// departedLifetime is how long an instance stays recorded, at least.
const departedLifetime = 24 * time.Hour

// departedStore maps the IDs of instances whose Nodes are gone to RFC 3339 times.
func departedStore(env engine.Env) reconciler.ConfigMap {
	return reconciler.ConfigMap{Env: env, Name: cluster.InKubeSystem(vpc.DepartedConfigMap)}
}

// RecordDeparted tells [Sweep] that an instance was in this cluster. A CNI that is not given
// its cluster's name tags an interface only with its instance. If that interface becomes
// available after the node's clean-up, nothing else shows that it is ours to delete.
//
// Old entries are dropped here and not on a timer, so that an idle cluster writes nothing.
// Entries that a CNI's interface still names are renewed.
func RecordDeparted(ctx context.Context, env engine.Env, ec2 *ec2client.Client, instanceID string) error {
	store := departedStore(env)
	stored, err := store.Read(ctx)
	if err != nil {
		return err
	}
	now := env.Clock.Now()
	entries := reconciler.DataOf(stored)
	if expired := expiredEntries(entries, now); len(expired) > 0 {
		remaining, err := ec2.Interfaces(ctx, ec2client.Tagged(vpc.InstanceTag, expired...), ec2client.Tagged(vpc.OwnerTag, vpc.OwnerCNI))
		if err != nil {
			return fmt.Errorf("listing the interfaces of departed instances: %w", err)
		}
		for _, id := range expired {
			delete(entries, id)
		}
		for _, i := range remaining {
			entries[i.Tags[vpc.InstanceTag]] = timestamp(now)
		}
	}
	entries[instanceID] = timestamp(now)
	return store.Merge(ctx, stored, entries)
}

// expiredEntries lists the instances that are too old or too many, oldest first, and no more than one EC2 filter takes.
func expiredEntries(entries map[string]string, now time.Time) (expired []string) {
	byAge := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(cmp.Compare(entries[a], entries[b]), cmp.Compare(a, b))
	})
	cutoff := timestamp(now.Add(-departedLifetime))
	for i, id := range byAge {
		if len(expired) < ec2client.MaxFilterValues && (entries[id] < cutoff || len(byAge)-i >= maxStoredEntries) {
			expired = append(expired, id)
		}
	}
	return expired
}
