// Package wire serves the fakes over HTTP in their real protocols, so that any
// SDK or tool can use them as it would the cloud.
//
// One handler serves all of them, and tells them apart as their protocols do.
// The codecs work from the SDKs' schemas and descriptors, or from their types by
// reflection: an operation costs one line here. Each request runs inside the
// simulation, so it has a seeded latency and can be hit by injected faults. A lost
// reply or a crash drops the connection. A request's access key says whose it is,
// but signatures and tokens are not checked, so serve this on loopback only.
package wire

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/sts"
)

// MaxRequestSize bounds a request's body. Registering 1,000 targets takes an eighth of it.
const MaxRequestSize = 1 << 20

// Fakes are the services to serve, all from one simulation. Any may be nil.
type Fakes struct {
	ELBv2 *elbv2.Fake
	EC2   *ec2.Fake
	STS   *sts.Fake
	// Lattice also answers for the Resource Groups Tagging API and the Certificate Manager.
	Lattice *lattice.Fake
	Compute *compute.Fake
}

// NewHandler returns the fakes' endpoint. It answers while [sim.Wall.Run] runs.
func NewHandler(wall *sim.Wall, fakes Fakes) http.Handler {
	return &handler{wall: wall, services: fakes.services(), smithyServices: fakes.smithyServices(), computeRoutes: fakes.computeRoutes()}
}

// A queryService is an API that speaks one of AWS's query protocols: form requests and XML replies.
type queryService struct {
	name string
	// signingName and version identify its requests.
	signingName, version string
	namespace            string
	dialect              dialect
	operations           map[string]operation
}

// An operation is an SDK method, with its types erased.
type operation struct {
	input reflect.Type
	call  func(ctx context.Context, in reflect.Value) (out reflect.Value, err error)
}

func op[In, Out, Option any](method func(context.Context, *In, ...Option) (*Out, error)) operation {
	return operation{input: reflect.TypeFor[In](), call: func(ctx context.Context, in reflect.Value) (reflect.Value, error) {
		out, err := method(ctx, in.Addr().Interface().(*In))
		return reflect.ValueOf(out).Elem(), err
	}}
}

func byAction(operations ...operation) map[string]operation {
	named := map[string]operation{}
	for _, o := range operations {
		named[strings.TrimSuffix(o.input.Name(), "Input")] = o
	}
	return named
}

type handler struct {
	wall           *sim.Wall
	services       []queryService
	smithyServices []smithyService
	computeRoutes  []computeRoute
	requests       atomic.Uint64
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, MaxRequestSize)
	request, isSmithy := h.routeSmithy(r)
	switch {
	case forCompute(r):
		h.serveCompute(w, r)
	case isSmithy:
		h.serveSmithy(w, r, request)
	default:
		h.serveQuery(w, r)
	}
}

func (h *handler) nextID() string {
	return fmt.Sprintf("00000000-0000-4000-8000-%012x", h.requests.Add(1))
}

func isTooLarge(err error) bool {
	_, is := errors.AsType[*http.MaxBytesError](err)
	return is
}

func tooLarge() error {
	return awsfake.Error(codeTooLarge, fmt.Sprintf("A request may have at most %d bytes", MaxRequestSize))
}

func (h *handler) serveQuery(w http.ResponseWriter, r *http.Request) {
	malformed := r.ParseForm()
	s, known := h.route(r)
	reply := reply{queryService: s, action: r.Form.Get("Action"), id: h.nextID()}

	var out reflect.Value
	var err error
	switch {
	case isTooLarge(malformed):
		err = tooLarge()
	case malformed != nil:
		err = awsfake.Error("MalformedQueryString", malformed.Error())
	case !known:
		err = h.unknownService()
	default:
		out, err = h.perform(withAccessKey(r), s, r.Form)
	}
	switch {
	case errors.Is(err, errHangUp):
		panic(http.ErrAbortHandler)
	case err != nil:
		reply.fail(w, err)
	default:
		reply.succeed(w, out)
	}
}

// route finds a request's queryService by its version or, failing that, by the scope
// of its signature. An unknown service is answered as awsQuery.
func (h *handler) route(r *http.Request) (_ queryService, known bool) {
	i := slices.IndexFunc(h.services, func(s queryService) bool { return s.version == r.Form.Get("Version") })
	if i < 0 {
		i = slices.IndexFunc(h.services, func(s queryService) bool { return signedFor(r, s.signingName) })
	}
	if i < 0 {
		return queryService{dialect: awsQuery{}}, false
	}
	return h.services[i], true
}

func (h *handler) unknownService() error {
	served := make([]string, len(h.services))
	for i, s := range h.services {
		served[i] = s.name + " (Version=" + s.version + ")"
	}
	for _, s := range h.smithyServices {
		served = append(served, s.name)
	}
	if len(h.computeRoutes) > 0 {
		served = append(served, "compute (under /compute/v1/)")
	}
	return awsfake.Error("InvalidAction", "The request is for no service that is served here: "+strings.Join(served, ", "))
}

var errHangUp = errors.New("the client gets no reply")

func (h *handler) perform(ctx context.Context, s queryService, form url.Values) (reflect.Value, error) {
	action := form.Get("Action")
	o, modelled := s.operations[action]
	switch {
	case action == "":
		return reflect.Value{}, awsfake.Error("MissingAction", "The request names no Action")
	case form.Get("Version") != s.version:
		return reflect.Value{}, awsfake.Error("NoSuchVersion", fmt.Sprintf("The fake %s speaks only Version=%s", s.name, s.version))
	case !modelled:
		return reflect.Value{}, awsfake.Error("InvalidAction", fmt.Sprintf("The fake %s does not model %q; it has %s",
			s.name, action, strings.Join(slices.Sorted(maps.Keys(s.operations)), ", ")))
	}
	in := reflect.New(o.input).Elem()
	if err := decodeForm(s.dialect, form, in); err != nil {
		return reflect.Value{}, err
	}
	return h.invoke(ctx, o, in)
}

func (h *handler) invoke(ctx context.Context, o operation, in reflect.Value) (reflect.Value, error) {
	var out reflect.Value
	var err error
	interrupted := h.wall.Request(ctx, "client", func() { out, err = o.call(context.WithoutCancel(ctx), in) })
	if interrupted != nil || errors.Is(err, sim.ErrNoReply) {
		return reflect.Value{}, errHangUp
	}
	return out, err
}
