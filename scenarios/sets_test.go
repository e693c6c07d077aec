package scenarios

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// applySet applies a workload whose pods are ready after 6 to 8 s, and take 10 s to end.
func applySet(kind, spec string) string {
	return fmt.Sprintf("apply: {apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, "+
		"template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: c, readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2}, "+
		"lifecycle: {preStop: {sleep: {seconds: 10}}}}]}}, %s}}", kind, spec)
}

func changeTemplate(kind, template string) string {
	return "patch: {kind: " + kind + ", with: {spec: {template: " + template + "}}}"
}

const (
	second     = "{metadata: {labels: {v: two}}}"
	inService  = `where: {metadata: {deletionTimestamp: null}, status: {conditions: [{type: Ready, status: "True"}]}}`
	staying    = "where: {metadata: {deletionTimestamp: null}}"
	onHostPort = "containers: [{name: c, image: c, ports: [{containerPort: 80, hostPort: 80}], lifecycle: {preStop: {sleep: {seconds: 10}}}}]"
)

func budget(spec string) string {
	return "apply: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {" + spec + ", selector: {matchLabels: {app: web}}}}"
}

func passOnSeeds(steps ...string) {
	GinkgoHelper()
	Expect(onSeeds(5, inline(steps...).seeded)).To(HaveEach(And(pass(), HaveField("Notes", Not(ContainElement(ContainSubstring("play no part")))))))
}

var _ = DescribeTable("a StatefulSet", passOnSeeds,
	Entry("starts its pods in order, and ends them in reverse",
		applySet("StatefulSet", "replicas: 3, volumeClaimTemplates: [{metadata: {name: data}}]"),
		"expect: {kind: Pod, name: web-1, count: 0, for: 6s}", "expect: {kind: Pod, name: web-1, within: 3s}", "settle",
		"expect: {kind: StatefulSet, where: {status: {replicas: 3, availableReplicas: 3, currentReplicas: 3, updatedReplicas: 3}}}",
		"scale: {kind: StatefulSet, name: web, replicas: 1}", "expect: {kind: Pod, name: web-1, "+staying+", for: 10s}",
		"expect: {kind: Pod, name: web-2, count: 0, within: 1s}", "settle", "expect: {kind: Pod, count: 1}", "expect: {kind: Pod, name: web-0}"),
	Entry("starts and ends them at once if Parallel, but still rolls them one by one",
		applySet("StatefulSet", "replicas: 3, podManagementPolicy: Parallel"), "expect: {kind: Pod, count: 3, within: 1s}", "settle",
		changeTemplate("StatefulSet", second), "expect: {kind: Pod, "+inService+", count: {min: 2}, for: 2m}", "expect: {kind: Pod, labels: {v: two}, count: 3}",
		"scale: {kind: StatefulSet, name: web, replicas: 0}", "expect: {kind: Pod, count: 0, within: 11s}"),
	Entry("rolls from the highest ordinal, and reuses a name only once its pod is gone",
		applySet("StatefulSet", "replicas: 3"), "settle", changeTemplate("StatefulSet", second),
		"expect: {kind: Pod, labels: {v: two}, count: 0, for: 10s}", "expect: {kind: Pod, name: web-2, labels: {v: two}, within: 1s}",
		"expect: {kind: Pod, name: web-1, "+staying+", for: 5s}", "settle", "expect: {kind: Pod, labels: {v: two}, count: 3}"),
	Entry("rolls several at once by maxUnavailable",
		applySet("StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {maxUnavailable: 2}}"), "settle", "rollout: {kind: StatefulSet, name: web}",
		"expect: {kind: Pod, "+staying+", count: 1, within: 1s}", "expect: {kind: Pod, "+inService+", count: {min: 1}, for: 2m}"),
	Entry("keeps the old template below its partition, which counts from its first ordinal",
		applySet("StatefulSet", "replicas: 3, ordinals: {start: 5}, updateStrategy: {rollingUpdate: {partition: 2}}"), "settle",
		changeTemplate("StatefulSet", second), "settle", "delete: {kind: Pod, name: web-5}", "settle",
		"expect: {kind: Pod, name: web-7, labels: {v: two}}", "expect: {kind: StatefulSet, where: {status: {currentReplicas: 2, updatedReplicas: 1}}}"),
	Entry("updates only deleted pods if OnDelete",
		applySet("StatefulSet", "replicas: 2, updateStrategy: {type: OnDelete}"), "settle", changeTemplate("StatefulSet", second), "settle",
		"expect: {kind: Pod, labels: {v: two}, count: 0}", "delete: {kind: Pod, name: web-0}", "settle", "expect: {kind: Pod, labels: {v: two}, count: 1}"),
	Entry("waits out minReadySeconds",
		applySet("StatefulSet", "replicas: 2, minReadySeconds: 60"), "expect: {kind: Pod, name: web-1, count: 0, for: 1m}", "settle",
		"expect: {kind: StatefulSet, where: {status: {availableReplicas: 2}}}"),
	Entry("comes to rest at a pod that never turns ready",
		applySet("StatefulSet", "replicas: 3"), "settle", "apply: {kind: App, name: bad, labels: {v: two}, ready: false}",
		changeTemplate("StatefulSet", second), "settle", "expect: {kind: Pod, labels: {v: two}, count: 1}", "expect: {kind: Pod, "+inService+", count: 2}"),
	Entry("waits for a name that another's pod has",
		"apply: {apiVersion: v1, kind: Pod, metadata: {name: web-0}, spec: {containers: [{name: c, image: c}]}}", applySet("StatefulSet", "replicas: 2"), "settle",
		"expect: {kind: Pod, count: 1}", "delete: {kind: Pod}", "settle", "expect: {kind: Pod, labels: {app: web}, count: 2}"),
	Entry("is drained within its budget",
		applySet("StatefulSet", "replicas: 3"), budget("maxUnavailable: 1"), "settle", "drain: {node: default-1}", "drain: {node: default-2}",
		"expect: {kind: Pod, "+inService+", count: {min: 2}, for: 2m}", "expect: {kind: Pod, where: {spec: {nodeName: default-3}}, count: 3}"),
)

