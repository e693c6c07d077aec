package kube_test

import (
	"context"
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1alpha1"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// bindingHooks are for v1beta1 alone, and concern a field that v1alpha1 lacks.
func bindingHooks() []engine.Hook {
	rule := func(path string, operations ...admissionv1.OperationType) engine.HookRule {
		return engine.HookRule{
			Path: path, FailurePolicy: admissionv1.Fail, Operations: operations,
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"hooked": "yes"}},
		}
	}
	return []engine.Hook{
		engine.Mutating(&v1beta1.TargetGroupBinding{}, rule("/default-binding", admissionv1.Create),
			func(_ context.Context, _, b *v1beta1.TargetGroupBinding) error {
				b.Spec.TargetGroupARN, b.Spec.VpcID = "arn", "vpc-default"
				return nil
			}),
		engine.Validating(&v1beta1.TargetGroupBinding{}, rule("/validate-binding", admissionv1.Create, admissionv1.Update),
			func(_ context.Context, old, b *v1beta1.TargetGroupBinding) error {
				if b.Spec.TargetGroupName == "refused" || old != nil && old.Spec.VpcID != b.Spec.VpcID {
					return errors.New("bad binding")
				}
				return nil
			}),
	}
}

func converting(s *session) {
	older := func() *v1alpha1.TargetGroupBinding {
		b := newBinding(s.ns)
		return &v1alpha1.TargetGroupBinding{ObjectMeta: b.ObjectMeta, Spec: v1alpha1.TargetGroupBindingSpec{
			TargetGroupName: b.Spec.TargetGroupName, ServiceRef: b.Spec.ServiceRef,
		}}
	}
	untyped := func(fields map[string]any) *unstructured.Unstructured {
		u := &unstructured.Unstructured{Object: fields}
		u.SetAPIVersion(v1beta1.Group + "/" + v1alpha1.Version)
		u.SetKind("TargetGroupBinding")
		u.SetNamespace(s.ns)
		u.SetName("web")
		return u
	}
	stored := func() *v1beta1.TargetGroupBinding {
		GinkgoHelper()
		b := &v1beta1.TargetGroupBinding{ObjectMeta: named(s.ns, "web")}
		Expect(s.get(b)).To(Succeed())
		return b
	}
	// createFull stores a binding with fields that v1alpha1 lacks, in its spec and its status.
	createFull := func() *v1beta1.TargetGroupBinding {
		GinkgoHelper()
		b := newBinding(s.ns)
		b.Finalizers, b.Spec.VpcID, b.Spec.NodeSelector = []string{v1beta1.Finalizer}, "vpc-1", &metav1.LabelSelector{MatchLabels: b.Labels}
		s.create(b)
		b.Status.ObservedGeneration = new(int64(1))
		b.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Done", LastTransitionTime: b.CreationTimestamp}}
		Expect(s.client.Status().Update(ctx, b)).To(Succeed())
		return b
	}
	merge := func(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

	It("is one object in both versions", func() {
		b := older()
		s.create(b)
		Expect(stored()).To(And(HaveField("UID", b.UID), HaveField("Spec", newBinding(s.ns).Spec)))
		Expect(s.client.Create(ctx, newBinding(s.ns))).To(failWith(metav1.StatusReasonAlreadyExists))
		var list v1alpha1.TargetGroupBindingList
		Expect(s.client.List(ctx, &list, client.InNamespace(s.ns))).To(Succeed())
		Expect(list.Items).To(ConsistOf(HaveField("Spec", b.Spec)))
		Expect(s.client.Patch(ctx, b, merge("{}"))).To(Succeed())
		Expect(b.ResourceVersion).To(Equal(list.Items[0].ResourceVersion))
		Expect(s.client.Delete(ctx, b)).To(Succeed())
		Expect(s.get(newBinding(s.ns))).To(failWith(metav1.StatusReasonNotFound))
	})

	It("hides the fields that it lacks, and a read leaves them stored", func() {
		full, seen := createFull(), untyped(nil)
		Expect(s.get(seen)).To(Succeed())
		Expect(seen.GetAPIVersion()).To(HaveSuffix(v1alpha1.Version))
		Expect(seen.Object["spec"]).To(And(HaveLen(2), HaveKey("serviceRef"), HaveKey("targetGroupName")))
		Expect(seen.Object["status"]).To(And(HaveLen(1), HaveKey("observedGeneration")))
		Expect(stored()).To(And(HaveField("Spec", full.Spec), HaveField("Status.Conditions", HaveLen(1))))
	})

	It("ignores them in a request, and validates the rest", func() {
		spec := map[string]any{"serviceRef": map[string]any{"name": "web", "port": int64(80)}, "ipAddressType": "ipv5", "targetType": "lambda"}
		Expect(s.client.Create(ctx, untyped(map[string]any{"spec": spec}))).To(failWith(metav1.StatusReasonInvalid))
		delete(spec, "targetType")
		s.create(untyped(map[string]any{"spec": spec}))
		Expect(s.client.Patch(ctx, older(), merge(`{"spec": {"vpcID": "vpc-1"}}`))).To(Succeed())
		Expect(stored()).To(And(HaveField("Spec.IPAddressType", BeNil()), HaveField("Spec.VpcID", "")))
	})

	DescribeTable("drops them from the stored binding, and counts no generation for that, at",
		func(write func(*v1alpha1.TargetGroupBinding) error, generation int) {
			createFull()
			b := older()
			Expect(s.get(b)).To(Succeed())
			Expect(write(b)).To(Succeed())
			Expect(stored()).To(And(HaveField("Spec.VpcID", ""), HaveField("Spec.NodeSelector", BeNil()), HaveField("Status.Conditions", BeEmpty()),
				HaveField("Status.ObservedGeneration", Not(BeNil())), HaveField("Generation", BeEquivalentTo(generation))))
		},
		Entry("an update that changes nothing", func(b *v1alpha1.TargetGroupBinding) error { return s.client.Update(ctx, b) }, 1),
		Entry("a patch of the spec", func(b *v1alpha1.TargetGroupBinding) error {
			return s.client.Patch(ctx, b, merge(`{"spec": {"serviceRef": {"port": 443}}}`))
		}, 2),
		Entry("a patch of the status", func(b *v1alpha1.TargetGroupBinding) error {
			return s.client.Status().Patch(ctx, b, merge(`{"status": {"observedGeneration": 7}}`))
		}, 1),
		Entry("a deletion that waits for a finalizer", func(b *v1alpha1.TargetGroupBinding) error { return s.client.Delete(ctx, b) }, 2),
	)

	It("calls the hooks of v1beta1, and stores their defaults", func() {
		b := older()
		b.Labels["hooked"], b.Spec.TargetGroupName = "yes", "refused"
		// A real server takes a moment to learn of its hooks.
		Eventually(func() error { return s.client.Create(ctx, b.DeepCopy(), client.DryRunAll) }).
			WithTimeout(engine.HookTimeout).Should(MatchError(ContainSubstring("bad binding")))
		b.Spec.TargetGroupName = "web"
		s.create(b)
		Expect(b.Spec.TargetGroupARN).To(Equal("arn"))
		Expect(stored().Spec.VpcID).To(Equal("vpc-default"))

		Expect(s.client.Patch(ctx, b, merge(`{"spec": {"targetGroupName": "refused"}}`))).To(failWith(metav1.StatusReasonForbidden))
		Expect(s.client.Patch(ctx, b, merge(`{"spec": {"targetGroupName": "other"}}`))).To(Succeed(), "the old binding must lack vpcID too")
		Expect(stored().Spec.VpcID).To(BeEmpty())
	})
}
