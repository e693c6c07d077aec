package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/sim"
)

// servedNEGs changes its pods between the first two reads for drift, which come by the clock.
const servedNEGs = header + `- apply:
  - {kind: ComputeProject, operationTime: 3s}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: web}},
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: c}]}}}}
  - {apiVersion: v1, kind: Service, metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'}},
      spec: {selector: {app: web}, ports: [{port: 80}]}}
- settle
- scale: {name: web, replicas: %d}
- scale: {name: web, replicas: %[1]d}
`

// negCosts counts Compute's calls for one change of a pod.
type negCosts struct{ writes, polls, reads, zones int }

// costsOfNEGs counts the calls in the 20 s after a pod comes, and after it goes.
func costsOfNEGs(ctx context.Context, pods int) (added, removed negCosts, err error) {
	loaded, err := Parse("negs.yaml", fmt.Appendf(nil, servedNEGs, pods, pods+1))
	if err != nil {
		return added, removed, err
	}
	r := loaded[0].newRun(ctx, runOptions{Options: Options{Seed: 1}})
	defer r.Kernel.Close()
	costs := make([]negCosts, len(r.scenario.Steps))
	step, zones := 0, map[string]bool{}
	r.Kernel.ObserveCalls(func(c sim.CallRecord) {
		switch {
		case c.API.Name != string(compute.API):
			return
		case c.Write:
			costs[step].writes++
		case c.Name == "GetOperation":
			costs[step].polls++
		default:
			costs[step].reads++
		}
		zone, _, _ := strings.Cut(c.Subject, "/")
		zones[zone] = true
		costs[step].zones = len(zones)
	})
	r.Manager.Start()
	for step = range r.scenario.Steps {
		clear(zones)
		r.step = &r.scenario.Steps[step]
		if err := cmp.Or(r.attempt(r.step), r.Kernel.Err()); err != nil {
			return added, removed, err
		}
		r.runUntil(20*time.Second, never)
	}
	return costs[2], costs[3], nil
}

// BenchmarkNEGCalls reports Compute's calls, for one port in three zones and operations of 3 s.
func BenchmarkNEGCalls(b *testing.B) {
	for _, pods := range []int{3, 60} {
		b.Run(fmt.Sprint(pods, "-pods"), func(b *testing.B) {
			for b.Loop() {
				added, removed, err := costsOfNEGs(b.Context(), pods)
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(added.writes), "attaches/new-pod")
				b.ReportMetric(float64(added.polls), "polls/new-pod")
				b.ReportMetric(float64(added.reads), "lists/new-pod")
				b.ReportMetric(float64(added.zones-1), "other-zones/new-pod")
				b.ReportMetric(float64(removed.writes+removed.polls+removed.reads), "calls/leaving-pod")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

var _ = DescribeTable("a pod that comes or goes costs one write and its polls, in one zone",
	func(pods int) {
		added, removed, err := costsOfNEGs(context.Background(), pods)
		Expect(err).NotTo(HaveOccurred())
		Expect([]negCosts{added, removed}).To(HaveEach(negCosts{writes: 1, polls: 3, zones: 1}))
	},
	Entry("among 3", 3), Entry("among 60", 60),
)
