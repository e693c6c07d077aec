package targetgroup_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

const (
	instances   = "type: instance"
	unreachable = `with: {status: {conditions: [{type: Ready, status: Unknown}]}}`
	noWrites    = "expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}"
)

// handWritten is a Service with no selector, two pods, and a slice with these endpoints.
func handWritten(endpoints string) story.Story {
	pod := func(name string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}, spec: {containers: [{name: c, image: c}]}}"
	}
	return begin.Then(
		"apply: [{kind: TargetGroup, name: web}, {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}, "+pod("a")+", "+pod("b")+"]",
		"apply: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: mine, labels: {kubernetes.io/service-name: web}}, "+
			"addressType: IPv4, ports: [{port: 8080}], endpoints: ["+endpoints+"]}",
		"apply: binding.yaml", "settle")
}

var _ = DescribeTable("T1: a binding's life cycle", story.Holds,
	Entry("the finalizer comes before any target", begin.Then(
		"apply: [{kind: TargetGroup, name: web}, service.yaml, pods.yaml]", "settle",
		`fault: {call: "kube:PatchTargetGroupBinding", effect: error, for: 1m}`, "apply: binding.yaml",
		"expect: {kind: Target, count: 0, for: 55s}",
		"expect: {kind: Event, where: {type: Warning, reason: FailedAddFinalizer}}", "settle",
		"expect: {BINDING, where: {metadata: {finalizers: [elbv2.k8s.aws/resources]}}}")),
	Entry("success is reported for each generation", serving("").Then(
		"patch: {BINDING, with: {spec: {serviceRef: {port: admin}}}}", "settle",
		`expect: {BINDING, where: {status: {observedGeneration: 2, conditions: [{type: Ready, status: "True", observedGeneration: 2}]}}}`,
		"expect: {kind: Event, where: {type: Normal, reason: SuccessfullyReconciled, object: TargetGroupBinding/web}}",
		"expect: {kind: Target, where: {port: 9090}, count: 3}", "expect: {kind: Target, count: 3}")),
	Entry("new targets are announced at once", serving("").Then(
		"scale: {name: web, replicas: 6}", "expect: {kind: Target, count: 6, within: 15s}", "expect: {kind: Event, where: {reason: SuccessfullyReconciled}, within: 1s}")),
	Entry("or, in quiet rollouts, once their gates have opened", serving("").With("feature-gates: {QuietRollouts: true}").Then(
		"scale: {name: web, replicas: 6}", "expect: {kind: Event, where: {reason: SuccessfullyReconciled}, count: 0, for: 10s}", "settle",
		"expect: {kind: Event, where: {reason: SuccessfullyReconciled}, count: 1}")),
	Entry("a status that cannot be written is reported and retried", serving("").Then(
		`fault: {call: "kube:PatchTargetGroupBindingStatus", effect: error, times: 3}`,
		"patch: {BINDING, with: {spec: {serviceRef: {port: http}}}}", "settle",
		"expect: {kind: Event, where: {reason: FailedUpdateStatus}, count: 3}")),
	Entry("a vanished binding is ignored", serving("").Then(
		`fault: {watch: TargetGroupBinding, effect: drop, for: 5s}`, "delete: {BINDING}", "patch: {BINDING, with: {metadata: {finalizers: null}}}",
		"wait: 1h", noWrites)),
	Entry("a user who tears the finalizer off gets the targets of a pass under way, too", begin.Then(
		"apply: [{kind: TargetGroup, name: web}, service.yaml, pods.yaml]", "settle", `fault: {call: "elbv2:RegisterTargets", effect: delay, by: 5s}`,
		"apply: binding.yaml", "wait: 2s", "patch: {BINDING, with: {metadata: {finalizers: null}}}", "delete: {BINDING}", "settle",
		"expect: {BINDING, count: 0}", "expect: {kind: Target, count: 3}")),
	Entry("others' finalizers and conditions survive", serving("").Then(
		"patch: {BINDING, with: {metadata: {finalizers: [example.com/mine, elbv2.k8s.aws/resources]}, "+
			`status: {conditions: [{type: Audited, status: "True", reason: Done, message: "", lastTransitionTime: "2030-01-01T00:00:00Z"}]}}}`,
		"wait: 1s", "delete: {BINDING}", "settle", "expect: {kind: Target, count: 0}",
		"expect: {BINDING, where: {metadata: {finalizers: [example.com/mine]}, status: {conditions: [{type: Audited}, {type: Ready}]}}}")),
	Entry("a restart adopts what is there, and writes nothing", serving("").Then(
		"controller: crash", "wait: 1h", "expect: {kind: Call, where: {write: true}, count: 0}")),
)

