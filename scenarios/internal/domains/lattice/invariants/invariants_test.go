package invariants

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/check/checktest"
)

func routeTags(managedBy string) map[string]string {
	return map[string]string{appnet.ManagedByTag: managedBy, appnet.RouteTypeTag: "http", appnet.RouteNamespaceTag: "default", appnet.RouteNameTag: "web"}
}

var _ = DescribeTable("a match accepts a path",
	func(match string, exact, bySpec bool, path string, accepts bool) {
		Expect(routeMatch{Request: lattice.Request{Path: match}, exact: exact}.accepts(lattice.Request{Path: path}, bySpec)).To(Equal(accepts))
	},
	Entry("below its prefix", "/api", false, true, "/api/v1", true),
	Entry("that only begins like it, as upstream does", "/api", false, false, "/apix", true),
	Entry("but not by Gateway API's rules", "/api", false, true, "/apix", false),
	Entry("and none below an exact one", "/api", true, true, "/api/v1", false),
)

var _ = DescribeTable("of two matches that accept a request, the winner is",
	func(bySpec bool, annotations map[string]string, rule int) {
		r := &route{Object: &gateway.HTTPRoute{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}}, kind: "HTTPRoute"}
		r.matches = []routeMatch{{Request: lattice.Request{Path: "/"}, rule: 0}, {Request: lattice.Request{Path: "/api"}, rule: 1}}
		Expect(r.winner(lattice.Request{Path: "/api"}, bySpec).rule).To(Equal(rule))
	},
	Entry("the first, as upstream has it", false, nil, 0),
	Entry("the longer by Gateway API's rules", true, nil, 1),
	Entry("always one with a priority", true, map[string]string{fmt.Sprintf(appnet.RulePriority, 0): "1"}, 0),
)

var _ = DescribeTable("a service whose route does not exist",
	func(ours bool, outcome OmegaMatcher) {
		w := checktest.New(Watch)
		managedBy := "another/cluster/vpc"
		if ours {
			managedBy = w.Domain.(*domain).managedBy()
		}
		Expect(w.Lattice.PutService("web-default", "", routeTags(managedBy))).To(Succeed())
		Expect(w.Unsettled()).To(outcome)
	},
	Entry("is a leak if it is this cluster's", true, checktest.Violate(check.NoLeak, "HTTPRoute default/web does not ask for it")),
	Entry("but not if it is another's", false, BeNil()),
)

var _ = It("another cluster's service must not be changed", func() {
	w := checktest.New(Watch)
	Expect(w.Lattice.PutService("web-default", "", routeTags("another/cluster/vpc"))).To(Succeed())
	w.Wait(time.Minute)
	write := lattice.Write{ARN: *w.Lattice.Services()[0].Arn, Deleted: true}
	Expect(w.Domain.(*domain).checkOwnership(write)).To(checktest.Violate(check.ForeignUntouched, `is managed by "another/cluster/vpc"`))
})

var _ = DescribeTable("a network that the controller has made, and that no ServiceNetwork asks for,",
	func(formerDefault string, outcome OmegaMatcher) {
		w := checktest.New(Watch)
		w.Restart(func(s *setup.Settings) { s.Lattice.DefaultNetwork = formerDefault })
		Expect(w.AsController(func(ctx context.Context) error {
			tags := map[string]string{appnet.ManagedByTag: w.Domain.(*domain).managedBy()}
			_, err := w.Lattice.CreateServiceNetwork(ctx, &sdk.CreateServiceNetworkInput{Name: new("mesh"), ClientToken: new("1"), Tags: tags})
			return err
		})).To(Succeed())
		w.Restart(func(s *setup.Settings) { s.Lattice.DefaultNetwork = "" })
		Expect(w.Unsettled()).To(outcome)
	},
	Entry("is a leak", "", checktest.Violate(check.NoLeak, "its ServiceNetwork is gone")),
	Entry("unless it has been the default network", "mesh", BeNil()),
)

var _ = DescribeTable("a ServiceExport may be retried",
	func(ports string, excused bool) {
		w := checktest.New(Watch)
		export := &v1alpha1.ServiceExport{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web", Finalizers: []string{appnet.ExportFinalizer}}}
		export.Annotations = map[string]string{appnet.Federation: appnet.FederationLattice, appnet.ExportedPorts: ports}
		w.Create(export, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}})
		w.Env.Events("spec").Event(export, corev1.EventTypeWarning, "FailedDeployModel", "something is wrong")
		excuses := w.Domain.Review().Excuses
		Expect(excuses != nil && excuses(kube.Retry{Controller: "lattice", Key: client.ObjectKey{Namespace: "default", Name: "ServiceExport/web"}})).To(Equal(excused))
	},
	Entry("if it reports that its ports cannot be read", "http", true),
	Entry("but not for a Warning that has no cause", "80", false),
)
