package targetgroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
)

// completed returns the binding with its group's address family and protocol, where it lacks them.
// Upstream wrote no protocol before 2.14, and any write in the version v1alpha1 drops both.
// It fails only if the targets cannot be named without them, as those of an IPv6 or QUIC group cannot.
func (m *memory) completed(ctx context.Context, b *binding) (*binding, error) {
	if targetType(b) != v1beta1.TargetTypeIP {
		return m.withProtocol(ctx, b), nil
	}
	if b.Spec.IPAddressType != nil {
		b = m.withProtocol(ctx, b)
		if b.Spec.TargetGroupProtocol != nil || m.defaults != nil {
			return b, nil
		}
		quic, err := hasQUICPods(ctx, m.remote.nodes, b.Namespace)
		if err != nil || !quic {
			return b, err
		}
	}
	if err := m.lookUpDefaults(ctx); err != nil {
		return nil, err
	}
	return m.withDefaults(b), nil
}

// withProtocol returns the binding with its group's protocol, if it lacks one and that can be found.
// A failed look-up is not repeated soon, since deregistrations wait for it.
func (m *memory) withProtocol(ctx context.Context, b *binding) *binding {
	if b.Spec.TargetGroupProtocol != nil || b.Spec.TargetGroupARN == "" {
		return b
	}
	if now := m.remote.clock.Now(); !now.Before(m.protocolRetryAt) && m.lookUpDefaults(ctx) != nil {
		m.protocolRetryAt = now.Add(membership.MaxDriftInterval)
	}
	return m.withDefaults(b)
}

func (m *memory) lookUpDefaults(ctx context.Context) error {
	if m.defaults != nil {
		return nil
	}
	group, err := m.remote.group(ctx, m.remote.role, m.remote.arn)
	if err != nil {
		return m.remote.explain(err)
	}
	m.defaults = new(specOf(group))
	return nil
}

func (m *memory) withDefaults(b *binding) *binding {
	if m.defaults == nil {
		return b
	}
	whole := b.DeepCopy()
	whole.Spec.IPAddressType = cmp.Or(b.Spec.IPAddressType, m.defaults.IPAddressType)
	whole.Spec.TargetGroupProtocol = cmp.Or(b.Spec.TargetGroupProtocol, m.defaults.TargetGroupProtocol)
	return whole
}

func hasQUICPods(ctx context.Context, cache client.Reader, namespace string) (bool, error) {
	var pods corev1.PodList
	if err := cache.List(ctx, &pods, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return false, fmt.Errorf("listing pods: %w", err)
	}
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return metav1.HasAnnotation(pod.ObjectMeta, v1beta1.QUICContainersAnnotation)
	}), nil
}
