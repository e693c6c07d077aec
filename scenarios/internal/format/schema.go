package format

import (
	"net/netip"
	"reflect"

	"github.com/invopop/jsonschema"
	"github.com/spf13/pflag"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/domains"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// Schema describes scenario files to editors. Kubernetes manifests and `where`
// are left open: the loader checks those.
func Schema() *jsonschema.Schema {
	root := schemaOf(reflect.TypeFor[Scenario]())
	root.Version = jsonschema.Version
	root.Title = "towtank scenario"
	root.PatternProperties = map[string]*jsonschema.Schema{"^x-": jsonschema.TrueSchema}
	root.Definitions = jsonschema.Definitions{"item": itemSchema()}
	root.Properties.Set("settings", settingsSchema())
	return root
}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true, Mapper: unionSchema}
	s := reflector.ReflectFromType(t)
	s.Version = ""
	return s
}

// unionSchema describes the types that can be written in several ways.
func unionSchema(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[Step]():
		verbs := schemaOf(reflect.TypeFor[Verbs]())
		bare := &jsonschema.Schema{Type: "string"}
		verbs.MinProperties = new(uint64(1))
		verbs.MaxProperties = new(uint64(1))
		for _, verb := range bareVerbs {
			bare.Enum = append(bare.Enum, verb)
			argument := verbs.Properties.Value(verb)
			verbs.Properties.Set(verb, &jsonschema.Schema{Description: argument.Description, AnyOf: []*jsonschema.Schema{argument, {Type: "null"}}})
		}
		return anyOf(bare, verbs)
	case reflect.TypeFor[Apply]():
		return itemReference()
	case reflect.TypeFor[Reconfiguration]():
		return settingsSchema()
	case reflect.TypeFor[Count]():
		return anyOf(&jsonschema.Schema{Type: "integer", Minimum: "0"}, schemaOf(reflect.TypeFor[Bounds]()))
	case reflect.TypeFor[document.Node]():
		return &jsonschema.Schema{Type: "object"}
	case reflect.TypeFor[netip.Addr]():
		return &jsonschema.Schema{Type: "string", Format: "ipv4"}
	case reflect.TypeFor[netip.Prefix]():
		return &jsonschema.Schema{Type: "string"}
	default:
		return nil
	}
}

func anyOf(choices ...*jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: choices}
}

func itemReference() *jsonschema.Schema { return &jsonschema.Schema{Ref: "#/$defs/item"} }

func itemSchema() *jsonschema.Schema {
	ofKind := func(t reflect.Type) *jsonschema.Schema {
		s := schemaOf(t)
		s.Title = t.Name()
		s.Required = append(s.Required, "kind")
		s.Properties.Set("kind", &jsonschema.Schema{Const: t.Name()})
		for _, f := range document.Fields(t) {
			if f.ReadOnly {
				s.Properties.Delete(f.Name)
			}
		}
		return s
	}
	repeat := ofKind(reflect.TypeFor[Repeat]())
	repeat.Properties.Value("items").Type, repeat.Properties.Value("items").Ref = "", itemReference().Ref
	item := anyOf(
		&jsonschema.Schema{Type: "string", Description: "A file or a folder, relative to the scenario."},
		&jsonschema.Schema{Type: "array", Items: itemReference()},
		&jsonschema.Schema{Type: "object", Description: "A Kubernetes manifest.", Required: []string{"apiVersion", "kind"}},
		repeat,
	)
	for _, kind := range domains.Kinds() {
		if kind.Access()&world.Apply != 0 {
			item.AnyOf = append(item.AnyOf, ofKind(kind.Type()))
		}
	}
	return item
}

func settingsSchema() *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
	flags, _ := settingFlags(new(defaultSettings()))
	flags.VisitAll(func(f *pflag.Flag) {
		s.Properties.Set(f.Name, &jsonschema.Schema{Description: f.Usage + " (default " + f.DefValue + ")"})
	})
	return s
}
