// Package invariants checks the VPC Lattice controller: routes and their services, exports, service networks and policies.
package invariants

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// healthyTargets is the condition that reports a target group with no healthy target.
const healthyTargets = "HealthyTargets"

// domain holds the history that the checks need.
type domain struct {
	*check.Checker
	// used is set once there is anything to check.
	used bool
	// editedAt is when anyone but the controller last changed a Service, a Namespace, a routing object or a Lattice resource.
	editedAt time.Duration
	// cloudEditedAt is the same for changes in Lattice alone, and routesEditedAt for the kinds of Gateway API and of Lattice alone.
	cloudEditedAt, routesEditedAt time.Duration
	// annotated holds the routes whose annotations the controller has written.
	annotated sets.Set[k8stypes.UID]
	// tagKeys holds every key that a tags annotation has had.
	tagKeys sets.Set[string]
	// domains maps the assigned DNS name of each service there has been to its custom domain.
	domains map[string]string
	// uncheckedAt is when each address was last seen to be a target that is in use without health checks.
	uncheckedAt check.Times[string]
	// classes holds the names of the GatewayClasses that have ever named this controller.
	classes  sets.Set[string]
	policies policyHistory
	auth     authHistory
}

var _ check.Timed = (*domain)(nil)

// Watch sets up the invariants.
func Watch(c *check.Checker) check.Domain {
	d := &domain{
		Checker:       c,
		cloudEditedAt: check.Never,
		annotated:     sets.New[k8stypes.UID](),
		tagKeys:       sets.New[string](),
		domains:       map[string]string{},
		uncheckedAt:   check.Times[string]{},
		classes:       sets.New[string](),
		policies:      policyHistory{claimed: sets.New[string](), defaultNetworks: sets.New[string](), subscribed: map[string]string{}},
		auth:          authHistory{namedSince: map[k8stypes.UID]time.Duration{}, networks: sets.New[string](), protected: sets.New[string]()},
	}
	d.recordDefaultNetwork()
	c.OnSettingsChange(d.recordDefaultNetwork)
	c.Server.Observe(func(change kube.Change) {
		d.recordChange(change)
		d.recordPolicy(change)
		d.recordAuthPolicy(change)
	})
	c.Lattice.ObserveWrites(d.observeWrite)
	c.Lattice.AttributeOutages(func(name string, cause traffic.Cause, failing []traffic.Member) traffic.Blame {
		return c.Traffic.AttributeOutage(balancer(name), cause, failing, c.Lattice.Timing.Propagation)
	})
	return d
}

func (d *domain) Controller() string { return "lattice" }

func (d *domain) Revision() int64 { return d.Lattice.Revision() + d.EC2.Revision() }

func (d *domain) recordDefaultNetwork() {
	name := d.Settings().Lattice.DefaultNetwork
	d.policies.defaultNetworks.Insert(name)
	if d.auth.networks.Len() > 0 {
		d.auth.networks.Insert(name)
	}
}

// isRoutingKind reports whether an object is of Gateway API, or of one of Lattice's own kinds.
func isRoutingKind(change kube.Change) bool {
	return change.Kind.Group == gateway.GroupName || change.Kind.Group == appnet.Group
}

func (d *domain) recordChange(change kube.Change) {
	object := change.Object()
	if pod, is := object.(*corev1.Pod); is && check.HasGate(pod, appnet.Gate) {
		d.used = true
	}
	if !isRoutingKind(change) && change.Kind.Kind != "Service" && change.Kind.Kind != "Namespace" {
		return
	}
	d.used = d.used || isRoutingKind(change) || slices.ContainsFunc(object.GetFinalizers(), isLatticeFinalizer)
	switch {
	case !d.ByController():
		d.editedAt = d.Kernel.Elapsed()
		if isRoutingKind(change) {
			d.routesEditedAt = d.editedAt
		}
	case object.GetAnnotations()[appnet.ServiceARN] != "":
		d.annotated.Insert(object.GetUID())
	}
	d.tagKeys.Insert(slices.Collect(maps.Keys(annotatedTags(object)))...)
	if class, is := object.(*gateway.GatewayClass); is && class.Spec.ControllerName == appnet.ControllerName {
		d.classes.Insert(class.Name)
	}
}

func (d *domain) observeWrite(w lattice.Write) {
	d.used = true
	d.recordWrite(w)
	if !d.ByController() {
		if !w.Linked && d.Kernel.Caller() != nil {
			d.editedAt = d.Kernel.Elapsed()
			d.cloudEditedAt = d.editedAt
		}
		return
	}
	if !d.Runs(d.Controller()) {
		return
	}
	// A linked write is a side effect of a write to another resource, and only that other write is checked.
	if !w.Linked {
		if w.Created {
			d.recordCreation(w.ARN)
		}
		if w.Deleted {
			d.Report(d.checkVPCKept(w.ARN), d.checkLogsKept(w.ARN))
		}
		d.Report(d.checkOwnership(w), d.checkServiceKept(w), d.checkTargetKept(w), d.checkAuthWrite(w))
	}
	if w.Deregistered.IsValid() {
		d.Report(d.checkLastHealthy(w))
	}
	if w.TakesOver {
		d.Report(d.checkGroupSwitch(w))
	}
}

func (d *domain) recordWrite(w lattice.Write) {
	for _, s := range d.Lattice.Services() {
		if w.Created && *s.Arn == w.ARN {
			d.domains[*s.DnsEntry.DomainName] = aws.ToString(s.CustomDomainName)
		}
	}
	if g, isGroup := d.groupAt(w.ARN); isGroup {
		for _, t := range d.Lattice.Targets(g) {
			if t.Status == types.TargetStatusUnavailable {
				d.uncheckedAt[t.Address.Addr().String()] = d.Kernel.Elapsed()
			}
		}
	}
}

func (d *domain) groupAt(arn string) (lattice.TargetGroup, bool) {
	groups := d.Lattice.TargetGroups()
	if i := slices.IndexFunc(groups, func(g lattice.TargetGroup) bool { return *g.Arn == arn }); i >= 0 {
		return groups[i], true
	}
	return lattice.TargetGroup{}, false
}

// serviceAt returns the service that a resource is, or is a part of.
func (d *domain) serviceAt(arn string) (lattice.Service, bool) {
	for _, s := range d.Lattice.Services() {
		if strings.HasPrefix(arn+"/", *s.Arn+"/") || slices.ContainsFunc(d.Lattice.Associations(s), func(a lattice.Association) bool { return *a.Arn == arn }) {
			return s, true
		}
	}
	return lattice.Service{}, false
}

// noRecentEdits reports whether the controller has had time to learn of every edit by someone else.
func (d *domain) noRecentEdits() bool { return d.editedAt < d.OldestRead() }
