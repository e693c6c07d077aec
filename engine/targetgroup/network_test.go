package targetgroup_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

const (
	label       = "elbv2.k8s.aws/targetGroupBinding=shared"
	fromGroup   = "{securityGroup: {groupID: sg-lb}}"
	fromBlock   = "{ipBlock: {cidr: 10.0.0.0/16}}"
	noEC2Writes = "expect: {kind: Call, where: {api: ec2, write: true}, count: 0}"
	noOutage    = "expect: {kind: Outage, where: {group: web}, count: 0}"
	noneBlocked = "expect: {kind: Outage, where: {cause: blocked}, count: 0}"
	keptFor5m   = "expect: {kind: SecurityGroupRule, for: 5m}"
	goneSoon    = "expect: {kind: SecurityGroupRule, where: {source: sg-lb}, count: 0, within: 30s}"
	bindingGone = "expect: {BINDING, name: web, count: 0, within: 2s}"
	noProtocol  = "patch: {BINDING, with: {spec: {targetGroupProtocol: null}}}"
	isReady     = `expect: {BINDING, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}`
)

// admit makes the binding of that name ask for ports.
func admit(name, from, ports string) string {
	return "patch: {BINDING, name: " + name + ", with: {spec: {networking: {ingress: [{from: [" + from + "], ports: [" + ports + "]}]}}}}"
}

func rules(count int, where string) string {
	return fmt.Sprintf("expect: {kind: SecurityGroupRule, where: {%s}, count: %d}", where, count)
}

func putRule(port int, description string) string {
	return fmt.Sprintf("apply: {kind: SecurityGroupRule, group: sg-nodes, source: sg-lb, fromPort: %d, description: %q}", port, description)
}

// unguarded has a binding of a group with these extra fields, in a world with these extra records, and no pods yet.
func unguarded(records, group string) story.Story {
	return begin.Then("apply: [{kind: SecurityGroup, name: sg-lb}, " + records + "]").Then(bound(group).Steps...)
}

// guarded goes on to three pods, whose port the balancer's group may reach.
func guarded(records string) story.Story {
	return unguarded(records, "").Then(admit("web", fromGroup, "{port: 8080}"), "apply: pods.yaml", "settle", "wait: 1m", "mark")
}

// behindNLB is [guarded] for a group, with these extra fields, whose balancer routes for 2 min after a deregistration.
func behindNLB(group string) story.Story {
	port := "{port: 8080}"
	if group == instances {
		port = "{port: 30080}"
	}
	return unguarded("", strings.TrimSuffix("balancer: nlb, "+group, ", ")).Then(admit("web", fromGroup, port), "apply: pods.yaml", "settle", "wait: 1m", "mark")
}

// second adds a binding, admin, of the same pods.
func second(from, ports string) []string {
	return []string{"apply: {kind: TargetGroup, name: admin}", newBinding("admin", "targetGroupName: admin"), admit("admin", from, ports)}
}

