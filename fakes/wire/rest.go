package wire

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/traits"
)

func binding(operation *smithy.Schema) (*traits.HTTP, bool) {
	return smithy.SchemaTrait[*traits.HTTP](operation)
}

func segments(path string) []string { return strings.Split(strings.TrimPrefix(path, "/"), "/") }

// routeREST claims a request that is signed for the service, or is under one of its collections.
func (s smithyService) routeREST(r *http.Request) (_ smithyRequest, ours bool) {
	if !s.rest {
		return smithyRequest{}, false
	}
	// An ARN has slashes, so the path is split before it is unescaped.
	path := segments(r.URL.EscapedPath())
	ours = signedFor(r, s.signingName)
	for _, o := range s.operations {
		bound, _ := binding(o.schema)
		pattern := segments(bound.URI)
		if labels, matches := matchPath(pattern, path); matches && bound.Method == r.Method {
			return smithyRequest{protocol: restJSON(), operation: o, labels: labels}, true
		}
		ours = ours || pattern[0] == path[0]
	}
	if !ours {
		return smithyRequest{}, false
	}
	return smithyRequest{protocol: restJSON(), err: s.unknownOperation(r.Method + " " + r.URL.EscapedPath())}, true
}

func matchPath(pattern, path []string) (labels map[string]string, matches bool) {
	if len(pattern) != len(path) {
		return nil, false
	}
	labels = map[string]string{}
	for i, part := range pattern {
		text, err := url.PathUnescape(path[i])
		isLabel := strings.HasPrefix(part, "{")
		if err != nil || text == "" || !isLabel && text != part {
			return nil, false
		}
		if isLabel {
			labels[strings.Trim(part, "{}")] = text
		}
	}
	return labels, true
}

// bindURL sets the members of an input that travel in the URL, whatever the body said of them.
func bindURL(in reflect.Value, labels map[string]string, rawQuery string) error {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return err
	}
	members := schemaOf(deserializerOf(in)).Members()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		var values []string
		if parameter, inQuery := smithy.SchemaTrait[*traits.HTTPQuery](members[name]); inQuery {
			values = query[parameter.Name]
			delete(query, parameter.Name)
		} else if label, inPath := labels[name]; inPath {
			values = []string{label}
		} else {
			continue
		}
		if wanted := setField(fieldOf(in, name), values); wanted != "" {
			return fmt.Errorf("the parameter %s must be %s", name, wanted)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !strings.HasPrefix(name, "X-Amz-") { // X-Amz- parameters belong to a presigned URL.
			return fmt.Errorf("the parameter %q is not recognized", name)
		}
	}
	return nil
}

// setField parses values into a field. It returns what the values should have been, if they do not fit.
func setField(field reflect.Value, values []string) (wanted string) {
	field.SetZero()
	if len(values) > 1 && field.Kind() != reflect.Slice {
		return "given once"
	}
	for _, text := range values {
		v := field
		switch field.Kind() {
		case reflect.Slice:
			field.Set(reflect.Append(field, reflect.Zero(field.Type().Elem())))
			v = field.Index(field.Len() - 1)
		case reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
			v = field.Elem()
		default:
		}
		if wanted := setScalar(v, text); wanted != "" {
			return wanted
		}
	}
	return ""
}
