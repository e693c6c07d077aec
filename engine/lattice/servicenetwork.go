package lattice

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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
)

// Reasons for which a ServiceNetwork is still there after its deletion.
const (
	reasonDeleteBlocked = "DeleteBlocked"
	reasonDeleteError   = "DeleteError"
)

// serviceNetworks creates and deletes the network of each ServiceNetwork.
type serviceNetworks struct {
	*shared
	events engine.Recorder
	reconciler.States[progress]
}

// A networkModel is what the cluster asks of one network.
type networkModel struct {
	name      string
	uid       k8stypes.UID
	tags      tags
	rejection *rejection
	deleting  bool
	// gateways are those of ours that are not being deleted. They are read only for a deletion.
	gateways []gatewayUse
}

// A gatewayUse is a Gateway, and the name or the id of its network.
type gatewayUse struct {
	gateway key
	network string
}

// A taggedNetwork has no id if it does not exist.
type taggedNetwork struct {
	network
	tags tags
}

type networkPlan struct {
	actions []action
	delay   *delay
	// released says that nothing is left to delete.
	released bool
}

func (r *serviceNetworks) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	object, m, err := r.read(ctx, r.cached, req.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	if object == nil || isReleased(object, appnet.ServiceNetworkFinalizer) {
		r.Forget(req)
		return reconcile.Result{}, nil
	}
	return ending(r.pass(ctx, r.Get(req), object, m))
}

func (r *serviceNetworks) pass(ctx context.Context, memory *progress, object *v1alpha1.ServiceNetwork, m networkModel) (reconcile.Result, error) {
	memory.begin(r.env.Clock.Now())
	if m.rejection != nil && !m.deleting {
		return r.reportRejection(ctx, r.events, object, &object.Status.Conditions, m.rejection)
	}
	err := r.hold(ctx, object, appnet.ServiceNetworkFinalizer, true)
	if err != nil {
		return reconcile.Result{}, err
	}
	var p networkPlan
	seen, unread := r.observe(ctx, m.name)
	if unread == nil {
		p = planNetwork(m, seen, memory.settled, r.opts)
	}
	if len(p.actions) > 0 || p.released {
		err = confirmModel(r.shared, m, func(from view) (networkModel, error) {
			_, live, err := r.read(ctx, from, client.ObjectKeyFromObject(object))
			return live, err
		})
		if err != nil {
			return reconcile.Result{}, err
		}
	}
	if p.released {
		return reconcile.Result{}, r.hold(ctx, object, appnet.ServiceNetworkFinalizer, false)
	}
	failure := cmp.Or(unread, r.perform(ctx, memory, p.actions))
	if failure != nil && m.deleting {
		p.delay = deletionDelay(failure)
	} else if failure != nil {
		p.delay = delayOf(failure)
	}
	if unread == nil {
		r.share(seen.network, m.name)
	}
	err = r.writeVerdict(ctx, r.events, object, &object.Status.Conditions, standing{delay: p.delay}, func() {
		if unread == nil {
			object.Status.ServiceNetworkARN = seen.arn
			object.Status.ServiceNetworkID = seen.id
		}
	})
	if err != nil {
		return reconcile.Result{}, err
	}
	return r.nextPass(memory, failure, p.delay)
}

func deletionDelay(failure error) *delay {
	switch cloud.Code(failure) {
	case codeNotFound:
		return inProgress()
	case codeConflict:
		return obstructed(reasonDeleteError, "%v; delete the routes and the VpcAssociationPolicy that use the network, and any other association with it", failure)
	default:
		return obstructed(reasonDeleteError, "%v%s", failure, remedy(failure))
	}
}

// share asks for a survey if the inventory, from which Gateways and routes take their networks, disagrees with a read.
func (r *serviceNetworks) share(seen network, name string) {
	known := r.inventory.listNetworks()
	missing := seen.id != "" && !slices.Contains(known, seen)
	gone := seen.id == "" && slices.ContainsFunc(known, func(n network) bool { return n.name == name })
	if missing || gone {
		r.env.Enqueue(surveyQueue, surveyKey())
	}
}

