package invariants

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A ruleReview compares all security groups with what the bindings ask for, once.
type ruleReview struct {
	*domain
	// needs holds the bindings' needs, by the merged rule that should satisfy them.
	needs map[ec2.Rule][]ruleNeed
	// uncertain holds the permissions of the bindings whose needs the controller cannot know in full. Rules that overlap them may stay.
	uncertain []ec2.Rule
	// kept holds the rules that are needed, or that stand in for one that EC2 refuses.
	kept sets.Set[ec2.Rule]
	// obstacles says, by binding, how certain it is that something beyond the controller keeps the binding from having its rules.
	obstacles map[types.UID]ruleObstacle
	// refusingGroups holds the security groups in which EC2 refuses a rule that is, or may be, needed.
	refusingGroups sets.Set[string]

	diverged, leaked *check.Violation
	// undecided says that more than one final state is right, so the controller may still write.
	undecided bool
}

// A ruleNeed is a port range that some of a binding's targets need.
type ruleNeed struct {
	ec2.Rule
	binding types.UID
	// inUse says that such a target is registered.
	inUse bool
}

func (d *domain) reviewRules() *ruleReview {
	r := &ruleReview{domain: d, kept: sets.New[ec2.Rule](), obstacles: map[types.UID]ruleObstacle{}, refusingGroups: sets.New[string]()}
	if len(d.withNetworking) == 0 && len(d.rules.everExisted) == 0 {
		return r
	}
	needs := sets.New[ruleNeed]()
	for _, b := range d.bindingsWithNetworking() {
		r.collectNeeds(b, needs)
	}
	r.needs = d.merge(needs)
	r.undecided = len(r.uncertain) > 0
	for _, wanted := range slices.SortedFunc(maps.Keys(r.needs), ec2.Rule.Compare) {
		r.checkWanted(wanted)
	}
	for _, g := range d.EC2.SecurityGroups() {
		r.checkUnwanted(g)
	}
	return r
}

func (r *ruleReview) noteObstacle(binding types.UID, found ruleObstacle) {
	r.obstacles[binding] = max(r.obstacles[binding], found)
}

func (r *ruleReview) collectNeeds(b *binding, needs sets.Set[ruleNeed]) {
	arn := b.Spec.TargetGroupARN
	var want desiredState
	if b.DeletionTimestamp == nil {
		want = r.desired(b)
	}
	_, exists := r.ELBv2.Group(arn)
	blocked := want.blockedBy != "" || !exists && len(want.targets) > 0 || !r.groups[arn].admits(b) || len(r.accessErrors(b)) > 0
	certain := !blocked && want.limitedBy == ""
	registered := notDraining(r.ELBv2.Targets(arn))
	groups := sets.New[string]()
	for key, target := range want.targets {
		networkInterface, _ := r.InterfaceOf(key.ID)
		groups.Insert(r.eligibleGroups(networkInterface)...)
		rules, obstacle := r.rulesFor(b, key, target)
		_, isRegistered := registered[key]
		r.noteObstacle(b.UID, obstacle)
		certain = certain && isRegistered && obstacle == noObstacle
		for _, rule := range rules {
			needs.Insert(ruleNeed{Rule: rule, binding: b.UID, inUse: isRegistered && !blocked})
		}
	}
	if !certain {
		all, _ := permissions(b, nil)
		r.uncertain = append(r.uncertain, all...)
		r.noteRefusals(groups, all)
	}
}

// noteRefusals records the security groups in which EC2 would refuse a rule of a binding whose needs are uncertain.
// The controller still asks for what it can, in the security groups of its targets.
func (r *ruleReview) noteRefusals(groups sets.Set[string], rules []ec2.Rule) {
	for group := range groups {
		for _, rule := range rules {
			rule.Group = group
			if r.refusesRule(rule) {
				r.refusingGroups.Insert(group)
			}
		}
	}
}

// merge gives all needs with the same group, protocol and source group a single port range.
func (d *domain) merge(needs sets.Set[ruleNeed]) map[ec2.Rule][]ruleNeed {
	alike := map[ec2.Rule][]ruleNeed{}
	for need := range needs {
		key := need.Rule
		if _, isBlock := need.Block(); !isBlock && !d.Settings().TargetGroup.UnmergedRules {
			key.FromPort, key.ToPort = 0, 0
		}
		alike[key] = append(alike[key], need)
	}
	merged := map[ec2.Rule][]ruleNeed{}
	for _, all := range alike {
		wanted := all[0].Rule
		for _, need := range all {
			wanted.FromPort, wanted.ToPort = min(wanted.FromPort, need.FromPort), max(wanted.ToPort, need.ToPort)
		}
		merged[wanted] = all
	}
	return merged
}

