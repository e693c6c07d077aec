package neg

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// services keeps each Service's finalizer and status, and emits its warnings.
type services struct {
	*shared
	passes *engine.Passes
	reconciler.States[serviceMemory]
}

type serviceMemory struct {
	uid types.UID
	herald
	logged []string
	// refused reports the last pass's write, if that failed.
	refused []warning
	// replaced is the version that our last patch replaced. A cache that still shows it is behind.
	replaced string
}

func newServices(s *shared) *services { return &services{shared: s, passes: s.env.Passes(Name)} }

func (s *services) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	failed := true // It stays so after a panic.
	defer func() { s.passes.Record(req, failed) }()
	again, err := s.pass(ctx, req)
	if failed = err != nil && !apierrors.IsConflict(err); failed {
		s.env.Log.Error(err, "retrying", "service", req.String())
	}
	if err != nil {
		again = reconciler.Sooner(again, min(max(s.opts.RetryDelay, time.Second), engine.MaxBackoff))
	}
	return reconciler.PollAfter(again), nil
}

func (s *services) pass(ctx context.Context, req reconcile.Request) (time.Duration, error) {
	in, err := s.cached.intent(ctx, req.NamespacedName)
	if in.service == nil {
		s.Forget(req)
		return 0, err
	}
	m := s.Get(req)
	if m.uid != in.service.UID {
		*m = serviceMemory{uid: in.service.UID}
	}
	for _, note := range in.notes {
		if !slices.Contains(m.logged, note) {
			s.env.Log.Info(note, "service", req.String())
		}
	}
	m.logged = in.notes

	surveying := in.held() && len(in.wanted()) == 0 && s.board.awaitSurvey(in.key()) // Asked first, so that the facts hold what it found.
	facts := s.board.dossier(in.key(), in.keys())
	takingOver, err := s.hideReleased(ctx, in, facts)
	if err != nil {
		return 0, err
	}
	for _, key := range facts.keys() {
		if s.opts.awaitsAdoption(in, key, facts[key]) {
			facts[key] = fact{}
		}
		if facts[key] == (fact{}) {
			s.env.Enqueue(zonalQueue, key.request())
		}
	}
	short, known := shortage(in, facts)
	standing := append(s.opts.warnings(in, facts), m.refused...)
	if short != (warning{}) {
		standing = append(standing, short)
	}
	again := reconciler.Sooner(m.warn(s.shared, in.service, standing), membership.MaxDriftInterval)
	if takingOver {
		again = reconciler.Sooner(again, obstaclePoll) // No event tells if the owner asks for the NEG again.
	}
	var unreported error
	if known && m.replaced != in.service.ResourceVersion {
		unreported = s.reportShortage(ctx, m, in.service, short)
	}
	if m.replaced == in.service.ResourceVersion {
		return again, nil
	}
	deadline, err := s.mark(ctx, m, in, facts, surveying)
	err = cmp.Or(err, unreported)
	if m.refused = nil; err != nil && !apierrors.IsConflict(err) {
		m.refused = []warning{warningOf(err)}
	}
	return reconciler.Sooner(again, deadline), err
}

// hideReleased replaces the facts on the NEGs that a Service is about to take over with those of NEGs
// not yet read. Its status then waits for all zones, and it is warned only if the takeover fails.
func (s *services) hideReleased(ctx context.Context, in intent, facts dossier) (found bool, err error) {
	for _, key := range in.wanted() {
		f := facts[key]
		if f.owner == in.key() || f.owner.Namespace != in.key().Namespace {
			continue
		}
		owner, err := s.cached.intent(ctx, f.owner)
		if err != nil {
			return false, err
		}
		if !owner.releases(key) {
			continue
		}
		found = true
		if f.inUse {
			f.trouble = warning{} // It will not be deleted.
		}
		facts[key] = fact{trouble: f.trouble}
	}
	return found, nil
}

