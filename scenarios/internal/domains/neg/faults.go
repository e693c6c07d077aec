package neg

import (
	"cmp"
	"regexp"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// changeChosen decides at random whether to inject a change to Compute, more often if the scenario has no load balancer on AWS.
func changeChosen(in *faults.Injector) bool {
	onlyNEGs := len(in.Records("TargetGroup")) == 0 && !in.WritesTo("lattice")
	return in.WritesTo("compute") && (in.Chance(0.4) || onlyNEGs && in.Chance(0.8))
}

// insertChange adds steps that change NEGs, their endpoints, backend services or Services, or make a whole zone fail.
func insertChange(in *faults.Injector) {
	zone := in.Pick(record.ComputeZones()...)
	switch in.IntN(9) {
	case 0, 1, 2:
		const state = "apply: [{kind: ComputeZone, name: %s, failing: %s}]"
		point := in.Insert(editable.Stepf(state, zone, in.Pick(string(FailingCalls), string(FailingOperations))))
		if in.Chance(0.8) {
			in.InsertAfter(point, editable.Stepf(state, zone, FailingNone))
		}
	case 3:
		in.Insert(editable.Stepf("delete: {kind: NEG%s}", in.Pick("", ", where: {zone: "+zone+"}")))
	case 4:
		in.InsertDrift(editable.Stepf("delete: {kind: NetworkEndpoint%s}", in.Pick("", ", where: {zone: "+zone+"}", ", where: {health: HEALTHY}")))
	case 5:
		// A pod may later be given the first of the two addresses.
		in.InsertDrift(editable.Stepf("apply: [{kind: NetworkEndpoint, neg: %s, zone: %s, ip: %s, port: 8080}]", negName(in), zone, in.Pick("10.0.0.6", "10.0.200.1")))
	case 6:
		// The owner is part of the name, so no NEG changes owners. Compute has no conditional writes,
		// so no controller could avoid deleting a NEG whose owner had changed since its last read.
		cluster := in.Pick(record.ClusterID, "another")
		in.Insert(editable.Stepf(`apply: [{kind: NEG, name: left-%s, zone: %s, description: '{"cluster-uid":%[1]q,"namespace":"default","service-name":"gone","port":"80"}'}]`, cluster, zone))
	case 7:
		in.InsertAfter(in.Insert(editable.Stepf("apply: [{kind: BackendService, name: passing, negs: [%s], drainingTimeout: %s}]", negName(in), in.Pick("0s", "45s"))),
			editable.Stepf("delete: {kind: BackendService, name: passing}"))
	default:
		if services := negServices(in); len(services) > 0 {
			in.Insert(editable.Stepf("delete: {kind: Service, name: %q}", services[in.IntN(len(services))].TextAt("metadata", "name")))
		}
	}
}

func negServices(in *faults.Injector) []*document.Node {
	return in.Applied(func(item *document.Node) bool {
		return item.TextAt("kind") == "Service" && item.Get("metadata", "annotations", hybridneg.ConfigAnnotation) != nil
	})
}

// negName returns a name that one of the scenario's NEGs is likely to have.
func negName(in *faults.Injector) string {
	var names []string
	for _, s := range negServices(in) {
		names = append(names, record.GeneratedNEG(record.ClusterID, cmp.Or(s.TextAt("metadata", "namespace"), "default"), s.TextAt("metadata", "name"), 80))
		for _, custom := range customName.FindAllStringSubmatch(s.TextAt("metadata", "annotations", hybridneg.ConfigAnnotation), -1) {
			names = append(names, custom[1])
		}
	}
	if len(names) == 0 {
		return "absent"
	}
	return in.Pick(names...)
}

var customName = regexp.MustCompile(`"name"\s*:\s*"([a-z][-a-z0-9]*)"`)

func errorCode(in *faults.Injector) string { return in.Pick("", "", "forbidden", "internalError") }