var _ = DescribeTable("T2-T6: ip targets", story.Holds,
	Entry("follow a change of the Service's port", serving("").Then(
		"patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 7070}]}}}",
		"expect: {kind: Target, where: {port: 7070}, count: 3, within: 2s}")),
	Entry("come from Endpoints if the flag says so", serving("").With("enable-endpoint-slices: false, controllers: targetgroup").Then(
		"fault: {watch: EndpointSlice, effect: stale}", "rollout: {name: web}", "settle",
		"expect: {kind: Target, where: {state: healthy, port: 8080}, count: 3}", "expect: {kind: Outage, count: 0}")),
	Entry("are of the group's address family", bound("ipAddressType: ipv6").Then(
		"apply: pods.yaml", reportsReason("IPFamilyMismatch"), "settle", "expect: {kind: Target, count: 0}",
		"patch: {kind: Service, with: {spec: {ipFamilyPolicy: RequireDualStack}}}", "settle",
		`expect: {kind: Target, labels: {app: web}, where: {id: "2001:db8::a00:5", state: healthy}}`,
		"expect: {kind: Pod, where: READY, count: 3}")),
	Entry("are first addresses that name a known pod", handWritten(
		"{addresses: [10.0.9.1, 10.0.9.2], targetRef: {kind: Pod, name: a}}, {addresses: [10.0.9.3]}, "+
			"{addresses: [10.0.9.4], targetRef: {kind: Pod, name: absent}}, {addresses: [10.0.9.5], targetRef: {kind: Pod, name: b, uid: other}}").Then(
		"expect: {kind: Target, where: {id: 10.0.9.1, port: 8080}}", "expect: {kind: Target, count: 1}")),
	Entry("count if ready, even when terminating; serving is ignored", handWritten(
		"{addresses: [10.0.9.1], targetRef: {kind: Pod, name: a}, conditions: {ready: true, terminating: true}}, "+
			"{addresses: [10.0.9.2], targetRef: {kind: Pod, name: b}, conditions: {ready: false, serving: true, terminating: true}}").Then(
		"expect: {kind: Target, where: {id: 10.0.9.1}}", "expect: {kind: Target, count: 1}")),
	Entry("stay to the end if the Service publishes unready addresses", serving("").Then(
		"patch: {kind: Service, with: {spec: {publishNotReadyAddresses: true}}}", "settle", "scale: {name: web, replicas: 2}",
		"expect: {kind: Target, where: {state: draining}, count: 0, for: 24s}", "expect: {kind: Target, where: {state: draining}, within: 3s}")),
	Entry("leave when their containers turn unready", serving("").Then(
		"apply: {kind: App, name: all, ready: false}", "expect: {kind: Target, where: {state: draining}, count: 3, within: 8s}")),
	Entry("leave an unreachable node", serving("").Then(
		"patch: {kind: Node, name: default-1, "+unreachable+"}", "expect: {kind: Target, where: {state: draining}, count: 1, within: 2s}")),
	Entry("fail open when every node is unreachable", serving("").Then(
		"controller: stop", "patch: {kind: Node, "+unreachable+"}", "wait: 1s", "controller: start", "wait: 4m", noWrites)),
	Entry("do not fail open if that is switched off", serving("").With("feature-gates: {EndpointsFailOpen: false}").Then(
		"patch: {kind: Node, "+unreachable+"}", "expect: {kind: Target, where: {state: draining}, count: 3, within: 2s}")),
)

