package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/domains/neg"
	"github.com/towtank/towtank/scenarios/internal/domains/targetgroup"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// A world holds the records of the --world files, in which the user describes their cloud and programs.
type world struct {
	groups   []*worldGroup
	backends []*worldBackend
	apps     []App
	nodes    int
}

type worldGroup struct {
	targetgroup.TargetGroup
	at document.Position
	// checkPort is the HealthCheckPort that describe-target-groups prints.
	checkPort string
	// listed says that the group is from the output of describe-target-groups, which also has groups that are unrelated to
	// these manifests.
	listed bool
	used   bool
}

type worldBackend struct {
	neg.BackendService
	node *document.Node
	used bool
}

// describeBound applies the world's records for a binding's target group, in order.
func (w *world) describeBound(c *candidate, b *v1beta1.TargetGroupBinding) error {
	arn := b.Spec.TargetGroupARN
	name := cmp.Or(b.Spec.TargetGroupName, groupName(arn))
	exact := arn != "" && slices.ContainsFunc(w.groups, func(g *worldGroup) bool { return g.ARN == arn })
	for _, g := range w.groups {
		named := g.Name != "" && (g.Name == name || g.Name == b.Name && (name == "" || !g.listed))
		if arn != "" && g.ARN == arn || named && (!exact || g.ARN == "") {
			if stated := ptr.Deref(b.Spec.TargetType, ""); stated != "" && g.Type != "" && g.Type != string(stated) {
				return g.at.Errorf("target group %s has %s targets, but %s at %s asks for %s; make them agree", g.Name, g.Type, c.Origin, c.At, stated)
			}
			g.describe(c)
		}
	}
	return nil
}

// describeUnbound applies the BackendService records, and the TargetGroup records that match no binding but have a
// Service's name.
func (w *world) describeUnbound(candidates []*candidate) {
	for _, g := range slices.DeleteFunc(slices.Clone(w.groups), func(g *worldGroup) bool { return g.used || g.listed }) {
		for _, c := range candidates {
			if c.Cloud == ELB && c.Binding == "" && c.service.Name == g.Name {
				g.describe(c)
			}
		}
	}
	for _, b := range w.backends {
		for _, c := range candidates {
			if c.Cloud == NEG && (slices.ContainsFunc(b.NEGs, c.hasNEG) || len(b.NEGs) == 0 && b.Name == c.service.Name) {
				b.describe(c)
			}
		}
	}
}

func (g *worldGroup) describe(c *candidate) {
	g.used = true
	c.TargetType = cmp.Or(TargetType(g.Type), c.TargetType)
	c.Balancer = cmp.Or(Balancer(g.Balancer), balancerOf(g.Protocol), c.Balancer)
	if c.Balancer != "" && c.Balancer != ALB && c.Balancer != NLB || c.TargetType != "" && c.TargetType != IP && c.TargetType != Instance {
		c.unsupported = fmt.Sprintf("by %s, its target group is not one of pods or nodes behind an ALB or an NLB", g.at)
	}
	check := g.HealthCheck
	c.Check.Disabled = !ptr.Deref(check.Enabled, !c.Check.Disabled)
	c.Check.Interval = ptr.Deref(duration(check.Interval), c.Check.Interval)
	c.Check.HealthyThreshold = cmp.Or(int32(check.HealthyThreshold), c.Check.HealthyThreshold)
	c.Check.UnhealthyThreshold = cmp.Or(int32(check.UnhealthyThreshold), c.Check.UnhealthyThreshold)
	c.CrossZone = cmp.Or(g.CrossZone, c.CrossZone)
	c.DeregistrationDelay = cmp.Or(duration(g.DeregistrationDelay), c.DeregistrationDelay)
	c.RegistrationDelay = cmp.Or(duration(g.RegistrationDelay), c.RegistrationDelay)
	c.PropagationDelay = cmp.Or(duration(g.PropagationDelay), c.PropagationDelay)
	if !c.isTrafficPort(g.checkPort) {
		c.checkPort = g.checkPort
	}
}

// hasNEG reports whether a NEG belongs to the candidate. A generated name may hold any cluster's id.
func (c *candidate) hasNEG(name string) bool {
	cluster, _, _ := strings.Cut(strings.TrimPrefix(name, "k8s1-"), "-")
	return name == cmp.Or(c.negName, record.GeneratedNEG(cluster, c.service.Namespace, c.service.Name, c.Port.Port))
}

func (b *worldBackend) describe(c *candidate) {
	b.used = true
	c.Check.ByEnvoy = c.Check.ByEnvoy || b.Checks == neg.EnvoyChecks
	c.DeregistrationDelay = cmp.Or(given(b.node, "drainingTimeout", b.DrainingTimeout), c.DeregistrationDelay)
	c.RegistrationDelay = cmp.Or(given(b.node, "firstCheck", b.FirstCheck), c.RegistrationDelay)
	c.PropagationDelay = cmp.Or(given(b.node, "propagationDelay", b.PropagationDelay), c.PropagationDelay)
}

func duration(d *record.Duration) *time.Duration { return (*time.Duration)(d) }

// given returns a field's value, if the record has that field.
func given(n *document.Node, field string, value record.Duration) *time.Duration {
	if n.TextAt(field) == "" {
		return nil
	}
	return duration(&value)
}

func (s *scanner) noteUnusedWorld() {
	const mostNamed = 5
	var listed []*worldGroup
	for _, g := range s.world.groups {
		switch check := g.HealthCheck; {
		case g.used && (check.FirstCheck != nil || check.SlowRecovery || check.OfNode):
			s.Note(g.at, "TargetGroup %s: firstCheck, slowRecovery and ofNode play no part, as a rehearsal sets them itself", g.Name)
		case g.used:
		case g.listed:
			listed = append(listed, g)
		default:
			s.Note(g.at, "TargetGroup %s matches no binding, and no Service behind an ALB or an NLB", g.Name)
		}
	}
	// An account's list has many unrelated groups, so only the first few are named.
	for i, g := range listed {
		if i == mostNamed {
			s.Note(g.at, "%d more target groups match no binding", len(listed)-i)
			break
		}
		s.Note(g.at, "target group %s matches no binding", g.Name)
	}
	for _, b := range s.world.backends {
		if !b.used {
			s.Note(b.node.Position, "BackendService %s matches no NEG", b.Name)
		}
	}
	for _, app := range s.world.apps {
		if !slices.ContainsFunc(s.owners, func(o *owner) bool { return o.workload != nil && o.match(app.Labels) == fullMatch }) {
			s.Note(app.at, "this App matches no workload")
		}
	}
}
