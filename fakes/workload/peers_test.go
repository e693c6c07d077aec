//go:build peers

package workload_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// patience is only ever used up by a failure.
const patience = 30 * time.Second

var _ = Describe("kube-controller-manager", Ordered, ContinueOnFailure, func() {
	var cluster client.Client
	BeforeAll(func() {
		cluster = startControlPlane()
		addNodes(cluster)
	})

	// Nothing tells when real controllers are at rest. So at each step they must
	// come to where the models came, and be seen there several times in a row.
	contract(func(steps script) {
		history := onModels(steps)
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "contract-"}}
		Expect(cluster.Create(ctx, namespace)).To(Succeed())
		s := &driver{Client: client.NewNamespacedClient(cluster, namespace.Name), now: time.Now, sleep: time.Sleep}
		step := 0
		s.rest = func() {
			GinkgoHelper()
			Eventually(s.snapshot).WithTimeout(patience).WithPolling(20*time.Millisecond).MustPassRepeatedly(3).
				Should(BeComparableTo(history[step]), "at step %d, the real controllers (-) differ from the models (+)", step+1)
			step++
		}
		steps(s)
	})
})

// startControlPlane runs etcd and kube-apiserver on loopback, and a controller manager that listens nowhere.
func startControlPlane() client.Client {
	program := filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kube-controller-manager")
	Expect(program).To(BeARegularFile(), "KUBEBUILDER_ASSETS must have kube-controller-manager; `make test-all` fetches it with micromamba")

	log.SetLogger(GinkgoLogr)
	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: 2 * time.Minute}
	env.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "172.20.0.0/16,fd00::/112").Set("bind-address", "127.0.0.1")
	config, err := env.Start()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)

	kubeconfig := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(os.WriteFile(kubeconfig, env.KubeConfig, 0o600)).To(Succeed())
	manager, err := gexec.Start(exec.Command(program,
		"--kubeconfig", kubeconfig, "--controllers=deployment,replicaset,endpointslice,endpoint",
		"--secure-port=0", "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000",
	), GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { manager.Kill().Wait(patience) })

	config.WarningHandler = rest.NoWarnings{} // Endpoints are deprecated.
	c, err := client.New(config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	return c
}
