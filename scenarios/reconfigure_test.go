package scenarios

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/setup"
)

var _ = Describe("a settings step", func() {
	const bound = "apply: [{kind: TargetGroup, name: web}, binding.yaml]"

	// Each entry's expectation counts one number before the restart, and another after it.
	DescribeTable("takes effect at the next start:",
		func(own string, start []string, change, selector, before, after string) {
			steps := append(slices.Clone(start), "wait: 5m",
				"settings: {"+change+"}", "expect: {"+selector+", count: "+before+", for: 10m}",
				"controller: crash", "expect: {"+selector+", count: "+after+", within: 10m}", "settle")
			for seed := range uint64(3) {
				Expect(withSettings(own, steps...).seeded(seed)).To(pass())
			}
		},
		Entry("a flag of targetgroup", "max-targets-per-target-group: 2", []string{bound, "apply: pods.yaml"},
			"max-targets-per-target-group: 0", "kind: Target", "2", "3"),
		Entry("a flag of lattice", "", []string{"mark"},
			"default-service-network: mesh", "kind: ServiceNetwork, name: mesh", "0", "1"),
		Entry("a flag of neg", "neg-zones: [us-west1-a]", []string{"apply: neg.yaml"},
			"neg-zones: [us-west1-a, us-west1-b]", "kind: NEG", "1", "2"),
		Entry("a flag of eni", "disable-controller: true", []string{"apply: {kind: NodeGroup, name: pool, count: 2, trunk: true}"},
			"disable-controller: false", "kind: NetworkInterface, where: {type: trunk}", "0", "2"),
		Entry("a controller that is switched on", "controllers: targetgroup", []string{"apply: neg.yaml"},
			"controllers: [targetgroup, neg]", "kind: NEG", "0", "3"),
		Entry("another watch-namespace", "controllers: neg, watch-namespace: shop", []string{"apply: neg.yaml"},
			"watch-namespace: default", "kind: NEG", "0", "3"),
		Entry("the end of watch-namespace, after which every controller runs", "watch-namespace: default", []string{"apply: neg.yaml"},
			"watch-namespace: ''", "kind: NEG", "0", "3"),
		Entry("the end of a dry run", "dry-run: true", []string{"apply: neg.yaml"},
			"dry-run: false", "kind: NEG", "0", "3"),
	)

	DescribeTable("leaves resources as they are",
		func(change string) {
			Expect(serving("settings: {"+change+"}", "controller: crash", "settle", "mark",
				"patch: {kind: Service, name: web, with: {spec: {selector: {app: other}}}}", "wait: 30m",
				"expect: {kind: Target, count: 3}", "expect: {kind: Call, where: {api: elbv2}, count: 0}").seeded(1)).To(pass())
		},
		Entry("once their controller is switched off", "controllers: neg"),
		Entry("once their namespace is not watched", "watch-namespace: shop"),
	)

	It("reaches a harness, but does not change which controllers that replaces", func() {
		var starts []setup.Settings
		loaded, err := Harness{Controllers: func(_ engine.Env, c Cloud) []engine.Controller {
			starts = append(starts, c.Settings)
			return nil
		}}.Parse("a.yaml", []byte(header+"- settings: {cluster-name: other, controllers: neg}\n- controller: crash\n- settle"))
		Expect(err).NotTo(HaveOccurred())
		Expect(loaded[0].runOnce(context.Background(), runOptions{}).Result).To(pass())
		Expect(starts).To(HaveExactElements(HaveField("ClusterName", "sim"), HaveField("ClusterName", "other")))
		Expect(starts).To(HaveEach(HaveField("Controllers", BeEmpty())))
	})
})
