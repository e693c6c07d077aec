package lattice

import (
	"fmt"
	"slices"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/scenarios/internal/generate"
)

// withPolicies inserts the creation, change and deletion of ServiceNetworks, VpcAssociationPolicies and AccessLogPolicies into some scenarios.
func (g routeGenerator) withPolicies(steps []string) []string {
	if g.IntN(5) >= 2 {
		return steps
	}
	const prologue = 3 // Up to the Gateways.
	var opening []string
	switch g.IntN(4) {
	case 0: // The networks and the associations stay managed by another tool.
	case 1:
		opening = []string{"delete: {kind: LatticeVPCAssociation}"}
	default:
		opening = []string{"delete: {kind: ServiceNetwork}", generate.Apply(g.network("mesh"), g.network("edge"))}
	}
	opening = append(opening, generate.Apply(g.vpcPolicy("one"), g.logPolicy("one"), g.logPolicy("two")))
	steps = slices.Insert(steps, prologue, opening...)
	at := prologue + len(opening)
	for range 2 + g.IntN(6) {
		at += g.IntN(min(len(steps)-at, 4) + 1)
		change := append(g.policyChange(), g.Pause())
		steps = slices.Insert(steps, at, change...)
		at += len(change)
	}
	return steps
}

func (g routeGenerator) policyMetadata(name string) string {
	return fmt.Sprintf("metadata: {name: %s, annotations: {%s}}", name, g.Sometimes(0.3, appnet.Tags+": '"+g.Pick("team=a", "team=b,tier=1")+"'"))
}

func (g routeGenerator) network(name string) string {
	return fmt.Sprintf("{%s, kind: ServiceNetwork, %s}", appnetAPI, g.policyMetadata(name))
}

func policyTarget(kind, name string) string {
	return fmt.Sprintf("targetRef: {group: gateway.networking.k8s.io, kind: %s, name: %s}", kind, name)
}

func (g routeGenerator) vpcPolicy(name string) string {
	return fmt.Sprintf("{%s, kind: VpcAssociationPolicy, %s, spec: {%s%s}}", appnetAPI, g.policyMetadata(name),
		policyTarget("Gateway", g.Pick("mesh", "mesh", "mesh", "edge", g.Pick("edge", "theirs"))),
		g.Pick("", ", associateWithVpc: false", ", securityGroupIds: [sg-0000000a]", ", securityGroupIds: [sg-0000000b, sg-0000000a]", ", securityGroupIds: [sg-0000000c]"))
}

func (g routeGenerator) logDestination() string {
	return g.Pick("arn:aws:s3:::access-logs", "arn:aws:s3:::audit-logs", "arn:aws:logs:us-west-2:111122223333:log-group:access",
		"arn:aws:firehose:us-west-2:111122223333:deliverystream/access")
}

func (g routeGenerator) logPolicy(name string) string {
	r := g.routes[g.IntN(len(g.routes))]
	target := g.Pick(policyTarget("Gateway", "mesh"), policyTarget("Gateway", "edge"), policyTarget(r.kind, r.name), policyTarget(r.kind, r.name))
	return fmt.Sprintf("{%s, kind: AccessLogPolicy, %s, spec: {%s, destinationArn: %q}}", appnetAPI, g.policyMetadata(name), target, g.logDestination())
}

func (g routeGenerator) policyChange() []string {
	name := g.Pick("one", "one", "two")
	network := g.Pick("mesh", "edge", "spare")
	// A deletion that finds nothing fails, so the object is applied first.
	remove := func(object, selector string) []string {
		return []string{generate.Apply(object), g.Pick("wait: 10ms", "wait: 1s", "settle"), "delete: {" + selector + "}"}
	}
	switch g.IntN(10) {
	case 0, 1, 2:
		return []string{generate.Apply(g.vpcPolicy(name))}
	case 3, 4, 5:
		return []string{generate.Apply(g.logPolicy(name))}
	case 6:
		return remove(g.vpcPolicy(name), "kind: VpcAssociationPolicy, name: "+name)
	case 7:
		return remove(g.logPolicy(name), "kind: AccessLogPolicy, name: "+name)
	case 8:
		return remove(g.network(network), appnetAPI+", kind: ServiceNetwork, name: "+network)
	default:
		return []string{"apply: [{kind: ServiceNetwork, name: mesh}, {kind: AccessLogSubscription, network: mesh, destination: '" + g.logDestination() + "'}]"}
	}
}
