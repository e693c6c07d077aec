package main

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"

	elbsdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/targetgroup"
)

const noWebhooks = "--enable-webhooks=false"

var _ = Describe("the controller", func() {
	const stranger = "apply: {kind: Target, group: web, id: 10.0.9.9}"

	It("writes nothing while upstream holds its lease, before or after it starts", func() {
		in, cloud := installFiles(startCluster(ourCRDs), choice{}), serve(plainBuild, anyPort, quickGroup)
		web, targets := in.newApp("shop", "10.0.1."), cloud.targets()
		lease := &coordinationv1.Lease{ObjectMeta: named("kube-system", targetgroup.UpstreamLease)}
		in.create(lease)
		holdFor := func(seconds int32) {
			lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: new("upstream-1"), RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: &seconds}
			Expect(in.Update(ctx, lease)).To(Succeed())
		}
		holdFor(3600)
		web.bind(cloud.arn())
		first := web.scale(1)

		r := in.start(plainBuild, cloud, noWebhooks).ready()
		held := r.metric("towtank_upstream_lease_held")
		Expect(r.log()).To(ContainSubstring("refusing to write: the upstream controller (upstream-1) holds the lease kube-system/" + targetgroup.UpstreamLease))
		Consistently(targets, "3s", "250ms").Should(BeEmpty())
		Expect(web.binding()).To(HaveField("Finalizers", BeEmpty()))

		holdFor(1)
		eventually(targets).Should(ConsistOf(first))

		holdFor(3600)
		eventually(held).Should(BeEquivalentTo(1))
		both := web.scale(2)
		// What upstream does meanwhile must not be missed for what was remembered.
		must(cloud.elb.RegisterTargets(ctx, &elbsdk.RegisterTargetsInput{TargetGroupArn: new(cloud.arn()), Targets: []elbtypes.TargetDescription{{Id: new("10.0.9.9")}}}))
		Consistently(targets, "3s", "250ms").Should(ConsistOf(first[0], "10.0.9.9"))

		Expect(in.Delete(ctx, lease)).To(Succeed())
		eventually(targets).Should(ConsistOf(both))
		Expect(held()).To(BeZero())
	})

	It("logs each change once in a dry run, with only read permissions", func() {
		in, cloud := installFiles(startCluster(ourCRDs), choice{dryRun: true}), serve(plainBuild, anyPort, quickGroup, stranger)
		web := in.newApp("shop", "10.0.1.")
		web.bind(cloud.arn())
		web.scale(1)
		before := must(web.binding())

		r := in.start(plainBuild, cloud, "--sync-period=1s").ready()
		eventually(r.log).Should(ContainSubstring("10.0.1.10:8080"))
		web.scale(2)
		// The run believes its own writes for 10 s. These reads outlast that, so it plans them again.
		reads := cloud.requests("DescribeTargetHealth")
		eventually(func() int { return cloud.requests("DescribeTargetHealth") }).Should(BeNumerically(">", reads+15))
		Expect(r.metric("towtank_dry_run_changes_total")()).To(BeEquivalentTo(5))
		Expect(slices.DeleteFunc(strings.Split(r.log(), "\n"), func(line string) bool { return !strings.Contains(line, "dry run: ") })).To(ConsistOf(
			MatchRegexp(`would register target.*10\.0\.1\.10:8080`), MatchRegexp(`would register target.*10\.0\.1\.11:8080`),
			MatchRegexp(`would deregister target.*10\.0\.9\.9:80`),
			MatchRegexp(`would patch".*TargetGroupBinding shop/web.*finalizers`), MatchRegexp(`would patch status.*TargetGroupBinding shop/web.*Ready`)))
		Expect(r.log()).NotTo(ContainSubstring("ERROR"))

		Expect(cloud.requests("RegisterTargets") + cloud.requests("DeregisterTargets")).To(BeZero())
		Expect(web.binding()).To(Equal(before))
		Expect(web.events()).To(BeEmpty())
		Expect(fetch(loopback(r.webhookPort))).Error().To(MatchError(ContainSubstring("connection refused")))
	})

	It("serves one namespace, with permissions only there", func() {
		c := startCluster(ourCRDs)
		ours, theirs := c.newApp("shop", "10.0.1."), c.newApp("bank", "10.0.2.")
		in, cloud := installFiles(c, choice{namespace: "shop"}).withWebhooks(), serve(plainBuild, anyPort, quickGroup)
		in.routeTo(in.start(plainBuild, cloud).ready())
		eventually(func() error { return in.Create(ctx, theirs.newBinding()) }).Should(Succeed())
		theirs.scale(1)
		ours.create(ours.newBinding())
		eventually(cloud.targets()).Should(ConsistOf(ours.scale(1)))
		Expect(theirs.binding()).To(And(HaveField("Finalizers", BeEmpty()), HaveField("Spec.TargetGroupARN", "")))
	})

	It("takes up a new certificate", func() {
		in := installFiles(startCluster(ourCRDs), choice{}).withWebhooks()
		r := in.start(plainBuild, serve(plainBuild, anyPort, quickGroup)).ready()
		trusted := x509.NewCertPool()
		Expect(trusted.AppendCertsFromPEM(in.issueCertificate())).To(BeTrue())
		eventually(func() error {
			conn, err := tls.Dial("tcp", loopback(r.webhookPort), &tls.Config{RootCAs: trusted, ServerName: release + "." + system + ".svc"})
			if err != nil {
				return err
			}
			return conn.Close()
		}).Should(Succeed())
	})

	It("warns while the cloud is away or failing, and recovers unaided", func() {
		in, address := installFiles(startCluster(ourCRDs), choice{}), loopback(freePort())
		cloud, web := serve(plainBuild, address, quickGroup), in.newApp("shop", "10.0.1.")
		web.bind(cloud.arn())
		wanted := web.scale(2)
		eventually(cloud.Terminate()).Should(gexec.Exit(0))
		warning := func(text string) OmegaMatcher {
			return ContainElement(And(HaveField("Type", corev1.EventTypeWarning), HaveField("Message", ContainSubstring(text))))
		}

		r := in.start(plainBuild, cloud, noWebhooks, "--aws-vpc-tags=a=b", "--aws-max-retries=1", "--targetgroupbinding-max-exponential-backoff-delay=1s").ready()
		eventually(web.events).Should(warning("connection refused"))
		Expect(web.binding()).To(haveReady(metav1.ConditionFalse))
		Expect(r.metric(`towtank_reconcile_failing_keys{controller="targetgroup"}`)()).To(BeEquivalentTo(1))

		cloud = serve(plainBuild, address, quickGroup,
			"fault: {call: 'elbv2:RegisterTargets', effect: throttle, times: 2}", "fault: {call: 'elbv2:RegisterTargets', effect: error, times: 1}")
		eventually(web.binding).Should(haveReady(metav1.ConditionTrue))
		Expect(cloud.targets()()).To(ConsistOf(wanted))
		Expect(r.metric(`towtank_cloud_throttled_total{api="elbv2",operation="RegisterTargets"}`)()).To(BeEquivalentTo(2), "the SDK must not retry unseen")
		Expect(r.metric(`towtank_cloud_requests_total{api="elbv2",operation="RegisterTargets",result="InternalFailure"}`)()).To(BeEquivalentTo(1))
	})

	It("starts while STS is away, and takes its roles at the given endpoint once that is back", func() {
		in, address := installFiles(startCluster(ourCRDs), choice{}), loopback(freePort())
		web := in.newApp("shop", "10.0.1.")
		startReplica(plainBuild, []string{
			"AWS_REGION=us-west-2", "AWS_ENDPOINT_URL=http://" + address,
			"AWS_CONFIG_FILE=" + tempFile("config", []byte("[default]\nrole_arn = arn:aws:iam::111122223333:role/second\nsource_profile = pod\n"+
				"[profile pod]\nrole_arn = arn:aws:iam::111122223333:role/first\nweb_identity_token_file = "+tempFile("token", []byte("made-up")))),
		}, append(in.args, noWebhooks)...).ready()
		cloud := serve(plainBuild, address, quickGroup)
		web.bind(cloud.arn())
		eventually(cloud.targets()).Should(ConsistOf(web.scale(1)))
		Expect(string(cloud.Err.Contents())).To(MatchRegexp(`(?s)sts:AssumeRoleWithWebIdentity \S+first.*sts:AssumeRole \S+second`))
	})

	It("ends when it loses its lease", func() {
		in := installFiles(startCluster(ourCRDs), choice{})
		r := in.start(plainBuild, serve(plainBuild, anyPort, quickGroup), noWebhooks)
		eventually(r.log).Should(ContainSubstring("acquired lease"))
		const usurp = `{"spec": {"holderIdentity": "towtank_other", "leaseDurationSeconds": 3600, "renewTime": "2100-01-01T00:00:00.000000Z"}}`
		Expect(in.Patch(ctx, &coordinationv1.Lease{ObjectMeta: named(system, release+"-leader")}, client.RawPatch(types.MergePatchType, []byte(usurp)))).To(Succeed())
		eventually(r.Session).Should(gexec.Exit(exitFailed))
		Expect(r.log()).To(ContainSubstring("towtank: leader election lost"))
	})

	It("ends with one line that names the cause and the remedy", func() {
		bare, cloud := installFiles(startCluster(), choice{}), serve(plainBuild, anyPort, quickGroup)
		in := installFiles(startCluster(ourCRDs), choice{})
		refusing := func(code string) []string {
			return serve(plainBuild, anyPort, "fault: {call: '*', effect: error, code: "+code+"}").env
		}
		nowhere := tempFile("kubeconfig", []byte(`{"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}],
			"clusters": [{"name": "a", "cluster": {"server": "http://`+loopback(freePort())+`"}}]}`))
		plus := func(args ...string) []string { return slices.Concat(in.args, []string{noWebhooks}, args) }
		for _, c := range []struct {
			env, args []string
			message   string
		}{
			{cloud.env, plus("--kubeconfig="), "no cluster is configured; pass --kubeconfig"},
			{cloud.env, plus("--kubeconfig=missing"), "cannot use the kubeconfig: .*missing"},
			{cloud.env, plus("--kubeconfig=" + nowhere), "cannot reach the Kubernetes API server at http://127.*connection refused; check"},
			{cloud.env, bare.args, "the cluster does not serve TargetGroupBinding .* install its CRD"},
			{cloud.env, plus(in.kubeconfig("nobody")), "cannot list resource .* grant the rules"},
			{cloud.env, plus("--leader-election-namespace=default"), "cannot take part in leader election: .*forbidden"},
			{cloud.env, plus("--upstream-lease=other"), "cannot tell whether another controller is at work"},
			{cloud.env, in.args, "cannot load the webhooks' certificate: .* --webhook-cert-dir"},
			{cloud.env, plus("--aws-vpc-tags=a=b"), "0 VPCs in us-west-2 have the tags"},
			{cloud.env, plus("--aws-vpc-id=vpc-00000000"), "InvalidVpcID.NotFound.* check --aws-vpc-id"},
			{[]string{"AWS_ENDPOINT_URL=" + cloud.endpoint}, plus(), "no AWS region is set.* pass --aws-region"},
			{[]string{"AWS_ENDPOINT_URL=" + cloud.endpoint}, plus("--aws-region=us-west-2"), "cannot get AWS credentials: .* give the service account a role"},
			{refusing("InvalidClientTokenId"), plus(), "AWS refuses these credentials: .*InvalidClientTokenId.* renew them"},
			{refusing("AccessDenied"), plus(), "AWS refuses these credentials: .*AccessDenied.* attach the policy"},
		} {
			r := startReplica(plainBuild, c.env, c.args...)
			eventually(r.Session).Should(gexec.Exit(exitFailed), c.message)
			Expect(r.log()).To(MatchRegexp(`^towtank: .*` + c.message + `.*\n$`))
		}
	})
})
