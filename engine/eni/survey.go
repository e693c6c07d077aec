package eni

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/instances"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A sighting is what EC2 showed of one instance. It may be up to maxLag older than began.
type sighting struct {
	began time.Time
	// instance is the zero value if EC2 does not know it.
	instance       types.Instance
	primary, trunk *types.InstanceNetworkInterface
	branches       []types.NetworkInterface
}

// ended reports whether the instance will never run a pod again.
func (s sighting) ended() bool {
	state := s.instance.State
	return state == nil || state.Name == types.InstanceStateNameTerminated || state.Name == types.InstanceStateNameShuttingDown
}

// maxBatch is the most values that EC2 takes in a filter.
const maxBatch = 200

// survey reads one instance and its branches.
func (r *region) survey(ctx context.Context, began time.Time, id string) (map[string]*sighting, error) {
	seen, failed := r.surveyAll(ctx, began, []instances.Ref{{ID: id}})
	return seen, failed[id]
}

// surveyAll reads up to maxBatch instances and their branches, with the same two requests as one.
func (r *region) surveyAll(ctx context.Context, began time.Time, refs []instances.Ref) (seen map[string]*sighting, failed map[string]error) {
	read := r.instances.Read(ctx, refs)
	seen, failed = make(map[string]*sighting, len(refs)), read.Failed
	byTrunk := map[string]*sighting{}
	for _, ref := range refs {
		seen[ref.ID] = &sighting{began: began}
	}
	for _, instance := range read.Found {
		s := &sighting{began: began, instance: instance}
		seen[aws.ToString(instance.InstanceId)] = s
		for _, i := range instance.NetworkInterfaces {
			switch a := i.Attachment; {
			case a == nil || a.Status == types.AttachmentStatusDetached || a.Status == types.AttachmentStatusDetaching:
			case aws.ToString(i.InterfaceType) == string(types.NetworkInterfaceTypeTrunk):
				s.trunk, byTrunk[aws.ToString(i.NetworkInterfaceId)] = &i, s
			case aws.ToInt32(a.DeviceIndex) == 0 && aws.ToInt32(a.NetworkCardIndex) == 0:
				s.primary = &i
			}
		}
	}
	if len(byTrunk) == 0 {
		return seen, failed
	}
	branches, err := r.interfaces(ctx, filter("tag:"+vpc.TrunkTag, slices.Sorted(maps.Keys(byTrunk))...))
	for _, branch := range branches {
		if s := byTrunk[tag(branch, vpc.TrunkTag)]; s != nil {
			s.branches = append(s.branches, branch)
		}
	}
	if err != nil {
		for id := range read.Found {
			failed[id] = err
		}
	}
	return seen, failed
}

// surveyRest is the pause after a batch that was not full, in which the next one fills.
const surveyRest = 2 * time.Second

// A surveyor reads EC2 in batches, for the nodes on which nothing waits.
type surveyor struct {
	env    engine.Env
	region *region
	// restUntil belongs to the surveyor's own key.
	restUntil time.Time

	mu      sync.Mutex
	line    []errand
	reports map[errand]*report // Nil while it is in line or being read.
}

type errand struct{ node, instance string }

type report struct {
	*sighting
	err error
}

// ask returns a report that began no earlier than a time, or else orders one and
// returns nil. The node is woken when it is there.
func (s *surveyor) ask(e errand, earliest time.Time) *report {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, asked := s.reports[e]
	switch {
	case r != nil && !r.began.Before(earliest):
		delete(s.reports, e)
		return r
	case r != nil || !asked:
		s.reports[e], s.line = nil, append(s.line, e)
		s.env.Enqueue(surveyName, only())
	}
	return nil
}

func (s *surveyor) cancel(e errand) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.reports, e)
}

// take returns the next batch, unless that is short and the rest is not over.
func (s *surveyor) take(resting bool) (batch []errand, left int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !resting || len(s.line) >= maxBatch {
		n := min(len(s.line), maxBatch)
		batch, s.line = s.line[:n:n], s.line[n:]
	}
	return batch, len(s.line)
}

func (s *surveyor) deliver(e errand, r *report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, wanted := s.reports[e]; wanted {
		s.reports[e] = r
		s.env.Enqueue(Name, keyOf(e.node))
	}
}

// zoneOf returns "" for a Node that is gone.
func (s *surveyor) zoneOf(ctx context.Context, name string) string {
	node, _ := reconciler.Find[corev1.Node](ctx, s.env.Client, client.ObjectKey{Name: name})
	if node == nil {
		return ""
	}
	return node.Labels[corev1.LabelTopologyZone]
}

func (s *surveyor) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	began := s.env.Clock.Now()
	batch, left := s.take(began.Before(s.restUntil))
	if len(batch) == 0 && left > 0 {
		return reconcile.Result{RequeueAfter: s.restUntil.Sub(began)}, nil
	} else if len(batch) == 0 {
		return reconcile.Result{}, nil
	}
	refs := make([]instances.Ref, len(batch))
	for i, e := range batch {
		refs[i] = instances.Ref{ID: e.instance, Zone: s.zoneOf(ctx, e.node)}
	}
	seen, failed := s.region.surveyAll(ctx, began, refs)
	for _, e := range batch {
		if err := failed[e.instance]; err != nil { // Each node reports it, and asks again.
			s.deliver(e, &report{&sighting{began: began}, err})
		} else {
			s.deliver(e, &report{sighting: seen[e.instance]})
		}
	}
	if left > 0 {
		s.env.Enqueue(surveyName, key)
	} else {
		s.restUntil = s.env.Clock.Now().Add(surveyRest)
	}
	return reconcile.Result{}, nil
}
