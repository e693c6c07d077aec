package lattice_test

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/sim"
)

// interval is the default one between health checks.
const interval = 30 * time.Second

var (
	ctx        = context.Background()
	podA, podB = netip.MustParseAddrPort("10.0.0.4:8080"), netip.MustParseAddrPort("10.0.0.5:8080")
)

func must[T any](reply T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return reply
}

// pods is a network in which all serve but those that are down.
type pods struct {
	lattice.Everywhere
	down map[netip.AddrPort]bool
}

func (p pods) Serves(address netip.AddrPort) bool { return !p.down[address] }

// A rig has the service web, whose listener on port 80 forwards to an empty group.
type rig struct {
	*lattice.Fake
	kernel                   *sim.Kernel
	pods                     pods
	service, listener, group *string
}

func newRig() *rig {
	r := &rig{kernel: sim.New(sim.Options{Seed: 1}), pods: pods{down: map[netip.AddrPort]bool{}}}
	DeferCleanup(r.kernel.Close)
	r.Fake = lattice.New(r.kernel, r.pods)
	Expect(r.PutService("web", "", nil)).To(Succeed())
	r.service, r.group = r.Services()[0].Id, r.newGroup("web")
	r.listener = must(r.CreateListener(ctx, &sdk.CreateListenerInput{
		ServiceIdentifier: r.service, Name: new("http"), Protocol: "HTTP", DefaultAction: forward(share(r.group, 1)), ClientToken: new("http"),
	})).Id
	return r
}

func (r *rig) newGroup(name string) *string {
	created := must(r.CreateTargetGroup(ctx, &sdk.CreateTargetGroupInput{
		Name: &name, Type: "IP", ClientToken: &name, Config: &types.TargetGroupConfig{Port: new(int32(8080)), Protocol: "HTTP", VpcIdentifier: new("vpc-1")},
	}))
	r.kernel.Advance(r.Timing.Transition.Max)
	return created.Id
}

func share(group *string, weight int32) types.WeightedTargetGroup {
	return types.WeightedTargetGroup{TargetGroupIdentifier: group, Weight: &weight}
}

func forward(shares ...types.WeightedTargetGroup) types.RuleAction {
	return &types.RuleActionMemberForward{Value: types.ForwardAction{TargetGroups: shares}}
}

func answer(status int32) types.RuleAction {
	return &types.RuleActionMemberFixedResponse{Value: types.FixedResponseAction{StatusCode: &status}}
}

func (r *rig) addRule(priority int32, match types.HttpMatch, action types.RuleAction) {
	name := fmt.Sprint("at-", priority)
	must(r.CreateRule(ctx, &sdk.CreateRuleInput{
		ServiceIdentifier: r.service, ListenerIdentifier: r.listener, Name: &name, ClientToken: &name,
		Priority: &priority, Match: &types.RuleMatchMemberHttpMatch{Value: match}, Action: action,
	}))
}

func (r *rig) setDefault(action types.RuleAction) {
	must(r.UpdateListener(ctx, &sdk.UpdateListenerInput{ServiceIdentifier: r.service, ListenerIdentifier: r.listener, DefaultAction: action}))
}

func (r *rig) setCheck(check types.HealthCheckConfig) {
	must(r.UpdateTargetGroup(ctx, &sdk.UpdateTargetGroupInput{TargetGroupIdentifier: r.group, HealthCheck: &check}))
}

func targets(addresses []netip.AddrPort) (all []types.Target) {
	for _, a := range addresses {
		all = append(all, types.Target{Id: new(a.Addr().String()), Port: new(int32(a.Port()))})
	}
	return all
}

func (r *rig) register(group *string, addresses ...netip.AddrPort) {
	Expect(r.RegisterTargets(ctx, &sdk.RegisterTargetsInput{TargetGroupIdentifier: group, Targets: targets(addresses)})).To(HaveField("Unsuccessful", BeEmpty()))
}

func (r *rig) deregister(addresses ...netip.AddrPort) {
	Expect(r.DeregisterTargets(ctx, &sdk.DeregisterTargetsInput{TargetGroupIdentifier: r.group, Targets: targets(addresses)})).To(HaveField("Unsuccessful", BeEmpty()))
}

// checked registers targets, and waits for their first check.
func (r *rig) checked(addresses ...netip.AddrPort) {
	r.register(r.group, addresses...)
	r.kernel.Advance(interval)
}

func (r *rig) setServing(address netip.AddrPort, serves bool) {
	r.pods.down[address] = !serves
	r.Changed(address.Addr())
}

// states lists those of the group's targets, by address.
func (r *rig) states() (all []string) {
	for _, t := range r.Targets(r.TargetGroups()[0]) {
		all = append(all, string(t.Status))
	}
	return all
}

// statesAfter lets time pass first.
func (r *rig) statesAfter(d time.Duration) []string {
	r.kernel.Advance(d)
	return r.states()
}