var _ = DescribeTable("T11: the rules that a binding asks for", story.Holds,
	Entry("come before its targets", unguarded("", "").Then(admit("web", fromGroup, "{port: 8080}"),
		`fault: {call: "ec2:AuthorizeSecurityGroupIngress", effect: delay, by: 5s}`, "apply: pods.yaml",
		"expect: {kind: Target, within: 15s}", rules(1, `group: sg-nodes, protocol: tcp, fromPort: 8080, toPort: 8080, description: "`+label+`,towtank/owners=sim"`))),
	Entry("keep an ip target waiting for 10 s at most", unguarded("", "").Then(admit("web", fromGroup, "{port: 8080}"),
		`fault: {call: "ec2:DescribeInstances", effect: delay, by: 29s}`, "apply: pods.yaml", "expect: {kind: Target, count: 3, within: 20s}", rules(0, ""))),
	Entry("do not keep ip targets out when they fail", unguarded("", "").Then(admit("web", "{securityGroup: {groupID: sg-absent}}", "{port: 8080}"),
		"apply: pods.yaml", "expect: {kind: Target, count: 3, within: 10s}", reportsReason("FailedNetworkReconcile"),
		"expect: {kind: Event, where: {type: Warning, reason: FailedNetworkReconcile}}",
		"apply: {kind: SecurityGroup, name: sg-absent}", isReady, rules(1, "source: sg-absent"))),
	Entry("nor instance targets", unguarded("", instances).Then(admit("web", "{securityGroup: {groupID: sg-absent}}", "{port: 30080}"),
		reportsReason("FailedNetworkReconcile"), "patch: {kind: NodeGroup, with: {count: 4}}", "expect: {kind: Target, count: 4, within: 11s}",
		`patch: {kind: Node, name: default-1, with: {metadata: {labels: {node-role.kubernetes.io/master: ""}}}}`,
		"apply: {kind: SecurityGroup, name: sg-absent}", isReady, "expect: {kind: Target, where: {id: default-1, state: draining}, within: 5m}")),
	Entry("so nodes can be replaced while their groups cannot be looked up", unguarded("", instances).Then(admit("web", fromGroup, "{port: 30080}"),
		"apply: pods.yaml", "settle", "mark", `fault: {call: "ec2:DescribeInstances", effect: error}`, "apply: {kind: NodeGroup, name: fresh}",
		"expect: {kind: Target, where: {state: healthy}, count: 6, within: 1m}", noOutage)),
	Entry("merge for one group and protocol, over all bindings", guarded("").Then(second(fromGroup, "{port: 9090}, {port: 53, protocol: UDP}")...).Then(
		"settle", rules(1, "protocol: tcp, fromPort: 8080, toPort: 9090"), rules(1, "protocol: udp, fromPort: 53, toPort: 53"), rules(2, ""),
		"delete: {BINDING, name: admin}", "settle", rules(1, "fromPort: 8080, toPort: 8080"), rules(1, ""), noOutage)),
	Entry("unless the flag says not to", guarded("").With("disable-restricted-sg-rules: true").Then(
		admit("web", fromGroup, "{port: 8080}, {port: 9090}"), "settle", rules(1, "fromPort: 9090, toPort: 9090"), rules(2, ""))),
	Entry("never merge for blocks, which are masked", guarded("").Then(
		admit("web", `{ipBlock: {cidr: 10.0.3.4/16}}, {ipBlock: {cidr: "2001:DB8::/56"}}`, "{port: 8080}, {port: 9090}"), "settle",
		rules(2, "source: 10.0.0.0/16"), rules(2, `source: "2001:db8::/56"`), rules(4, ""))),
	Entry("take a named port from the pods, and no port for all", guarded("").Then(
		admit("web", fromBlock, "{port: app}, {protocol: UDP}"), "settle", rules(1, "protocol: tcp, fromPort: 8080, toPort: 8080"), rules(1, "protocol: udp, fromPort: 0, toPort: 65535"))),
	Entry("report a name that the pods lack, and keep the rest", guarded("").Then(
		admit("web", fromGroup, "{port: 8080}, {port: absent}"), reportsReason("FailedNetworkReconcile"), "settle", rules(1, "fromPort: 8080, toPort: 8080"))),
	Entry("are none for an empty list of ports, with a Warning", unguarded("", "").Then(admit("web", fromBlock, ""), "apply: pods.yaml", "settle",
		rules(0, ""), "expect: {kind: Event, where: {reason: FailedNetworkReconcile}, count: 1}", isReady)),
	Entry("cost a rollout no write", guarded("").Then("rollout: {name: web}", "settle", noEC2Writes, noOutage)),
	Entry("are mended when deleted outside", guarded("").Then("delete: {kind: SecurityGroupRule}", "expect: {kind: SecurityGroupRule, within: 5m}",
		"settle", "expect: {kind: Outage, where: {cause: blocked}, count: 1}")),
	Entry("outlive the last target for as long as it gets requests", guarded("").Then("scale: {name: web, replicas: 0}",
		"expect: {kind: SecurityGroupRule, for: 25s}", "expect: {kind: SecurityGroupRule, count: 0, within: 10s}")),
	Entry("also across a restart", guarded("").Then("scale: {name: web, replicas: 0}", "wait: 1s", "controller: crash",
		"expect: {kind: SecurityGroupRule, for: 25s}", "expect: {kind: SecurityGroupRule, count: 0, within: 2m}")),
	Entry("and when a new process is late to deregister it", guarded("").Then("controller: stop", "scale: {name: web, replicas: 0}",
		`fault: {call: "elbv2:DeregisterTargets", effect: error, for: 1m}`, "controller: start", "expect: {kind: Target, where: {state: draining}, count: 3, within: 3m}",
		"expect: {kind: SecurityGroupRule, for: 25s}", "expect: {kind: SecurityGroupRule, count: 0, within: 2m}")),
	Entry("and when reads no longer show the target", behindNLB("").Then("patch: {kind: TargetGroup, with: {deregistrationDelay: 0s}}",
		"scale: {name: web, replicas: 0}", "wait: 1s", "controller: crash",
		keptFor5m, "expect: {kind: SecurityGroupRule, count: 0, within: 90s}")),
	Entry("for as long as an NLB needs, if the binding has no protocol", behindNLB("").Then(noProtocol, "scale: {name: web, replicas: 0}", keptFor5m, goneSoon)),
	Entry("even one that routes for 5 min", behindNLB("propagationDelay: 5m").Then("scale: {name: web, replicas: 0}", keptFor5m, goneSoon, noneBlocked)),
	Entry("also for instance targets", behindNLB(instances).Then(noProtocol, "delete: {kind: Service}", keptFor5m, goneSoon)),
	Entry("or if that cannot be looked up", behindNLB("").Then(`fault: {call: "elbv2:DescribeTargetGroups", effect: error, code: AccessDenied}`, noProtocol,
		"scale: {name: web, replicas: 0}", "expect: {kind: Target, where: {state: draining}, count: 3, within: 2s}", keptFor5m, goneSoon)),
	Entry("but no longer than an ALB needs", guarded("").Then(noProtocol, "scale: {name: web, replicas: 0}", "expect: {kind: SecurityGroupRule, count: 0, within: 35s}")),
	Entry("go with spec.networking", guarded("").Then("patch: {BINDING, with: {spec: {networking: null}}}", "expect: {kind: SecurityGroupRule, count: 0, within: 2s}")),
	Entry("or with the binding, even if no controller saw that", guarded("").Then("controller: stop", "delete: {BINDING}", "patch: {kind: Service, with: {metadata: {labels: {a: b}}}}",
		"controller: start", "expect: {BINDING, count: 0, within: 1m}", "expect: {kind: SecurityGroupRule, count: 0, within: 35s}")),
)

