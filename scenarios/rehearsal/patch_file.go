package rehearsal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/kustomization"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

// A PatchDestination is the file that a rehearsal's patch is written to.
type PatchDestination struct {
	path  string
	input *manifests.Input
	// overlay is the kustomization that the patch is written for, or nil.
	overlay *kustomization.Kustomization
	// mayBeBuilt says that the input may come from a kustomization, even if none was found.
	mayBeBuilt bool
}

// A PatchLayout is the patches of all workloads, as files.
type PatchLayout struct {
	// Text is for the destination itself.
	Text string
	// Resources has the whole objects, if they need a file of their own. ResourcesPath
	// is then that file, which does not exist or has this content already.
	Resources, ResourcesPath string
	// Advice has the lines that tell the user what to do with the files.
	Advice []string
}

// PatchDestination looks for the kustomization that a patch at a path would belong to.
// It refuses a file that a kustomization already uses. The path can be "-" or empty, for no file.
func (r *Rehearsal) PatchDestination(path string) (*PatchDestination, error) {
	d := &PatchDestination{path: path, input: r.topology.Input, mayBeBuilt: slices.Contains(r.opts.Manifests, "-")}
	if path == "" || path == "-" {
		return d, nil
	}
	info, err := os.Stat(path)
	hasContent := err == nil && info.Size() > 0
	for _, k := range kustomization.Enclosing(filepath.Dir(path)) {
		if hasContent && k.Uses(path) {
			return nil, fmt.Errorf("%s is part of what %s builds, and would be overwritten; give --emit-patch another name", path, k.Path)
		}
		if d.overlay == nil && r.writesFor(k, path) {
			d.overlay = k
		}
	}
	for _, manifest := range r.opts.Manifests {
		d.mayBeBuilt = d.mayBeBuilt || len(kustomization.Enclosing(manifest)) > 0
	}
	return d, nil
}

// writesFor reports whether a patch at a path is to be laid out for a kustomization.
func (r *Rehearsal) writesFor(k *kustomization.Kustomization, path string) bool {
	// Where the input is the kustomization's own files, the patch must still work as a last -f.
	// It does so in two files only if a folder of the input holds them.
	inInput := slices.ContainsFunc(r.opts.Manifests, func(folder string) bool {
		relative, err := relativePath(folder, path)
		return err == nil && filepath.IsLocal(relative)
	})
	return slices.ContainsFunc(r.topology.Input.All(manifests.Deployment, manifests.StatefulSet, manifests.DaemonSet), func(o *manifests.Object) bool {
		resource := k.Find(o)
		return resource != nil && (inInput || !resource.IsSourceOf(o))
	})
}

func relativePath(folder, path string) (string, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.Rel(folder, path)
}

// Layout joins an outcome's patches, with one document for each object.
func (d *PatchDestination) Layout(outcome Outcome) (PatchLayout, error) {
	documents, err := d.documents(outcome)
	if err != nil || len(documents) == 0 {
		return PatchLayout{}, err
	}
	if d.overlay != nil {
		return d.layoutForOverlay(documents)
	}
	layout := PatchLayout{Text: renderPatch(documents)}
	if d.mayBeBuilt && d.path != "-" {
		layout.Advice = adviceWithoutOverlay(documents)
	}
	return layout, nil
}

func adviceWithoutOverlay(documents []patchDocument) []string {
	var advice []string
	for _, doc := range documents {
		if doc.object == nil {
			advice = append(advice, fmt.Sprintf("%s/%s in the patch is a whole object, which Kustomize takes only under resources.", doc.TextAt("kind"), doc.TextAt("metadata", "name")))
		}
	}
	return append(advice, "For a patch that fits an overlay as it is, pipe in `kustomize build` and give --emit-patch a file in the overlay's folder.")
}

func (d *PatchDestination) documents(outcome Outcome) ([]patchDocument, error) {
	var documents []patchDocument
	byTarget := map[target]*document.Node{}
	for _, finding := range outcome.Verdicts {
		nodes, err := document.Parse("the patch", []byte(finding.Patch))
		if err != nil {
			return nil, err
		}
		for _, n := range nodes {
			t := target{n.TextAt("apiVersion"), n.TextAt("kind"), n.TextAt("metadata", "namespace"), n.TextAt("metadata", "name")}
			if byTarget[t] != nil {
				merge(byTarget[t], n)
				continue
			}
			byTarget[t] = n
			documents = append(documents, patchDocument{n, d.targetOf(t)})
		}
	}
	return documents, nil
}

// targetOf returns the object that a document patches, or nil if it is a whole object.
func (d *PatchDestination) targetOf(t target) *manifests.Object {
	object := d.input.Target(t.groupKind(), t.namespace, t.name)
	if object != nil && t.namespace == "" && needsNamespace(d.input, t, object) {
		return nil // It only shares its name with an object in another namespace.
	}
	return object
}
