package eni

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/eni/internal/state"
	"github.com/towtank/towtank/engine/internal/consistency"
)

// branchOf returns the branch eni-POD, on the current trunk.
func branchOf(pod string, vlan int, changes ...func(*state.Branch)) *state.Branch {
	b := &state.Branch{Branch: vpc.Branch{ID: "eni-" + pod, VLAN: vlan}, Claim: state.Claim{Pod: types.UID(pod), MayBeAnnotated: true}, TrunkID: "eni-trunk"}
	for _, change := range changes {
		change(b)
	}
	return b
}

func releasedAgo(d time.Duration) func(*state.Branch) {
	return func(b *state.Branch) { b.ReleasedAt = now.Add(-d) }
}

func linuxInstance(branches ...*state.Branch) *state.Instance {
	instance := state.NewInstance("i-1", false)
	instance.LastRead = &ec2client.Instance{Found: true}
	instance.Trunk = &state.Trunk{ID: "eni-trunk", Status: state.Attached}
	instance.Branches = branches
	return instance
}

var _ = DescribeTable("planAllocations, with a limit of 3, for pod a that wants 1 branch and pod b that wants 2,",
	func(instance *state.Instance, reserved []string, allocated int, whyWaiting string) {
		known := len(instance.Branches)
		plan := planAllocations(snapshotOf(waitingPod("b", vpc.PodENI, 2), waitingPod("a", vpc.PodENI, 1)), instance, 3)
		var got []string
		for _, b := range plan.reserve {
			got = append(got, fmt.Sprintf("%s:%d", b.Pod, b.VLAN))
		}
		Expect(got).To(Equal(reserved))
		Expect(plan.allocate).To(HaveLen(allocated))
		Expect(warningsOf(plan.status)).To(HaveLen(2 - allocated))
		Expect(fmt.Sprint(warningsOf(plan.status))).To(ContainSubstring(whyWaiting))
		Expect(instance.Branches).To(HaveLen(known))
	},
	Entry("gives out the lowest VLAN IDs, oldest pod first", linuxInstance(), []string{"a:1", "b:2", "b:3"}, 2, ""),
	Entry("gives a pod all of its branches or none", linuxInstance(branchOf("x", 1)), []string{"a:2"}, 1, "other pods hold too many"),
	Entry("counts a branch that cools down", linuxInstance(branchOf("x", 2, releasedAgo(0))), []string{"a:1"}, 1, "cooling down"),
	Entry("goes on with a branch that was made for the pod", linuxInstance(branchOf("b", 7)), []string{"a:1", "b:2"}, 2, ""),
	Entry("replaces an unusable branch, but not with its VLAN ID",
		linuxInstance(branchOf("a", 1, func(b *state.Branch) { b.Unusable = true })), []string{"a:2", "b:3", "b:4"}, 2, ""),
	Entry("does not count a branch of an earlier trunk",
		linuxInstance(branchOf("x", 9, func(b *state.Branch) { b.TrunkID = "eni-old" })), []string{"a:1", "b:2", "b:3"}, 2, ""),
	Entry("serves nobody on a full trunk", linuxInstance(branchOf("x", 1), branchOf("y", 2), branchOf("z", 3)), nil, 0, "other pods hold too many"),
)

var _ = Describe("planRelease", func() {
	user := annotatedPod("a", vpc.PodENI, `[{"eniId":"eni-a"}]`)

	DescribeTable("a branch",
		func(b *state.Branch, pods []corev1.Pod, deleted int, requeueAt time.Time) {
			plan := planRelease(snapshotOf(pods...), linuxInstance(b), now)
			Expect(plan.branches).To(HaveLen(deleted))
			Expect(plan.requeueAt).To(Equal(requeueAt))
		},
		Entry("whose pod only the cache lacks is kept", branchOf("a", 1), nil, 0, time.Time{}),
		Entry("waits for its cool-down", branchOf("a", 1, releasedAgo(59*time.Second)), nil, 0, now.Add(time.Second)),
		Entry("is deleted after its cool-down", branchOf("a", 1, releasedAgo(time.Minute)), nil, 1, time.Time{}),
		Entry("that no pod was told of needs no cool-down", branchOf("a", 1, releasedAgo(0), func(b *state.Branch) { b.MayBeAnnotated = false }), nil, 1, time.Time{}),
		Entry("that a cached pod names is kept", branchOf("a", 1, releasedAgo(time.Hour)), []corev1.Pod{user}, 0, time.Time{}),
		Entry("whose pod's annotation is unreadable is kept", branchOf("a", 1, releasedAgo(time.Hour)), []corev1.Pod{annotatedPod("a", vpc.PodENI, "?")}, 0, time.Time{}),
	)

	It("warns a pod whose branch EC2 no longer shows", func() {
		plan := planRelease(snapshotOf(user), linuxInstance(branchOf("a", 1, func(b *state.Branch) { b.Missing = true })), now)
		Expect(warningsOf(plan.status)).To(ConsistOf(HavePrefix("a BranchENIMissing")))
	})
})

var _ = Describe("planRemoval", func() {
	var previousProcess consistency.LateRequests
	previousProcess.Add(now.Add(-time.Hour))
	settledAt := previousProcess.SettledAt()

	type want struct {
		branches, interfaces int
		listAgainAt          time.Time
		done                 bool
	}
	DescribeTable("an instance whose Node is gone",
		func(terminated bool, removal state.Removal, branches []*state.Branch, expected want) {
			instance := linuxInstance(branches...)
			instance.LastRead.Terminated = terminated
			instance.Removal = &removal
			plan := planRemoval(snapshotOf(), instance, previousProcess, now)
			Expect(want{len(plan.branches), len(plan.interfaces), plan.listAgainAt, plan.done}).To(Equal(expected))
		},
		Entry("is done when nothing is left", false, state.Removal{ListedAt: now, Recorded: true}, nil, want{done: true}),
		Entry("is not done before it is recorded for the sweep", false, state.Removal{ListedAt: now}, nil, want{}),
		Entry("loses its available interfaces", false, state.Removal{ListedAt: now, Recorded: true, Available: []string{"eni-cni"}}, nil, want{interfaces: 1}),
		Entry("keeps branches for their cool-down while it runs", false, state.Removal{ListedAt: now, Recorded: true}, []*state.Branch{branchOf("a", 1, releasedAgo(0))}, want{}),
		Entry("loses its branches at once if it is terminated", true, state.Removal{ListedAt: now, Recorded: true}, []*state.Branch{branchOf("a", 1)}, want{branches: 1}),
		Entry("is listed again after the previous process's requests have settled", false,
			state.Removal{ListedAt: settledAt.Add(-time.Second), Recorded: true}, nil, want{listAgainAt: settledAt}),
		Entry("leaves late interfaces to the sweep if it is terminated", true, state.Removal{ListedAt: settledAt.Add(-time.Second), Recorded: true}, nil, want{done: true}),
	)
})
