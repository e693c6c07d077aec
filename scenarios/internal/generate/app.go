package generate

import (
	"fmt"
	"strings"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// An App is a Deployment with random properties, whose pods listen on port 8080.
type App struct {
	Random
	Name string
	// Selects is the value of the label "app" that its Service selects.
	Selects  string
	Replicas int
	// Gate is the readiness gate that its pods name, if any.
	Gate string

	// These say how an ELBv2 target group reaches it. Balancer and GroupFields are fields of that record.
	Instances, IPv6                    bool
	Balancer, GroupFields, ServicePort string

	// These are fields of the Deployment.
	strategy, container string
}

// NewApp returns a random app.
func NewApp(r Random, name string) App {
	a := App{Random: r, Name: name, Selects: name}
	kind := r.Pick("", "", "", "", "type: instance, ", "ipAddressType: ipv6, ")
	a.Instances = strings.Contains(kind, "instance")
	a.IPv6 = strings.Contains(kind, "ipv6")
	a.Balancer = r.Pick("", "", "", "", "balancer: nlb, ", "balancer: nlb, keepUnhealthyConnections: true, ", r.Sometimes(0.3, "balancer: none, "))
	a.GroupFields = fmt.Sprintf("%s%sregistrationDelay: %s, deregistrationDelay: %s, healthCheck: {interval: %s}, ", kind,
		r.Sometimes(0.15, "maxTargets: 4, "), r.Pick("0s", "3s", "10s", "40s"), r.Pick("0s", "30s", "5m"), r.Pick("5s", "10s", "30s"))
	a.ServicePort = r.Pick("80", "http")
	a.Replicas = 1 + r.IntN(4)
	a.strategy = r.Sometimes(0.15, "strategy: {type: Recreate}, ")
	a.container = r.Sometimes(0.7, ", readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}") + r.Sometimes(0.5, ", lifecycle: {preStop: {sleep: {seconds: 20}}}")
	// A pod that names its gate has it even if it starts while the webhook is down.
	a.Gate = r.Sometimes(0.4, v1beta1.GatePrefix+name)
	return a
}

// Deployment returns the app's manifest.
func (a App) Deployment() string {
	var gates string
	if a.Gate != "" {
		gates = "readinessGates: [{conditionType: " + a.Gate + "}], "
	}
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, %sselector: {matchLabels: {app: %[1]s}}, "+
		"template: {metadata: {labels: {app: %[1]s}}, spec: {%[4]scontainers: [{name: server, image: server, ports: [{name: app, containerPort: 8080}]%s}]}}}}",
		a.Name, a.Replicas, a.strategy, gates, a.container)
}

// Scale returns a step that scales the app.
func (a App) Scale(replicas int) string {
	return fmt.Sprintf("scale: {name: %s, replicas: %d}", a.Name, replicas)
}

// Rollout returns a step that restarts the app's pods.
func (a App) Rollout() string { return "rollout: {name: " + a.Name + "}" }

// ChangeBehaviour returns a step that changes how soon the app's pods start, and whether they are ready and healthy.
func (a App) ChangeBehaviour() string {
	return fmt.Sprintf("apply: [{kind: App, name: %s, labels: {app: %[1]s}, ready: %s, healthy: %s, startup: %s}]",
		a.Name, a.Pick("true", "true", "false"), a.Pick("true", "false"), a.Pick("1s", "5s", "50s"))
}

// Cutover returns a change that makes all of an app's load balancer targets unwanted at once, while its pods go on serving.
// The Service must be one that leads to the app.
func (a App) Cutover(service string) []string {
	switch a.IntN(5) {
	case 0, 1:
		return a.switchSelector(service)
	case 2:
		return []string{"delete: {kind: EndpointSlice, labels: {kubernetes.io/service-name: " + service + "}}"}
	default:
		return a.taintNodes()
	}
}

// switchSelector leads a Service to a second Deployment, which may come late or never, and usually back.
func (a App) switchSelector(service string) []string {
	green := a
	green.Name += "-green"
	selecting := func(label string) string {
		return fmt.Sprintf("patch: {kind: Service, name: %s, with: {spec: {selector: {app: %s}}}}", service, label)
	}
	var steps []string
	switch a.IntN(5) {
	case 0:
		steps = []string{selecting(green.Name)}
	case 1:
		steps = []string{selecting(green.Name), Apply(green.Deployment())}
	default:
		steps = []string{Apply(green.Deployment()), a.Pick("settle", "wait: 1m", "wait: 2m"), selecting(green.Name)}
	}
	if a.IntN(4) == 0 {
		steps = append(steps, a.Pause(), a.Scale(0))
	}
	if a.IntN(4) > 0 {
		steps = append(steps, a.Pause(), selecting(a.Selects))
	}
	return steps
}

// taintNodes marks every node for replacement, as an autoscaler does. New nodes may follow.
func (r Random) taintNodes() []string {
	const tainting = "patch: {kind: Node, with: {spec: {taints: %s}}}"
	steps := []string{fmt.Sprintf(tainting, "[{key: "+r.Pick("karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler")+", effect: NoSchedule}]"), r.Pause()}
	if r.IntN(2) == 0 {
		steps = append(steps, "apply: [{kind: NodeGroup, name: spare, count: 2}]", r.Pause(), "drain: {node: node-1}", r.Pause())
	}
	return append(steps, fmt.Sprintf(tainting, "null"))
}
