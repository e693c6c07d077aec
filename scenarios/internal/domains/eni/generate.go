package eni

import (
	"fmt"
	"slices"

	"github.com/towtank/towtank/scenarios/internal/generate"
)

// A nodeGenerator writes one NodeGroup, and the Deployments that run on it.
type nodeGenerator struct {
	generate.Random
	apps []string
	// replaced counts the instances that have replaced another instance.
	replaced int
}

func newNodeGenerator(random generate.Random) *nodeGenerator {
	g := &nodeGenerator{Random: random}
	for i := range 1 + g.IntN(2) {
		g.apps = append(g.apps, fmt.Sprint("app-", i+1))
	}
	return g
}

// deploy starts every app, with these fields in its pods' spec and in their container.
func (g *nodeGenerator) deploy(pod string, container func() string) (steps []string) {
	for _, name := range g.apps {
		steps = append(steps, fmt.Sprintf("apply: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, "+
			"selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%[3]scontainers: [{name: server, image: server%s%s}]}}}}]",
			name, 1+g.IntN(4), pod, container(), g.Sometimes(0.3, ", lifecycle: {preStop: {sleep: {seconds: 20}}}")))
	}
	return append(steps, "settle")
}

// addChanges appends random changes: general ones that suit any nodes, and some that the function own returns.
func (g *nodeGenerator) addChanges(steps []string, own func() []string) []string {
	for range 2 + g.IntN(7) {
		if g.IntN(3) == 0 {
			steps = append(steps, own()...)
		} else {
			steps = append(steps, g.change()...)
		}
		steps = append(steps, g.Pause())
	}
	return steps
}

func (g *nodeGenerator) change() []string {
	app := g.apps[g.IntN(len(g.apps))]
	scale := func(replicas int) string { return fmt.Sprintf("scale: {name: %s, replicas: %d}", app, replicas) }
	switch g.IntN(12) {
	case 0, 1, 2:
		return []string{scale(g.IntN(8))}
	case 3, 4:
		return []string{"rollout: {name: " + app + "}"}
	case 5, 6:
		// New pods need the interfaces and addresses that the old pods have just freed, perhaps before the controller has seen the change.
		steps := []string{scale(0), g.Pick("wait: 2s", "wait: 25s", "wait: 55s"), scale(1 + g.IntN(5))}
		if g.IntN(2) == 0 {
			steps = slices.Concat([]string{"controller: stop"}, steps, []string{"wait: 2s", "controller: start"})
		}
		return steps
	case 7:
		return []string{fmt.Sprintf("apply: [{kind: NodeGroup, name: node, count: %d}]", 1+g.IntN(3))}
	case 8:
		old := "node-1"
		g.replaced++
		if g.replaced > 1 {
			old = fmt.Sprint("i-", g.replaced-1)
		}
		return []string{fmt.Sprintf("apply: [{kind: Instance, name: i-%d, replaces: %s}]", g.replaced, old)}
	case 9:
		return g.Drain()
	case 10:
		return []string{"delete: {kind: CNINode, name: node-1}"}
	default:
		return []string{"patch: {kind: CNINode, name: node-1, with: {" + g.Pick("spec: {tags: null}", "metadata: {labels: null}", "metadata: {finalizers: null}") + "}}"}
	}
}

func cniConfig(data string) string {
	return "apply: [{apiVersion: v1, kind: ConfigMap, metadata: {name: amazon-vpc-cni, namespace: kube-system}, data: {" + data + "}}]"
}

