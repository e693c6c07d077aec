package havoc

import (
	"cmp"
	"regexp"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/draft"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// outsideComputeChange disturbs NEGs, their endpoints, their users or a whole zone.
func (w *weaver) outsideComputeChange() {
	zone := w.pick(record.ComputeZones()...)
	switch w.rand.IntN(9) {
	case 0, 1, 2:
		const state = "apply: [{kind: ComputeZone, name: %s, failing: %s}]"
		point := w.place(draft.Stepf(state, zone, w.pick(string(record.FailingCalls), string(record.FailingOperations))))
		if w.chance(0.8) {
			w.follow(point, draft.Stepf(state, zone, record.FailingNone))
		}
	case 3:
		w.place(draft.Stepf("delete: {kind: NEG%s}", w.pick("", ", where: {zone: "+zone+"}")))
	case 4:
		w.placeDrift(draft.Stepf("delete: {kind: NetworkEndpoint%s}", w.pick("", ", where: {zone: "+zone+"}", ", where: {health: HEALTHY}")))
	case 5:
		// The first is an address that a pod may come to have.
		w.placeDrift(draft.Stepf("apply: [{kind: NetworkEndpoint, neg: %s, zone: %s, ip: %s, port: 8080}]", w.negName(), zone, w.pick("10.0.0.6", "10.0.200.1")))
	case 6:
		// A name keeps its owner: Compute has no conditional writes, so nobody could spare a NEG that changes hands unseen.
		cluster := w.pick(record.ClusterID, "another")
		w.place(draft.Stepf(`apply: [{kind: NEG, name: left-%s, zone: %s, description: '{"cluster-uid":%[1]q,"namespace":"default","service-name":"gone","port":"80"}'}]`, cluster, zone))
	case 7:
		w.follow(w.place(draft.Stepf("apply: [{kind: BackendService, name: passing, negs: [%s], drainingTimeout: %s}]", w.negName(), w.pick("0s", "45s"))),
			draft.Stepf("delete: {kind: BackendService, name: passing}"))
	default:
		if services := w.negServices(); len(services) > 0 {
			w.place(draft.Stepf("delete: {kind: Service, name: %q}", services[w.rand.IntN(len(services))].TextAt("metadata", "name")))
		}
	}
}

// placeDrift often puts a change last, where no later action makes the controller look.
func (w *weaver) placeDrift(step draft.Step) {
	if w.chance(0.5) {
		w.follow(len(w.base), step)
	} else {
		w.place(step)
	}
}

func (w *weaver) negServices() []*document.Node {
	return applied(w.base, func(item *document.Node) bool {
		return item.TextAt("kind") == "Service" && item.Get("metadata", "annotations", hybridneg.ConfigAnnotation) != nil
	})
}

// negName returns a name that one of the scenario's NEGs is likely to have.
func (w *weaver) negName() string {
	var names []string
	for _, s := range w.negServices() {
		names = append(names, record.GeneratedNEG(record.ClusterID, cmp.Or(s.TextAt("metadata", "namespace"), "default"), s.TextAt("metadata", "name"), 80))
		for _, custom := range customName.FindAllStringSubmatch(s.TextAt("metadata", "annotations", hybridneg.ConfigAnnotation), -1) {
			names = append(names, custom[1])
		}
	}
	if len(names) == 0 {
		return "absent"
	}
	return w.pick(names...)
}

var customName = regexp.MustCompile(`"name"\s*:\s*"([a-z][-a-z0-9]*)"`)
