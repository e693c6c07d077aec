package targetgroup

import (
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	ec2port "github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/draft"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// changeRulesOrConfigMap edits what bindings own besides their targets.
func changeRulesOrConfigMap(in *faults.Injector) bool {
	switch sharing := multiClusterBindings(in); {
	case in.Wrote(string(ec2port.AuthorizeIngress)) && in.Chance(0.5):
		changeRules(in)
	case len(sharing) > 0 && in.Chance(0.2):
		in.Insert(draft.Stepf("delete: {kind: ConfigMap, name: %q}", v1beta1.TargetsConfigMapFor(sharing[in.IntN(len(sharing))].TextAt("metadata", "name"))))
	default:
		return false
	}
	return true
}

// changeRules deletes rules, or has another cluster join the owners of some.
func changeRules(in *faults.Injector) {
	const theirs = v1beta1.RuleLabel + "," + v1beta1.RuleOwnersKey + "=another"
	which := "kind: SecurityGroupRule" + in.Pick("", ", where: {group: "+record.NodeSecurityGroup+"}", ", where: {toPort: 8080}")
	if in.Chance(0.7) {
		in.InsertDrift(draft.Stepf("delete: {%s}", which))
	} else {
		in.InsertDrift(draft.Stepf("patch: {%s, with: {description: %q}}", which, theirs+in.Pick("", "+"+record.ClusterName)))
	}
}

// multiClusterBindings lists the multi-cluster bindings that the scenario applies.
func multiClusterBindings(in *faults.Injector) []*document.Node {
	return in.Applied(func(item *document.Node) bool {
		return item.TextAt("kind") == "TargetGroupBinding" && item.TextAt("spec", "multiClusterTargetGroup") == "true" && item.TextAt("metadata", "name") != ""
	})
}

// changeGroup deletes a target group for a while, or deletes or adds targets.
func changeGroup(in *faults.Injector) bool {
	groups := in.Records("TargetGroup")
	if len(groups) == 0 || in.Chance(0.2) {
		return false
	}
	group := groups[in.IntN(len(groups))]
	name := group.TextAt("name")
	switch in.IntN(5) {
	case 0:
		again := draft.Step{Verb: "apply", Arg: &document.Node{Kind: document.List, Items: []*document.Node{group}}}
		in.InsertAfter(in.Insert(draft.Stepf("delete: {kind: TargetGroup, name: %q}", name)), again)
	case 1, 2:
		in.Insert(draft.Stepf("delete: {kind: Target, where: {group: %q%s}}", name, in.Pick("", ", zone: us-west-2a", ", state: healthy")))
	default:
		// The first is an address that a pod may come to have.
		id := in.Pick("10.0.0.6", "10.0.200.1")
		if group.TextAt("type") == "instance" {
			id = in.RandomNode()
		} else if group.TextAt("ipAddressType") == "ipv6" {
			id = "2001:db8::ffff"
		}
		in.Insert(draft.Stepf("apply: [{kind: Target, group: %q, id: %q, port: 8080}]", name, id))
	}
	return true
}
