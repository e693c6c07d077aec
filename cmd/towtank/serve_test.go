package main

import (
	"cloud.google.com/go/compute/apiv1/computepb"
	elbsdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/towtank/towtank/backends/gcp"
)

var _ = Describe("serve", func() {
	It("prints an environment, and ends well on a signal", func() {
		session := start(nil, must(plainBuild()), "serve")
		eventually(session.Out).Should(gbytes.Say(`^([A-Z_0-9]+=\S+\n)+AWS_ENDPOINT_URL=http://127\.0\.0\.1:\d+\n$`))
		eventually(session.Interrupt()).Should(gexec.Exit(exitPassed))
		Expect(session.Err.Contents()).To(BeEmpty())
	})

	It("starts from a scenario's records and faults, and says what it leaves out", func() {
		cloud := serve(plainBuild, anyPort,
			"apply: [{kind: TargetGroup, name: web, type: instance}, {apiVersion: v1, kind: Namespace, metadata: {name: a}}]", "settle",
			"apply: {kind: Target, group: web, id: default-1}", "fault: {call: 'elbv2:Register*', effect: error, code: TooManyTargets}", "heal")
		Expect(cloud.targets()()).To(ConsistOf("default-1"))
		in := &elbsdk.RegisterTargetsInput{TargetGroupArn: new(cloud.arn()), Targets: []elbtypes.TargetDescription{{Id: new("default-2")}}}
		Expect(cloud.elb.RegisterTargets(ctx, in)).Error().To(MatchError(ContainSubstring("TooManyTargets")))
		Expect(cloud.Err).To(gbytes.Say("play no part: what it applies to the cluster, settle, heal"))
	})

	It("serves Compute at the endpoint and in the project that it prints", func() {
		cloud := serve(plainBuild, anyPort,
			"apply: [{kind: NEG, name: web}, {kind: NetworkEndpoint, neg: web, ip: 10.0.0.9}, {kind: BackendService, name: edge, negs: [web], firstCheck: 1ms}]",
			"fault: {call: 'compute:ListNetworkEndpoints', effect: throttle, times: 1}")
		Expect(cloud.env).To(ContainElements("TOWTANK_COMPUTE_ENDPOINT="+cloud.endpoint, "TOWTANK_PROJECT_ID=sim"))
		client := must(gcp.Connect(ctx, gcp.Options{Endpoint: cloud.endpoint, NoMetadata: true}))
		in := &computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest{
			Project: "sim", Zone: "us-west1-a", NetworkEndpointGroup: "web",
			NetworkEndpointGroupsListEndpointsRequestResource: &computepb.NetworkEndpointGroupsListEndpointsRequest{HealthStatus: new("SHOW")},
		}
		Expect(client.ListNetworkEndpoints(ctx, in)).Error().To(MatchError(ContainSubstring("403")))
		Expect(client.ListNetworkEndpoints(ctx, in)).To(HaveField("Items", ConsistOf(HaveField("Healths", ConsistOf(HaveField("GetHealthState()", "HEALTHY"))))))
		Expect(string(cloud.Err.Contents())).NotTo(ContainSubstring("note:"))
	})
})