func (r *ruleReview) fail(rule ec2.Rule, problem string) {
	r.diverged = cmp.Or(r.diverged, check.Converges.Violated([]string{rule.Group}, "rule %s %s", rule, problem))
}

func (r *ruleReview) checkWanted(wanted ec2.Rule) {
	existing := r.EC2.RulesOf(wanted.Group)
	needs := r.needs[wanted]
	i, exists := slices.BinarySearchFunc(existing, wanted, ec2.Rule.Compare)
	exact := r.mustBeExact(wanted, existing)
	r.kept.Insert(wanted)
	switch {
	case exists && exact:
		if !r.safeFromOthers(existing[i]) {
			r.fail(wanted, "is needed, but its description does not name this controller")
		}
	case r.refusesRule(wanted):
		r.refusingGroups.Insert(wanted.Group)
		r.undecided = true
		for _, need := range needs {
			if world.Admits(existing, need.Rule) {
				r.noteObstacle(need.binding, possibleObstacle)
			} else {
				r.noteObstacle(need.binding, certainObstacle)
			}
		}
		r.keepOverlapping(needs)
	case exact:
		r.fail(wanted, "is needed, but missing")
	case slices.ContainsFunc(needs, func(need ruleNeed) bool { return need.inUse && !world.Admits(existing, need.Rule) }):
		r.fail(wanted, "is needed, but missing, and no others stand in for it")
	default:
		r.keepOverlapping(needs)
	}
}

// mustBeExact is false if an uncertain need could widen a rule, or keep another rule that covers it.
func (r *ruleReview) mustBeExact(wanted ec2.Rule, existing []ec2.Rule) bool {
	mayWiden := func(other ec2.Rule) bool { return other.Protocol == wanted.Protocol && other.Source == wanted.Source }
	mayStandIn := func(other ec2.Rule) bool {
		_, covers := overlap(other, wanted)
		return covers && len(overlaps(other, r.uncertain)) > 0
	}
	return !slices.ContainsFunc(r.uncertain, mayWiden) && !slices.ContainsFunc(existing, mayStandIn)
}

func (r *ruleReview) keepOverlapping(needs []ruleNeed) {
	for _, need := range needs {
		for _, rule := range r.EC2.RulesOf(need.Group) {
			if _, covers := overlap(rule, need.Rule); covers {
				r.kept.Insert(undescribed(rule))
			}
		}
	}
}

// safeFromOthers reports whether a rule's description keeps other controllers from revoking it while this one needs it.
func (r *ruleReview) safeFromOthers(rule ec2.Rule) bool {
	owners := r.ownersOf(&rule)
	return r.DropIn || !owners.managed || owners.ours || owners.tooMany() ||
		owners.onlyUpstreams() && r.anySecurityGroup(func(g ec2.SecurityGroup) bool { return g.ID == rule.Group && r.ownershipOf(g).hasClusterTag })
}

func (r *ruleReview) checkUnwanted(g ec2.SecurityGroup) {
	ownership := r.ownershipOf(g)
	inUse := false
	for wanted, needs := range r.needs {
		inUse = inUse || wanted.Group == g.ID && slices.ContainsFunc(needs, func(need ruleNeed) bool { return need.inUse })
	}
	for _, rule := range r.EC2.RulesOf(g.ID) {
		owners := r.ownersOf(&rule)
		switch {
		case r.kept.Has(undescribed(rule)) || len(overlaps(rule, r.uncertain)) > 0:
		case owners.onlyOurs():
			r.leaked = cmp.Or(r.leaked, check.NoLeak.Violated([]string{g.ID}, "rule %s is this controller's, but no binding needs it", rule))
		case owners.ours && !owners.tooMany():
			r.fail(rule, "names this controller among its owners, but no binding needs it")
		case !owners.onlyUpstreams() || ownership.shared:
		case (ownership.tagIsValid || inUse) && !ownership.maybeShared:
			r.fail(rule, "is upstream's, in a group that is this controller's alone, and no binding needs it")
		default:
			r.undecided = true
		}
	}
}
