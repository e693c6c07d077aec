package eni

import (
	"github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// changeChosen decides at random whether to inject an outside change with insertChange.
func changeChosen(in *faults.Injector) bool {
	// With target groups, the writes to EC2 are more likely to be for those groups' security-group rules.
	return len(in.Records("TargetGroup")) == 0 && in.WritesTo("ec2") && in.Chance(0.7)
}

// insertChange deletes a node's objects or interfaces, or leaves an interface behind as its CNI might.
func insertChange(in *faults.Injector) {
	node := in.RandomNode()
	switch in.IntN(7) {
	case 0:
		in.Insert(editable.Stepf("delete: {kind: CNINode, name: %s}", node))
	case 1:
		in.Insert(editable.Stepf("delete: {kind: Node, name: %s}", node))
	case 2:
		in.Insert(editable.Stepf("delete: {kind: NetworkInterface, where: {node: %s, type: %s}}", node, in.Pick("branch", "branch", "trunk")))
	case 3:
		in.Insert(editable.Stepf("delete: {kind: NetworkInterface, where: {status: available}}"))
	case 4: // Its CNI was not given the cluster's name.
		in.Insert(editable.Stepf("apply: [{kind: NetworkInterface, name: eni-untagged-%s, tags: {%q: %s, %s: %[1]s}}]", node, vpcresources.OwnerTag, vpcresources.OwnerCNI, vpcresources.InstanceTag))
	default:
		// The cluster is part of the id, so no interface changes owners. EC2 has no conditional delete,
		// so no controller could avoid deleting an interface whose tags had changed within a read's lag.
		n := in.IntN(3)
		cluster := in.Pick(record.ClusterName, "another")
		in.Insert(editable.Stepf("apply: [{kind: NetworkInterface, name: eni-left-%s-%s-%d, tags: {%q: %s, %s: %s, %s: %s}}]", cluster, node, n,
			vpcresources.OwnerTag, vpcresources.OwnerCNI, vpcresources.ClusterTag, cluster, vpcresources.InstanceTag, node))
	}
}

func errorCode(in *faults.Injector) string {
	if in.Chance(0.5) {
		return in.Pick("Unavailable", "UnauthorizedOperation")
	}
	return ""
}
