package neg

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const surveyInterval = 2 * time.Minute

// A surveyor lists the project's NEGs, for those of ours that no Service mentions
// and for changes made outside. It decides nothing: it wakes their keys.
type surveyor struct{ *shared }

func surveyKey() reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Name: "project"}}
}

func (s surveyor) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	due, unloaded := s.adoptions.resync(ctx)
	due = append(due, s.adoptions.keys()...)
	listed, unlisted := s.list(ctx)
	if unlisted == nil {
		due = append(due, s.board.contradict(listed)...)
	}
	for key, m := range listed.marks {
		if s.board.fact(key).stage != unknown {
			continue
		}
		if owner, shown := m.owner(key.name, s.opts); shown {
			if entry, _ := s.adoptions.entry(key); entry.isTakeoverOf(key.name, m, s.opts) {
				owner = entry.owner
			}
			s.board.sight(key, owner)
			due = append(due, key)
		}
	}
	slices.SortFunc(due, negKey.compare)
	for _, key := range slices.Compact(due) {
		s.env.Enqueue(zonalQueue, key.request())
	}
	s.wake(s.board.endSurvey())
	if err := errors.Join(unloaded, unlisted); err != nil {
		return reconcile.Result{}, err
	}
	return reconciler.PollAfter(surveyInterval), nil
}

// A listing has the NEGs of all zones that answer.
type listing struct {
	marks       map[negKey]mark
	unreachable sets.Set[string]
}

func (s surveyor) list(ctx context.Context) (listing, error) {
	listed := listing{map[negKey]mark{}, sets.New[string]()}
	for token := (*string)(nil); ; {
		page, err := compute.Call(ctx, s.Account, compute.AggregatedList, s.Compute.AggregatedList,
			&computepb.AggregatedListNetworkEndpointGroupsRequest{Project: s.opts.Project, PageToken: token})
		if err != nil {
			return listed, fmt.Errorf("listing the NEGs of project %s: %w", s.opts.Project, err)
		}
		for scope, items := range page.GetItems() {
			if zone, zonal := strings.CutPrefix(scope, "zones/"); zonal {
				for _, n := range items.GetNetworkEndpointGroups() {
					listed.marks[negKey{zone, n.GetName()}] = markOf(n)
				}
			}
		}
		for _, scope := range page.GetUnreachables() {
			listed.unreachable.Insert(path.Base(scope))
		}
		if token = page.NextPageToken; page.GetNextPageToken() == "" {
			return listed, nil
		}
	}
}
