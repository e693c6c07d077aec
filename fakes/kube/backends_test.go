package kube_test

import (
	"context"
	"encoding/json"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
)

// A backend is an API server that has the contract's hooks.
type backend struct {
	client    client.Client
	clientset kubernetes.Interface
	stopHooks func()
}

func inMemory(hooks []engine.Hook) backend {
	k := sim.New(sim.Options{Seed: 1})
	DeferCleanup(k.Close)
	server := kube.NewServer(k, kube.Options{})
	manager := kube.NewManager(server, func(engine.Env) []engine.Controller { return []engine.Controller{{Name: "hooks", Hooks: hooks}} })
	manager.Start()
	return backend{client: server.Client(), clientset: server.Clientset(), stopHooks: manager.Stop}
}

// realServer starts kube-apiserver and etcd on loopback.
func realServer(hooks []engine.Hook) backend { return realServerWith(nil, hooks) }

// realServerWith has more CRDs than the chart's.
func realServerWith(crds []*apiextensionsv1.CustomResourceDefinition, hooks []engine.Hook) backend {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		Expect(os.Getenv("CI")).To(BeEmpty(), "CI must set KUBEBUILDER_ASSETS")
		Skip("KUBEBUILDER_ASSETS is not set; `make test` fetches a real API server and sets it")
	}
	log.SetLogger(GinkgoLogr)
	env := &envtest.Environment{UseExistingCluster: new(false), CRDs: crds, CRDDirectoryPaths: []string{"../../deploy/chart/crds"}, ErrorIfCRDPathMissing: true}
	env.WebhookInstallOptions.LocalServingHost = "127.0.0.1"
	for _, hook := range hooks {
		register(&env.WebhookInstallOptions, hook)
	}
	env.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "172.20.0.0/16,fd00::/112").Set("bind-address", "127.0.0.1")
	config, err := env.Start()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)

	installed := env.WebhookInstallOptions
	server := webhook.NewServer(webhook.Options{Host: installed.LocalServingHost, Port: installed.LocalServingPort, CertDir: installed.LocalServingCertDir})
	for _, hook := range hooks {
		server.Register(hook.Path, &admission.Webhook{Handler: serve(hook)})
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- server.Start(ctx) }()
	DeferCleanup(cancel)
	Eventually(func() error { return server.StartedChecker()(nil) }).WithTimeout(engine.HookTimeout).Should(Succeed())

	c, err := client.New(config, client.Options{Scheme: api.NewScheme()})
	Expect(err).NotTo(HaveOccurred())
	return backend{client: c, clientset: kubernetes.NewForConfigOrDie(config), stopHooks: func() {
		cancel()
		Expect(<-stopped).To(Succeed())
	}}
}

func register(options *envtest.WebhookInstallOptions, hook engine.Hook) {
	kind, err := apiutil.GVKForObject(hook.Object, api.NewScheme())
	Expect(err).NotTo(HaveOccurred())
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	hookSpec := admissionv1.ValidatingWebhook{
		Name: hook.Path[1:] + ".example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
		ClientConfig:  admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Path: new(hook.Path[1:])}},
		FailurePolicy: &hook.FailurePolicy, NamespaceSelector: hook.NamespaceSelector, ObjectSelector: hook.ObjectSelector,
		Rules: []admissionv1.RuleWithOperations{{
			Operations: hook.Operations,
			Rule:       admissionv1.Rule{APIGroups: []string{kind.Group}, APIVersions: []string{kind.Version}, Resources: []string{resource.Resource}},
		}},
	}
	validating := &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: hookSpec.Name}, Webhooks: []admissionv1.ValidatingWebhook{hookSpec},
	}
	if !hook.Mutates {
		options.ValidatingWebhooks = append(options.ValidatingWebhooks, validating)
		return
	}
	// The two kinds of configuration have these fields in common.
	data, err := json.Marshal(validating)
	Expect(err).NotTo(HaveOccurred())
	mutating := &admissionv1.MutatingWebhookConfiguration{}
	Expect(json.Unmarshal(data, mutating)).To(Succeed())
	options.MutatingWebhooks = append(options.MutatingWebhooks, mutating)
}

func serve(hook engine.Hook) admission.HandlerFunc {
	return func(ctx context.Context, req admission.Request) admission.Response {
		defer GinkgoRecover()
		var old client.Object
		if len(req.OldObject.Raw) > 0 {
			old = hook.Object.DeepCopyObject().(client.Object)
			Expect(json.Unmarshal(req.OldObject.Raw, old)).To(Succeed())
		}
		object := hook.Object.DeepCopyObject().(client.Object)
		Expect(json.Unmarshal(req.Object.Raw, object)).To(Succeed())
		if err := hook.Admit(ctx, old, object); err != nil {
			return admission.Denied(err.Error())
		}
		if !hook.Mutates {
			return admission.Allowed("")
		}
		changed, err := json.Marshal(object)
		Expect(err).NotTo(HaveOccurred())
		return admission.PatchResponseFromRaw(req.Object.Raw, changed)
	}
}