var _ = DescribeTable("T6-T8: instance targets", story.Holds,
	Entry("are the nodes, at the node port", serving(instances).Then(
		"expect: {kind: Target, where: {port: 30080, state: healthy}, count: 3}",
		"expect: {kind: Pod, where: {spec: {readinessGates: []}}, count: 3}",
		"patch: {kind: NodeGroup, with: {count: 4}}", "expect: {kind: Target, where: {id: default-4}, within: 2s}")),
	Entry("need a node port, and stay as they are without one", serving(instances).Then(
		"patch: {kind: Service, with: {spec: {type: ClusterIP}}}", reportsReason("NoNodePort"), "settle", noWrites)),
	Entry("match the node selector", serving(instances).Then(
		"patch: {BINDING, with: {spec: {nodeSelector: {matchLabels: {topology.kubernetes.io/zone: us-west-2b}}}}}", "settle",
		"expect: {kind: Target, where: {id: default-2}}", "expect: {kind: Target, count: 1}")),
	Entry("ignore cordons, and taints that do not exclude", serving(instances).Then(
		"drain: {node: default-1}", "patch: {kind: Node, name: default-2, with: {spec: {taints: [{key: karpenter.sh/disrupted, effect: PreferNoSchedule}]}}}",
		"settle", noWrites, "expect: {kind: Outage, count: 0}")),
	Entry("ignore externalTrafficPolicy, which health checks make up for", serving(instances).Then(
		"patch: {kind: Service, with: {spec: {externalTrafficPolicy: Local}}}", "scale: {name: web, replicas: 2}", "settle", noWrites,
		"expect: {kind: Target, where: {state: unhealthy}, count: 1}",
		"expect: {kind: Outage, where: {cause: deadTarget, duration: {min: 30s, max: 60s}}, count: 1}")),
	Entry("fail open when every node is unreachable", serving(instances).Then(
		"controller: stop", "patch: {kind: Node, "+unreachable+"}", "controller: start", "wait: 4m", noWrites)),
)

var _ = DescribeTable("T8: a node is excluded by",
	func(change string) {
		story.Holds(serving(instances).Then("patch: {kind: Node, name: default-1, with: "+change+"}",
			"expect: {kind: Target, where: {id: default-1, state: draining}, within: 2s}"))
	},
	func(change string) string { return change },
	Entry(nil, `{metadata: {labels: {node-role.kubernetes.io/master: ""}}}`),
	Entry(nil, `{metadata: {labels: {node.kubernetes.io/exclude-from-external-load-balancers: "false"}}}`),
	Entry(nil, `{metadata: {labels: {alpha.service-controller.kubernetes.io/exclude-balancer: "true"}}}`),
	Entry(nil, `{metadata: {labels: {eks.amazonaws.com/compute-type: fargate}}}`),
	Entry(nil, `{spec: {taints: [{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}]}}`),
	Entry(nil, `{spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}}`),
	Entry(nil, `{status: {conditions: [{type: Ready, status: "False"}]}}`),
)

