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

// A smithyService is an API whose SDK ships Smithy schemas, and so codecs for its inputs and outputs.
type smithyService struct {
	name, signingName string
	schema            *smithy.ServiceSchema
	operations        []smithyOperation
	// rest is set if the HTTP method and path select the operation. The schemas do not show that: an RPC service's schemas may have paths too.
	rest bool
}

type smithyOperation struct {
	schema *smithy.Schema
	operation
}

func (o smithyOperation) name() string { return o.schema.ID().Name }

func (s smithyService) actions() []string {
	all := make([]string, len(s.operations))
	for i, o := range s.operations {
		all[i] = o.name()
	}
	slices.Sort(all)
	return all
}

const codeUnknownOperation = "UnknownOperationException"

func (s smithyService) unknownOperation(what string) error {
	return awsfake.Error(codeUnknownOperation, fmt.Sprintf("The fake %s does not model %.200q; it has %s", s.name, what, strings.Join(s.actions(), ", ")))
}

// A smithyRequest is what a request's path and headers say of it.
type smithyRequest struct {
	protocol  protocol
	operation smithyOperation
	// labels are the variable parts of a REST path.
	labels map[string]string
	// err says why no operation was found.
	err error
}

// routeSmithy finds the operation of a request. ours is false for a request that may use one of AWS's query protocols.
func (h *handler) routeSmithy(r *http.Request) (_ smithyRequest, ours bool) {
	if target := r.Header.Get("X-Amz-Target"); target != "" {
		service, action, _ := strings.Cut(target, ".")
		return h.routeRPC(awsJSON(), service, action), true
	}
	if rest, isRPC := strings.CutPrefix(r.URL.Path, "/service/"); isRPC {
		service, action, _ := strings.Cut(rest, "/operation/")
		return h.routeRPC(rpcCBOR(), service, action), true
	}
	for _, s := range h.smithyServices {
		if request, ours := s.routeREST(r); ours {
			return request, true
		}
	}
	return smithyRequest{}, false
}

func (h *handler) routeRPC(p protocol, service, action string) smithyRequest {
	at := slices.IndexFunc(h.smithyServices, func(s smithyService) bool { return !s.rest && s.schema.ID().Name == service })
	if at < 0 {
		return smithyRequest{protocol: p, err: awsfake.Error(codeUnknownOperation, fmt.Sprintf("The service %.200q is not served here", service))}
	}
	s := h.smithyServices[at]
	at = slices.IndexFunc(s.operations, func(o smithyOperation) bool { return o.name() == action })
	if at < 0 {
		return smithyRequest{protocol: p, err: s.unknownOperation(action)}
	}
	return smithyRequest{protocol: p, operation: s.operations[at]}
}

func (h *handler) serveSmithy(w http.ResponseWriter, r *http.Request, request smithyRequest) {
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

func (request smithyRequest) input(r *http.Request) (reflect.Value, error) {
	if request.err != nil {
		return reflect.Value{}, request.err
	}
	p := request.protocol
	o := request.operation
	in := reflect.New(o.input)
	body, err := io.ReadAll(r.Body)
	if isTooLarge(err) {
		return reflect.Value{}, tooLarge()
	}
	if err == nil {
		err = p.decode(o.schema, body, deserializerOf(in))
	}
	if err == nil && p.rest {
		err = bindURL(in, request.labels, r.URL.RawQuery)
	}
	if err != nil {
		return reflect.Value{}, awsfake.Error(p.malformed, fmt.Sprintf("The request is malformed: %.200v", err))
	}
	return in.Elem(), nil
}
