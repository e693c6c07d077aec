package targetgroup

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// How long load balancers go on sending new requests to a deregistered target, as their users report it.
const (
	albPropagation = 15 * time.Second
	nlbPropagation = 2 * time.Minute
)

func isALB(p v1beta1.Protocol) bool { return p == v1beta1.ProtocolHTTP || p == v1beta1.ProtocolHTTPS }

// preStopGaps follows pods from their deregistration until the load balancer has stopped routing to them.
type preStopGaps struct {
	serving      map[membership.Member]departingPod
	deregistered []departingPod
}

// A departingPod is a pod that has served as a target. deregisteredAt is zero until its target is deregistered.
type departingPod struct {
	name           types.NamespacedName
	uid            types.UID
	deregisteredAt time.Time
}

// warnOfPreStopGaps emits an event for each pod that exits while the load balancer may still route to it.
func (r *bindingReconciler) warnOfPreStopGaps(ctx context.Context, b *binding, gaps *preStopGaps, wanted []membership.Wanted, removed []membership.Member) {
	now := r.env.Clock.Now()
	for _, m := range removed {
		if pod, wasServing := gaps.serving[m]; wasServing {
			pod.deregisteredAt = now
			gaps.deregistered = append(gaps.deregistered, pod)
			delete(gaps.serving, m)
		}
	}
	gate := b.Gate()
	for _, w := range wanted {
		if w.Pod != nil && (membership.ConditionTrue(w.Pod, corev1.PodReady) || membership.ConditionTrue(w.Pod, gate)) {
			gaps.serving[w.Member] = departingPod{name: client.ObjectKeyFromObject(w.Pod), uid: w.Pod.UID}
		}
	}

	propagation := nlbPropagation
	if isALB(ptr.Deref(b.Spec.TargetGroupProtocol, v1beta1.ProtocolHTTP)) {
		propagation = albPropagation
	}
	gaps.deregistered = slices.DeleteFunc(gaps.deregistered, func(d departingPod) bool {
		elapsed := now.Sub(d.deregisteredAt)
		if elapsed >= propagation {
			return true
		}
		pod, err := reconciler.Find[corev1.Pod](ctx, r.env.Client, d.name)
		exited := err == nil && (pod == nil || pod.UID != d.uid || reconciler.Finished(pod))
		if exited {
			r.events.Event(b, corev1.EventTypeWarning, reasonPreStopGap, fmt.Sprintf(
				"pod %s exited %s after its target was deregistered, but the balancer may route to it for about %s; "+
					"give it a preStop sleep longer than that, and a grace period to match",
				d.name.Name, elapsed.Round(time.Second), propagation))
		}
		return exited
	})
}
