package targetgroup

import (
	"fmt"
	"strings"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/scenarios/internal/generate"
)

// generateRules writes a cluster whose bindings ask for security-group rules, in groups
// that others use too and that may be nearly full.
func generateRules(r generate.Random) string {
	settings := r.Sometimes(0.15, "disable-restricted-sg-rules: true, ") + r.Sometimes(0.15, "targetgroupbinding-max-concurrent-reconciles: 1, ")
	items := []string{"{kind: SecurityGroup, name: sg-lb}", "{kind: SecurityGroup, name: sg-probe}", "{kind: SecurityGroup, name: sg-pods}", gatedNamespace(r)}
	branches := r.IntN(6) == 0
	if branches {
		settings += "controllers: [targetgroup, eni]"
		items = append(items, "{apiVersion: vpcresources.k8s.aws/v1beta1, kind: SecurityGroupPolicy, metadata: {name: groups}, "+
			"spec: {podSelector: {matchLabels: {app: app-1}}, securityGroups: {groupIds: [sg-pods]}}}")
	} else {
		settings += r.Sometimes(0.15, "watch-namespace: default, ") + "controllers: targetgroup"
	}
	items = append(items, fmt.Sprintf("{kind: NodeGroup, name: node, count: %d, trunk: %t%s}", 1+r.IntN(3), branches, r.Sometimes(0.3, unusualNodeFields(r, branches))))
	if r.IntN(3) == 0 { // Neither security group of the last choice has the cluster's tag.
		items = append(items, "{kind: NodeGroup, name: edge, count: 1, securityGroups: "+r.Pick("[sg-pods]", "[sg-pods]", "[sg-pods, sg-nodes]", "[sg-pods, sg-probe]")+"}")
	}
	if r.IntN(6) == 0 {
		items = append(items, "{kind: SecurityGroup, name: sg-nodes, tags: {"+v1beta1.ClusterTagPrefix+"other: shared}}")
	}
	for range r.IntN(4) {
		items = append(items, existingRule(r))
	}
	steps := []string{generate.Apply(items...)}
	if r.IntN(4) == 0 {
		steps = append(steps, ruleQuota(r))
	}

	apps := make([]app, 1+r.IntN(3))
	for i := range apps {
		a := newApp(r, fmt.Sprint("app-", i+1))
		a.spec = a.networking()
		if r.IntN(6) == 0 { // Some bindings open that port, and the others' targets fail their checks.
			a.GroupFields = strings.Replace(a.GroupFields, "healthCheck: {", "healthCheck: {port: 9090, ", 1)
		}
		apps[i] = a
		steps = append(steps, a.deploy()...)
	}
	steps = append(steps, "settle")
	for range 2 + r.IntN(7) {
		switch a := &apps[r.IntN(len(apps))]; r.IntN(12) {
		case 0, 1, 2, 3:
			a.spec = r.Sometimes(0.9, a.networking())
			steps = append(steps, generate.Apply(a.binding()))
		case 4:
			steps = append(steps, r.Pick(generate.Apply(existingRule(r)), generate.Apply(existingRule(r)), ruleQuota(r)))
		case 5:
			steps = append(steps, a.disruptZone()...)
		case 6: // A binding as the AWS Load Balancer Controller (upstream) admitted it before 2.14.
			steps = append(steps, generate.Apply(a.binding()), "patch: {kind: TargetGroupBinding, name: "+a.Name+", with: {spec: {targetGroupProtocol: null}}}")
		default:
			steps = append(steps, a.change()...)
		}
		steps = append(steps, r.Pause())
	}
	return generate.Scenario(settings, steps)
}

// unusualNodeFields returns fields of a NodeGroup whose interfaces EC2's filters hide or show only in part.
func unusualNodeFields(r generate.Random, branches bool) string {
	if branches {
		return ", managed: true"
	}
	return r.Pick(", managed: true", ", prefixDelegation: true", ", prefixDelegation: true, labels: {sagemaker.amazonaws.com/compute-type: hyperpod}")
}

// disruptZone replaces the app's pods while EC2 cannot describe the instances of one zone.
func (a app) disruptZone() []string {
	zone := "apply: [{kind: AvailabilityZone, name: us-west-2" + a.Pick("a", "b", "c") + ", disrupted: "
	return []string{zone + "true}]", a.Rollout(), a.Pick("wait: 20s", "wait: 6m"), zone + "false}]"}
}

// networking returns a binding's spec.networking. Its sources and ports are few, so that bindings overlap.
func (a app) networking() string {
	some := func(choose func() string) string {
		all := []string{choose()}
		for len(all) < 3 && a.IntN(3) == 0 {
			all = append(all, choose())
		}
		return "[" + strings.Join(all, ", ") + "]"
	}
	peer := func() string {
		if a.IntN(4) == 0 {
			return "{ipBlock: {cidr: '" + a.Pick("10.0.0.0/16", "10.0.0.0/16", "10.0.3.7/24", "2001:db8::/56") + "'}}"
		}
		return "{securityGroup: {groupID: " + a.Pick("sg-lb", "sg-lb", "sg-lb", "sg-lb", a.Pick("sg-probe", "sg-probe", "sg-none")) + "}}"
	}
	port := func() string {
		named := "{port: " + a.Pick("app", "app", "app", "absent") + "}"
		if a.Instances {
			named = "{port: 30000}"
		}
		return a.Pick("{port: 8080}", "{port: 8080}", "{port: 8080}", "{port: 9090}", "{port: 80}", named, a.Pick("{}", "{port: 8080, protocol: UDP}"))
	}
	return "networking: {ingress: " + some(func() string { return "{from: " + some(peer) + ", ports: " + some(port) + "}" }) + "}, "
}

// existingRule returns a rule of a user, of upstream or of another cluster, or one that an earlier controller has left.
func existingRule(r generate.Random) string {
	const owners = v1beta1.RuleLabel + "," + v1beta1.RuleOwnersKey + "="
	return fmt.Sprintf("{kind: SecurityGroupRule, group: %s, %s, source: %s, description: %q}", r.Pick("sg-nodes", "sg-nodes", "sg-nodes", "sg-pods"),
		r.Pick("fromPort: 8080", "fromPort: 8080", "fromPort: 8080, toPort: 9090", "fromPort: 443"), r.Pick("sg-lb", "sg-lb", "10.0.0.0/16"),
		r.Pick("by hand", v1beta1.RuleLabel, v1beta1.RuleLabel+",team=web", owners+"other", owners+"other", owners+"other+sim", owners+"sim",
			v1beta1.RuleLabel+","+v1beta1.RuleReleasedKey+"=other"))
}

func ruleQuota(r generate.Random) string {
	return "apply: [{kind: Quota, name: rules-per-group, limit: " + r.Pick("1", "2", "3", "4", "60") + "}]"
}