var _ = DescribeTable("T9-T13: changing the group", story.Holds,
	Entry("strangers go, whoever added them, and other groups stay", begin.Then(
		"apply: [{kind: TargetGroup, name: web}, {kind: TargetGroup, name: other}, service.yaml]",
		"apply: [{kind: Target, group: web, id: 192.168.0.1, zone: all}, {kind: Target, group: other, id: 10.0.9.1}, binding.yaml]", "settle",
		"expect: {kind: Target, where: {group: other}}", "expect: {kind: Target, count: 1}")),
	Entry("a draining target that is wanted again is registered again", serving("").Then(
		"patch: {kind: Service, with: {spec: {selector: {app: other}}}}", "expect: {kind: Target, where: {state: draining}, count: 3, within: 11s}",
		"patch: {kind: Service, with: {spec: {selector: {app: web}}}}", "expect: {kind: Target, where: {state: initial}, count: 3, within: 2s}")),
	Entry("an unhealthy.draining target is still registered, so it is deregistered once and never registered again",
		serving("balancer: nlb, keepUnhealthyConnections: true, unhealthyDraining: 1h").Then(
			"apply: {kind: App, name: all, healthy: false}", "expect: {kind: Target, where: {state: unhealthy.draining}, count: 3, within: 61s}",
			"controller: crash", "wait: 1m", "scale: {name: web, replicas: 2}", "expect: {kind: Target, where: {state: draining}, count: 1, within: 2s}",
			"controller: crash", "wait: 2m", "expect: {kind: Call, where: {operation: DeregisterTargets}, count: 1}",
			"expect: {kind: Call, where: {operation: RegisterTargets}, count: 0}", "apply: {kind: App, name: all, healthy: true}")),
	Entry("a deregistration whose reply is lost is not repeated", serving("").Then(
		`fault: {call: "elbv2:DeregisterTargets", effect: lostReply, times: 1}`, "scale: {name: web, replicas: 2}", "settle",
		"expect: {kind: Call, where: {operation: DeregisterTargets}, count: 1}")),
	Entry("deregistering comes first, and its failure stops the pass", serving("").Then(
		`fault: {call: "elbv2:DeregisterTargets", effect: error, code: AccessDenied}`, "delete: {kind: Pod}",
		reportsReason("FailedReconcile"), "expect: {kind: Call, where: {operation: RegisterTargets}, count: 0, for: 10m}")),
	Entry("a deregistration does not wait for reads", serving("").Then(
		`fault: {call: "elbv2:DescribeTargetHealth", effect: delay, by: 20s}`, "scale: {name: web, replicas: 2}",
		"expect: {kind: Target, where: {state: draining}, within: 1s}", "wait: 5m")),
	Entry("a batch holds 200 targets", begin.Then(
		"apply: [{kind: TargetGroup, name: web}, service.yaml, pods.yaml]", "scale: {name: web, replicas: 201}", "settle", "apply: binding.yaml", "settle",
		"expect: {kind: Call, where: {operation: RegisterTargets}, count: 2}")),
	Entry("a full group takes what fits, and the rest when there is room", serving("maxTargets: 2").Then(
		"expect: {kind: Target, count: 2}", reportsReason("TargetsRefused"),
		"expect: {kind: Pod, where: {status: {conditions: [{GATE, status: Unknown}]}}, count: 1}",
		"patch: {kind: TargetGroup, with: {maxTargets: 3}}", "expect: {kind: Target, count: 3, within: 125s}")),
	Entry("an address in a secondary block is inside the VPC", begin.Then(
		"apply: [{kind: Subnet, name: subnet-a, cidr: 100.64.0.0/24}, {kind: TargetGroup, name: web}, service.yaml, binding.yaml, pods.yaml]", "settle",
		"expect: {kind: Target, where: {id: 100.64.0.5, zone: us-west-2a}}")),
	Entry("an address outside the group's VPC is in zone all", begin.Then("apply: {kind: VPC, name: vpc-0000000a, cidrs: [10.9.0.0/16]}").Then(
		serving("vpc: vpc-0000000a").Steps...).Then(
		"expect: {kind: Target, where: {zone: all}, count: 3}", "controller: crash", "scale: {name: web, replicas: 1}", "settle",
		"expect: {kind: Target, count: 1}")),
	Entry("or in its node's zone, without cross-zone balancing", begin.Then("apply: {kind: VPC, name: vpc-0000000a, cidrs: [10.9.0.0/16]}").Then(
		serving("vpc: vpc-0000000a, crossZone: false").Steps...).Then(
		"expect: {kind: Target, where: {id: 10.0.64.5, zone: us-west-2b}}", "expect: {kind: Target, count: 3}")),
	Entry("requests that the account throttles go through in the end", bound("").Then(
		"apply: {kind: RateLimit, name: elbv2-account, burst: 1, perSecond: 0.1}", "apply: pods.yaml", "settle",
		"expect: {kind: Call, where: {result: Throttling}}", "expect: {kind: Pod, where: READY, count: 3}")),
	Entry("unless the pacing is set to match", begin.With(`aws-api-throttle: "Elastic Load Balancing v2:.*=0.5:1"`).Then(
		"apply: {kind: RateLimit, name: elbv2-account, burst: 2, perSecond: 0.5}").Then(serving("").Steps[:4]...).Then(
		"expect: {kind: Call, where: {result: Throttling}, count: 0}")),
)

