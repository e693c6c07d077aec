package targetgroup

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// trackedTargetsLifetime is how long a ConfigMap is taken to be as we last saw it.
const trackedTargetsLifetime = time.Minute

type members = sets.Set[membership.Member]

// trackedTargets records which targets of a shared group are one binding's, in the ConfigMap
// that upstream uses. It is read live: a cache would hold every ConfigMap of the cluster.
type trackedTargets struct {
	env  engine.Env
	name client.ObjectKey
	// ours is what the ConfigMap lists, and what it is yet to.
	ours members
	// stored is nil if there is no ConfigMap, and listed until the first read. They are out of date while seenAt is zero.
	stored *corev1.ConfigMap
	listed members
	seenAt time.Time
	// landsBy is when neither an earlier process's request nor an unanswered creation of ours can still land.
	landsBy time.Time
}

func newTrackedTargets(env engine.Env, b *binding) *trackedTargets {
	return &trackedTargets{env: env, name: client.ObjectKey{Namespace: b.Namespace, Name: v1beta1.TargetsConfigMapFor(b.Name)}, ours: members{}}
}

// settleDelay returns how long to wait until a write that timed out can no longer take effect.
func (t *trackedTargets) settleDelay() time.Duration { return max(t.landsBy.Sub(t.env.Clock.Now()), 0) }

// refresh reads the ConfigMap unless that was done lately, and no such wait has ended since.
func (t *trackedTargets) refresh(ctx context.Context) error {
	began := t.env.Clock.Now()
	if overtaken := t.seenAt.Before(t.landsBy) && t.settleDelay() == 0; !overtaken && !t.seenAt.IsZero() && began.Sub(t.seenAt) < trackedTargetsLifetime {
		return nil
	}
	stored, err := reconciler.Find[corev1.ConfigMap](ctx, t.env.Live, t.name)
	if err != nil {
		return err
	}
	t.stored, t.listed, t.seenAt = stored, members{}, began
	if stored != nil {
		t.listed = parseTrackedTargets(stored.Data[v1beta1.TargetsKey])
	}
	t.ours = t.ours.Union(t.listed)
	return nil
}

// track records targets that are about to be registered.
func (t *trackedTargets) track(ctx context.Context, batch []membership.Member) error {
	return t.store(ctx, func() members { return t.ours.Clone().Insert(batch...) })
}

// store makes the ConfigMap list what next returns, given the targets as last read.
func (t *trackedTargets) store(ctx context.Context, next func() members) (err error) {
	for range 2 {
		if err := t.refresh(ctx); err != nil {
			return err
		}
		if err = t.write(ctx, next()); err == nil {
			return nil
		}
		if t.seenAt = (time.Time{}); !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsNotFound(err) {
			break
		}
	}
	return fmt.Errorf("recording the binding's targets in ConfigMap %s: %w", t.name, err)
}

func (t *trackedTargets) write(ctx context.Context, listed members) (err error) {
	if !listed.Equal(t.listed) {
		next := t.blank()
		if t.stored != nil {
			next = t.stored.DeepCopy()
		}
		if next.Data == nil {
			next.Data = map[string]string{}
		}
		if next.Data[v1beta1.TargetsKey] = formatTrackedTargets(listed); t.stored == nil {
			err = t.create(ctx, next)
		} else {
			err = t.env.Client.Update(ctx, next)
		}
		if err != nil {
			return err
		}
		t.stored, t.listed = next, listed.Clone()
	}
	t.ours = listed
	return nil
}

func (t *trackedTargets) create(ctx context.Context, first *corev1.ConfigMap) error {
	err := t.env.Client.Create(ctx, first)
	if reason := apierrors.ReasonForError(err); err != nil && (reason == metav1.StatusReasonUnknown || reason == metav1.StatusReasonTimeout) {
		t.landsBy = t.env.Clock.Now().Add(consistency.RequestLanding)
	}
	return err
}

func (t *trackedTargets) blank() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: t.name.Namespace, Name: t.name.Name}}
}

// discard deletes the ConfigMap as it was read, so that a request which lands late spares a newer one.
func (t *trackedTargets) discard(ctx context.Context) (err error) {
	for range 2 {
		if err := t.refresh(ctx); err != nil || t.stored == nil {
			return err
		}
		err = t.env.Client.Delete(ctx, t.blank(), client.Preconditions{UID: &t.stored.UID, ResourceVersion: &t.stored.ResourceVersion})
		if client.IgnoreNotFound(err) == nil {
			t.stored, t.listed, t.ours = nil, members{}, members{}
			return nil
		}
		if t.seenAt = (time.Time{}); !apierrors.IsConflict(err) {
			break
		}
	}
	return fmt.Errorf("deleting ConfigMap %s: %w", t.name, err)
}

func formatTrackedTargets(listed members) string {
	var items []string
	for _, m := range slices.SortedFunc(slices.Values(listed.UnsortedList()), membership.Member.Compare) {
		items = append(items, strings.TrimSuffix(fmt.Sprintf("%s:%d:%s", m.ID, m.Port, m.ServerID), ":"))
	}
	return strings.Join(items, ",")
}

// parseTrackedTargets skips what names no target, as nothing could be deregistered for it.
func parseTrackedTargets(text string) members {
	listed := members{}
	for item := range strings.SplitSeq(text, ",") {
		var target types.TargetDescription
		item = strings.TrimSpace(item)
		if i := strings.LastIndex(item, ":0x"); i >= 0 {
			item, target.QuicServerId = item[:i], new(item[i+1:])
		}
		i := strings.LastIndex(item, ":")
		if port, err := strconv.ParseUint(item[i+1:], 10, 16); i > 0 && err == nil {
			target.Id, target.Port = new(item[:i]), new(int32(port))
			listed.Insert(memberOf(target))
		}
	}
	return listed
}
