package targetgroup

import (
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
	"github.com/towtank/towtank/engine/targetgroup/internal/securitygroup"
)

var (
	epoch  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	target = membership.Member{ID: "10.0.1.7", Port: 8080}

	errCall    = errors.New("the call failed")
	errStalled = engine.Stalled("NoNodePort", errors.New("there is no node port"))
)

func newBinding(generation int64, conditions ...metav1.Condition) *binding {
	b := &binding{ObjectMeta: metav1.ObjectMeta{UID: "uid", Generation: generation}}
	b.Spec.TargetGroupARN = "specified"
	b.Spec.TargetType = new(v1beta1.TargetTypeIP)
	b.Status.Conditions = conditions
	return b
}

var _ = Describe("the immutable fields in force", func() {
	remembered := bindings.Immutable{UID: "uid", ARN: "remembered", TargetType: v1beta1.TargetTypeIP}
	recorded := bindings.Immutable{UID: "uid", ARN: "recorded", TargetType: v1beta1.TargetTypeIP}
	another := bindings.Immutable{UID: "another", ARN: "another's", TargetType: v1beta1.TargetTypeIP}
	none := bindings.Immutable{}

	DescribeTable("come from",
		func(generation int, annotation, state bindings.Immutable, arn string) {
			b := newBinding(int64(generation))
			annotation.Record(b)
			Expect(planImmutable(b, state, "").ARN).To(Equal(arn))
		},
		Entry("the spec, if nothing else is known", 2, none, none, "specified"),
		Entry("the annotation first", 2, recorded, remembered, "recorded"),
		Entry("the state, if the annotation was removed", 2, none, remembered, "remembered"),
		Entry("the spec, if the binding was created with the annotation", 1, recorded, none, "specified"),
		Entry("the spec, if annotation and state are another binding's", 2, another, another, "specified"),
	)

	DescribeTable("take a VPC that an edit adds",
		func(added, inForce string) {
			b := newBinding(2)
			b.Spec.VpcID = added
			Expect(planImmutable(b, remembered, "vpc-cluster").VPCID).To(Equal(inForce))
		},
		Entry("if it is the cluster's", "vpc-cluster", "vpc-cluster"),
		Entry("but no other", "vpc-other", ""),
	)
})

var _ = DescribeTable("a target whose rules are pending",
	func(waited, left time.Duration) {
		since := map[membership.Member]time.Time{{ID: "no longer pending"}: epoch}
		if waited > 0 {
			since[target] = epoch
		}
		wait := planRuleWait([]membership.Member{target}, since, epoch.Add(waited))
		Expect(wait.postponed[target]).To(Equal(left > 0))
		Expect(wait.recheck).To(Equal(left))
		Expect(wait.since).To(Equal(map[membership.Member]time.Time{target: epoch}))
	},
	Entry("is postponed at first", time.Duration(0), 10*time.Second),
	Entry("waits only for the rest of its time", 7*time.Second, 3*time.Second),
	Entry("is registered after 10 s", 10*time.Second, time.Duration(0)),
)

var _ = DescribeTable("an unwanted target",
	func(state membership.State, owned, justStarted bool, leaving, draining int) {
		unwanted := map[membership.Member]membership.State{target: state}
		gotLeaving, gotDraining := planDeparting(unwanted, func(membership.Member) bool { return owned }, justStarted)
		Expect(gotLeaving).To(HaveLen(leaving))
		Expect(gotDraining).To(HaveLen(draining))
	},
	Entry("keeps its rules while it is registered", membership.Healthy, true, false, 1, 0),
	Entry("keeps them while it drains", membership.Draining, true, false, 0, 1),
	Entry("gets none if it is another cluster's", membership.Healthy, false, true, 0, 0),
	Entry("may be ours if it drains just after a start", membership.Draining, false, true, 0, 1),
	Entry("but not later", membership.Draining, false, false, 0, 0),
)

var _ = DescribeTable("the Ready condition",
	func(res result, failure error, reason string, retried bool) {
		ready, retry := planReady(3, res, failure)
		Expect(ready.Reason).To(Equal(reason))
		isReady := ready.Status == metav1.ConditionTrue
		Expect(isReady).To(Equal(reason == "SuccessfullyReconciled"))
		Expect(ready.ObservedGeneration).To(BeEquivalentTo(3))
		Expect(retry != nil).To(Equal(retried))
	},
	Entry("is True when nothing is wrong", result{}, nil, "SuccessfullyReconciled", false),
	Entry("reports a failure, which is retried", result{problem: errStalled}, errCall, "FailedReconcile", true),
	Entry("reports a failure that needs an edit, which is not", result{}, errStalled, "NoNodePort", false),
	Entry("reports failed rules", result{rules: securitygroup.Status{Err: errCall}}, nil, "FailedNetworkReconcile", false),
	Entry("puts a problem with targets before one with rules", result{problem: errStalled, rules: securitygroup.Status{Err: errCall}}, nil, "NoNodePort", false),
)

var _ = DescribeTable("while rules are pending, the status",
	func(readyAt int, problem error, waits bool) {
		b := newBinding(2, metav1.Condition{Type: v1beta1.ConditionReady, Status: metav1.ConditionTrue, ObservedGeneration: int64(readyAt)})
		Expect(tooEarlyForReady(b, result{problem: problem, rules: securitygroup.Status{Pending: true}})).To(Equal(waits))
	},
	Entry("does not turn Ready for a new generation", 1, nil, true),
	Entry("stays Ready for the same one", 2, nil, false),
	Entry("reports a problem at once", 1, errStalled, false),
)

var _ = DescribeTable("an empty group",
	func(used bool, conditions []metav1.Condition, reported bool) {
		problem := healthyTargetsProblem(newBinding(1, conditions...), membership.Outcome{Empty: true, Used: used})
		Expect(hasReason(problem, membership.ReasonNoTargets)).To(Equal(reported))
	},
	Entry("is fine if it never had targets", false, nil, false),
	Entry("is reported if it had some", true, nil, true),
	Entry("is still reported after a restart", false, []metav1.Condition{{Type: membership.ConditionHealthyTargets, Status: metav1.ConditionFalse}}, true),
)
