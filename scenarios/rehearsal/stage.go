package rehearsal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/draft"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
)

const (
	defaultNodes = 3
	// roomy is a quota of targets that no drill meets.
	roomy = 20000
)

// A stage is a troupe in one case. It writes the items that a drill applies.
type stage struct {
	troupe
	aCase
	routes []route
}

func (t troupe) stage(c aCase) stage { return stage{t, c, t.routes(c)} }

// item parses what the program itself has written. Users' names go in by %q.
func item(format string, args ...any) *document.Node {
	return draft.Stepf("apply: "+format, args...).Arg
}

// manifest returns an object without the empty fields that its Go type cannot leave out.
func manifest(object metav1.Object) *document.Node {
	n := item("%s", asJSON(object))
	n.Entries[0], n.Entries[1] = n.Entries[1], n.Entries[0] // People write apiVersion first.
	n.Delete("status")
	tidy(n)
	return n
}

func tidy(n *document.Node) {
	for _, child := range n.Items {
		tidy(child)
	}
	n.Written = ""
	n.Entries = slices.DeleteFunc(n.Entries, func(e document.Entry) bool {
		tidy(e.Value)
		return e.Value.Kind == document.Map && len(e.Value.Entries) == 0 && e.Key != "selector"
	})
}

func (s stage) namespace() string { return s.Object.GetNamespace() }

func (s stage) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace(), Name: name}
}

// others returns the other workloads behind the same Services, which take a share of the requests.
func (t troupe) others() (others []*estate.Workload) {
	for _, front := range t.Fronts {
		for _, w := range front.Backends {
			if w != t.Workload && !slices.Contains(others, w) {
				others = append(others, w)
			}
		}
	}
	return others
}

// nodes leaves room for every pod to move to a new node, where it matters which node a pod is on.
func (t troupe) nodes() int {
	if given := cmp.Or(t.known.Nodes, t.estate.Nodes); given > 0 {
		return max(given, 2)
	}
	local := slices.ContainsFunc(t.possibleRoutes(), route.local)
	if t.Kind == estate.DaemonSet || !local && !t.UsesHostPorts() {
		return defaultNodes
	}
	return t.nodesForAllToMove()
}

func (t troupe) nodesForAllToMove() int {
	pods := int(t.Replicas)
	for _, w := range t.others() {
		pods += int(w.Replicas)
	}
	return 2*pods + 1
}

// keepsPodsApart reports whether each pod gets a node of its own. A new pod on an old one's node would find that healthy already, which hides a loss.
func (s stage) keepsPodsApart() bool {
	return s.Kind != estate.DaemonSet && slices.ContainsFunc(s.routes, route.local) && s.nodes() >= s.nodesForAllToMove()
}

func nodeGroup(name string, count int, spare bool) *document.Node {
	return item(`{kind: NodeGroup, name: %s, count: %d, labels: {%s: "true", %s: "%t"}}`, name, count, poolLabel, spareLabel, spare)
}

// group names what a route's requests go to, within what every cloud allows.
func (s stage) group(i int) string {
	return fmt.Sprintf("%s-%d", strings.TrimRight(fmt.Sprintf("%.24s", s.routes[i].Service.Object.Name), "-"), i+1)
}

// scenery returns all that is there before the pods.
func (s stage) scenery() []*document.Node {
	namespace := &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}}
	namespace.Name, namespace.Labels = s.namespace(), map[string]string{}
	for _, r := range s.routes {
		if label := s.webhookLabel(r); label != "" {
			namespace.Labels[label] = "enabled"
		}
	}
	items := []*document.Node{manifest(namespace), item("{kind: App, name: all, startup: %s}", s.common(startup))}
	if _, matters := s.span(proxyDelay, s.routes); matters {
		items = append(items, item("{kind: KubeProxy, delay: %s, keepAlive: %s}", s.common(proxyDelay), s.common(keepAlive)))
	}
	items = append(items, s.services()...)
	for i, r := range s.routes {
		items = append(items, map[estate.Cloud]func(int, route) []*document.Node{estate.ELB: s.elb, estate.Lattice: s.lattice, estate.NEG: s.neg}[r.Cloud](i, r)...)
	}
	for _, budget := range s.Budgets {
		items = append(items, manifest(&policyv1.PodDisruptionBudget{
			TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"}, ObjectMeta: s.meta(budget.Object.Name), Spec: budget.Object.Spec,
		}))
	}
	// Routes of one cloud have some items in common.
	seen := sets.New[string]()
	return slices.DeleteFunc(items, func(n *document.Node) bool {
		text := string(n.JSON())
		defer seen.Insert(text)
		return seen.Has(text)
	})
}

