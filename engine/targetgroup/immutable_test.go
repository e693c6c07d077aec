package targetgroup_test

import (
	"context"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios"
)

const (
	oldARN = "arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001"
	newARN = "arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002"

	ofOld       = "targetGroupARN: '" + oldARN + "', targetType: ip"
	toNew       = "targetGroupARN: '" + newARN + "'"
	readyAgain  = `expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}`
	editShown   = `expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "False", reason: ImmutableFieldChanged}]}}`
	oldServes   = "expect: {kind: Target, where: {group: old, state: healthy}, count: 3, within: 1m}"
	newUnused   = "expect: {kind: Call, where: {resource: new, write: true}, count: 0}"
	nothingLost = "expect: {kind: Outage, count: 0}"
)

func editing(spec string) string {
	return "patch: {kind: TargetGroupBinding, with: {spec: {" + spec + "}}}"
}

// The invariant converges takes a binding's spec at its word, so the stories say themselves what must hold.
var _ = DescribeTable("with the webhooks off, an edit of an immutable field",
	func(spec string, steps ...string) {
		harness := scenarios.Harness{Replaces: []string{"targetgroup"}, Waive: []string{"converges"}, Controllers: func(env engine.Env, c scenarios.Cloud) []engine.Controller {
			c.Settings.WebhooksOff = true
			all := setup.Controllers(c.Settings, c.Ports())(env)
			for i := range all {
				all[i].Hooks = nil
			}
			return all
		}}
		text := "apiVersion: towtank/v1\nkind: Scenario\nsteps:\n- " + strings.Join(append([]string{
			"apply: [{kind: TargetGroup, name: old, arn: '" + oldARN + "', deregistrationDelay: 1s}, {kind: TargetGroup, name: new, arn: '" + newARN + "'}, service.yaml, pods.yaml]",
			strings.ReplaceAll(newBinding("web", spec), "BINDING", "kind: TargetGroupBinding"), "wait: 2m",
		}, steps...), "\n- ")
		loaded, err := harness.Parse("testdata/story.yaml", []byte(text))
		Expect(err).NotTo(HaveOccurred())
		for seed := range uint64(3) {
			Expect(loaded[0].Run(context.Background(), scenarios.Options{Seed: seed}).Failures).To(BeEmpty())
		}
	},
	Entry("is reported, while the old group follows the pods, until it is undone", ofOld,
		editing(toNew), editShown+", within: 2s}", "controller: crash", editShown+", for: 10m}",
		"scale: {name: web, replicas: 4}", "expect: {kind: Target, where: {group: old, state: healthy}, count: 4, within: 1m}",
		editing(ofOld), readyAgain, newUnused, nothingLost),
	Entry("is noticed if it was made while the controller was away, and leaks nothing at deletion", ofOld,
		"controller: stop", editing(toNew), "controller: start", editShown+", within: 10s}", oldServes,
		"controller: stop", "delete: {kind: TargetGroupBinding}", "controller: start",
		"expect: {kind: TargetGroupBinding, count: 0, within: 2m}", "expect: {kind: Target, count: 0}", newUnused),
	Entry("is noticed if it takes the record away", ofOld,
		"patch: {kind: TargetGroupBinding, with: {metadata: {annotations: null}, spec: {"+toNew+"}}}", editShown+", within: 2s}",
		"controller: crash", editShown+", for: 1m}", oldServes, newUnused),
	Entry("keeps the old group from a second binding", ofOld,
		editing(toNew), strings.ReplaceAll(newBinding("second", ofOld), "BINDING", "kind: TargetGroupBinding"),
		"expect: {kind: TargetGroupBinding, name: second, where: {status: {conditions: [{reason: TargetGroupInUse}]}}, within: 5s}",
		"delete: {kind: TargetGroupBinding, name: second}", "wait: 1m", oldServes, nothingLost),
	Entry("of the target type removes no target", ofOld, editing("targetType: instance"), editShown+", within: 2s}", "controller: crash", "wait: 5m", oldServes, nothingLost),
	Entry("of the family removes no target", ofOld, editing("ipAddressType: ipv6"), editShown+", within: 2s}", "controller: crash", "wait: 5m", oldServes, nothingLost),
	Entry("of the VPC holds up no new target", ofOld, editing("vpcID: vpc-00000000"), editShown+", within: 2s}", "controller: crash",
		"scale: {name: web, replicas: 4}", "expect: {kind: Target, where: {state: healthy}, count: 4, within: 1m}"),
	Entry("is followed if it says what is true of the group", "targetGroupARN: '"+oldARN+"', targetType: instance, vpcID: vpc-00000000",
		editing("targetType: ip, ipAddressType: ipv4, vpcID: vpc-0123456789abcdef0"), readyAgain, oldServes),
	Entry("is followed once the old group is gone", ofOld,
		"delete: {kind: TargetGroup, name: old}", editing(toNew), "expect: {kind: Target, where: {group: new, state: healthy}, count: 3, within: 8m}", readyAgain),
	Entry("is followed if the field was missing", "targetGroupName: old", editing(ofOld), readyAgain, oldServes),
)

var _ = It("refuses a record that names another group than the spec", func() {
	var validate engine.Hook
	harness := scenarios.Harness{Replaces: []string{"targetgroup"}, Controllers: func(env engine.Env, c scenarios.Cloud) []engine.Controller {
		all := setup.Controllers(c.Settings, c.Ports())(env)
		validate = all[0].Hooks[slices.IndexFunc(all[0].Hooks, func(h engine.Hook) bool { return !h.Mutates })]
		return all
	}}
	loaded, err := harness.Parse("empty.yaml", []byte("{apiVersion: towtank/v1, kind: Scenario, steps: [settle]}"))
	Expect(err).NotTo(HaveOccurred())
	Expect(loaded[0].Run(context.Background(), scenarios.Options{}).Failures).To(BeEmpty())

	old := &v1beta1.TargetGroupBinding{ObjectMeta: metav1.ObjectMeta{UID: "1"}, Spec: v1beta1.TargetGroupBindingSpec{TargetGroupARN: oldARN}}
	recording := func(arn string) error {
		b := old.DeepCopy()
		b.Annotations = map[string]string{v1beta1.BoundGroupAnnotation: `{"uid":"1","targetType":"ip","targetGroupARN":"` + arn + `"}`}
		return validate.Admit(context.Background(), old, b)
	}
	Expect(recording(oldARN)).To(Succeed())
	Expect(recording(newARN)).To(MatchError(ContainSubstring("leave it as it is")))
})
