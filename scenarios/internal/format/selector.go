package format

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/domains"
	"github.com/towtank/towtank/scenarios/internal/match"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A Selector picks Kubernetes objects of one kind, or records: anything else that a scenario can see, such as targets or API calls.
type Selector struct {
	Kind       string            `json:"kind" jsonschema:"required" jsonschema_description:"A kind of record, or a Kubernetes kind."`
	APIVersion string            `json:"apiVersion,omitempty" jsonschema_description:"Selects the Kubernetes kind where a record has the same name, as ServiceNetwork has."`
	Name       string            `json:"name,omitempty"`
	Namespace  string            `json:"namespace,omitempty" jsonschema_description:"Default: all."`
	Labels     map[string]string `json:"labels,omitempty" jsonschema_description:"On a record with a pod field: that pod's labels."`
	Where      *document.Node    `json:"where,omitempty" jsonschema_description:"Matches part of the object."`

	// Record is set if Kind names a kind of record.
	Record world.Kind `json:"-"`
	// Pattern is Where, compiled against Type. Type is nil for decoded JSON.
	Pattern *match.Pattern `json:"-"`
	Type    reflect.Type   `json:"-"`
}

func (s *Selector) String() string {
	words := []string{s.Kind}
	if s.Name != "" {
		words = append(words, "named "+s.Name)
	}
	if s.Namespace != "" {
		words = append(words, "in "+s.Namespace)
	}
	if len(s.Labels) > 0 {
		words = append(words, "labelled "+labels.Set(s.Labels).String())
	}
	if s.Pattern != nil {
		words = append(words, "where "+s.Where.String())
	}
	return strings.Join(words, " ")
}

// compileSelector checks a selector, written as n, and that its kind allows the access (patch or delete) that the step needs.
func (l *loader) compileSelector(s *Selector, n *document.Node, access world.Access) (err error) {
	for _, e := range n.Entries {
		if e.Value.Kind == document.Null || e.Value.Kind == document.String && e.Value.Text == "" {
			return e.Errorf("%s is blank; give it a value, or leave it out", e.Key)
		}
	}
	group, err := l.selectedGroup(s, n)
	if err != nil {
		return err
	}
	if err := l.resolveSelectedKind(s, n, group, access); err != nil {
		return err
	}
	if s.Where == nil {
		return nil
	}
	if s.Where.Kind != document.Map {
		return s.Where.Errorf("where must be a map of the fields to match, not %s", s.Where.Kind)
	}
	s.Pattern, err = match.Compile(s.Where, s.Type, s.Kind)
	if err != nil || s.Record == nil {
		return err
	}
	for _, e := range s.Where.Entries {
		if err := l.checkRecordValue(s, e); err != nil {
			return err
		}
	}
	return nil
}

// resolveSelectedKind sets a selector's Record and Type.
func (l *loader) resolveSelectedKind(s *Selector, n *document.Node, group string, access world.Access) (err error) {
	if kind := domains.KindNamed(s.Kind); kind != nil && s.APIVersion == "" && !l.appliesRBACRole(s.Kind) {
		s.Record = kind
		s.Type = kind.Type()
		return checkRecordSelector(s, n, access)
	}
	s.Type, err = l.objectType(n.Get("kind"))
	if err == nil && s.Namespace != "" && !kube.Namespaced(schema.GroupKind{Group: group, Kind: s.Kind}) {
		return n.Get("namespace").Errorf("a %s is in no namespace; leave that out", s.Kind)
	}
	return err
}

// selectedGroup checks a selector's apiVersion, and returns its group. The group is "" if there is no apiVersion.
func (l *loader) selectedGroup(s *Selector, n *document.Node) (string, error) {
	if s.APIVersion == "" {
		return "", nil
	}
	at := n.Get("apiVersion")
	version, err := schema.ParseGroupVersion(s.APIVersion)
	if err != nil {
		return "", at.Errorf("apiVersion cannot be %q; write it like v1 or apps/v1", s.APIVersion)
	}
	preferred, isServed := served().preferred[s.Kind]
	_, isApplied := l.applied[s.Kind]
	isRecord := domains.KindNamed(s.Kind) != nil
	switch {
	case isApplied:
	case isServed && preferred.Group != version.Group:
		return "", at.Errorf("a %s cannot be selected in %s; did you mean apiVersion %s?", s.Kind, version, preferred.GroupVersion())
	case isRecord && !isServed:
		return "", at.Errorf("%s is a record, not a Kubernetes kind; remove its apiVersion", s.Kind)
	}
	return version.Group, nil
}