func (s stage) services() (items []*document.Node) {
	for _, r := range s.routes {
		original := r.Service.Object
		service := &corev1.Service{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}, ObjectMeta: s.meta(original.Name),
			Spec: corev1.ServiceSpec{Selector: original.Spec.Selector, PublishNotReadyAddresses: original.Spec.PublishNotReadyAddresses},
		}
		var exposed []string
		for i, other := range s.routes {
			if other.Service.Object.Name != original.Name {
				continue
			}
			port := corev1.ServicePort{Name: other.Port.Name, Protocol: other.Port.Protocol, Port: other.Port.Port, TargetPort: other.TargetPort()}
			if !slices.Contains(service.Spec.Ports, port) {
				service.Spec.Ports = append(service.Spec.Ports, port)
			}
			if !other.toPods() {
				service.Spec.Type, service.Spec.ExternalTrafficPolicy = corev1.ServiceTypeNodePort, original.Spec.ExternalTrafficPolicy
			} else if other.Cloud == estate.NEG {
				exposed = append(exposed, fmt.Sprintf(`"%d":{"name":%q}`, port.Port, s.group(i)))
			}
		}
		if len(exposed) > 0 {
			service.Annotations = map[string]string{hybridneg.ConfigAnnotation: `{"exposed_ports":{` + strings.Join(exposed, ",") + "}}"}
		}
		items = append(items, manifest(service))
	}
	return items
}

// times returns a route's lags in the stage's case, up to a target's first check. A slow registration also just misses
// a check. That wait counts as registration, since it is only assumed that a group fails open to unchecked targets.
func (s stage) times(r route) (propagates, registers time.Duration) {
	propagates = s.value(propagation, r)
	if r.toPods() && s.hookIsCut() {
		propagates += s.value(keepAlive, r)
	}
	registers = s.value(registration, r)
	if s.registersSlowly(r) {
		registers += r.Check.Interval
	}
	return propagates, registers
}

// registersSlowly is always so for nodes, which are registered once.
func (s stage) registersSlowly(r route) bool { return s.high(registration) || !r.toPods() }

func (s stage) elb(i int, r route) []*document.Node {
	name := s.group(i)
	propagates, registers := s.times(r)
	// Nodes' checks fall where the seed puts them: the worst is some early, and some late.
	phase := pick(r.toPods(), "firstCheck: 0s", fmt.Sprint("ofNode: ", r.Check.OfNode && r.local()))
	port := intstr.FromInt32(r.Port.Port)
	if r.Port.Name != "" {
		port = intstr.FromString(r.Port.Name)
	}
	return []*document.Node{
		item("{kind: TargetGroup, name: %q, type: %s, balancer: %s, registrationDelay: %s, propagationDelay: %s, unhealthyDelay: %s, deregistrationDelay: %s, maxTargets: %d, "+
			"healthCheck: {interval: %s, healthyThreshold: %d, unhealthyThreshold: %d, slowRecovery: %t, %s}}",
			name, r.TargetType, r.Balancer, registers, propagates, s.value(unhealthyDelay, r), ptr.Deref(r.DeregistrationDelay, 5*time.Minute), roomy,
			r.Check.Interval, r.Check.HealthyThreshold, r.Check.UnhealthyThreshold, s.registersSlowly(r), phase),
		item("{apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {namespace: %q, name: %q}, spec: {targetGroupName: %q, serviceRef: {name: %q, port: %s}}}",
			s.namespace(), cmp.Or(r.Binding, name), name, r.Service.Object.Name, asJSON(port)),
	}
}

// lattice gives each Service a plain route: what a route matches has no bearing on its targets.
func (s stage) lattice(i int, r route) []*document.Node {
	const gatewayAPI = "apiVersion: gateway.networking.k8s.io/v1"
	propagates, registers := s.times(r)
	return []*document.Node{
		item("{kind: ServiceNetwork, name: mesh}"),
		item("{kind: Quota, name: lattice-targets, limit: %d}", roomy),
		item("{kind: LatticeTiming, registrationDelay: %s, propagationDelay: %s, firstCheck: 0s}", registers, propagates),
		item("{%s, kind: GatewayClass, metadata: {name: lattice}, spec: {controllerName: %s}}", gatewayAPI, appnet.ControllerName),
		item("{%s, kind: Gateway, metadata: {namespace: %q, name: mesh}, spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80}]}}", gatewayAPI, s.namespace()),
		item("{apiVersion: %s/v1alpha1, kind: TargetGroupPolicy, metadata: {namespace: %q, name: %q}, spec: {targetRef: {group: '', kind: Service, name: %[3]q}, "+
			"healthCheck: {enabled: %t, intervalSeconds: %.0f, healthyThresholdCount: %d, unhealthyThresholdCount: %d}}}",
			appnet.Group, s.namespace(), r.Service.Object.Name, !r.Check.Disabled, r.Check.Interval.Seconds(), r.Check.HealthyThreshold, r.Check.UnhealthyThreshold),
		item("{%s, kind: HTTPRoute, metadata: {namespace: %q, name: route-%d}, spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: %q, port: %d}]}]}}",
			gatewayAPI, s.namespace(), i+1, r.Service.Object.Name, r.Port.Port),
	}
}

func (s stage) neg(i int, r route) []*document.Node {
	propagates, registers := s.times(r)
	return []*document.Node{
		item("{kind: ComputeProject, operationTime: 1s}"), // The lags stand for the rest.
		item("{kind: BackendService, name: %q, negs: [%[1]q], drainingTimeout: %s, propagationDelay: %s, firstCheck: %s, checks: %s}",
			s.group(i), ptr.Deref(r.DeregistrationDelay, 0), propagates, max(registers, time.Millisecond), pick(r.Check.ByEnvoy, "envoy", "centralized")),
	}
}
