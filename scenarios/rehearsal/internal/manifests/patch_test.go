package manifests_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

func deployment(fields string) string {
	return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, " + fields + "}"
}

func pod(fields string) string { return deployment("spec: {template: {spec: {" + fields + "}}}") }

func service(fields string) string {
	return "{apiVersion: v1, kind: Service, metadata: {name: web}, " + fields + "}"
}

func route(fields string) string {
	return "{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, " + fields + "}"
}

func in(namespace, manifest string) string {
	return strings.Replace(manifest, "{name: web}", "{name: web, namespace: "+namespace+"}", 1)
}

// read takes each text for a file, named 1.yaml, 2.yaml and so on.
func read(inFolder bool, files ...string) (*manifests.Input, error) {
	var sources []manifests.Source
	for i, text := range files {
		sources = append(sources, manifests.Source{Name: fmt.Sprintf("%d.yaml", i+1), Data: []byte(text), Folder: map[bool]string{true: "k8s"}[inFolder]})
	}
	return manifests.Read(sources, "default")
}

var (
	web = deployment(`spec: {replicas: 3, selector: {matchLabels: {app: web}}, template: {spec: {
  containers: [{name: app, image: app, readinessProbe: {tcpSocket: {port: 80}}}, {name: logs, image: logs}]}}}`)
	webService = service("spec: {type: NodePort, ports: [{name: http, port: 80}, {name: admin, port: 81}]}")
	webRoute   = route("spec: {parentRefs: [{name: a}, {name: b}], extra: {a: 1}}")
	deletion   = deployment("$patch: delete")
	scaling    = deployment("spec: {replicas: 5}")
)

var _ = DescribeTable("a patch with a directive",
	func(object, patch, path, want string) {
		input, err := read(false, object, patch)
		Expect(err).NotTo(HaveOccurred())
		Expect(input.Objects).To(HaveLen(1))
		Expect(input.Objects[0].Node.Get(strings.Split(path, ".")...).JSON()).To(MatchYAML(want))
		Expect(input.Objects[0].Node.JSON()).NotTo(ContainSubstring("$patch"))
	},
	Entry("deletes a container and a field", web, pod("containers: [{name: logs, $patch: delete}, {name: app, readinessProbe: {$patch: delete}}]"),
		"spec.template.spec.containers", "[{name: app, image: app}]"),
	Entry("replaces a list", web, pod("containers: [{$patch: replace}, {name: new}]"), "spec.template.spec.containers", "[{name: new}]"),
	Entry("replaces an item", web, pod("containers: [{name: app, image: new, $patch: replace}]"),
		"spec.template.spec.containers", "[{name: app, image: new}, {name: logs, image: logs}]"),
	Entry("replaces an object", web, deployment("$patch: replace, spec: {selector: {}}"), "spec", "{selector: {}}"),
	Entry("merges", webService, service("$patch: merge, spec: {ports: [{port: 81, name: stats}]}"),
		"spec", "{type: NodePort, ports: [{name: http, port: 80}, {name: stats, port: 81}]}"),
	Entry("deletes a port, and is not taken for a whole Service", webService, service("spec: {ports: [{port: 81, $patch: delete}]}"),
		"spec", "{type: NodePort, ports: [{name: http, port: 80}]}"),
	Entry("deletes no item that is not there", webService, service("spec: {ports: [{port: 82, $patch: delete}]}"),
		"spec.ports", "[{name: http, port: 80}, {name: admin, port: 81}]"),
	Entry("deletes an item and a map of a custom resource", webRoute, route("spec: {parentRefs: [{name: a, $patch: delete}], extra: {$patch: delete}}"),
		"spec", "{parentRefs: [{name: b}]}"),
	Entry("replaces a map of a custom resource", webRoute, route("spec: {extra: {$patch: replace, b: 2}}"), "spec.extra", "{b: 2}"),
)

var _ = DescribeTable("a patch that deletes an object",
	func(inFolder bool, files []string, left int, note string) {
		input, err := read(inFolder, files...)
		Expect(err).NotTo(HaveOccurred())
		Expect(input.Objects).To(HaveLen(left))
		Expect(input.Notes).To(ConsistOf(ContainSubstring(note)))
	},
	Entry("removes it", false, []string{web, deletion}, 0, "2.yaml:1: Deployment/web at 1.yaml:1 is deleted"),
	Entry("removes a custom resource", false, []string{webRoute, route("$patch: delete")}, 0, "is deleted"),
	Entry("lets it be given again", false, []string{web, deletion, web}, 1, "is deleted"),
	Entry("is skipped with nothing before it", false, []string{deletion, web}, 1, "there is none before it"),
	Entry("is skipped with no name", false, []string{web, "{apiVersion: apps/v1, kind: Deployment, $patch: delete}"}, 1, "names no Deployment"),
	Entry("comes last in a folder", true, []string{deletion, web, scaling}, 0, "is deleted"),
)

var _ = DescribeTable("a patch finds its object",
	func(inFolder bool, files []string, namespace string) {
		input, err := read(inFolder, files...)
		Expect(err).NotTo(HaveOccurred())
		spec := input.Find(manifests.Deployment, namespace, "web").Node
		Expect(spec.TextAt("spec", "replicas")).To(Equal("5"))
		Expect(spec.TextAt("metadata", "namespace")).To(Equal(namespace))
	},
	Entry("in a later file of a folder", true, []string{scaling, web}, "default"),
	Entry("in the only namespace that has it", false, []string{in("shop", web), scaling}, "shop"),
	Entry("in the default namespace first", false, []string{in("shop", web), web, scaling}, "default"),
)

var _ = DescribeTable("a patch is refused",
	func(files []string, message string) {
		_, err := read(false, files...)
		Expect(err).To(MatchError(ContainSubstring(message)))
	},
	Entry("if two namespaces have its object", []string{in("a", web), in("b", web), scaling}, "in each of a, b; add metadata.namespace"),
	Entry("if it states another namespace", []string{in("a", web), in("b", scaling)}, "nothing before it to patch"),
	Entry("if its object was deleted", []string{web, deletion, scaling}, "was deleted at 2.yaml:1"),
	Entry("if it deletes a part of nothing", []string{service("spec: {ports: [{port: 81, $patch: delete}]}")}, "nothing before it to patch"),
	Entry("if it replaces an object with a part", []string{web, deployment("$patch: replace, spec: {replicas: 1}")}, "give the whole object"),
	Entry("if its directive is unknown", []string{web, deployment("$patch: remove")}, "write delete, replace or merge"),
)