var _ = DescribeTable("a DaemonSet", passOnSeeds,
	Entry("follows the nodes that it selects",
		applySet("DaemonSet", ""), "settle", "expect: {kind: DaemonSet, where: {status: {desiredNumberScheduled: 3, numberAvailable: 3}}}",
		changeTemplate("DaemonSet", "{spec: {nodeSelector: {role: edge}}}"), "settle", "expect: {kind: Pod, count: 0}",
		"apply: {kind: NodeGroup, name: edge, count: 2, labels: {role: edge}}", "settle", "expect: {kind: Pod, count: 2}",
		"patch: {kind: Node, name: edge-1, with: {metadata: {labels: {role: null}}}}", "settle", "expect: {kind: Pod, count: 1}",
		"delete: {kind: Instance, name: edge-2}", "settle", "expect: {kind: Pod, count: 0}"),
	Entry("stays under a NoSchedule taint, but starts there only with a toleration",
		applySet("DaemonSet", ""), "settle", "patch: {kind: Node, name: default-1, with: {spec: {taints: [{key: gpu, effect: NoSchedule}]}}}", "settle",
		"expect: {kind: DaemonSet, where: {status: {desiredNumberScheduled: 2, numberMisscheduled: 1}}}", "delete: {kind: Pod}", "settle", "expect: {kind: Pod, count: 2}",
		changeTemplate("DaemonSet", "{spec: {tolerations: [{key: gpu, operator: Exists}]}}"), "settle", "expect: {kind: Pod, "+inService+", count: 3}"),
	Entry("rolls within maxUnavailable, and never has two pods on a node",
		applySet("DaemonSet", "updateStrategy: {rollingUpdate: {maxUnavailable: 50%}}"), "settle", changeTemplate("DaemonSet", second),
		"expect: {kind: Pod, "+staying+", count: 1, within: 1s}", "expect: {kind: Pod, labels: {v: two}, count: 0, for: 9s}",
		"expect: {kind: Pod, "+inService+", count: {min: 1}, for: 1m}", "expect: {kind: DaemonSet, where: {status: {updatedNumberScheduled: 3}}}"),
	Entry("surges, and waits out minReadySeconds",
		applySet("DaemonSet", "minReadySeconds: 30, updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"), "settle", changeTemplate("DaemonSet", second),
		"wait: 1s", "expect: {kind: Pod, labels: {v: two}, count: 1, for: 30s}", "expect: {kind: Pod, "+inService+", count: {min: 3, max: 4}, for: 2m}",
		"expect: {kind: Pod, labels: {v: two}, count: 3}", "expect: {kind: Pod, count: 3}"),
	Entry("cannot surge onto a port of the node",
		applySet("DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"), changeTemplate("DaemonSet", "{spec: {"+onHostPort+"}}"), "settle",
		changeTemplate("DaemonSet", second), "settle", "expect: {kind: Pod, labels: {v: two}, where: {spec: {nodeName: null}}, count: 1}", "expect: {kind: Pod, count: 4}",
		"patch: {kind: DaemonSet, with: {spec: {updateStrategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}}}", "settle",
		"expect: {kind: Pod, labels: {v: two}, "+inService+", count: 3}"),
	Entry("updates only deleted pods if OnDelete",
		applySet("DaemonSet", "updateStrategy: {type: OnDelete}"), "settle", changeTemplate("DaemonSet", second), "settle",
		"delete: {kind: Pod, where: {spec: {nodeName: default-1}}}", "settle", "expect: {kind: Pod, labels: {v: two}, count: 1}"),
	Entry("is counted by a budget, left alone by a drain, and rolled on a cordoned node",
		applySet("DaemonSet", ""), budget("maxUnavailable: 1"), "settle", "expect: {kind: PodDisruptionBudget, where: {status: {expectedPods: 3, disruptionsAllowed: 1}}}",
		"drain: {node: default-1}", "expect: {kind: Pod, "+inService+", count: 3, for: 1m}",
		changeTemplate("DaemonSet", second), "settle", "expect: {kind: Pod, labels: {v: two}, "+inService+", count: 3}"),
)

var _ = DescribeTable("a Deployment's pods do not share a node",
	func(spec string) {
		passOnSeeds(applySet("Deployment", "replicas: 4"), changeTemplate("Deployment", "{spec: {"+spec+"}}"), "settle",
			"expect: {kind: Pod, where: {spec: {nodeName: null}}, count: 1}", "delete: {kind: Pod, where: {spec: {nodeName: default-1}}}",
			"expect: {kind: Pod, where: {spec: {nodeName: default-1}}, count: 1, for: 9s}", "settle", "expect: {kind: Pod, "+inService+", count: 3}")
	},
	Entry("with a hostPort", onHostPort),
	Entry("with a port on the host's network", "hostNetwork: true, containers: [{name: c, image: c, ports: [{containerPort: 80}], lifecycle: {preStop: {sleep: {seconds: 10}}}}]"),
)

var _ = It("a DaemonSet cannot be scaled", func() {
	_, err := Parse("s.yaml", []byte(header+"- scale: {kind: DaemonSet, name: web, replicas: 1}"))
	Expect(err).To(MatchError(ContainSubstring("s.yaml:4: a DaemonSet has no replicas")))
})
