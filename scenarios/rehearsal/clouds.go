package rehearsal

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

// A cloudModel is what a [Drill] (a simulated rollout, drain or the like) needs to know about one family of load balancers.
type cloudModel struct {
	api cloud.API
	// upstream is the controller that towtank replaces, such as the AWS Load Balancer Controller. Most users run it.
	upstream controllerModel
	// propagation is how long a deregistered target is assumed to get requests.
	propagation Range
	// subject names the load balancer in a sentence, unless its kind does.
	subject string
	// fixtures returns the cloud resources and objects of the route with some index.
	fixtures func(testCase, int, route) []*document.Node
	// healthyTarget returns a scenario's selector for a target that gets requests.
	healthyTarget func(group string, check topology.Check) string
}

func cloudOf(r route) cloudModel {
	switch r.Cloud {
	case topology.ELB:
		return cloudModel{
			api: elbv2.API, propagation: Range{5 * time.Second, 20 * time.Second}, fixtures: testCase.elb,
			upstream: controllerModel{name: "the AWS Load Balancer Controller", poll: 15 * time.Second, gateLabel: v1beta1.InjectLabel, gatePrefix: v1beta1.GatePrefix, opensGate: true},
			healthyTarget: func(group string, _ topology.Check) string {
				return fmt.Sprintf("kind: Target, where: {group: %q, state: healthy}", group)
			},
		}
	case topology.Lattice:
		return cloudModel{
			api: lattice.API, propagation: Range{5 * time.Second, 5 * time.Minute}, fixtures: testCase.lattice, subject: "VPC Lattice",
			upstream: controllerModel{name: "the AWS Gateway API Controller", poll: 10 * time.Second, gateLabel: appnet.InjectLabel, gatePrefix: appnet.Gate, opensGate: true},
			healthyTarget: func(_ string, check topology.Check) string {
				return fmt.Sprintf("kind: LatticeTarget, where: {state: %s}", pick(check.Disabled, "UNAVAILABLE", "HEALTHY"))
			},
		}
	default:
		return cloudModel{
			api: compute.API, propagation: Range{5 * time.Second, 90 * time.Second}, fixtures: testCase.neg, subject: "the balancer",
			upstream: controllerModel{name: "k8s-hybrid-neg-controller", poll: time.Second, gatePrefix: string(hybridneg.Gate)},
			healthyTarget: func(group string, check topology.Check) string {
				return fmt.Sprintf("kind: NetworkEndpoint, where: {neg: %q, health: %s}", group, pick(check.ByEnvoy, "null", "HEALTHY"))
			},
		}
	}
}

// controllerName returns the first of towtank's controllers that is registered for the cloud's API.
func (m cloudModel) controllerName() string {
	all := setup.Defaults().Descriptions()
	return all[slices.IndexFunc(all, func(d setup.Description) bool { return d.API == m.api })].Name
}

// balancerDelays returns how long a deregistration takes to propagate, and a registration to reach its first health check. A
// slow registration also just misses a check. That wait counts as registration, since it is only an assumption that a target
// group fails open to unchecked targets.
func (tc testCase) balancerDelays(r route) (propagates, registers time.Duration) {
	propagates = tc.timingOn(propagation, r)
	if r.toPods() && tc.hookIsCut() {
		propagates += tc.timingOn(keepAlive, r)
	}
	registers = tc.timingOn(registration, r)
	if tc.registersSlowly(r) {
		registers += r.Check.Interval
	}
	return propagates, registers
}

// registersSlowly reports whether registration takes its longest time. It always does for nodes, which are registered once.
func (tc testCase) registersSlowly(r route) bool { return tc.high(registration) || !r.toPods() }

func (tc testCase) elb(i int, r route) []*document.Node {
	name := tc.groupName(i)
	propagates, registers := tc.balancerDelays(r)
	// The seed decides when each node is checked, since the worst case has some early and some late.
	phase := pick(r.toPods(), "firstCheck: 0s", fmt.Sprint("ofNode: ", r.Check.OfNode && r.local()))
	port := intstr.FromInt32(r.Port.Port)
	if r.Port.Name != "" {
		port = intstr.FromString(r.Port.Name)
	}
	return []*document.Node{
		yamlf("{kind: TargetGroup, name: %q, type: %s, balancer: %s, registrationDelay: %s, propagationDelay: %s, unhealthyDelay: %s, deregistrationDelay: %s, maxTargets: %d, "+
			"healthCheck: {interval: %s, healthyThreshold: %d, unhealthyThreshold: %d, slowRecovery: %t, %s}}",
			name, r.TargetType, r.Balancer, registers, propagates, tc.timingOn(unhealthyDelay, r), ptr.Deref(r.DeregistrationDelay, 5*time.Minute), targetQuota,
			r.Check.Interval, r.Check.HealthyThreshold, r.Check.UnhealthyThreshold, tc.registersSlowly(r), phase),
		yamlf("{apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {namespace: %q, name: %q}, spec: {targetGroupName: %q, serviceRef: {name: %q, port: %s}}}",
			tc.Namespace.Name, cmp.Or(r.Binding, name), name, r.Service.Object.Name, asJSON(port)),
	}
}

// lattice returns the fixtures for VPC Lattice. Each Service gets a plain HTTPRoute: what a route matches has no bearing on its
// targets.
func (tc testCase) lattice(i int, r route) []*document.Node {
	const gatewayAPI = "apiVersion: gateway.networking.k8s.io/v1"
	propagates, registers := tc.balancerDelays(r)
	return []*document.Node{
		yamlf("{kind: ServiceNetwork, name: mesh}"),
		yamlf("{kind: Quota, name: lattice-targets, limit: %d}", targetQuota),
		yamlf("{kind: LatticeTiming, registrationDelay: %s, propagationDelay: %s, firstCheck: 0s}", registers, propagates),
		yamlf("{%s, kind: GatewayClass, metadata: {name: lattice}, spec: {controllerName: %s}}", gatewayAPI, appnet.ControllerName),
		yamlf("{%s, kind: Gateway, metadata: {namespace: %q, name: mesh}, spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80}]}}", gatewayAPI, tc.Namespace.Name),
		yamlf("{apiVersion: %s/v1alpha1, kind: TargetGroupPolicy, metadata: {namespace: %q, name: %q}, spec: {targetRef: {group: '', kind: Service, name: %[3]q}, "+
			"healthCheck: {enabled: %t, intervalSeconds: %.0f, healthyThresholdCount: %d, unhealthyThresholdCount: %d}}}",
			appnet.Group, tc.Namespace.Name, r.Service.Object.Name, !r.Check.Disabled, r.Check.Interval.Seconds(), r.Check.HealthyThreshold, r.Check.UnhealthyThreshold),
		yamlf("{%s, kind: HTTPRoute, metadata: {namespace: %q, name: route-%d}, spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: %q, port: %d}]}]}}",
			gatewayAPI, tc.Namespace.Name, i+1, r.Service.Object.Name, r.Port.Port),
	}
}

func (tc testCase) neg(i int, r route) []*document.Node {
	propagates, registers := tc.balancerDelays(r)
	return []*document.Node{
		yamlf("{kind: ComputeProject, operationTime: 1s}"), // The delays below include the rest of an operation's time.
		yamlf("{kind: BackendService, name: %q, negs: [%[1]q], drainingTimeout: %s, propagationDelay: %s, firstCheck: %s, checks: %s}",
			tc.groupName(i), ptr.Deref(r.DeregistrationDelay, 0), propagates, max(registers, time.Millisecond), pick(r.Check.ByEnvoy, "envoy", "centralized")),
	}
}
