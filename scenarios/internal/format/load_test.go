package format_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/library"
)

const (
	header = "apiVersion: towtank/v1\nkind: Scenario\nsteps:\n"
	// service and deployment are the clean manifests.
	service = `apiVersion: v1
kind: Service
metadata:
  name: web
  labels: {app: web}
spec:
  publishNotReadyAddresses: true
  selector: {app: web}
  ports:
    - port: 80
`
	deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web}]}
`
	serviceJSON = `{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "w\u0065b", "labels": {"app": "web"}},
	"spec": {"publishNotReadyAddresses": true, "selector": {"app": "web"}, "ports": [{"port": 80.0}]}}`
	deploymentJSON = `{"apiVersion": "apps\/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": {"app": "web"}},
	"template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web"}]}}}}`
	clean = service + "---\n" + deployment
)

func parse(scenario, manifests string) (*format.Scenario, error) {
	files := fstest.MapFS{"app/m.yaml": {Data: []byte(manifests)}, "app/notes.txt": {}, "app/.hidden/x.yaml": {Data: []byte("[")}}
	all, err := format.Parse(format.Options{Files: files}, "s.yaml", []byte(scenario))
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

func manifestsOf(text string) (all []format.Manifest) {
	GinkgoHelper()
	s, err := parse(header+"- apply: app", text)
	Expect(err).NotTo(HaveOccurred())
	for _, item := range s.Steps[0].Apply.Items {
		all = append(all, *item.Manifest)
	}
	return all
}

func encode(e encoding.Encoding, text string) string {
	encoded, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return encoded
}

func item(manifest string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(manifest), "\n", "\n  ") + "\n"
}

var exported = "apiVersion: v1\nkind: List\nmetadata: {resourceVersion: \"\"}\nitems:\n" +
	item(strings.NewReplacer("  name: web\n", "  name: web\n  namespace: default\n  uid: u1\n  finalizers: [service.kubernetes.io/load-balancer-cleanup]\n  resourceVersion: \"7\"\n  creationTimestamp: \"2024-01-01T00:00:00Z\"\n"+
		"  managedFields: [{manager: kubectl, fieldsV1: {f:spec: {}}}]\n",
		"spec:\n", "status: {loadBalancer: {}}\nspec:\n  clusterIP: 10.96.0.7\n  clusterIPs: [10.96.0.7]\n").Replace(service)) +
	item(strings.Replace(deployment, "{name: web}", "{name: web, uid: u2, generation: 4}\nstatus: {replicas: 1}", 1)) +
	item("{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-1, uid: u3, ownerReferences: [{kind: Deployment, uid: u2}]}}") +
	item("{apiVersion: v1, kind: Pod, metadata: {name: web-1-a, uid: u4, ownerReferences: [{kind: ReplicaSet, uid: u3}]}}")

var _ = DescribeTable("manifests read the same",
	func(text string) { Expect(manifestsOf(text)).To(Equal(manifestsOf(clean))) },
	Entry("with a byte-order mark, or two", "\uFEFF"+service+"\uFEFF---\n"+deployment),
	Entry("with CRLF", strings.ReplaceAll(clean, "\n", "\r\n")),
	Entry("with CR", strings.ReplaceAll(clean, "\n", "\r")),
	Entry("in UTF-16", encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), strings.ReplaceAll(clean, "\n", "\r\n"))),
	Entry("in big-endian UTF-16", encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean)),
	Entry("as a stream of JSON", serviceJSON+"\n"+deploymentJSON),
	Entry("as a JSON array", "["+serviceJSON+","+deploymentJSON+"]"),
	Entry("with comments and empty documents", "%YAML 1.2\n---\n# Source: chart\n---\n"+service+"...\n---\n\n---\n"+deployment+"--- # end\n"),
	Entry("with anchors and merges", strings.NewReplacer("labels: {app: web}\nspec", "labels: &app {app: web}\nspec", "selector: {app: web}", "selector: {<<: *app}").Replace(clean)),
	Entry("with YAML 1.1's yes", strings.Replace(clean, "true", "yes", 1)),
	Entry("as a List", "apiVersion: v1\nkind: List\nitems:\n"+item(service)+item(deployment)),
	Entry("as a typed list", "apiVersion: v1\nkind: ServiceList\nitems:\n"+item(strings.TrimPrefix(service, "apiVersion: v1\nkind: Service\n"))+"---\n"+deployment),
	Entry("as kubectl get prints them", exported),
)

var _ = DescribeTable("a Call's resource",
	func(resource string, verdict OmegaMatcher) {
		_, err := parse(header+"- apply: [{kind: TargetGroup, name: web}, {kind: BackendService, name: edge, negs: [web2]}]\n"+
			"- expect: {kind: Call, where: {resource: "+resource+"}, count: 0}", clean)
		Expect(err).To(verdict)
	},
	Entry("is refused if it is a slip for an applied name", "wbe", MatchError(ContainSubstring(`did you mean "web"?`))),
	Entry("may be a name that the steps use", "web2", Succeed()),
	Entry("or one that is made from an applied name", "web-1", Succeed()),
	Entry("or any other", "default-1", Succeed()),
)

var _ = DescribeTable("a step is refused, with its line and a remedy",
	func(step, message string) {
		_, err := parse(header+"- settle\n- "+step, clean)
		Expect(err).To(MatchError(And(HavePrefix("s.yaml:5: "), ContainSubstring(message))))
	},
	func(step, _ string) string { return fmt.Sprintf("%.80s", step) },
	Entry(nil, "setle", `unknown step "setle"; did you mean "settle"?`),
	Entry(nil, "expct: {kind: Pod}", `did you mean "expect"?`),
	Entry(nil, "request: {service: web}", "exactly one of reaches and status"),
	Entry(nil, "{wait: 1s, mark: null}", "a step has one verb"),
	Entry(nil, "wait", "needs an argument"),
	Entry(nil, "heal: now", "takes no argument"),
	Entry(nil, "expect: {kind: Strike, where: {api: webhook, operation: /mutate-v1-pdo}, count: 0}", `did you mean "/mutate-v1-pod"?`),
	Entry(nil, "wait: 30", `did you mean "30s"?`),
	Entry(nil, "settle: 5 minutes", `did you mean "5m"?`),
	Entry(nil, "wait: -1s", "must not be negative"),
	Entry(nil, "wait: 1000h", "the limit is 720h"),
	Entry(nil, "controller: chrash", `did you mean "crash"?`),
	Entry(nil, "scale: {name: web}", `needs a value for "replicas"`),
	Entry(nil, "scale: {name: web, replicas: 1.5}", "whole number"),
	Entry(nil, "scale: {name: web, replicas: 2000000}", "the limit is 5000"),
	Entry(nil, "scale: {name: web, replicas: 1, replicas: 2}", `duplicate key "replicas"`),
	Entry(nil, "expect: {kind: Pod, cuont: 1}", `did you mean "count"?`),
	Entry(nil, "expect: {kind: Targets, count: 0}", `unknown kind "Targets"; did you mean "Target"?`),
	Entry(nil, "expect: {kind: Target, where: {stat: healthy}, count: 0}", `did you mean "state"?`),
	Entry(nil, "expect: {kind: Target, where: {state: healty}, count: 0}", `did you mean "healthy"?`),
	Entry(nil, "expect: {kind: Target, where: {port: http}}", "must be a number"),
	Entry(nil, "expect: {kind: Target, name: web}", "has no name"),
	Entry(nil, "expect: {kind: Call, where: {operation: RegisterTarget}, count: 0}", `did you mean "RegisterTargets"?`),
	Entry(nil, "expect: {kind: Pod, where: {status: {conditions: [{typ: Ready}]}}}", `in Pod.status.conditions[0]; did you mean "type"?`),
	Entry(nil, "expect: {kind: Pod, where: {status: {conditions: {type: Ready}}}}", "must be a list"),
	Entry(nil, "expect: {kind: Outage, where: {duration: {min: 10}}}", `did you mean "10s"?`),
	Entry(nil, "expect: {kind: Pod, count: {min: 2, max: 1}}", "no count can meet"),
	Entry(nil, "expect: {kind: Pod, within: 1s, for: 1s}", "not both"),
	Entry(nil, "expect: {kind: Outage, where: {group: wbe}, count: 0}", "applies no TargetGroup"),
	Entry(nil, "expect: {kind: Outage, where: {share: {min: 50}}, count: 0}", "the limit is 1"),
	Entry(nil, `expect: {kind: Call, where: {operation: "elbv2:RegisterTargets"}, count: 0}`, "one bare name"),
	Entry(nil, "expect: {kind: Call, where: {operation: PatchPodStatuss}, count: 0}", `did you mean "PatchPodStatus"?`),
	Entry(nil, "expect: {kind: Call, where: {result: OK}, count: 0}", `did you mean "ok"?`),
	Entry(nil, "expect: {kind: Event, where: {object: web}, count: 0}", "Kind/name"),
	Entry(nil, "expect: {kind: Pod, where: {status: {phase: Runnng}}, count: 0}", `did you mean "Running"?`),
	Entry(nil, "expect: {kind: Pod, where: {status: {conditions: [{status: true}]}}}", `did you mean "True"?`),
	Entry(nil, "expect: {kind: Node, namespace: default}", "in no namespace"),
	Entry(nil, "expect: {kind: ForwardingRule}", "this version simulates"),
	Entry(nil, "delete: {kind: Pod, name: }", "name is blank"),
	Entry(nil, "apply: {apiVersion: elbv2.k8s.io/v1beta1, kind: TargetGroupBinding}", "did you mean apiVersion elbv2.k8s.aws/v1beta1?"),
	Entry(nil, "apply: {apiVersion: autoscaling/v2beta2, kind: HorizontalPodAutoscaler}", "did you mean apiVersion autoscaling/v2?"),
	Entry(nil, "delete: {kind: Call}", "only observed"),
	Entry(nil, "patch: {kind: Service, with: {spec: {tpye: NodePort}}}", `did you mean "type"?`),
	Entry(nil, "patch: {kind: Instance, with: {zone: b}}", "only read"),
	Entry(nil, "fault: {effect: error}", "exactly one of"),
	Entry(nil, `fault: {call: "elb:RegisterTargets", effect: error}`, `did you mean "elbv2"?`),
	Entry(nil, "fault: {call: RegisterTargets, effect: error}", "API:Operation"),
	Entry(nil, `fault: {call: "*", effect: delay}`, `needs a duration in "by"`),
	Entry(nil, `fault: {call: "*", effect: stale}`, "cannot have the effect"),
	Entry(nil, "fault: {webhook: pods, effect: error}", "must be a path"),
	Entry(nil, "fault: {webhook: /mutate-pod, effect: throttle}", "cannot have the effect"),
	Entry(nil, "fault: {webhook: /mutate-pod, effect: delay}", `needs a duration in "by"`),
	Entry(nil, "fault: {webhook: /mutate-pod, watch: Pod, effect: error}", "exactly one of"),
	Entry(nil, "fault: {watch: Pods, effect: drop}", `did you mean "Pod"?`),
	Entry(nil, "fault: {watch: Pod, effect: drop, times: 1}", "means nothing"),
	Entry(nil, "apply: app/n.yaml", `did you mean "m.yaml"?`),
	Entry(nil, "apply: {kind: TargetGrop, name: a}", `did you mean "TargetGroup"?`),
	Entry(nil, "apply: {kind: TargetGroup, name: a, healthCheck: {interval: 1s}}", "5s to 300s"),
	Entry(nil, "apply: {kind: Service, metadata: {name: a}}", "add `apiVersion: v1`"),
	Entry(nil, "apply: {apiVersion: v1, kind: TargetGroup, name: a}", "remove its apiVersion"),
	Entry(nil, "apply: {kind: NodeGroup, name: a, count: 1000000}", "the limit is 20000"),
	Entry(nil, "apply: {kind: Repeat, count: 1000, items: {kind: Repeat, count: 1000, items: {kind: App, name: a}}}", "limit of 100000"),
	Entry(nil, "apply: "+strings.Repeat("[", 200)+strings.Repeat("]", 200), "nested more than 100"),
	Entry(nil, "apply: {kind: NEG, name: Web}", "no name in Compute"),
	Entry(nil, "apply: {kind: BackendService, name: edge, negs: [a_b]}", "no name in Compute"),
	Entry(nil, "apply: {kind: NEG, name: web, zone: us-west-2a}", "write one such as us-west1-a"),
	Entry(nil, "apply: {kind: NetworkEndpoint, neg: web, ip: '2001:db8::1'}", "needs an IPv4 address"),
	Entry(nil, "fault: {call: 'compute:Insrt', effect: error}", `did you mean "Insert"?`),
	Entry(nil, "settings: {}", "must be a map of the flags to change"),
	Entry(nil, "settings: {clustername: other}", `unknown setting "clustername"; did you mean "cluster-name"?`),
	Entry(nil, "settings: {default-neg-zone: us-east4-a}", "must be one of the NEG zones"),
	Entry(nil, "apply: *nothing", "refers to no anchor"),
	Entry(nil, "apply: &self [*self]", "nested more than 100"),
)

var _ = DescribeTable("a manifest is refused, with its line and a remedy",
	func(from, to, message string) {
		_, err := parse(header+"- apply: app/m.yaml", strings.Replace(clean, from, to, 1))
		Expect(err).To(MatchError(HavePrefix("app/m.yaml:" + message)))
	},
	func(_, to, _ string) string { return fmt.Sprintf("%q", to) },
	Entry(nil, "selector:", "selectr:", `8: unknown field "selectr" in Service.spec; did you mean "selector"?`),
	Entry(nil, "kind: Deployment", "kind: Deploymnet", `13: unknown kind "Deploymnet" in apps/v1; did you mean "Deployment"?`),
	Entry(nil, "apps/v1", "app/v1", "12: app/v1 has no kind Deployment; did you mean apiVersion apps/v1?"),
	Entry(nil, "apps/v1", "extensions/v1beta1", "12: Deployment of extensions/v1beta1 was removed in Kubernetes 1.16; did you mean apiVersion apps/v1?"),
	Entry(nil, "apiVersion: v1", "apiversion: v1", `1: unknown field "apiversion"; did you mean "apiVersion"?`),
	Entry(nil, "---\n", "", `11: duplicate key "apiVersion", first given on line 1`),
	Entry(nil, "labels: {app: web}", "labels: {version: 1.10}", `5: Service.metadata.labels.version must be text, and Kubernetes refuses a bare 1.10; write "1.10"`),
	Entry(nil, "port: 80", "port: 80000", "10: Kubernetes would refuse this Service: spec.ports[0].port"),
	Entry(nil, "  name: web", "\tname: web", "4: not valid YAML: found character that cannot start any token; indent with plain spaces"),
	Entry(nil, "name: web", "name: {{ .Release.Name }}", "4: a key must be text, not a map; if this is a template, render it first"),
	Entry(nil, "port: 80", `port: "80"`, `10: Service.spec.ports[0].port must be a number, not "80"; remove the quotes`),
	Entry(nil, "kind: Service", "kind:\u00a0Service", "2: not valid YAML: could not find expected ':'; replace the no-break spaces"),
	Entry(nil, "apiVersion: v1", "```yaml\napiVersion: v1", "1: not valid YAML: found character that cannot start any token; remove the Markdown fence"),
	Entry(nil, "name: web", "name: w\xe9b", "4: this line is not valid UTF-8"),
)

