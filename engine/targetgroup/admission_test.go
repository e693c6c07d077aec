package targetgroup_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

var groups = begin.Then("apply: [{kind: TargetGroup, name: web}, {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}, service.yaml]")

var _ = DescribeTable("a new binding", story.Holds,
	Entry("takes its defaults from the group, in one call", groups.Then(
		newBinding("a", "targetGroupName: nodes"),
		"expect: {BINDING, where: {spec: {targetType: instance, ipAddressType: ipv4, targetGroupProtocol: TCP, vpcID: vpc-0123456789abcdef0}}}",
		"expect: {kind: Call, where: {operation: DescribeTargetGroups}, count: 1}")),
	Entry("goes by its ARN rather than its name", begin.Then(
		`apply: {kind: TargetGroup, name: web, arn: "arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/web/1"}`,
		newBinding("a", `targetGroupName: absent, targetGroupARN: "arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/web/1"`))),
	Entry("can be applied again, keeping its defaults", bound("").Then("apply: binding.yaml", "expect: {BINDING, where: {metadata: {generation: 1}}}")),
	Entry("can be v1alpha1", groups.Then(
		"apply: {apiVersion: elbv2.k8s.aws/v1alpha1, BINDING, metadata: {name: a}, spec: {targetGroupName: web, serviceRef: {name: web, port: 80}}}",
		"settle", "expect: {BINDING, where: READY}")),
)

var _ = DescribeTable("a new binding is refused",
	func(spec, message string) { story.Refused(groups.Then(newBinding("a", spec)), message) },
	func(spec, _ string) string { return "with {" + spec + "}" },
	Entry(nil, "", "give it, or targetGroupName"),
	Entry(nil, "targetGroupName: absent", "TargetGroupNotFound"),
	Entry(nil, "targetGroupARN: nonsense", "not a valid target group ARN"),
	Entry(nil, "targetGroupName: web, targetType: instance", `spec.targetType: Invalid value: "instance": the target group's is "ip"`),
	Entry(nil, "targetGroupName: web, ipAddressType: ipv6", "spec.ipAddressType"),
	Entry(nil, "targetGroupName: web, targetGroupProtocol: TLS", "spec.targetGroupProtocol"),
	Entry(nil, "targetGroupName: web, vpcID: vpc-0000000a", "spec.vpcID"),
	Entry(nil, "targetGroupName: web, vpcID: vpc-XYZ", "hexadecimal"),
	Entry(nil, "targetGroupName: web, nodeSelector: {}", "only instance targets"),
	Entry(nil, "targetGroupName: nodes, nodeSelector: {matchExpressions: [{key: a, operator: Near}]}", "spec.nodeSelector"),
	Entry(nil, "targetGroupName: nodes, targetGroupProtocol: QUIC", "QUIC needs ip targets"),
	Entry(nil, "targetGroupName: nodes, targetType: instance, iamRoleArnToAssume: role", "only ip targets"),
	Entry(nil, "targetGroupName: web, networking: {ingress: [{from: [{}], ports: []}]}", "either ipBlock or securityGroup"),
	Entry(nil, "targetGroupName: web, networking: {ingress: [{from: [{ipBlock: {cidr: all}}], ports: []}]}", "ipBlock.cidr"),
	Entry(nil, "targetGroupName: nodes, networking: {ingress: [{from: [], ports: [{port: http}]}]}", "need a port number"),
)

var _ = DescribeTable("admission refuses", story.Refused,
	Entry("a second binding of a group", groups.Then("apply: binding.yaml", newBinding("b", "targetGroupName: web")), "binding default/web already has this group"),
	Entry("a binding that stops sharing", groups.Then(
		newBinding("a", "targetGroupName: web, multiClusterTargetGroup: true"), newBinding("b", "targetGroupName: web, multiClusterTargetGroup: true"),
		"patch: {BINDING, name: b, with: {spec: {multiClusterTargetGroup: false}}}"), "only if all set multiClusterTargetGroup"),
	Entry("another ARN", bound("").Then("patch: {BINDING, with: {spec: {targetGroupARN: other}}}"), "spec.targetGroupARN: Forbidden"),
	Entry("another target type", bound("").Then("patch: {BINDING, with: {spec: {targetType: null}}}"), "spec.targetType: Forbidden"),
	Entry("another family", bound("").Then("patch: {BINDING, with: {spec: {ipAddressType: ipv6}}}"), "spec.ipAddressType: Forbidden"),
	Entry("another VPC", bound("").Then("patch: {BINDING, with: {spec: {vpcID: vpc-0000000a}}}"), "spec.vpcID: Forbidden"),
	Entry("any binding while the controller is down", groups.Then("controller: stop", "apply: binding.yaml"), "failed calling webhook"),
)

func pod(metadata, spec string) string {
	return "apply: {apiVersion: v1, kind: Pod, metadata: {name: a, " + metadata + "}, spec: {containers: [{name: c, image: c}], " + spec + "}}"
}

const (
	selected = "labels: {app: web}"
	ungated  = "expect: {kind: Pod, where: {spec: {readinessGates: []}}, count: 1}"
)

var _ = DescribeTable("a new pod", story.Holds,
	Entry("gets a gate for each ip binding that selects it, in place of legacy ones", groups.Then(
		"apply: [{kind: TargetGroup, name: second}, binding.yaml]", newBinding("b", "targetGroupName: second"), newBinding("c", "targetGroupName: nodes"), "settle",
		pod(selected, "readinessGates: [{conditionType: target-health.alb.ingress.k8s.aws/old}, {conditionType: example.com/mine}]"),
		"expect: {kind: Pod, where: {spec: {readinessGates: [{conditionType: example.com/mine}, "+
			"{conditionType: target-health.elbv2.k8s.aws/b}, {conditionType: target-health.elbv2.k8s.aws/web}]}}}",
		"expect: {kind: Pod, where: {spec: {readinessGates: [{conditionType: target-health.elbv2.k8s.aws/c}]}}, count: 0}",
		"expect: {kind: Pod, where: {spec: {readinessGates: [{conditionType: target-health.alb.ingress.k8s.aws/old}]}}, count: 0}")),
	Entry("gets none if the Service does not select it", bound("").Then(pod("labels: {app: other}", ""), ungated)),
	Entry("gets none if the Service has no selector", handWritten("").Then("delete: {kind: Pod}", "settle", pod(selected, ""), ungated)),
	Entry("gets none in a namespace without the label", bound("").Then(
		"patch: {kind: Namespace, with: {metadata: {labels: {elbv2.k8s.aws/pod-readiness-gate-inject: null}}}}", pod(selected, ""), ungated)),
	Entry("gets none if it is the controller's own", bound("").Then(pod("labels: {app: web, app.kubernetes.io/name: towtank}", ""), ungated)),
	Entry("gets none, but is admitted, while the controller is down", bound("").Then("controller: stop", pod(selected, ""), ungated)),
)
