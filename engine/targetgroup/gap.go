package targetgroup

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
)

// How long balancers go on sending new requests to a deregistered target, as
// their users report it.
const (
	albPropagation = 15 * time.Second
	nlbPropagation = 2 * time.Minute
)

// departures follows pods from their deregistration until the balancer has had
// time to notice.
type departures struct {
	serving map[membership.Member]departure
	leaving []departure
}

type departure struct {
	pod          types.NamespacedName
	uid          types.UID
	deregistered time.Time
}

// reportGaps warns of each pod that exits while the balancer may still route to it.
func (r *bindingReconciler) reportGaps(ctx context.Context, b *binding, d *departures, wanted []membership.Wanted, removed []membership.Member) {
	now, gate := r.env.Clock.Now(), b.Gate()
	for _, m := range removed {
		if left, wasServing := d.serving[m]; wasServing {
			left.deregistered = now
			d.leaving = append(d.leaving, left)
			delete(d.serving, m)
		}
	}
	for _, w := range wanted {
		if w.Pod != nil && (membership.ConditionTrue(w.Pod, corev1.PodReady) || membership.ConditionTrue(w.Pod, gate)) {
			d.serving[w.Member] = departure{pod: client.ObjectKeyFromObject(w.Pod), uid: w.Pod.UID}
		}
	}

	propagation := propagationOf(b)
	d.leaving = slices.DeleteFunc(d.leaving, func(left departure) bool {
		lived := now.Sub(left.deregistered)
		if lived >= propagation {
			return true
		}
		if !r.exited(ctx, left) {
			return false
		}
		r.events.Event(b, corev1.EventTypeWarning, reasonPreStopGap, fmt.Sprintf(
			"pod %s exited %s after its target was deregistered, but the balancer may route to it for about %s; "+
				"give it a preStop sleep longer than that, and a grace period to match",
			left.pod.Name, lived.Round(time.Second), propagation))
		return true
	})
}

func (r *bindingReconciler) exited(ctx context.Context, d departure) bool {
	var pod corev1.Pod
	if err := r.env.Client.Get(ctx, d.pod, &pod, client.UnsafeDisableDeepCopy); err != nil {
		return apierrors.IsNotFound(err)
	}
	return pod.UID != d.uid || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func propagationOf(b *binding) time.Duration {
	switch ptr.Deref(b.Spec.TargetGroupProtocol, v1beta1.ProtocolHTTP) {
	case v1beta1.ProtocolHTTP, v1beta1.ProtocolHTTPS:
		return albPropagation
	default:
		return nlbPropagation
	}
}
