package eni_test

import (
	"fmt"
	"strings"

	"github.com/towtank/towtank/engine/internal/story"
)

// begin has shorthand for the longer phrases of a step.
var begin = story.New(strings.NewReplacer(
	"ENI,", "kind: NetworkInterface,",
	"POD_ENI", "vpc.amazonaws.com/pod-eni",
	"WINDOWS_IP", "vpc.amazonaws.com/PrivateIPv4Address",
	"TRUNK_LABEL", "vpc.amazonaws.com/has-trunk-attached",
	"CONFIG_LABEL", "vpc.amazonaws.com/eniConfig",
	"FINALIZER", "networking.k8s.aws/resource-cleanup",
	"INSTANCE_TAG", "node.k8s.amazonaws.com/instance_id",
	"BY_CNI", `"eks:eni:owner": amazon-vpc-cni`,
	"OF_SIM", "cluster.k8s.amazonaws.com/name: sim",
))

const noWrites = "expect: {kind: Call, where: {api: ec2, write: true}, count: 0}"

// node starts with the node n-1, of a group that has these extra fields.
func node(group string) story.Story {
	return begin.Then("apply: [{kind: NodeGroup, name: n, count: 1, "+group+"}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]", "settle")
}

// trunked has a trunk, and a policy for all pods.
func trunked() story.Story {
	return node("trunk: true").Then(policy("all", "podSelector: {}", "sg-a"), "settle", "mark")
}

// branched goes on to the pods a and b, at rest.
func branched() story.Story { return trunked().Then(pod("a", ""), pod("b", ""), "settle", "mark") }

func policy(name, selectors, groups string) string {
	return fmt.Sprintf("apply: {apiVersion: vpcresources.k8s.aws/v1beta1, kind: SecurityGroupPolicy, metadata: {name: %s}, spec: {securityGroups: {groupIds: [%s]}, %s}}", name, groups, selectors)
}

func podWith(name, metadata, spec, container string) string {
	return fmt.Sprintf("apply: {apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: {containers: [{name: c, image: c, %s}], %s}}", name, metadata, container, spec)
}

func pod(name, spec string) string { return podWith(name, "", spec, "") }

func settings(data string) string {
	return "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: amazon-vpc-cni, namespace: kube-system}, data: {" + data + "}}"
}

// interfaces expects a count, to which a time can be added.
func interfaces(where, count string) string {
	return "expect: {ENI, where: {" + where + "}, count: " + count + "}"
}

func calls(operation, count string) string {
	return "expect: {kind: Call, where: {operation: " + operation + "}, count: " + count + "}"
}

func event(kind, reason, object string) string {
	return fmt.Sprintf("expect: {kind: Event, where: {type: %s, reason: %s, object: %s}, within: 1m}", kind, reason, object)
}

func offers(resource, amount string) string {
	return fmt.Sprintf(`expect: {kind: Node, where: {status: {capacity: {%s: "%s"}}}}`, resource, amount)
}

func label(labels string) string {
	return "patch: {kind: Node, with: {metadata: {labels: {" + labels + "}}}}"
}
