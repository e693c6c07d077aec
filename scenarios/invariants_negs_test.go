package scenarios

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// exposed goes on from a Service whose three gated pods are healthy in the NEGs "web", once the world has converged.
func exposed(steps ...string) *Scenario {
	GinkgoHelper()
	return inline(append([]string{"apply: [{kind: BackendService, name: edge, negs: [web]}, neg.yaml]", "settle"}, steps...)...)
}

// A negBug is planted beside the real NEG controller. Every part is optional.
type negBug struct {
	// cloud replaces the controller's Compute port.
	cloud func(compute.Port) compute.Port
	// interfere runs every minute, from the third on.
	interfere func(impersonator)
	// env changes what the controller is given.
	env func(*engine.Env)
}

// An impersonator acts in the controller's name.
type impersonator struct {
	ctx context.Context
	engine.Env
	cloud compute.Port
}

func (planted negBug) controllers(settings setup.Settings, ports setup.Ports) engine.Factory {
	truth := ports.Compute
	if planted.cloud != nil {
		ports.Compute = planted.cloud(truth)
	}
	return func(env engine.Env) []engine.Controller {
		began, bent := env.Clock.Now(), env
		if planted.env != nil {
			planted.env(&bent)
		}
		return append(setup.Controllers(settings, ports)(bent), engine.Controller{
			Name: "meddler", Start: []reconcile.Request{{}},
			Reconciler: reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
				if planted.interfere != nil && env.Clock.Now().Sub(began) >= 3*time.Minute {
					planted.interfere(impersonator{ctx, env, truth})
				}
				return reconcile.Result{RequeueAfter: time.Minute}, nil
			}),
		})
	}
}

func (m impersonator) requestID() *string {
	return new(fmt.Sprintf("00000000-0000-4000-8000-%012x", m.Clock.Now().Unix()))
}

const firstZone = "us-west1-a"

func deletesNEG(name string) negBug {
	return negBug{interfere: func(m impersonator) {
		_, err := m.cloud.Delete(m.ctx, &computepb.DeleteNetworkEndpointGroupRequest{Project: record.Project, Zone: firstZone, NetworkEndpointGroup: name, RequestId: m.requestID()})
		Expect(err).NotTo(HaveOccurred())
	}}
}

func insertsNEG(description string) negBug {
	return negBug{interfere: func(m impersonator) {
		_, err := m.cloud.Insert(m.ctx, &computepb.InsertNetworkEndpointGroupRequest{
			Project: record.Project, Zone: firstZone, RequestId: m.requestID(),
			NetworkEndpointGroupResource: &computepb.NetworkEndpointGroup{Name: new("extra"), NetworkEndpointType: new(hybridneg.EndpointType), Description: &description},
		})
		Expect(err).NotTo(HaveOccurred())
	}}
}

// firstPod is the endpoint of the pod in the first zone.
func firstPod() []*computepb.NetworkEndpoint {
	return []*computepb.NetworkEndpoint{{IpAddress: new("10.0.0.5"), Port: new(int32(8080))}}
}

var detachesPod = negBug{interfere: func(m impersonator) {
	_, err := m.cloud.DetachNetworkEndpoints(m.ctx, &computepb.DetachNetworkEndpointsNetworkEndpointGroupRequest{
		Project: record.Project, Zone: firstZone, NetworkEndpointGroup: "web", RequestId: m.requestID(),
		NetworkEndpointGroupsDetachEndpointsRequestResource: &computepb.NetworkEndpointGroupsDetachEndpointsRequest{NetworkEndpoints: firstPod()},
	})
	Expect(err).NotTo(HaveOccurred())
}}

var attachesAgain = negBug{interfere: func(m impersonator) {
	_, err := m.cloud.AttachNetworkEndpoints(m.ctx, &computepb.AttachNetworkEndpointsNetworkEndpointGroupRequest{
		Project: record.Project, Zone: firstZone, NetworkEndpointGroup: "web", RequestId: m.requestID(),
		NetworkEndpointGroupsAttachEndpointsRequestResource: &computepb.NetworkEndpointGroupsAttachEndpointsRequest{NetworkEndpoints: firstPod()},
	})
	Expect(err).NotTo(HaveOccurred())
}}

func editsService(change func(*corev1.Service)) negBug {
	return negBug{interfere: func(m impersonator) {
		var s corev1.Service
		Expect(m.Live.Get(m.ctx, client.ObjectKey{Namespace: "default", Name: "web"}, &s)).To(Succeed())
		change(&s)
		Expect(m.Client.Update(m.ctx, &s)).To(Succeed())
	}}
}

func editsStatus(old, replacement string) negBug {
	return editsService(func(s *corev1.Service) {
		s.Annotations[hybridneg.StatusAnnotation] = strings.Replace(s.Annotations[hybridneg.StatusAnnotation], old, replacement, 1)
	})
}

