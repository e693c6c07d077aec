package live

import (
	"fmt"
	"io/fs"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/deploy"
)

// CRDs holds definitions by their names.
type CRDs map[string]*apiextensionsv1.CustomResourceDefinition

// LoadCRDs returns the chart's, and those in some files or folders, which win.
func LoadCRDs(paths []string) (CRDs, error) {
	crds := CRDs{}
	files, _ := fs.Glob(deploy.Chart, "chart/crds/*.yaml") // The pattern is good.
	for _, file := range files {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := readChart(file, crd); err != nil {
			return nil, err
		}
		crds[crd.Name] = crd
	}
	for _, path := range paths {
		found := envtest.CRDInstallOptions{Paths: []string{path}, ErrorIfPathMissing: true}
		if err := envtest.ReadCRDFiles(&found); err != nil {
			return nil, fmt.Errorf("cannot read the CRDs in %s: %w; check --crds", path, err)
		}
		if len(found.CRDs) == 0 {
			return nil, fmt.Errorf("%s holds no CustomResourceDefinition; give --crds the folder that has their files", path)
		}
		for _, crd := range found.CRDs {
			crds[crd.Name] = crd
		}
	}
	return crds, nil
}

func readChart(file string, into any) error {
	text, err := deploy.Chart.ReadFile(file)
	if err != nil {
		return err
	}
	return yaml.Unmarshal(text, into)
}

// Serve reports whether a server with these CRDs has a kind.
func (crds CRDs) Serve(kind schema.GroupVersionKind) bool {
	served := func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Served && v.Name == kind.Version
	}
	for _, crd := range crds {
		if crd.Spec.Group == kind.Group && crd.Spec.Names.Kind == kind.Kind {
			return slices.ContainsFunc(crd.Spec.Versions, served)
		}
	}
	return clientgoscheme.Scheme.Recognizes(kind)
}

// ClusterScoped lists the kinds that live in no namespace.
func (crds CRDs) ClusterScoped() (kinds []schema.GroupKind) {
	for _, crd := range crds {
		if crd.Spec.Scope == apiextensionsv1.ClusterScoped {
			kinds = append(kinds, schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind})
		}
	}
	return kinds
}
