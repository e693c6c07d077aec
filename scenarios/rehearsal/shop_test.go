package rehearsal_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/rehearsal"
)

// A shop is the manifests of one workload. The zero value is a gated Deployment behind an ALB, with no hook.
type shop struct {
	kind, spec, pod, container, image, before, sidecars string
	service, front, extra                               string
	// namespace is "plain" for one that injects no gates, and "absent" for no manifest of it.
	namespace string
	// labels and annotations are the pods'.
	labels, annotations string
	known               rehearsal.Known
}

const (
	albOfPods = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, annotations: {alb.ingress.kubernetes.io/target-type: ip}},
  spec: {ingressClassName: alb, defaultBackend: {service: {name: web, port: {number: 80}}}}}`
	binding = `{apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {name: web}, spec: {targetGroupARN: "${ARN}", targetType: ip, serviceRef: {name: web, port: 80}}}`
	route   = `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}}`
	probe   = "readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2}, "
	patient = "terminationGracePeriodSeconds: 400, "
	nothing = "{apiVersion: v1, kind: ConfigMap, metadata: {name: nothing}}"
)

var albOfNodes = strings.Replace(albOfPods, "target-type: ip", "scheme: internal", 1)

func sleeps(seconds int) string {
	return fmt.Sprintf("lifecycle: {preStop: {sleep: {seconds: %d}}}, ", seconds)
}

func runs(line string) string {
	return fmt.Sprintf("lifecycle: {preStop: {exec: {command: [sh, -c, %q]}}}, ", line)
}

func (s shop) String() string {
	namespace := map[string]string{
		"":       "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {elbv2.k8s.aws/pod-readiness-gate-inject: enabled}}}",
		"plain":  "{apiVersion: v1, kind: Namespace, metadata: {name: default}}",
		"absent": "",
	}[s.namespace]
	if s.kind != "DaemonSet" && !strings.Contains(s.spec, "replicas") {
		s.spec += "replicas: 2, "
	}
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {%s selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web, %s}, annotations: {%s}},
  spec: {%s containers: [
    %s {name: server, %s image: %s, ports: [{name: http, containerPort: 8080}]}, %s]}}}}
---
{apiVersion: v1, kind: Service, %s}
---
%s
---
%s
---
%s
`, cmp.Or(s.kind, "Deployment"), s.spec, s.labels, s.annotations, s.pod, s.before, s.container, cmp.Or(s.image, "server"), s.sidecars,
		cmp.Or(s.service, service("", "type: NodePort")), cmp.Or(s.front, albOfPods), namespace, s.extra)
}

func service(annotations, spec string) string {
	return "metadata: {name: web, annotations: {" + annotations + "}}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}], " + spec + "}"
}

// rehearse runs manifests on one seed. Unless a spec is about them, it pins what only multiplies the cases.
func rehearse(manifests string, opts rehearsal.Options) rehearsal.Outcome {
	GinkgoHelper()
	opts.Manifests, opts.Stdin, opts.Seeds = []string{"-"}, strings.NewReader(manifests), 1
	opts.Known.Startup = cmp.Or(opts.Known.Startup, &rehearsal.Range{Low: 5 * time.Second, High: 5 * time.Second})
	loaded, err := rehearsal.Load(opts)
	Expect(err).NotTo(HaveOccurred())
	outcome, err := loaded.Run(context.Background())
	Expect(err).NotTo(HaveOccurred())
	return outcome
}

// verdicts returns those of the rollout, the scale-in and the drain.
func verdicts(outcome rehearsal.Outcome) string {
	var all []string
	for _, f := range outcome.Verdicts {
		all = append(all, string(f.Verdict))
	}
	return strings.Join(all, " ")
}

func causes(f rehearsal.Finding) string { return fmt.Sprint(f.Causes) }

// findings returns all that a report would tell of the verdicts.
func findings(outcome rehearsal.Outcome) (text string) {
	for _, f := range outcome.Verdicts {
		text += fmt.Sprintln(f.Drill, f.Verdict, f.Summary, causes(f), f.Assumptions)
	}
	return text + patchOf(outcome) + strings.Join(outcome.Notes, "\n")
}

func patchOf(outcome rehearsal.Outcome) (patch string) {
	for _, f := range outcome.Verdicts {
		patch = max(patch, f.Patch)
	}
	return patch
}

// namespace is a patch of the shop's, and takes the inside of its metadata.
func namespace(metadata string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: default, " + metadata + "}}"
}

// exportedPod takes the inside of its spec.
func exportedPod(spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: web-5d-x, labels: {app: web}, ownerReferences: [{kind: ReplicaSet, name: web-5d}]}, spec: {" + spec + "}}"
}

func between(low, high int) *rehearsal.Range {
	return &rehearsal.Range{Low: time.Duration(low) * time.Second, High: time.Duration(high) * time.Second}
}

// otherPort is a Service that leads to a port which the shop does not declare.
var otherPort = strings.Replace(service("", ""), "8080", "9090", 1)
