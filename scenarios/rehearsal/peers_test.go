//go:build peers

package rehearsal_test

import (
	"os"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func kustomizeBuild() string {
	GinkgoHelper()
	cmd := exec.Command("kustomize", "build", "overlay")
	cmd.Stderr = GinkgoWriter
	built, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred())
	return string(built)
}

// addToOverlay appends the items of some lists to those of the overlay's kustomization.
func addToOverlay(lists string) {
	GinkgoHelper()
	const path = "overlay/kustomization.yaml"
	text, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	var kustomization map[string]any
	var added map[string][]any
	Expect(yaml.Unmarshal(text, &kustomization)).To(Succeed())
	Expect(yaml.Unmarshal([]byte(lists), &added)).To(Succeed())
	for field, items := range added {
		existing, _ := kustomization[field].([]any)
		kustomization[field] = append(existing, items...)
	}
	text, err = yaml.Marshal(kustomization)
	Expect(err).NotTo(HaveOccurred())
	fileTree{path: string(text)}.write()
}

var _ = Describe("Kustomize", func() {
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: placeholder}}"

	BeforeEach(func() {
		GinkgoT().Chdir(GinkgoT().TempDir())
		fileTree{"base/kustomization.yaml": "resources: [app.yaml]", "base/app.yaml": till}.write()
	})

	DescribeTable("builds an overlay that is safe once the advice is followed",
		func(overlay string, files fileTree, path string) {
			fileTree{"overlay/kustomization.yaml": overlay}.write()
			files.write()
			layout := emitPatch(loadManifests(kustomizeBuild(), "-"), path)
			addToOverlay(strings.Join(layout.Advice[1:], "\n"))
			expectSafeRehearsal(loadManifests(kustomizeBuild(), "-"))
		},
		Entry("with nothing set", "resources: [../base]", nil, "overlay/fix.yaml"),
		Entry("with a namespace", "{namespace: bakery, resources: [../base]}", nil, "overlay/fix.yaml"),
		Entry("with a prefix and a suffix, and the patch in a folder", "{namePrefix: prod-, nameSuffix: -v2, resources: [../base]}", nil, "overlay/patches/fix.yaml"),
		Entry("over a base that states its namespace", "{namespace: bakery, resources: [../base]}", fileTree{"base/app.yaml": tillIn("own")}, "overlay/fix.yaml"),
		Entry("over a base that sets its own", "{namePrefix: prod-, resources: [../base]}",
			fileTree{"base/kustomization.yaml": "{namespace: shop, namePrefix: eu-, resources: [app.yaml]}"}, "overlay/fix.yaml"),
		Entry("with a Namespace that it renames", "{namespace: bakery, resources: [../base, namespace.yaml]}", fileTree{"overlay/namespace.yaml": namespace}, "overlay/fix.yaml"),
		Entry("with one pod", "{namespace: bakery, namePrefix: prod-, resources: [../base]}",
			fileTree{"base/app.yaml": strings.Replace(till, "replicas: 2", "replicas: 1", 1)}, "overlay/fix.yaml"),
		Entry("with a component that renames", "{namespace: bakery, resources: [../base], components: [../canary]}",
			fileTree{"canary/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, nameSuffix: -canary}"}, "overlay/fix.yaml"),
		Entry("with a base that is included twice", "{namespace: bakery, resources: [../a, ../b]}", fileTree{
			"a/kustomization.yaml": "{namePrefix: a-, labels: [{pairs: {copy: a}, includeSelectors: true}], resources: [../base]}",
			"b/kustomization.yaml": "{namePrefix: b-, labels: [{pairs: {copy: b}, includeSelectors: true}], resources: [../base]}",
		}, "overlay/fix.yaml"),
	)

	It("builds with the patch of a rehearsal of the overlay's own files", func() {
		fileTree{"overlay/kustomization.yaml": "{namespace: bakery, resources: [../base, namespace.yaml]}", "overlay/namespace.yaml": namespace}.write()
		layout := emitPatch(loadManifests("", "base", "overlay"), "overlay/fix.yaml")
		addToOverlay(strings.Join(layout.Advice[1:], "\n"))
		expectSafeRehearsal(loadManifests(kustomizeBuild(), "-"))
	})

	It("builds with a patch that was written elsewhere, if that needs no whole object and no name changes", func() {
		fileTree{
			"overlay/kustomization.yaml": "{namespace: bakery, resources: [../base, namespace.yaml]}",
			"overlay/namespace.yaml":     strings.Replace(namespace, "placeholder", "bakery", 1),
		}.write()
		emitPatch(loadManifests(kustomizeBuild(), "-"), "fix.yaml")
		Expect(os.Rename("fix.yaml", "overlay/fix.yaml")).To(Succeed())
		addToOverlay("patches: [{path: fix.yaml}]")
		expectSafeRehearsal(loadManifests(kustomizeBuild(), "-"))
	})
})
