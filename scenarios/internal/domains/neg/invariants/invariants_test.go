package invariants

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/check/checktest"
	"github.com/towtank/towtank/scenarios/internal/record"
)

const (
	zoneA = record.ComputeRegion + "-a"
	zoneB = record.ComputeRegion + "-b"
)

func newWorld() *checktest.World {
	w := checktest.New(Watch)
	w.Restart(func(s *setup.Settings) {
		s.NEG.ClusterID = record.ClusterID
		s.NEG.Zones = []string{zoneA, zoneB}
	})
	return w
}

func service(config, status string) *corev1.Service {
	s := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web", Annotations: map[string]string{hybridneg.ConfigAnnotation: config}}}
	s.Spec.Ports = []corev1.ServicePort{{Port: 80}}
	if status != "" {
		s.Annotations[hybridneg.StatusAnnotation] = status
	}
	return s
}

func describedFor(cluster string) string {
	return fmt.Sprintf(`{"cluster-uid": %q, "namespace": "default", "service-name": "web", "port": "80"}`, cluster)
}

func retry(namespace, name string) kube.Retry {
	return kube.Retry{Key: client.ObjectKey{Namespace: namespace, Name: name}}
}

const asksForWeb = `{"exposed_ports": {"80": {"name": "web"}}}`

var _ = DescribeTable("a Service's annotations",
	func(config, status string, names map[int32]string, invalid bool) {
		spec := parseSpec(service(config, status), record.ClusterID)
		Expect(spec.names).To(Equal(names))
		Expect(spec.invalid).To(Equal(invalid))
	},
	Entry("name a port's NEGs", asksForWeb, "", map[int32]string{80: "web"}, false),
	Entry("or leave the name to be generated", `{"exposed_ports": {"80": {}}}`, "", map[int32]string{80: record.GeneratedNEG(record.ClusterID, "default", "web", 80)}, false),
	Entry("cannot rename NEGs", asksForWeb, `{"network_endpoint_groups": {"80": "old"}}`, map[int32]string{80: "old"}, false),
	Entry("keep the NEGs of the status while they are malformed", "{", `{"network_endpoint_groups": {"80": "old"}}`, map[int32]string{80: "old"}, true),
	Entry("cannot give two ports one name", `{"exposed_ports": {"80": {"name": "a"}, "81": {"name": "a"}}}`, "", map[int32]string{}, true),
	Entry("cannot ask for a name that Compute refuses", `{"exposed_ports": {"80": {"name": "Web"}}}`, "", map[int32]string{}, true),
)

var _ = DescribeTable("a NEG that no Service asks for",
	func(description string, leak OmegaMatcher) {
		w := newWorld()
		Expect(w.Compute.PutNEG(compute.NEG{Key: compute.Key{Zone: zoneA, Name: "web"}, Description: description})).To(Succeed())
		Expect(w.Unsettled()).To(leak)
	},
	Entry("is a leak if it is this cluster's", describedFor(record.ClusterID), checktest.Violate(check.NoLeak, "it still exists")),
	Entry("but not if it is another's", describedFor("other"), BeNil()),
	Entry("nor if it has no description", "", BeNil()),
)

var _ = Describe("a retry is excused", func() {
	It("nowhere if there is no obstacle", func() {
		excuses := newWorld().Domain.Review().Excuses
		for _, r := range []kube.Retry{retry(zoneA, "web"), retry("default", "web"), retry("", zoneA), retry("", "project")} {
			Expect(excuses(r)).To(BeFalse(), r.Key.String())
		}
	})

	It("in a failing zone, but not in others", func() {
		w := newWorld()
		w.Compute.SetZoneFailure(zoneA, compute.ZoneRefusesCalls)
		excuses := w.Domain.Review().Excuses
		Expect(excuses(retry(zoneA, "web"))).To(BeTrue())
		Expect(excuses(retry("", zoneA))).To(BeTrue())
		Expect(excuses(retry("", "project"))).To(BeTrue())
		Expect(excuses(retry(zoneB, "web"))).To(BeFalse())
		Expect(excuses(retry("", zoneB))).To(BeFalse())
		Expect(excuses(retry("default", "web"))).To(BeFalse())
	})

	It("for a name that another cluster has, once a Warning says so", func() {
		w := newWorld()
		s := service(asksForWeb, "")
		w.Create(s)
		Expect(w.Compute.PutNEG(compute.NEG{Key: compute.Key{Zone: zoneA, Name: "web"}, Description: describedFor("other")})).To(Succeed())
		Expect(w.Unsettled()).To(checktest.Violate(check.Converges, "belongs to someone else, but no current Warning"))

		w.Env.Events("spec").Event(s, corev1.EventTypeWarning, syncFailed, "the NEG web is taken")
		review := w.Domain.Review()
		Expect(review.Diverged).NotTo(HaveOccurred())
		Expect(review.Undecided).To(BeFalse(), "nothing has been deleted, so the name has not just become free anywhere")
		Expect(review.Excuses(retry(zoneA, "web"))).To(BeTrue())
		Expect(review.Excuses(retry(zoneA, "api"))).To(BeFalse())
		Expect(review.Excuses(retry("", "project"))).To(BeFalse())
	})
})

var _ = DescribeTable("the gate of a new pod that no Service selects",
	func(before, after corev1.PodCondition, outcome OmegaMatcher) {
		w := newWorld()
		pod := func(gate corev1.PodCondition) *corev1.Pod {
			gate.Type = hybridneg.Gate
			return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(w.Kernel.Now())}, Status: corev1.PodStatus{Conditions: []corev1.PodCondition{gate}}}
		}
		Expect(w.Domain.CheckWrite(kube.Change{Old: pod(before), New: pod(after)})).To(outcome)
	},
	Entry("may open", corev1.PodCondition{}, corev1.PodCondition{Status: "True", Reason: hybridneg.ReasonReady}, BeNil()),
	Entry("must not time out yet", corev1.PodCondition{}, corev1.PodCondition{Status: "True", Reason: hybridneg.ReasonTimeout}, checktest.Violate(check.GateHonest, "timed out less than")),
	Entry("must not claim to be unchecked", corev1.PodCondition{}, corev1.PodCondition{Status: "True", Reason: hybridneg.ReasonUnchecked}, checktest.Violate(check.GateHonest, "no NEG has listed it")),
	Entry("must not close again", corev1.PodCondition{Status: "True"}, corev1.PodCondition{Status: "False"}, checktest.Violate(check.GateHonest, "closed again")),
)
