package kube

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/sim"
)

// maxRequestSize is above the real server's own limit.
const maxRequestSize = 4 << 20

// A Proxy stands between a real API server and a controller in another process. The controller's requests
// count as calls of the process under test, so they are recorded and can be hit by injected faults, and its
// Events go to the [Manager]'s observers. Requests that a simulation does not make are forwarded without a record:
// discovery, leases, reviews, and the lists and watches that fill caches.
//
// It checks no credentials, so serve it on loopback only.
type Proxy struct {
	mirror    *mirror
	manager   *Manager
	user      *remote
	unseen    http.Handler // Forwards a request without recording it.
	supervise func()

	// These are replaced at each start of the manager.
	heard, ready atomic.Bool
	starting     sim.Hold
}

// NewProxy puts a real API server behind the manager's [Server], which must still be empty and from then on
// can be written only from tasks (simulated goroutines). Tasks write as admin, and the proxy's clients as user.
//
// Each start of the manager then runs supervise as a task, which is to keep the
// controller's process running until the task is killed.
func NewProxy(manager *Manager, wall *sim.Wall, admin, user *rest.Config, supervise func()) (*Proxy, error) {
	r, err := newRemote(user, manager.server.scheme)
	if err != nil {
		return nil, err
	}
	m, err := newMirror(manager.server, wall, admin)
	if err != nil {
		return nil, err
	}
	manager.proxy = &Proxy{mirror: m, manager: manager, user: r, supervise: supervise, unseen: &httputil.ReverseProxy{
		Rewrite:   func(out *httputil.ProxyRequest) { out.SetURL(r.base) },
		Transport: r.http.Transport, FlushInterval: -1,
		ErrorLog: log.New(io.Discard, "", 0), // Each end of a process cuts its watches.
	}}
	return manager.proxy, nil
}

// begin attributes all later requests to a new simulated process.
func (p *Proxy) begin(process *sim.Process) {
	p.heard.Store(false)
	p.ready.Store(false)
	p.mirror.server.kernel.Begin(&p.starting, sim.Activity{What: "controller start"})
	p.mirror.wall.Attribute(process, p.mirror.catchUp)
	process.GoPeriodic(sim.Activity{What: "the controller's process"}, p.supervise)
}

// Heard reports whether the controller has sent a request since the manager's last start. Any goroutine may ask.
func (p *Proxy) Heard() bool { return p.heard.Load() }

// Ready marks the controller as started, and is called from a task. Until then the simulation is not idle, and
// reads are forwarded without a record, since a process begins by checking its access.
func (p *Proxy) Ready() {
	p.ready.Store(true)
	p.starting.End()
}

// An address is what a request's path names.
type address struct {
	resource    schema.GroupVersionResource
	key         types.NamespacedName
	subresource string
}

// parsePath returns no resource for a path that names none.
func parsePath(path string) (a address) {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		a.resource.Version, parts = parts[1], parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		a.resource.Group, a.resource.Version, parts = parts[1], parts[2], parts[3:]
	default:
		return a
	}
	if parts[0] == "namespaces" && len(parts) > 2 && parts[2] != "status" && parts[2] != "finalize" {
		a.key.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	a.resource.Resource, a.key.Name, a.subresource = parts[0], parts[1], parts[2]
	return a
}

