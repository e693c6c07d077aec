package main

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

func retainedRules(namespace string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: named(namespace, v1beta1.RetainedRulesConfigMap)}
}

var _ = Describe("wait-for-rules", Ordered, ContinueOnFailure, func() {
	var c cluster
	var admin string
	BeforeAll(func() {
		c = startCluster(ourCRDs)
		admin = "--kubeconfig=" + tempFile("kubeconfig", c.env.KubeConfig)
	})
	wait := func(args ...string) *gexec.Session {
		return start(nil, must(plainBuild()), append([]string{"wait-for-rules"}, args...)...)
	}

	It("does not wait if there is no ConfigMap", func() {
		session := wait(admin)
		eventually(session).Should(gexec.Exit(exitPassed))
		Expect(string(session.Out.Contents())).To(Equal("no rules are retained\n"))
	})

	It("waits until the ConfigMap is gone", func() {
		record := retainedRules(metav1.NamespaceSystem)
		c.create(record)
		session := wait(admin)
		eventually(session.Out).Should(gbytes.Say("waiting: ConfigMap kube-system/"))
		Expect(c.Delete(ctx, record)).To(Succeed())
		eventually(session).Should(gexec.Exit(exitPassed))
	})

	It("waits for a binding that is being deleted, whose rules may not be recorded yet", func() {
		binding := c.newApp("leaving", "10.9.0.").newBinding()
		binding.Finalizers = []string{v1beta1.Finalizer}
		c.create(binding)
		Expect(c.Delete(ctx, binding)).To(Succeed())
		session := wait(admin)
		eventually(session.Out).Should(gbytes.Say("waiting: binding leaving/web"))
		Expect(c.Patch(ctx, binding, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`)))).To(Succeed())
		eventually(session).Should(gexec.Exit(exitPassed))
	})

	It("fails at its timeout, and names the ConfigMap of the watched namespace", func() {
		c.create(retainedRules(metav1.NamespaceDefault))
		session := wait(admin, "--watch-namespace=default", "--timeout=1s")
		eventually(session).Should(gexec.Exit(exitFailed))
		Expect(session.Err).To(gbytes.Say("gave up: .*ConfigMap default/towtank-retained-rules"))
	})

	It("does not take a ConfigMap that it may not read for gone", func() {
		session := wait(c.kubeconfig("nobody"))
		eventually(session).Should(gexec.Exit(exitFailed))
		Expect(session.Err).To(gbytes.Say("forbidden.*grant that"))
	})
})