var _ = DescribeTable("the rules of a deleted binding", story.Holds,
	Entry("stay while the balancer routes, but the binding does not", behindNLB("").Then("delete: {BINDING}", bindingGone,
		keptFor5m, goneSoon, "expect: {kind: ConfigMap, count: 0, within: 1s}", noneBlocked)),
	Entry("also across a restart", behindNLB("").Then("delete: {BINDING}", bindingGone, "controller: crash").Then(
		"apply: {kind: TargetGroup, name: admin}", "wait: 6s", newBinding("admin", "targetGroupName: admin"), "expect: {kind: SecurityGroupRule, for: 295s}", goneSoon, noneBlocked)),
	Entry("and go even if no binding is left to wake the next process", behindNLB("").Then("delete: {BINDING}", bindingGone, "controller: crash",
		keptFor5m, "expect: {kind: SecurityGroupRule, count: 0, within: 1m}", "expect: {kind: ConfigMap, count: 0, within: 1s}")),
	Entry("stay beside those of a successor of the same name", behindNLB("").Then("delete: {BINDING}", bindingGone,
		newBinding("web", "targetGroupName: web, networking: {ingress: [{from: ["+fromBlock+"], ports: [{port: 8080}]}]}"),
		"expect: {kind: SecurityGroupRule, count: 2, within: 5s}", "controller: crash", "expect: {kind: SecurityGroupRule, count: 2, for: 5m}", "settle", rules(0, "source: sg-lb"))),
	Entry("pass to a successor that needs them, with no write", behindNLB("").Then("delete: {BINDING}", bindingGone,
		newBinding("web", "targetGroupName: web, networking: {ingress: [{from: ["+fromGroup+"], ports: [{port: 8080}]}]}"), "settle", "wait: 10m", noEC2Writes)),
	Entry("keep their part of a merged range", behindNLB("").Then(second(fromGroup, "{port: 9090}")...).Then("settle", "delete: {BINDING, name: web}",
		"expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, for: 5m}", "settle", rules(0, "fromPort: 8080"))),
	Entry("stay if a user removes the finalizer", behindNLB("").Then("scale: {name: web, replicas: 0}", "wait: 1s", "fault: {watch: TargetGroupBinding, effect: drop, for: 2s}",
		"delete: {BINDING}", "patch: {BINDING, with: {metadata: {finalizers: null}}}", keptFor5m, goneSoon)),
	Entry("hold the finalizer if they cannot be recorded", behindNLB("").Then(`fault: {call: "kube:CreateConfigMap", effect: error, code: Forbidden}`, "delete: {BINDING}",
		keptFor5m, "expect: {BINDING, count: 1}", "expect: {BINDING, count: 0, within: 20s}", rules(0, ""))),
	Entry("or if the Service has gone too", behindNLB("").Then("delete: {kind: Service}", "delete: {BINDING}",
		keptFor5m, "expect: {BINDING, count: 1}", "expect: {BINDING, count: 0, within: 20s}", rules(0, ""))),
	Entry("need no record if no target gets requests", behindNLB("").Then("scale: {name: web, replicas: 0}", "settle", "wait: 1m", "mark", "delete: {BINDING}", bindingGone,
		"expect: {kind: Call, where: {operation: CreateConfigMap}, count: 0}")),
	Entry("are recorded in the one namespace that is served", behindNLB("").With("watch-namespace: default, controllers: targetgroup").Then("delete: {BINDING}", bindingGone,
		"expect: {kind: ConfigMap, namespace: default, name: towtank-retained-rules}")),
)

