package plan

import (
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/registration"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

var (
	epoch   = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	options = model.Options{
		Common:   registration.Common{AccountID: "111122223333", ClusterName: "prod", VPCID: "vpc-1", ReplacementTimeout: time.Minute},
		Settings: model.Settings{Retention: time.Hour},
	}
	mesh = api.Network{ID: "sn-1", ARN: "arn:sn-1", Name: "mesh"}
)

func desiredGroup(service string) model.Group {
	name := client.ObjectKey{Namespace: "shop", Name: service}
	return model.Group{GroupKey: model.GroupKey{Service: name, ServicePort: 80}, Backend: model.Backend{Service: name, Ports: []int32{80}}}
}

// routeTo returns a route on the network mesh that sends all requests to one Service.
func routeTo(service string) model.Desired {
	group := desiredGroup(service)
	requests, _ := model.MatchFromLattice(pathPrefix("/"))
	return model.Desired{
		Ref: model.NewRef(model.HTTPRouteKind, "shop", "web"), Exists: true, Managed: true, Groups: []model.Group{group},
		Service: &model.Service{
			Name: "web-shop", Networks: []string{mesh.Name}, Listeners: []model.ListenerSpec{{Port: 80, Protocol: types.ListenerProtocolHttp}},
			Rules: []model.Rule{{Priority: 1, Match: pathPrefix("/"), Requests: requests, Backends: []model.WeightedBackend{{Group: group.GroupKey, Weight: 1}}}},
		},
	}
}

// readyGroup returns the route's group for a Service. Its id is the Service's name.
func readyGroup(service string) inventory.Group {
	d := desiredGroup(service)
	tags := options.GroupTags(routeTo(service), d)
	return inventory.Group{
		ID: service, Name: service, VPC: options.VPCID, Status: types.TargetGroupStatusActive, Tags: tags, CurrentTags: tags,
		Managed: true, Intent: inventory.Wanted, Backend: d.Backend, Populated: true,
	}
}

// servingBlue returns Lattice as routeTo("blue") wants it.
func servingBlue() Observed {
	d := routeTo("blue")
	service := api.ServiceSummary{ID: "svc-1", ARN: "arn:svc-1", Name: d.Service.Name, Tags: options.ServiceTags(d)}
	group := readyGroup("blue")
	group.ServiceARN = service.ARN
	rule := api.Rule{ID: "rule-1", Priority: 1, Match: pathPrefix("/"), Action: api.Forward([]api.WeightedGroup{{ID: group.ID, Weight: 1}})}
	return Observed{Now: epoch, MayWait: true, Networks: []api.Network{mesh}, Groups: []inventory.Group{group}, Services: []api.Service{{
		ServiceSummary: service, Status: types.ServiceStatusActive,
		Associations: []api.Association{{ID: "snsa-1", Network: mesh, Status: types.ServiceNetworkServiceAssociationStatusActive, ManagedBy: options.ManagedBy()}},
		Listeners:    []api.Listener{{ID: "listener-1", Service: service, ListenerSpec: d.Service.Listeners[0], DefaultAction: notFound(), Rules: []api.Rule{rule}}},
	}}}
}

var _ = DescribeTable("the plan for a route",
	func(edit func(*model.Desired, *Observed), want ...string) {
		desired, observed := routeTo("blue"), servingBlue()
		edit(&desired, &observed)
		var verbs []string
		for _, a := range Make(desired, observed, options).Actions {
			verbs = append(verbs, a.Change.Action)
		}
		Expect(verbs).To(HaveExactElements(want))
	},
	Entry("is empty at rest", func(*model.Desired, *Observed) {}),
	Entry("begins with a group and a service", func(_ *model.Desired, o *Observed) { *o = Observed{} }, "create target group", "create service"),
	Entry("makes nothing for a rejected route", func(d *model.Desired, o *Observed) {
		d.Rejection = &model.Problem{}
		*o = Observed{}
	}),
	Entry("leaves the rules of a rejected route as they are", func(d *model.Desired, _ *Observed) {
		*d = routeTo("green")
		d.Rejection = &model.Problem{}
	}),
	Entry("leaves another cluster's service alone", func(_ *model.Desired, o *Observed) { o.Services[0].Tags[appnet.ManagedByTag] = "another" }),
	Entry("joins a network that the service is not in", func(_ *model.Desired, o *Observed) { o.Services[0].Associations = nil }, "associate service"),
	Entry("joins none before the auth policy is in force", func(d *model.Desired, o *Observed) {
		d.Service.Auth = &model.AuthPolicy{Document: "{}"}
		o.Services[0].Associations = nil
	}),
	Entry("denies requests for a filter before anything else", func(d *model.Desired, _ *Observed) {
		d.UserTags = model.Tags{"team": "a"}
		d.Service.Rules[0].FailClosed = true
		d.Service.Rules[0].Backends = nil
	}, "update rules", "change tags", "change tags"),
	Entry("keeps the service of a route that no parent accepts, off its network", func(d *model.Desired, _ *Observed) { d.Service = nil }, "dissociate service", "change tags"),
	Entry("deletes that service when its time is up", func(d *model.Desired, o *Observed) {
		d.Service = nil
		o.Services[0].Associations = nil
		o.Services[0].Tags[appnet.UnusedSinceTag] = epoch.Add(-options.Retention).Format(time.RFC3339)
	}, "delete service"),
	Entry("first dissociates the service of a deleted route", func(d *model.Desired, _ *Observed) { *d = model.Desired{Ref: d.Ref} }, "dissociate service"),
)

var _ = DescribeTable("a rule that moves from a healthy group to another",
	func(green GroupHealth, mayWait bool, want string) {
		observed := servingBlue()
		observed.Groups = append(observed.Groups, readyGroup("green"))
		observed.MayWait = mayWait
		observed.Health = map[string]GroupHealth{"blue": {HasTargets: true, Healthy: true}, "green": green}
		actions := Make(routeTo("green"), observed, options).Actions
		Expect(actions).To(HaveLen(1))
		Expect(api.DescribeAction(actions[0].Input.(*sdk.BatchUpdateRuleInput).Rules[0].Action)).To(Equal("forward to " + want))
	},
	Entry("waits for the first check", GroupHealth{HasTargets: true, CheckPending: true}, true, "blue (1), green (0)"),
	Entry("waits for pods that are coming", GroupHealth{PodsComing: true}, true, "blue (1), green (0)"),
	Entry("waits while the new targets fail", GroupHealth{HasTargets: true}, true, "blue (1), green (0)"),
	Entry("moves once one is healthy", GroupHealth{HasTargets: true, Healthy: true}, true, "green (1)"),
	Entry("moves if no pod is coming", GroupHealth{}, true, "green (1)"),
	Entry("moves when it may wait no longer", GroupHealth{HasTargets: true}, false, "green (1)"),
)
