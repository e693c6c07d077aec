package main

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
)

var _ = Describe("a variable of the AWS Gateway API Controller", func() {
	inherit := func(name, value string, args ...string) (*pflag.FlagSet, error) {
		flags := newControllerCommand().Flags()
		Expect(flags.Parse(args)).To(Succeed())
		return flags, inheritVariables(flags, func(asked string) string { return map[string]string{name: value}[asked] })
	}

	DescribeTable("stands for a flag that is not given",
		func(name, value, flag, want string, args ...string) {
			Expect(must(inherit(name, value, args...)).Lookup(flag).Value.String()).To(ContainSubstring(want))
		},
		Entry("a count", "ROUTE_MAX_CONCURRENT_RECONCILES", "4", "route-max-concurrent-reconciles", "4"),
		Entry("a time", "RECONCILE_DEFAULT_RESYNC_SECONDS", "90", "reconcile-default-resync-seconds", "90"),
		Entry("a level", "LOG_LEVEL", "debug", "log-level", "debug"),
		Entry("a switch", "DISABLE_TAGGING_SERVICE_API", "true", "disable-tagging-service-api", "true"),
		Entry("but yields to one that is", "CLUSTER_NAME", "theirs", "cluster-name", "ours", "--cluster-name=ours"),
		Entry("under either of its names", "CLUSTER_VPC_ID", "vpc-2", "vpc-id", "vpc-1", "--aws-vpc-id=vpc-1"),
		Entry("an endpoint, beside another service's", "LATTICE_ENDPOINT", "http://127.0.0.1:2", "aws-api-endpoints", "vpc-lattice=http://127.0.0.1:2", "--aws-api-endpoints=ec2=http://127.0.0.1:1"),
		Entry("but not in place of Lattice's", "LATTICE_ENDPOINT", "http://127.0.0.1:2", "aws-api-endpoints", "vpc-lattice=http://127.0.0.1:1", "--aws-api-endpoints=vpc-lattice=http://127.0.0.1:1"),
	)

	It("is named if its value is bad", func() {
		_, err := inherit("WEBHOOK_ENABLED", "maybe")
		Expect(err).To(MatchError(ContainSubstring("the variable WEBHOOK_ENABLED, which stands for --enable-webhooks")))
	})
})
