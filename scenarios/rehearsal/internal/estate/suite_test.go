package estate_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
)

func TestEstate(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "scenarios/rehearsal/internal/estate")
}

// web is written out, as the specs of errors count its lines.
const web = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: app
          image: web
          ports: [{name: http, containerPort: 8080}]
`

const (
	selector = `selector: {matchLabels: {app: web}}`
	template = `template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web}]}}`
	paths    = `rules: [{http: {paths: [{backend: {service: {name: web, port: {number: 80}}}}]}}]`

	alb = "alb.ingress.kubernetes.io/"
	nlb = "service.beta.kubernetes.io/aws-load-balancer-"
)

var (
	clusterIP = service("", "")
	nodePort  = service("", "type: NodePort")
	ipIngress = ingress(alb+"target-type: ip", "ingressClassName: alb")
	// front puts the pods of web behind an ALB.
	front = join(clusterIP, ipIngress)
)

// object takes the inside of its metadata and its spec.
func object(apiVersion, kind, metadata, spec string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\nspec: {%s}\n", apiVersion, kind, metadata, spec)
}

func service(annotations, spec string) string {
	return object("v1", "Service", "name: web, annotations: {"+annotations+"}", "selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}], "+spec)
}

func ingress(annotations, spec string) string {
	return object("networking.k8s.io/v1", "Ingress", "name: web, annotations: {"+annotations+"}", paths+", "+spec)
}

func binding(spec string) string {
	return object("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", "name: bound", "serviceRef: {name: web, port: 80}, "+spec)
}

func route(kind, spec string) string {
	return object("gateway.networking.k8s.io/v1", kind, "name: web", "parentRefs: [{name: mesh}], "+spec)
}

func join(documents ...string) string { return strings.Join(documents, "---\n") }

func edit(text, old, replacement string) string {
	if !strings.Contains(text, old) {
		panic("there is no " + old + " to replace")
	}
	return strings.Replace(text, old, replacement, 1)
}

func try(opts estate.Options, documents ...string) (*estate.Estate, error) {
	return estate.Infer([]estate.Source{{Name: "in.yaml", Data: []byte(join(documents...))}}, opts)
}

func inferWith(opts estate.Options, documents ...string) *estate.Estate {
	GinkgoHelper()
	e, err := try(opts, documents...)
	Expect(err).NotTo(HaveOccurred())
	return e
}

func infer(documents ...string) *estate.Estate {
	GinkgoHelper()
	return inferWith(estate.Options{}, documents...)
}

// only returns the one workload of an estate that has no gaps.
func only(e *estate.Estate) *estate.Workload {
	GinkgoHelper()
	Expect(e.Gaps).To(BeEmpty())
	Expect(e.Workloads).To(HaveLen(1))
	return e.Workloads[0]
}

// fronts describes each in a few words, such as "alb ip :80 15s/2/2".
func fronts(w *estate.Workload) []string {
	var all []string
	for _, f := range w.Fronts {
		text := fmt.Sprintf("%s %s :%d", f.Balancer, f.TargetType, f.Port.Port)
		if f.Cloud != estate.ELB {
			text = string(f.Cloud) + text
		}
		if c := f.Check; c.Disabled {
			text += " unchecked"
		} else if c != (estate.Check{}) {
			text += fmt.Sprintf(" %s/%d/%d", c.Interval, c.HealthyThreshold, c.UnhealthyThreshold)
		}
		if f.Check.OfNode {
			text += " of-node"
		}
		if f.DeregistrationDelay != nil {
			text += " drains " + f.DeregistrationDelay.String()
		}
		if len(f.Assumptions) > 0 {
			text += " assumed"
		}
		all = append(all, strings.Join(strings.Fields(text), " "))
	}
	return all
}

func gaps(e *estate.Estate) []string {
	var all []string
	for _, g := range e.Gaps {
		all = append(all, g.Kind+"/"+g.Name)
	}
	return all
}
