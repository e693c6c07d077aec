package targetgroup_test

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/scenariotest"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios"
)

const (
	oldARN = "arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001"
	newARN = "arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002"
)

// The invariant converges takes a binding's spec at its word, so these scenarios say themselves what must hold.
var _ = Describe("the controller without its webhooks", func() {
	harness := scenarios.Harness{Replaces: []string{"targetgroup"}, Waive: []string{"converges"}, Controllers: func(env engine.Env, c scenarios.Cloud) []engine.Controller {
		c.Settings.WebhooksOff = true
		all := setup.Controllers(c.Settings, c.Ports())(env)
		for i := range all {
			all[i].Hooks = nil
		}
		return all
	}}
	scenariotest.Specs("testdata/harness/webhooks-off.yaml", harness.Load)
})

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
