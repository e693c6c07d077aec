package document

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Field describes a struct field under its name in YAML or JSON. Its rules come from the same
// jsonschema tag as the published schema, so the two cannot drift apart.
type Field struct {
	Name      string
	Index     []int
	Type      reflect.Type
	OmitEmpty bool
	Required  bool
	ReadOnly  bool
	Enum      []string
	Min, Max  *float64
}

var fieldCache sync.Map // From reflect.Type to []Field.

// Fields lists a struct's fields, including the fields of inlined structs.
func Fields(t reflect.Type) []Field {
	if known, ok := fieldCache.Load(t); ok {
		return known.([]Field)
	}
	var fields []Field
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case name == "" && f.Anonymous && f.Type.Kind() == reflect.Struct:
			for _, inner := range Fields(f.Type) {
				inner.Index = slices.Concat(f.Index, inner.Index)
				fields = append(fields, inner)
			}
		case name != "" && name != "-":
			field := Field{Name: name, Index: f.Index, Type: f.Type, OmitEmpty: strings.Contains(options, "omit")}
			field.readRules(f.Tag.Get("jsonschema"))
			fields = append(fields, field)
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func (f *Field) readRules(tag string) {
	for rule := range strings.SplitSeq(tag, ",") {
		name, value, _ := strings.Cut(rule, "=")
		number, _ := strconv.ParseFloat(value, 64)
		switch name {
		case "required":
			f.Required = true
		case "readOnly":
			f.ReadOnly = true
		case "enum":
			f.Enum = append(f.Enum, value)
		case "minimum":
			f.Min = &number
		case "maximum":
			f.Max = &number
		}
	}
}

// FieldOf finds the field that an entry names, in the struct at path.
func FieldOf(t reflect.Type, e Entry, path string) (Field, error) {
	fields := Fields(t)
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == e.Key }); i >= 0 {
		return fields[i], nil
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return Field{}, e.Errorf("unknown field %q in %s; %s", e.Key, path, Suggest(e.Key, names))
}

// Check refuses a value outside the field's choices or bounds, if it has any.
func (f Field) Check(n *Node, path string) error {
	if f.Enum != nil && n.Kind != Null && !slices.Contains(f.Enum, n.Text) {
		return n.Errorf("%s cannot be %q; %s", path, n.Text, Suggest(n.Text, f.Enum))
	}
	if n.Kind != Number {
		return nil
	}
	number, _ := strconv.ParseFloat(n.Text, 64)
	if f.Min != nil && number < *f.Min {
		return n.Errorf("%s is %s, but must be at least %g", path, n.Text, *f.Min)
	}
	if f.Max != nil && number > *f.Max {
		return n.Errorf("%s is %s, but the limit is %g", path, n.Text, *f.Max)
	}
	return nil
}
