// These specs hold the permissions and the webhooks in this folder against what
// the controllers declare, and against the calls that the library's runs make.
package deploy_test

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/library"
)

func TestDeploy(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "deploy")
}

func must[T any](result T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return result
}

func read[T any](path string) (content T) {
	Expect(yaml.Unmarshal(must(os.ReadFile(path)), &content)).To(Succeed())
	return content
}

// called lists the operations of the library's runs, and of a scenario that adds
// the live reads which they lack.
var called = sync.OnceValue(func() []string {
	operations := map[string]int{}
	for _, s := range must(scenarios.LoadAll(append(library.Names(), "testdata"))) {
		result := s.Run(context.Background(), scenarios.Options{Seed: 1})
		Expect(result.Failures).To(BeEmpty())
		maps.Copy(operations, result.Calls)
	}
	return slices.Sorted(maps.Keys(operations))
})

func declared(endpointSlices bool) (c engine.Controller) {
	k := sim.New(sim.Options{})
	defer k.Close()
	s := setup.Defaults()
	s.Controllers, s.TargetGroup.EndpointSlices = []string{"targetgroup"}, endpointSlices
	kube.NewManager(kube.NewServer(k, kube.Options{}), func(env engine.Env) []engine.Controller {
		c = setup.Controllers(s, setup.Ports{})(env)[0]
		return nil
	}).Start()
	return c
}

func resourceOf(kind schema.GroupVersionKind) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return resource
}

func kindOf(object client.Object) schema.GroupVersionKind {
	return must(apiutil.GVKForObject(object, api.NewScheme()))
}

// A permission is one verb on one resource.
type permission struct{ Verb, Group, Resource string }

func granted(files ...string) sets.Set[permission] {
	all := sets.New[permission]()
	for _, file := range files {
		for _, rule := range read[[]rbacv1.PolicyRule]("chart/rules/targetgroup/" + file) {
			Expect(rule.APIGroups).To(HaveLen(1))
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					all.Insert(permission{verb, rule.APIGroups[0], resource})
				}
			}
		}
	}
	return all
}

var kubeCall = regexp.MustCompile(`^kube:([A-Z][a-z]+)(\w+?)(Status)?$`)

var _ = It("grants in the cluster exactly what is watched and called, and writes apart from reads", func() {
	// Events are no calls in a simulation.
	reads, writes := sets.New[permission](), sets.New(permission{"create", "", "events"}, permission{"patch", "", "events"})
	watched := map[string]schema.GroupVersionResource{}
	for _, w := range slices.Concat(declared(true).Watches, declared(false).Watches) {
		r := resourceOf(kindOf(w.Object))
		watched[kindOf(w.Object).Kind] = r
		reads.Insert(permission{"list", r.Group, r.Resource}, permission{"watch", r.Group, r.Resource})
	}
	for _, operation := range called() {
		parts := kubeCall.FindStringSubmatch(operation)
		if parts == nil {
			continue
		}
		Expect(watched).To(HaveKey(parts[2]))
		p := permission{strings.ToLower(parts[1]), watched[parts[2]].Group, watched[parts[2]].Resource}
		if parts[3] != "" {
			p.Resource += "/status"
		}
		if p.Verb == "get" || p.Verb == "list" {
			reads.Insert(p)
		} else {
			writes.Insert(p)
		}
	}
	Expect(granted("cluster.yaml", "read.yaml").UnsortedList()).To(ConsistOf(reads.UnsortedList()))
	Expect(granted("write.yaml").UnsortedList()).To(ConsistOf(writes.UnsortedList()))
})

var _ = DescribeTable("allows in the cloud exactly what is called",
	func(file string, writes bool) {
		prefixes := map[cloud.API]string{"elbv2": "elasticloadbalancing", "ec2": "ec2"}
		var needed, allowed []string
		for _, operation := range called() {
			op := cloud.Operation(operation)
			if service, method := op.Split(); service != kube.APIName && (writes || !op.Writes()) {
				needed = append(needed, prefixes[service]+":"+method)
			}
		}
		Expect(json.Valid(must(os.ReadFile(file)))).To(BeTrue())
		for _, statement := range read[struct{ Statement []struct{ Action []string } }](file).Statement {
			allowed = append(allowed, statement.Action...)
		}
		Expect(allowed).To(ConsistOf(needed))
	},
	Entry("for the controller", "iam/targetgroup.json", true),
	Entry("for a dry run", "iam/targetgroup-dry-run.json", false),
)

var _ = It("registers the hooks that are declared, as they are declared", func() {
	type registration struct {
		engine.HookRule
		Mutates bool
		Rule    admissionv1.Rule
	}
	var want, got []registration
	for _, hook := range declared(true).Hooks {
		r := resourceOf(kindOf(hook.Object))
		want = append(want, registration{hook.HookRule, hook.Mutates, admissionv1.Rule{
			APIGroups: []string{r.Group}, APIVersions: []string{r.Version}, Resources: []string{r.Resource},
		}})
	}
	for kind, hooks := range read[map[string][]admissionv1.ValidatingWebhook]("chart/webhooks/targetgroup.yaml") {
		for _, h := range hooks {
			Expect(h.Rules).To(HaveLen(1))
			got = append(got, registration{engine.HookRule{
				Path: *h.ClientConfig.Service.Path, Operations: h.Rules[0].Operations, FailurePolicy: *h.FailurePolicy,
				NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector,
			}, kind == "mutating", h.Rules[0].Rule})
		}
	}
	Expect(got).To(ConsistOf(want))
})
