package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Sandbox is the files, ports and servers that a controller's process is given.
type Sandbox struct {
	// Kubernetes and Cloud are what it connects to. The caller serves them.
	Kubernetes, Cloud net.Listener

	home, kubeconfig, certDir string
	certificate               []byte
	// The controller may listen on these ports. Nothing listens on closed.
	webhook, metrics, health, closed int
}

// NewSandbox writes a controller's files into the cluster's folder. Close it when done.
func (c *Cluster) NewSandbox() (*Sandbox, error) {
	home := filepath.Join(c.folder, "controller")
	s := &Sandbox{home: home, kubeconfig: filepath.Join(home, "kubeconfig"), certDir: filepath.Join(home, "certificates")}
	if err := s.setUp(&c.ports); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot prepare for the controller: %w", err)
	}
	return s, nil
}

func (s *Sandbox) setUp(ports *portReservations) (err error) {
	for _, listener := range []*net.Listener{&s.Kubernetes, &s.Cloud} {
		*listener, err = net.Listen("tcp", onLoopback(0))
		if err != nil {
			return err
		}
	}
	if err := ports.choose(&s.webhook, &s.metrics, &s.health, &s.closed); err != nil {
		return err
	}
	s.certificate, err = writeCertificate(s.certDir)
	if err != nil {
		return err
	}
	const name = "towtank"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {Server: "http://" + s.Kubernetes.Addr().String()}},
		Contexts: map[string]*clientcmdapi.Context{name: {Cluster: name, Namespace: metav1.NamespaceSystem}}, CurrentContext: name,
	}, s.kubeconfig)
}

// writeCertificate writes tls.crt and tls.key for loopback into a folder, and returns the former.
func writeCertificate(folder string) ([]byte, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err := cmp.Or(err, os.MkdirAll(folder, 0o700)); err != nil {
		return nil, err
	}
	return certificate, errors.Join(os.WriteFile(filepath.Join(folder, "tls.crt"), certificate, 0o600), os.WriteFile(filepath.Join(folder, "tls.key"), key, 0o600))
}

// Close stops listening.
func (s *Sandbox) Close() {
	for _, listener := range []net.Listener{s.Kubernetes, s.Cloud} {
		if listener != nil {
			_ = listener.Close() // Its server has usually closed it.
		}
	}
}

// AddAdmissionPolicies installs the ValidatingAdmissionPolicies that the Helm chart has for some of towtank's own controllers.
func (c *Cluster) AddAdmissionPolicies(ctx context.Context, controllers []string) error {
	admin, err := client.New(c.Admin, client.Options{})
	if err != nil {
		return err
	}
	for _, controller := range controllers {
		var own struct {
			Policy  admissionv1.ValidatingAdmissionPolicySpec
			Binding admissionv1.ValidatingAdmissionPolicyBindingSpec
		}
		err := readChart("chart/admission/"+controller+".yaml", &own)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		name := metav1.ObjectMeta{Name: "towtank-" + controller}
		own.Binding.PolicyName = name.Name
		if err := errors.Join(
			admin.Create(ctx, &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: own.Policy}),
			admin.Create(ctx, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: own.Binding}),
		); err != nil {
			return err
		}
	}
	return nil
}

// AddWebhooks installs the chart's webhooks of some controllers, with the sandbox's webhook port as their address.
func (c *Cluster) AddWebhooks(ctx context.Context, s *Sandbox, controllers []string) error {
	name := metav1.ObjectMeta{Name: "towtank"}
	mutating := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: name}
	validating := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: name}
	complete := func(config *admissionv1.WebhookClientConfig) ([]string, *admissionv1.SideEffectClass) {
		*config = admissionv1.WebhookClientConfig{URL: new("https://" + onLoopback(s.webhook) + *config.Service.Path), CABundle: s.certificate}
		return []string{"v1"}, new(admissionv1.SideEffectClassNone)
	}
	for _, controller := range controllers {
		var own struct {
			Mutating   []admissionv1.MutatingWebhook
			Validating []admissionv1.ValidatingWebhook
		}
		if err := readChart(webhooksFile(controller), &own); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, h := range own.Mutating {
			h.AdmissionReviewVersions, h.SideEffects = complete(&h.ClientConfig)
			mutating.Webhooks = append(mutating.Webhooks, h)
		}
		for _, h := range own.Validating {
			h.AdmissionReviewVersions, h.SideEffects = complete(&h.ClientConfig)
			validating.Webhooks = append(validating.Webhooks, h)
		}
	}
	admin, err := client.New(c.Admin, client.Options{})
	if err != nil {
		return err
	}
	return errors.Join(admin.Create(ctx, mutating), admin.Create(ctx, validating))
}
