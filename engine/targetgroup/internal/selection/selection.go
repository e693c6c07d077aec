// Package selection decides which pods or nodes should be a binding's targets. It reads the cluster, and changes nothing.
package selection

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
)

type binding = v1beta1.TargetGroupBinding

// Condition reasons that both this package and the controller use.
const (
	ReasonBackendNotFound = "BackendNotFound"
	ReasonInvalidSpec     = "InvalidSpec"
)

// A Selector selects targets from the cache or from the API server.
type Selector struct {
	Source membership.Source
	// FailOpen selects the targets on unreachable nodes if there are no other targets.
	FailOpen bool
	// Pods, if not nil, holds the pods of the result.
	Pods *PodBuffer
	// only, if not nil, limits the selection to these addresses.
	only map[string]bool
}

// A Result is the desired state of a target group.
type Result struct {
	membership.Desired
	// Problem is why some pods or nodes cannot be targets. The others are still wanted.
	Problem error
}

// Live returns a selector that asks the API server, and reads only the pods of the given targets.
func (s Selector) Live(reader client.Reader, members []membership.Member) Selector {
	only := map[string]bool{}
	for _, m := range members {
		only[m.ID] = true
	}
	return Selector{Source: membership.Source{Reader: reader, Legacy: s.Source.Legacy}, only: only}
}

// Select returns a binding's targets.
func (s Selector) Select(ctx context.Context, b *binding) (Result, error) {
	key := bindings.ServiceKey(b)
	service, err := reconciler.Find[corev1.Service](ctx, s.Source.Reader, key)
	if service == nil {
		return Result{}, cmp.Or(err, backendNotFound("Service %s does not exist; create it or correct spec.serviceRef.name", key))
	}
	ref := b.Spec.ServiceRef.Port
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool {
		return ref == intstr.FromInt32(p.Port) || ref == intstr.FromString(p.Name)
	})
	if i < 0 {
		return Result{}, backendNotFound("Service %s has no port %s; add it or correct spec.serviceRef.port", key, ref.String())
	}
	if bindings.TargetType(b) == v1beta1.TargetTypeInstance {
		return s.selectNodes(ctx, b, service, service.Spec.Ports[i])
	}
	return s.selectPods(ctx, b, service, service.Spec.Ports[i])
}

func backendNotFound(format string, args ...any) error {
	return engine.Stalled(ReasonBackendNotFound, fmt.Errorf(format, args...))
}

// eligibility says whether a pod or a node may be a target.
type eligibility int

const (
	ineligible eligibility = iota
	// lastResort is for nodes that have stopped reporting, and their pods.
	// When all nodes have stopped, the control plane is more likely at fault than every machine.
	lastResort
	eligible
)

func (s Selector) choose(candidates map[eligibility][]membership.Wanted) membership.Desired {
	if s.FailOpen && len(candidates[eligible]) == 0 {
		return membership.Desired{Wanted: candidates[lastResort], LastResort: true}
	}
	return membership.Desired{Wanted: candidates[eligible]}
}

// Abridge joins the first few items of a message, and counts the rest.
func Abridge(items []string, separator string) string {
	const shown = 3
	if len(items) <= shown {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:shown], separator), separator, len(items)-shown)
}
