package topology_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

func TestTopology(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "scenarios/rehearsal/internal/topology")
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
	// behindALB puts the pods of web behind an ALB.
	behindALB = join(clusterIP, ipIngress)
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

func try(opts topology.Options, documents ...string) (*topology.Topology, error) {
	return topology.Infer([]manifests.Source{{Name: "in.yaml", Data: []byte(join(documents...))}}, opts)
}

func inferWith(opts topology.Options, documents ...string) *topology.Topology {
	GinkgoHelper()
	e, err := try(opts, documents...)
	Expect(err).NotTo(HaveOccurred())
	return e
}

func infer(documents ...string) *topology.Topology {
	GinkgoHelper()
	return inferWith(topology.Options{}, documents...)
}

// only returns the one workload of a topology in which everything is modelled.
func only(e *topology.Topology) *topology.Workload {
	GinkgoHelper()
	Expect(e.Unmodelled).To(BeEmpty())
	Expect(e.Workloads).To(HaveLen(1))
	return e.Workloads[0]
}

// targetGroups describes each in a few words, such as "alb ip :80 15s/2/2".
func targetGroups(w *topology.Workload) []string {
	var all []string
	for _, f := range w.TargetGroups {
		text := fmt.Sprintf("%s %s :%d", f.Balancer, f.TargetType, f.Port.Port)
		if f.Cloud != topology.ELB {
			text = string(f.Cloud) + text
		}
		if c := f.Check; c.Disabled {
			text += " unchecked"
		} else if c != (topology.Check{}) {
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

func unmodelled(e *topology.Topology) []string {
	var all []string
	for _, g := range e.Unmodelled {
		all = append(all, g.Kind+"/"+g.Name)
	}
	return all
}
