package targetgroup

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
)

// A selector decides which targets a binding wants, from one view of the cluster.
type selector struct {
	membership.Source
	failOpen bool
	// only, if not nil, limits the question to these addresses.
	only map[string]bool
	// shelf, if not nil, holds the pods of the answer.
	shelf *shelf
}

// A selection is a selector's answer.
type selection struct {
	wanted []membership.Wanted
	// lastResort is that of [membership.Goal].
	lastResort bool
	// held lists the addresses that count, but whose port is not known yet.
	held map[string]bool
	// incomplete says that an endpoint's pod or node was not found.
	incomplete bool
	// obstacle is why some targets cannot be named. The others are still wanted.
	obstacle error
	// workload tells which of the targets that are not wanted still serve.
	workload membership.Workload
}

func (s selector) selectTargets(ctx context.Context, b *binding) (selection, error) {
	var service corev1.Service
	key := types.NamespacedName{Namespace: b.Namespace, Name: b.Spec.ServiceRef.Name}
	if err := s.Reader.Get(ctx, key, &service, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		return selection{}, backendNotFound("Service %s does not exist; create it or correct spec.serviceRef.name", key)
	} else if err != nil {
		return selection{}, fmt.Errorf("reading Service %s: %w", key, err)
	}

	ref := b.Spec.ServiceRef.Port
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool {
		return ref == intstr.FromInt32(p.Port) || ref == intstr.FromString(p.Name)
	})
	if i < 0 {
		return selection{}, backendNotFound("Service %s has no port %s; add it or correct spec.serviceRef.port", key, ref.String())
	}
	if targetType(b) == v1beta1.TargetTypeInstance {
		return s.selectNodes(ctx, b, &service, service.Spec.Ports[i])
	}
	return s.selectPods(ctx, b, &service, service.Spec.Ports[i])
}

func backendNotFound(format string, args ...any) error {
	return engine.Stalled(reasonBackendNotFound, fmt.Errorf(format, args...))
}

// A standing is how good a candidate for a target is.
type standing int

const (
	unfit standing = iota
	// lastResort candidates are on nodes that have stopped reporting. When all
	// have, the control plane is more likely at fault than every machine.
	lastResort
	fit
)

type candidates map[standing][]membership.Wanted

func (c candidates) failsOpen(allowed bool) bool { return allowed && len(c[fit]) == 0 }

func (c candidates) choose(failOpen bool) []membership.Wanted {
	if c.failsOpen(failOpen) {
		return c[lastResort]
	}
	return c[fit]
}

func nodeStanding(node *corev1.Node) standing {
	switch readiness(node) {
	case corev1.ConditionTrue:
		return fit
	case corev1.ConditionUnknown:
		return lastResort
	default:
		return unfit
	}
}

// readiness is empty for a node that has never reported.
func readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status
		}
	}
	return ""
}
