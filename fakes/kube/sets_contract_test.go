package kube_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func newStatefulSet(namespace string) *appsv1.StatefulSet {
	d := newDeployment(namespace)
	return &appsv1.StatefulSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.StatefulSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}
}

func newDaemonSet(namespace string) *appsv1.DaemonSet {
	d := newDeployment(namespace)
	return &appsv1.DaemonSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.DaemonSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}
}

func servingSets(s *session) {
	It("with their defaults, to the last field", func() {
		d, stateful, daemons := newDeployment(s.ns), newStatefulSet(s.ns), newDaemonSet(s.ns)
		s.create(d, stateful, daemons)
		Expect(stateful.Spec).To(BeComparableTo(appsv1.StatefulSetSpec{
			Selector: d.Spec.Selector, Template: d.Spec.Template, Replicas: new(int32(1)), RevisionHistoryLimit: new(int32(10)), PodManagementPolicy: "OrderedReady",
			UpdateStrategy:                       appsv1.StatefulSetUpdateStrategy{Type: "RollingUpdate", RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(0))}},
			PersistentVolumeClaimRetentionPolicy: &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Retain", WhenScaled: "Retain"},
		}))
		Expect(daemons.Spec).To(BeComparableTo(appsv1.DaemonSetSpec{
			Selector: d.Spec.Selector, Template: d.Spec.Template, RevisionHistoryLimit: new(int32(10)),
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: "RollingUpdate", RollingUpdate: &appsv1.RollingUpdateDaemonSet{
				MaxUnavailable: new(intstr.FromInt32(1)), MaxSurge: new(intstr.FromInt32(0)),
			}},
		}))
		Expect([]int64{stateful.Generation, daemons.Generation}).To(HaveEach(BeEquivalentTo(1)))
	})

	fixtures := map[string]func() client.Object{
		"StatefulSet": func() client.Object { return newStatefulSet(s.ns) },
		"DaemonSet":   func() client.Object { return newDaemonSet(s.ns) },
	}
	refusedAt := func(field string) OmegaMatcher {
		return And(failWith(metav1.StatusReasonInvalid), MatchError(ContainSubstring(field)))
	}

	DescribeTable("refusing a new",
		func(kind, field, change string) {
			set := fixtures[kind]()
			Expect(json.Unmarshal([]byte(change), set)).To(Succeed())
			Expect(s.client.Create(ctx, set)).To(refusedAt(field))
		},
		EntryDescription("%s at %s: %s"),
		Entry(nil, "StatefulSet", "metadata.name", `{"metadata":{"name":"a.b"}}`),
		Entry(nil, "StatefulSet", "spec.replicas", `{"spec":{"replicas":-1}}`),
		Entry(nil, "StatefulSet", "spec.selector", `{"spec":{"selector":null}}`),
		Entry(nil, "StatefulSet", "spec.template.metadata.labels", `{"spec":{"selector":{"matchLabels":{"app":"db"}}}}`),
		Entry(nil, "StatefulSet", "spec.template.spec.containers", `{"spec":{"template":{"spec":{"containers":null}}}}`),
		Entry(nil, "StatefulSet", "restartPolicy", `{"spec":{"template":{"spec":{"restartPolicy":"Never"}}}}`),
		Entry(nil, "StatefulSet", "spec.podManagementPolicy", `{"spec":{"podManagementPolicy":"Serial"}}`),
		Entry(nil, "StatefulSet", "spec.ordinals.start", `{"spec":{"ordinals":{"start":-1}}}`),
		Entry(nil, "StatefulSet", "spec.updateStrategy", `{"spec":{"updateStrategy":{"type":"Rolling"}}}`),
		Entry(nil, "StatefulSet", "rollingUpdate.partition", `{"spec":{"updateStrategy":{"rollingUpdate":{"partition":-1}}}}`),
		Entry(nil, "StatefulSet", "updateStrategy.rollingUpdate", `{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":{}}}}`),
		Entry(nil, "DaemonSet", "spec.template.metadata.labels", `{"spec":{"selector":{"matchLabels":{"app":"db"}}}}`),
		Entry(nil, "DaemonSet", "spec.minReadySeconds", `{"spec":{"minReadySeconds":-1}}`),
		Entry(nil, "DaemonSet", "spec.updateStrategy", `{"spec":{"updateStrategy":{"type":"Recreate"}}}`),
		Entry(nil, "DaemonSet", "rollingUpdate.maxSurge", `{"spec":{"updateStrategy":{"rollingUpdate":{"maxSurge":1}}}}`),
		Entry(nil, "DaemonSet", "rollingUpdate.maxUnavailable", `{"spec":{"updateStrategy":{"rollingUpdate":{"maxUnavailable":0}}}}`),
	)

	DescribeTable("refusing a change to a",
		func(kind, field, patch string) {
			set := fixtures[kind]()
			s.create(set)
			Expect(s.client.Patch(ctx, set, client.RawPatch(types.MergePatchType, []byte(patch)))).To(refusedAt(field))
		},
		EntryDescription("%s at %s: %s"),
		Entry(nil, "StatefulSet", "spec: Forbidden", `{"spec":{"podManagementPolicy":"Parallel"}}`),
		Entry(nil, "StatefulSet", "spec: Forbidden", `{"spec":{"serviceName":"other"}}`),
		Entry(nil, "DaemonSet", "spec.selector", `{"spec":{"selector":{"matchLabels":{"v":"2"}},"template":{"metadata":{"labels":{"v":"2"}}}}}`),
	)
}
