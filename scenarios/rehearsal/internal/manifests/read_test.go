package manifests_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

const (
	// A line that is added to blockService is its seventh.
	blockService = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports: [{port: 80}]\n  type: NodePort\n"
	secret       = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n"
)

// decodeService reads a file, and decodes its Service.
func decodeService(text string) (*corev1.Service, error) {
	input, err := read(false, text)
	if err != nil {
		return nil, err
	}
	decoded := &corev1.Service{}
	if err := input.Find(manifests.Service, "default", "web").Decode(decoded); err != nil {
		return nil, err
	}
	return decoded, nil
}

var _ = DescribeTable("a mistake that cannot change a verdict is tolerated",
	func(text string) { Expect(decodeService(text)).To(HaveField("Spec.Type", corev1.ServiceTypeNodePort)) },
	Entry("a key that is repeated with an equal value", blockService+"  type: NodePort\n"),
	Entry("a block that is repeated", blockService+strings.Repeat("  selector:\n    app: web\n", 2)),
	Entry("any number of repeats", blockService+strings.Repeat("  type: NodePort\n", 200)),
	Entry("two values for a key of a Secret", secret+"  a: x\n  a: y\n---\n"+blockService),
	Entry("the same in another item of a List", "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: x, a: y}}\n- "+webService),
	Entry("a field that is newer than the API's types", blockService+"  quantumPolicy: Entangled\n"),
)

var _ = DescribeTable("a mistake that could is refused at its line",
	func(text, want string) {
		Expect(decodeService(text)).Error().To(MatchError(MatchRegexp("^1.yaml:" + want)))
	},
	Entry("two values for a key", blockService+"  type: ClusterIP\n", `7: duplicate key "type", first given on line 6`),
	Entry("the same in an object that is patched", blockService+"  type: ClusterIP\n---\n"+service("spec: {type: NodePort}"), `7: duplicate key "type"`),
	Entry("two objects with no separator", blockService+blockService, `8: duplicate key "kind".*put --- between`),
	Entry("a List with two lists of items", "apiVersion: v1\nkind: List\nitems: ["+webService+"]\nitems: []\n", `4: duplicate key "items"`),
	Entry("an item of a List that lacks its dash", "apiVersion: v1\nkind: List\nitems:\n- "+webService+"\n- kind: Ingress\n  kind: ConfigMap\n  apiVersion: v1\n", `6: duplicate key "kind"`),
	Entry("a typo of a field", blockService+"  selecter: {app: web}\n", `7: .*did you mean "selector"`),
	Entry("a template", webService+"\n---\n{{- if .Values.enabled }}\n"+blockService, "3: this is a template; render it"),
	Entry("bad syntax after another document's template text", secret+"  a: \"x\n    {{ y }}\"\n---\n"+blockService+"\tx: y\n", "14: not valid YAML: .*not tabs"),
	Entry("an alias in a document that is no Secret", secret+"---\n"+blockService+"  selector: *labels\n", `12: \*labels refers to no anchor`),
)

var _ = DescribeTable("an error does not quote a Secret",
	func(line string) {
		_, err := manifests.Parse(manifests.Source{Name: "f", Data: []byte(blockService + "---\n" + secret + line)})
		Expect(err).To(MatchError(And(HavePrefix("f:12: "), Not(ContainSubstring("hunter2")))))
	},
	Entry(nil, "  a: *hunter2"),
	Entry(nil, "  a: !hunter2 x"),
	Entry(nil, "  {hunter2: a, hunter2: b}"),
	Entry(nil, `  a: "hunter2`),
)

var _ = It("an exported object loses what the API server added, and keeps its owner", func() {
	input, err := read(false, `{apiVersion: v1, kind: Service, status: {a: b}, spec: {clusterIP: 10.96.0.7, ports: []},
  metadata: {name: web, uid: u, finalizers: [f], ownerReferences: [{kind: A, name: a}, {kind: B, name: b, controller: true}]}}`)
	Expect(err).NotTo(HaveOccurred())
	Expect(input.Objects[0].Node.JSON()).To(MatchYAML("{apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {ports: []}}"))
	Expect(input.Objects[0].Owner).To(Equal(manifests.Owner{Kind: "B", Name: "b"}))
})

var _ = DescribeTable("a file that is no manifest is skipped only in a folder",
	func(text string) {
		Expect(read(true, text)).To(And(HaveField("Objects", BeEmpty()), HaveField("Notes", HaveLen(1))))
		Expect(read(false, text)).Error().To(MatchError(HavePrefix("1.yaml:1: ")))
	},
	Entry("if it can be parsed", "replicas: 2"),
	Entry("if it cannot", "{a: [}"),
)
