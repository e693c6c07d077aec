package format_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios/internal/format"
)

var _ = Describe("a settings step", func() {
	load := func(own string, steps ...string) *format.Scenario {
		GinkgoHelper()
		s, err := parse("settings: {"+own+"}\n"+header+"- settings: {"+strings.Join(steps, "}\n- settings: {")+"}", "")
		Expect(err).NotTo(HaveOccurred())
		return s
	}
	// alone returns what the flags give as a scenario's own settings.
	alone := func(flags string) setup.Settings {
		GinkgoHelper()
		return load(flags, "log-level: info").Settings
	}

	DescribeTable("replaces a value, and leaves the earlier settings as they were",
		func(flag, first, second string) {
			first = flag + ": " + first
			second = flag + ": " + second
			s := load(first, second, first)
			Expect(alone(first)).NotTo(Equal(alone(second)))
			Expect(s.Settings).To(Equal(alone(first)))
			Expect(s.Steps[0].Settings.Settings).To(Equal(alone(second)))
			Expect(s.Steps[1].Settings.Settings).To(Equal(alone(first)))
		},
		func(flag, first, second string) string { return flag + " from " + first + " to " + second },
		Entry(nil, "controllers", "[targetgroup, eni]", "[neg]"),
		Entry(nil, "watch-namespace", "shop", "''"),
		Entry(nil, "aws-api-throttle", "['elbv2:^Describe=1:1']", "['ec2:.*=2:2']"),
		Entry(nil, "aws-api-throttle", "['elbv2:^Describe=1:1']", "[]"),
		Entry(nil, "feature-gates", "{EndpointsFailOpen: false}", "{}"),
		Entry(nil, "service-target-eni-security-group-tags", "{a: b}", "{c: d}"),
		Entry(nil, "detached-service-retention", "1m", "0s"),
		Entry(nil, "zone-mapping", "{rack-1: us-west1-a}", "{rack-2: us-west1-b}"),
		Entry(nil, "neg-zones", "[us-west1-a]", "[us-west1-a, us-west1-b]"),
		Entry(nil, "branch-limits", "{m5.large: 1}", "{}"),
		Entry(nil, "controller-users", "[a]", "[b]"),
	)

	It("keeps the flags that it does not name", func() {
		Expect(load("cluster-name: a", "page-limit: 5", "sync-period: 1m").Steps[1].Settings.Settings).To(Equal(alone("cluster-name: a, page-limit: 5, sync-period: 1m")))
	})

	It("notes once a flag that plays no part", func() {
		Expect(load("", "aws-region: a", "aws-region: b").Notes).To(ConsistOf("the setting aws-region plays no part in a simulation"))
	})

	It("notes which controllers are left by watch-namespace", func() {
		s := load("", "watch-namespace: shop")
		Expect(s.Steps[0].Settings.Settings.Controllers).To(ConsistOf("targetgroup"))
		Expect(s.Notes).To(ConsistOf(HavePrefix("with watch-namespace only the targetgroup controller runs")))
	})

	It("is refused at its own line if it does not fit the earlier settings", func() {
		Expect(parse("settings: {controllers: eni}\n"+header+"- settings: {watch-namespace: shop}", "")).Error().To(
			MatchError(HavePrefix("s.yaml:5: watch-namespace cannot be used with the eni controller")))
	})
})