// mark brings the finalizer and the status into line with the facts. It returns the time left to a deletion's limit, or 0.
func (s *services) mark(ctx context.Context, m *serviceMemory, in intent, facts dossier, surveying bool) (left time.Duration, err error) {
	next, hold := nextStatus(in, facts), len(in.wanted()) > 0 || in.held() && (surveying || lingering(in, facts))
	rewrite := !unsettled(in, facts)
	proof := next
	if in.deleting() && s.opts.DeletionLimit > 0 {
		left = max(s.until(in.service.DeletionTimestamp.Add(s.opts.DeletionLimit)), 0)
		hold = hold && left > 0
	}
	if in.deleting() && !hold {
		proof = status{}
	} else if !rewrite {
		proof = in.status
	}
	if err := s.keepProof(ctx, in, facts, proof); err != nil {
		return left, err
	}
	err = s.write(ctx, m, in.service, func(service *corev1.Service) {
		if rewrite {
			setStatus(service, in.status, next)
		}
		if hold {
			controllerutil.AddFinalizer(service, hybridneg.Finalizer)
		} else {
			controllerutil.RemoveFinalizer(service, hybridneg.Finalizer)
		}
	})
	if err == nil && in.deleting() && in.held() && !hold {
		s.warnOfLeftovers(in, facts)
	}
	return left, err
}

// warnOfLeftovers names the NEGs that outlive a Service. It is the last event that can tell of them.
func (s *services) warnOfLeftovers(in intent, facts dossier) {
	var leftovers []string
	for _, key := range facts.keys() {
		if f := facts[key]; f.owner == in.key() || f.stage == unknown && f.troubled() {
			leftovers = append(leftovers, key.String())
		}
	}
	if len(leftovers) == 0 {
		return
	}
	s.events.Event(in.service, corev1.EventTypeWarning, string(reasonSyncFailed), engine.Clip(fmt.Sprintf(
		"The Service is deleted before its NEGs. They will be deleted once no backend service uses them and Compute allows it, unless the Service is made again: %s",
		strings.Join(leftovers, ", "))))
}

// keepProof records the adopted NEGs that will outlive the status which names them.
func (s *services) keepProof(ctx context.Context, in intent, facts dossier, next status) error {
	keys := orphaned(in, facts, next)
	if err := s.adoptions.record(ctx, in.key(), keys); err != nil {
		return err
	}
	for _, key := range keys {
		if s.board.fact(key) != facts[key] {
			s.env.Enqueue(zonalQueue, key.request()) // It may have gone meanwhile, and its record must then go too.
		}
	}
	return nil
}

func setStatus(service *corev1.Service, old, next status) {
	switch {
	case len(next.Names) == 0:
		delete(service.Annotations, hybridneg.StatusAnnotation)
	case !next.equal(old):
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, hybridneg.StatusAnnotation, next.String())
	}
}

// write patches what edit changes, if anything, unless the Service has changed since it was read.
func (s *services) write(ctx context.Context, m *serviceMemory, cached *corev1.Service, edit func(*corev1.Service)) error {
	service := cached.DeepCopy()
	if edit(service); !marksDiffer(cached, service) {
		return nil
	}
	if err := s.env.Client.Patch(ctx, service, reconciler.LockedPatch(cached)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("updating Service %s: %w", client.ObjectKeyFromObject(cached), err)
	}
	m.replaced = cached.ResourceVersion
	return nil
}

// marksDiffer reports whether the finalizer or either annotation differs.
func marksDiffer(a, b *corev1.Service) bool {
	differs := func(key string) bool {
		x, inA := a.Annotations[key]
		y, inB := b.Annotations[key]
		return x != y || inA != inB
	}
	return differs(hybridneg.ConfigAnnotation) || differs(hybridneg.StatusAnnotation) ||
		controllerutil.ContainsFinalizer(a, hybridneg.Finalizer) != controllerutil.ContainsFinalizer(b, hybridneg.Finalizer)
}
