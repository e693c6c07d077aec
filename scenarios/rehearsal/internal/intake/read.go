package intake

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/document"
)

// An Input is the objects of some sources, in order and each once, without the Secrets.
type Input struct {
	Objects []*Object
	// Notes says what was skipped, replaced or ignored.
	Notes []string

	namespace string
	byKey     map[key]*Object
	// pending has the patches of the folder that is being read, and deletions those that have deleted an object.
	pending, deletions []*Object
}

// Read puts objects that name no namespace into the given one.
func Read(sources []Source, namespace string) (*Input, error) {
	in := &Input{namespace: namespace, byKey: map[key]*Object{}}
	for i, source := range sources {
		if err := in.read(source); err != nil {
			return nil, err
		}
		if i+1 < len(sources) && sources[i+1].InFolder && sources[i+1].folder == source.folder {
			continue
		}
		if err := in.applyPending(); err != nil {
			return nil, err
		}
	}
	return in, nil
}

func (in *Input) read(source Source) error {
	documents, err := parse(source)
	if err != nil && source.InFolder && isBystander(source) {
		in.Note(document.Position{File: source.Name}, "this is no manifest, and is skipped")
		return nil
	}
	if err != nil {
		return err
	}
	for _, d := range documents {
		if err := in.add(d, source.InFolder); err != nil {
			return err
		}
	}
	return nil
}

// isBystander reports whether a file that cannot be parsed is plainly no manifest.
func isBystander(source Source) bool {
	text, err := document.Text(source.Name, source.Data)
	return err == nil && len(source.Data) <= document.MaxFileSize &&
		(strings.HasPrefix(filepath.Base(source.Name), "values") || !anyKind.Match(text) && templateLine(text) < 0)
}

// Note adds a note, once.
func (in *Input) Note(at document.Position, format string, args ...any) {
	if note := at.String() + ": " + fmt.Sprintf(format, args...); !slices.Contains(in.Notes, note) {
		in.Notes = append(in.Notes, note)
	}
}

// Find returns an object, or nil. The namespace of one that has none is "".
func (in *Input) Find(kind Kind, namespace, name string) *Object {
	return in.byKey[key{"", string(kind), namespace, name}]
}

// All returns the objects of some kinds.
func (in *Input) All(kinds ...Kind) []*Object {
	return slices.DeleteFunc(slices.Clone(in.Objects), func(o *Object) bool { return !slices.Contains(kinds, o.Kind) })
}

func (in *Input) add(d parsed, inFolder bool) error {
	kind := d.TextAt("kind")
	switch {
	case strings.EqualFold(kind, "Secret"), kind == "SecretList", d.Kind == document.Null:
		return nil
	case d.Kind == document.List:
		return in.addList(d, d.Items, inFolder)
	case strings.HasSuffix(kind, "List") && d.Get("items") != nil:
		return in.addList(d, typedItems(d.Node), inFolder)
	case kind == "Kustomization" && d.Get("spec") == nil, strings.HasPrefix(d.TextAt("apiVersion"), "kustomize.config.k8s.io/"):
		in.Note(d.Position, "a kustomization is skipped; for what it changes to count, pipe in `kustomize build`")
		return nil
	case kind != "" && d.TextAt("apiVersion") != "":
		return in.addObject(d, inFolder)
	case d.Get("Pulled") != nil && d.Get("Digest") != nil: // Helm prints this before a chart from a registry.
		return nil
	case inFolder && (d.Get("metadata") == nil || kind == "" && d.Get("apiVersion") == nil && d.Get("spec") == nil):
		in.Note(document.Position{File: d.File}, "this is no manifest, and is skipped")
		return nil
	}
	for _, field := range []string{"apiVersion", "kind"} {
		if err := findSlip(d.Node, field); err != nil {
			return err
		}
	}
	return d.Errorf("this is no manifest, which needs an apiVersion and a kind")
}

