package neg

import (
	"context"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// unchecked takes endpoints that have long shown no health, and returns those whose pods no check will
// report on, in this NEG or any other. A pod has one gate, so a NEG that nothing checks must not open it for one that is checked.
func (r *remote) unchecked(ctx context.Context, overdue []membership.Member) []membership.Member {
	if r.env.Clock.Now().Before(r.checks.askAgainAt) {
		return nil
	}
	found, err := r.findUnchecked(ctx, overdue)
	if err != nil {
		r.env.Log.Error(err, "asking whether pods are checked; their gates stay closed", "zone", r.key.zone, "neg", r.key.name)
	}
	if len(found) < len(overdue) {
		r.checks.askAgainAt = r.env.Clock.Now().Add(siblingPoll)
	}
	return found
}

func (r *remote) findUnchecked(ctx context.Context, overdue []membership.Member) ([]membership.Member, error) {
	// A zone's first endpoint has no neighbour to go by, so the Service's other NEGs count too.
	owner := r.board.fact(r.key).owner
	siblings := r.board.dossier(owner, keysOf([]string{r.key.name}, r.opts.Zones)).mayBelongTo(owner)
	showing := map[negKey]bool{r.key: false}
	if shown, err := r.anyShowsHealth(ctx, siblings, showing); shown || err != nil {
		return nil, err
	}

	// An open gate is final, so a cache that lacks a Service must not decide.
	services, err := r.live.fronts(ctx, owner.Namespace)
	if err != nil {
		return nil, err
	}
	pods := make([]*corev1.Pod, len(overdue))
	for i, m := range overdue {
		pods[i] = r.checks.awaited[m]
	}
	negs, err := r.negsOfPods(ctx, services, pods)
	if err != nil {
		return nil, err
	}
	backends, err := r.listBackendServices(ctx)
	if err != nil {
		return nil, err
	}

	var found []membership.Member
	for _, m := range slices.SortedFunc(slices.Values(overdue), membership.Member.Compare) {
		pod := r.checks.awaited[m]
		keys := negs[client.ObjectKeyFromObject(pod)]
		if inNEGsOfGKE(services, pod) || slices.ContainsFunc(keys, backends.showHealthIn) {
			continue
		}
		shown, err := r.anyShowsHealth(ctx, keys, showing)
		if err != nil {
			return nil, err
		}
		if !shown {
			found = append(found, m)
		}
	}
	return found, nil
}

// mayBelongTo leaves out the NEGs that are known to be absent, or another's.
func (d dossier) mayBelongTo(service types.NamespacedName) []negKey {
	return slices.DeleteFunc(d.keys(), func(key negKey) bool {
		f := d[key]
		return f.stage == absent || f.exists() && f.owner != service
	})
}

// anyShowsHealth reads those of the NEGs that showing lacks, and adds them to it.
func (s *shared) anyShowsHealth(ctx context.Context, keys []negKey, showing map[negKey]bool) (bool, error) {
	for _, key := range keys {
		if _, read := showing[key]; !read {
			listed, err := s.listEndpoints(ctx, key)
			if err != nil && compute.Status(err) != http.StatusNotFound {
				return false, err
			}
			showing[key] = showsHealth(listed)
		}
		if showing[key] {
			return true, nil
		}
	}
	return false, nil
}

// negsOfPods returns, at least for the pods given, the NEGs in all zones of each port that leads to them.
func (s *shared) negsOfPods(ctx context.Context, services []corev1.Service, pods []*corev1.Pod) (map[types.NamespacedName][]negKey, error) {
	negs := map[types.NamespacedName][]negKey{}
	for i := range services {
		service := &services[i]
		in := s.opts.intentOf(service)
		mayLead := len(service.Spec.Selector) == 0 || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return reconciler.Selects(service, pod) })
		if in.deleting() || !mayLead {
			continue
		}
		owned := s.board.dossier(in.key(), in.wanted()).mayBelongTo(in.key())
		for _, port := range slices.Sorted(maps.Keys(in.ports)) {
			endpoints, err := s.live.endpoints(ctx, in, port)
			if err != nil {
				return nil, err
			}
			keys := slices.DeleteFunc(slices.Clone(owned), func(key negKey) bool { return key.name != in.ports[port] })
			for _, e := range endpoints {
				negs[e.Pod] = append(negs[e.Pod], keys...)
			}
		}
	}
	return negs, nil
}

// inNEGsOfGKE reports whether GKE's controller serves a pod too, and so will open its gate. It goes
// by GKE's status, since a manifest can bring the request to a cluster where nothing heeds it.
func inNEGsOfGKE(services []corev1.Service, pod *corev1.Pod) bool {
	return slices.ContainsFunc(services, func(service corev1.Service) bool {
		return askedOfGKE(&service) && service.Annotations[hybridneg.GKEStatusAnnotation] != "" && reconciler.Selects(&service, pod)
	})
}
