package scenarios

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/format"
)

// largeCluster has trunks that the controller has made, and ends with that stopped. A
// node's branches go into its own subnet, and the usual ones are too small.
const largeCluster = `apiVersion: towtank/v1
kind: Scenario
settings: {controllers: eni}
steps:
  - apply:
      - {kind: Subnet, name: subnet-a, cidr: 10.1.0.0/16}
      - {kind: Subnet, name: subnet-b, cidr: 10.2.0.0/16}
      - {kind: Subnet, name: subnet-c, cidr: 10.3.0.0/16}
      - {kind: NodeGroup, name: pool, count: %d, instanceType: m5.4xlarge, trunk: true}
      - {kind: Quota, name: network-interfaces, limit: 200000}
  - wait: 15m
  - controller: stop
`

// addPod makes a pod that asks for a branch. With a VLAN id, it has one already.
func (r *run) addPod(name, node string, vlan int) error {
	one := corev1.ResourceList{vpc.PodENI: resource.MustParse("1")}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "c", Image: "c", Resources: corev1.ResourceRequirements{Limits: one}}}},
	}
	if vlan > 0 {
		trunk := r.EC2.AttachedTo(node)[1]
		tags := maps.Clone(trunk.Tags)
		tags[vpc.TrunkTag], tags[vpc.VLANTag] = trunk.ID, fmt.Sprint(vlan)
		if err := r.EC2.PutInterface(ec2.Interface{
			ID: "eni-" + name, Subnet: trunk.Subnet, Status: trunk.Status, Description: vpc.BranchDescription, Tags: tags, Association: ec2.Association{Trunk: trunk.ID, VLAN: vlan},
		}); err != nil {
			return err
		}
		branch, _ := r.EC2.Interface("eni-" + name)
		named, err := json.Marshal([]vpc.Branch{{ID: branch.ID, IPv4: branch.Addresses[0], VLAN: vlan, Association: branch.Association.ID}})
		if err != nil {
			return err
		}
		pod.Annotations = map[string]string{string(vpc.PodENI): string(named)}
	}
	return r.Server.Client().Create(r.ctx, pod)
}

// BenchmarkRestart reports simulated times, in a cluster of 2,600 nodes and 100,000 branches.
func BenchmarkRestart(b *testing.B) {
	const nodes, branches = 2600, 100_000
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	loaded, err := Parse("large.yaml", fmt.Appendf(nil, largeCluster, nodes))
	must(err)
	for b.Loop() {
		r := loaded[0].newRun(b.Context(), runOptions{Options: Options{Seed: 1}})
		r.Manager.Start()
		for i := range r.scenario.Steps {
			r.step = &r.scenario.Steps[i]
			must(r.attempt(r.step))
		}
		for i := range branches {
			must(r.addPod(fmt.Sprint("pod-", i), fmt.Sprint("pool-", 1+i%nodes), 1+i/nodes))
			r.runUntil(10*time.Millisecond, never)
		}
		must(r.addPod("waiting", fmt.Sprint("pool-", nodes/2), 0))
		r.runUntil(time.Minute, never)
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
