//go:build peers

package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// peer runs a program from the PATH to its successful end, and returns its output.
func peer(env []string, name string, args ...string) string {
	GinkgoHelper()
	session := start(append(env[:len(env):len(env)], "PATH="+os.Getenv("PATH")), must(exec.LookPath(name)), args...)
	eventually(session).Should(gexec.Exit(0))
	return strings.TrimSpace(string(session.Out.Contents()))
}

func (c cluster) helm(args ...string) string {
	GinkgoHelper()
	return peer([]string{"KUBECONFIG=" + tempFile("kubeconfig", c.env.KubeConfig)}, "helm", append(args, "--namespace", system)...)
}

// installChart installs with Helm, and takes the arguments and the certificate
// that the Deployment's pods would have.
func installChart(c cluster, values string) installation {
	c.helm("install", release, chart, "--create-namespace", "--set", values)
	var deployment appsv1.Deployment
	var secret corev1.Secret
	Expect(c.Get(ctx, client.ObjectKey{Namespace: system, Name: release}, &deployment)).To(Succeed())
	pod := deployment.Spec.Template.Spec
	if len(pod.Volumes) > 0 { // neg alone has no certificate.
		Expect(c.Get(ctx, client.ObjectKey{Namespace: system, Name: pod.Volumes[0].Secret.SecretName}, &secret)).To(Succeed())
	}
	in := installation{cluster: c, certDir: GinkgoT().TempDir()}
	for name, content := range secret.Data {
		Expect(os.WriteFile(filepath.Join(in.certDir, name), content, 0o600)).To(Succeed())
	}
	in.args = append(pod.Containers[0].Args, c.kubeconfig(pod.ServiceAccountName), "--webhook-cert-dir="+in.certDir) //nolint:gocritic // The pod is not used again.
	return in
}

const provider = "projects/1/locations/global/workloadIdentityPools/pool/providers/cluster"

var raceBuild = newBuild("-race")

