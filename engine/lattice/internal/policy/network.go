package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/cluster"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

// Reasons for which a ServiceNetwork is still there after its deletion.
const (
	reasonDeleteBlocked = "DeleteBlocked"
	reasonDeleteError   = "DeleteError"
)

// networkController creates and deletes the service network of each ServiceNetwork.
type networkController struct {
	base
	states reconciler.States[state]
}

// desiredNetwork is what one ServiceNetwork asks for.
type desiredNetwork struct {
	name      string
	uid       k8stypes.UID
	tags      model.Tags
	rejection *model.Problem
	deleting  bool
	// gateways are this controller's Gateways that are not being deleted. They are read only for a deletion.
	gateways []client.ObjectKey
}

// An observedNetwork has no id if it does not exist.
type observedNetwork struct {
	api.Network
	tags model.Tags
}

type networkPlan struct {
	actions         []action.Action
	problem         *model.Problem
	removeFinalizer bool
}

func declareNetworks(b base) engine.Controller {
	c := &networkController{base: b}
	return engine.Controller{
		Name: queue.ServiceNetworks, Reconciler: b.Reconciler(queue.ServiceNetworks, c.reconcile),
		Watches: []engine.Watch{reconciler.Watch(&v1alpha1.ServiceNetwork{}, reconciler.OwnKey, editedOrLostFinalizer())},
	}
}

func (c *networkController) reconcile(ctx context.Context, key reconcile.Request) (none reconciler.Outcome, err error) {
	object, desired, err := c.read(ctx, c.Cached, key.NamespacedName)
	if err != nil {
		return none, err
	}
	if object == nil || isReleased(object, appnet.ServiceNetworkFinalizer) {
		c.states.Forget(key)
		return none, nil
	}
	s := c.states.Get(key)
	s.start(c.Env.Clock.Now())
	if desired.rejection != nil && !desired.deleting {
		return c.reject(ctx, object, &object.Status.Conditions, desired.rejection)
	}
	if err := c.SetFinalizer(ctx, object, appnet.ServiceNetworkFinalizer, true); err != nil {
		return none, err
	}
	var p networkPlan
	seen, readErr := c.observe(ctx, desired.name)
	if readErr == nil {
		p = planNetwork(desired, seen, s.settled, c.Opts)
	}
	if len(p.actions) > 0 || p.removeFinalizer {
		if err := shared.Confirm(ctx, c.Deps, c.read, key.NamespacedName, desired); err != nil {
			return none, err
		}
	}
	if p.removeFinalizer {
		return none, c.SetFinalizer(ctx, object, appnet.ServiceNetworkFinalizer, false)
	}
	failure := cmp.Or(readErr, c.apply(ctx, s, p.actions...))
	if failure != nil && desired.deleting {
		p.problem = deletionProblem(failure)
	} else if failure != nil {
		p.problem = callProblem(failure)
	}
	if readErr == nil {
		c.resyncIfOutdated(seen.Network, desired.name)
	}
	err = c.writeStatus(ctx, object, &object.Status.Conditions, status{problem: p.problem}, func() {
		if readErr == nil {
			object.Status.ServiceNetworkARN = seen.ARN
			object.Status.ServiceNetworkID = seen.ID
		}
	})
	if err != nil {
		return none, err
	}
	return c.schedule(s, failure, p.problem)
}

func deletionProblem(failure error) *model.Problem {
	switch cloud.Code(failure) {
	case api.CodeNotFound:
		return inProgress()
	case api.CodeConflict:
		return model.Problemf(reasonDeleteError, "%v; delete the routes and the VpcAssociationPolicy that use the network, and any other association with it", failure)
	default:
		return model.Problemf(reasonDeleteError, "%v%s", failure, api.Remedy(failure))
	}
}

// resyncIfOutdated asks for a resync if the inventory, from which Gateways and routes take their networks, disagrees with a read.
func (c *networkController) resyncIfOutdated(seen api.Network, name string) {
	known := c.Inventory.Networks()
	missing := seen.ID != "" && !slices.Contains(known, seen)
	gone := seen.ID == "" && slices.ContainsFunc(known, func(n api.Network) bool { return n.Name == name })
	if missing || gone {
		c.Inventory.RequestResync()
	}
}

// read returns a copy of the object, or nil, and what it asks for.
func (c *networkController) read(ctx context.Context, from cluster.Reader, name client.ObjectKey) (*v1alpha1.ServiceNetwork, desiredNetwork, error) {
	object, err := reconciler.Find[v1alpha1.ServiceNetwork](ctx, from, name)
	if object == nil {
		return nil, desiredNetwork{}, err
	}
	d := desiredNetwork{name: object.Name, uid: object.UID, deleting: object.DeletionTimestamp != nil}
	d.tags, d.rejection = userTags(object)
	if !model.ValidNetwork(d.name) || strings.HasPrefix(d.name, "sn-") {
		d.rejection = model.Problemf(model.ReasonInvalid, "metadata.name must have 3 to 63 letters, digits and single hyphens, and not begin with sn-; create it under another name")
	}
	if !d.deleting {
		return object.DeepCopy(), d, nil
	}
	all, err := cluster.OldestFirst[*gateway.Gateway](ctx, from, &gateway.GatewayList{})
	for _, g := range all {
		managed, err := from.ManagesGateway(ctx, g)
		if err != nil {
			return nil, d, err
		}
		if managed && g.DeletionTimestamp == nil {
			d.gateways = append(d.gateways, client.ObjectKeyFromObject(g))
		}
	}
	return object.DeepCopy(), d, err
}

