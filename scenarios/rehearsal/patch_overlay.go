package rehearsal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/kustomization"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

// layoutForOverlay fits a patch to the way Kustomize builds. It applies an overlay's patches before
// that overlay's namespace, prefix and suffix, and fails on a document that matches nothing.
func (d *PatchDestination) layoutForOverlay(documents []patchDocument) (PatchLayout, error) {
	var patches, resources, caveats []string
	var comments string
	for _, doc := range documents {
		resource := d.resourceFor(doc)
		switch {
		case resource != nil:
			caveats = append(caveats, d.caveats(doc, resource)...)
			id := d.overlay.PatchID(resource)
			doc.setName(id.Name)
			doc.setNamespace(id.Namespace)
			patches = append(patches, editable.Block(doc.Node))
		case doc.object == nil:
			d.nameResource(doc)
			resources = append(resources, editable.Block(doc.Node))
		default:
			// It would fail the build, so it is kept only as a comment.
			caveats = append(caveats, fmt.Sprintf("%s is not in this kustomization, so its patch is commented out; apply that where the object is defined.", doc.object))
			for line := range strings.Lines("---\n" + editable.Block(doc.Node)) {
				comments += "# " + line
			}
		}
	}

	layout := PatchLayout{Text: strings.Join(patches, "---\n") + comments, Resources: strings.Join(resources, "---\n")}
	layout.Advice = []string{fmt.Sprintf("Add to the ends of these lists in %s:", d.overlay.Path)}
	if len(resources) > 0 {
		path, err := resourcesPath(d.path, layout.Resources)
		if err != nil {
			return PatchLayout{}, err
		}
		layout.ResourcesPath = path
		layout.Text = fmt.Sprintf("# This needs the objects in %q too, under resources.\n", filepath.Base(path)) + layout.Text
		layout.Advice = append(layout.Advice, "resources:", "- "+d.inOverlay(path))
	}
	if len(patches) > 0 {
		layout.Advice = append(layout.Advice, "patches:", "- path: "+d.inOverlay(d.path))
	}
	layout.Advice = append(layout.Advice, caveats...)
	return layout, nil
}

// resourceFor returns the overlay's resource that a document patches, or nil.
func (d *PatchDestination) resourceFor(doc patchDocument) *kustomization.Resource {
	if doc.object != nil {
		return d.overlay.Find(doc.object)
	}
	if doc.isNamespace() {
		return d.overlay.FindNamespace(d.builtNamespace(doc.TextAt("metadata", "name")))
	}
	return nil
}

func (d *PatchDestination) caveats(doc patchDocument, resource *kustomization.Resource) []string {
	var caveats []string
	if resource.IsGuess() {
		caveats = append(caveats, fmt.Sprintf("%s is in no local file; if its patch matches nothing, give that the name and namespace of its source.", doc.object))
	}
	replicas := doc.TextAt("spec", "replicas")
	if replicas != "" && d.overlay.SetsReplicas(resource) {
		caveats = append(caveats, fmt.Sprintf("Set the count of %s under replicas to %s, as that field wins over a patch.", doc.object, replicas))
	}
	return caveats
}

// nameResource names a whole object so that the build puts it beside its workload.
func (d *PatchDestination) nameResource(doc patchDocument) {
	metadata := doc.Get("metadata")
	if !doc.isNamespace() {
		doc.setName(d.overlay.Unrename(metadata.TextAt("name")))
	}
	if d.overlay.Namespace != "" {
		return // The build sets it, and renames a Namespace to it.
	}
	if doc.isNamespace() {
		name := metadata.TextAt("name")
		doc.setName(cmp.Or(d.builtNamespace(name), name))
		return
	}
	stated := metadata.TextAt("namespace")
	doc.setNamespace(cmp.Or(d.builtNamespace(cmp.Or(stated, d.input.DefaultNamespace())), stated))
}

// builtNamespace returns where the build puts the workloads of one of the input's namespaces,
// or "" if it states none. The two differ only if the input is the kustomization's own files.
func (d *PatchDestination) builtNamespace(namespace string) string {
	for _, o := range d.input.All(manifests.Deployment, manifests.StatefulSet, manifests.DaemonSet) {
		if o.Namespace != namespace {
			continue
		}
		resource := d.overlay.Find(o)
		if resource != nil {
			return resource.Built().Namespace
		}
	}
	return ""
}

// inOverlay returns a path as the kustomization has to state it.
func (d *PatchDestination) inOverlay(path string) string {
	relative, err := relativePath(filepath.Dir(d.overlay.Path), path)
	if err != nil {
		return path
	}
	return filepath.ToSlash(relative)
}

// resourcesPath returns a path beside the patch where content can be written with nothing lost.
func resourcesPath(patch, content string) (string, error) {
	const mostFiles = 100
	extension := filepath.Ext(patch)
	stem := strings.TrimSuffix(patch, extension) + "-resources"
	path := stem + extension
	for i := 2; i <= mostFiles; i++ {
		_, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return path, nil
		}
		existing, err := os.ReadFile(path)
		if err == nil && string(existing) == content {
			return path, nil
		}
		path = fmt.Sprintf("%s-%d%s", stem, i, extension)
	}
	return "", fmt.Errorf("%s%s and its numbered names are all taken; remove those that are not used, or give the patch another name", stem, extension)
}
