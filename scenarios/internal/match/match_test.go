package match_test

import (
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/match"
)

func TestMatch(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "scenarios/internal/match")
}

var pod = &corev1.Pod{
	ObjectMeta: metav1.ObjectMeta{Name: "web", Generation: 3, Labels: map[string]string{"app": "web"}},
	Spec:       corev1.PodSpec{Overhead: corev1.ResourceList{"cpu": resource.MustParse("500m")}},
	Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue},
		{Type: corev1.PodReady, Status: corev1.ConditionFalse},
	}},
}

func compile(text string, t reflect.Type) (*match.Pattern, error) {
	GinkgoHelper()
	nodes, err := document.Parse("f", []byte(text))
	Expect(err).NotTo(HaveOccurred())
	return match.Compile(nodes[0], t, "where")
}

var _ = DescribeTable("a pattern is compared with a pod",
	func(text, differences string) {
		pattern, err := compile(text, reflect.TypeOf(pod))
		Expect(err).NotTo(HaveOccurred())
		Expect(pattern.Matches(pod)).To(Equal(differences == ""))
		Expect(strings.Join(pattern.Differences(pod), "; ")).To(Equal(differences))
	},
	func(text, _ string) string { return text },
	Entry(nil, "metadata: {labels: {app: web, tier: null}}", ""),
	Entry(nil, "metadata: {generation: {min: 3, max: 3}, deletionTimestamp: null, finalizers: []}", ""),
	Entry(nil, "spec: {hostNetwork: null}", ""),
	Entry(nil, "spec: {hostNetwork: false}", ""),
	Entry(nil, "spec: {overhead: {cpu: 0.5}}", ""),
	Entry(nil, "status: {conditions: [{type: Ready, status: False}, {type: PodScheduled}]}", ""),

	Entry(nil, "metadata: {name: api, generation: {max: 2}}", `metadata.name is "web"; metadata.generation is 3`),
	Entry(nil, "metadata: {labels: {app: null, tier: a}}", `metadata.labels.app is "web"; metadata.labels.tier is absent`),
	Entry(nil, "spec: {overhead: {cpu: {min: 1}}}", "spec.overhead.cpu is 500m"),
	Entry(nil, "status: {conditions: []}", "status.conditions is a list of 2"),
	Entry(nil, "status: {conditions: [{type: Ready, status: True}]}", `status.conditions[Ready].status is "False"`),
)

var _ = DescribeTable("a pattern that could never match is refused",
	func(text, want string) {
		_, err := compile(text, reflect.TypeOf(pod))
		Expect(err).To(MatchError(And(HavePrefix("f:1: "), ContainSubstring(want))))
	},
	func(text, _ string) string { return text },
	Entry(nil, "status: {phaze: Running}", `did you mean "phase"?`),
	Entry(nil, "status: {phase: running}", `did you mean "Running"?`),
	Entry(nil, "status: {conditions: [{status: true}]}", `did you mean "True"?`),
	Entry(nil, "status: {conditions: {type: Ready}}", "must be a list"),
	Entry(nil, "metadata: {name: {min: a}}", "takes a range only of numbers"),
	Entry(nil, "metadata: {generation: {min: 2, max: 1}}", "min above max"),
)

var _ = It("a pattern with no type is compared with decoded JSON", func() {
	pattern, err := compile("{size: {min: 2}, tags: [b], owner: null}", nil)
	Expect(err).NotTo(HaveOccurred())
	Expect(pattern.Matches(map[string]any{"size": int64(2), "tags": []any{"a", "b"}})).To(BeTrue())
	Expect(pattern.Differences(map[string]any{"size": "2", "tags": []any{"b"}})).To(ConsistOf(`size is "2"`))
})

var _ = It("a nil pattern matches everything", func() {
	var pattern *match.Pattern
	Expect(pattern.Matches(pod)).To(BeTrue())
	Expect(pattern.Differences(pod)).To(BeEmpty())
})
