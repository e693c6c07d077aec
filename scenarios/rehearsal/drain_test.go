package rehearsal_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/rehearsal"
)

func nodePool(capacity string) string {
	return "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: all}, spec: {template: {spec: {requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [" + capacity + "]}]}}}}"
}

var nlbOfPods = service("service.beta.kubernetes.io/aws-load-balancer-type: nlb-ip", "type: LoadBalancer")

var _ = DescribeTable("a drain ends with the node", judged,
	Entry("which Karpenter terminates while it is a target", shop{front: albOfNodes, container: probe + sleeps(70), pod: patient, extra: nodePool("on-demand")},
		"safe safe marginal", "Karpenter may terminate an empty node"),
	Entry("unless that waits", shop{front: albOfNodes, container: probe + sleeps(70), pod: patient, known: rehearsal.Known{NodeShutdown: between(30, 60)}}, allSafe, ""),
	Entry("which harms no pod that has left", shop{container: sleeps(25), extra: nodePool("spot")}, allSafe, ""),
	Entry("a spot instance does not wait for a long sleep", shop{front: nothing, service: nlbOfPods, container: sleeps(305), pod: patient, extra: nodePool("spot")},
		"safe safe marginal", "may be spot instances"),
	Entry("unless the pods keep off those", shop{front: nothing, service: nlbOfPods, container: sleeps(305), extra: nodePool("spot, on-demand"),
		pod: patient + "nodeSelector: {karpenter.sh/capacity-type: on-demand},"}, allSafe, ""),
	Entry("pods that keep off the others are on those", shop{front: nothing, service: nlbOfPods, container: sleeps(305), pod: patient + "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
		"{nodeSelectorTerms: [{matchExpressions: [{key: karpenter.sh/capacity-type, operator: NotIn, values: [on-demand]}]}]}}},"}, "safe safe marginal", "may be spot instances"),
	Entry("as are those that select a team's own label", shop{front: nothing, service: nlbOfPods, container: sleeps(305), pod: patient + "nodeSelector: {lifecycle: Ec2Spot},"},
		"safe safe marginal", "may be spot instances"),
	Entry("but not those that only tolerate them", shop{front: nothing, service: nlbOfPods, container: sleeps(305),
		pod: patient + "nodeSelector: {karpenter.sh/capacity-type: on-demand}, tolerations: [{key: spot, operator: Exists}],"}, allSafe, ""),
	Entry("GKE's give 15 s", shop{front: nothing, service: gkeNEGs, container: sleeps(95), pod: patient + `nodeSelector: {cloud.google.com/gke-spot: "true"},`}, "safe safe marginal", "a pod has only 15 s"),
	Entry("a DaemonSet's pod may be left on it", shop{kind: "DaemonSet", container: sleeps(25)}, "safe safe marginal", "safe if its pod is evicted"),
	Entry("but not by Karpenter", shop{kind: "DaemonSet", container: sleeps(25), extra: nodePool("on-demand")}, allSafe, ""),
	Entry("unless it tolerates all taints", shop{kind: "DaemonSet", container: sleeps(25), pod: "tolerations: [{operator: Exists}],", extra: nodePool("on-demand")}, "safe safe drops", "still be a target"),
)

const (
	single   = "replicas: 1, strategy: {type: Recreate}, "
	claiming = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], "
)

func claim(mode string) string {
	return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [" + mode + "]}}"
}

var _ = DescribeTable("no further pod is advised",
	func(s shop, why string) {
		outcome := rehearse(s.String(), rehearsal.Options{})
		Expect(outcome.Verdicts[0].Verdict).To(Equal(rehearsal.Drops))
		Expect(causes(outcome.Verdicts[0])).To(And(ContainSubstring("there is no patch"), ContainSubstring(why)))
		Expect(patchOf(outcome)).NotTo(MatchRegexp("eplicas|maxSurge"))
	},
	Entry("for a ReadWriteOnce claim", shop{spec: single, pod: claiming, extra: claim("ReadWriteOnce")}, "is ReadWriteOnce"),
	Entry("or one that may be", shop{spec: single, pod: claiming}, "not in the input"),
	Entry("for one pod that is recreated", shop{spec: single}, "must not run at once"),
	Entry("for a disk", shop{spec: single, pod: "volumes: [{name: data, awsElasticBlockStore: {volumeID: v}}], "}, "only one node"),
	Entry("for one by iSCSI", shop{spec: single, pod: "volumes: [{name: data, iscsi: {targetPortal: a, iqn: iqn.2001-04.com.example:a, lun: 0}}], "}, "only one node"),
	Entry("for the node's ports", shop{spec: single, pod: "hostNetwork: true, "}, "ports of their node"),
	Entry("for a folder of the node", shop{spec: single, pod: "volumes: [{name: data, hostPath: {path: /data}}], ", container: "volumeMounts: [{name: data, mountPath: /data}], "}, "node's folder"),
	Entry("for a StatefulSet with volumes of its own", shop{kind: "StatefulSet", spec: "replicas: 1, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce]}}], "}, "empty volume"),
	Entry("for pods that must keep apart", shop{spec: "strategy: {type: Recreate}, ", pod: "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
		"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}, "}, "keep away from each other"),
)

var _ = DescribeTable("a claim", judged,
	Entry("that pods can share allows a second one", shop{spec: "replicas: 1, ", pod: claiming, extra: claim("ReadWriteMany")}, allDrop, "replicas: 2"),
	Entry("that holds them on one node leaves no drain to rehearse", shop{container: sleeps(25), pod: claiming, extra: claim("ReadWriteOnce")}, "safe safe not-rehearsed", "share a node"),
	Entry("for one pod stalls a rollout that surges", shop{spec: "replicas: 1, ", container: sleeps(25), pod: claiming, extra: claim("ReadWriteOncePod")}, "not-rehearsed safe drops", "never finishes"),
)

var _ = DescribeTable("no sleep is advised that would lengthen the outage of the only pod's rollouts",
	func(s shop) {
		outcome := rehearse(s.String(), rehearsal.Options{})
		Expect(patchOf(outcome)).To(BeEmpty())
		Expect(causes(outcome.Verdicts[1])).To(ContainSubstring("would lengthen the outage"))
	},
	Entry("of a Deployment", shop{spec: single, pod: claiming}),
	Entry("of a StatefulSet", shop{kind: "StatefulSet", namespace: "absent", spec: "replicas: 1, ", pod: claiming}),
)

var _ = It("no patch goes past an autoscaler's maximum", func() {
	outcome := rehearse(shop{spec: "replicas: 1, ", container: sleeps(25), extra: "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, " +
		"spec: {scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 1}}"}.String(), rehearsal.Options{})
	Expect(patchOf(outcome)).To(BeEmpty())
	Expect(causes(outcome.Verdicts[2])).To(ContainSubstring("allows only one"))
})
