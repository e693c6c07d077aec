package wire

import (
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

// envelope lists the parameters that are not an operation's own.
var envelope = []string{"Action", "Version", "AWSAccessKeyId", "Expires", "SecurityToken", "Signature", "SignatureMethod", "SignatureVersion", "Timestamp"}

// A formDecoder fills an SDK input from parameters such as Targets.member.1.Id.
type formDecoder struct {
	dialect
	// itemsLeft is how many more list items may be allocated, which stops a huge index from using up memory.
	// Lists have no gaps, so a valid request has no more items than there are dots in its parameters.
	itemsLeft int
}

func decodeForm(d dialect, form url.Values, in reflect.Value) error {
	decoder := formDecoder{dialect: d}
	for name := range form {
		decoder.itemsLeft += strings.Count(name, ".")
	}
	for _, name := range slices.Sorted(maps.Keys(form)) {
		if slices.Contains(envelope, name) || strings.HasPrefix(name, "X-Amz-") {
			continue
		}
		if err := decoder.set(in, name, strings.Split(name, "."), form.Get(name)); err != nil {
			return err
		}
	}
	return nil
}

func (d *formDecoder) set(v reflect.Value, name string, path []string, value string) error {
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = v.Elem()
	}
	switch {
	case v.Kind() == reflect.Struct && len(path) > 0:
		for field, member := range v.Fields() {
			if field.IsExported() && d.parameter(field) == path[0] {
				return d.set(member, name, path[1:], value)
			}
		}
	case v.Kind() == reflect.Slice && len(path) == 0 && value == "":
		return nil // An empty list.
	case v.Kind() == reflect.Slice:
		if item, rest, found := d.item(v, path); found {
			return d.set(item, name, rest, value)
		}
	case len(path) == 0:
		if wanted := setScalar(v, value); wanted != "" {
			return awsfake.Error(d.invalidParameter(), fmt.Sprintf("The parameter %.100s must be %s", name, wanted))
		}
		return nil
	}
	return awsfake.Error(d.unknownParameter(), fmt.Sprintf("The parameter %.100s is not recognized", name))
}

// item returns the item of a list that a path leads to, growing the list to it.
func (d *formDecoder) item(list reflect.Value, path []string) (item reflect.Value, rest []string, found bool) {
	if word := d.listParameter(); word != "" {
		if len(path) == 0 || path[0] != word {
			return item, nil, false
		}
		path = path[1:]
	}
	if len(path) == 0 {
		return item, nil, false
	}
	n, err := strconv.Atoi(path[0])
	missing := max(n-list.Len(), 0)
	if err != nil || n < 1 || missing > d.itemsLeft {
		return item, nil, false
	}
	d.itemsLeft -= missing
	list.Grow(missing)
	list.SetLen(list.Len() + missing)
	return list.Index(n - 1), path[1:], true
}

// setScalar parses text into a value. It returns what the text should have been, if it does not fit.
func setScalar(v reflect.Value, text string) (wanted string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Bool:
		if text != "true" && text != "false" {
			return "true or false"
		}
		v.SetBool(text == "true")
	case reflect.Int32, reflect.Int64:
		n, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if err != nil {
			return "a whole number"
		}
		v.SetInt(n)
	default:
		return "given by its members"
	}
	return ""
}
