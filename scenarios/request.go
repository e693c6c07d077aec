package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/format"
)

// request performs a request step: it checks where VPC Lattice would route a request at this instant.
func (r *run) request(asked *format.Request) error {
	route, _, _ := strings.Cut(asked.Path, "?")
	request := lattice.Request{Port: cmp.Or(asked.Port, 80), Method: asked.Method, Path: route, Header: http.Header{}, Signed: asked.Signed}
	for _, name := range slices.Sorted(maps.Keys(asked.Headers)) {
		request.Header.Set(name, asked.Headers[name])
	}
	failure := &stepError{subjects: []string{asked.Service}}
	routed, err := r.Lattice.Route(asked.Service, request)
	if err != nil {
		failure.message = err.Error()
		for _, s := range r.Lattice.Services() {
			for _, l := range r.Lattice.Listeners(s) {
				failure.details = append(failure.details, fmt.Sprintf("there is %s on port %d", *s.Name, *l.Port))
			}
		}
		failure.details = abridge(failure.details)
		return failure
	}
	unexpectedTargets := r.unexpectedTargets(routed.Targets, ptr.Deref(asked.Reaches, format.Reach{}))
	rule := "the default rule"
	if routed.Priority > 0 {
		rule = fmt.Sprint("the rule of priority ", routed.Priority)
	}
	if routed.Status == http.StatusForbidden {
		rule = "an auth policy"
	}
	switch {
	case asked.Reaches == nil && len(routed.Targets) > 0:
		failure.message = fmt.Sprintf("expected the answer %d, but %s forwards the request to %s", asked.Status, rule, routed.Targets[0])
	case asked.Reaches == nil && routed.Status != asked.Status:
		failure.message = fmt.Sprintf("expected the answer %d, but by %s it is %d", asked.Status, rule, routed.Status)
	case asked.Reaches != nil && len(routed.Targets) == 0:
		failure.message = fmt.Sprintf("expected the request to reach a pod, but by %s it gets the answer %d", rule, routed.Status)
	case len(unexpectedTargets) > 0:
		failure.message = fmt.Sprintf("by %s, the request can reach %d target(s) that it should not", rule, len(unexpectedTargets))
		failure.details = abridge(unexpectedTargets)
	default:
		return nil
	}
	return failure
}

// unexpectedTargets describes the targets that are not as expected.
func (r *run) unexpectedTargets(targets []netip.AddrPort, want format.Reach) (found []string) {
	for _, t := range targets {
		port := int32(t.Port())
		switch pod := r.Cluster.Holder(t.Addr(), port); {
		case pod == nil:
			found = append(found, fmt.Sprintf("%s, which no pod holds", t))
		case cmp.Or(want.Port, port) != port || !labels.SelectorFromValidatedSet(want.Labels).Matches(labels.Set(pod.Labels)):
			found = append(found, fmt.Sprintf("%s, pod %s with the labels %s", t, pod.Name, labels.Set(pod.Labels)))
		}
	}
	return found
}
