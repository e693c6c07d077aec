// These specs hold the permissions and the webhooks in this folder against what
// the controllers declare, and against the calls that the library's runs make.
package deploy_test

import (
	"context"
	"maps"
	"os"
	"path/filepath"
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/elbv2"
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

// A part is what the chart installs for one choice of controllers.
type part struct {
	controller string
	sweepOnly  bool
	noPods     bool
	iam        iam
	// folders holds its rules; the first names its policies and webhooks too.
	folders []string
}

var parts = map[string]part{
	"targetgroup":      {controller: "targetgroup", iam: awsIAM, folders: []string{"targetgroup"}},
	"lattice":          {controller: "lattice", iam: awsIAM, folders: []string{"lattice"}},
	"neg":              {controller: "neg", iam: googleIAM, folders: []string{"neg", "neg-pods"}},
	"neg without pods": {controller: "neg", noPods: true, iam: googleIAM, folders: []string{"neg"}},
	"eni":              {controller: "eni", iam: awsIAM, folders: []string{"eni", "eni-sweep"}},
	"the sweep alone":  {controller: "eni", sweepOnly: true, iam: awsIAM, folders: []string{"eni-sweep"}},
}

func partEntries() (entries []TableEntry) {
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		entries = append(entries, Entry(name, parts[name]))
	}
	return entries
}

var _ = It("the chart and these specs know every controller", func() {
	schema := string(must(os.ReadFile("chart/values.schema.json")))
	for _, name := range setup.Names() {
		Expect(schema).To(ContainSubstring(`"` + name + `"`))
		Expect(parts).To(HaveKeyWithValue(name, WithTransform(func(p part) string { return p.controller }, Equal(name))))
	}
})

func (p part) build(s setup.Settings, ports setup.Ports, env engine.Env) []engine.Controller {
	s.Controllers, s.ENI.SweepOnly = []string{p.controller}, p.sweepOnly
	if p.noPods {
		s.NEG.WatchPods, s.NEG.DegradedMode = false, false
	}
	return setup.Controllers(s, ports)(env)
}

// called lists the operations that the part makes in the library's runs, and in
// some scenarios that add what they lack. Those of other parts may well fail.
func (p part) called() []string {
	h := scenarios.Harness{Replaces: []string{p.controller}, Controllers: func(env engine.Env, c scenarios.Cloud) []engine.Controller {
		return p.build(c.Settings, c.Ports(), env)
	}}
	operations := map[string]int{}
	for _, name := range append(library.Names(), "testdata") {
		for _, s := range must(h.Load(name)) {
			maps.Copy(operations, s.Run(context.Background(), scenarios.Options{Seed: 1}).Calls)
		}
	}
	return slices.Sorted(maps.Keys(operations))
}

// declared returns the watches of both kinds of endpoints and of ReferenceGrants, and the hooks.
func (p part) declared() (watches []engine.Watch, hooks []engine.Hook) {
	k := sim.New(sim.Options{})
	defer k.Close()
	kube.NewManager(kube.NewServer(k, kube.Options{}), func(env engine.Env) []engine.Controller {
		s := setup.Defaults()
		for _, s.TargetGroup.EndpointSlices = range []bool{true, false} {
			hooks = nil
			for _, c := range p.build(s, setup.Ports{}, env) {
				watches, hooks = append(watches, c.Watches...), append(hooks, c.Hooks...)
			}
		}
		return nil
	}).Start()
	return watches, hooks
}

func resourceOf(kind schema.GroupVersionKind) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	resource.Resource = strings.Replace(resource.Resource, "gatewaies", "gateways", 1)
	return resource
}

func kindOf(object client.Object) schema.GroupVersionKind {
	return must(apiutil.GVKForObject(object, api.NewScheme()))
}

// A permission is one verb on one resource. A watch may be limited to a name.
type permission struct{ Verb, Group, Resource, Name string }

func (p part) granted(files ...string) []permission {
	all := sets.New[permission]()
	for _, folder := range p.folders {
		for _, file := range files {
			for _, path := range must(filepath.Glob(filepath.Join("chart/rules", folder, file))) {
				for _, rule := range read[[]rbacv1.PolicyRule](path) {
					all.Insert(permissionsOf(rule)...)
				}
			}
		}
	}
	return all.UnsortedList()
}

func permissionsOf(rule rbacv1.PolicyRule) (all []permission) {
	Expect(rule.APIGroups).To(HaveLen(1))
	for _, resource := range rule.Resources {
		for _, verb := range rule.Verbs {
			p := permission{Verb: verb, Group: rule.APIGroups[0], Resource: resource}
			if verb == "list" || verb == "watch" {
				p.Name = strings.Join(rule.ResourceNames, ",")
			}
			all = append(all, p)
		}
	}
	return all
}

var kubeCall = regexp.MustCompile(`^kube:([A-Z][a-z]+)(\w+?)(Status)?$`)

func needs(operation string) (p permission, inCluster bool) {
	words := kubeCall.FindStringSubmatch(operation)
	if words == nil {
		return p, false
	}
	kinds := kube.ServedKinds()
	r := resourceOf(kinds[slices.IndexFunc(kinds, func(kind schema.GroupVersionKind) bool { return kind.Kind == words[2] })])
	if words[3] != "" {
		r.Resource += "/status"
	}
	return permission{Verb: strings.ToLower(words[1]), Group: r.Group, Resource: r.Resource}, true
}