var _ = Describe("a scenario", func() {
	It("takes settings as flags, lists and maps", func() {
		s, err := parse("settings: {enable-endpoint-slices: no, controllers: [targetgroup], feature-gates: {EndpointsFailOpen: false}}\n"+header+"- settle", "")
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Settings.TargetGroup).To(And(HaveField("EndpointSlices", false), HaveField("FailOpen", false), HaveField("InjectGates", true)))
	})

	DescribeTable("has NEG zones",
		func(settings string, zones []string, mapping map[string]string) {
			s, err := parse("settings: {"+settings+"}\n"+header+"- settle", "")
			Expect(err).NotTo(HaveOccurred())
			Expect(s.Settings.NEG.NEGZones()).To(Equal(zones))
			Expect(s.Settings.NEG.ZoneMapping).To(Equal(mapping))
		},
		Entry("that leave the default mapping what leads to them", "neg-zones: [us-west1-b]", []string{"us-west1-b"}, map[string]string{"us-west-2b": "us-west1-b"}),
		Entry("from a mapping that replaces the default", "zone-mapping: {rack: us-east4-a}", []string{"us-east4-a"}, map[string]string{"rack": "us-east4-a"}),
		Entry("from flags that are only valid together", "default-neg-zone: us-east4-b, neg-zones: [us-east4-a, us-east4-b], zone-mapping: {rack: us-east4-a}",
			[]string{"us-east4-a", "us-east4-b"}, map[string]string{"rack": "us-east4-a"}),
		Entry("with no mapping", "zone-mapping: {}, neg-zones: [us-east4-a]", []string{"us-east4-a"}, nil),
	)

	DescribeTable("is refused for",
		func(top, message string) {
			Expect(parse(top+"\n"+header+"- settle", "")).Error().To(MatchError(HavePrefix("s.yaml:1: " + message)))
		},
		func(top, _ string) string { return top },
		Entry(nil, "descriptn: x", `unknown field "descriptn" in scenario; did you mean "description"?`),
		Entry(nil, "settings: {clustername: x}", `unknown setting "clustername"; did you mean "cluster-name"?`),
		Entry(nil, "settings: {gate-poll-interval: 999ms}", "gate-poll-interval must be from 1s to 1m"),
		Entry(nil, "settings: {gate-poll-interval: 61s}", "gate-poll-interval must be from 1s to 1m"),
		Entry(nil, "settings: {sync-period: 0s}", "sync-period must be at least 1s"),
		Entry(nil, "settings: {controllers: ingress}", `controllers: there is no controller "ingress"`),
		Entry(nil, "settings: {aws-api-throttle: fast}", `the setting aws-api-throttle cannot be "fast"`),
		Entry(nil, "settings: {zone-mapping: {}}", "there is no zone for NEGs"),
		Entry(nil, "seed: -1", "scenario.seed cannot be -1"),
	)

	It("keeps an exported object whose owner makes nothing here", func() {
		owned := strings.Replace(deployment, "{name: web}", "{name: web, uid: u2, ownerReferences: [{kind: App, uid: u1}]}", 1)
		Expect(manifestsOf("{apiVersion: example.com/v1, kind: Site, metadata: {name: a, uid: u1}}\n---\n" + owned)).To(ContainElement(manifestsOf(deployment)[0]))
	})

	It("has no note for the ConfigMap of a shared group", func() {
		Expect(parse(header+"- apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: aws-lbc-targets-web}}", "")).To(HaveField("Notes", BeEmpty()))
	})

	It("notes each kind that plays no part, once", func() {
		configMap := "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"
		s, err := parse("x-shared: &c "+configMap+"\n"+header+"- apply: [*c, *c]", "")
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Notes).To(ConsistOf("s.yaml:5: ConfigMap objects of v1 are stored, but play no part in the simulation"))
	})

	It("is refused past the limits on size and aliases", func() {
		Expect(parse(strings.Repeat("#", document.MaxFileSize+1), "")).Error().To(MatchError(ContainSubstring("larger than the limit of 16 MiB")))
		bomb := "a0: &a0 [" + strings.Repeat("x", 1000) + "]\n"
		for i := range 12 {
			bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
		}
		Expect(parse(bomb, "")).Error().To(MatchError(ContainSubstring("aliases expand to more than the limit")))
	})
})

// FuzzParse holds that any input either loads or gets an error with a place.
func FuzzParse(f *testing.F) {
	for _, name := range library.Names() {
		source, _ := library.Source(name)
		f.Add(strings.ReplaceAll(string(source), "count: 200", "count: 2"), clean)
	}
	for _, manifests := range []string{clean, exported, serviceJSON, "{apiVersion: a.b/v1, kind: C, metadata: {name: &d d, labels: {<<: {e: *d}}}}"} {
		f.Add(header+"- apply: app\n- patch: {kind: Service, where: {spec: {ports: [{port: {min: 1}}]}}, with: {spec: {type: null}}}", manifests)
	}
	f.Fuzz(func(t *testing.T, scenario, manifests string) {
		s, err := parse(scenario, manifests)
		if err != nil {
			if located, ok := errors.AsType[*document.Error](err); !ok || located.File == "" {
				t.Fatalf("the error has no place: %v", err)
			}
			return
		}
		for _, step := range s.Steps {
			if step.String() == "" || step.Verbs == (format.Verbs{}) {
				t.Fatalf("the step at %s does nothing", step.Node.Position)
			}
		}
	})
}
