package kustomization

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

const namespaceKind = string(manifests.Namespace)

// An ID names an object of a known kind. Its namespace is empty if none is stated.
type ID struct{ Namespace, Name string }

func (id ID) matches(other ID) bool {
	return id.Name == other.Name && cmp.Or(id.Namespace, metav1.NamespaceDefault) == cmp.Or(other.Namespace, metav1.NamespaceDefault)
}

// A Resource is an object of a build.
type Resource struct {
	// kind is empty for a placeholder, which stands for all that a remote base, a chart or a generator produces.
	kind string
	file string
	// ids has the ID in the file, and then the ID after each kustomization.
	ids []ID
}

func placeholder() *Resource { return &Resource{ids: []ID{{}}} }

// Built returns the resource's ID in the output.
func (r *Resource) Built() ID { return r.ids[len(r.ids)-1] }

// beforeTop returns the resource's ID when the top kustomization's patches are applied.
func (r *Resource) beforeTop() ID { return r.ids[len(r.ids)-2] }

// IsGuess reports whether the resource was not found in a local file.
func (r *Resource) IsGuess() bool { return r.file == "" }

// IsSourceOf reports whether an object was read from the resource's file, and not from a build.
func (r *Resource) IsSourceOf(o *manifests.Object) bool {
	return r.kind == o.Type.Kind && r.ids[0].Name == o.Name && !o.FromStdin() && containsFile([]string{r.file}, o.First.File)
}

func (r *Resource) isBuiltAs(o *manifests.Object) bool {
	built := r.Built()
	return r.kind == o.Type.Kind && built.Name == o.Name && (built.Namespace == o.Namespace || built.Namespace == "" && !o.StatesNamespace)
}

func readResources(path string) []*Resource {
	nodes, ok := parseFile(path)
	if !ok {
		return []*Resource{placeholder()}
	}
	return resourcesOf(path, nodes)
}

func resourcesOf(path string, nodes []*document.Node) []*Resource {
	var all []*Resource
	for _, n := range nodes {
		kind := n.TextAt("kind")
		id := ID{n.TextAt("metadata", "namespace"), n.TextAt("metadata", "name")}
		switch {
		case strings.HasSuffix(kind, "List") && n.Get("items") != nil:
			all = append(all, resourcesOf(path, n.Get("items").Items)...)
		case kind != "":
			all = append(all, &Resource{kind: kind, file: path, ids: []ID{id}})
		}
	}
	return all
}

// rename applies the kustomization's namespace, prefix and suffix. It ignores that other cluster-scoped kinds exist,
// since a rehearsal patches none of them.
func (k *Kustomization) rename(kind string, id ID) ID {
	if kind == namespaceKind {
		return ID{Name: cmp.Or(k.Namespace, id.Name)}
	}
	return ID{cmp.Or(k.Namespace, id.Namespace), k.node.TextAt("namePrefix") + id.Name + k.node.TextAt("nameSuffix")}
}

// Unrename removes from a name the prefix and the suffix that the kustomization would add again.
func (k *Kustomization) Unrename(name string) string {
	name = strings.TrimPrefix(name, k.node.TextAt("namePrefix"))
	return strings.TrimSuffix(name, k.node.TextAt("nameSuffix"))
}

// Find returns the resource that an object of a rehearsal's input came from, or nil.
func (k *Kustomization) Find(o *manifests.Object) *Resource {
	i := slices.IndexFunc(k.resources, func(r *Resource) bool { return r.IsSourceOf(o) })
	if i < 0 {
		i = slices.IndexFunc(k.resources, func(r *Resource) bool { return r.isBuiltAs(o) })
	}
	if i < 0 {
		return k.guess(o)
	}
	return k.resources[i]
}

// guess assumes that an object from standard input comes from a placeholder, if the build could give it that ID.
func (k *Kustomization) guess(o *manifests.Object) *Resource {
	i := slices.IndexFunc(k.resources, func(r *Resource) bool { return r.kind == "" })
	if i < 0 || !o.FromStdin() {
		return nil
	}
	before := ID{Name: k.Unrename(o.Name)}
	switch {
	case o.Kind == manifests.Namespace:
		before.Name = o.Name
	case k.Namespace != "":
		before.Namespace = k.resources[i].beforeTop().Namespace
	case o.StatesNamespace:
		before.Namespace = o.Namespace
	}
	r := &Resource{kind: o.Type.Kind, ids: []ID{before, k.rename(o.Type.Kind, before)}}
	if !r.isBuiltAs(o) {
		return nil
	}
	return r
}

// FindNamespace returns the Namespace that the output has under a name, or nil.
func (k *Kustomization) FindNamespace(name string) *Resource {
	for _, r := range k.resources {
		if r.kind == namespaceKind && r.Built().Name == name {
			return r
		}
	}
	return nil
}

// PatchID returns how a patch of the kustomization names a resource. Kustomize matches a patch with
// any ID that a resource has had so far, and refuses one that matches two. So it is the ID in
// the file, unless another resource has had that ID too, as when a base is included twice.
func (k *Kustomization) PatchID(r *Resource) ID {
	for _, other := range k.resources {
		if other != r && other.kind == r.kind && slices.ContainsFunc(other.ids[:len(other.ids)-1], r.ids[0].matches) {
			return r.beforeTop()
		}
	}
	return r.ids[0]
}
