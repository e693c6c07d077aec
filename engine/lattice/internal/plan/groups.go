package plan

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

const (
	reasonExternalNotFound = "ExternalTargetGroupNotFound"
	reasonBackendInUse     = "BackendInUse"
)

// groupByID looks among the object's own groups and its imported ones.
func (p *planner) groupByID(id string) (_ inventory.Group, found bool) {
	for _, g := range slices.Concat(p.Groups, p.ImportedGroups) {
		if g.ID == id {
			return g, true
		}
	}
	return inventory.Group{}, false
}

// planGroups finds or creates the desired groups, and gives up those that nothing needs.
// The route's old services, which are kept beside the current one, keep their groups.
func (p *planner) planGroups(current *api.Service, old []api.Service) {
	usedByOld := func(g inventory.Group) bool {
		return slices.ContainsFunc(old, func(s api.Service) bool { return g.UsedBy(s.ARN) })
	}
	usedByCurrent := func(g inventory.Group) bool { return current != nil && g.UsedBy(current.ARN) }
	available := without(p.Groups, func(g inventory.Group) bool { return usedByOld(g) || p.KeepsLiveRules && !usedByCurrent(g) })
	var desired []model.Group
	if p.WantsService || p.desired.Kind == model.ExportKind {
		desired = p.desired.Groups
	}
	kept := sets.New[string]()
	for _, d := range desired {
		g, found := PickGroup(available, d, desired, usedByCurrent, p.opts.VPCID)
		switch {
		case found:
			p.chosen[d.GroupKey] = g
			p.KeptGroups = append(p.KeptGroups, g)
			kept.Insert(g.ID)
			p.setIntent(g, inventory.Wanted, d.Backend)
			p.updateGroup(g, d)
		case !p.KeepsLiveRules:
			p.createGroup(d, usedByOld)
		}
	}
	for _, g := range p.Groups {
		if !kept.Has(g.ID) && (usedByOld(g) || p.KeepsLiveRules && usedByCurrent(g)) {
			kept.Insert(g.ID)
			p.setIntent(g, inventory.Wanted, g.Backend)
		}
	}
	p.giveUpGroups(desired, kept)
}

func (p *planner) setIntent(g inventory.Group, intent inventory.Intent, backend model.Backend) {
	if g.Intent != intent || !reflect.DeepEqual(g.Backend, backend) {
		p.Intents = append(p.Intents, GroupIntent{g.ID, intent, backend})
	}
}

// createGroup picks another name if an old service still uses the group that has the usual name.
func (p *planner) createGroup(d model.Group, usedByOld func(inventory.Group) bool) {
	name := model.GroupName(p.opts.ManagedBy(), p.desired.Ref, d.GroupKey)
	if slices.ContainsFunc(p.Groups, func(g inventory.Group) bool { return g.Name == name && usedByOld(g) }) {
		name = model.GroupName(p.opts.ManagedBy()+"/"+p.desired.Service.Name, p.desired.Ref, d.GroupKey)
	}
	if i := slices.IndexFunc(p.Groups, func(g inventory.Group) bool { return g.Name == name }); i >= 0 {
		p.await("target group %s is %s", name, p.Groups[i].Status)
	} else {
		p.do(action.CreateGroup(name, p.opts.VPCID, d, p.opts.GroupTags(p.desired, d)))
	}
}

func (p *planner) updateGroup(g inventory.Group, d model.Group) {
	p.noteFailure(g)
	switch {
	case !g.Active():
		p.await("target group %s is %s", g.Name, g.Status)
		return
	case !g.Ready() || g.Intent == inventory.Unwanted || g.CurrentTags == nil:
		p.await("target group %s has yet to get its targets", g.Name)
		return
	case !g.HealthCheck.Equal(d.HealthCheck):
		p.do(action.SetHealthCheck(g, d.HealthCheck))
	}
	p.do(action.Retag(g.ARN, "target group "+g.Name, g.CurrentTags, p.opts.GroupTags(p.desired, d))...)
}

// giveUpGroups marks all groups but the kept ones as unwanted.
func (p *planner) giveUpGroups(desired []model.Group, kept sets.Set[string]) {
	// Importing routes leave an unwanted group at once, so a ServiceExport's group stays until its replacement is ready.
	replacing := p.desired.Kind == model.ExportKind && slices.ContainsFunc(desired, func(d model.Group) bool { return !p.chosen[d.GroupKey].Ready() })
	for _, g := range p.Groups {
		if kept.Has(g.ID) || replacing && g.InUse() {
			continue
		}
		p.setIntent(g, inventory.Unwanted, g.Backend)
		// Only an object that is about to lose its finalizer waits for its groups to be deleted.
		if !p.desired.Managed && !p.UsedElsewhere.Has(g.ID) {
			p.await("target group %s has yet to be deleted", g.Name)
			p.noteFailure(g)
		}
	}
}

func (p *planner) noteFailure(g inventory.Group) {
	if g.Failure != "" {
		p.Blocker = cmp.Or(p.Blocker, fmt.Errorf("target group %s: %s", g.Name, g.Failure))
	}
}