// observe returns the account's own network of a name, or else one that is shared with it.
func (c *networkController) observe(ctx context.Context, name string) (seen observedNetwork, err error) {
	all, err := c.API.Networks(ctx)
	if err != nil {
		return seen, fmt.Errorf("listing service networks: %w", err)
	}
	for _, n := range all {
		if n.Name == name && !c.Opts.InAccount(seen.ARN) {
			seen.Network = n
		}
	}
	if c.Opts.InAccount(seen.ARN) {
		seen.tags, err = c.API.Tags(ctx, seen.ARN)
	}
	return seen, err
}

// planNetwork plans one ServiceNetwork. If settled is set, seen shows every creation that has been sent.
func planNetwork(d desiredNetwork, seen observedNetwork, settled bool, opts model.Options) networkPlan {
	if d.deleting {
		return planNetworkDeletion(d, seen, settled, opts)
	}
	manager := seen.tags[appnet.ManagedByTag]
	switch {
	case seen.ID == "":
		return networkPlan{actions: []action.Action{action.CreateNetwork(d.name, opts.ResourceTags(d.tags))}, problem: inProgress()}
	case opts.Manages(seen.tags):
		return networkPlan{actions: action.Retag(seen.ARN, d.name, seen.tags, opts.ResourceTags(d.tags))}
	case manager != "":
		return networkPlan{problem: model.Problemf(reasonReconcileError, "service network %s is managed by %s; delete this object, as Gateways can use the network without it", d.name, manager)}
	default:
		return networkPlan{} // It is used as it is.
	}
}

func planNetworkDeletion(d desiredNetwork, seen observedNetwork, settled bool, opts model.Options) networkPlan {
	user := find(d.gateways, func(g client.ObjectKey) bool { return seen.Is(opts.NetworkOf(g.Name)) })
	switch {
	case !opts.Manages(seen.tags) && !settled:
		return networkPlan{problem: inProgress()}
	case !opts.Manages(seen.tags), seen.Is(opts.DefaultNetwork):
		return networkPlan{removeFinalizer: true}
	case user != nil:
		return networkPlan{problem: model.Problemf(reasonDeleteBlocked, "Gateway %s stands for service network %s; delete that first", user, d.name)}
	default:
		return networkPlan{actions: []action.Action{action.DeleteNetwork(seen.Network)}, problem: inProgress()}
	}
}

// DefaultNetwork creates the network of --default-service-network, and associates the VPC with it.
type DefaultNetwork struct {
	*shared.Deps
	done bool
}

// Ensure does so once for each process, and needs a synced inventory. If Lattice refuses, it logs that and gives up.
func (d *DefaultNetwork) Ensure(ctx context.Context) error {
	if d.Opts.DefaultNetwork == "" || d.done {
		return nil
	}
	if err := d.createAndAssociate(ctx); err != nil {
		if cloud.Classify(err) != cloud.Refused || cloud.Code(err) == api.CodeConflict {
			return err
		}
		d.Env.Log.Error(err, "cannot set up --default-service-network; create it, and associate the VPC, by other means")
	}
	d.done = true
	return nil
}

func (d *DefaultNetwork) createAndAssociate(ctx context.Context) error {
	name := d.Opts.DefaultNetwork
	network := api.Network{ID: name, Name: name} // A dry run learns no id.
	if existing := find(d.Inventory.Networks(), func(n api.Network) bool { return n.Is(name) }); existing != nil {
		network.ID = existing.ID
	} else {
		out, err := cloud.Call(ctx, d.API.Account, port.CreateServiceNetwork, d.API.Lattice.CreateServiceNetwork,
			&sdk.CreateServiceNetworkInput{Name: &name, Tags: d.Opts.ResourceTags(nil), ClientToken: d.API.NewToken()}, cloud.Change{Action: "create service network", Subject: name})
		if err != nil {
			return err
		}
		if out != nil {
			network.ID = aws.ToString(out.Id)
			d.Inventory.RequestResync()
		}
	}
	// A VPC can be in only one network.
	if associations, err := d.API.VPCAssociations(ctx); err != nil || len(associations) > 0 {
		return err
	}
	// A VpcAssociationPolicy that asks for any network, or that keeps the VPC out of this one, overrides the flag.
	if d.Env.Serves(&v1alpha1.VpcAssociationPolicy{}) {
		_, policies, err := base{Deps: d.Deps}.readVPCPolicies(ctx, d.Live, struct{}{})
		if err != nil || slices.ContainsFunc(policies, func(p desiredVPC) bool { return p.takesPrecedence() && (p.associate || network.Is(p.network)) }) {
			return err
		}
	}
	return action.AssociateVPC(network, d.Opts.VPCID, nil, d.Opts.ResourceTags(nil)).Apply(ctx, d.API, d.Inventory)
}
