package wire

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

// A computeRoute is one request of Compute's REST protocol. The {labels} in its path name fields of the request message.
type computeRoute struct {
	name, method, path string
	operation
}

func (fakes Fakes) computeRoutes() []computeRoute {
	f := fakes.Compute
	if f == nil {
		return nil
	}
	const (
		project = "/compute/v1/projects/{project}"
		zone    = project + "/zones/{zone}"
		groups  = zone + "/networkEndpointGroups"
		group   = groups + "/{networkEndpointGroup}"
	)
	return []computeRoute{
		{"AggregatedList", http.MethodGet, project + "/aggregated/networkEndpointGroups", op(f.AggregatedList)},
		{"AttachNetworkEndpoints", http.MethodPost, group + "/attachNetworkEndpoints", op(f.AttachNetworkEndpoints)},
		{"Delete", http.MethodDelete, group, op(f.Delete)},
		{"DetachNetworkEndpoints", http.MethodPost, group + "/detachNetworkEndpoints", op(f.DetachNetworkEndpoints)},
		{"Get", http.MethodGet, group, op(f.Get)},
		{"GetOperation", http.MethodGet, zone + "/operations/{operation}", op(f.GetOperation)},
		{"Insert", http.MethodPost, groups, op(f.Insert)},
		{"List", http.MethodGet, groups, op(f.List)},
		{"ListBackendServices", http.MethodGet, project + "/aggregated/backendServices", op(f.ListBackendServices)},
		{"ListNetworkEndpoints", http.MethodPost, group + "/listNetworkEndpoints", op(f.ListNetworkEndpoints)},
		{"ListOperations", http.MethodGet, zone + "/operations", op(f.ListOperations)},
		{"ListZones", http.MethodGet, project + "/regions/{region}/zones", op(f.ListZones)},
	}
}

func forCompute(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/compute/") }

func (h *handler) serveCompute(w http.ResponseWriter, r *http.Request) {
	out, err := h.performCompute(r)
	switch {
	case errors.Is(err, errHangUp):
		panic(http.ErrAbortHandler)
	case err != nil:
		sendGoogleError(w, err)
	default:
		sendMessage(w, out.Addr().Interface().(proto.Message))
	}
}

func (h *handler) performCompute(r *http.Request) (reflect.Value, error) {
	path := segments(r.URL.EscapedPath())
	for _, route := range h.computeRoutes {
		if labels, matches := matchPath(segments(route.path), path); matches && route.method == r.Method {
			in := reflect.New(route.input)
			if err := readMessage(r, labels, in.Interface().(proto.Message)); err != nil {
				return reflect.Value{}, err
			}
			return h.invoke(r.Context(), route.operation, in.Elem())
		}
	}
	return reflect.Value{}, awsfake.NotModelled(fmt.Sprintf("%.200q", r.Method+" "+r.URL.EscapedPath()))
}
