package manifests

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

// An Input holds the objects of some sources, in order, with patches applied and without the Secrets.
type Input struct {
	Objects []*Object
	// Notes says what was skipped, replaced or ignored.
	Notes []string

	namespace string
	byKey     map[key]*Object
	// pending holds the patches of the folder that is being read. deletions holds the patches that have deleted an object.
	pending, deletions []*Object
}

// Read parses the sources. Objects that state no namespace get the given namespace.
func Read(sources []Source, namespace string) (*Input, error) {
	in := &Input{namespace: namespace, byKey: map[key]*Object{}}
	for i, source := range sources {
		if err := in.read(source); err != nil {
			return nil, err
		}
		if i+1 < len(sources) && source.Folder != "" && sources[i+1].Folder == source.Folder {
			continue
		}
		if err := in.applyPending(); err != nil {
			return nil, err
		}
	}
	return in, nil
}

func (in *Input) read(source Source) error {
	documents, err := document.ParseLenient(source.Name, source.Data)
	if err != nil && source.Folder != "" && isUnrelatedFile(source) {
		in.Note(document.Position{File: source.Name}, "this is no manifest, and is skipped")
		return nil
	}
	if err != nil {
		return source.explain(err)
	}
	return in.addAll(documents, source)
}

// isUnrelatedFile reports whether a file that cannot be parsed is plainly no manifest, such as a chart's values.
func isUnrelatedFile(source Source) bool {
	text, err := document.Text(source.Name, source.Data)
	return err == nil && len(source.Data) <= document.MaxFileSize &&
		(strings.HasPrefix(filepath.Base(source.Name), "values") || !anyKind.Match(text) && templateLine(string(text)) < 0)
}

// Note adds a note, once.
func (in *Input) Note(at document.Position, format string, args ...any) {
	if note := at.String() + ": " + fmt.Sprintf(format, args...); !slices.Contains(in.Notes, note) {
		in.Notes = append(in.Notes, note)
	}
}

// Find returns an object, or nil. The namespace is "" for a cluster-scoped object.
func (in *Input) Find(kind Kind, namespace, name string) *Object {
	return in.byKey[key{"", string(kind), namespace, name}]
}

// All returns the objects of some kinds.
func (in *Input) All(kinds ...Kind) []*Object {
	return slices.DeleteFunc(slices.Clone(in.Objects), func(o *Object) bool { return !slices.Contains(kinds, o.Kind) })
}

func (in *Input) add(d *document.Node, source Source) error {
	kind := d.TextAt("kind")
	switch {
	case strings.EqualFold(kind, "Secret"), kind == "SecretList", d.Kind == document.Null:
		return nil
	case d.Kind == document.List, strings.HasSuffix(kind, "List") && d.Get("items") != nil:
		return in.addList(d, source)
	case kind == "Kustomization" && d.Get("spec") == nil, strings.HasPrefix(d.TextAt("apiVersion"), "kustomize.config.k8s.io/"):
		in.Note(d.Position, "a kustomization is skipped; for what it changes to count, pipe in `kustomize build`")
		return nil
	case kind != "" && d.TextAt("apiVersion") != "":
		return in.addObject(d, source)
	case d.Get("Pulled") != nil && d.Get("Digest") != nil: // Helm prints this before a chart from a registry.
		return nil
	case source.Folder != "" && (d.Get("metadata") == nil || kind == "" && d.Get("apiVersion") == nil && d.Get("spec") == nil):
		in.Note(document.Position{File: d.File}, "this is no manifest, and is skipped")
		return nil
	}
	return cmp.Or(findTypo(d, "apiVersion"), findTypo(d, "kind"), d.Errorf("this is no manifest, which needs an apiVersion and a kind"))
}

func (in *Input) addAll(documents []*document.Node, source Source) error {
	for _, d := range documents {
		if err := in.add(d, source); err != nil {
			return err
		}
	}
	return nil
}

// addList adds the items of an array, of a List, or of a typed one such as PodList, whose items do not state their
// kind.
func (in *Input) addList(list *document.Node, source Source) error {
	items := cmp.Or(list.Get("items"), list)
	// A second `items`, or an item that lacks its dash, repeats keys and would hide objects.
	for _, n := range append([]*document.Node{list}, items.Items...) {
		if err := n.OwnErr(); err != nil {
			return source.explain(err)
		}
	}
	if items.Kind != document.List && items.Kind != document.Null {
		return items.Errorf("items must be a list, not %s", items.Kind)
	}
	kind := strings.TrimSuffix(list.TextAt("kind"), "List")
	for _, item := range items.Items {
		if kind != "" && item.Kind == document.Map && item.Get("kind") == nil {
			item.Set("kind", kind)
			item.Set("apiVersion", list.TextAt("apiVersion"))
		}
	}
	return in.addAll(items.Items, source)
}

func (in *Input) addObject(d *document.Node, source Source) error {
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		if strings.Contains(d.TextAt(path...), "{{") {
			return d.Get(path...).Errorf(templateMessage)
		}
	}
	kind, info, err := identify(d)
	if err != nil {
		return err
	}
	o := &Object{
		Kind: info.kind, info: info, Type: kind, Name: d.TextAt("metadata", "name"), Owner: ownerOf(d),
		First: d, Node: d, parseErr: d.Err(), input: in,
	}
	if o.Name == "" && directiveOf(d) == deleteDirective {
		in.Note(d.Position, "this patch names no %s to delete, so it is skipped", kind.Kind)
		return nil
	}
	if o.Name == "" && o.Kind != Other {
		return cmp.Or(o.parseErr, findTypo(d, "metadata"), d.Errorf("this %s needs metadata with a name", kind.Kind))
	}
	if isTransientHelmHook(o) {
		in.Note(d.Position, "%s is a Helm hook or test, and is skipped", o)
		return nil
	}
	in.removeServerFields(o)
	if o.Name == "" {
		o.Name = d.TextAt("metadata", "generateName")
		in.Objects = append(in.Objects, o)
		return nil
	}
	return in.store(o, source.Folder != "")
}

// isTransientHelmHook reports whether an object is a Helm hook that exists only briefly. Other hooks, such as an Ingress that is
// installed last, stay and serve.
func isTransientHelmHook(o *Object) bool {
	hook := o.Node.TextAt("metadata", "annotations", "helm.sh/hook")
	lasts := strings.Contains(hook, "install") || strings.Contains(hook, "upgrade")
	return hook != "" && (!lasts || o.Type.Kind == "Job" || o.Type.Kind == "Pod" ||
		strings.Contains(o.Node.TextAt("metadata", "annotations", "helm.sh/hook-delete-policy"), "hook-succeeded"))
}

func ownerOf(n *document.Node) Owner {
	owners := n.ItemsAt("metadata", "ownerReferences")
	if len(owners) == 0 {
		return Owner{}
	}
	controller := slices.IndexFunc(owners, func(owner *document.Node) bool { return owner.TextAt("controller") == "true" })
	owner := owners[max(controller, 0)]
	return Owner{owner.TextAt("kind"), owner.TextAt("name")}
}

// removeServerFields removes what a cluster added to an object, and fills in the namespace.
func (in *Input) removeServerFields(o *Object) {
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
