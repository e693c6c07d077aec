package main

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/engine/eni"
	"github.com/towtank/towtank/engine/lattice"
	"github.com/towtank/towtank/engine/neg"
	"github.com/towtank/towtank/engine/targetgroup"
)

// The namespace and the name of the release, its Service and its service account.
const system, release = "towtank-system", "towtank"

// An installation is what the chart puts into a cluster, but for the pods.
type installation struct {
	cluster
	// args start a replica, as its service account.
	args        []string
	certDir     string
	controllers []string
}

// A choice is the values that decide what is installed.
type choice struct {
	// With none of these four, it is targetgroup.
	targetgroup, lattice, neg, eni bool

	sweepOnly bool
	dryRun    bool
	namespace string
}

func readChart[T any](name, lease string) (content T) {
	text := strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(chart, name)))), "LEASE", lease)
	Expect(yaml.UnmarshalStrict([]byte(text), &content)).To(Succeed())
	return content
}

// installFiles needs no Helm: it takes the rules and the webhooks from the plain
// files that the chart's templates include.
func installFiles(c cluster, values choice) installation {
	const lease = release + "-leader"
	c.create(&corev1.Namespace{ObjectMeta: named("", system)})
	in := installation{cluster: c, args: []string{"controller", c.kubeconfig(release), "--watch-namespace=" + values.namespace}}
	var upstreams []string
	add := func(controller, upstream string, args ...string) {
		in.controllers, upstreams, in.args = append(in.controllers, controller), append(upstreams, path.Base(upstream)), append(in.args, args...)
	}
	if values.targetgroup || !values.lattice && !values.neg && !values.eni {
		add("targetgroup", targetgroup.UpstreamLease)
	}
	if values.lattice {
		add("lattice", lattice.UpstreamLease, "--vpc-id="+simVPC)
	}
	folders := slices.Clone(in.controllers)
	if values.neg {
		add("neg", neg.UpstreamLease, "--project-id="+simProject, "--zone-mapping="+racks)
		folders = append(folders, "neg", "neg-pods")
	}
	if values.eni {
		add("eni", eni.UpstreamLease, "--vpc-id="+simVPC, "--controller-users=system:serviceaccount:"+system+":"+release)
		folders = append(folders, "eni-sweep", "eni")
	}
	if values.sweepOnly {
		in.args, folders = append(in.args, "--disable-controller"), folders[:len(folders)-1]
	}
	in.args = append(in.args, "--controllers="+strings.Join(in.controllers, ","))
	if !slices.Equal(in.controllers, []string{"neg"}) {
		in.args = append(in.args, "--cluster-name=test")
	}
	grantAll := func(namespace, file string) {
		for _, folder := range folders {
			if _, err := os.Stat(filepath.Join(chart, "rules", folder, file)); err == nil {
				in.grant(namespace, path.Join("rules", folder, file), "")
			}
		}
	}
	grantAll("", "cluster.yaml")
	grantAll("", "identity.yaml")
	grantAll(values.namespace, "read.yaml")
	if values.dryRun {
		in.args = append(in.args, "--dry-run")
		return in
	}
	grantAll(values.namespace, "write.yaml")
	grantAll("kube-system", "system.yaml")
	in.grant(system, "rules/election.yaml", lease)
	in.grant("", "rules/upstream.yaml", strings.Join(upstreams, ", "))
	in.certDir = GinkgoT().TempDir()
	in.args = append(in.args, "--leader-election-id="+lease, "--leader-election-namespace="+system, "--webhook-cert-dir="+in.certDir)
	return in
}

func (in installation) grant(namespace, file, lease string) {
	in.grantTo(release, namespace, file, lease)
}

func (in installation) grantTo(account, namespace, file, lease string) {
	name, subjects := account+"."+strings.ReplaceAll(file, "/", "."), []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: system, Name: account}}
	role := rbacv1.RoleRef{Kind: "ClusterRole", Name: name}
	in.create(&rbacv1.ClusterRole{ObjectMeta: named("", name), Rules: readChart[[]rbacv1.PolicyRule](file, lease)})
	if namespace == "" {
		in.create(&rbacv1.ClusterRoleBinding{ObjectMeta: named("", name), RoleRef: role, Subjects: subjects})
	} else {
		in.create(&rbacv1.RoleBinding{ObjectMeta: named(namespace, name), RoleRef: role, Subjects: subjects})
	}
}

// issueCertificate replaces the webhooks' certificate, and returns it.
func (in installation) issueCertificate() []byte {
	certificate, key, err := cert.GenerateSelfSignedCertKey(release+"."+system+".svc", nil, nil)
	Expect(err).NotTo(HaveOccurred())
	Expect(os.WriteFile(filepath.Join(in.certDir, "tls.key"), key, 0o600)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(in.certDir, "tls.crt"), certificate, 0o600)).To(Succeed())
	return certificate
}

func (in installation) withWebhooks() installation {
	authority := in.issueCertificate()
	type webhooks struct {
		Mutating   []admissionv1.MutatingWebhook
		Validating []admissionv1.ValidatingWebhook
	}
	var hooks webhooks
	for _, controller := range in.controllers {
		own := readChart[webhooks]("webhooks/"+controller+".yaml", "")
		hooks.Mutating, hooks.Validating = append(hooks.Mutating, own.Mutating...), append(hooks.Validating, own.Validating...)
	}
	complete := func(c *admissionv1.WebhookClientConfig) ([]string, *admissionv1.SideEffectClass) {
		c.CABundle, c.Service.Namespace, c.Service.Name = authority, system, release
		return []string{"v1"}, new(admissionv1.SideEffectClassNone)
	}
	for i := range hooks.Mutating {
		h := &hooks.Mutating[i]
		h.AdmissionReviewVersions, h.SideEffects = complete(&h.ClientConfig)
	}
	for i := range hooks.Validating {
		h := &hooks.Validating[i]
		h.AdmissionReviewVersions, h.SideEffects = complete(&h.ClientConfig)
	}
	in.create(
		&corev1.Service{ObjectMeta: named(system, release), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 443}}}},
		&admissionv1.MutatingWebhookConfiguration{ObjectMeta: named("", release), Webhooks: hooks.Mutating},
		&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: named("", release), Webhooks: hooks.Validating})
	return in
}

func (in installation) start(binary build, cloud servedCloud, args ...string) *replica {
	GinkgoHelper()
	return startReplica(binary, cloud.env, slices.Concat(in.args, args)...)
}

// routeTo does a Service's job: it leads the API server to a replica's webhooks.
// The certificate is still checked against the Service's name.
func (in installation) routeTo(r *replica) {
	GinkgoHelper()
	const outside = `{"spec": {"type": "ExternalName", "externalName": "localhost"}}`
	Expect(in.Patch(ctx, &corev1.Service{ObjectMeta: named(system, release)}, client.RawPatch("application/merge-patch+json", []byte(outside)))).To(Succeed())
	var mutating admissionv1.MutatingWebhookConfigurationList
	var validating admissionv1.ValidatingWebhookConfigurationList
	Expect(in.List(ctx, &mutating)).To(Succeed())
	Expect(in.List(ctx, &validating)).To(Succeed())
	port := new(int32(r.webhookPort))
	for _, h := range mutating.Items[0].Webhooks {
		h.ClientConfig.Service.Port = port
	}
	for _, h := range validating.Items[0].Webhooks {
		h.ClientConfig.Service.Port = port
	}
	Expect(in.Update(ctx, &validating.Items[0])).To(Succeed())
	Expect(in.Update(ctx, &mutating.Items[0])).To(Succeed())
}
