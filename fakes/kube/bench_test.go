package kube_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
)

// againstFakeClient times an operation on controller-runtime's fake client and
// then on the store, each holding the same running pod, and reports the ratio.
func againstFakeClient(b *testing.B, operation func(c client.Client, pod *corev1.Pod, i int) error) {
	k := sim.New(sim.Options{Seed: 1})
	defer k.Close()
	store, pod := kube.NewServer(k, kube.Options{}).Client(), newPod("default", "web")
	must(b, store.Create(ctx, pod))
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "10.0.0.5", ContainerStatuses: []corev1.ContainerStatus{{Name: "web", Ready: true}}}
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(k.Now())})
	}
	must(b, store.Status().Update(ctx, pod))

	var baseline float64
	measure := func(b *testing.B, c client.Client) float64 {
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			must(b, operation(c, pod, i))
		}
		return b.Elapsed().Seconds() / float64(b.N)
	}
	b.Run("fake-client", func(b *testing.B) { baseline = measure(b, fake.NewClientBuilder().WithObjects(pod.DeepCopy()).Build()) })
	b.Run("store", func(b *testing.B) { b.ReportMetric(baseline/measure(b, store), "times-faster") })
}

func must(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkGetPod(b *testing.B) {
	againstFakeClient(b, func(c client.Client, pod *corev1.Pod, _ int) error {
		return c.Get(ctx, client.ObjectKeyFromObject(pod), &corev1.Pod{})
	})
}

// BenchmarkPatchPodStatus flips a readiness gate, so that every patch is a change.
func BenchmarkPatchPodStatus(b *testing.B) {
	againstFakeClient(b, func(c client.Client, pod *corev1.Pod, i int) error {
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"conditions":[{"type":"a.example/gate","status":%q}]}}`,
			pod.UID, [...]string{"True", "False"}[i%2])
		target := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
		return c.Status().Patch(ctx, target, client.RawPatch(types.StrategicMergePatchType, patch))
	})
}
