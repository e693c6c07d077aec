package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/encoding/xml"
)

const codeTooLarge = "RequestEntityTooLarge"

// statuses lists the error codes whose status is not 400.
var statuses = map[string]int{
	"AuthFailure":  http.StatusUnauthorized,
	"AccessDenied": http.StatusForbidden, "UnauthorizedOperation": http.StatusForbidden,
	"InvalidClientTokenId": http.StatusForbidden, "SignatureDoesNotMatch": http.StatusForbidden,
	"ExpiredToken":    http.StatusForbidden,
	"DryRunOperation": http.StatusPreconditionFailed,
	codeTooLarge:      http.StatusRequestEntityTooLarge,
	"InternalError":   http.StatusInternalServerError, "InternalFailure": http.StatusInternalServerError,
	"InternalServerException": http.StatusInternalServerError, "InternalServiceException": http.StatusInternalServerError,
	"HealthUnavailable":  http.StatusInternalServerError,
	"ServiceUnavailable": http.StatusServiceUnavailable, "Unavailable": http.StatusServiceUnavailable,
	"RequestLimitExceeded": http.StatusServiceUnavailable,
}

// A reply is the answer to one request.
type reply struct {
	queryService
	action, id string
}

type failure struct {
	status        int
	code, message string
}

func failureOf(err error) failure {
	f := failure{code: "InternalFailure", message: err.Error()}
	if coded, ok := errors.AsType[smithy.APIError](err); ok {
		f.code = coded.ErrorCode()
		f.message = coded.ErrorMessage()
	} else if errors.Is(err, errors.ErrUnsupported) {
		f.code = "NotModelled"
	}
	f.status = cmp.Or(statuses[f.code], http.StatusBadRequest)
	return f
}

func (r reply) fail(w http.ResponseWriter, err error) {
	f := failureOf(err)
	r.send(w, f.status, func(e *xml.Encoder) { r.dialect.writeError(e, r, f) })
}

func (r reply) succeed(w http.ResponseWriter, out reflect.Value) {
	r.send(w, http.StatusOK, func(e *xml.Encoder) {
		root := e.RootElement(start(r.action+"Response", r.namespace))
		defer root.Close()
		r.dialect.writeResult(root, r, func(v xml.Value) { r.writeFields(v, out, true) })
	})
}

func (r reply) send(w http.ResponseWriter, status int, write func(*xml.Encoder)) {
	var body bytes.Buffer
	write(xml.NewEncoder(&body))
	w.Header().Set("Content-Type", "text/xml;charset=UTF-8")
	w.Header().Set("X-Amzn-Requestid", r.id)
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // A client that has gone needs no reply.
}

// writeFields leaves out what is not set. The top-level lists of a result are always
// written, because clients index them without checking that they are there.
func (r reply) writeFields(parent xml.Value, structure reflect.Value, isResult bool) {
	for field, v := range structure.Fields() {
		if field.IsExported() && (!v.IsZero() || isResult && v.Kind() == reflect.Slice) {
			r.write(parent, r.dialect.element(structure.Type(), field), v)
		}
	}
}

func (r reply) write(parent xml.Value, name string, v reflect.Value) {
	v = reflect.Indirect(v)
	if t, isTime := reflect.TypeAssert[time.Time](v); isTime {
		text(parent, name, t.UTC().Format(time.RFC3339))
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		nest(parent, name, func(child xml.Value) { r.writeFields(child, v, false) })
	case reflect.Slice:
		nest(parent, name, func(list xml.Value) {
			for i := range v.Len() {
				r.write(list, r.dialect.listElement(), v.Index(i))
			}
		})
	default:
		text(parent, name, fmt.Sprint(v))
	}
}

func start(name, namespace string) xml.StartElement {
	element := xml.StartElement{Name: xml.Name{Local: name}}
	if namespace != "" {
		element.Attr = []xml.Attr{xml.NewNamespaceAttribute("", namespace)}
	}
	return element
}

func nest(parent xml.Value, name string, content func(xml.Value)) {
	child := parent.MemberElement(start(name, ""))
	content(child)
	child.Close()
}

func text(parent xml.Value, name, value string) { parent.MemberElement(start(name, "")).String(value) }
