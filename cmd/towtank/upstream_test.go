package main

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"

	"github.com/towtank/towtank/backends/kube"
	"github.com/towtank/towtank/engine/setup"
)

// heir returns a function that gives a controller one variable and some arguments.
func heir(controller string) func(name, value string, args ...string) (*pflag.FlagSet, error) {
	return func(name, value string, args ...string) (*pflag.FlagSet, error) {
		flags := newControllerCommand().Flags()
		Expect(flags.Parse(args)).To(Succeed())
		settings := setup.Defaults()
		settings.Controllers = []string{controller}
		return flags, inheritVariables(flags, settings.Running(), func(asked string) string { return map[string]string{name: value}[asked] })
	}
}

var _ = Describe("a variable of the AWS Gateway API Controller", func() {
	inherit := heir("lattice")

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

var _ = Describe("a variable of k8s-hybrid-neg-controller", func() {
	DescribeTable("stands for its flag, unless that is given or neg does not run",
		func(name, flag, value, other string) {
			read := func(controller string, args ...string) string {
				return strings.Trim(must(heir(controller)(name, value, args...)).Lookup(flag).Value.String(), "[]")
			}
			Expect(read("neg")).To(Equal(value))
			Expect(read("neg", "--"+flag+"="+other)).To(Equal(other))
			Expect(read("lattice")).NotTo(Equal(value))
		},
		Entry(nil, "PROJECT_ID", "project-id", "a", "b"),
		Entry(nil, "NETWORK", "network", "a", "b"),
		Entry(nil, "CLUSTER_ID", "cluster-id", "a", "b"),
		Entry(nil, "ZONE_MAPPING", "zone-mapping", "a=us-west1-a", "b=us-west1-b"),
		Entry(nil, "NEG_ZONES", "neg-zones", "us-west1-a,us-west1-b", "us-west1-c"),
		Entry(nil, "DEFAULT_NEG_ZONE", "default-neg-zone", "us-west1-a", "us-west1-b"),
		Entry(nil, "EXCLUDE_SYSTEM_NAMESPACES", "exclude-system-namespaces", "false", "true"),
		Entry(nil, "RECONCILE_REQUEUE_DELAY_SECONDS", "reconcile-requeue-delay-seconds", "1", "2"),
		Entry(nil, "TIMEOUT_CREATE_ZONAL_NEG_SECONDS", "timeout-create-zonal-neg-seconds", "1", "2"),
		Entry(nil, "TIMEOUT_DELETE_ZONAL_NEG_SECONDS", "timeout-delete-zonal-neg-seconds", "1", "2"),
		Entry(nil, "TIMEOUT_SYNC_ZONAL_NEG_SECONDS", "timeout-sync-zonal-neg-seconds", "1", "2"),
		Entry(nil, "TIMEOUT_SYNC_SERVICE_ENDPOINTS_SECONDS", "timeout-sync-service-endpoints-seconds", "1", "2"),
		Entry(nil, "METRICS_BIND_ADDRESS", "metrics-bind-addr", ":1", ":2"),
		Entry(nil, "HEALTH_PROBE_BIND_ADDRESS", "health-probe-bind-address", ":1", ":2"),
		Entry(nil, "CONTEXT", "context", "a", "b"),
		Entry(nil, "TOWTANK_COMPUTE_ENDPOINT", "compute-endpoint", "http://127.0.0.1:1", "http://127.0.0.1:2"),
	)

	It("is named if its value is bad", func() {
		_, err := heir("neg")("ZONE_MAPPING", "us-west1-a")
		Expect(err).To(MatchError(ContainSubstring("the variable ZONE_MAPPING, which stands for --zone-mapping")))
	})
})

var _ = DescribeTable("the defaults follow the controllers",
	func(controllers, probes, lease, upstreams string) {
		f, flags := controllerFlags{cluster: kube.DefaultOptions()}, &pflag.FlagSet{}
		f.settings.Controllers = strings.Split(controllers, ",")
		f.chooseLeases(flags)
		f.chooseProbeAddress(flags)
		Expect(f.cluster).To(And(HaveField("ProbeAddress", probes), HaveField("LeaseName", lease), HaveField("UpstreamLease", upstreams)))
	},
	Entry("of neg alone", "neg", ":8081", "towtank-neg", "hybrid-neg-controller-manager"),
	Entry("of neg beside lattice", "neg,lattice", ":61779", "towtank-lattice-neg", "amazon-vpc-lattice.io,hybrid-neg-controller-manager"),
	Entry("without neg", "targetgroup", ":61779", "aws-load-balancer-controller-leader", "aws-load-balancer-controller-leader"),
)
