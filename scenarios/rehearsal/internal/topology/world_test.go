package topology_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

func world(text string) topology.Options {
	return topology.Options{World: []manifests.Source{{Name: "world.yaml", Data: []byte(text)}}}
}

func listed(arn, fields string) string {
	return `{"TargetGroups": [{"TargetGroupArn": "` + arn + `", "TargetGroupName": "shop", "VpcId": "vpc-1", ` + fields + "}]}\n"
}

var (
	bound     = join(nodePort, binding("targetGroupARN: "+groupARN))
	hybridNEG = service(`solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'`, "")
)

var _ = DescribeTable("a world describes a front",
	func(text, manifests, want string) {
		Expect(targetGroups(only(inferWith(world(text), web, manifests)))).To(ConsistOf(want))
	},
	Entry("with only the fields given", "{kind: TargetGroup, name: shop, deregistrationDelay: 0s}", bound, ":80 drains 0s"),
	Entry("by ARN", "- {kind: TargetGroup, arn: '"+groupARN+"', type: ip, balancer: nlb}", bound, "nlb ip :80 30s/5/2"),
	Entry("by the group's name", "{kind: TargetGroup, name: shop, protocol: HTTP}", join(clusterIP, binding("targetGroupName: shop")), "alb ip :80 30s/5/2"),
	Entry("by the binding's name", "{kind: TargetGroup, name: bound, healthCheck: {interval: 5s}}", join(clusterIP, binding("targetGroupARN: $ARN")), "ip :80 5s/5/2"),
	Entry("by the Service's name, where there is no binding", "{kind: TargetGroup, name: web, deregistrationDelay: 9s}", behindALB, "alb ip :80 15s/2/2 drains 9s"),
	Entry("as AWS lists it", listed(groupARN, `"TargetType": "instance", "Protocol": "TCP", "HealthCheckPort": "traffic-port",
		"HealthCheckIntervalSeconds": 10, "HealthyThresholdCount": 3, "UnhealthyThresholdCount": 4`), bound, "nlb instance :80 10s/3/4"),
	Entry("as another account lists it", listed(edit(groupARN, "9999", "1111"), `"LoadBalancerArns": ["arn:aws:elasticloadbalancing:r:1:loadbalancer/app/a/1"]`), bound, "alb :80 30s/5/2"),
	Entry("as its own account lists it, if that is given too",
		join(listed(groupARN, `"Protocol": "TCP"`), listed(edit(groupARN, "9999", "1111"), `"Protocol": "HTTP"`)), bound, "nlb :80 30s/5/2"),
	Entry("by a NEG's generated name", "{kind: BackendService, name: edge, drainingTimeout: 30s, negs: ["+record.GeneratedNEG("feedbeef", "default", "web", 80)+"]}",
		hybridNEG, "NEG :80 5s/2/2 drains 30s"),
	Entry("by a NEG's chosen name", "{kind: BackendService, name: edge, negs: [blue], drainingTimeout: 5s}", edit(hybridNEG, `"80":{}`, `"80":{"name":"blue"}`), "NEG :80 5s/2/2 drains 5s"),
)

var _ = DescribeTable("a bad world is refused",
	func(text, want string) {
		Expect(try(world(text), web, nodePort, binding("targetGroupName: shop, targetType: ip"))).Error().To(MatchError(MatchRegexp("^world.yaml" + want)))
	},
	Entry("another kind of record", "- {kind: App, name: a}\n- {kind: Subnet, name: a}", `:2: .*TargetGroup, App, NodeGroup and BackendService`),
	Entry("nothing", "", `: this world is empty`),
	Entry("a misspelt field", "{kind: App, name: a, startUp: 5s}", `:1: .*did you mean "startup"`),
	Entry("an interval that ELBv2 refuses", "{kind: TargetGroup, name: a, healthCheck: {interval: 1s}}", `:1: .*5s to 300s`),
	Entry("a type that contradicts the binding", "{kind: TargetGroup, name: shop, type: instance}", `:1: .*make them agree`),
	Entry("a list that is not AWS's", `{"TargetGroups": [{"Name": "a"}]}`, `:1: this is not a target group`),
)

var _ = Describe("a world", func() {
	It("gives apps, nodes and delays", func() {
		e := inferWith(world(`- {kind: App, name: a, labels: {app: web}, shutdown: 0s}
- {kind: NodeGroup, name: a, count: 4}
- {kind: NodeGroup, name: b, count: 2}
- {kind: TargetGroup, name: shop, propagationDelay: 8s}`), web, bound)
		Expect(e.Apps).To(HaveExactElements(And(
			HaveField("Labels", map[string]string{"app": "web"}), HaveField("Startup", BeNil()), HaveField("Shutdown", new(time.Duration)))))
		Expect(e.Nodes).To(Equal(6))
		Expect(only(e).TargetGroups[0].PropagationDelay).To(HaveValue(Equal(8 * time.Second)))
		Expect(only(e).TargetGroups[0].RegistrationDelay).To(BeNil())
		Expect(e.Notes).To(BeEmpty())
	})

	It("gives the propagation of a backend service", func() {
		e := inferWith(world("{kind: BackendService, name: web, propagationDelay: 5m}"), web, hybridNEG)
		Expect(only(e).TargetGroups[0].PropagationDelay).To(HaveValue(Equal(5 * time.Minute)))
	})

	It("has a note for the parts of a check that it does not take", func() {
		e := inferWith(world("{kind: TargetGroup, name: shop, healthCheck: {firstCheck: 1m}}"), web, bound)
		Expect(e.Notes).To(ConsistOf(ContainSubstring("play no part")))
	})

	It("has a note for each entry that matches nothing", func() {
		e := inferWith(world(join("[{kind: TargetGroup, name: a}, {kind: BackendService, name: a}, {kind: App, name: a, labels: {app: db}}]\n",
			listed(groupARN, `"Protocol": "TCP"`))), web, behindALB)
		Expect(e.Notes).To(HaveEach(ContainSubstring("matches no")))
		Expect(e.Notes).To(HaveLen(4))
	})

	It("makes a gap of a group that is not an ALB's or an NLB's", func() {
		Expect(unmodelled(inferWith(world(listed(groupARN, `"Protocol": "GENEVE"`)), web, bound))).To(ConsistOf("Deployment/web"))
	})
})
