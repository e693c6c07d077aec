package wire

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/aws/smithy-go"
)

// deserializerOf returns the deserializer for the structure at a pointer. Not every SDK generates one for its inputs.
func deserializerOf(pointer reflect.Value) smithy.Deserializable {
	if own, can := reflect.TypeAssert[smithy.Deserializable](pointer); can {
		return own
	}
	return reflected{pointer}
}

func fieldOf(pointer reflect.Value, member string) reflect.Value {
	return pointer.Elem().FieldByName(strings.ToUpper(member[:1]) + member[1:])
}

// reflected deserializes an input by reflection. It gets the schema from the input's serializer.
type reflected struct{ pointer reflect.Value }

func (r reflected) Deserialize(d smithy.ShapeDeserializer) error {
	var probe writeProbe
	reflect.New(r.pointer.Type().Elem()).Interface().(smithy.Serializable).Serialize(&probe)
	return smithy.ReadStruct(d, probe.schema, func(member *smithy.Schema) error {
		return read(d, member, fieldOf(r.pointer, member.MemberName()))
	})
}

func read(d smithy.ShapeDeserializer, schema *smithy.Schema, v reflect.Value) error {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return read(d, schema, v.Elem())
	case reflect.Struct:
		return deserializerOf(v.Addr()).Deserialize(d)
	case reflect.Slice:
		return smithy.ReadList(d, schema, func() error {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			return read(d, schema.ListMember(), v.Index(v.Len()-1))
		})
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		return smithy.ReadMap(d, schema, func(key string) error {
			value := reflect.New(v.Type().Elem()).Elem()
			err := read(d, schema.MapValue(), value)
			v.SetMapIndex(reflect.ValueOf(key), value)
			return err
		})
	case reflect.String:
		var text string
		err := d.ReadString(schema, &text)
		v.SetString(text)
		return err
	case reflect.Int32:
		return d.ReadInt32(schema, v.Addr().Interface().(*int32))
	case reflect.Bool:
		return d.ReadBool(schema, v.Addr().Interface().(*bool))
	default:
		return fmt.Errorf("the member %s is of a type that cannot be read", schema.MemberName())
	}
}

// A writeProbe is a serializer that only captures the schema. It is given an empty structure, which writes no member.
type writeProbe struct {
	smithy.ShapeSerializer
	schema *smithy.Schema
}

func (p *writeProbe) WriteStruct(schema *smithy.Schema) { p.schema = schema }
func (p *writeProbe) CloseStruct()                      {}

// schemaOf returns a structure's schema. An operation's schema has no link to its input's schema,
// but the input passes it to the deserializer in its first call, where a readProbe captures it.
func schemaOf(structure smithy.Deserializable) *smithy.Schema {
	var probe readProbe
	_ = structure.Deserialize(&probe) // The probe always stops it.
	return probe.schema
}

type readProbe struct {
	smithy.ShapeDeserializer
	schema *smithy.Schema
}

func (p *readProbe) ReadStruct(schema *smithy.Schema) error {
	p.schema = schema
	return errors.ErrUnsupported
}
