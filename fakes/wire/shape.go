package wire

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/smithy-go"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

// A shapeService is an API whose SDK ships schemas, and so codecs for its inputs and outputs.
type shapeService struct {
	name, signingName string
	schema            *smithy.ServiceSchema
	operations        []shapeOperation
	// rest is whether a method and a path name an operation. An RPC service's schemas may have those too.
	rest bool
}

type shapeOperation struct {
	schema *smithy.Schema
	operation
}

func (o shapeOperation) name() string { return o.schema.ID().Name }

func (s shapeService) actions() []string {
	all := make([]string, len(s.operations))
	for i, o := range s.operations {
		all[i] = o.name()
	}
	slices.Sort(all)
	return all
}

const codeUnknownOperation = "UnknownOperationException"

func (s shapeService) unknownOperation(what string) error {
	return awsfake.Error(codeUnknownOperation, fmt.Sprintf("The fake %s does not model %.200q; it has %s", s.name, what, strings.Join(s.actions(), ", ")))
}

// A shapeRequest is what a request's path and headers say of it.
type shapeRequest struct {
	protocol  protocol
	operation shapeOperation
	// labels are the variable parts of a REST path.
	labels map[string]string
	// refusal is why there is no operation.
	refusal error
}

// routeShape leaves alone a request that may be of the query protocols.
func (h *handler) routeShape(r *http.Request) (_ shapeRequest, ours bool) {
	if target := r.Header.Get("X-Amz-Target"); target != "" {
		service, action, _ := strings.Cut(target, ".")
		return h.routeRPC(awsJSON(), service, action), true
	}
	if rest, isRPC := strings.CutPrefix(r.URL.Path, "/service/"); isRPC {
		service, action, _ := strings.Cut(rest, "/operation/")
		return h.routeRPC(rpcCBOR(), service, action), true
	}
	for _, s := range h.shapeServices {
		if request, ours := s.routeREST(r); ours {
			return request, true
		}
	}
	return shapeRequest{}, false
}

func (h *handler) routeRPC(p protocol, service, action string) shapeRequest {
	at := slices.IndexFunc(h.shapeServices, func(s shapeService) bool { return !s.rest && s.schema.ID().Name == service })
	if at < 0 {
		return shapeRequest{protocol: p, refusal: awsfake.Error(codeUnknownOperation, fmt.Sprintf("The service %.200q is not served here", service))}
	}
	s := h.shapeServices[at]
	if at = slices.IndexFunc(s.operations, func(o shapeOperation) bool { return o.name() == action }); at < 0 {
		return shapeRequest{protocol: p, refusal: s.unknownOperation(action)}
	}
	return shapeRequest{protocol: p, operation: s.operations[at]}
}

func (h *handler) serveShape(w http.ResponseWriter, r *http.Request, request shapeRequest) {
	var out reflect.Value
	in, err := request.input(r)
	if err == nil {
		out, err = h.invoke(r.Context(), request.operation.operation, in)
	}
	if errors.Is(err, errHangUp) {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("X-Amzn-Requestid", h.nextID())
	if err != nil {
		request.protocol.fail(w, err)
	} else {
		request.protocol.succeed(w, request.operation.schema, out.Addr().Interface().(smithy.Serializable))
	}
}

func (request shapeRequest) input(r *http.Request) (reflect.Value, error) {
	if request.refusal != nil {
		return reflect.Value{}, request.refusal
	}
	p, o := request.protocol, request.operation
	in := reflect.New(o.input)
	body, err := io.ReadAll(r.Body)
	if _, is := errors.AsType[*http.MaxBytesError](err); is {
		return reflect.Value{}, tooLarge()
	}
	if err == nil {
		err = p.decode(o.schema, body, readable(in))
	}
	if err == nil && p.rest {
		err = bindURL(in, request.labels, r.URL.RawQuery)
	}
	if err != nil {
		return reflect.Value{}, awsfake.Error(p.malformed, fmt.Sprintf("The request is malformed: %.200v", err))
	}
	return in.Elem(), nil
}