var _ = Describe("the chart", func() {
	It("installs what takes bindings through their lives, under the race detector", func() {
		lifecycle(raceBuild, installChart(startCluster(), "clusterName=test"))
	})

	It("installs targetgroup and lattice, which take a route through its life, under the race detector", func() {
		routeLifecycle(raceBuild, installChart(startCluster(), "controllers={targetgroup,lattice},clusterName=test,vpcId="+simVPC))
	})

	It("installs targetgroup and eni, which take a node and its pods through their lives, under the race detector", func() {
		nodeLifecycle(raceBuild, installChart(startCluster(), "controllers={targetgroup,eni},clusterName=test,vpcId="+simVPC))
	})

	It("installs neg alone, which takes a Service through its life, under the race detector", func() {
		serviceLifecycle(raceBuild, installChart(startCluster(),
			"controllers={neg},neg.projectId="+simProject+",neg.zoneMapping.rack-1="+zoneA+",neg.zoneMapping.rack-2="+zoneB))
	})

	It("gives neg a credential configuration that names its projected token, and no certificate", func() {
		c := startCluster()
		c.helm("install", release, chart, "--create-namespace", "--set", "controllers={neg},neg.watchPods=false,neg.federation.provider="+provider)
		Expect(c.helm("get", "manifest", release)).NotTo(MatchRegexp(`kind: (Secret|Service)\n|WebhookConfiguration|- pods`))
		pod := must(current(c, &appsv1.Deployment{ObjectMeta: named(system, release)})()).Spec.Template.Spec
		folder, sources := pod.Containers[0].VolumeMounts[0].MountPath, pod.Volumes[0].Projected.Sources
		variable, token := pod.Containers[0].Env[0], sources[1].ServiceAccountToken
		Expect(variable).To(And(HaveField("Name", "GOOGLE_APPLICATION_CREDENTIALS"), HaveField("Value", HavePrefix(folder+"/"))))
		Expect(token.Audience).To(Equal("https://iam.googleapis.com/" + provider))
		files := must(current(c, &corev1.ConfigMap{ObjectMeta: named(system, sources[0].ConfigMap.Name)})()).Data
		Expect(files[filepath.Base(variable.Value)]).To(And(
			ContainSubstring(`"file":%q`, folder+"/"+token.Path), ContainSubstring(`"audience":%q`, "//iam.googleapis.com/"+provider)))
	})

	It("passes the linter, and renders what an API server accepts as a restricted pod", func() {
		c := startCluster(ourCRDs)
		c.create(&corev1.Namespace{ObjectMeta: named("", "shop")}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: system, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
		}})
		for _, values := range []string{
			"replicas=2", "dryRun=true", "watchNamespace=shop,upstreamLease=kube-system/other", "upstreamLease=,replicas=1",
			"webhook.certManager=true,region=us-west-2,vpcId=vpc-01234567,extraArgs={--sync-period=1m},podAnnotations.a=b",
			"uninstallHook=null,affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].key=a," +
				"affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].operator=Exists",
			"controllers={eni},clusterName=a,vpcId=vpc-1,dryRun=true", "controllers={eni},clusterName=a,vpcId=vpc-1,sweepOnly=true",
			"controllers={lattice},clusterName=a,vpcId=vpc-1", "controllers={targetgroup,lattice,eni},clusterName=a,vpcId=vpc-1",
			"controllers={neg}", "controllers={neg},dryRun=true,watchNamespace=shop,neg.clusterId=a,neg.federation.provider=" + provider,
			"controllers={targetgroup,neg},neg.zones={us-west1-a},neg.federation.serviceAccount=a@example.com,neg.federation.provider=" + provider,
		} {
			if !strings.Contains(values, "clusterName") && !strings.HasPrefix(values, "controllers={neg}") {
				values += ",clusterName=a"
			}
			c.helm("lint", "--strict", chart, "--set", values)
			documents := yaml.NewYAMLOrJSONDecoder(bytes.NewBufferString(c.helm("template", release, chart, "--set", values)), 4096)
			for {
				var object unstructured.Unstructured
				if err := documents.Decode(&object); errors.Is(err, io.EOF) {
					break
				} else {
					Expect(err).NotTo(HaveOccurred(), values)
				}
				if object.Object == nil || object.GetAPIVersion() == "cert-manager.io/v1" {
					continue
				}
				Expect(c.Create(ctx, &object, client.DryRunAll, client.FieldValidation("Strict"))).To(Succeed(), values)
				if template, found, _ := unstructured.NestedMap(object.Object, "spec", "template"); found {
					pod := unstructured.Unstructured{Object: template}
					pod.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Pod"))
					pod.SetNamespace(system)
					pod.SetName(release)
					Expect(c.Create(ctx, &pod, client.DryRunAll)).To(Succeed(), values)
				}
			}
		}
	})

	DescribeTable("requires the cluster's name", func(values, remedy string) {
		session := start([]string{"PATH=" + os.Getenv("PATH")}, must(exec.LookPath("helm")), "template", "edge", chart, "--set", values)
		eventually(session).Should(gexec.Exit(1))
		Expect(string(session.Err.Contents())).To(ContainSubstring(remedy))
	},
		Entry("for targetgroup, and names the one that an older release had", "replicas=2", "set clusterName=edge"),
		Entry("in its dry run too", "dryRun=true", "set clusterName"),
		Entry("for lattice", "controllers={lattice},vpcId=vpc-1", "set clusterName"),
		Entry("for the sweep", "controllers={eni},sweepOnly=true,vpcId=vpc-1", "set clusterName"),
	)

	It("sets the gates' failure policy, refuses missed pods outside its own namespace, and takes that away with itself", func() {
		const own = "platform"
		c := startCluster()
		helm := func(args ...string) {
			peer([]string{"KUBECONFIG=" + tempFile("kubeconfig", c.env.KubeConfig)}, "helm", append(args, "--namespace", own)...)
		}
		helm("install", release, chart, "--create-namespace", "--set", "controllers={targetgroup,lattice,eni},clusterName=a,vpcId=vpc-1,webhook.gateFailurePolicy=Fail")
		hooks := must(current(c, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: named("", release+"."+own)})()).Webhooks
		Expect(hooks).To(ContainElements(
			And(HaveField("Name", "gates.pod.towtank.elbv2.k8s.aws"), HaveField("FailurePolicy", HaveValue(Equal(admissionv1.Fail)))),
			And(HaveField("Name", "gates.pod.towtank.application-networking.k8s.aws"), HaveField("FailurePolicy", HaveValue(Equal(admissionv1.Fail)))),
			And(HaveField("Name", "request.pod.towtank.vpc.k8s.aws"), HaveField("FailurePolicy", HaveValue(Equal(admissionv1.Ignore))))))

		c.create(securityGroupPolicy(own, "podSelector: {}"), securityGroupPolicy(metav1.NamespaceDefault, "podSelector: {}"))
		missed := c.tryPod(podIn(metav1.NamespaceDefault, ""))
		eventually(missed).Should(MatchError(ContainSubstring(notAdmitted)))
		Expect(c.tryPod(podIn(own, ""))()).To(Succeed())
		helm("uninstall", release, "--no-hooks") // Nothing here would run the Job.
		eventually(missed).Should(Succeed())
	})

	DescribeTable("keeps the controller at an uninstall until the retained rules are gone", func(values, namespace string) {
		c := startCluster()
		c.helm("install", release, chart, "--create-namespace", "--set", values)
		record := retainedRules(namespace)
		c.create(record)
		env := []string{"KUBECONFIG=" + tempFile("kubeconfig", c.env.KubeConfig), "PATH=" + os.Getenv("PATH")}
		uninstall := start(env, must(exec.LookPath("helm")), "uninstall", release, "--namespace", system)

		By("running the Job's pod, as the Job controller and a kubelet would")
		job := &batchv1.Job{ObjectMeta: named(system, release+"-uninstall")}
		eventually(func() error { return c.Get(ctx, client.ObjectKeyFromObject(job), job) }).Should(Succeed())
		pod := job.Spec.Template.Spec
		hook := start(nil, must(plainBuild()), append(pod.Containers[0].Args, c.kubeconfig(pod.ServiceAccountName))...)
		eventually(hook.Out).Should(gbytes.Say("waiting: .* still retains"))

		deployment := current(c, &appsv1.Deployment{ObjectMeta: named(system, release)})
		controller := must(deployment()).Spec
		Expect(job.Spec.ActiveDeadlineSeconds).To(HaveValue(BeEquivalentTo(600)))
		Expect(pod.SecurityContext).To(Equal(controller.Template.Spec.SecurityContext))
		Expect(pod.Containers[0].SecurityContext).To(Equal(controller.Template.Spec.Containers[0].SecurityContext))
		Expect(pod.Containers[0].Image).To(Equal(controller.Template.Spec.Containers[0].Image))
		Expect(labels.SelectorFromSet(controller.Selector.MatchLabels).Matches(labels.Set(job.Spec.Template.Labels))).To(BeFalse())

		Expect(c.Delete(ctx, record)).To(Succeed())
		eventually(hook).Should(gexec.Exit(exitPassed))
		job.Status = batchv1.JobStatus{StartTime: new(metav1.Now()), CompletionTime: new(metav1.Now()), Succeeded: 1, Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
		}}
		Expect(c.Status().Update(ctx, job)).To(Succeed())
		eventually(uninstall).Should(gexec.Exit(0))
		_, err := deployment()
		Expect(err).To(MatchError(ContainSubstring("not found")))
	},
		Entry("of all namespaces", "clusterName=a", metav1.NamespaceSystem),
		Entry("of the one that it serves", "clusterName=a,watchNamespace=default", metav1.NamespaceDefault),
	)

	DescribeTable("has no uninstall hook", func(values string) {
		Expect(peer(nil, "helm", "template", release, chart, "--set", "clusterName=a,"+values)).NotTo(ContainSubstring("helm.sh/hook"))
	},
		Entry("if it is turned off", "uninstallHook.enabled=false"),
		Entry("in a dry run", "dryRun=true"),
		Entry("with no replica to revoke the rules", "replicas=0"),
		Entry("without targetgroup", "controllers={lattice},vpcId=vpc-1"),
	)

	It("grants a dry run no write, and keeps its certificate across upgrades", func() {
		c := startCluster()
		c.helm("install", release, chart, "--create-namespace", "--set", "dryRun=true,controllers={targetgroup,lattice,neg,eni},clusterName=a,vpcId=vpc-1")
		Expect(c.helm("get", "manifest", release)).NotTo(MatchRegexp(`- (create|update|patch|delete)\n|WebhookConfiguration|AdmissionPolicy|leases`))
		c.helm("upgrade", release, chart, "--set", "dryRun=false,clusterName=a")
		manifest := c.helm("get", "manifest", release)
		Expect(manifest).To(And(ContainSubstring("tls.key"), ContainSubstring("replicas: 2"), ContainSubstring("PodDisruptionBudget")))
		c.helm("upgrade", release, chart, "--set", "dryRun=false,clusterName=a")
		Expect(c.helm("get", "manifest", release)).To(Equal(manifest))
	})
})