// generateTrunks writes a cluster whose pods have security groups of their own, on nodes
// that are small enough to fill.
func generateTrunks(random generate.Random) string {
	g := newNodeGenerator(random)
	policy := func() string {
		return "apply: [{apiVersion: vpcresources.k8s.aws/v1beta1, kind: SecurityGroupPolicy, metadata: {name: groups}, spec: {podSelector: " +
			g.Pick("{}", "{}", "{matchLabels: {app: app-1}}") + ", securityGroups: {groupIds: " + g.Pick("[sg-a]", "[sg-a]", "[sg-a, sg-b]", "[sg-b]", g.Pick("[sg-b]", "[sg-none]")) + "}}}]"
	}
	steps := []string{
		fmt.Sprintf("apply: [{kind: NodeGroup, name: node, count: %d, instanceType: %s, %s}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}, "+
			"{kind: Subnet, name: subnet-pods, cidr: 100.64.0.0/28}]", 1+g.IntN(3), g.Pick("m6g.medium", "m5.large"),
			g.Pick("trunk: true", "trunk: true", "trunk: true", "labels: {vpc.amazonaws.com/has-trunk-attached: 'false'}")),
		policy(), g.Pick("settle", "settle", "wait: 1s"),
	}
	steps = append(steps, g.deploy("", func() string {
		// A pod that requests the resource itself gets a branch interface even if it starts while the webhook is down.
		return g.Sometimes(0.7, ", resources: {limits: {vpc.amazonaws.com/pod-eni: "+g.Pick("1", "1", "1", "2")+"}}")
	})...)
	steps = g.addChanges(steps, func() []string {
		switch g.IntN(7) {
		case 0:
			return []string{policy()}
		case 1:
			return []string{cniConfig("branch-eni-cooldown: '" + g.Pick("10", "45", "120") + "'")}
		case 2:
			return []string{"apply: [{kind: NodeGroup, name: node, trunk: false}]", g.Pause(), "apply: [{kind: NodeGroup, name: node, trunk: " + g.Pick("true", "true", "false") + "}]"}
		case 3:
			return []string{"apply: [{kind: Quota, name: network-interfaces, limit: " + g.Pick("4", "8") + "}]", g.change()[0], g.Pause(),
				"apply: [{kind: Quota, name: network-interfaces, limit: " + g.Pick("5000", "5000", "9") + "}]"}
		case 4:
			return []string{"delete: {kind: Node, name: node-2}"}
		default:
			steps := []string{
				"apply: [{apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: pods}, spec: {subnet: subnet-pods" + g.Pick("", ", securityGroups: [sg-b]") + "}}]",
				g.Pause(), "patch: {kind: Node, name: " + g.Pick("node-1", "node-1", "node-2") + ", with: {metadata: {labels: {vpc.amazonaws.com/eniConfig: pods}}}}",
			}
			if g.IntN(3) == 0 {
				slices.Reverse(steps)
			}
			return steps
		}
	})
	return generate.Scenario("controllers: eni"+g.Sometimes(0.2, ", node-mgr-workers: 1")+g.Sometimes(0.3, ", page-limit: 5"), steps)
}

// generateWindows writes a cluster of Windows nodes, whose pool's mode and targets change.
func generateWindows(random generate.Random) string {
	g := newNodeGenerator(random)
	settings := func(ipam string) string {
		return cniConfig("enable-windows-ipam: '" + ipam + "'" + g.Sometimes(0.4, ", enable-windows-prefix-delegation: 'true'") +
			g.Sometimes(0.3, ", warm-ip-target: '"+g.Pick("0", "1", "5")+"'") + g.Sometimes(0.3, ", windows-minimum-ip-target: '"+g.Pick("0", "6", "20")+"'") +
			g.Sometimes(0.3, ", warm-prefix-target: '"+g.Pick("1", "2")+"'"))
	}
	steps := []string{
		fmt.Sprintf("apply: [%s{kind: NodeGroup, name: node, count: %d, os: windows, instanceType: %s}]",
			g.Sometimes(0.3, "{kind: Subnet, name: subnet-a, cidr: 10.0.0.0/"+g.Pick("26", "28")+"}, "), 1+g.IntN(4), g.Pick("m5.large", "t3.medium", "m4.large")),
		settings("true"), g.Pick("settle", "settle", "wait: 1s"),
	}
	steps = append(steps, g.deploy("nodeSelector: {kubernetes.io/os: windows}, ", func() string {
		return ", resources: {limits: {vpc.amazonaws.com/PrivateIPv4Address: 1}}"
	})...)
	steps = g.addChanges(steps, func() []string {
		if g.IntN(5) == 0 {
			return []string{settings("false"), g.Pause(), settings("true")}
		}
		return []string{settings("true")}
	})
	return generate.Scenario("controllers: eni, enable-windows-prefix-delegation: true", steps)
}