// verbOf returns "" for a request that is forwarded without a record.
func (p *Proxy) verbOf(in *http.Request, a address) string {
	query := in.URL.Query()
	watches, _ := strconv.ParseBool(query.Get("watch"))
	switch reads := in.Method == http.MethodGet; {
	case slices.Contains([]string{"coordination.k8s.io", "authentication.k8s.io", "authorization.k8s.io"}, a.resource.Group),
		reads && (watches || query.Has("resourceVersion") || query.Has("continue") || !p.ready.Load()):
		return ""
	case reads && a.key.Name == "":
		return "List"
	}
	for verb, method := range methods {
		if method == in.Method {
			return verb
		}
	}
	return ""
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	p.heard.Store(true)
	a := parsePath(in.URL.Path)
	verb := p.verbOf(in, a)
	if verb == "" || a.resource.Resource == "" {
		p.unseen.ServeHTTP(w, in)
		return
	}
	kind, err := p.user.mapper.KindFor(a.resource)
	if err != nil {
		p.unseen.ServeHTTP(w, in) // The server refuses it in its own words.
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, in.Body, maxRequestSize))
	if err != nil {
		respond(w, reply{err: apierrors.NewRequestEntityTooLargeError(err.Error())})
		return
	}
	if verb == "Create" && a.key.Name == "" {
		decoded, _ := p.user.decode(body)
		if object, is := decoded.(client.Object); is {
			a.key.Name = object.GetName()
		}
	}
	target := p.user.base.JoinPath(in.URL.Path)
	target.RawQuery = in.URL.RawQuery
	header := http.Header{"Accept": in.Header["Accept"], "Content-Type": in.Header["Content-Type"], "User-Agent": {in.UserAgent()}}
	method, dryRun := in.Method, in.URL.Query().Has("dryRun")

	var answer reply
	err = p.mirror.wall.Request(in.Context(), "controller", func() {
		s := p.mirror.server
		r := request{server: s, table: s.table(kind), key: a.key, subresource: a.subresource, dryRun: dryRun}
		answer = p.call(r, verb, func() reply { return p.user.exchange(method, target, header, body) })
	})
	if err != nil || errors.Is(answer.err, sim.ErrNoReply) {
		panic(http.ErrAbortHandler)
	}
	respond(w, answer)
}

// call returns the real server's reply, or the error of an injected fault.
func (p *Proxy) call(r request, verb string, exchange func() reply) reply {
	var answer reply
	keep := func() { answer = exchange() }
	if r.table.kind.Kind == "Event" {
		if p.mirror.wall.Await(keep); verb == "Create" || verb == "Patch" || verb == "Update" {
			p.report(answer.object)
		}
		return answer
	}
	_, err := send(r, verb, func() (client.Object, error) {
		if verb != "Get" && verb != "List" {
			return p.mirror.write(r, verb, func() reply { keep(); return answer })
		}
		p.mirror.wall.Await(keep)
		return nil, answer.err
	})
	if !errors.Is(err, answer.err) {
		return reply{err: err}
	}
	return answer
}

// report tells the manager's observers of an event, or of its repetition.
func (p *Proxy) report(object client.Object) {
	var e Event
	var about corev1.ObjectReference
	switch event := object.(type) {
	case *corev1.Event:
		e, about = Event{Source: event.Source.Component, Type: event.Type, Reason: event.Reason, Message: event.Message}, event.InvolvedObject
	case *eventsv1.Event:
		e, about = Event{Source: event.ReportingController, Type: event.Type, Reason: event.Reason, Message: event.Note}, event.Regarding
	}
	if about.Kind == "" || about.Kind == "Lease" {
		return
	}
	e.Kind, e.Key, e.UID = about.Kind, types.NamespacedName{Namespace: about.Namespace, Name: about.Name}, about.UID
	p.mirror.server.kernel.Tracef(p.manager.process.Name, "%s %s on %s %s: %s", e.Type, e.Reason, e.Kind, keyText(e.Key), e.Message)
	for _, observe := range p.manager.observers {
		observe(e)
	}
}

func respond(w http.ResponseWriter, answer reply) {
	if answer.status == 0 {
		failure, known := errors.AsType[*apierrors.StatusError](answer.err)
		if !known {
			failure = apierrors.NewInternalError(answer.err)
		}
		status := failure.Status()
		status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		answer.status, answer.header = int(status.Code), http.Header{"Content-Type": {runtime.ContentTypeJSON}}
		answer.body, _ = json.Marshal(status) // A status always encodes.
	}
	maps.Copy(w.Header(), answer.header)
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // A client that has left needs no reply.
}