// recordsTakeover gives the NEG "web" of the first zone to a Service.
func recordsTakeover(service string) negBug {
	return negBug{interfere: func(m impersonator) {
		adoptions := &corev1.ConfigMap{Data: map[string]string{firstZone + ".web": service + hybridneg.TakeoverSeparator + "web"}}
		adoptions.Namespace = hybridneg.AdoptionsNamespace
		adoptions.Name = hybridneg.AdoptionsConfigMap
		Expect(client.IgnoreAlreadyExists(m.Client.Create(m.ctx, adoptions))).To(Succeed())
	}}
}

// rivalBlindClient finds no Service named "green" in a list, so that it is never offered a NEG.
type rivalBlindClient struct{ client.Client }

func (c rivalBlindClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	err := c.Client.List(ctx, list, opts...)
	if services, is := list.(*corev1.ServiceList); is {
		services.Items = slices.DeleteFunc(services.Items, func(s corev1.Service) bool { return s.Name == "green" })
	}
	return err
}

var neverTakesOver = negBug{env: func(env *engine.Env) { env.Client = rivalBlindClient{env.Client} }}

func opensGates(reason string) negBug {
	return negBug{interfere: func(m impersonator) {
		var pods corev1.PodList
		Expect(m.Live.List(m.ctx, &pods)).To(Succeed())
		for _, pod := range pods.Items {
			gated := slices.Contains(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: hybridneg.Gate})
			if !gated || ConditionTrue(&pod, hybridneg.Gate) {
				continue
			}
			before := pod.DeepCopy()
			pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == hybridneg.Gate })
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: hybridneg.Gate, Status: corev1.ConditionTrue, Reason: reason})
			Expect(m.Client.Status().Patch(m.ctx, &pod, client.StrategicMergeFrom(before))).To(Succeed())
		}
	}}
}

// idlePort says that each detachment and deletion is done, and sends none.
type idlePort struct{ compute.Port }

func doneOperation() *computepb.Operation {
	return &computepb.Operation{Name: new("operation-0"), Status: new(computepb.Operation_DONE)}
}

func (idlePort) DetachNetworkEndpoints(context.Context, *computepb.DetachNetworkEndpointsNetworkEndpointGroupRequest, ...gax.CallOption) (*computepb.Operation, error) {
	return doneOperation(), nil
}

func (idlePort) Delete(context.Context, *computepb.DeleteNetworkEndpointGroupRequest, ...gax.CallOption) (*computepb.Operation, error) {
	return doneOperation(), nil
}

var idle = negBug{cloud: func(p compute.Port) compute.Port { return idlePort{p} }}

// emptyHandedPort loses the body of each operation that it is asked for.
type emptyHandedPort struct{ compute.Port }

func (p emptyHandedPort) GetOperation(context.Context, *computepb.GetZoneOperationRequest, ...gax.CallOption) (*computepb.Operation, error) {
	var lost *computepb.Operation
	return &computepb.Operation{Name: lost.Name}, nil
}

// muted drops every event.
type muted struct{}

func (muted) Event(runtime.Object, string, string, string) {}

var silent = negBug{env: func(env *engine.Env) {
	env.Events = func(string) engine.Recorder { return muted{} }
}}

