package live

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/deploy"
)

// CRDs holds definitions by their names.
type CRDs map[string]*apiextensionsv1.CustomResourceDefinition

// LoadCRDs returns the Helm chart's CRDs and the CRDs in some files or folders, which replace any of the same name.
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
		found, err := findCRDs(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CRDs in %s: %w; check --crds", path, err)
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s holds no CustomResourceDefinition; give --crds the folder that has their files", path)
		}
		maps.Copy(crds, found)
	}
	return crds, nil
}

// findCRDs reads a file, or the YAML and JSON files of a folder, and passes over other kinds.
func findCRDs(path string) (CRDs, error) {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		files = nil
		for _, entry := range entries {
			if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	crds := CRDs{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if err := crds.parse(text); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Base(file), err)
		}
	}
	return crds, nil
}

func (crds CRDs) parse(text []byte) error {
	for documents := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		var document json.RawMessage
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var head metav1.TypeMeta
		if json.Unmarshal(document, &head) != nil || head.Kind != "CustomResourceDefinition" {
			continue
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := json.Unmarshal(document, crd); err != nil {
			return err
		}
		// A conversion webhook would be beyond loopback, and a resourceVersion belongs to the cluster that it was exported from.
		crd.Spec.Conversion = nil
		crd.ResourceVersion = ""
		crds[crd.Name] = crd
	}
}

// install returns once a new client finds every kind.
func (c *Cluster) install(ctx context.Context, crds CRDs) error {
	scheme := runtime.NewScheme()
	if err := apiextensionsv1.AddToScheme(scheme); err != nil {
		return err
	}
	admin, err := client.New(c.Admin, client.Options{Scheme: scheme})
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if err := admin.Create(ctx, crd.DeepCopy()); err != nil {
			return fmt.Errorf("it refuses the CRD %s: %w", crd.Name, err)
		}
	}
	err = c.server.await(ctx, func() error {
		fresh, err := client.New(c.Admin, client.Options{Scheme: scheme})
		for _, crd := range crds {
			for _, v := range crd.Spec.Versions {
				if err == nil && v.Served {
					_, err = fresh.RESTMapper().RESTMapping(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}, v.Name)
				}
			}
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("it does not serve the CRDs: %w\n%s", err, strings.Join(c.server.Log.End(), "\n"))
	}
	return nil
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