var _ = It("the scenarios that add to the library run to their ends", func() {
	for _, s := range must(scenarios.Load("testdata")) {
		Expect(s.Run(context.Background(), scenarios.Options{Seed: 1}).Failures).To(BeEmpty(), s.Name)
	}
})

var _ = DescribeTableSubtree("for", func(p part) {
	called := sync.OnceValue(p.called)

	It("the chart grants exactly what is watched and called, and a dry run only its reads", func() {
		// Events are no calls in a simulation.
		always, others := sets.New[permission](), sets.New(permission{Verb: "create", Resource: "events"}, permission{Verb: "patch", Resource: "events"})
		watches, _ := p.declared()
		for _, w := range watches {
			r := resourceOf(kindOf(w.Object))
			always.Insert(permission{"list", r.Group, r.Resource, w.Name}, permission{"watch", r.Group, r.Resource, w.Name})
		}
		for _, operation := range called() {
			switch need, inCluster := needs(operation); {
			case !inCluster:
			case need.Verb == "list", need.Verb == "get" && (need.Resource != "configmaps" || p.controller != "eni"): // A dry run of the sweep reads no record.
				always.Insert(need)
			default:
				others.Insert(need)
			}
		}
		Expect(p.granted("cluster.yaml", "read.yaml")).To(ConsistOf(always.UnsortedList()))
		Expect(p.granted("write.yaml", "system.yaml")).To(ConsistOf(others.UnsortedList()))
	})

	DescribeTable("the IAM policy allows exactly what is called",
		func(suffix string, writes bool) {
			needed := sets.New(p.iam.atStart...)
			for _, operation := range called() {
				op := cloud.Operation(operation)
				if service, _ := op.Split(); service != kube.APIName && (writes || madeInDryRun(op)) {
					needed.Insert(p.iam.needs(op)...)
				}
			}
			Expect(p.iam.allowed(p.folders[0] + suffix)).To(ConsistOf(needed.UnsortedList()))
		},
		Entry("by the controller", "", true),
		Entry("in a dry run", "-dry-run", false),
	)

	if p.controller == "targetgroup" {
		It("the policy of a role in another account allows exactly what is called of ELBv2", func() {
			var needed []string
			for _, operation := range called() {
				if service, _ := cloud.Operation(operation).Split(); service == elbv2.API {
					needed = append(needed, p.iam.needs(cloud.Operation(operation))...)
				}
			}
			Expect(p.iam.allowed("targetgroup-role")).To(ConsistOf(needed))
		})
	}

	It("the chart registers the hooks that are declared, as they are declared", func() {
		type registration struct {
			engine.HookRule
			Mutates bool
			Rule    admissionv1.Rule
		}
		var want, got []registration
		_, hooks := p.declared()
		for _, hook := range hooks {
			r := resourceOf(kindOf(hook.Object))
			hook.Alias = ""
			want = append(want, registration{hook.HookRule, hook.Mutates, admissionv1.Rule{
				APIGroups: []string{r.Group}, APIVersions: []string{r.Version}, Resources: []string{r.Resource},
			}})
		}
		for _, file := range must(filepath.Glob("chart/webhooks/" + p.folders[0] + ".yaml")) {
			for kind, hooks := range read[map[string][]admissionv1.ValidatingWebhook](file) {
				for _, h := range hooks {
					Expect(h.Rules).To(HaveLen(1))
					got = append(got, registration{engine.HookRule{
						Path: *h.ClientConfig.Service.Path, Operations: h.Rules[0].Operations, FailurePolicy: *h.FailurePolicy,
						NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector,
					}, kind == "mutating", h.Rules[0].Rule})
				}
			}
		}
		Expect(got).To(ConsistOf(want))
	})

	It("the chart has the admission policies that are declared, for the same requests", func() {
		type scope struct {
			Operations []admissionv1.OperationType
			Resources  []string
			Namespaces *metav1.LabelSelector
			Params     admissionv1.ParamKind
		}
		var want, got []scope
		_, hooks := p.declared()
		for _, hook := range hooks {
			if policy := hook.Policy; policy != nil {
				version, kind := kindOf(policy.Params).ToAPIVersionAndKind()
				want = append(want, scope{
					hook.Operations, []string{resourceOf(kindOf(hook.Object)).Resource}, policy.NamespaceSelector, admissionv1.ParamKind{APIVersion: version, Kind: kind},
				})
			}
		}
		for _, file := range must(filepath.Glob("chart/admission/" + p.folders[0] + ".yaml")) {
			policy := read[struct {
				Policy admissionv1.ValidatingAdmissionPolicySpec
			}](file).Policy
			for _, rule := range policy.MatchConstraints.ResourceRules {
				got = append(got, scope{rule.Operations, rule.Resources, policy.MatchConstraints.NamespaceSelector, *policy.ParamKind})
			}
		}
		Expect(got).To(ConsistOf(want))
	})
}, partEntries())
