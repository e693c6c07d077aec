package rehearsal_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/rehearsal"
)

// till needs a patch of its Deployment, and a label on its namespace.
const till = `apiVersion: apps/v1
kind: Deployment
metadata: {name: till}
spec:
  replicas: 2
  selector: {matchLabels: {app: till}}
  template:
    metadata: {labels: {app: till}}
    spec: {containers: [{name: app, image: till}]}
---
apiVersion: v1
kind: Service
metadata: {name: till}
spec: {selector: {app: till}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: till, annotations: {alb.ingress.kubernetes.io/target-type: ip}}
spec: {ingressClassName: alb, defaultBackend: {service: {name: till, port: {number: 80}}}}
`

func tillIn(namespace string) string {
	return strings.ReplaceAll(till, "metadata: {name: till", "metadata: {namespace: "+namespace+", name: till")
}

// A fileTree is the contents of files, by path.
type fileTree map[string]string

func (t fileTree) write() {
	GinkgoHelper()
	for path, content := range t {
		Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
		Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	}
}

func loadManifests(stdin string, manifests ...string) *rehearsal.Rehearsal {
	GinkgoHelper()
	loaded, err := rehearsal.Load(rehearsal.Options{Manifests: manifests, Stdin: strings.NewReader(stdin), Seeds: 1, Known: rehearsal.Known{
		Startup:      &rehearsal.Range{Low: 5 * time.Second, High: 5 * time.Second},
		Registration: &rehearsal.Range{Low: 15 * time.Second, High: 15 * time.Second},
	}})
	Expect(err).NotTo(HaveOccurred())
	return loaded
}

// emitPatch rehearses, and writes the patch as the command does.
func emitPatch(loaded *rehearsal.Rehearsal, path string) rehearsal.PatchLayout {
	GinkgoHelper()
	destination, err := loaded.PatchDestination(path)
	Expect(err).NotTo(HaveOccurred())
	outcome, err := loaded.Run(context.Background())
	Expect(err).NotTo(HaveOccurred())
	layout, err := destination.Layout(outcome)
	Expect(err).NotTo(HaveOccurred())
	fileTree{path: layout.Text}.write()
	if layout.ResourcesPath != "" {
		fileTree{layout.ResourcesPath: layout.Resources}.write()
	}
	return layout
}

func expectSafeRehearsal(loaded *rehearsal.Rehearsal) {
	GinkgoHelper()
	Expect(loaded.Run(context.Background())).To(HaveField("Verdicts", HaveEach(HaveField("Verdict", rehearsal.Safe))))
}

var _ = Describe("the patch file", func() {
	BeforeEach(func() {
		GinkgoT().Chdir(GinkgoT().TempDir())
		fileTree{"k8s/kustomization.yaml": "{namespace: bakery, resources: [web.yaml]}", "k8s/web.yaml": till}.write()
	})

	DescribeTable("works as a last -f", func(stdin, manifest, path string) {
		emitPatch(loadManifests(stdin, manifest), path)
		expectSafeRehearsal(loadManifests(stdin, manifest, path))
	},
		Entry("after a kustomization's folder", "", "k8s", "fix.yaml"),
		Entry("after the folder that holds it", "", "k8s", "k8s/fix.yaml"),
		Entry("after a kustomization's file", "", "k8s/web.yaml", "k8s/fix.yaml"),
		Entry("after standard input", tillIn("bakery"), "-", "fix.yaml"),
		Entry("after two namespaces with the same names", tillIn("a")+"---\n"+tillIn("b"), "-", "fix.yaml"),
		Entry("after input that the kustomization beside it does not build", tillIn("other"), "-", "k8s/fix.yaml"),
	)

	It("states a namespace only where a file did", func() {
		fileTree{"stated.yaml": tillIn("bakery")}.write()
		Expect(emitPatch(loadManifests("", "stated.yaml"), "fix.yaml").Text).To(ContainSubstring("namespace: bakery"))
		Expect(emitPatch(loadManifests(tillIn("bakery"), "-"), "fix.yaml").Text).NotTo(ContainSubstring("namespace:"))
	})

	It("marks a Namespace as a whole object only if the input lacks it", func() {
		const namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: default}}"
		Expect(emitPatch(loadManifests(till, "-"), "fix.yaml").Text).To(ContainSubstring("a whole object"))
		Expect(emitPatch(loadManifests(till+namespace, "-"), "fix.yaml").Text).To(And(ContainSubstring("kind: Namespace"), Not(ContainSubstring("a whole object"))))
	})

	It("puts whole objects into a file that is free, and says what to add", func() {
		fileTree{"k8s/fix-resources.yaml": "mine"}.write()
		layout := emitPatch(loadManifests(tillIn("bakery"), "-"), "k8s/fix.yaml")
		Expect(layout.Advice).To(HaveExactElements(ContainSubstring("k8s/kustomization.yaml"), "resources:", "- fix-resources-2.yaml", "patches:", "- path: fix.yaml"))
		Expect(os.ReadFile("k8s/fix-resources.yaml")).To(BeEquivalentTo("mine"))
		Expect(emitPatch(loadManifests(tillIn("bakery"), "-"), "k8s/fix.yaml")).To(Equal(layout))
	})

	It("undoes the top kustomization for what it cannot follow", func() {
		fileTree{"k8s/kustomization.yaml": "{namespace: bakery, namePrefix: ti, resources: [absent, .]}"}.write()
		layout := emitPatch(loadManifests(tillIn("bakery"), "-"), "k8s/fix.yaml")
		Expect(layout.Text).To(ContainSubstring("metadata:\n  name: ll\nspec:"))
		Expect(layout.Advice).To(ContainElement(ContainSubstring("Deployment/till is in no local file")))
	})

	It("says so if the kustomization would undo the replicas", func() {
		fileTree{"k8s/kustomization.yaml": "{resources: [web.yaml], replicas: [{name: till, count: 1}]}"}.write()
		layout := emitPatch(loadManifests(strings.Replace(till, "replicas: 2", "replicas: 1", 1), "-"), "k8s/fix.yaml")
		Expect(layout.Advice).To(ContainElement(ContainSubstring("under replicas to 2")))
	})

	It("is never one that a kustomization uses", func() {
		_, err := loadManifests(till, "-").PatchDestination("k8s/web.yaml")
		Expect(err).To(MatchError(ContainSubstring("would be overwritten")))
	})
})
