package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/api/googleapi"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

func googleError(status int, reason, format string, args ...any) *googleapi.Error {
	message := fmt.Sprintf(format, args...)
	return &googleapi.Error{Code: status, Message: message, Errors: []googleapi.ErrorItem{{Reason: reason, Message: message}}}
}

// readMessage fills a request of Google's REST protocol from the body, the query and the path's labels.
func readMessage(r *http.Request, labels map[string]string, in proto.Message) error {
	body, err := io.ReadAll(r.Body)
	if isTooLarge(err) {
		return googleError(http.StatusRequestEntityTooLarge, "uploadTooLarge", "A request may have at most %d bytes", MaxRequestSize)
	}
	if err == nil && len(body) > 0 {
		err = bindBody(in, body)
	}
	if err != nil {
		return googleError(http.StatusBadRequest, "parseError", "Invalid JSON payload received. %.200v", err)
	}
	message := in.ProtoReflect()
	for name, text := range labels {
		message.Set(message.Descriptor().Fields().ByJSONName(name), protoreflect.ValueOfString(text))
	}
	return bindQuery(message, r.URL.RawQuery)
}

// bindBody sets the one field of a request that is a message.
func bindBody(in proto.Message, body []byte) error {
	// The Go SDK posts this request whole, with healthStatus a level too deep to take effect.
	if _, is := in.(*computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest); is && protojson.Unmarshal(body, in.ProtoReflect().New().Interface()) == nil {
		return nil
	}
	message := in.ProtoReflect()
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); field.Kind() == protoreflect.MessageKind {
			return protojson.Unmarshal(body, message.Mutable(field).Message().Interface())
		}
	}
	return errors.New("this request takes no body")
}

// ignorable reports whether a parameter is one of Google's standard ones, and asks only for what the fake does anyway.
func ignorable(name, value string) bool {
	return name == "prettyPrint" || name == "alt" && value == "json" || name == "returnPartialSuccess" && value == "true"
}

// bindQuery sets the optional fields of a request, which are all that travel in the query.
func bindQuery(message protoreflect.Message, rawQuery string) error {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return googleError(http.StatusBadRequest, "invalid", "The query is malformed: %.200v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		field := message.Descriptor().Fields().ByJSONName(name)
		values := query[name]
		switch {
		case len(values) > 1:
			return googleError(http.StatusBadRequest, "invalid", "The parameter %.200q must be given once", name)
		case ignorable(name, values[0]):
			continue
		case field == nil || !field.HasOptionalKeyword():
			return awsfake.NotModelled(fmt.Sprintf("the parameter %.200q", name+"="+values[0]))
		}
		value := reflect.New(reflect.TypeOf(field.Default().Interface()))
		if field.Kind() == protoreflect.StringKind {
			value.Elem().SetString(values[0])
		} else if json.Unmarshal([]byte(values[0]), value.Interface()) != nil {
			return googleError(http.StatusBadRequest, "invalid", "Invalid value for field '%s': %.200q. Must be of type %s.", name, values[0], field.Kind())
		}
		message.Set(field, protoreflect.ValueOf(value.Elem().Interface()))
	}
	return nil
}

func sendMessage(w http.ResponseWriter, out proto.Message) {
	body, err := protojson.Marshal(out)
	if err != nil {
		sendGoogleError(w, err)
		return
	}
	sendJSON(w, http.StatusOK, json.RawMessage(body))
}

func sendGoogleError(w http.ResponseWriter, err error) {
	refusal, answered := errors.AsType[*googleapi.Error](err)
	switch {
	case answered:
	case errors.Is(err, errors.ErrUnsupported):
		// A 404 would tell the client that its resource is gone.
		refusal = googleError(http.StatusBadRequest, "notModelled", "%v", err)
	default:
		refusal = googleError(http.StatusInternalServerError, "internalError", "%v", err)
	}
	type status struct {
		Code    int                   `json:"code"`
		Message string                `json:"message"`
		Errors  []googleapi.ErrorItem `json:"errors"`
	}
	sendJSON(w, refusal.Code, map[string]status{"error": {refusal.Code, refusal.Message, refusal.Errors}})
}

func sendJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A client that has gone needs no reply.
}
