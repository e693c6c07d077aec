package document

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// A Decoder decodes itself. path names the value in error messages.
type Decoder interface {
	DecodeNode(n *Node, path string) error
}

// Options says how strictly to decode.
type Options struct {
	// Partial lets required fields be absent, as in a patch.
	Partial bool
	// Kubernetes refuses a bare number or boolean where text belongs, as the API
	// server does. Otherwise such a value is taken as text, as it was written.
	Kubernetes bool
}

// Decode fills what into points to, and leaves alone what the node does not
// mention. null resets a field, and a field of type *Node keeps its node.
//
// Where the type settles what a scalar means, such as `yes` for a boolean, the
// node is changed to say so. Decoding it again changes nothing.
func (o Options) Decode(n *Node, into any, path string) error {
	return o.decode(n, reflect.ValueOf(into).Elem(), path)
}

// Decode is [Options.Decode] with the default options.
func Decode(n *Node, into any, path string) error { return Options{}.Decode(n, into, path) }

// IsLeaf reports whether a type is decoded as a whole, and not field by field or item by item.
func IsLeaf(t reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case Decoder, json.Unmarshaler, encoding.TextUnmarshaler:
		return true
	}
	return t.Kind() != reflect.Struct && t.Kind() != reflect.Map && t.Kind() != reflect.Slice
}

func (o Options) decode(n *Node, v reflect.Value, path string) error {
	switch {
	case v.Type() == reflect.TypeFor[*Node]():
		v.Set(reflect.ValueOf(n))
		return nil
	case n.Kind == Null:
		v.SetZero()
		return nil
	case v.Kind() == reflect.Pointer:
		fresh := reflect.New(v.Type().Elem()) // What it pointed to may be shared.
		if !v.IsNil() {
			fresh.Elem().Set(v.Elem())
		}
		v.Set(fresh)
		return o.decode(n, v.Elem(), path)
	}

	switch self := v.Addr().Interface().(type) {
	case Decoder:
		return self.DecodeNode(n, path)
	case json.Unmarshaler, *[]byte:
		return invalid(n, path, json.Unmarshal(n.JSON(), self))
	case encoding.TextUnmarshaler:
		return cmp.Or(n.expect(String, path), invalid(n, path, self.UnmarshalText([]byte(n.Text))))
	}
	switch v.Kind() {
	case reflect.Struct:
		return o.decodeStruct(n, v, path)
	case reflect.Map:
		return o.decodeMap(n, v, path)
	case reflect.Slice:
		return o.decodeList(n, v, path)
	case reflect.String:
		return o.decodeString(n, v, path)
	case reflect.Bool:
		return decodeBool(n, v, path)
	default:
		return decodeNumber(n, v, path)
	}
}

func invalid(n *Node, path string, err error) error {
	if err == nil {
		return nil
	}
	return n.Errorf("%s cannot be %q: %v", path, n, err)
}

func (n *Node) expect(kind Kind, path string) error {
	if n.Kind == kind {
		return nil
	}
	found := n.Kind.String()
	if n.Kind != List && n.Kind != Map {
		found = strconv.Quote(n.spelling())
	}
	if n.Kind == String && n.Written == "" && (kind == Number || kind == Bool) && json.Valid([]byte(n.Text)) {
		found += "; remove the quotes"
	}
	return n.Errorf("%s must be %s, not %s", path, kind, found)
}

func (o Options) decodeStruct(n *Node, v reflect.Value, path string) error {
	if err := n.expect(Map, path); err != nil {
		return err
	}
	for _, e := range n.Entries {
		f, err := FieldOf(v.Type(), e, path)
		if err != nil {
			return err
		}
		at := path + "." + e.Key
		if f.ReadOnly {
			return e.Errorf("%s is only read, so it cannot be set; remove it", at)
		}
		if err := cmp.Or(o.decode(e.Value, v.FieldByIndex(f.Index), at), f.Check(e.Value, at)); err != nil {
			return err
		}
	}
	for _, f := range Fields(v.Type()) {
		if !f.Required {
			continue
		}
		if given := n.Get(f.Name); given == nil && !o.Partial || given != nil && (given.Kind == Null || given.Kind == String && given.Text == "") {
			return n.Errorf("%s needs a value for %q", path, f.Name)
		}
	}
	return nil
}

func (o Options) decodeMap(n *Node, v reflect.Value, path string) error {
	if err := n.expect(Map, path); err != nil {
		return err
	}
	merged := reflect.MakeMap(v.Type())
	for key, value := range v.Seq2() {
		merged.SetMapIndex(key, value)
	}
	for _, e := range n.Entries {
		value := reflect.New(v.Type().Elem()).Elem()
		if err := o.decode(e.Value, value, path+"."+e.Key); err != nil {
			return err
		}
		if e.Value.Kind == Null && !o.Kubernetes && value.IsZero() {
			value = reflect.Value{} // Deletes the key.
		}
		merged.SetMapIndex(reflect.ValueOf(e.Key).Convert(v.Type().Key()), value)
	}
	v.Set(merged)
	return nil
}

func (o Options) decodeList(n *Node, v reflect.Value, path string) error {
	if err := n.expect(List, path); err != nil {
		return err
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Items), len(n.Items)))
	for i, item := range n.Items {
		at := fmt.Sprintf("%s[%d]", path, i)
		if item.Kind == Null && !o.Kubernetes {
			return item.Errorf("%s is empty; remove it", at)
		}
		if err := o.decode(item, v.Index(i), at); err != nil {
			return err
		}
	}
	return nil
}

func (o Options) decodeString(n *Node, v reflect.Value, path string) error {
	if n.Kind == Number || n.Kind == Bool {
		if o.Kubernetes {
			return n.Errorf("%s must be text, and Kubernetes refuses a bare %s; write %[2]q", path, n.spelling())
		}
		n.Kind = String
		n.Text = n.spelling()
	}
	v.SetString(n.Text)
	return n.expect(String, path)
}

// decodeBool also accepts YAML 1.1's yes, no, on and off, as kubectl does.
func decodeBool(n *Node, v reflect.Value, path string) error {
	if n.Kind == String {
		switch strings.ToLower(n.Written) {
		case "yes", "y", "on":
			n.Kind, n.Text = Bool, "true"
		case "no", "n", "off":
			n.Kind, n.Text = Bool, "false"
		}
	}
	v.SetBool(n.Text == "true")
	return n.expect(Bool, path)
}

func decodeNumber(n *Node, v reflect.Value, path string) error {
	if err := n.expect(Number, path); err != nil {
		return err
	}
	if json.Unmarshal([]byte(n.Text), v.Addr().Interface()) != nil {
		return n.Errorf("%s cannot be %s; it takes a whole number that fits into %s", path, n.spelling(), v.Kind())
	}
	return nil
}
