package targetgroup

import (
	"fmt"
	"slices"

	"github.com/towtank/towtank/scenarios/internal/generate"
)

// generateGroups writes a scenario with one to three apps behind target groups,
// followed by random everyday changes to them.
func generateGroups(r generate.Random) string {
	steps := []string{fmt.Sprintf("apply: [{kind: NodeGroup, name: node, count: %d}, %s]", 1+r.IntN(4), gatedNamespace(r))}
	apps := make([]app, 1+r.IntN(5)/2)
	for i := range apps {
		apps[i] = newApp(r, fmt.Sprint("app-", i+1))
		steps = append(steps, apps[i].deploy()...)
	}
	steps = append(steps, "settle")
	for range 2 + r.IntN(7) {
		steps = append(steps, apps[r.IntN(len(apps))].change()...)
		steps = append(steps, r.Pause())
	}
	return generate.Scenario("controllers: targetgroup, "+r.Sometimes(0.2, "enable-endpoint-slices: false, ")+
		r.Sometimes(0.2, "targetgroupbinding-max-concurrent-reconciles: 1, ")+r.Sometimes(0.1, "feature-gates: EndpointsFailOpen=false"), steps)
}

// gatedNamespace returns the default Namespace, usually labelled for readiness gate injection.
func gatedNamespace(r generate.Random) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: default" + r.Sometimes(0.85, ", labels: {elbv2.k8s.aws/pod-readiness-gate-inject: enabled}") + "}}"
}

// An app is a Deployment with its Service, its TargetGroupBinding and its target group, usually all of one name.
type app struct {
	generate.App
	groupName string
	// These are fields of the binding.
	annotations, spec string
}

func newApp(r generate.Random, name string) app {
	return app{App: generate.NewApp(r, name), groupName: name}
}

func (a app) group() string {
	return "{kind: TargetGroup, " + a.Balancer + a.GroupFields + "name: " + a.groupName + "}"
}

func (a app) binding() string {
	metadata := "name: " + a.Name
	if a.annotations != "" {
		metadata += ", annotations: {" + a.annotations + "}"
	}
	return fmt.Sprintf("{apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {%s}, "+
		"spec: {%stargetGroupName: %s, serviceRef: {name: %s, port: %s}}}", metadata, a.spec, a.groupName, a.Name, a.ServicePort)
}

func (a app) service(port, targetPort string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: NodePort, ipFamilyPolicy: PreferDualStack, "+
		"selector: {app: %s}, ports: [{name: http, port: %s, targetPort: %s}]}}", a.Name, a.Selects, port, targetPort)
}

func (a app) deploy() []string {
	return []string{
		generate.Apply(a.group(), a.service("80", "8080"), a.binding()),
		a.Pick("settle", "settle", "wait: 10ms"),
		generate.Apply(a.Deployment()),
	}
}

func (a app) change() []string {
	if a.IntN(5) == 0 {
		return a.Cutover(a.Name)
	}
	switch a.IntN(14) {
	case 0, 1, 2:
		return []string{a.Scale(a.IntN(6))}
	case 3, 4:
		return []string{a.Rollout()}
	case 5:
		// Once a deleted pod's address has cooled down, the next pod takes it, perhaps before the controller has seen the change.
		steps := []string{a.Scale(0), a.Pick("wait: 31s", "wait: 55s"), a.ChangeBehaviour(), a.Scale(1 + a.IntN(3))}
		if a.IntN(2) == 0 {
			steps = slices.Concat([]string{"controller: stop"}, steps, []string{a.Pick("wait: 2s", "wait: 8s"), "controller: start"})
		}
		return steps
	case 6:
		return []string{a.ChangeBehaviour()}
	case 7:
		return []string{generate.Apply(a.service(a.Pick("80", "80", "81"), a.Pick("8080", "9090")))}
	case 8:
		return []string{fmt.Sprintf("apply: [{kind: NodeGroup, name: node, count: %d}]", 1+a.IntN(5))}
	case 9:
		return a.Drain()
	case 10:
		return a.DeleteAndRestore("Service", a.Name, a.service("80", "8080"))
	case 11:
		return a.DeleteAndRestore("Deployment", a.Name, a.Deployment())
	default:
		return a.DeleteAndRestore("TargetGroupBinding", a.Name, a.binding())
	}
}