var _ = DescribeTable("T14-T16: readiness gates", story.Holds,
	Entry("carry the cloud's reasons, and can close again", bound("").Then(
		"apply: pods.yaml",
		`expect: {kind: Pod, where: {status: {conditions: [{GATE, status: "False", reason: Elb.RegistrationInProgress, message: Target registration is in progress}]}}, count: 3, within: 10s}`,
		`expect: {kind: Pod, where: {status: {conditions: [{GATE, status: "True", reason: null, message: null}]}}, count: 3, within: 45s}`,
		"apply: {kind: App, name: all, healthy: false}",
		`expect: {kind: Pod, where: {status: {conditions: [{GATE, status: "False", reason: Target.FailedHealthChecks}]}}, count: 3, within: 6m}`,
		"expect: {kind: Target, count: 3}")),
	Entry("are not written for pods that lack them, which need no polls", begin.With("enable-pod-readiness-gate-inject: false").Then(bound("").Steps...).Then(
		"mark", "apply: pods.yaml", "settle", "expect: {kind: Call, where: {operation: PatchPodStatus}, count: 0}",
		"expect: {kind: Call, where: {operation: DescribeTargetHealth}, count: {max: 3}}")),
	Entry("are written once for each verdict", bound("").Then(
		"apply: pods.yaml", "settle", "expect: {kind: Call, where: {operation: PatchPodStatus}, count: {min: 6, max: 9}}")),
	Entry("tell of the wait for the first check", bound("healthCheck: {firstCheck: 12s}").Then(
		"apply: pods.yaml", "expect: {kind: Target, where: {reason: Elb.InitialHealthChecking}, count: 3, within: 30s}",
		`expect: {kind: Pod, where: {status: {conditions: [{GATE, status: "False", reason: Elb.InitialHealthChecking}]}}, count: 3, within: 2s}`)),
	Entry("in quiet rollouts, pass over a short one", bound("healthCheck: {firstCheck: 12s}").With("feature-gates: {QuietRollouts: true}").Then(
		"apply: pods.yaml", "settle", "expect: {kind: Call, where: {operation: PatchPodStatus}, count: 6}")),
	Entry("but tell of a long one", bound("healthCheck: {firstCheck: 25s}").With("feature-gates: {QuietRollouts: true}").Then(
		"apply: pods.yaml", "expect: {kind: Target, where: {reason: Elb.InitialHealthChecking}, count: 3, within: 30s}",
		`expect: {kind: Pod, where: {status: {conditions: [{GATE, status: "False", reason: Elb.InitialHealthChecking}]}}, count: 3, within: 19s}`)),
	Entry("keep their transition time while only the reason moves", bound("registrationDelay: 1m, healthCheck: {interval: 5m}").Then(
		"apply: {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: web}}, spec: {containers: [{name: c, image: c, ports: [{name: app, containerPort: 80}]}]}}",
		"apply: {kind: App, name: all, healthy: false}", "wait: 7m",
		`expect: {kind: Pod, where: {status: {conditions: [{GATE, reason: Target.FailedHealthChecks, lastTransitionTime: {max: "2030-01-01T00:00:03Z"}}]}}}`)),
	Entry("ignore a pod that is gone", bound("").Then(
		`fault: {call: "kube:PatchPodStatus", effect: delay, by: 1m, times: 1}`, "apply: pods.yaml", "wait: 15s", "delete: {kind: Pod}", "settle",
		"expect: {kind: Call, where: {operation: PatchPodStatus, result: NotFound}}", "expect: {kind: Event, where: {reason: FailedReconcile}, count: 0}")),
	Entry("open at once after a restart, on the evidence in the pod", bound("").Then(
		"apply: pods.yaml", "wait: 11s", "controller: stop", "wait: 20s", "expect: {kind: Target, where: {state: healthy}, count: 3, within: 1m}",
		"controller: start", "expect: {kind: Pod, where: READY, count: 3, within: 1s}")),
	Entry("are polled slowly while no balancer uses the group", serving("balancer: none").Then(
		`expect: {kind: Pod, where: {status: {conditions: [{GATE, status: "False", reason: Target.NotInUse}]}}, count: 3}`,
		"wait: 150s", "expect: {kind: Call, where: {api: elbv2}, count: {min: 9, max: 11}}",
		"patch: {kind: TargetGroup, with: {balancer: alb}}", "expect: {kind: Pod, where: READY, count: 3, within: 45s}")),
	Entry("stay closed when checks are off", serving("healthCheck: {enabled: false}").Then(
		`expect: {kind: Pod, where: {status: {conditions: [{GATE, status: "False", reason: Target.HealthCheckDisabled}]}}, count: 3}`)),
)

const released = `expect: {kind: Pod, where: {status: {conditions: [{GATE, status: "True", reason: null, message: Target Group Binding is deleted}]}}, count: 3, within: 2s}`

