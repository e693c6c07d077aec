package invariants

import (
	"context"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/check/checktest"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// newWorld has a target group, and a binding for it that names a Service which does not exist.
func newWorld() (*checktest.World, *binding) {
	w := checktest.New(Watch)
	group := elbv2.DefaultGroup("web", elbv2.ALB, record.Region, record.Account, record.ClusterVPC)
	Expect(w.ELBv2.PutGroup(group)).To(Succeed())
	b := &binding{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}
	b.Spec.TargetGroupARN = group.ARN
	b.Spec.TargetType = new(v1beta1.TargetTypeIP)
	b.Spec.ServiceRef.Name = "web"
	b.Spec.ServiceRef.Port = intstr.FromInt32(80)
	w.Create(b)
	return w, b
}

func register(w *checktest.World, b *binding) *check.Violation {
	return w.AsController(func(ctx context.Context) error {
		_, err := w.ELBv2.RegisterTargets(ctx, &sdk.RegisterTargetsInput{TargetGroupArn: &b.Spec.TargetGroupARN, Targets: []elbtypes.TargetDescription{{Id: new("10.0.0.5")}}})
		return err
	})
}

func watchNamespace(name string) func(*setup.Settings) {
	return func(s *setup.Settings) { s.Namespace = name }
}

var _ = DescribeTable("the controller owns a write to a binding",
	func(change func(*binding), owns bool) {
		w, old := newWorld()
		b := old.DeepCopy()
		change(b)
		Expect(w.Domain.Owns(kube.Change{Old: old, New: b})).To(Equal(owns))
	},
	Entry("that adds its finalizer", func(b *binding) { b.Finalizers = []string{v1beta1.Finalizer} }, true),
	Entry("that sets Ready", func(b *binding) { b.Status.Conditions = []metav1.Condition{{Type: v1beta1.ConditionReady}} }, true),
	Entry("but not another's finalizer", func(b *binding) { b.Finalizers = []string{"example.com/mine"} }, false),
	Entry("nor another's condition", func(b *binding) { b.Status.Conditions = []metav1.Condition{{Type: "Other"}} }, false),
	Entry("nor the spec", func(b *binding) { b.Generation++ }, false),
)

var _ = Describe("a binding", func() {
	It("may be retried once it reports its obstacle", func(ctx context.Context) {
		w, b := newWorld()
		Expect(w.Unsettled()).To(checktest.Violate(check.Converges, "it has no finalizer"))
		b.Finalizers = []string{v1beta1.Finalizer}
		Expect(w.Server.Client().Update(ctx, b)).To(Succeed())
		Expect(w.Unsettled()).To(checktest.Violate(check.Converges, `mentions "BackendNotFound"`))

		w.Env.Events("spec").Event(b, corev1.EventTypeWarning, "BackendNotFound", "there is no Service")
		review := w.Domain.Review()
		Expect(review.Diverged).NotTo(HaveOccurred())
		Expect(review.Excuses(kube.Retry{Key: client.ObjectKeyFromObject(b)})).To(BeTrue())
		Expect(review.Excuses(kube.Retry{Key: client.ObjectKey{Namespace: "default", Name: "other"}})).To(BeFalse())
	})

	It("is left alone while --watch-namespace leaves it out", func() {
		w, b := newWorld()
		w.Restart(watchNamespace("other"))
		Expect(w.Unsettled()).To(Succeed())
		w.Wait(time.Minute)
		Expect(register(w, b)).To(checktest.Violate(check.ForeignUntouched, "no binding names it"))
	})

	It("is served again once that flag covers it", func() {
		w, b := newWorld()
		w.Restart(watchNamespace("other"))
		w.Wait(time.Minute)
		w.Restart(watchNamespace(""))
		Expect(w.Unsettled()).To(checktest.Violate(check.Converges, "it has no finalizer"))
		Expect(register(w, b)).To(Succeed())
	})

	It("must not leave its targets behind", func(ctx context.Context) {
		w, b := newWorld()
		Expect(register(w, b)).To(Succeed())
		Expect(w.Server.Client().Delete(ctx, b)).To(Succeed())
		Expect(w.Unsettled()).To(checktest.Violate(check.NoLeak, "10.0.0.5:80 is still registered"))
	})
})

var _ = DescribeTable("a write to a security-group rule",
	func(before, after string, outcome OmegaMatcher) {
		described := func(owners string) *ec2.Rule {
			if owners == "revoked" {
				return nil
			}
			description := v1beta1.RuleLabel + "," + v1beta1.RuleOwnersKey + "=" + strings.ReplaceAll(owners, "us", record.ClusterName)
			if owners == "unmanaged" {
				description = "made by hand"
			}
			return &ec2.Rule{Group: record.NodeSecurityGroup, Protocol: "tcp", FromPort: 80, ToPort: 80, Source: "10.0.0.0/8", Description: description}
		}
		d := checktest.New(Watch).Domain.(*domain)
		Expect(d.checkForeignRule(described(before), described(after))).To(outcome)
	},
	Entry("may revoke one that only we own", "us", "revoked", BeNil()),
	Entry("may add us to the owners", "blue", "blue+us", BeNil()),
	Entry("may take us from the owners", "blue+us", "blue", BeNil()),
	Entry("must not drop another owner", "blue+us", "us", checktest.Violate(check.ForeignUntouched, "without the owner blue")),
	Entry("must not revoke a shared one", "blue+us", "revoked", checktest.Violate(check.ForeignUntouched, "is another's")),
	Entry("must not touch one made by hand", "unmanaged", "revoked", checktest.Violate(check.ForeignUntouched, "no rule of bindings")),
)

var _ = It("the controller's name in descriptions follows the settings", func() {
	w := checktest.New(Watch)
	d := w.Domain.(*domain)
	Expect(d.isOwnName(record.ClusterName + "/team")).To(BeTrue())
	w.Restart(watchNamespace("other"))
	Expect(d.isOwnName(record.ClusterName + "/team")).To(BeFalse())
	Expect(d.isOwnName(record.ClusterName + "/other")).To(BeTrue())
})

var _ = DescribeTable("a target list is read",
	func(text string, want map[elbv2.Key]string) {
		Expect(parseTargetList(&corev1.ConfigMap{Data: map[string]string{v1beta1.TargetsKey: text}})).To(Equal(want))
	},
	Entry("with addresses and instances", "10.0.0.1:80,i-1:30080", map[elbv2.Key]string{{ID: "10.0.0.1", Port: 80}: "", {ID: "i-1", Port: 30080}: ""}),
	Entry("with an IPv6 address and a server id", "2001:db8::1:443:0x01", map[elbv2.Key]string{{ID: "2001:db8::1", Port: 443}: "0x01"}),
	Entry("without its malformed entries", ",web,10.0.0.1:http", map[elbv2.Key]string{}),
)
