// Package shared has what all work queues of the Lattice controller use:
// their dependencies, their polling intervals, and helpers for writes and watches.
package shared

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/cluster"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// The longest delays between polls.
const (
	// TransitionPoll is for a change that is in progress.
	TransitionPoll = 10 * time.Second
	// BlockedPoll is for a wait that only someone else can end.
	BlockedPoll = time.Minute
)

// ErrStaleCache says that the API server has contradicted the cache. The key is retried later, and does not count as failing.
var ErrStaleCache = errors.New("the cache is behind the API server")

// Deps are the dependencies of a reconciler. Cached reads from the informers, and Live from the API server.
// Inventory is the in-memory record of Lattice's resources.
type Deps struct {
	Env          engine.Env
	Opts         model.Options
	Cached, Live cluster.Reader
	API          *api.Client
	Inventory    *inventory.Inventory
}

// Reconciler is [reconciler.New] for a function that may return [ErrStaleCache].
func (d *Deps) Reconciler(queueName string, fn reconciler.Func) reconcile.Reconciler {
	var backoffs reconciler.States[reconciler.Backoff]
	return reconciler.New(d.Env, queueName, func(ctx context.Context, key reconcile.Request) (reconciler.Outcome, error) {
		outcome, err := fn(ctx, key)
		if errors.Is(err, ErrStaleCache) {
			return After(backoffs.Get(key).AfterStaleCache(d.Env.Clock.Now())), nil
		}
		backoffs.Forget(key)
		if err != nil {
			return reconciler.Outcome{}, err
		}
		return outcome, nil
	})
}

// Confirm returns [ErrStaleCache] unless live reads give the same desired state as the cache gave. It comes before
// every change, because what a cache lacks may exist, and a new process can get an older cache than the last process had.
func Confirm[K, O, D any](ctx context.Context, d *Deps, read func(context.Context, cluster.Reader, K) (O, D, error), key K, cached D) error {
	_, live, err := read(ctx, d.Live, key)
	if err == nil && !reflect.DeepEqual(live, cached) {
		return ErrStaleCache
	}
	return err
}

// After is the outcome of a key that is to be polled after a delay.
func After(delay time.Duration) reconciler.Outcome {
	return reconciler.Outcome{Result: reconciler.PollAfter(delay)}
}

// A Poll is the backoff of a key that is waiting. Setting it to the zero value starts it over.
type Poll struct {
	backoff reconciler.Backoff
	// Last is the last delay.
	Last time.Duration
}

// Next returns a delay that doubles up to a limit.
func (p *Poll) Next(limit time.Duration) time.Duration {
	p.Last = p.backoff.Next(time.Time{}, 250*time.Millisecond, limit) // The work queue keeps the time.
	return p.Last
}

// DriftInterval returns the most time between reads of a resource that has no change pending.
func (d *Deps) DriftInterval() time.Duration {
	return min(cmp.Or(d.Opts.DriftInterval, membership.MaxDriftInterval), membership.MaxDriftInterval)
}

// NextDriftCheck returns a little less than [Deps.DriftInterval], with jitter to spread the reads.
func (d *Deps) NextDriftCheck() time.Duration {
	return d.Env.Jitter(d.DriftInterval()*16/20, d.DriftInterval()*19/20)
}

// Patch writes what edit changes, if anything. It returns [ErrStaleCache] if the object has changed since it was read.
func (d *Deps) Patch(ctx context.Context, object client.Object, edit func()) error {
	return patch(object, edit, func(p client.Patch) error { return d.Env.Client.Patch(ctx, object, p) })
}

// PatchStatus is [Deps.Patch] for the status.
func (d *Deps) PatchStatus(ctx context.Context, object client.Object, edit func()) error {
	return patch(object, edit, func(p client.Patch) error { return d.Env.Client.Status().Patch(ctx, object, p) })
}

func patch(object client.Object, edit func(), send func(client.Patch) error) error {
	before := object.DeepCopyObject().(client.Object)
	edit()
	if reflect.DeepEqual(before, object) || equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	err := send(reconciler.LockedPatch(before))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ErrStaleCache
	}
	return err
}

// SetFinalizer adds or removes a finalizer. It adds none to an object that is being deleted, which the API server would refuse.
func (d *Deps) SetFinalizer(ctx context.Context, object client.Object, finalizer string, present bool) error {
	if controllerutil.ContainsFinalizer(object, finalizer) == present || present && object.GetDeletionTimestamp() != nil {
		return nil
	}
	return d.Patch(ctx, object, func() {
		if !controllerutil.RemoveFinalizer(object, finalizer) {
			controllerutil.AddFinalizer(object, finalizer)
		}
	})
}

// Annotate sets an annotation, or removes it if the value is "".
func Annotate(object client.Object, name, value string) {
	annotations := object.GetAnnotations()
	if value == "" {
		delete(annotations, name)
	} else {
		annotations = labels.Merge(annotations, labels.Set{name: value})
	}
	object.SetAnnotations(annotations)
}

// Condition returns a condition for an object's generation. It is false for a problem.
// Otherwise it is true, with its type as its reason, and with the message.
func Condition[T ~string](object client.Object, kind T, problem *model.Problem, message string) metav1.Condition {
	c := metav1.Condition{Type: string(kind), Status: metav1.ConditionTrue, Reason: string(kind), Message: engine.Clip(message), ObservedGeneration: object.GetGeneration()}
	if problem != nil {
		c.Status = metav1.ConditionFalse
		c.Reason = problem.Reason
		c.Message = engine.Clip(problem.Message)
	}
	return c
}

// WatchEdits is [reconciler.Watch] without the updates that change only the status, the labels or the finalizers.
func WatchEdits(object client.Object, keys handler.MapFunc) engine.Watch {
	return reconciler.Watch(object, keys, reconciler.OnUpdate(Edited))
}

// Edited reports whether an object's spec or annotations have changed, or its deletion has begun.
func Edited(old, object client.Object) bool {
	return old.GetGeneration() != object.GetGeneration() || !maps.Equal(old.GetAnnotations(), object.GetAnnotations()) ||
		!old.GetDeletionTimestamp().Equal(object.GetDeletionTimestamp())
}

// Relabelled reports whether an object's labels have changed.
func Relabelled(old, object client.Object) bool {
	return !maps.Equal(old.GetLabels(), object.GetLabels())
}

// LogWatchError logs an error, if any, of a function that maps an event to keys.
func (d *Deps) LogWatchError(err error) {
	if err != nil {
		d.Env.Log.Error(err, "mapping an event to keys; their timers will cover for it")
	}
}

// MapTo maps a changed object to those cached objects of a kind that it concerns.
func MapTo[T client.Object](d *Deps, kind client.ObjectList, concerns func(changed client.Object, candidate T) bool) handler.MapFunc {
	return func(ctx context.Context, changed client.Object) (keys []reconcile.Request) {
		all, err := cluster.List[T](ctx, d.Cached, kind, client.UnsafeDisableDeepCopy)
		d.LogWatchError(err)
		for _, candidate := range all {
			if concerns(changed, candidate) {
				keys = append(keys, reconciler.OwnKey(ctx, candidate)...)
			}
		}
		return keys
	}
}
