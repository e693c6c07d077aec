package multicluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/elb"
)

// recordTTL is how long a ConfigMap is taken to be as it was last read.
const recordTTL = time.Minute

// A record lists one binding's targets in a ConfigMap, with the name and format that the AWS Load Balancer Controller uses.
type record struct {
	configMap reconciler.ConfigMap
	// lateWrites are the writes that got no reply, and may yet take effect. They have settled once they no longer can.
	lateWrites *consistency.LateRequests
	// targets is what the ConfigMap lists, and what is yet to be written to it.
	targets members
	// stored is nil if there is no ConfigMap, and storedTargets is nil until the first read. Both are out of date while readAt is zero.
	stored        *corev1.ConfigMap
	storedTargets members
	readAt        time.Time
}

func newRecord(env engine.Env, b *binding, lateWrites *consistency.LateRequests) *record {
	name := client.ObjectKey{Namespace: b.Namespace, Name: v1beta1.TargetsConfigMapFor(b.Name)}
	return &record{configMap: reconciler.ConfigMap{Env: env, Name: name}, lateWrites: lateWrites, targets: members{}}
}

// refresh reads the ConfigMap if the last read is old, or may have missed a late write that has settled since.
func (r *record) refresh(ctx context.Context) error {
	now := r.configMap.Env.Clock.Now()
	if now.Sub(r.readAt) < recordTTL && r.lateWrites.Settled(r.readAt) == r.lateWrites.Settled(now) {
		return nil
	}
	stored, err := r.configMap.Read(ctx)
	if err != nil {
		return err
	}
	r.stored = stored
	r.storedTargets = parseTargets(reconciler.DataOf(stored)[v1beta1.TargetsKey])
	r.readAt = now
	r.targets = r.targets.Union(r.storedTargets)
	return nil
}

// writeFresh makes a write on the basis of a recent read. If another writer came between, it reads and tries once more.
func (r *record) writeFresh(ctx context.Context, write func() error) (err error) {
	for range 2 {
		if err := r.refresh(ctx); err != nil {
			return err
		}
		err = write()
		if err == nil {
			return nil
		}
		r.readAt = time.Time{}
		if !reconciler.IsStaleWrite(err) && !apierrors.IsNotFound(err) {
			break
		}
	}
	return err
}

// update replaces the recorded targets by what change returns for them.
func (r *record) update(ctx context.Context, change func(recorded members) members) error {
	return r.writeFresh(ctx, func() error {
		targets := change(r.targets)
		if !targets.Equal(r.storedTargets) {
			data := reconciler.DataOf(r.stored)
			data[v1beta1.TargetsKey] = formatTargets(targets)
			stored, err := r.configMap.Write(ctx, r.stored, data)
			if err != nil {
				// An update is conditional, but a create that got no answer may yet bring a deleted ConfigMap back.
				reason := apierrors.ReasonForError(err)
				if r.stored == nil && (reason == metav1.StatusReasonUnknown || reason == metav1.StatusReasonTimeout) {
					r.lateWrites.Add(r.configMap.Env.Clock.Now())
				}
				return fmt.Errorf("recording the binding's targets: %w", err)
			}
			r.stored = stored
			r.storedTargets = targets.Clone()
		}
		r.targets = targets
		return nil
	})
}

func (r *record) delete(ctx context.Context) error {
	return r.writeFresh(ctx, func() error {
		err := r.configMap.Delete(ctx, r.stored)
		if err == nil && r.stored != nil {
			r.stored = nil
			r.storedTargets = members{}
			r.targets = members{}
		}
		return err
	})
}

// formatTargets joins items of the form ID:PORT, or ID:PORT:SERVER-ID for QUIC, with commas.
func formatTargets(targets members) string {
	var items []string
	for _, m := range slices.SortedFunc(maps.Keys(targets), membership.Member.Compare) {
		items = append(items, strings.TrimSuffix(fmt.Sprintf("%s:%d:%s", m.ID, m.Port, m.ServerID), ":"))
	}
	return strings.Join(items, ",")
}

// parseTargets skips malformed items, as nothing could be deregistered for them.
func parseTargets(text string) members {
	targets := members{}
	for item := range strings.SplitSeq(text, ",") {
		var serverID string
		item = strings.TrimSpace(item)
		if i := strings.LastIndex(item, ":0x"); i >= 0 {
			item, serverID = item[:i], item[i+1:]
		}
		i := strings.LastIndex(item, ":")
		port, err := strconv.ParseUint(item[i+1:], 10, 16)
		if i > 0 && err == nil {
			targets.Insert(elb.Member(item[:i], int32(port), serverID))
		}
	}
	return targets
}
