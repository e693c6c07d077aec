package engine_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/engine"
)

var _ = Describe("a trimmer", func() {
	identity := metav1.ObjectMeta{Namespace: "a", Name: "b", UID: "c", ResourceVersion: "4", Labels: map[string]string{"app": "web"}}
	pod := &corev1.Pod{
		ObjectMeta: *identity.DeepCopy(),
		Spec:       corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "server"}}},
		Status:     corev1.PodStatus{PodIP: "10.0.0.4"},
	}
	pod.Annotations = map[string]string{"large": "text"}

	keeping := func(p engine.Projection) engine.Controller { return engine.Controller{Keeps: []engine.Projection{p}} }
	placer := keeping(engine.Keep(&corev1.Pod{}, func(to, from *corev1.Pod) { to.Spec.NodeName = from.Spec.NodeName }))
	router := keeping(engine.Keep(&corev1.Pod{}, func(to, from *corev1.Pod) { to.Status.PodIP = from.Status.PodIP }))
	bystander := keeping(engine.Keep(&corev1.Node{}, func(_, _ *corev1.Node) {}))
	watcher := bystander
	watcher.Watches = []engine.Watch{{Object: &corev1.Pod{}}}

	It("keeps what any controller reads, and nothing else", func() {
		Expect(engine.Trimmer([]engine.Controller{placer, router, bystander})(pod)).To(Equal(
			&corev1.Pod{ObjectMeta: identity, Spec: corev1.PodSpec{NodeName: "node"}, Status: pod.Status}))
	})

	DescribeTable("leaves an object whole",
		func(other engine.Controller) {
			Expect(engine.Trimmer([]engine.Controller{placer, other})(pod)).To(BeIdenticalTo(pod))
		},
		Entry("for a controller that declares nothing", engine.Controller{}),
		Entry("for one that watches its kind without a projection", watcher),
	)
})
