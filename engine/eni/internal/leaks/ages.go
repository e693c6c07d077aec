package leaks

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// maxStoredEntries keeps a ConfigMap well within its size limit.
const maxStoredEntries = 10_000

// An ageStore persists, across restarts, the time at which each leaked interface was first seen available.
// Its ConfigMap maps interface IDs to RFC 3339 times. A dry run stores nothing.
type ageStore struct {
	configMap       reconciler.ConfigMap
	previousProcess consistency.LateRequests
	dryRun, loaded  bool
	// knownEmpty saves a read at each sweep while nothing is leaked.
	knownEmpty bool
}

func newAgeStore(env engine.Env, dryRun bool) *ageStore {
	s := &ageStore{configMap: reconciler.ConfigMap{Env: env, Name: cluster.InKubeSystem(vpc.SweepConfigMap)}, dryRun: dryRun}
	s.previousProcess.Add(env.Clock.Now())
	return s
}

// load adds the times that the previous process stored. It does nothing once it has succeeded.
func (s *ageStore) load(ctx context.Context, availableSince map[string]time.Time) error {
	if s.dryRun || s.loaded {
		return nil
	}
	stored, err := s.configMap.Read(ctx)
	s.loaded = err == nil
	for id, text := range reconciler.DataOf(stored) {
		if since, err := time.Parse(time.RFC3339, text); err == nil && since.Before(s.configMap.Env.Clock.Now()) {
			availableSince[id] = since
		}
	}
	return err
}

func (s *ageStore) save(ctx context.Context, availableSince map[string]time.Time) error {
	if s.dryRun || s.knownEmpty && len(availableSince) == 0 {
		return nil
	}
	data := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(availableSince))[:min(len(availableSince), maxStoredEntries)] {
		data[id] = timestamp(availableSince[id].Add(time.Second - 1)) // Rounded up, so that nothing is deleted early.
	}
	readAt := s.configMap.Env.Clock.Now()
	stored, err := s.configMap.Read(ctx)
	if err == nil {
		_, err = s.configMap.Write(ctx, stored, data)
	}
	s.knownEmpty = err == nil && len(data) == 0 && s.previousProcess.Settled(readAt)
	return err
}

// timestamp formats a time so that texts sort as the times do.
func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
