package neg

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// traceWords pick the trace lines to show when a step about one of these kinds fails.
var traceWords = []string{"compute", "failed"}

// A NEG is a zonal network endpoint group of Google Cloud.
type NEG struct {
	Name        string            `json:"name" jsonschema:"required"`
	Zone        string            `json:"zone,omitempty" jsonschema_description:"Default: one each in us-west1-a, b and c."`
	Description string            `json:"description,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Describe implements [record.Describer].
func (r *NEG) Describe() string { return "NEG " + r.Name + " in " + r.Zone }

var negKind = world.NewKind(listNEGs, world.KindSpec[NEG]{
	Put: putNEG, NoPatch: true, Delete: deleteNEG, Validate: validateNEG,
	// A name can stand for one NEG in each zone, so putNEG does the merging.
	Present:  func(*world.World, string) *NEG { return &NEG{} },
	Revision: revision,
	Traits:   world.Traits{TraceWords: traceWords},
})

func revision(w *world.World) int64 { return w.Compute.Revision() + w.HolderRevision() }

func listNEGs(w *world.World) []*NEG {
	return world.Map(w.Compute.NEGs(), func(n compute.NEG) *NEG {
		return &NEG{Name: n.Name, Zone: n.Zone, Description: n.Description, Annotations: n.Annotations}
	})
}

// putNEG creates a NEG in each of the record's zones. Of an existing NEG it changes only the fields that the record sets.
func putNEG(w world.Edit, r *NEG) error {
	zones := record.ComputeZones()
	if r.Zone != "" {
		zones = []string{r.Zone}
	}
	for _, zone := range zones {
		key := compute.Key{Zone: zone, Name: r.Name}
		w.NoteNEGLoss(key)
		n, _ := w.Compute.NEG(key)
		n.Key = key
		n.Description = cmp.Or(r.Description, n.Description)
		if n.Annotations == nil {
			n.Annotations = r.Annotations
		} else {
			maps.Copy(n.Annotations, r.Annotations)
		}
		if err := w.Compute.PutNEG(n); err != nil {
			return err
		}
	}
	return nil
}

func deleteNEG(w world.Edit, r *NEG) error {
	key := compute.Key{Zone: r.Zone, Name: r.Name}
	w.NoteNEGLoss(key)
	w.Compute.RemoveNEG(key)
	return nil
}

// A NetworkEndpoint is an endpoint attached to a NEG.
type NetworkEndpoint struct {
	NEG    string     `json:"neg" jsonschema:"required" jsonschema_description:"The NEG's name."`
	Zone   string     `json:"zone,omitempty" jsonschema_description:"Default us-west1-a."`
	IP     netip.Addr `json:"ip" jsonschema:"required"`
	Port   uint16     `json:"port,omitempty" jsonschema:"minimum=1,maximum=65535" jsonschema_description:"Default 80."`
	Health string     `json:"health,omitempty" jsonschema:"readOnly=true,enum=HEALTHY,enum=UNHEALTHY,enum=DRAINING,enum=UNKNOWN" jsonschema_description:"Absent while no backend service shows any."`
	record.PodHolder
}

// Describe implements [record.Describer].
func (r *NetworkEndpoint) Describe() string {
	return fmt.Sprintf("NetworkEndpoint %s of %s in %s%s", netip.AddrPortFrom(r.IP, r.Port), r.NEG, r.Zone, r.PodSuffix())
}

var endpointKind = world.NewKind(listEndpoints, world.KindSpec[NetworkEndpoint]{
	Put:     func(w world.Edit, r *NetworkEndpoint) error { return w.Compute.PutEndpoint(locate(r)) },
	NoPatch: true, Delete: deleteEndpoint, Validate: validateEndpoint, Revision: revision,
	Traits: world.Traits{TraceWords: traceWords},
})

func listEndpoints(w *world.World) (all []*NetworkEndpoint) {
	for _, n := range w.Compute.NEGs() {
		for _, e := range w.Compute.Endpoints(n.Key) {
			all = append(all, endpointRecord(w, n.Key, e))
		}
	}
	return all
}

// endpointRecord shows the best health that any backend service reports.
func endpointRecord(w *world.World, neg compute.Key, e compute.Endpoint) *NetworkEndpoint {
	r := &NetworkEndpoint{NEG: neg.Name, Zone: neg.Zone, IP: e.Address.Addr(), Port: e.Address.Port()}
	for _, h := range e.Healths {
		if r.Health != string(compute.Healthy) {
			r.Health = string(h.State)
		}
	}
	r.PodHolder = record.HeldBy(w.Cluster.Holder(r.IP, int32(r.Port)))
	return r
}

func locate(r *NetworkEndpoint) (compute.Key, netip.AddrPort) {
	return compute.Key{Zone: cmp.Or(r.Zone, record.ComputeZones()[0]), Name: r.NEG}, netip.AddrPortFrom(r.IP, cmp.Or(r.Port, 80))
}

func deleteEndpoint(w world.Edit, r *NetworkEndpoint) error {
	w.Compute.RemoveEndpoint(locate(r))
	return nil
}

// Checks is who checks the health of a backend service's endpoints.
type Checks string

// EnvoyChecks do not show in a NEG's list of endpoints. The default, centralized ones, do.
const EnvoyChecks Checks = "envoy"

// A BackendService sends requests to NEGs, checks their health, and blocks their deletion.
type BackendService struct {
	Name             string          `json:"name" jsonschema:"required"`
	NEGs             []string        `json:"negs,omitempty" jsonschema_description:"Names, each of which stands for that NEG in every zone."`
	Zones            []string        `json:"zones,omitempty" jsonschema_description:"The only zones whose NEGs it uses. Default: all."`
	DrainingTimeout  record.Duration `json:"drainingTimeout,omitempty" jsonschema_description:"How long a detach lasts. Default 0s."`
	PropagationDelay record.Duration `json:"propagationDelay,omitempty" jsonschema_description:"How long a detached endpoint still gets new requests. Default 0s."`
	Checks           Checks          `json:"checks,omitempty" jsonschema:"enum=centralized,enum=envoy" jsonschema_description:"Envoy's checks show no health. Default centralized."`
	FirstCheck       record.Duration `json:"firstCheck,omitempty" jsonschema_description:"From an endpoint's attachment to its first check. Default: 1s to 10s, by the seed."`
}

var backendServiceKind = world.NewKind(listBackendServices, world.KindSpec[BackendService]{
	Put: putBackendService, Delete: deleteBackendService, Validate: validateBackendService,
	Traits: world.Traits{IsBackendGroup: true, TraceWords: traceWords},
})

func listBackendServices(w *world.World) []*BackendService {
	return world.Map(w.Compute.BackendServices(), func(s compute.BackendService) *BackendService {
		return &BackendService{
			Name: s.Name, NEGs: s.NEGs, Zones: s.Zones, Checks: Checks(s.Checks), FirstCheck: record.Duration(s.FirstCheck),
			DrainingTimeout: record.Duration(s.DrainingTimeout), PropagationDelay: record.Duration(s.PropagationDelay),
		}
	})
}

func putBackendService(w world.Edit, r *BackendService) error {
	return w.Compute.PutBackendService(compute.BackendService{
		Name: r.Name, NEGs: r.NEGs, DrainingTimeout: time.Duration(r.DrainingTimeout), Checks: compute.Checks(r.Checks), FirstCheck: time.Duration(r.FirstCheck),
		PropagationDelay: time.Duration(r.PropagationDelay), Zones: r.Zones,
	})
}

func deleteBackendService(w world.Edit, r *BackendService) error {
	w.Compute.RemoveBackendService(r.Name)
	return nil
}

// A ZoneFailure is what fails in a zone.
type ZoneFailure string

// The ways in which a zone can fail.
const (
	FailingNone       ZoneFailure = "none"
	FailingCalls      ZoneFailure = "calls"
	FailingOperations ZoneFailure = "operations"
)

// A ComputeZone is a zone of Google Cloud.
type ComputeZone struct {
	Name    string      `json:"name" jsonschema:"required"`
	Failing ZoneFailure `json:"failing,omitempty" jsonschema:"enum=none,enum=calls,enum=operations" jsonschema_description:"Every call is refused, or every write is accepted and then fails. Default none."`
}

var zoneKind = world.NewKind(listZones, world.KindSpec[ComputeZone]{
	Put:      putZone,
	Validate: func(_ *ComputeZone, n *document.Node) error { return checkZone(n.Get("name")) },
})

func listZones(w *world.World) []*ComputeZone {
	return world.Map(slices.Sorted(slices.Values(w.Compute.Zones)), func(zone string) *ComputeZone {
		return &ComputeZone{Name: zone, Failing: cmp.Or(ZoneFailure(w.Compute.ZoneFailure(zone)), FailingNone)}
	})
}

func putZone(w world.Edit, r *ComputeZone) error {
	if !slices.Contains(w.Compute.Zones, r.Name) {
		w.Compute.Zones = append(w.Compute.Zones, r.Name)
	}
	w.Compute.SetZoneFailure(r.Name, map[ZoneFailure]compute.ZoneFailure{
		FailingCalls: compute.ZoneRefusesCalls, FailingOperations: compute.ZoneFailsOperations,
	}[r.Failing])
	return nil
}

// ComputeProject holds the quotas and the timing of the Google Cloud project.
type ComputeProject struct {
	NEGQuota        *int             `json:"negQuota,omitempty" jsonschema:"minimum=0" jsonschema_description:"Zonal NEGs in one region."`
	EndpointsPerNEG *int             `json:"endpointsPerNEG,omitempty" jsonschema:"minimum=0"`
	Subnets         []netip.Prefix   `json:"subnets,omitempty" jsonschema_description:"Blocks of the VPC network, whose addresses are refused as hybrid endpoints."`
	OperationTime   *record.Duration `json:"operationTime,omitempty" jsonschema_description:"How long every operation takes. Default: 1s to 10s, by the seed."`
	LateRefusal     bool             `json:"lateRefusal,omitempty" jsonschema_description:"The deletion of a NEG in use is accepted, and fails in its operation."`
}

// Describe implements [record.Describer].
func (r *ComputeProject) Describe() string { return "ComputeProject " + record.Project }

var projectKind = world.NewSingleton(getProject, world.KindSpec[ComputeProject]{Put: putProject})

func getProject(w *world.World) *ComputeProject {
	f := w.Compute
	r := &ComputeProject{
		NEGQuota: new(f.Quotas.NEGsPerRegion), EndpointsPerNEG: new(f.Quotas.EndpointsPerNEG), Subnets: slices.Clone(f.Subnets), LateRefusal: f.LateRefusal,
	}
	if span := f.Timing.Operation; span.Min == span.Max {
		r.OperationTime = new(record.Duration(span.Min))
	}
	return r
}

func putProject(w world.Edit, r *ComputeProject) error {
	f := w.Compute
	standard := compute.New(w.Kernel, compute.Everywhere{})
	f.Quotas.NEGsPerRegion = ptr.Deref(r.NEGQuota, standard.Quotas.NEGsPerRegion)
	f.Quotas.EndpointsPerNEG = ptr.Deref(r.EndpointsPerNEG, standard.Quotas.EndpointsPerNEG)
	f.Subnets = r.Subnets
	f.LateRefusal = r.LateRefusal
	f.Timing.Operation = standard.Timing.Operation
	if r.OperationTime != nil {
		f.Timing.Operation = sim.Range{Min: time.Duration(*r.OperationTime), Max: time.Duration(*r.OperationTime)}
	}
	w.NoteProjectChange()
	return nil
}
