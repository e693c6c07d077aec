package kube

import (
	"context"
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/towtank/towtank/engine"
)

var _ = Describe("a hook on a real server", func() {
	hook := engine.Mutating(&corev1.Pod{}, engine.HookRule{}, func(_ context.Context, old, pod *corev1.Pod) error {
		if old != nil {
			return errors.New("was " + old.Name)
		}
		pod.Spec.Hostname = pod.Namespace
		return nil
	})
	send := func(old, object string) admission.Response {
		var req admission.Request
		req.Namespace, req.OldObject.Raw, req.Object.Raw = "shop", []byte(old), []byte(object)
		return admit(context.Background(), hook, req)
	}

	It("knows the namespace, and patches only what it changes, not fields newer than its types", func() {
		Expect(send("", `{"spec": {"containers": [{"name": "a", "novel": 1}], "novelty": true}}`)).To(And(HaveField("Allowed", true),
			HaveField("Patches", ConsistOf(And(HaveField("Path", "/spec/hostname"), HaveField("Value", "shop"))))))
	})

	It("refuses with its error", func() {
		Expect(send(`{"metadata": {"name": "a"}}`, `{}`)).To(And(HaveField("Allowed", false), HaveField("Result.Message", "was a")))
	})

	It("refuses what it cannot read", func() {
		Expect(send("", `{"spec": 1}`)).To(HaveField("Result.Code", BeEquivalentTo(400)))
		Expect(send("", "")).To(HaveField("Result.Code", BeEquivalentTo(400)))
	})
})