var _ = DescribeTable("an endpoint's security group", story.Holds,
	Entry("is its own node's", guarded("{kind: SecurityGroup, name: sg-other}, {kind: NodeGroup, name: a, count: 1}, {kind: NodeGroup, name: b, count: 1, securityGroups: [sg-other]}").Then(
		rules(1, "group: sg-nodes"), rules(1, "group: sg-other"), "drain: {node: b-1}", "settle", rules(0, "group: sg-other"), noOutage)),
	Entry("is the one with the cluster's tag, of several", guarded("{kind: SecurityGroup, name: sg-other}, {kind: NodeGroup, name: a, securityGroups: [sg-other, sg-nodes]}").Then(
		rules(1, "group: sg-nodes"), rules(1, ""))),
	Entry("is an error if two have it", guarded(twoTagged).Then(reportsReason("FailedNetworkReconcile"), rules(0, ""), "expect: {kind: Target, count: 3}",
		"patch: {kind: SecurityGroup, name: sg-other, with: {tags: null}}", isReady, rules(1, "group: sg-nodes"))),
	Entry("unless the flag tells them apart", guarded(twoTagged).With("service-target-eni-security-group-tags: {role: ingress}").Then(rules(1, "group: sg-other"), rules(1, ""))),
	Entry("is that of its branch interface", guarded("{kind: SecurityGroup, name: sg-pods}, {kind: NodeGroup, name: a, trunk: true}, "+
		"{apiVersion: vpcresources.k8s.aws/v1beta1, kind: SecurityGroupPolicy, metadata: {name: all}, spec: {podSelector: {}, securityGroups: {groupIds: [sg-pods]}}}").Then(
		rules(1, "group: sg-pods"), rules(1, ""), "rollout: {name: web}", "settle", noOutage)),
	Entry("is found by address on Fargate", guarded("{kind: NodeGroup, name: a, labels: {eks.amazonaws.com/compute-type: fargate}}").With("controllers: targetgroup").Then(
		rules(1, "group: sg-nodes"), "wait: 5m", "expect: {kind: Call, where: {operation: DescribeInstances}, count: 0}")),
	Entry("is found within a prefix on HyperPod", guarded(hyperPod).Then(rules(1, "group: sg-nodes"), isReady, "scale: {name: web, replicas: 20}", "settle", isReady,
		"expect: {kind: NetworkInterface, where: {prefixes: 2}}", "expect: {kind: Call, where: {operation: DescribeInstances}, count: 0}")),
	Entry("and on an ordinary node", guarded("{kind: NodeGroup, name: a, prefixDelegation: true}").Then(rules(1, "group: sg-nodes"), "rollout: {name: web}", "settle", noOutage)),
	Entry("is found on an instance that AWS manages", guarded("{kind: NodeGroup, name: a, managed: true}").Then(rules(1, "group: sg-nodes"), isReady)),
	Entry("and on such an interface", guarded("{kind: NodeGroup, name: a, managed: true, labels: {eks.amazonaws.com/compute-type: fargate}}").With("controllers: targetgroup").Then(
		rules(1, "group: sg-nodes"), isReady)),
	Entry("is found while another zone is disrupted", unguarded("{kind: SecurityGroup, name: sg-other}, {kind: NodeGroup, name: a, count: 2, securityGroups: [sg-other]}", instances).Then(
		"apply: {kind: AvailabilityZone, name: us-west-2b, disrupted: true}", admit("web", fromGroup, "{port: 30080}"),
		"expect: {kind: SecurityGroupRule, where: {group: sg-other}, within: 20s}", reportsReason("FailedNetworkReconcile"), "heal", isReady)),
	Entry("is found beside an instance that EC2 does not know", unguarded("", instances).Then(
		`apply: {apiVersion: v1, kind: Node, metadata: {name: ghost}, spec: {providerID: "aws:///us-west-2a/i-unknown"}}`,
		`patch: {kind: Node, name: ghost, with: {status: {conditions: [{type: Ready, status: "True"}]}}}`, "wait: 2m", admit("web", fromGroup, "{port: 30080}"),
		"expect: {kind: SecurityGroupRule, within: 2s}", "expect: {kind: Call, where: {result: InvalidInstanceID.NotFound}}", "delete: {kind: Node, name: ghost}")),
	Entry("is looked for in the nodes' VPC, not in that of a peered target group", peered("{kind: NodeGroup, name: a, labels: {eks.amazonaws.com/compute-type: fargate}}").Then(
		rules(1, "group: sg-nodes"), isReady)),
	Entry("and so are rules that nothing needs", peered("").Then("apply: {kind: SecurityGroup, name: sg-old}",
		`apply: {kind: SecurityGroupRule, group: sg-old, source: sg-lb, fromPort: 1, description: "`+label+`,towtank/owners=sim"}`,
		"expect: {kind: SecurityGroupRule, where: {group: sg-old}, count: 0, within: 5m}")),
	Entry("is none on a hybrid node", guarded("{kind: NodeGroup, name: a, labels: {eks.amazonaws.com/compute-type: hybrid}}").Then(
		rules(0, ""), "expect: {kind: Target, count: 3}", isReady)),
	Entry("is presumed from its node's interfaces while reads lag", unguarded("", "").Then(admit("web", fromGroup, "{port: 8080}"), "wait: 5m",
		"fault: {reads: ec2, effect: stale, lag: 2m}", "apply: pods.yaml", "expect: {kind: SecurityGroupRule, within: 8s}")),
	Entry("is found for IPv6 targets", unguarded("", "ipAddressType: ipv6").Then("patch: {kind: Service, with: {spec: {ipFamilyPolicy: RequireDualStack}}}",
		admit("web", fromGroup, "{port: 8080}"), "apply: pods.yaml", "settle", rules(1, "group: sg-nodes"))),
)