var _ = DescribeTable("T17-T19: clean-up", story.Holds,
	Entry("deregisters and releases, and does not wait for draining", serving("balancer: none").Then(
		"delete: {BINDING}", "expect: {BINDING, count: 0, within: 2s}", "expect: {kind: Target, where: {state: draining}, count: 3}", released)),
	Entry("keeps the finalizer while it fails", serving("").Then(
		`fault: {call: "elbv2:DeregisterTargets", effect: error, code: AccessDenied, for: 10m}`, "delete: {BINDING}", reportsReason("FailedCleanup"),
		"expect: {BINDING, count: 1, for: 9m}", "expect: {kind: Event, where: {reason: FailedCleanup}}", "expect: {BINDING, count: 0, within: 4m}")),
	Entry("reports a finalizer that it cannot remove", serving("").Then(
		`fault: {call: "kube:PatchTargetGroupBinding", effect: error, times: 1}`, "delete: {BINDING}", "settle",
		"expect: {kind: Event, where: {reason: FailedRemoveFinalizer}, count: 1}")),
	Entry("is done if the group is gone", serving("").Then(
		"delete: {kind: TargetGroup}", "delete: {BINDING}", "expect: {BINDING, count: 0, within: 2s}", released)),
	Entry("is done if the cloud calls the ARN invalid", bound("").Then(
		`fault: {call: "elbv2:*", effect: error, code: ValidationError}`, "delete: {BINDING}", "expect: {BINDING, count: 0, within: 2s}")),
	Entry("goes on past a target that the cloud calls invalid", serving("").Then(
		`fault: {call: "elbv2:DeregisterTargets", effect: error, code: InvalidTarget, times: 1}`, "delete: {BINDING}", "settle", "expect: {kind: Target, count: 0}")),
	Entry("is not done while a read lists a target that the cloud calls invalid", serving("").Then(
		`fault: {call: "elbv2:DeregisterTargets", effect: error, code: InvalidTarget, for: 10m}`, "delete: {BINDING}", reportsReason("FailedCleanup"),
		"expect: {BINDING, count: 1, for: 9m}", "settle", "expect: {BINDING, count: 0}", "expect: {kind: Target, count: 0}")),
	Entry("is done once no read lists such a target", serving("").Then(
		`fault: {call: "elbv2:DeregisterTargets", effect: error, code: InvalidTarget}`, "delete: {BINDING}", reportsReason("FailedCleanup"),
		"delete: {kind: Target}", "expect: {BINDING, count: 0, within: 1m}")),
	Entry("is not done if the cloud calls the ARN invalid after a read has listed targets", serving("").Then(
		`fault: {call: "elbv2:*", effect: error, code: ValidationError, for: 10m}`, "delete: {BINDING}", reportsReason("FailedCleanup"),
		"expect: {BINDING, count: 1, for: 9m}", "settle", "expect: {BINDING, count: 0}", "expect: {kind: Target, count: 0}")),
	Entry("follows a missing Service, and is undone when it returns", serving("").Then(
		"delete: {kind: Service}", reportsReason("BackendNotFound"), released, "expect: {kind: Target, where: {state: draining}, count: 3}",
		"expect: {kind: Event, where: {type: Warning, reason: BackendNotFound}, count: 1, within: 1s}",
		"rollout: {name: web}", "settle", "apply: service.yaml", "settle", "expect: {kind: Target, where: {state: healthy}, count: 3}")),
	Entry("follows a missing port", serving("").Then(
		"patch: {BINDING, with: {spec: {serviceRef: {port: 443}}}}", reportsReason("BackendNotFound"), "expect: {BINDING, where: {status: {observedGeneration: 2}}}")),
	Entry("follows a missing Endpoints object", handWritten("").With("enable-endpoint-slices: false").Then(reportsReason("BackendNotFound"))),
	Entry("does not follow a mere lack of endpoints", handWritten("").Then("delete: {kind: EndpointSlice}", "settle", "expect: {BINDING, where: READY}")),
	Entry("goes with the namespace", serving("").Then(
		"delete: {kind: Namespace, name: default}", "settle", "expect: {kind: Target, count: 0}", "expect: {kind: Namespace, count: 0}")),
)

var _ = DescribeTable("absence from a cache is no evidence", story.Holds,
	Entry("for a Service", begin.Then(
		"apply: [{kind: TargetGroup, name: web}, {kind: Target, group: web, id: 10.0.0.5, port: 8080}]",
		"fault: {watch: Service, effect: stale, for: 1m}", "apply: [service.yaml, pods.yaml]", "wait: 10s", "apply: binding.yaml", "settle",
		"expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}", "expect: {kind: Event, where: {type: Warning}, count: 0}")),
	Entry("for a pod", begin.Then(
		"apply: [{kind: TargetGroup, name: web}, {kind: Target, group: web, id: 10.0.0.5, port: 8080}]",
		"fault: {watch: Pod, effect: stale, for: 1m}", "apply: [service.yaml, pods.yaml]", "wait: 10s", "apply: binding.yaml", "settle",
		"expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}")),
	Entry("for a node", serving(instances).Then(
		"fault: {watch: Node, effect: stale, for: 10m}", "patch: {kind: NodeGroup, with: {count: 4}}",
		"apply: {kind: Target, group: web, id: default-4, port: 30080}", "settle", noWrites)),
)