// appliesRBACRole reports whether a kind's name stands for Kubernetes' Role, not for the record.
func (l *loader) appliesRBACRole(kind string) bool {
	_, applied := l.applied[kind]
	return applied && kind == "Role"
}

// checkRecordValue refuses a text that no record of this scenario can have.
func (l *loader) checkRecordValue(s *Selector, e document.Entry) error {
	switch traits := s.Record.Traits(); {
	case e.Value.Kind != document.String:
		return nil
	case traits.HasBackendGroup && e.Key == "group":
		return l.checkGroupName(e)
	case traits.Log:
		return l.checkLogValue(s, e)
	default:
		return nil
	}
}

func (l *loader) checkGroupName(e document.Entry) error {
	switch name := e.Value.Text; {
	case l.Scheme != nil: // Other controllers may make groups.
	case strings.HasPrefix(name, "k8s-"): // So does the Lattice controller.
	case len(l.groups) == 0:
		return e.Errorf("the scenario applies no TargetGroup, so none is named %q", name)
	case !slices.Contains(l.groups, name):
		return e.Errorf("the scenario applies no TargetGroup named %q; %s", name, document.Suggest(name, l.groups))
	}
	return nil
}

// checkLogValue checks a field of a Call, an Event or a Strike (one hit of an injected fault).
func (l *loader) checkLogValue(s *Selector, e document.Entry) error {
	switch text := e.Value.Text; {
	case e.Key == "operation" && strings.ContainsAny(text, ":*"):
		return e.Errorf("operation is one bare name, such as RegisterTargets; the API goes in api, and there are no wildcards")
	case e.Key == "operation":
		return l.checkOperation(e.Value, s.Where.TextAt("api"), text)
	case e.Key == "result" && text != sim.ResultOK && strings.EqualFold(text, sim.ResultOK):
		return e.Errorf("result cannot be %q; did you mean %q?", text, sim.ResultOK)
	case e.Key == "resource" && s.Where.TextAt("api") == kube.APIName && strings.Contains(text, "/"):
		return e.Errorf("resource is the object's bare name; the kind is part of operation, and namespace goes beside where")
	case e.Key == "resource":
		return l.checkResource(e.Value)
	case e.Key == "object" && !strings.Contains(text, "/"):
		return e.Errorf("object is written Kind/name, such as TargetGroupBinding/%s", text)
	}
	return nil
}

func checkRecordSelector(s *Selector, n *document.Node, access world.Access) error {
	if err := checkAccess(s.Record, n, access); err != nil {
		return err
	}
	has := func(name string) bool {
		return slices.ContainsFunc(document.Fields(s.Type), func(f document.Field) bool { return f.Name == name })
	}
	var missing string
	switch {
	case s.Name != "" && !has("name"):
		missing = "name"
	case len(s.Labels) > 0 && !has("pod") && !has("labels"):
		missing = "labels"
	case s.Namespace != "" && !has("pod") && !has("object") && !has("resource"):
		missing = "namespace"
	default:
		return nil
	}
	return n.Get(missing).Errorf("a record of kind %s has no %s; select it with where", s.Kind, missing)
}

func checkAccess(kind world.Kind, n *document.Node, access world.Access) error {
	switch {
	case kind.Access()&access == access:
		return nil
	case kind.Access() == 0:
		return n.Errorf("%s records are only observed; use them in expect", kind.Name())
	case access == world.Patch:
		return n.Errorf("a %s cannot be patched; delete it and apply another", kind.Name())
	default:
		return n.Errorf("a %s cannot be deleted; apply it again to change it", kind.Name())
	}
}

func (l *loader) compilePatch(p *Patch, n *document.Node) error {
	if err := l.compileSelector(&p.Selector, n, world.Patch); err != nil {
		return err
	}
	if p.With.Kind != document.Map {
		return p.With.Errorf("with must be a map of the fields to change, not %s", p.With.Kind)
	}
	if p.Type == nil {
		return nil
	}
	if p.Record != nil && p.With.Get("name") != nil {
		return p.With.Errorf("a patch cannot rename a %s", p.Kind)
	}
	patched := reflect.New(p.Type).Interface()
	if err := (document.Options{Partial: true, Kubernetes: p.Record == nil}).Decode(p.With, patched, p.Kind); err != nil {
		return err
	}
	if p.Record != nil {
		return p.Record.Validate(patched, p.With, world.Patch)
	}
	return checkReplicas(patched, p.With)
}
