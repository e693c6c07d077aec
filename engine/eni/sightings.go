package eni

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// maxSightings keeps the record well within the size of a ConfigMap.
const maxSightings = 10_000

// sightings keeps the strays' ages across restarts, in a ConfigMap from ids to RFC 3339 times.
type sightings struct {
	env engine.Env
	off bool
	// inDoubtUntil is when an earlier process's write can no longer land.
	inDoubtUntil time.Time
	inherited    bool
	// empty is set while the record is known to hold nothing.
	empty bool
}

func (s *sightings) read(ctx context.Context) (*corev1.ConfigMap, error) {
	stored, err := reconciler.Find[corev1.ConfigMap](ctx, s.env.Live, systemKey(vpc.SweepConfigMap))
	if err != nil {
		return nil, fmt.Errorf("reading the sweep's record: %w", err)
	}
	return stored, nil
}

// inherit adds what an earlier process has recorded, once.
func (s *sightings) inherit(ctx context.Context, since map[string]time.Time) error {
	if s.off || s.inherited {
		return nil
	}
	stored, err := s.read(ctx)
	if s.inherited = err == nil; stored != nil {
		for id, text := range stored.Data {
			if at, err := time.Parse(time.RFC3339, text); err == nil && at.Before(s.env.Clock.Now()) {
				since[id] = at
			}
		}
	}
	return err
}

func (s *sightings) save(ctx context.Context, since map[string]time.Time) error {
	if s.off || s.empty && len(since) == 0 {
		return nil
	}
	data := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(since))[:min(len(since), maxSightings)] {
		data[id] = since[id].Add(time.Second - 1).UTC().Format(time.RFC3339) // Rounded up, so that none goes early.
	}
	s.empty = false
	began := s.env.Clock.Now()
	stored, err := s.read(ctx)
	switch key := systemKey(vpc.SweepConfigMap); {
	case err != nil:
		return err
	case stored == nil && len(data) > 0:
		err = s.env.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Data: data})
	case stored != nil && !maps.Equal(stored.Data, data):
		stored = stored.DeepCopy()
		stored.Data = data
		err = s.env.Client.Update(ctx, stored)
	}
	if err != nil {
		return fmt.Errorf("writing the sweep's record: %w", err)
	}
	s.empty = len(data) == 0 && began.After(s.inDoubtUntil)
	return nil
}
