package kube

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("the list that fills a cache", func() {
	named := metav1.ObjectMeta{Name: "web"}
	var asked metav1.ListOptions
	f := listWatch{
		all: &toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			asked = opts
			return &corev1.PodList{ListMeta: metav1.ListMeta{Continue: "more"}, Items: []corev1.Pod{{ObjectMeta: named, Spec: corev1.PodSpec{NodeName: "a"}}}}, nil
		}},
		report: func(watchEvent) {},
		trim: func(o client.Object) client.Object {
			return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: o.GetName()}}
		},
	}

	It("asks for a page of the latest version, and trims it", func(ctx context.Context) {
		Expect(f.list(ctx, metav1.ListOptions{ResourceVersion: "0", Limit: 500})).
			To(Equal(&corev1.PodList{ListMeta: metav1.ListMeta{Continue: "more"}, Items: []corev1.Pod{{ObjectMeta: named}}}))
		Expect(asked).To(Equal(metav1.ListOptions{Limit: 500}))
	})

	It("asks for no page of an old version, from which a watch could not go on", func(ctx context.Context) {
		Expect(f.list(ctx, metav1.ListOptions{ResourceVersion: "812", Limit: 500})).Error().NotTo(HaveOccurred())
		Expect(asked).To(Equal(metav1.ListOptions{Limit: 500}))
	})

	It("leaves a list with no limit to the server's cache", func(ctx context.Context) {
		Expect(f.list(ctx, metav1.ListOptions{ResourceVersion: "812"})).Error().NotTo(HaveOccurred())
		Expect(asked).To(Equal(metav1.ListOptions{ResourceVersion: "812"}))
	})
})
