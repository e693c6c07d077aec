package eni_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

const prefixesOn = "enable-windows-prefix-delegation: 'true', "

func windowsOn(group, data string) story.Story {
	return node("os: windows, "+group).With("enable-windows-prefix-delegation: true").Then(settings("enable-windows-ipam: 'true', "+data), "settle")
}

// windows is a node with IPAM on, and this in the ConfigMap.
func windows(data string) story.Story { return windowsOn("", data) }

func windowsPod(name string) string { return pod(name, "nodeSelector: {kubernetes.io/os: windows}") }

func windowsPods(count int) string {
	return fmt.Sprintf("apply: {apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {replicas: %d, selector: {matchLabels: {app: d}}, "+
		"template: {metadata: {labels: {app: d}}, spec: {nodeSelector: {kubernetes.io/os: windows}, containers: [{name: c, image: c}]}}}}", count)
}

func holding(addresses, prefixes int) string {
	return interfaces(fmt.Sprintf("node: n-1, secondaryAddresses: %d, prefixes: %d", addresses, prefixes), "1")
}

func given(name, value, time string) string {
	return "expect: {kind: Pod, name: " + name + ", where: {metadata: {annotations: {WINDOWS_IP: " + value + "}}}, " + time + "}"
}

var _ = DescribeTable("E20: secondary addresses", story.Holds,
	Entry("are offered, requested, and given with the subnet's mask", windows("").Then(
		offers("WINDOWS_IP", "9"), windowsPod("a"), requests("a", "WINDOWS_IP", "1"), given("a", "10.0.0.5/18", "within: 1s"), "settle", holding(4, 0), calls("CreateNetworkInterface", "0"))),
	Entry("stop at the node's limit, and the surplus goes back", windows("").Then(windowsPods(9), "settle", holding(9, 0), windowsPods(1), "settle", holding(4, 0))),
	Entry("follow the targets", windows("windows-warm-ip-target: '2', windows-minimum-ip-target: '5'").Then(holding(5, 0), windowsPods(4), "settle", holding(6, 0))),
	Entry("of which the bare key wins", windows("warm-ip-target: '4', windows-warm-ip-target: '2'").Then(holding(4, 0))),
	Entry("keep one warm for a target of 0", windows("warm-ip-target: '0'").Then(holding(1, 0))),
	Entry("cool down for 30 s, and a pod that waits for that is told", windowsOn("instanceType: m6g.medium", "").Then(
		windowsPod("a"), windowsPod("b"), windowsPod("c"), "settle", "delete: {kind: Pod, name: a}", windowsPod("d"),
		given("d", "null", "for: 29s"), event("Warning", "ResourceAllocationFailed", "Pod/d"), "expect: {kind: Pod, name: d, where: {status: {phase: Running}}, within: 4s}")),
	Entry("are rebuilt after a restart, with no write", windows("").Then(windowsPods(2), "settle", "mark", "controller: crash", "wait: 10m", noWrites)),
	Entry("serve a pod at once after a restart", windows("").Then(windowsPod("a"), "settle", "controller: crash", "wait: 6s", windowsPod("b"), given("b", "10.0.0.9/18", "within: 1s"))),
	Entry("are read again after a lost reply, and not assigned twice", windows("").Then(
		"mark", `fault: {call: "ec2:AssignPrivateIpAddresses", effect: lostReply, times: 1}`, windowsPod("a"), "wait: 10m", holding(4, 0), calls("AssignPrivateIpAddresses", "1"))),
	Entry("go to a pod even if the subnet has too few for the target", begin.Then("apply: [{kind: Subnet, name: subnet-a, cidr: 10.0.0.0/28}, {kind: NodeGroup, name: n, count: 1, os: windows, instanceType: m5.xlarge}]",
		settings("enable-windows-ipam: 'true', warm-ip-target: '12'"), event("Warning", "AddressPoolFailed", "Node/n-1"), windowsPod("a"), given("a", "10.0.0.5/28", "within: 3m"))),
	Entry("go to no pod once a read has shown the instance ended", windows("").Then(
		`fault: {call: "kube:PatchPod", effect: error, for: 1m}`, `fault: {call: "ec2:AssignPrivateIpAddresses", effect: error, code: UnauthorizedOperation}`,
		`fault: {call: "ec2:DescribeInstances", effect: delay, by: 8s}`, windowsPod("a"), "wait: 1s", "delete: {kind: Instance}", "wait: 2m", "expect: {kind: Node, count: 0}")),
	Entry("are left alone while the older controller exists", windows("").Then(
		"apply: {apiVersion: apps/v1, kind: Deployment, metadata: {name: vpc-resource-controller, namespace: kube-system}, spec: {replicas: 0, "+
			"selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: c}]}}}}", "settle", "mark",
		settings("enable-windows-ipam: 'true', warm-ip-target: '1'"), windowsPod("a"), requests("a", "WINDOWS_IP", "0"), "wait: 10m", noWrites,
		"delete: {kind: Deployment}", "settle", holding(1, 0))),
)

var _ = DescribeTable("E21: prefixes", story.Holds,
	Entry("offer 16 times as much, and are given as /32", windows(prefixesOn).Then(offers("WINDOWS_IP", "144"), holding(0, 1), windowsPod("a"), given("a", "10.0.0.16/32", "within: 1s"))),
	Entry("need the flag", windows(prefixesOn).With("").Then(holding(3, 0), event("Warning", "InvalidSetting", "ConfigMap/amazon-vpc-cni"))),
	Entry("need Nitro", windowsOn("instanceType: m4.large", prefixesOn).Then(holding(3, 0))),
	Entry("or metal", windowsOn("instanceType: m5.metal", prefixesOn).Then(holding(0, 1))),
	Entry("keep one address warm", windows(prefixesOn).Then(windowsPods(15), "settle", holding(0, 1), windowsPods(16), "settle", holding(0, 2))),
	Entry("follow the minimum", windows(prefixesOn+"minimum-ip-target: '33'").Then(holding(0, 3))),
	Entry("keep whole ones warm", windows(prefixesOn+"warm-prefix-target: '2'").Then(holding(0, 2), windowsPod("a"), "settle", holding(0, 3))),
	Entry("unless an address target is set", windows(prefixesOn+"warm-prefix-target: '2', warm-ip-target: '1'").Then(holding(0, 1))),
	Entry("are filled from the fullest, and released only when empty", windows(prefixesOn).Then(
		windowsPods(16), "settle", windowsPod("a"), "settle", windowsPods(0), "settle", holding(0, 1), settings("enable-windows-ipam: 'true', "+prefixesOn+"minimum-ip-target: '17'"), "settle",
		windowsPod("b"), given("b", "10.0.0.33/32", "within: 1s"))),
	Entry("drain after a switch back, and pods keep their addresses", windows(prefixesOn).Then(
		windowsPod("a"), "settle", settings("enable-windows-ipam: 'true'"), "settle", holding(3, 1), offers("WINDOWS_IP", "9"), "delete: {kind: Pod}", "settle", holding(3, 0))),
	Entry("that the subnet lacks are reported by their code", begin.With("enable-windows-prefix-delegation: true").Then(
		"apply: [{kind: Subnet, name: subnet-a, cidr: 10.0.0.0/27}, {kind: NodeGroup, name: n, count: 1, os: windows}]",
		settings("enable-windows-ipam: 'true', "+prefixesOn), event("Warning", "InsufficientCidrBlocks", "Node/n-1"))),
)
