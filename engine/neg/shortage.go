package neg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// shortage describes the Service's ports whose NEGs have been emptied in all zones, or else a NEG that waits
// for healthy endpoints. It is not known until each NEG has been looked at.
func shortage(in intent, facts dossier) (found warning, known bool) {
	empty, used := map[string]bool{}, map[string]bool{}
	for _, key := range in.wanted() {
		f := facts[key]
		switch {
		case f.awaited() || f.owner == in.key() && !f.occupancy.Known && !f.troubled():
			return warning{}, false
		case f.stage == absent || f.stage == creating || f.exists() && f.owner != in.key():
			continue // It holds none of the Service's endpoints.
		case f.occupancy.Wait != "" && found == warning{}:
			found = warning{membership.ReasonAwaitingReplacement, key.String() + ": " + f.occupancy.Wait}
		}
		wasEmptied := reportedEmpty(in, key.name)
		othersEmpty, seen := empty[key.name]
		// A zone that cannot be read changes nothing.
		empty[key.name] = (f.occupancy.Empty || !f.occupancy.Known && wasEmptied) && (othersEmpty || !seen)
		used[key.name] = used[key.name] || f.occupancy.Used || wasEmptied
	}
	emptied := slices.DeleteFunc(slices.Sorted(maps.Keys(empty)), func(name string) bool { return !empty[name] || !used[name] })
	if len(emptied) == 0 {
		return found, true
	}
	return warning{membership.ReasonNoTargets, fmt.Sprintf(
		"NEG %s had endpoints, and has none left in any zone; unless that is intended, check the Service's selector and pods", strings.Join(emptied, " and "))}, true
}

// reportedEmpty reports whether the Service's condition says that the NEGs of a name once had endpoints. That is how a new process knows.
func reportedEmpty(in intent, name string) bool {
	reported := meta.FindStatusCondition(in.service.Status.Conditions, hybridneg.ConditionHealthyTargets)
	return reported != nil && reported.Reason == membership.ReasonNoTargets && slices.Contains(strings.Fields(reported.Message), name)
}

// reportShortage keeps the Service's condition equal to a warning, which may be empty.
func (s *services) reportShortage(ctx context.Context, m *serviceMemory, cached *corev1.Service, short warning) error {
	var problem error
	if short != (warning{}) {
		problem = engine.Stalled(string(short.reason), errors.New(short.message))
	}
	conditions := slices.Clone(cached.Status.Conditions)
	if !membership.SetProblemCondition(s.env, &conditions, hybridneg.ConditionHealthyTargets, cached.Generation, problem) {
		return nil
	}
	service := cached.DeepCopy()
	service.Status.Conditions = conditions
	if err := s.env.Client.Status().Patch(ctx, service, reconciler.LockedPatch(cached)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("updating the conditions of Service %s: %w", client.ObjectKeyFromObject(cached), err)
	}
	m.replaced = cached.ResourceVersion
	return nil
}
