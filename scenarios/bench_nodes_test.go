package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/format"
)

// largeCluster has the controller itself make the trunks and the branches, under EC2's
// documented buckets. It ends with the controller stopped, and one more pod waiting.
func largeCluster(nodes, apps, replicas int) string {
	const needs = "containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}]"
	var steps strings.Builder
	step := func(format string, args ...any) { fmt.Fprintf(&steps, "- "+format+"\n", args...) }
	// A node's branches go into its own subnet, and the usual ones are too small.
	step("apply: [{kind: Subnet, name: subnet-a, cidr: 10.1.0.0/16}, {kind: Subnet, name: subnet-b, cidr: 10.2.0.0/16}, {kind: Subnet, name: subnet-c, cidr: 10.3.0.0/16}, "+
		"{kind: NodeGroup, name: pool, count: %d, instanceType: m5.4xlarge, trunk: true}, {kind: Quota, name: network-interfaces, limit: 200000}]", nodes)
	step("settle: 2h")
	for app := range apps {
		step("apply: {apiVersion: apps/v1, kind: Deployment, metadata: {name: app-%d}, spec: {replicas: %d, selector: {matchLabels: {app: app-%[1]d}}, "+
			"template: {metadata: {labels: {app: app-%[1]d}}, spec: {%[3]s}}}}", app, replicas, needs)
		step("wait: %s", time.Duration(replicas)*time.Second/5)
	}
	step("wait: 10m")
	step("controller: stop")
	step("apply: {apiVersion: v1, kind: Pod, metadata: {name: waiting}, spec: {nodeName: pool-%d, %s}}", nodes/2, needs)
	return "apiVersion: towtank/v1\nkind: Scenario\nsettings: {controllers: eni}\nsteps:\n" + steps.String()
}

// BenchmarkRestart reports simulated times, in a cluster of 2,600 nodes and 100,000 branches.
func BenchmarkRestart(b *testing.B) {
	const nodes, apps, replicas = 2600, 2000, 50
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	loaded, err := Parse("large.yaml", []byte(largeCluster(nodes, apps, replicas)))
	must(err)
	for b.Loop() {
		r := loaded[0].newRun(b.Context(), playOptions{Options: Options{Seed: 1, MaxEvents: 1 << 30}})
		r.Manager.Start()
		for i := range r.scenario.Steps {
			r.step = &r.scenario.Steps[i]
			must(r.attempt(r.step))
		}
		if made := len(r.EC2.Interfaces()); made != 2*nodes+apps*replicas {
			b.Fatalf("there are %d interfaces", made)
		}
		measure := func(unit string, since time.Duration, done func() bool) {
			if !r.runUntil(time.Duration(format.DefaultSettle), done) {
				b.Fatalf("%s: not within the limit: %v", unit, r.Kernel.Err())
			}
			b.ReportMetric((r.Kernel.Elapsed() - since).Seconds(), unit)
		}

		loadedNodes, restart, readsBefore := 0, r.Kernel.Elapsed(), r.reads()
		r.Manager.ObserveEvents(func(e kube.Event) {
			if e.Reason == "NodeTrunkInitiated" {
				loadedNodes++
			}
		})
		r.Manager.Start()
		measure("s/waiting-pod", restart, func() bool {
			return vpc.Annotated(kube.Stored[*corev1.Pod](r.Server, types.NamespacedName{Namespace: "default", Name: "waiting"}), vpc.PodENI)
		})
		measure("s/all-nodes", restart, func() bool { return loadedNodes == nodes })
		b.ReportMetric(float64(r.reads()-readsBefore), "reads/restart")

		left := len(r.EC2.Branches(r.EC2.AttachedTo("pool-7")[1].ID))
		b.ReportMetric(float64(left), "branches/node")
		r.EC2.ObserveInterfaces(func(old, current *ec2.Interface) {
			if current == nil && old.Description == vpc.BranchDescription {
				left--
			}
		})
		ended, err := Parse("end.yaml", []byte(header+"- delete: {kind: Instance, name: pool-7}"))
		must(err)
		end := r.Kernel.Elapsed()
		must(r.attempt(&ended[0].parsed.Steps[0]))
		measure("s/ended-node", end, func() bool { return left == 0 })
		r.Kernel.Close()
	}
	b.ReportMetric(0, "ns/op")
}

func (r *run) reads() int {
	return r.CallCounts()["ec2:DescribeInstances"] + r.CallCounts()["ec2:DescribeNetworkInterfaces"]
}
