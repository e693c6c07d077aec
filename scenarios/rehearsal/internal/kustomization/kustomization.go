// Package kustomization works out what Kustomize calls an object before and after a build.
//
// It follows local resources, bases and components, and applies namespace, namePrefix
// and nameSuffix. It fetches nothing and runs nothing: remote bases, Helm charts and
// generators are not followed, and names that a patch or a plugin changes are not seen.
package kustomization

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

// A Kustomization is a kustomization file, with all that it includes.
type Kustomization struct {
	Path string
	// Namespace is the namespace that the kustomization sets, or "".
	Namespace string

	node      *document.Node
	resources []*Resource
	// files has every file that it or an included kustomization names.
	files []string
}

// Enclosing returns the kustomizations of a folder and of those above it, the nearest first.
func Enclosing(folder string) []*Kustomization {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return nil
	}
	var all []*Kustomization
	for {
		k := load(folder, nil, nil)
		if k != nil {
			all = append(all, k)
		}
		if filepath.Dir(absolute) == absolute {
			return all
		}
		absolute = filepath.Dir(absolute)
		folder = filepath.Join(folder, "..")
	}
}

// load returns nil if the folder has no kustomization that can be read. inherited is the resources that a component
// gets from its parent. parents lists the kustomizations that led here, so that a cycle ends.
func load(folder string, inherited []*Resource, parents []string) *Kustomization {
	k := open(folder)
	if k == nil || containsFile(parents, k.Path) {
		return nil
	}
	parents = append(slices.Clone(parents), k.Path)
	k.resources = inherited
	k.files = append(namedFiles(folder, k.node), k.Path)
	for _, entry := range slices.Concat(k.node.ItemsAt("resources"), k.node.ItemsAt("bases")) {
		path := resolve(folder, entry.Text)
		base := load(path, nil, parents)
		if base == nil {
			k.resources = append(k.resources, readResources(path)...)
			continue
		}
		k.resources = append(k.resources, base.resources...)
		k.files = append(k.files, base.files...)
	}
	if len(k.node.ItemsAt("helmCharts"))+len(k.node.ItemsAt("generators")) > 0 {
		k.resources = append(k.resources, placeholder())
	}
	for _, entry := range k.node.ItemsAt("components") {
		component := load(resolve(folder, entry.Text), k.resources, parents)
		if component == nil {
			k.resources = append(k.resources, placeholder())
			continue
		}
		k.resources = component.resources
		k.files = append(k.files, component.files...)
	}
	for _, r := range k.resources {
		r.ids = append(r.ids, k.rename(r.kind, r.Built()))
	}
	return k
}

func open(folder string) *Kustomization {
	for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
		path := filepath.Join(folder, name)
		nodes, ok := parseFile(path)
		if ok && len(nodes) == 1 {
			return &Kustomization{Path: path, Namespace: nodes[0].TextAt("namespace"), node: nodes[0]}
		}
	}
	return nil
}

func parseFile(path string) ([]*document.Node, bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, false
	}
	sources, err := manifests.Gather([]string{path}, nil)
	if err != nil {
		return nil, false
	}
	nodes, err := manifests.Parse(sources[0])
	return nodes, err == nil
}

func resolve(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// namedFiles treats every string as a path, since many fields can hold one. A generator's file may be given as KEY=PATH.
func namedFiles(folder string, n *document.Node) (files []string) {
	for part := range n.All() {
		if part.Kind == document.String {
			files = append(files, resolve(folder, part.Text[strings.Index(part.Text, "=")+1:]))
		}
	}
	return files
}

// Uses reports whether a file is part of the build.
func (k *Kustomization) Uses(path string) bool { return containsFile(k.files, path) }

// SetsReplicas reports whether the replicas field, which wins over any patch, names a resource.
func (k *Kustomization) SetsReplicas(r *Resource) bool {
	return slices.ContainsFunc(k.node.ItemsAt("replicas"), func(entry *document.Node) bool {
		return slices.ContainsFunc(r.ids, func(id ID) bool { return id.Name == entry.TextAt("name") })
	})
}

func containsFile(paths []string, path string) bool {
	wanted, err := os.Stat(path)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(paths, func(other string) bool {
		info, err := os.Stat(other)
		return err == nil && os.SameFile(info, wanted)
	})
}
