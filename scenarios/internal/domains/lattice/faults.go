package lattice

import (
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/internal/faults"
)

// changeChosen decides at random whether to inject an outside change with insertChange.
func changeChosen(in *faults.Injector) bool {
	return in.WritesTo("lattice") && in.Chance(0.7)
}

// insertChange deletes or tags something in Lattice.
func insertChange(in *faults.Injector) {
	if in.Wrote("lattice:CreateAccessLogSubscription", "lattice:CreateServiceNetworkVpcAssociation") && in.Chance(0.4) {
		in.Insert(editable.Stepf("delete: {kind: %s}", in.Pick("AccessLogSubscription", "LatticeVPCAssociation")))
		return
	}
	if networks := in.Records("ServiceNetwork"); len(networks) > 0 && in.Chance(0.2) {
		name := networks[in.IntN(len(networks))].TextAt("name")
		in.InsertAfter(in.Insert(editable.Stepf("delete: {kind: ServiceNetwork, name: %q}", name)), editable.Stepf("apply: [{kind: ServiceNetwork, name: %q}]", name))
		return
	}
	in.Insert(editable.Stepf("%s", in.Pick(
		"delete: {kind: LatticeService}", "delete: {kind: LatticeListener}", "delete: {kind: LatticeRule, where: {priority: 1}}",
		"delete: {kind: LatticeTarget}", "delete: {kind: LatticeTargetGroup, where: {service: null}}", "delete: {kind: DNSEndpoint}",
		"patch: {kind: LatticeService, with: {tags: {cost-centre: theirs}}}",
	)))
}

func errorCode(in *faults.Injector) string {
	if in.Chance(0.5) {
		return in.Pick("AccessDeniedException", "ConflictException", "ServiceQuotaExceededException")
	}
	return faults.CommonErrorCode(in)
}
