package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/towtank/towtank/reports"
)

// oneGatedPod has the shortest delays that still show.
const oneGatedPod = header + `- fault: {call: "kube:PatchPodStatus", effect: error, times: 1}
- apply:
  - {kind: App, name: all, startup: 0s}
  - {kind: TargetGroup, name: web, registrationDelay: 1s, healthCheck: {interval: 5s}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {elbv2.k8s.aws/pod-readiness-gate-inject: enabled}}}
  - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}
  - {apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {name: web}, spec: {targetGroupName: web, serviceRef: {name: web, port: 80}}}
- settle
- apply: {apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: {containers: [{name: c, image: c}]}}
- settle
- controller: stop
- controller: start
- expect: {kind: Target, where: {state: healthy}, count: 1}
- expect: {kind: Call, where: {operation: RegisterTargets}, count: 1}
`

var _ = Describe("run --live", func() {
	var temporary string
	BeforeEach(func() { temporary = GinkgoT().TempDir() })
	runLive := func(assets, scenario string, args ...string) *gexec.Session {
		env := []string{"KUBEBUILDER_ASSETS=" + assets, "TMPDIR=" + temporary, "PATH=" + os.Getenv("PATH"), "AWS_PROFILE=the-users-own"}
		return start(env, must(plainBuild()), append([]string{"run", "--live", tempFile("a.yaml", []byte(scenario))}, args...)...)
	}

	Context("with a real API server", func() {
		AfterEach(func() { Expect(os.ReadDir(temporary)).To(BeEmpty()) })

		It("plays a scenario with the controller's process, and measures that", func() {
			session := runLive(assets(), oneGatedPod, "--quiet-window=1s", "--report=json=-")
			eventually(session).Should(gexec.Exit(exitPassed))
			var report reports.Report
			Expect(json.Unmarshal(session.Out.Contents(), &report)).To(Succeed())
			Expect(report.Runs[0].Live).To(And(HaveField("Gates", 1), HaveField("CPUSeconds", BeNumerically(">", 0))))
			Expect(report.Runs[0].Calls).To(HaveKey("kube:PatchTargetGroupBindingStatus"))
		})

		It("does not settle after a crash until the controller serves its webhooks again", func() {
			const crash = "- controller: crash\n- settle\n- apply: {apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {name: web}, " +
				"spec: {targetGroupName: web, serviceRef: {name: web, port: 80}}}\n"
			session := runLive(assets(), header+"- apply: {kind: TargetGroup, name: web}\n- settle\n"+crash, "--quiet-window=1s")
			eventually(session).Should(gexec.Exit(exitPassed))
		})

		It("fails with the log of a command that ends, which has seen the run's values and none of the user's", func() {
			session := runLive(assets(), header+"- settle\n", `--controller-command=sh -c 'echo in {region} of $TOWTANK_CLUSTER_NAME as [$AWS_PROFILE]; exit 3'`)
			eventually(session).Should(gexec.Exit(exitFailed))
			Expect(session.Out).To(gbytes.Say(`(?s)the controller ended by itself \(exit status 3\).*in us-west-2 of sim as \[\]`))
		})
	})

	// brokenAssets are programs that fail at once.
	brokenAssets := func() string {
		folder := GinkgoT().TempDir()
		for _, program := range []string{"kube-apiserver", "etcd"} {
			Expect(os.WriteFile(filepath.Join(folder, program), []byte("#!/bin/sh\necho no room; exit 1"), 0o700)).To(Succeed())
		}
		return folder
	}

	It("fails, and leaves nothing, if the API server does not start", func() {
		session := runLive(brokenAssets(), header+"- settle\n")
		eventually(session).Should(gexec.Exit(exitFailed))
		Expect(session.Out).To(gbytes.Say("(?s)cannot start the API server: etcd is not ready.*no room"))
		Expect(os.ReadDir(temporary)).To(BeEmpty())
	})

	DescribeTable("refuses before anything starts",
		func(step, flags, message string) {
			session := runLive(brokenAssets(), header+"- settle\n- "+step, strings.Fields(flags)...)
			eventually(session).Should(gexec.Exit(exitBadInput))
			Expect(string(session.Err.Contents())).To(ContainSubstring(message))
		},
		Entry("a fault on a watch", "fault: {watch: Pod, effect: stale}", "", "a.yaml:5: only a simulation can play a fault on a watch"),
		Entry("a fault on a webhook", `fault: {webhook: "*", effect: error}`, "", "a.yaml:5: only a simulation can play a fault on a webhook"),
		Entry("a comparison", `fault: {call: "elbv2:*", effect: error, compare: true}`, "", "a.yaml:5: only a simulation can play a fault with compare"),
		Entry("a kind with no CRD", "apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}", "", "a.yaml:5: the API server would not serve Widget"),
		Entry("a webhook", "apply: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: w}}", "", "a.yaml:5: the API server would call the webhooks"),
		Entry("a route with no CRD", "apply: {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: w}, spec: {}}", "", "a.yaml:5: HTTPRoute needs Gateway API's CRDs"),
		Entry("a change of the controllers", "settings: {controllers: neg}", "", "a.yaml:5: only a simulation can change controllers"),
		Entry("our settings for another controller", "settings: {enable-degraded-mode: false}", "--controller-command=true", "a.yaml:5: a settings step changes only"),
		Entry("CRDs that are not there", "settle", "--crds=nowhere", "cannot read the CRDs in nowhere"),
		Entry("a program that is not there", "settle", "--controller-command=./nothing", "cannot run the controller"),
		Entry("a controller that towtank lacks", "settle", "--controller-command=true --controller-replaces=ingress", "must replace some of"),
		Entry("its flags in a simulation", "settle", "--live=false --crds=.", "--crds concerns only live runs; add --live"),
	)

	It("costs the other commands no writable folder, which the image lacks", func() {
		eventually(start([]string{"HOME=" + os.DevNull, "TMPDIR=" + os.DevNull}, must(plainBuild()), "run", "draining")).Should(gexec.Exit(exitPassed))
	})

	It("names a placeholder that stands for nothing", func() {
		session := runLive("", header+"- settle\n", "--controller-command=true {kubeconfg}")
		eventually(session).Should(gexec.Exit(exitBadInput))
		Expect(session.Err).To(gbytes.Say(`unknown placeholder \{kubeconfg\}.*kubeconfig`))
	})

	It("says how to get an API server", func() {
		session := runLive("", header+"- settle\n")
		eventually(session).Should(gexec.Exit(exitBadInput))
		Expect(session.Err).To(gbytes.Say(`export KUBEBUILDER_ASSETS=`))
	})
})