// peered is [guarded] for a target group of another VPC, and a controller that is not told the cluster's.
func peered(records string) story.Story {
	return unguarded("{kind: VPC, name: vpc-0000aaaa, cidrs: [10.1.0.0/16]}, "+records, "vpc: vpc-0000aaaa").With(`aws-vpc-id: "", controllers: targetgroup`).Then(
		admit("web", fromBlock, "{port: 8080}"), "apply: pods.yaml", "settle")
}

const hyperPod = "{kind: NodeGroup, name: a, count: 1, instanceType: m5.4xlarge, prefixDelegation: true, labels: {sagemaker.amazonaws.com/compute-type: hyperpod}}"

const twoTagged = "{kind: SecurityGroup, name: sg-other, tags: {kubernetes.io/cluster/sim: shared, role: ingress}}, {kind: NodeGroup, name: a, securityGroups: [sg-other, sg-nodes]}"

var _ = DescribeTable("T17, T20, T21: revoking", story.Holds,
	Entry("must be permitted before the finalizer goes", guarded("").Then(`fault: {call: "ec2:RevokeSecurityGroupIngress", effect: error, code: UnauthorizedOperation, for: 1m}`,
		"delete: {BINDING}", reportsReason("FailedCleanup"), "expect: {kind: Target, where: {state: draining}, count: 3}", "expect: {BINDING, count: 0, within: 4m}", rules(0, ""))),
	Entry("comes before the finalizer goes, if the Service has gone too", guarded("").Then(`fault: {call: "ec2:RevokeSecurityGroupIngress", effect: error, code: UnauthorizedOperation, for: 1m}`,
		"delete: {kind: Service}", "delete: {BINDING}", "wait: 30s", reportsReason("FailedCleanup"), "expect: {kind: Target, where: {state: draining}, count: 3}", "expect: {BINDING, count: 0, within: 4m}", rules(0, ""))),
	Entry("follows a missing Service", guarded("").Then("delete: {kind: Service}",
		"expect: {kind: SecurityGroupRule, for: 25s}", "expect: {kind: SecurityGroupRule, count: 0, within: 10s}")),
	Entry("of another binding's rule keeps no finalizer", guarded("").Then(second(fromBlock, "{port: 9090}")...).Then("settle", admit("web", fromGroup, ""), "settle",
		`fault: {call: "ec2:RevokeSecurityGroupIngress", effect: error, code: UnauthorizedOperation}`, admit("admin", fromBlock, ""), "wait: 5s",
		admit("web", "{securityGroup: {groupID: sg-absent}}", "{port: 1}"), "wait: 5s", "controller: stop", "delete: {BINDING, name: web}", "controller: start",
		"expect: {BINDING, name: web, count: 0, within: 1m}", rules(1, ""))),
	Entry("makes room in a full group", guarded("{kind: Quota, name: rules-per-group, limit: 1}").Then(
		admit("web", fromBlock, "{port: 8080}"), "expect: {kind: SecurityGroupRule, where: {source: 10.0.0.0/16}, within: 3s}", isReady)),
	Entry("but not by closing a needed port", guarded("{kind: Quota, name: rules-per-group, limit: 1}").Then(second(fromGroup, "{port: 9090}")...).Then(
		reportsReason("FailedNetworkReconcile"), "wait: 10m", rules(1, "fromPort: 8080, toPort: 8080"), isReady, noOutage,
		"patch: {kind: Quota, name: rules-per-group, with: {limit: 2}}", "expect: {kind: SecurityGroupRule, where: {toPort: 9090}, within: 125s}")),
	Entry("nor one that a wider block covers", guarded("").Then(admit("web", "{ipBlock: {cidr: 10.0.0.0/8}}", "{port: 8080}"), "settle",
		"apply: {kind: Quota, name: rules-per-group, limit: 1}", admit("web", fromBlock, "{port: 8080}"), "expect: {kind: SecurityGroupRule, where: {source: 10.0.0.0/8}, for: 10m}")),
	Entry("spares a binding that the cache has yet to show", guarded("").Then("fault: {watch: TargetGroupBinding, effect: stale, for: 10m}").Then(
		second(fromGroup, "{port: 8080}")...).Then("scale: {name: web, replicas: 0}", "expect: {kind: SecurityGroupRule, for: 8m}")),
	Entry("is not caused by a restart", guarded("").Then(second(fromGroup, "{port: 9090}")...).Then("settle", "wait: 1m", "mark", "controller: crash", "wait: 10m", noEC2Writes)),
	Entry("one bad rule keeps no other out", guarded("").Then(second("{securityGroup: {groupID: sg-absent}}, "+fromBlock, "{port: 9090}")...).Then(
		"expect: {kind: SecurityGroupRule, where: {source: 10.0.0.0/16}, within: 3s}", "settle", isReady)),
)

