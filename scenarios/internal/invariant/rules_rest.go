package invariant

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A survey compares the security groups of a world at rest with what the bindings ask for.
type survey struct {
	*rules
	// asks holds who needs what, by the rule that is to admit it.
	asks map[ec2.Rule][]ask
	// loose holds the specs of the bindings whose needs the controller cannot know in full. What overlaps them may stay.
	loose []ec2.Rule
	// kept holds the rules that are needed, or that stand in for one that EC2 refuses.
	kept  map[ec2.Rule]bool
	snags map[types.UID]snag
	// hindered holds the groups in which EC2 refuses a rule.
	hindered map[string]bool

	unmet, leak *Violation
}

// An ask is a port range that some of a binding's targets need.
type ask struct {
	ec2.Rule
	by types.UID
	// firm says that such a target is registered.
	firm bool
}

func (r *rules) survey() survey {
	if len(r.withNetworking) == 0 && len(r.ever) == 0 {
		return survey{}
	}
	s := survey{rules: r, kept: map[ec2.Rule]bool{}, snags: map[types.UID]snag{}, hindered: map[string]bool{}}
	asks := map[ask]bool{}
	for _, b := range r.networked() {
		s.gather(b, asks)
	}
	s.asks = r.merge(asks)
	for _, wanted := range slices.SortedFunc(maps.Keys(s.asks), ec2.Rule.Compare) {
		s.checkWanted(wanted)
	}
	for _, g := range r.EC2.SecurityGroups() {
		s.checkSpare(g)
	}
	r.verdict.undecided = r.verdict.undecided || len(s.loose) > 0
	return s
}

// RepairLeft returns how long the controller may take to notice an outsider's edit of a rule.
// It may then put back one that the checks no longer miss, for a target that has only just left.
func (c *Checker) RepairLeft() (left time.Duration) {
	if c.rules == nil {
		return 0
	}
	for _, at := range c.rules.editedAt {
		left = max(left, at+driftTime-c.Kernel.Elapsed())
	}
	return left
}

func (s *survey) note(b types.UID, found snag) { s.snags[b] = max(s.snags[b], found) }

func (s *survey) gather(b *binding, asks map[ask]bool) {
	arn, d := b.Spec.TargetGroupARN, s.demandOf(b)
	_, exists := s.ELBv2.Group(arn)
	if b.DeletionTimestamp != nil {
		d = demand{}
	}
	stuck := d.blocked != "" || !exists && len(d.needs) > 0 || !s.groups[arn].serves(b) || len(s.barriers(b)) > 0
	sure := !stuck && d.hindered == ""
	registered := registeredAmong(s.ELBv2.Targets(arn))
	for target, n := range d.needs {
		openings, found := s.openings(b, target, n)
		_, firm := registered[target]
		s.note(b.UID, found)
		sure = sure && firm && found == noSnag
		for _, rule := range openings {
			asks[ask{rule, b.UID, firm && !stuck}] = true
		}
	}
	if !sure {
		all, _ := permissions(b, nil)
		s.loose = append(s.loose, all...)
	}
}

// merge gives all asks of one group, protocol and source group a single range.
func (r *rules) merge(asks map[ask]bool) map[ec2.Rule][]ask {
	sharing := map[ec2.Rule][]ask{}
	for c := range asks {
		line := c.Rule
		if _, isBlock := c.Block(); !isBlock && !r.Settings.TargetGroup.UnmergedRules {
			line.FromPort, line.ToPort = 0, 0
		}
		sharing[line] = append(sharing[line], c)
	}
	merged := map[ec2.Rule][]ask{}
	for _, all := range sharing {
		wanted := all[0].Rule
		for _, c := range all {
			wanted.FromPort, wanted.ToPort = min(wanted.FromPort, c.FromPort), max(wanted.ToPort, c.ToPort)
		}
		merged[wanted] = all
	}
	return merged
}

func (s *survey) fail(rule ec2.Rule, problem string) {
	s.unmet = cmp.Or(s.unmet, violation(Converges, []string{rule.Group}, "rule %s %s", rule, problem))
}

func (s *survey) checkWanted(wanted ec2.Rule) {
	held, asks := s.EC2.RulesOf(wanted.Group), s.asks[wanted]
	i, exists := slices.BinarySearchFunc(held, wanted, ec2.Rule.Compare)
	exact := !slices.ContainsFunc(s.loose, func(l ec2.Rule) bool { return l.Protocol == wanted.Protocol && l.Source == wanted.Source }) &&
		!slices.ContainsFunc(held, func(rule ec2.Rule) bool { // It may stay, and stand in.
			_, covers := overlap(rule, wanted)
			return covers && len(overlaps(rule, s.loose)) > 0
		})
	s.kept[wanted] = true
	switch {
	case exists && exact:
		if !s.secures(held[i]) {
			s.fail(wanted, "is needed, but its description does not name this controller")
		}
	case s.refuses(wanted):
		s.hindered[wanted.Group], s.verdict.undecided = true, true
		for _, c := range asks {
			if s.note(c.by, possibleSnag); !world.Admits(held, c.Rule) {
				s.note(c.by, certainSnag)
			}
		}
		s.keepCover(asks)
	case exact:
		s.fail(wanted, "is needed, but missing")
	case slices.ContainsFunc(asks, func(c ask) bool { return c.firm && !world.Admits(held, c.Rule) }):
		s.fail(wanted, "is needed, but missing, and no others stand in for it")
	default:
		s.keepCover(asks)
	}
}

func (s *survey) keepCover(asks []ask) {
	for _, c := range asks {
		for _, rule := range s.EC2.RulesOf(c.Group) {
			if _, covers := overlap(rule, c.Rule); covers {
				s.kept[identity(rule)] = true
			}
		}
	}
}

// secures reports whether a rule's description keeps other controllers from revoking it under this one.
func (s *survey) secures(rule ec2.Rule) bool {
	t := s.titleOf(rule)
	return s.DropIn || !t.managed || t.ours || slices.Contains(t.others, v1beta1.RuleOwnerMany) ||
		t.onlyUpstreams() && slices.ContainsFunc(s.EC2.SecurityGroups(), func(g ec2.SecurityGroup) bool { return g.ID == rule.Group && s.standingIn(g).labelled })
}

func (s *survey) checkSpare(g ec2.SecurityGroup) {
	standing, inUse := s.standingIn(g), false
	for wanted := range s.asks {
		inUse = inUse || wanted.Group == g.ID && slices.ContainsFunc(s.asks[wanted], func(c ask) bool { return c.firm })
	}
	for _, rule := range s.EC2.RulesOf(g.ID) {
		switch t := s.titleOf(rule); {
		case s.kept[identity(rule)] || len(overlaps(rule, s.loose)) > 0:
		case t.onlyOurs():
			s.leak = cmp.Or(s.leak, violation(NoLeak, []string{g.ID}, "rule %s is this controller's, but no binding needs it", rule))
		case t.ours && !slices.Contains(t.others, v1beta1.RuleOwnerMany):
			s.fail(rule, "names this controller among its owners, but no binding needs it")
		case !t.onlyUpstreams() || standing.shared:
		case (standing.tagged || inUse) && !standing.doubtful:
			s.fail(rule, "is upstream's, in a group that is this controller's alone, and no binding needs it")
		default:
			s.verdict.undecided = true
		}
	}
}
