package topology_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

func asJSON(documents ...string) string {
	var items []string
	for _, d := range documents {
		item, err := yaml.YAMLToJSON([]byte(d))
		if err != nil {
			panic(err)
		}
		items = append(items, string(item))
	}
	return strings.Join(items, ",")
}

const (
	port    = "          ports: [{name: http, containerPort: 8080}]\n"
	hookJob = `apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
spec: {` + template + "}\n"
	repeatedKey = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  a: '1'\n  a: '2'\n"
)

var _ = DescribeTable("what tools emit is read",
	func(input string) {
		w := only(infer(input))
		Expect(w.Replicas).To(BeEquivalentTo(3))
		Expect(targetGroups(w)).To(ConsistOf("alb ip :80 15s/2/2"))
	},
	Entry("comments and empty documents", "---\n# Source: a.yaml\n---\n\n"+join(web, "# nothing\n", "null\n", behindALB)+"---\n"),
	Entry("a byte-order mark and CRLF", "\uFEFF"+strings.ReplaceAll(join(web, repeatedKey, behindALB), "\n", "\r\n")),
	Entry("a List in JSON", `{"apiVersion":"v1","kind":"List","items":[`+asJSON(web, clusterIP, ipIngress)+`]}`),
	Entry("a typed list", join(`{apiVersion: apps/v1, kind: DeploymentList, items: [`+asJSON(strings.SplitN(web, "\n", 3)[2])+"]}\n", behindALB)),
	Entry("an empty List", join("{apiVersion: v1, kind: List, items: null}\n", web, behindALB)),
	Entry("Helm's words on a pulled chart", join("Pulled: registry.example/web:1\nDigest: sha256:00\n", web, behindALB)),
	Entry("null values", join(edit(web, "  name: web\n", "  name: web\n  namespace:\n  annotations:\n")+"          env:\n          resources: null\n", behindALB)),
	Entry("an unknown kind", join(web, object("example.com/v1", "Widget", "name: w", "size: 3"), behindALB)),
	Entry("a repeated key in an object that plays no part", join(repeatedKey, web, behindALB)),
	Entry("a label that is given twice", join(edit(web, "        app: web\n", "        app: web\n        app: web\n"), behindALB)),
	Entry("a template's text in a ConfigMap", join(repeatedKey+"  b: |\n    {{ .Value }}\n", web, behindALB)),
	Entry("a Helm hook with the pods' labels", join(web, hookJob, behindALB)),
	Entry("an Ingress that Helm installs last", join(web, clusterIP, edit(ipIngress, "annotations: {", "annotations: {helm.sh/hook: post-install, "))),
	Entry("an Ingress of extensions/v1beta1", join(web, clusterIP, object("extensions/v1beta1", "Ingress",
		"name: web, annotations: {kubernetes.io/ingress.class: alb, "+alb+"target-type: ip}", "rules: [{http: {paths: [{backend: {serviceName: web, servicePort: http}}]}}]"))),
	Entry("an export, with its status and what it owns", join(web+"status: {replicas: 9, novel: 1}\n", behindALB,
		object("apps/v1", "ReplicaSet", "name: web-5d, ownerReferences: [{kind: Deployment, name: web}]", selector+", "+template),
		object("v1", "Pod", "name: web-6e-x, labels: {app: web}, ownerReferences: [{kind: ReplicaSet, name: web-6e}]", "containers: [{name: app}]"))),
)

