package kube

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/sim"
)

// pause is the time between looks at the writes in flight.
const pause = 2 * time.Millisecond

// A mirror keeps a [Server] as a copy of a real API server, in a cluster where no
// kube-controller-manager runs. Each write goes to the real server, which admits, defaults and validates it,
// and the outcome is stored before the write returns. Reads, observers and the
// garbage collection use the copy.
//
// It has no watch, which could report a write before or after its reply. All
// writers go through it instead, other processes by way of a [Proxy]. Writes to one object
// happen one at a time. So every [Change] is one write, made while [sim.Kernel.Caller] returns its writer.
type mirror struct {
	server *Server
	wall   *sim.Wall // Runs the simulation in real time.
	admin  *remote
	// collector makes the requests of the garbage collection.
	collector *sim.Process
	// writing counts the writes in flight to each object. Creates that use generateName count under the empty name.
	writing map[reference]int
	// unstored holds the serial numbers of those writes, in order.
	unstored []int
	serial   int
}

// newMirror connects a server that is still empty to a real one, as its
// administrator. From then on it can be written only from tasks (simulated goroutines).
func newMirror(s *Server, wall *sim.Wall, admin *rest.Config) (*mirror, error) {
	r, err := newRemote(admin, s.scheme)
	if err != nil {
		return nil, err
	}
	m := &mirror{server: s, wall: wall, admin: r, collector: s.kernel.NewProcess("collector"), writing: map[reference]int{}}
	s.mirror = m
	m.inBackground("first read of", reference{s.table(namespaceKind), types.NamespacedName{Name: metav1.NamespaceDefault}}, m.refresh)
	return m, nil
}

// forward sends a request of the server's own clients. body is an object, or a [patchBody].
func (m *mirror) forward(r request, verb string, body any) (client.Object, error) {
	return send(r, verb, func() (client.Object, error) {
		stored, err := m.write(r, verb, func() reply { return m.admin.send(r, verb, body) })
		if apierrors.IsAlreadyExists(err) && r.table.kind == namespaceKind && r.table.objects[r.key] == nil {
			// The real server has made some namespaces by itself.
			adoption, _ := client.Merge.Data(body.(client.Object)) // It has just been encoded.
			return m.write(r, "Patch", func() reply { return m.admin.send(r, "Patch", patchBody{types.MergePatchType, adoption}) })
		}
		return stored, err
	})
}

// write waits for earlier writes to the object, sends the request, and stores the result.
func (m *mirror) write(r request, verb string, exchange func() reply) (client.Object, error) {
	t := r.table.storage()
	ref := reference{t, t.scope(r.key)}
	for m.mustWait(ref, verb) {
		m.server.kernel.Sleep(pause)
	}
	defer m.begin(ref)()

	var answer reply
	m.wall.Await(func() { answer = exchange() })
	if answer.err != nil || r.dryRun {
		return answer.object, answer.err
	}
	if verb == "Delete" && ref.key.Name == "" {
		return nil, m.refreshAll(t, ref.key.Namespace)
	}
	if answer.object != nil && ref.key.Name == "" {
		ref.key.Name = answer.object.GetName()
	}
	// The reply to a deletion, or to the write that completes a deletion, shows an object that may be gone.
	whole := answer.kind == t.kind && verb != "Delete"
	if whole {
		m.store(ref, answer.object)
	}
	if whole && answer.object.GetDeletionTimestamp() == nil {
		return answer.object, nil
	}
	if r.subresource == "eviction" {
		if err := m.refreshAll(m.server.table(budgetKind), ref.key.Namespace); err != nil {
			return nil, err
		}
	}
	return answer.object, m.refresh(ref)
}

func (m *mirror) begin(ref reference) (end func()) {
	m.serial++
	serial := m.serial
	m.writing[ref]++
	m.unstored = append(m.unstored, serial)
	return func() {
		m.unstored = slices.DeleteFunc(m.unstored, func(other int) bool { return other == serial })
		if m.writing[ref]--; m.writing[ref] == 0 {
			delete(m.writing, ref)
		}
	}
}

// catchUp waits until every write that is in flight now has been stored. A controller's
// watch may have shown it such a write, and its reaction must not be judged against an older copy.
// The limit is for a webhook that writes, while the write that called it waits.
func (m *mirror) catchUp() {
	const limit = 5 * time.Second
	k, latest := m.server.kernel, m.serial
	for deadline := k.Elapsed() + limit; len(m.unstored) > 0 && m.unstored[0] <= latest && k.Elapsed() < deadline; {
		k.Sleep(pause)
	}
}

// mustWait reports whether another write to the object is in flight, or a generateName create that may be of this object.
func (m *mirror) mustWait(ref reference, verb string) bool {
	unnamed := reference{ref.table, types.NamespacedName{Namespace: ref.key.Namespace}}
	return ref != unnamed && (m.writing[ref] > 0 || verb != "Create" && ref.table.objects[ref.key] == nil && m.writing[unnamed] > 0)
}

func (m *mirror) refresh(ref reference) error {
	var answer reply
	m.wall.Await(func() { answer = m.admin.send(request{table: ref.table, key: ref.key}, "Get", nil) })
	if answer.err == nil || answer.status == http.StatusNotFound {
		m.store(ref, answer.object)
		return nil
	}
	return answer.err
}

func (m *mirror) refreshAll(t *table, namespace string) (err error) {
	for _, object := range t.sorted() {
		if t.matches(object, namespace, nil) {
			err = cmp.Or(err, m.refresh(reference{t, client.ObjectKeyFromObject(object)}))
		}
	}
	return err
}

// store commits an object, or with nil its removal, unless that is stored already.
func (m *mirror) store(ref reference, object client.Object) {
	old := ref.table.objects[ref.key]
	if old != nil && (object == nil || object.GetUID() != old.GetUID()) {
		m.server.commit(ref.table, old, nil)
		old = nil
	}
	if object == nil {
		return
	}
	object.SetManagedFields(nil)
	if _, generic := object.(runtime.Unstructured); !generic {
		object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	}
	// The write that takes off the last finalizer is answered, but never stored, so it has no version of its own.
	if old == nil || version(object) > version(old) || version(object) == version(old) && !slices.Equal(object.GetFinalizers(), old.GetFinalizers()) {
		m.server.commit(ref.table, old, object)
	}
}

func version(object client.Object) uint64 {
	n, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64) // With etcd, resource versions are numbers.
	return n
}

func (m *mirror) inBackground(what string, ref reference, do func(reference) error) {
	m.collector.Go(sim.Activity{What: what, Subject: ref.key.Name}, func() {
		if err := do(ref); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			m.server.kernel.Abort(err)
		}
	})
}

// collect deletes an object in the background, for the garbage collector.
func (m *mirror) collect(ref reference) {
	opts := metav1.NewPreconditionDeleteOptions(string(ref.table.objects[ref.key].GetUID()))
	m.inBackground("garbage collection of", ref, func(ref reference) error {
		return request{server: m.server, table: ref.table, key: ref.key}.delete(*opts)
	})
}

// finalize ends an empty namespace, by writing it without its finalizers. It may change the caller's object.
func (m *mirror) finalize(t *table, namespace *corev1.Namespace) {
	namespace.ResourceVersion = ""
	m.inBackground("garbage collection of", reference{t, client.ObjectKeyFromObject(namespace)}, func(ref reference) error {
		_, err := m.forward(request{server: m.server, table: t, key: ref.key, subresource: "finalize"}, "Update", namespace)
		return err
	})
}
