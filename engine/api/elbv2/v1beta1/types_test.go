package v1beta1_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

// A shape is what a schema says of stored data.
type shape struct {
	Type       string
	Required   []string
	Enum       []any
	Items      *shape
	Properties map[string]shape
}

// A version is what a CRD says of one.
type version struct {
	Name            string
	Served, Storage bool
	Subresources    map[string]any
	Schema          struct{ OpenAPIV3Schema shape }
}

func versions(path string) []version {
	data, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		Skip("there is no " + path)
	}
	var crd struct{ Spec struct{ Versions []version } }
	Expect(yaml.Unmarshal(data, &crd)).To(Succeed())
	Expect(crd.Spec.Versions).To(HaveEach(HaveField("Schema.OpenAPIV3Schema.Properties", HaveKey("spec"))))
	return crd.Spec.Versions
}

var _ = It("has, field for field, the versions that clusters use today", func() {
	const root, name = "../../../../", "elbv2.k8s.aws_targetgroupbindings.yaml"
	theirs := versions(root + "../shared/upstream/crds/targetgroup/" + name)
	Expect(versions(root + "deploy/chart/crds/" + name)).To(BeComparableTo(theirs))
})
