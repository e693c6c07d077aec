package rehearsal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

const (
	defaultNodes = 3
	// targetQuota is a quota of targets that no test case reaches.
	targetQuota = 20000
)

// A testCase is a workload's [Drill] (a simulated rollout, drain or the like) with one combination of the unknown factors. It
// writes the objects that the drill applies.
type testCase struct {
	testedWorkload
	combination
	routes []route
}

func (t testedWorkload) testCase(c combination) testCase { return testCase{t, c, t.routesIn(c)} }

// yamlf parses YAML that this package has written. Names from the user must be quoted with %q.
func yamlf(format string, args ...any) *document.Node {
	return editable.Stepf("apply: "+format, args...).Arg
}

// manifestOf returns an object without the empty fields that its Go type cannot leave out.
func manifestOf(object metav1.Object) *document.Node {
	n := yamlf("%s", asJSON(object))
	n.Entries[0], n.Entries[1] = n.Entries[1], n.Entries[0] // People write apiVersion first.
	n.Delete("status")
	dropEmptyMaps(n)
	return n
}

func dropEmptyMaps(n *document.Node) {
	for _, child := range n.Items {
		dropEmptyMaps(child)
	}
	n.Written = ""
	n.Entries = slices.DeleteFunc(n.Entries, func(e document.Entry) bool {
		dropEmptyMaps(e.Value)
		return e.Value.Kind == document.Map && len(e.Value.Entries) == 0 && e.Key != "selector"
	})
}

func (tc testCase) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: tc.Namespace.Name, Name: name}
}

// otherBackends returns the other workloads behind the same Services, which take a share of the requests.
func (t testedWorkload) otherBackends() (others []*topology.Workload) {
	for _, group := range t.TargetGroups {
		for _, w := range group.Backends {
			if w != t.Workload && !slices.Contains(others, w) {
				others = append(others, w)
			}
		}
	}
	return others
}

// nodes returns the size of the cluster. Where it matters which node a pod is on, every pod can move to a new one.
func (t testedWorkload) nodes() int {
	if given := cmp.Or(t.known.Nodes, t.topology.Nodes); given > 0 {
		return max(given, 2)
	}
	if t.isDaemonSet() || !t.mayBeLocal() && !t.UsesHostPorts() {
		return defaultNodes
	}
	return t.nodesForAllToMove()
}

func (t testedWorkload) nodesForAllToMove() int {
	pods := int(t.Replicas)
	for _, w := range t.otherBackends() {
		pods += int(w.Replicas)
	}
	return 2*pods + 1
}

// keepsPodsApart reports whether each pod gets a node of its own. A new pod on an old one's node would find that node healthy
// already, which hides a loss.
func (tc testCase) keepsPodsApart() bool {
	return !tc.isDaemonSet() && slices.ContainsFunc(tc.routes, route.local) && tc.nodes() >= tc.nodesForAllToMove()
}

func nodeGroup(name string, count int, spare bool) *document.Node {
	return yamlf(`{kind: NodeGroup, name: %s, count: %d, labels: {%s: "true", %s: "%t"}}`, name, count, poolLabel, spareLabel, spare)
}

// groupName names a route's target group, in a form that every cloud accepts.
func (tc testCase) groupName(i int) string {
	return fmt.Sprintf("%s-%d", strings.TrimRight(fmt.Sprintf("%.24s", tc.routes[i].Service.Object.Name), "-"), i+1)
}

// fixtures returns all that exists before the pods: the namespace, Services, cloud resources and disruption budgets.
func (tc testCase) fixtures() []*document.Node {
	namespace := &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}}
	namespace.Name = tc.Namespace.Name
	namespace.Labels = map[string]string{}
	for _, r := range tc.routes {
		if label := tc.webhookLabel(r); label != "" {
			namespace.Labels[label] = "enabled"
		}
	}
	items := []*document.Node{manifestOf(namespace), yamlf("{kind: App, name: all, startup: %s}", tc.sharedTiming(startup))}
	if _, matters := tc.timingRange(proxyDelay, tc.routes); matters {
		items = append(items, yamlf("{kind: KubeProxy, delay: %s, keepAlive: %s}", tc.sharedTiming(proxyDelay), tc.sharedTiming(keepAlive)))
	}
	items = append(items, tc.services()...)
	for i, r := range tc.routes {
		items = append(items, cloudOf(r).fixtures(tc, i, r)...)
	}
	for _, budget := range tc.Budgets {
		items = append(items, manifestOf(&policyv1.PodDisruptionBudget{
			TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"}, ObjectMeta: tc.meta(budget.Object.Name), Spec: budget.Object.Spec,
		}))
	}
	// Routes of one cloud have some items in common.
	return distinct(items, func(n *document.Node) string { return string(n.JSON()) })
}

func (tc testCase) services() (items []*document.Node) {
	for _, r := range tc.routes {
		original := r.Service.Object
		service := &corev1.Service{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}, ObjectMeta: tc.meta(original.Name),
			Spec: corev1.ServiceSpec{Selector: original.Spec.Selector, PublishNotReadyAddresses: original.Spec.PublishNotReadyAddresses},
		}
		var exposed []string
		for i, other := range tc.routes {
			if other.Service.Object.Name != original.Name {
				continue
			}
			port := corev1.ServicePort{Name: other.Port.Name, Protocol: other.Port.Protocol, Port: other.Port.Port, TargetPort: other.TargetPort()}
			if !slices.Contains(service.Spec.Ports, port) {
				service.Spec.Ports = append(service.Spec.Ports, port)
			}
			if !other.toPods() {
				service.Spec.Type = corev1.ServiceTypeNodePort
				service.Spec.ExternalTrafficPolicy = original.Spec.ExternalTrafficPolicy
			} else if other.Cloud == topology.NEG {
				exposed = append(exposed, fmt.Sprintf(`"%d":{"name":%q}`, port.Port, tc.groupName(i)))
			}
		}
		if len(exposed) > 0 {
			service.Annotations = map[string]string{hybridneg.ConfigAnnotation: `{"exposed_ports":{` + strings.Join(exposed, ",") + "}}"}
		}
		items = append(items, manifestOf(service))
	}
	return items
}
