package lattice

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A LatticeTargetGroup is a target group of VPC Lattice.
type LatticeTargetGroup struct {
	Name            string            `json:"name" jsonschema:"required"`
	Protocol        string            `json:"protocol,omitempty" jsonschema:"enum=HTTP,enum=HTTPS,enum=TCP" jsonschema_description:"Default HTTP."`
	ProtocolVersion string            `json:"protocolVersion,omitempty" jsonschema:"enum=HTTP1,enum=HTTP2,enum=GRPC" jsonschema_description:"Default HTTP1; TCP has none."`
	Port            int32             `json:"port,omitempty" jsonschema:"minimum=1,maximum=65535" jsonschema_description:"Default 80."`
	Tags            map[string]string `json:"tags,omitempty"`
	Status          string            `json:"status,omitempty" jsonschema:"readOnly=true,enum=ACTIVE,enum=CREATE_IN_PROGRESS,enum=CREATE_FAILED,enum=DELETE_IN_PROGRESS,enum=DELETE_FAILED"`
	Service         string            `json:"service,omitempty" jsonschema:"readOnly=true" jsonschema_description:"The Lattice service that uses it."`
	CheckPath       string            `json:"checkPath,omitempty" jsonschema:"readOnly=true" jsonschema_description:"The path of its health check, unless that is off."`
}

var groupKind = resourceKind(listGroups, world.KindSpec[LatticeTargetGroup]{Put: putGroup, Traits: world.Traits{IsBackendGroup: true}})

func listGroups(w *world.World) (all []resource[LatticeTargetGroup]) {
	for _, g := range w.Lattice.TargetGroups() {
		all = append(all, resource[LatticeTargetGroup]{groupRecord(w, g), func() error { return w.Lattice.RemoveTargetGroup(g) }})
	}
	return all
}

func groupRecord(w *world.World, g lattice.TargetGroup) *LatticeTargetGroup {
	r := &LatticeTargetGroup{
		Name: *g.Name, Protocol: string(g.Config.Protocol), ProtocolVersion: string(g.Config.ProtocolVersion), Port: *g.Config.Port,
		Tags: w.Lattice.Tags(*g.Arn), Status: string(g.Status),
	}
	for _, s := range w.Lattice.Services() {
		if slices.Contains(g.ServiceArns, *s.Arn) {
			r.Service = *s.Name
		}
	}
	if check := g.Config.HealthCheck; *check.Enabled {
		r.CheckPath = *check.Path
	}
	return r
}

func putGroup(w world.Edit, r *LatticeTargetGroup) error {
	return w.Lattice.PutTargetGroup(r.Name, types.TargetGroupConfig{
		VpcIdentifier: new(record.ClusterVPC), Port: new(cmp.Or(r.Port, 80)),
		Protocol: types.TargetGroupProtocol(cmp.Or(r.Protocol, "HTTP")), ProtocolVersion: types.TargetGroupProtocolVersion(r.ProtocolVersion),
	}, r.Tags)
}

// A LatticeTarget is a target registered in a Lattice target group.
type LatticeTarget struct {
	Group string `json:"group" jsonschema_description:"The target group's name."`
	ID    string `json:"id"`
	Port  int32  `json:"port"`
	State string `json:"state" jsonschema:"enum=INITIAL,enum=HEALTHY,enum=UNHEALTHY,enum=UNUSED,enum=UNAVAILABLE,enum=DRAINING"`
	record.PodHolder
}

// Describe implements [record.Describer].
func (r *LatticeTarget) Describe() string {
	return fmt.Sprintf("LatticeTarget %s in %s%s", net.JoinHostPort(r.ID, fmt.Sprint(r.Port)), r.Group, r.PodSuffix())
}

var targetKind = resourceKind(listTargets, world.KindSpec[LatticeTarget]{
	Revision: func(w *world.World) int64 { return w.Lattice.Revision() + w.HolderRevision() },
	Traits:   world.Traits{HasBackendGroup: true},
})

func listTargets(w *world.World) (all []resource[LatticeTarget]) {
	for _, g := range w.Lattice.TargetGroups() {
		for _, t := range w.Lattice.Targets(g) {
			r := &LatticeTarget{Group: *g.Name, ID: t.Address.Addr().String(), Port: int32(t.Address.Port()), State: string(t.Status)}
			r.PodHolder = record.HeldBy(w.Cluster.Holder(t.Address.Addr(), r.Port))
			all = append(all, removable(r, func() { w.Lattice.RemoveTarget(g, t.Address) }))
		}
	}
	return all
}

// LatticeTiming is how long Lattice takes to register, check and deregister targets.
type LatticeTiming struct {
	RegistrationDelay record.Duration  `json:"registrationDelay,omitempty" jsonschema_description:"Before a new target's checks begin. Default 0s."`
	PropagationDelay  record.Duration  `json:"propagationDelay,omitempty" jsonschema_description:"How long a deregistered target still gets new requests. Default 0s."`
	FirstCheck        *record.Duration `json:"firstCheck,omitempty" jsonschema_description:"From the end of registration to the first check. Default: within one interval, by the seed."`
}

var timingKind = world.NewSingleton(getTiming, world.KindSpec[LatticeTiming]{Put: putTiming})

func getTiming(w *world.World) *LatticeTiming {
	t := w.Lattice.Timing
	return &LatticeTiming{
		RegistrationDelay: record.Duration(t.Registration), PropagationDelay: record.Duration(t.Propagation), FirstCheck: record.OptionalDuration[record.Duration](t.FirstCheck),
	}
}

func putTiming(w world.Edit, r *LatticeTiming) error {
	t := &w.Lattice.Timing
	t.Registration = time.Duration(r.RegistrationDelay)
	t.Propagation = time.Duration(r.PropagationDelay)
	t.FirstCheck = record.OptionalDuration[time.Duration](r.FirstCheck)
	return nil
}