var _ = It("the AWS CLI takes a group and a target through their lives", func() {
	cloud := serve(plainBuild, anyPort, "settle")
	aws := func(command string, args ...string) string {
		GinkgoHelper()
		return peer(cloud.env, "aws", append(strings.Fields(command+" --output text"), args...)...)
	}
	Expect(aws("sts get-caller-identity --query Account")).To(Equal("111122223333"))
	Expect(aws("ec2 describe-instances --query Reservations[].Instances[].State.Name")).To(Equal("running\trunning\trunning"))
	Expect(aws("ec2 describe-subnets --subnet-ids subnet-b --query Subnets[].AvailabilityZone")).To(Equal("us-west-2b"))
	vpc := aws("ec2 describe-vpcs --query Vpcs[?CidrBlockAssociationSet].VpcId")
	arn := aws("elbv2 create-target-group --name web --protocol HTTP --port 80 --target-type ip --health-check-interval-seconds 5 "+
		"--query TargetGroups[0].TargetGroupArn --vpc-id", vpc)
	aws("elbv2 modify-target-group-attributes --attributes Key=deregistration_delay.timeout_seconds,Value=8 --target-group-arn", arn)

	target := " --targets Id=10.0.0.9 --target-group-arn " + arn
	state := func() string {
		return aws("elbv2 describe-target-health --query TargetHealthDescriptions[0].TargetHealth.State" + target)
	}
	aws("elbv2 register-targets" + target)
	Expect(state()).To(Equal("initial"))
	eventually(state).Should(Equal("healthy"))
	aws("elbv2 deregister-targets" + target)
	aws("elbv2 wait target-deregistered" + target)
	Expect(state()).To(Equal("unused"))
	aws("elbv2 delete-target-group --target-group-arn", arn)
	Expect(aws("elbv2 describe-target-groups --query length(TargetGroups)")).To(Equal("0"))
})