var _ = DescribeTable("bad input is refused at its line",
	func(input, want string) {
		_, err := try(topology.Options{}, input)
		Expect(err).To(MatchError(MatchRegexp("^in.yaml:" + want)))
	},
	Entry("a misspelt hook", web+"          lifecycle:\n            prestop: {sleep: {seconds: 5}}\n", `19: .*did you mean "preStop"`),
	Entry("a misplaced grace period", web+"          terminationGracePeriodSeconds: 60\n", `18: .*check its indentation`),
	Entry("a misspelt selector", edit(web, "selector", "selecter"), `7: .*did you mean "selector"`),
	Entry("a misspelt field of an Ingress", edit(ipIngress, "rules", "rulse"), `4: .*did you mean "rules"`),
	Entry("a misspelt kind", edit(ipIngress, "Ingress", "Ingres"), `2: .*did you mean "Ingress"`),
	Entry("a kind in the wrong group", edit(ipIngress, "networking.k8s.io/v1", "v1"), `1: .*its group is "networking.k8s.io"`),
	Entry("a version that is no longer served", edit(web, "apps/v1", "extensions/v1beta1"), `1: .*use apps/v1`),
	Entry("no kind", edit(web, "kind: Deployment\n", ""), `1: this is no manifest`),
	Entry("no name", edit(web, "name: web", "labels: {}"), `1: .*needs metadata with a name`),
	Entry("a selector that misses the pods", edit(web, "{app: web}", "{app: other}"), `11: Kubernetes would refuse Deployment/web`),
	Entry("a sleep beyond the grace period", web+"          lifecycle:\n            preStop:\n              sleep: {seconds: 45}\n", `20: Kubernetes would refuse`),
	Entry("a repeated key with two values", join(repeatedKey, edit(web, "  replicas: 3\n", "  replicas: 3\n  replicas: 1\n")), `14: duplicate key "replicas", first given on line 13`),
	Entry("a Markdown fence", "```yaml\n---\n"+web, `1: .*remove the Markdown fence`),
	Entry("a StatefulSet with no container", edit(edit(web, "Deployment", "StatefulSet"), "containers", "initContainers"), `13: Kubernetes would refuse StatefulSet/web`),
	Entry("a DaemonSet whose selector misses its pods", edit(edit(web, "Deployment", "DaemonSet"), "{app: web}", "{app: other}"), `11: Kubernetes would refuse DaemonSet/web`),
	Entry("a lost separator", web+"apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: web}\n", `18: duplicate key`),
	Entry("a template", join(behindALB, edit(web, "3", "{{ .Values.replicas }}")), `16: this is a template; render it`),
	Entry("a template in quotes", edit(web, "name: web", `name: "{{ .Release.Name }}"`), `4: this is a template`),
	Entry("a patch with nothing to patch", object("apps/v1", "Deployment", "name: web", "replicas: 2"), `1: .*nothing before it to patch`),
	Entry("a bad value in a patch", join(web, object("apps/v1", "Deployment", "name: web", "replicas: many")), `22: .*replicas must be a number`),
	Entry("a bad target type", join(ingress(alb+"target-type: pod", ""), clusterIP), `3: annotation .*target-type cannot have "pod"`),
	Entry("a bad interval", join(ingress(alb+"healthcheck-interval-seconds: 5s", ""), clusterIP), `3: .*from 5 to 300`),
	Entry("a bad delay", service(nlb+"target-group-attributes: deregistration_delay.timeout_seconds=9999", "type: LoadBalancer"), `3: .*from 0 to 3600`),
	Entry("attributes that are no pairs", service(nlb+"target-group-attributes: fast", "type: LoadBalancer"), `3: .*key=value`),
	Entry("a bad action", edit(ingress(alb+"actions.web: '{'", ""), "number: 80", "name: use-annotation"), `3: .*cannot be read`),
	Entry("a bad NEG annotation", service(`solutions.cloud.google.com/hybrid-neg: '{"exposedPorts":{"80":{}}}'`, ""), `3: .*cannot be read`),
	Entry("a binding's bad target type", binding("targetType: pod"), `4: Kubernetes would refuse`),
)