// read returns a copy of the object, or nil, and its model.
func (r *serviceNetworks) read(ctx context.Context, from view, name key) (*v1alpha1.ServiceNetwork, networkModel, error) {
	object, err := reconciler.Find[v1alpha1.ServiceNetwork](ctx, from, name)
	if object == nil {
		return nil, networkModel{}, err
	}
	m := networkModel{name: object.Name, uid: object.UID, deleting: object.DeletionTimestamp != nil}
	m.tags, m.rejection = annotatedTags(object)
	if !ValidNetwork(m.name) || strings.HasPrefix(m.name, "sn-") {
		m.rejection = rejected(gateway.PolicyReasonInvalid, "metadata.name must have 3 to 63 letters, digits and single hyphens, and not begin with sn-; create it under another name")
	}
	if m.deleting {
		m.gateways, err = r.gatewaysInUse(ctx, from)
	}
	return object.DeepCopy(), m, err
}

func (r *serviceNetworks) gatewaysInUse(ctx context.Context, from view) (uses []gatewayUse, err error) {
	all, err := oldestFirst[*gateway.Gateway](ctx, from, &gateway.GatewayList{})
	if err != nil {
		return nil, err
	}
	for _, g := range all {
		ours, err := from.isOurs(ctx, g)
		if err != nil {
			return nil, err
		}
		if ours && g.DeletionTimestamp == nil {
			uses = append(uses, gatewayUse{client.ObjectKeyFromObject(g), r.opts.networkOf(g)})
		}
	}
	return uses, nil
}

// observe returns the account's own network of a name, or else one that is shared with it.
func (r *serviceNetworks) observe(ctx context.Context, name string) (seen taggedNetwork, err error) {
	all, err := r.visibleNetworks(ctx)
	if err != nil {
		return seen, fmt.Errorf("listing service networks: %w", err)
	}
	for _, n := range all {
		if n.name == name && !r.opts.inAccount(seen.arn) {
			seen.network = n
		}
	}
	if r.opts.inAccount(seen.arn) {
		seen.tags, err = r.readTags(ctx, seen.arn)
	}
	return seen, err
}

func planNetwork(m networkModel, seen taggedNetwork, settled bool, opts Options) networkPlan {
	if m.deleting {
		return planNetworkDeletion(m, seen, settled, opts)
	}
	wanted := m.tags.with(opts.mark())
	owner := seen.tags[appnet.ManagedByTag]
	switch {
	case seen.id == "":
		return networkPlan{actions: []action{createNetwork{m.name, wanted}}, delay: inProgress()}
	case opts.manages(seen.tags):
		return networkPlan{actions: retagging(seen.arn, m.name, seen.tags, wanted)}
	case owner != "":
		return networkPlan{delay: obstructed(reasonReconcileError, "service network %s is managed by %s; delete this object, as Gateways can use the network without it", m.name, owner)}
	default:
		return networkPlan{} // It is used as it is.
	}
}

func planNetworkDeletion(m networkModel, seen taggedNetwork, settled bool, opts Options) networkPlan {
	switch {
	case !opts.manages(seen.tags) && !settled:
		return networkPlan{delay: inProgress()}
	case !opts.manages(seen.tags), seen.is(opts.DefaultNetwork):
		return networkPlan{released: true}
	}
	for _, use := range m.gateways {
		if seen.is(use.network) {
			return networkPlan{delay: obstructed(reasonDeleteBlocked, "Gateway %s stands for service network %s; delete that first", use.gateway, m.name)}
		}
	}
	return networkPlan{actions: []action{deleteNetwork{seen.network}}, delay: inProgress()}
}

type createNetwork struct {
	name string
	tags tags
}

func (a createNetwork) change() cloud.Change {
	return cloud.Change{Action: "create service network", Subject: a.name}
}

func (a createNetwork) apply(ctx context.Context, s *shared) error {
	_, err := cloud.Call(ctx, s.Account, port.CreateServiceNetwork, s.Lattice.CreateServiceNetwork,
		&sdk.CreateServiceNetworkInput{Name: &a.name, Tags: a.tags, ClientToken: s.token()}, a.change())
	return err
}

type deleteNetwork struct{ network network }

func (a deleteNetwork) change() cloud.Change {
	return cloud.Change{Action: "delete service network", Subject: a.network.name}
}

func (a deleteNetwork) apply(ctx context.Context, s *shared) error {
	_, err := cloud.Call(ctx, s.Account, port.DeleteServiceNetwork, s.Lattice.DeleteServiceNetwork,
		&sdk.DeleteServiceNetworkInput{ServiceNetworkIdentifier: &a.network.id}, a.change())
	return err
}
