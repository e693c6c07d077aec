package main

import (
	"context"
	"encoding/json"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const bareShop = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: server, image: server}]}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, annotations: {alb.ingress.kubernetes.io/target-type: ip}}
spec: {ingressClassName: alb, defaultBackend: {service: {name: web, port: {number: 80}}}}
`

var _ = Describe("rehearse", func() {
	BeforeEach(func() {
		GinkgoT().Chdir(GinkgoT().TempDir())
		Expect(os.WriteFile("shop.yaml", []byte(bareShop), 0o600)).To(Succeed())
		Expect(os.WriteFile("empty.yaml", []byte("# nothing\n"), 0o600)).To(Succeed())
	})
	towtank := func(line string) outcome {
		var stdout, stderr strings.Builder
		return outcome{execute(context.Background(), strings.Fields(line), &stdout, &stderr), stdout.String(), stderr.String()}
	}
	const quickly = "rehearse --seeds 1 --startup 5s --registration 15s -n shop -f shop.yaml"

	It("fails manifests that drop requests, and passes them with its patch", func() {
		first := towtank(quickly + " --emit-patch fix.yaml --emit-scenario drills --report json=- --report html=report.html")
		Expect(first).To(And(HaveField("Status", exitFailed), HaveField("Stderr", ContainSubstring("shop.yaml:9: container server has no preStop sleep"))))
		var report struct {
			Verdicts []struct{ Workload, Drill, Verdict string }
		}
		Expect(json.Unmarshal([]byte(first.Stdout), &report)).To(Succeed())
		Expect(report.Verdicts).To(HaveExactElements(HaveField("Drill", "rollout"), HaveField("Drill", "scale-in"), HaveField("Drill", "drain")))
		Expect(report.Verdicts).To(HaveEach(And(HaveField("Workload", "shop/web"), HaveField("Verdict", "drops"))))
		Expect(os.ReadFile("report.html")).To(ContainSubstring("shop.deployment.web.rollout"))

		Expect(towtank("run drills")).To(And(HaveField("Status", exitFailed), HaveField("Stdout", ContainSubstring("2 passed, 3 failed"))))
		Expect(towtank(quickly + " -f fix.yaml").Status).To(Equal(exitPassed))
		Expect(towtank(quickly + " --allow drops,marginal").Status).To(Equal(exitPassed))
	})

	It("does not pass when there is nothing to rehearse, whatever is allowed", func() {
		Expect(towtank("rehearse -f empty.yaml --allow not-rehearsed")).To(And(HaveField("Status", exitFailed), HaveField("Stdout", ContainSubstring("othing to rehearse"))))
	})

	DescribeTable("refuses",
		func(flags, message string) {
			Expect(towtank("rehearse " + flags)).To(And(HaveField("Status", exitBadInput), HaveField("Stderr", ContainSubstring(message))))
			Expect(os.ReadFile("shop.yaml")).To(BeEquivalentTo(bareShop))
		},
		func(flags, _ string) string { return flags },
		Entry(nil, "shop.yaml", "name the manifests with -f"),
		Entry(nil, "-f absent.yaml", "absent.yaml"),
		Entry(nil, "-f shop.yaml --allow marginl", `did you mean "marginal"`),
		Entry(nil, "-f shop.yaml --balancer clb", "must be alb or nlb"),
		Entry(nil, "-f shop.yaml --controller gke", "must be upstream or towtank"),
		Entry(nil, "-f shop.yaml --keep-alive 2h", "none above"),
		Entry(nil, "-f shop.yaml --needed-container a --unneeded-container a", "name the same container"),
		Entry(nil, "-f shop.yaml --propagation 20", "such as 10s"),
		Entry(nil, "-f shop.yaml --propagation 20s-5s", "the shorter time first"),
		Entry(nil, "-f shop.yaml --seeds 0", "--seeds must be from 1"),
		Entry(nil, "-f shop.yaml --namespace-label enabled", "write KEY=VALUE"),
		Entry(nil, "-f shop.yaml --emit-patch shop.yaml", "would be overwritten"),
	)
})