var _ = DescribeTable("a Secret's content is never shown",
	func(rest string, readable bool) {
		secret := "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n" + rest
		e, err := try(topology.Options{}, web, secret, behindALB)
		Expect(err == nil).To(Equal(readable))
		_, worldErr := try(topology.Options{World: []manifests.Source{{Name: "w", Data: []byte(secret)}}}, web)
		Expect(worldErr).To(HaveOccurred())
		Expect(fmt.Sprint(e, err, worldErr)).NotTo(ContainSubstring("hunter2"))
	},
	Entry("when it is sound", "stringData: {password: hunter2}\n", true),
	Entry("when a key is repeated", "stringData: {hunter2: a, hunter2: b}\n", true),
	Entry("when it looks like a tag", "stringData:\n  password: !hunter2 x\n", true),
	Entry("when it looks like an alias", "stringData:\n  password: *hunter2\n", false),
	Entry("when a quote is left open", "stringData:\n  password: \"hunter2\n", false),
	Entry("when it holds a separator", "stringData:\n  key: |\n---\n*hunter2\n", false),
	Entry("when its rest is a document of text", "stringData:\n  key: |\n---\nhunter2\n", false),
)

var _ = Describe("a later document for an object", func() {
	patch := object("apps/v1", "Deployment", "name: web", "template: {spec: {containers: [{name: app, lifecycle: {preStop: {sleep: {seconds: 20}}}}]}}")

	It("is merged if it cannot stand alone, and the first one's lines are kept", func() {
		w := only(infer(web, behindALB, patch))
		Expect(w.Template.Spec.Containers).To(HaveExactElements(And(HaveField("Image", "web"), HaveField("Lifecycle.PreStop.Sleep.Seconds", int64(20)))))
		Expect(w.Node.Get("spec", "replicas").Line).To(Equal(6))
	})

	It("patches an Ingress, a Service, an autoscaler, a budget and a Namespace", func() {
		w := only(infer(edit(web, "  replicas: 3\n", ""), behindALB,
			object("autoscaling/v2", "HorizontalPodAutoscaler", "name: web", "scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 9"),
			object("policy/v1", "PodDisruptionBudget", "name: web", selector+", minAvailable: 1"),
			object("v1", "Namespace", "name: default, labels: {a: b}", ""),
			object("networking.k8s.io/v1", "Ingress", "name: web, annotations: {"+alb+"target-type: instance}", ""),
			object("v1", "Service", "name: web", "type: NodePort"),
			object("autoscaling/v2", "HorizontalPodAutoscaler", "name: web", "minReplicas: 4"),
			object("policy/v1", "PodDisruptionBudget", "name: web", "minAvailable: null, maxUnavailable: 1"),
			object("v1", "Namespace", "name: default, labels: {c: d}", "")))
		Expect(targetGroups(w)).To(ConsistOf("alb instance :80 15s/2/2"))
		Expect(w.Replicas).To(BeEquivalentTo(4))
		Expect(w.Budgets).To(HaveExactElements(HaveField("Object.Spec.MinAvailable", BeNil())))
		Expect(w.Namespace.Labels).To(Equal(map[string]string{"a": "b", "c": "d"}))
	})

	It("is an error if another file of a folder has it otherwise", func() {
		_, err := topology.Infer([]manifests.Source{
			{Name: "prod.yaml", Data: []byte(join(web, behindALB)), Folder: "k8s"}, {Name: "staging.yaml", Data: []byte(join(behindALB, edit(web, "3", "5"))), Folder: "k8s"},
		}, topology.Options{})
		Expect(err).To(MatchError(ContainSubstring("Deployment/web differs from the one at prod.yaml:1")))
	})

	It("otherwise replaces the first, with a note", func() {
		e := infer(web, behindALB, patch, edit(web, "3", "5"))
		Expect(only(e).Replicas).To(BeEquivalentTo(5))
		Expect(only(e).Template.Spec.Containers[0].Lifecycle).To(BeNil())
		Expect(e.Notes).To(ConsistOf(HaveSuffix("Deployment/web replaces the one at in.yaml:1")))
	})
})

