package compute

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/sim"
)

// A request is what all calls have in common. It is read from the caller's
// message before it is sent, so it shares no memory with that message.
type request struct {
	op      cloud.Operation
	project string
	// key is empty for a request that is not zonal. Its name is that of a NEG, an operation, or nothing.
	key Key
	// badInput is what is wrong with the message itself, whatever the state of the project.
	badInput *refusal
}

func (r request) zonal() bool {
	return r.op != port.AggregatedList && r.op != port.ListBackendServices && r.op != listZones
}

// call sends a request, which serve sees only if the service admits it.
func call[Out any](f *Fake, r request, serve func() (*Out, *refusal)) (*Out, error) {
	_, name := r.op.Split()
	op := sim.Op{API: api, Name: name, Write: r.op.Writes(), Subject: strings.Trim(r.key.String(), "/"), Resource: f.groupOf(r)}
	return sim.Call(f.kernel, op, func() (*Out, error) {
		if refused := f.admit(r); refused != nil {
			return nil, refused.reply()
		}
		out, refused := serve()
		if refused != nil {
			return nil, refused.reply()
		}
		return out, nil
	})
}

// groupOf names the NEG that a request is about. For GetOperation, it is the operation's NEG.
func (f *Fake) groupOf(r request) string {
	if o := f.operations.byName[r.key.Name]; o != nil && r.op == port.GetOperation {
		return o.Key.Name
	}
	return r.key.Name
}

func (f *Fake) admit(r request) *refusal {
	zone := r.key.Zone
	switch {
	case r.project != f.Project:
		return forbidden.because("The caller has no permission on the project '%s'; the fake's is '%s'", r.project, f.Project)
	case r.zonal() && !f.hasZone(zone):
		return unknownZone(zone)
	case f.failures[zone] == ZoneRefusesCalls:
		return unavailable(zone)
	case f.rates.count(f.kernel.Now(), r) > f.Quotas.RequestsPerMinute:
		return rateLimitExceeded.because("Rate Limit Exceeded")
	default:
		return r.badInput
	}
}

// rates counts the requests of the present clock minute.
type rates struct {
	minute time.Time
	counts map[rateGroup]int
}

// A rateGroup is the operations that share a rate limit in a region. op is the operation that they are all counted under.
type rateGroup struct {
	region string
	op     cloud.Operation
}

// count adds a request, and returns how many its group has had.
func (rs *rates) count(now time.Time, r request) int {
	if minute := now.Truncate(time.Minute); rs.counts == nil || !minute.Equal(rs.minute) {
		*rs = rates{minute: minute, counts: map[rateGroup]int{}}
	}
	g := rateGroup{regionOf(r.key.Zone), r.op}
	switch r.op {
	case port.DetachNetworkEndpoints:
		g.op = port.AttachNetworkEndpoints
	case port.Delete:
		g.op = port.Insert
	case port.ListOperations:
		g.op = port.GetOperation
	case port.AggregatedList, port.ListBackendServices, list, listZones:
		g.op = port.Get
	}
	rs.counts[g]++
	return rs.counts[g]
}

// onlyFields refuses a message in which any field but these is set.
func onlyFields(m proto.Message, modelled ...protoreflect.Name) *refusal {
	message := m.ProtoReflect()
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); !slices.Contains(modelled, field.Name()) && message.Has(field) {
			return notModelled.because("%s of a %s", field.JSONName(), message.Descriptor().Name())
		}
	}
	return nil
}
