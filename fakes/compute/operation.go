package compute

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"

	port "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/sim"
)

// An operation is a write that has been accepted.
type operation struct {
	Write
	id        uint64
	requestID string
	// targetID is the id of the NEG when the write was accepted, or 0 if there was no such NEG.
	targetID uint64

	done    bool
	doneAt  time.Duration
	failure *refusal
	// draining counts the endpoints whose draining keeps it running.
	draining int
	// unread keeps the simulation from settling until the caller has polled the result, as an undelivered event would.
	unread *sim.Timer
}

// readWithin is how long the simulation waits for the result of a finished operation to be polled.
const readWithin = 10 * time.Second

// An operationStore holds the operations that have not expired.
type operationStore struct {
	byName, byRequest map[string]*operation
	// running is in order of acceptance, and finished in order of their end.
	running, finished []*operation
	perRegion         map[string]int
}

func newOperationStore() operationStore {
	return operationStore{byName: map[string]*operation{}, byRequest: map[string]*operation{}, perRegion: map[string]int{}}
}

// expire forgets the operations that had finished by a time.
func (store *operationStore) expire(by time.Duration) {
	for len(store.finished) > 0 && store.finished[0].doneAt <= by {
		delete(store.byName, store.finished[0].Name)
		delete(store.byRequest, store.finished[0].requestID)
		store.finished[0] = nil
		store.finished = store.finished[1:]
	}
}

// A mutation is what one kind of write does.
type mutation struct {
	// write has the fields that come from the request.
	write Write
	// accept may refuse the request. check may fail the operation, at its end; otherwise apply follows.
	accept, check func() *refusal
	apply         func(*operation)
}

var uuidSyntax = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

// mutate starts an operation, or returns the existing operation if the request id was used before.
func (f *Fake) mutate(r request, requestID string, m mutation) (*computepb.Operation, error) {
	if !uuidSyntax.MatchString(requestID) || strings.Trim(requestID, "0-") == "" {
		r.badInput = badField("requestId", requestID, "Must be a UUID other than zero.")
	}
	return call(f, r, func() (*computepb.Operation, *refusal) {
		store := &f.operations
		region := regionOf(r.key.Zone)
		store.expire(f.now() - f.Timing.Expiry)
		if first := store.byRequest[requestID]; first != nil {
			return f.showOperation(first, f.now()), nil
		}
		if store.perRegion[region] >= f.Quotas.ConcurrentOperations {
			return nil, rateLimitExceeded.because("Rate Limit Exceeded: %d operations are under way in %s", store.perRegion[region], region)
		}
		if refused := m.accept(); refused != nil {
			return nil, refused
		}
		o := &operation{Write: m.write, id: f.nextID(), requestID: requestID}
		o.Operation = r.op
		o.Key = r.key
		o.Name = fmt.Sprint("operation-", o.id)
		o.AcceptedAt = f.now()
		if neg, exists := f.NEG(o.Key); exists {
			o.targetID = neg.ID
		}
		store.byName[o.Name] = o
		store.byRequest[requestID] = o
		store.running = append(store.running, o)
		store.perRegion[region]++
		f.notify(o)
		f.changed("%s: %s (%s) begins", o.Key, o.Name, o.kind())
		f.kernel.Transition(f.kernel.Draw(f.Timing.Operation), sim.Activity{What: o.kind() + " of", Subject: o.Key.String()}, func() { f.perform(o, m) })
		return f.showOperation(o, f.now()), nil
	})
}

func (f *Fake) perform(o *operation, m mutation) {
	o.failure = m.check()
	if f.failures[o.Key.Zone] == ZoneFailsOperations {
		o.failure = unavailable(o.Key.Zone)
	}
	if o.failure == nil {
		o.Stage = Effective
		f.notify(o)
		m.apply(o)
	}
	if o.draining == 0 {
		f.finish(o)
	}
}

func (f *Fake) finish(o *operation) {
	store := &f.operations
	o.done = true
	o.doneAt = f.now()
	store.running = slices.DeleteFunc(store.running, func(other *operation) bool { return other == o })
	store.finished = append(store.finished, o)
	store.perRegion[regionOf(o.Key.Zone)]--
	o.unread = f.kernel.Transition(readWithin, sim.Activity{What: "unread end of", Subject: o.Name}, func() {})
	if o.failure != nil {
		f.changed("%s: %s fails: %s", o.Key, o.Name, o.failure.reason.code())
		return
	}
	f.changed("%s: %s is done", o.Key, o.Name)
}

// kind returns the operation's type, such as "insert" or "attachNetworkEndpoints".
func (o *operation) kind() string {
	_, name := o.Operation.Split()
	return strings.ToLower(name[:1]) + name[1:]
}

// GetOperation shows an operation that has not expired. A stale read shows it as it was, but never misses it.
func (f *Fake) GetOperation(_ context.Context, in *computepb.GetZoneOperationRequest, _ ...gax.CallOption) (*computepb.Operation, error) {
	key := Key{in.GetZone(), in.GetOperation()}
	return call(f, request{op: port.GetOperation, project: in.GetProject(), key: key}, func() (*computepb.Operation, *refusal) {
		f.operations.expire(f.now() - f.Timing.Expiry)
		o := f.operations.byName[key.Name]
		if o == nil || o.Key.Zone != key.Zone {
			return nil, missing(f.operationPath(key.Zone, key.Name))
		}
		if o.done && o.doneAt <= f.readTime() {
			o.unread.Stop()
		}
		return f.showOperation(o, f.readTime()), nil
	})
}

func (f *Fake) operationPath(zone, name string) string {
	return f.path("zones/" + zone + "/operations/" + name)
}

func (f *Fake) showOperation(o *operation, at time.Duration) *computepb.Operation {
	clock := func(t time.Duration) *string { return timestamp(f.kernel.Now().Add(t - f.now())) }
	out := &computepb.Operation{
		Kind: new("compute#operation"), Id: new(o.id), Name: new(o.Name), ClientOperationId: new(o.requestID), OperationType: new(o.kind()),
		Zone: f.zoneLink(o.Key.Zone), TargetLink: new(baseURL + f.groupPath(o.Key)), SelfLink: new(baseURL + f.operationPath(o.Key.Zone, o.Name)),
		InsertTime: clock(o.AcceptedAt), Status: new(computepb.Operation_RUNNING), Progress: new(int32(0)),
	}
	if o.targetID != 0 {
		out.TargetId = new(o.targetID)
	}
	switch {
	case o.done && o.doneAt <= at:
		*out.Status = computepb.Operation_DONE
		*out.Progress = 100
		out.EndTime = clock(o.doneAt)
		if failure := o.failure; failure != nil {
			status := failure.reason.status()
			out.HttpErrorStatusCode = new(int32(status))
			out.HttpErrorMessage = new(strings.ToUpper(http.StatusText(status)))
			out.Error = &computepb.Error{Errors: []*computepb.Errors{{Code: new(failure.reason.code()), Message: new(failure.message)}}}
		}
	case at <= o.AcceptedAt:
		*out.Status = computepb.Operation_PENDING
	}
	return out
}