var _ = DescribeTable("rules that others made", story.Holds,
	Entry("an unmanaged one satisfies the need, and stays", unguarded("", "").Then(putRule(8080, "mine"), "mark", admit("web", fromGroup, "{port: 8080}"), "apply: pods.yaml", "settle",
		"delete: {BINDING}", "settle", rules(1, "description: mine"), "expect: {kind: Call, where: {api: ec2, write: true, result: ok}, count: 0}")),
	Entry("upstream's is adopted as it is, and goes in its time", unguarded("", "").Then(admit("web", fromGroup, "{port: 8080}"), "apply: pods.yaml", "settle",
		"controller: stop", `patch: {kind: SecurityGroupRule, with: {description: "`+label+`"}}`, "wait: 1m", "mark", "controller: start", "wait: 10m", noEC2Writes,
		"delete: {BINDING}", "settle", rules(0, ""))),
	Entry("upstream's unneeded ones leave the cluster's groups", unguarded("", "").Then(putRule(1, label), "expect: {kind: SecurityGroupRule, count: 0, within: 5m}")),
	Entry("unless another cluster has the group too", unguarded("{kind: SecurityGroup, name: sg-nodes, tags: {kubernetes.io/cluster/sim: shared, kubernetes.io/cluster/b: shared}}", "").Then(
		putRule(1, label), "expect: {kind: SecurityGroupRule, for: 20m}")),
	Entry("or we serve one namespace", guarded("").With("watch-namespace: default, controllers: targetgroup").Then(
		rules(1, `description: "`+label+`,towtank/owners=sim/default"`), putRule(1, label), putRule(2, label+",towtank/owners=sim/other"),
		"delete: {BINDING}", "settle", "wait: 20m", rules(2, ""), rules(0, "fromPort: 8080"))),
	Entry("those of a time with --watch-namespace are ours", guarded("").Then("controller: stop", putRule(8080, label+",towtank/owners=sim/default"),
		putRule(1, label+",towtank/owners=sim/other"), putRule(2, label+",towtank/owners=simple"), "controller: start", "settle", rules(0, "fromPort: 1"),
		"delete: {BINDING}", "settle", rules(1, "fromPort: 2"), rules(1, ""))),
	Entry("another cluster's is claimed, and handed back", unguarded("", "").Then(putRule(8080, label+",team=x,towtank/owners=b"), "wait: 10s",
		admit("web", fromGroup, "{port: 8080}"), "apply: pods.yaml", "settle", rules(1, `description: "`+label+`,team=x,towtank/owners=b+sim"`),
		"delete: {BINDING}", "settle", rules(1, `description: "`+label+`,team=x,towtank/owners=b"`))),
	Entry("one that another has released is claimed before it is revoked", guarded("").Then(putRule(1, label+",towtank/owners=b"), "wait: 5m",
		putRule(8080, label+",towtank/released-by=b"), `expect: {kind: SecurityGroupRule, where: {description: "`+label+`,towtank/owners=sim"}, within: 25s}`)),
	Entry("one that we have released stays if another claims it", guarded("").Then(putRule(1, label+",towtank/owners=b"), "wait: 10s", "delete: {BINDING}",
		`expect: {kind: SecurityGroupRule, where: {description: "`+label+`,towtank/released-by=sim"}, within: 35s}`, "wait: 40s",
		putRule(8080, label+",towtank/owners=b"), "settle", "wait: 10m", rules(2, ""))),
)
