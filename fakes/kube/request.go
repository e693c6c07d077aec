package kube

import (
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/sim"
)

// APIName is the server's name in faults and call records.
const APIName = "kube"

var watchLag = sim.Range{Min: time.Millisecond, Max: 50 * time.Millisecond}

var kubeAPI = &sim.API{
	Name:         APIName,
	Latency:      sim.Range{Min: time.Millisecond, Max: 10 * time.Millisecond},
	InternalCode: string(metav1.StatusReasonInternalError),
	ThrottleCode: string(metav1.StatusReasonTooManyRequests),
	Code:         func(err error) string { return string(apierrors.ReasonForError(err)) },
	Error: func(code string) error {
		reason := metav1.StatusReason(code)
		status, known := httpStatuses[reason]
		if !known {
			status = http.StatusInternalServerError
		}
		return statusError(status, reason, "injected fault: "+code)
	},
}

var httpStatuses = map[metav1.StatusReason]int32{
	metav1.StatusReasonBadRequest:         http.StatusBadRequest,
	metav1.StatusReasonUnauthorized:       http.StatusUnauthorized,
	metav1.StatusReasonForbidden:          http.StatusForbidden,
	metav1.StatusReasonNotFound:           http.StatusNotFound,
	metav1.StatusReasonAlreadyExists:      http.StatusConflict,
	metav1.StatusReasonConflict:           http.StatusConflict,
	metav1.StatusReasonInvalid:            http.StatusUnprocessableEntity,
	metav1.StatusReasonTooManyRequests:    http.StatusTooManyRequests,
	metav1.StatusReasonServiceUnavailable: http.StatusServiceUnavailable,
	metav1.StatusReasonTimeout:            http.StatusGatewayTimeout,
}

// A request addresses one object, or a namespace of them. Its methods are the
// verbs that the controller-runtime client and the clientset share. Each is one simulated API call, and returns stored objects.
type request struct {
	server      *Server
	table       *table
	key         types.NamespacedName
	subresource string
	dryRun      bool
}

func send[T any](r request, verb string, serve func() (T, error)) (T, error) {
	name := verb + r.table.kind.Kind
	if r.subresource != "" {
		name += string(r.subresource[0]-'a'+'A') + r.subresource[1:]
	}
	op := sim.Op{API: kubeAPI, Name: name, Write: verb != "Get" && verb != "List", Subject: keyText(r.key), Resource: r.key.Name, Namespace: r.key.Namespace}
	return sim.Call(r.server.kernel, op, serve)
}

func (r request) get() (client.Object, error) {
	if r.subresource != "" && r.subresource != "status" {
		return nil, notModelled("the " + r.subresource + " subresource")
	}
	return send(r, "Get", func() (client.Object, error) { return r.table.get(r.key) })
}

func (r request) list(byLabel labels.Selector, byField fields.Selector) ([]client.Object, error) {
	return send(r, "List", func() ([]client.Object, error) {
		if byField == nil {
			byField = fields.Everything()
		}
		selectable := selectableFields(r.table.newObject())
		for _, requirement := range byField.Requirements() {
			if !selectable.Has(requirement.Field) {
				return nil, apierrors.NewBadRequest("field label not supported: " + requirement.Field)
			}
		}
		var found []client.Object
		for _, object := range r.table.objects {
			if r.table.matches(object, r.key.Namespace, byLabel) && (byField.Empty() || byField.Matches(selectableFields(object))) {
				found = append(found, object)
			}
		}
		slices.SortFunc(found, compareObjects)
		return found, nil
	})
}

func (t *table) matches(object client.Object, namespace string, byLabel labels.Selector) bool {
	return (namespace == "" || !t.namespaced || object.GetNamespace() == namespace) &&
		(byLabel == nil || byLabel.Matches(labels.Set(object.GetLabels())))
}

func selectableFields(object client.Object) fields.Set {
	set := fields.Set{"metadata.name": object.GetName(), "metadata.namespace": object.GetNamespace()}
	if pod, ok := object.(*corev1.Pod); ok {
		set["spec.nodeName"], set["status.phase"], set["status.podIP"] = pod.Spec.NodeName, string(pod.Status.Phase), pod.Status.PodIP
	}
	return set
}

func (r request) create(object runtime.Object) (client.Object, error) {
	own, err := r.table.copyIn(object)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	own.SetNamespace(r.key.Namespace)
	if m := r.server.mirror; m != nil {
		return m.forward(r, "Create", own)
	}
	return send(r, "Create", func() (client.Object, error) { return r.server.create(r.table, own, r.dryRun) })
}

// createSubresource binds or evicts a pod.
func (r request) createSubresource(body runtime.Object) error {
	if m := r.server.mirror; m != nil {
		_, err := m.forward(r, "Create", body)
		return err
	}
	_, err := send(r, "Create", func() (none struct{}, err error) {
		binding, binds := body.(*corev1.Binding)
		eviction, evicts := body.(*policyv1.Eviction)
		switch pods := r.table.kind == podKind && !r.dryRun; {
		case pods && binds && r.subresource == "binding":
			return none, r.server.bind(r.key, binding)
		case pods && evicts && r.subresource == "eviction":
			return none, r.server.evict(r.key, eviction)
		default:
			return none, notModelled("this use of the " + r.subresource + " subresource")
		}
	})
	return err
}

func (r request) update(object runtime.Object) (client.Object, error) {
	own, err := r.table.copyIn(object)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if m := r.server.mirror; m != nil {
		return m.forward(r, "Update", own)
	}
	return r.edit("Update", r.table.replace(own))
}

func (r request) patch(kind types.PatchType, data []byte) (client.Object, error) {
	if m := r.server.mirror; m != nil {
		return m.forward(r, "Patch", patchBody{kind, data})
	}
	return r.edit("Patch", r.table.patch(kind, data))
}

func (r request) edit(verb string, propose func(client.Object) (client.Object, error)) (client.Object, error) {
	if r.subresource != "" && r.subresource != "status" {
		return nil, notModelled("the " + r.subresource + " subresource")
	}
	return send(r, verb, func() (client.Object, error) {
		return r.server.update(r.table, edit{key: r.key, status: r.subresource != "", dryRun: r.dryRun, propose: propose})
	})
}

func (r request) delete(opts metav1.DeleteOptions) error {
	if m := r.server.mirror; m != nil {
		_, err := m.forward(r, "Delete", opts)
		return err
	}
	_, err := send(r, "Delete", func() (none struct{}, err error) { return none, r.server.delete(r.table, r.key, opts) })
	return err
}