func (in *Input) addList(list parsed, items []*document.Node, inFolder bool) error {
	if given := list.Get("items"); given != nil && given.Kind != document.List && given.Kind != document.Null {
		return given.Errorf("items must be a list, not %s", given.Kind)
	}
	for _, item := range items {
		if err := in.add(parsed{item, list.flaw}, inFolder); err != nil {
			return err
		}
	}
	return nil
}

// typedItems returns a list's items. Those of one such as PodList do not state their kind.
func typedItems(list *document.Node) []*document.Node {
	items, kind := list.Get("items").Items, strings.TrimSuffix(list.TextAt("kind"), "List")
	for _, item := range items {
		if kind != "" && item.Kind == document.Map && item.Get("kind") == nil {
			item.Set("kind", kind)
			item.Set("apiVersion", list.TextAt("apiVersion"))
		}
	}
	return items
}

func (in *Input) addObject(d parsed, inFolder bool) error {
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		if strings.Contains(d.TextAt(path...), "{{") {
			return d.Get(path...).Errorf("this is a template; %s", render)
		}
	}
	kind, p, err := identify(d.Node)
	if err != nil {
		return err
	}
	o := &Object{
		Kind: p.kind, Type: kind, Name: d.TextAt("metadata", "name"), Owner: ownerOf(d.Node),
		First: d.Node, Node: d.Node, flaw: d.flaw, input: in,
	}
	if o.Name == "" && directiveOf(d.Node) == deleteDirective {
		in.Note(d.Position, "this patch names no %s to delete, so it is skipped", kind.Kind)
		return nil
	}
	if o.Name == "" && o.Kind != Other {
		return cmp.Or(findSlip(d.Node, "metadata"), d.Errorf("this %s needs metadata with a name", kind.Kind))
	}
	if isPassing(o) {
		in.Note(d.Position, "%s is a Helm hook or test, and is skipped", o)
		return nil
	}
	in.tidy(o)
	if o.Name == "" {
		o.Name = d.TextAt("metadata", "generateName")
		in.Objects = append(in.Objects, o)
		return nil
	}
	return in.store(o, inFolder)
}

// isPassing reports whether Helm makes an object only for a moment. Other
// hooks, such as an Ingress that is installed last, stay and serve.
func isPassing(o *Object) bool {
	hook := o.Node.TextAt("metadata", "annotations", "helm.sh/hook")
	lasts := strings.Contains(hook, "install") || strings.Contains(hook, "upgrade")
	return hook != "" && (!lasts || o.Type.Kind == "Job" || o.Type.Kind == "Pod" ||
		strings.Contains(o.Node.TextAt("metadata", "annotations", "helm.sh/hook-delete-policy"), "hook-succeeded"))
}

func ownerOf(n *document.Node) Owner {
	if owners := n.Get("metadata", "ownerReferences"); owners != nil && len(owners.Items) > 0 {
		controller := slices.IndexFunc(owners.Items, func(owner *document.Node) bool { return owner.TextAt("controller") == "true" })
		owner := owners.Items[max(controller, 0)]
		return Owner{owner.TextAt("kind"), owner.TextAt("name")}
	}
	return Owner{}
}

// tidy removes what a cluster added to an object, and fills in the namespace.
func (in *Input) tidy(o *Object) {
	metadata := o.Node.Get("metadata")
	if o.Kind == Service && metadata.Get("uid") != nil && o.Node.TextAt("spec", "clusterIP") != corev1.ClusterIPNone {
		o.Node.Get("spec").Delete("clusterIP", "clusterIPs")
	}
	o.Node.Delete("status")
	metadata.Delete("uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "managedFields",
		"deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences", "finalizers")
	metadata.Get("annotations").Delete(corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision")
	if !kube.Namespaced(o.Type.GroupKind()) {
		metadata.Delete("namespace")
		return
	}
	o.StatesNamespace = metadata.TextAt("namespace") != ""
	o.Namespace = cmp.Or(metadata.TextAt("namespace"), in.namespace)
	if metadata != nil && metadata.Kind == document.Map {
		metadata.Set("namespace", o.Namespace)
	}
}
