package kube

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// A remote is one user's client of a real API server. Its methods block, so they
// must not run on the simulator's own goroutine.
type remote struct {
	base    *url.URL
	http    *http.Client
	mapper  meta.RESTMapper
	scheme  *runtime.Scheme
	decoder runtime.Decoder
}

func newRemote(config *rest.Config, scheme *runtime.Scheme) (r *remote, err error) {
	r = &remote{scheme: scheme, decoder: serializer.NewCodecFactory(scheme).UniversalDeserializer()}
	if r.base, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, err
	}
	if r.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, err
	}
	r.mapper, err = apiutil.NewDynamicRESTMapper(config, r.http)
	return r, err
}

// A reply is an HTTP response, raw and decoded. If no response came, only err is set.
type reply struct {
	status int
	header http.Header
	body   []byte

	kind   schema.GroupVersionKind
	object client.Object // Nil unless the body is an object.
	err    error
}

type patchBody struct {
	kind types.PatchType
	data []byte
}

var methods = map[string]string{
	"Get": http.MethodGet, "Create": http.MethodPost, "Update": http.MethodPut, "Patch": http.MethodPatch, "Delete": http.MethodDelete,
}

// send makes a request whose body is nil, a [patchBody], or what JSON can encode.
func (c *remote) send(r request, verb string, body any) reply {
	target, err := c.locate(r, verb)
	if err != nil {
		return reply{err: err}
	}
	header, data := http.Header{"Content-Type": {runtime.ContentTypeJSON}}, []byte(nil)
	if patch, is := body.(patchBody); is {
		header.Set("Content-Type", string(patch.kind))
		data = patch.data
	} else if body != nil {
		if data, err = c.encode(r, body); err != nil {
			return reply{err: err}
		}
	}
	return c.exchange(methods[verb], target, header, data)
}

// encode marshals a body. It sets an object's kind, without which a custom resource is refused.
func (c *remote) encode(r request, body any) ([]byte, error) {
	if object, is := body.(client.Object); is {
		kind, err := apiutil.GVKForObject(object, c.scheme)
		if err != nil {
			return nil, err
		}
		if kind.GroupKind() == r.table.kind.GroupKind() {
			kind = r.table.kind // It may be a version that is not stored.
		}
		object = shallowCopy(object)
		object.GetObjectKind().SetGroupVersionKind(kind)
		body = object
	}
	return json.Marshal(body)
}

func (c *remote) locate(r request, verb string) (*url.URL, error) {
	kind := r.table.kind
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	parts := []string{"apis", kind.Group, kind.Version}
	if kind.Group == "" {
		parts[0] = "api"
	}
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		parts = append(parts, "namespaces", r.key.Namespace)
	}
	if parts = append(parts, mapping.Resource.Resource); verb != "Create" || r.subresource != "" {
		parts = append(parts, r.key.Name, r.subresource)
	}
	target := c.base.JoinPath(parts...)
	if r.dryRun {
		target.RawQuery = "dryRun=" + metav1.DryRunAll
	}
	return target, nil
}

func (c *remote) exchange(method string, target *url.URL, header http.Header, body []byte) reply {
	out, err := http.NewRequest(method, target.String(), bytes.NewReader(body))
	if err != nil {
		return reply{err: err}
	}
	out.Header = header
	response, err := c.http.Do(out)
	if err != nil {
		return reply{err: fmt.Errorf("the API server does not answer: %w", err)}
	}
	defer response.Body.Close() //nolint:errcheck // It has been read.
	answer := reply{status: response.StatusCode, header: response.Header}
	if answer.body, err = io.ReadAll(response.Body); err != nil {
		return reply{err: fmt.Errorf("the API server does not answer: %w", err)}
	}
	decoded, kind := c.decode(answer.body)
	switch status, explained := decoded.(*metav1.Status); {
	case answer.status < http.StatusBadRequest:
		answer.object, _ = decoded.(client.Object)
		answer.kind = kind
	case explained:
		answer.err = &apierrors.StatusError{ErrStatus: *status}
	default:
		answer.err = apierrors.NewGenericServerResponse(answer.status, method, schema.GroupResource{}, "", string(answer.body), 0, true)
	}
	return answer
}

// decode takes JSON or protobuf. It returns nil if the body is not a Kubernetes object.
func (c *remote) decode(body []byte) (runtime.Object, schema.GroupVersionKind) {
	object, kind, err := c.decoder.Decode(body, nil, nil)
	if err != nil {
		if object, kind, err = unstructured.UnstructuredJSONScheme.Decode(body, nil, nil); err != nil {
			return nil, schema.GroupVersionKind{}
		}
	}
	return object, *kind
}