var _ = Describe("the input", func() {
	It("gets a note for a field that is newer than the API's types", func() {
		e := infer(edit(web, port, port+"          quantumPolicy: Entangled\n"), behindALB)
		Expect(only(e).Kind).To(Equal(manifests.Deployment))
		Expect(e.Notes).To(ConsistOf(HavePrefix(`in.yaml:18: the unknown field "quantumPolicy"`)))
	})

	It("keeps its lines after a document with a flaw", func() {
		Expect(only(infer(repeatedKey, web, behindALB)).Node.Get("spec", "replicas").Line).To(Equal(13))
	})

	It("takes its namespace and that one's labels from the options", func() {
		opts := topology.Options{Namespace: "shop", NamespaceLabels: map[string]string{"a": "flag"}}
		w := only(inferWith(opts, web, behindALB))
		Expect(w.Object.GetNamespace()).To(Equal("shop"))
		Expect(w.Namespace).To(Equal(&topology.Namespace{Name: "shop", Labels: opts.NamespaceLabels}))

		w = only(inferWith(opts, web, behindALB, object("v1", "Namespace", "name: shop, labels: {a: file, b: file}", "")))
		Expect(w.Namespace.Labels).To(Equal(map[string]string{"a": "flag", "b": "file"}))
		Expect(w.Namespace.Node).NotTo(BeNil())
	})

	It("cannot have a namespace or a label that Kubernetes would refuse", func() {
		Expect(try(topology.Options{Namespace: "Shop"}, web)).Error().To(MatchError(ContainSubstring("cannot name a namespace")))
		Expect(try(topology.Options{NamespaceLabels: map[string]string{"a": "b c"}}, web)).Error().To(MatchError(HavePrefix(`"b c" cannot be`)))
	})
})

var _ = Describe("Gather", func() {
	var folder string
	BeforeEach(func() { folder = GinkgoT().TempDir() })
	write := func(name, content string) string {
		name = filepath.Join(folder, name)
		Expect(os.MkdirAll(filepath.Dir(name), 0o700)).To(Succeed())
		Expect(os.WriteFile(name, []byte(content), 0o600)).To(Succeed())
		return name
	}
	read := func(paths ...string) (*topology.Topology, error) {
		sources, err := manifests.Gather(paths, strings.NewReader(ipIngress))
		if err != nil {
			return nil, err
		}
		return topology.Infer(sources, topology.Options{})
	}

	It("reads folders and standard input, and skips what is no manifest", func() {
		write("base/web.yml", web)
		write("base/service.json", asJSON(clusterIP))
		write("README.md", "# Web")
		write("kustomization.yaml", "resources: [base]\n")
		write("Chart.yaml", "apiVersion: v2\nname: web\n")
		write("values.yaml", "kind: Deployment\nimage: {{ tag }}\n")
		write("tsconfig.json", "{ // Comments\n\"a\": [}")
		e, err := read(folder, "-")
		Expect(err).NotTo(HaveOccurred())
		Expect(only(e).TargetGroups[0].At.String()).To(Equal("stdin:4"))
		Expect(only(e).Node.File).To(Equal(filepath.Join(folder, "base", "web.yml")))
		Expect(e.Notes).To(HaveLen(4))
	})

	It("refuses a chart's templates", func() {
		write("templates/all.yaml", "{{- include \"all\" . }}\n")
		Expect(read(folder)).Error().To(MatchError(ContainSubstring("all.yaml:1: this is a template")))
	})

	It("refuses a file that is named, and is no manifest", func() {
		Expect(read(write("values.yaml", "replicas: 2\n"))).Error().To(MatchError(ContainSubstring("this is no manifest")))
	})

	It("refuses a missing file, and a folder with nothing to read", func() {
		Expect(read(filepath.Join(folder, "gone.yaml"))).Error().To(MatchError(os.ErrNotExist))
		Expect(read(folder)).Error().To(MatchError(ContainSubstring("has no .yaml")))
	})
})