// PickGroup returns the existing group that best fits d, which is one of all the desired groups.
func PickGroup(existing []inventory.Group, d model.Group, all []model.Group, preferred func(inventory.Group) bool, vpc string) (_ inventory.Group, found bool) {
	// The AWS Gateway API Controller's tags do not say which port a group is for,
	// so a group that it made fits only if no other port could be meant.
	onlyPort := !slices.ContainsFunc(all, func(other model.Group) bool {
		return other.Service == d.Service && other.GroupSpec == d.GroupSpec && other.ServicePort != d.ServicePort
	})
	fitting := without(existing, func(g inventory.Group) bool {
		tagged := g.Tags.Backend()
		if tagged.PortsUnknown {
			tagged = g.CurrentTags.Backend() // It may have been adopted and tagged since.
		}
		samePort := d.ServicePort == 0 || tagged.PortsUnknown && onlyPort || slices.Equal(tagged.Ports, d.Backend.Ports)
		return !g.Usable() || g.Tags.Service() != d.Service || g.GroupSpec != d.GroupSpec || g.VPC != vpc || !samePort
	})
	if len(fitting) == 0 {
		return inventory.Group{}, false
	}
	return slices.MinFunc(fitting, func(a, b inventory.Group) int {
		return cmp.Or(model.TrueFirst(preferred(a), preferred(b)), model.TrueFirst(a.Intent == inventory.Wanted, b.Intent == inventory.Wanted),
			model.TrueFirst(a.InUse(), b.InUse()), a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
	}), true
}

// resolveImports returns the group of each ServiceImport that has one.
func (p *planner) resolveImports() map[model.Import]inventory.Group {
	imported := map[model.Import]inventory.Group{}
	for _, i := range p.desired.Imports {
		g, invalid := pickImportedGroup(i, p.ImportedGroups, p.desired.Kind, ptr.Deref(p.Service, api.Service{}).ARN)
		if invalid != nil {
			p.Unresolved = cmp.Or(p.Unresolved, invalid)
			p.NeedsPolling = true
			continue
		}
		imported[i] = g
		if p.WantsService && !g.Ready() {
			p.await("the imported target group %s is not ready", g.Name)
		}
	}
	return imported
}

// pickImportedGroup returns a ServiceImport's group for a kind of route. The route's service has that ARN, if it exists.
func pickImportedGroup(i model.Import, groups []inventory.Group, kind gateway.Kind, service string) (inventory.Group, *model.Problem) {
	groups = without(groups, func(g inventory.Group) bool { return !g.Matches(i) || !g.Usable() || g.Intent == inventory.Unwanted })
	fitting := without(groups, func(g inventory.Group) bool {
		// A cluster makes a second group for a port only to replace the first.
		replaces := func(newer inventory.Group) bool {
			return newer.VPC == g.VPC && newer.Tags[appnet.ClusterNameTag] == g.Tags[appnet.ClusterNameTag] && newer.Port == g.Port &&
				protocolSuits(kind, newer) && newer.Active() && newer.CreatedAt.After(g.CreatedAt)
		}
		return !protocolSuits(kind, g) || g.Intent != inventory.Wanted && slices.ContainsFunc(groups, replaces)
	})
	switch {
	case len(fitting) > 0:
	case i.ARN != "" && len(groups) > 0:
		return inventory.Group{}, model.Problemf(model.ReasonInvalidExternal, "ServiceImport %s names a target group whose protocol a %s cannot use", i.Name, kind)
	case i.ARN != "":
		return inventory.Group{}, model.Problemf(reasonExternalNotFound, "ServiceImport %s names the target group %s, which does not exist; correct its annotation", i.Name, i.ARN)
	default:
		return inventory.Group{}, model.Problemf(gateway.RouteReasonBackendNotFound, "backendRef name: %s has no target group for a %s; export %s from some cluster of the account", i.Name, kind, i.Export)
	}
	sameProtocol := func(g inventory.Group) bool {
		return (g.Version == types.TargetGroupProtocolVersionGrpc) == (kind == model.GRPCRouteKind)
	}
	g := slices.MinFunc(fitting, func(a, b inventory.Group) int {
		return cmp.Or(model.TrueFirst(a.Port == i.Port, b.Port == i.Port), model.TrueFirst(a.UsedBy(service), b.UsedBy(service)),
			model.TrueFirst(sameProtocol(a), sameProtocol(b)), cmp.Compare(a.Port, b.Port), a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	if g.InUse() && !g.UsedBy(service) {
		return g, model.Problemf(reasonBackendInUse, "ServiceImport %s stands for target group %s, which service %s uses; Lattice lets a group serve only one, so export it again under another name",
			i.Name, g.Name, path.Base(g.ServiceARN))
	}
	return g, nil
}

// protocolSuits reports whether a kind of route can forward to a group.
func protocolSuits(kind gateway.Kind, g inventory.Group) bool {
	return (kind == model.TLSRouteKind) == (g.Protocol == types.TargetGroupProtocolTcp) && (kind != model.GRPCRouteKind || g.Version != types.TargetGroupProtocolVersionHttp1)
}