var _ = DescribeTable("under faults", story.Holds,
	Entry("renaming a Service's port moves no target, whichever cache is ahead", serving("").Then(
		"fault: {watch: EndpointSlice, effect: stale, for: 30s}",
		"patch: {kind: Service, with: {spec: {ports: [{name: renamed, port: 80, targetPort: app}]}}}", "settle",
		"fault: {watch: Service, effect: stale, for: 30s}",
		"patch: {kind: Service, with: {spec: {ports: [{name: again, port: 80, targetPort: app}]}}}", "settle", noWrites)),
	Entry("a pod is deregistered while reads fail", serving("").Then(
		`fault: {call: "elbv2:DescribeTargetHealth", effect: error, code: HealthUnavailable}`, "wait: 6m",
		"scale: {name: web, replicas: 2}", "expect: {kind: Target, where: {state: draining}, within: 9s}")),
	Entry("a pod is deregistered while scores of others are being refused", serving("").Then(
		`fault: {call: "elbv2:RegisterTargets", effect: error, code: InvalidTarget}`, "scale: {name: web, replicas: 100}", "wait: 20s",
		"delete: {kind: Pod, where: {status: {podIP: 10.0.0.5}}}", "expect: {kind: Target, where: {state: draining}, within: 3s}")),
	Entry("clean-up tries a target whose deregistration was refused before", serving("").Then(
		`fault: {call: "elbv2:DeregisterTargets", effect: error, code: InvalidTarget}`, "scale: {name: web, replicas: 2}", "wait: 3m", "heal",
		"delete: {BINDING}", "settle", "expect: {kind: Target, count: 0}")),
	Entry("clean-up after a restart does not trust a lagging read", bound("").Then(
		"wait: 1m", "fault: {reads: elbv2, effect: stale, lag: 30s}", "apply: pods.yaml", "expect: {kind: Target, count: 3, within: 10s}",
		"controller: stop", "delete: {BINDING}", "controller: start", "expect: {kind: Target, where: {state: draining}, count: 3, within: 2s}")),
	Entry("a binding with no backend keeps its timer through a ValidationError", serving("").Then(
		`fault: {call: "elbv2:*", effect: error, code: ValidationError, for: 20s}`, "controller: crash", "delete: {kind: Service}", "settle: 5m")),
	Entry("gates open on time while the binding's status cannot be written", bound("registrationDelay: 3m").Then(
		`fault: {call: "kube:PatchTargetGroupBindingStatus", effect: error}`, "patch: {BINDING, with: {spec: {serviceRef: {port: http}}}}", "apply: pods.yaml",
		"expect: {kind: Target, where: {state: healthy}, count: 3, within: 5m}", "expect: {kind: Pod, where: READY, count: 3, within: 2s}")),
	Entry("a gap is reported though the deregistration came late", serving("").Then(
		`fault: {call: "elbv2:DeregisterTargets", effect: error, for: 40s}`, "scale: {name: web, replicas: 2}", "settle",
		"expect: {kind: Event, where: {reason: PreStopGap}, count: 1}")),
	Entry("no gate opens on what a lagging read shows of an address's earlier life", serving("").Then(
		"fault: {reads: elbv2, effect: stale, lag: 90s}", "delete: {kind: Pod}", "wait: 40s", "delete: {kind: Pod}", "wait: 40s", "rollout: {name: web}", "wait: 10m")),
	Entry("nor when the address is the node's, and comes back at once", serving("healthCheck: {interval: 5s}").Then(
		"patch: {kind: Deployment, with: {spec: {strategy: {type: Recreate, rollingUpdate: null}, template: {spec: {hostNetwork: true, "+
			"containers: [{name: c, image: c, ports: [{name: app, containerPort: 8080}]}]}}}}}", "settle", "wait: 1m",
		"fault: {reads: elbv2, effect: stale, lag: 30s}", "apply: {kind: App, name: slow, startup: 1m}", "rollout: {name: web}", "wait: 5m")),
)