var _ = Describe("for NEGs,", func() {
	const (
		wait      = "wait: 5m"
		unhealthy = "apply: {kind: App, name: web, healthy: false}"
		grow      = "scale: {name: web, replicas: 4}"
		leave     = "delete: {kind: Service}"
		noLimit   = "settings: {neg-deletion-limit: 0s}"
		restart   = "controller: crash"
		free      = "delete: {kind: BackendService}"
		leaveWeb  = "delete: {kind: Service, name: web}"
		rival     = `apply: {apiVersion: v1, kind: Service, metadata: {name: green, annotations: {` + hybridneg.ConfigAnnotation +
			`: '{"exposed_ports":{"80":{"name":"web"}}}'}}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}`
		orphan    = `{"cluster-uid":"1a2b3c4d","namespace":"default","service-name":"gone","port":"80"}`
		upstreams = "description: Kubernetes Service, annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web}"
	)
	exposing := func(ports string) string {
		return `patch: {kind: Service, with: {metadata: {annotations: {` + hybridneg.ConfigAnnotation + `: '{"exposed_ports":{` + ports + `}}'}}}}`
	}

	DescribeTable("an invariant fires on a planted bug, and not without it",
		func(invariant, message string, planted negBug, steps ...string) {
			s := exposed(steps...)
			for seed := range uint64(3) {
				Expect(s.seeded(seed)).To(pass())
				Expect(s.under(planted.controllers, seed).Failures).To(HaveExactElements(And(HaveField("Invariant", invariant), HaveField("Message", ContainSubstring(message)))))
			}
		},
		func(invariant, message string, _ negBug, _ ...string) string { return invariant + ": " + message },
		Entry(nil, "no-panic", "nil pointer", negBug{cloud: func(p compute.Port) compute.Port { return emptyHandedPort{p} }}),

		Entry(nil, "foreign-untouched", "us-west1-a/handmade, which is not this cluster's", deletesNEG("handmade"), "apply: {kind: NEG, name: handmade}", wait),
		Entry(nil, "foreign-untouched", "us-west1-a/unnamed, which is not this cluster's", deletesNEG("unnamed"), "apply: {kind: NEG, name: unnamed, "+upstreams+"}", wait),
		Entry(nil, "foreign-untouched", "a finalizer of Service", editsService(func(s *corev1.Service) { s.Finalizers = []string{hybridneg.Finalizer} }),
			"patch: {kind: Service, with: {metadata: {finalizers: [example.com/mine, "+hybridneg.Finalizer+"]}}}", wait),
		Entry(nil, "foreign-untouched", "lost an entry that is no port's", editsStatus(`,"http":"kept"`, ""),
			"patch: {kind: Service, with: {metadata: {annotations: {"+hybridneg.StatusAnnotation+
				`: '{"network_endpoint_groups":{"80":"web","http":"kept"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'}}}}`, wait),
		Entry(nil, "foreign-untouched", "which Service default/web has not given up", recordsTakeover("default/green"), rival, wait),
		Entry(nil, "foreign-untouched", "which is not of its cluster and namespace", recordsTakeover("other/green"), leave, wait),
		Entry(nil, "foreign-untouched", "default/green, which does not ask for it", recordsTakeover("default/green"), leave, wait),

		Entry(nil, "traffic-kept", "while it still served", neverTakesOver, rival, wait, leaveWeb),

		Entry(nil, "serving-kept", "endpoint 10.0.0.5:8080 was detached", detachesPod, wait),
		Entry(nil, "serving-kept", "the NEG us-west1-a/web was deleted", deletesNEG("web"), free, wait),

		Entry(nil, "gate-honest", "no check has found", opensGates(hybridneg.ReasonReady), unhealthy, grow, wait),
		Entry(nil, "gate-honest", "for want of a health check", opensGates(hybridneg.ReasonUnchecked), unhealthy, grow, wait),
		Entry(nil, "gate-honest", "though a backend service checks the NEG", opensGates(hybridneg.ReasonUnchecked),
			"scale: {name: web, replicas: 0}", "settle", "apply: {kind: BackendService, name: edge, firstCheck: 8m}", grow, wait),
		Entry(nil, "gate-honest", "timed out less than 10m", opensGates(hybridneg.ReasonTimeout), unhealthy, grow, wait),

		Entry(nil, "unique", "gives one NEG to two ports", editsStatus(`"80":"web"`, `"80":"web","81":"web"`), wait),

		Entry(nil, "status-true", "names the NEG us-east4-a/web", editsStatus(`"zones":[`, `"zones":["us-east4-a",`), wait),
		Entry(nil, "status-true", "names the NEG us-west1-a/other", editsStatus(`"80":"web"`, `"80":"other"`), "apply: {kind: NEG, name: other, description: theirs}", wait),

		Entry(nil, "converges", "but not wanted", idle, "scale: {name: web, replicas: 1}"),
		Entry(nil, "converges", "belongs to someone else, but no current Warning", silent, "apply: {kind: NEG, name: other, description: theirs}", exposing(`"80":{"name":"web"},"81":{"name":"other"}`)),
		Entry(nil, "converges", "but not taken over", neverTakesOver, leave, wait, rival),
		Entry(nil, "converges", "does not get the name that it asks for, but no current Warning", silent, exposing(`"80":{"name":"other"}`)),
		Entry(nil, "converges", "it has no port 81, but no current Warning", silent, exposing(`"80":{"name":"web"},"81":{}`)),
		Entry(nil, "converges", "its annotations are at fault, but no current Warning", silent, exposing(`"80":`)),
		Entry(nil, "converges", "refuses 10.0.0.6, but no current Warning", silent, "apply: {kind: ComputeProject, subnets: [10.0.0.6/32]}", grow),
		Entry(nil, "converges", "its zone is failing, but no current Warning", silent, "apply: {kind: ComputeZone, name: us-west1-a, failing: operations}", grow),

		Entry(nil, "no-leak", "it is in use, but no current Warning", silent, noLimit, restart, leave),
		Entry(nil, "no-leak", "but its NEG us-west1-a/web still exists", editsService(func(s *corev1.Service) { s.Finalizers = nil }), noLimit, restart, leave, wait),
		Entry(nil, "no-leak", "does not ask for the NEG us-west1-a/left: it still exists", idle, "apply: {kind: NEG, name: left, description: '"+orphan+"'}"),
		Entry(nil, "no-leak", "does not have the finalizer", insertsNEG(orphan), wait),
		Entry(nil, "no-leak", "nothing would collect it", insertsNEG(hybridneg.UpstreamDescription), wait),

		Entry(nil, "quiescent", "compute:AttachNetworkEndpoints us-west1-a/web succeeded", attachesAgain),
	)
})
