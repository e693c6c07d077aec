package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/sim"
)

// servedRoute has a Service for each of its rules, and pods behind the first.
const servedRoute = header + `- apply:
  - {kind: ServiceNetwork, name: mesh}
  - {apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: lattice}, spec: {controllerName: application-networking.k8s.aws/gateway-api-controller}}
  - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: mesh}, spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80}]}}
  - {kind: Repeat, count: %d, items: [{apiVersion: v1, kind: Service, metadata: {name: web-%%n}, spec: {selector: {app: web-%%n}, ports: [{port: 80}]}}]}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3, selector: {matchLabels: {app: web-1}},
      template: {metadata: {labels: {app: web-1}}, spec: {containers: [{name: c, image: c}]}}}}
  - {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {parentRefs: [{name: mesh}], rules: [%s]}}
- settle
- wait: 10m
- scale: {name: web, replicas: 4}
- scale: {name: web, replicas: 3}
- patch: {kind: HTTPRoute, with: {metadata: {annotations: {note: unrelated}}}}
`

// routeCosts counts Lattice's calls.
type routeCosts struct{ added, removed, passReads, passWrites int }

// costsOfRoute counts the calls in the 20 s after each change. The reads for drift come by
// the clock, whatever changes, so it takes the least of several runs.
func costsOfRoute(ctx context.Context, rules int) (least routeCosts, err error) {
	var listed []string
	for i := range rules {
		listed = append(listed, fmt.Sprintf("{matches: [{path: {type: Exact, value: /%d}}], backendRefs: [{name: web-%[1]d, port: 80}]}", i+1))
	}
	loaded, err := Parse("route.yaml", fmt.Appendf(nil, servedRoute, rules, strings.Join(listed, ", ")))
	if err != nil {
		return least, err
	}
	least = routeCosts{added: math.MaxInt, removed: math.MaxInt, passReads: math.MaxInt}
	for seed := range uint64(10) {
		r := loaded[0].newRun(ctx, runOptions{Options: Options{Seed: seed}})
		defer r.Kernel.Close()
		calls, writes := make([]int, len(r.scenario.Steps)), make([]int, len(r.scenario.Steps))
		step := 0
		r.Kernel.ObserveCalls(func(c sim.CallRecord) {
			if c.API.Name == "lattice" {
				calls[step]++
			}
			if c.Write {
				writes[step]++
			}
		})
		r.Manager.Start()
		for step = range r.scenario.Steps {
			r.step = &r.scenario.Steps[step]
			if err := cmp.Or(r.attempt(r.step), r.Kernel.Err()); err != nil {
				return least, err
			}
			r.runUntil(20*time.Second, never)
		}
		least = routeCosts{min(least.added, calls[3]), min(least.removed, calls[4]), min(least.passReads, calls[5]), max(least.passWrites, writes[5])}
	}
	return least, nil
}

// BenchmarkRouteCalls reports Lattice calls, for a route of one listener, and as many target groups as rules.
func BenchmarkRouteCalls(b *testing.B) {
	for _, rules := range []int{1, 10} {
		b.Run(fmt.Sprint(rules, "-rules"), func(b *testing.B) {
			for b.Loop() {
				costs, err := costsOfRoute(b.Context(), rules)
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(costs.added), "calls/new-pod")
				b.ReportMetric(float64(costs.removed), "calls/leaving-pod")
				b.ReportMetric(float64(costs.passReads), "calls/idle-pass")
				b.ReportMetric(float64(costs.passWrites), "writes/idle-pass")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

var _ = DescribeTable("an endpoint's change costs the same on a route of any size, and a pass that finds no change writes nothing",
	func(rules int) {
		Expect(costsOfRoute(context.Background(), rules)).To(Equal(routeCosts{added: 2, removed: 1, passReads: 6 + 3*rules}))
	},
	Entry("1 rule", 1), Entry("10 rules", 10),
)
