package targetgroup

import (
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	ec2port "github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// outsideChanges are the faults in which a person or another tool edits what the controller manages.
var outsideChanges = []faults.Change{
	{Position: 1, Insert: changeRules, Chosen: func(in *faults.Injector) bool {
		return in.Wrote(string(ec2port.AuthorizeIngress)) && in.Chance(0.5)
	}},
	{Position: 1, Insert: deleteTargetsConfigMap, Chosen: func(in *faults.Injector) bool {
		return len(multiClusterBindings(in)) > 0 && in.Chance(0.2)
	}},
	{Position: 5, Insert: changeGroup, Chosen: func(in *faults.Injector) bool {
		return len(in.Records("TargetGroup")) > 0 && !in.Chance(0.2)
	}},
}

// deleteTargetsConfigMap deletes the list of a multi-cluster binding's own targets.
func deleteTargetsConfigMap(in *faults.Injector) {
	bindings := multiClusterBindings(in)
	name := bindings[in.IntN(len(bindings))].TextAt("metadata", "name")
	in.Insert(editable.Stepf("delete: {kind: ConfigMap, name: %q}", v1beta1.TargetsConfigMapFor(name)))
}

// changeRules deletes security-group rules, or rewrites their descriptions to name another cluster as an owner.
func changeRules(in *faults.Injector) {
	const theirs = v1beta1.RuleLabel + "," + v1beta1.RuleOwnersKey + "=another"
	which := "kind: SecurityGroupRule" + in.Pick("", ", where: {group: "+record.NodeSecurityGroup+"}", ", where: {toPort: 8080}")
	if in.Chance(0.7) {
		in.InsertDrift(editable.Stepf("delete: {%s}", which))
	} else {
		in.InsertDrift(editable.Stepf("patch: {%s, with: {description: %q}}", which, theirs+in.Pick("", "+"+record.ClusterName)))
	}
}

// multiClusterBindings lists the multi-cluster bindings that the scenario applies.
func multiClusterBindings(in *faults.Injector) []*document.Node {
	return in.Applied(func(item *document.Node) bool {
		return item.TextAt("kind") == "TargetGroupBinding" && item.TextAt("spec", "multiClusterTargetGroup") == "true" && item.TextAt("metadata", "name") != ""
	})
}

// changeGroup deletes a target group for a while, or deletes or adds targets.
func changeGroup(in *faults.Injector) {
	groups := in.Records("TargetGroup")
	group := groups[in.IntN(len(groups))]
	name := group.TextAt("name")
	switch in.IntN(5) {
	case 0:
		again := editable.Step{Verb: "apply", Arg: &document.Node{Kind: document.List, Items: []*document.Node{group}}}
		in.InsertAfter(in.Insert(editable.Stepf("delete: {kind: TargetGroup, name: %q}", name)), again)
	case 1, 2:
		in.Insert(editable.Stepf("delete: {kind: Target, where: {group: %q%s}}", name, in.Pick("", ", zone: us-west-2a", ", state: healthy")))
	default:
		// A pod may later be given the first of the two addresses.
		id := in.Pick("10.0.0.6", "10.0.200.1")
		if group.TextAt("type") == "instance" {
			id = in.RandomNode()
		} else if group.TextAt("ipAddressType") == "ipv6" {
			id = "2001:db8::ffff"
		}
		in.Insert(editable.Stepf("apply: [{kind: Target, group: %q, id: %q, port: 8080}]", name, id))
	}
}
