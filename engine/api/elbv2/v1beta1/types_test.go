package v1beta1_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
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

func storedShape(path string) shape {
	data, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		Skip("there is no " + path)
	}
	var crd apiextensionsv1.CustomResourceDefinition
	Expect(yaml.Unmarshal(data, &crd)).To(Succeed())
	stored := crd.Spec.Versions[len(crd.Spec.Versions)-1]
	Expect(stored.Name).To(Equal("v1beta1"))
	data, err = yaml.Marshal(stored.Schema.OpenAPIV3Schema)
	Expect(err).NotTo(HaveOccurred())
	var s shape
	Expect(yaml.Unmarshal(data, &s)).To(Succeed())
	return s
}

var _ = It("has, field for field, the schema that clusters use today", func() {
	const root, name = "../../../../", "elbv2.k8s.aws_targetgroupbindings.yaml"
	theirs := storedShape(root + "../shared/upstream/crds/targetgroup/" + name)
	Expect(storedShape(root + "deploy/chart/crds/" + name)).To(BeComparableTo(theirs))
})
