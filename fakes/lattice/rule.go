package lattice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/engine/cloud"
)

// CreateRule makes a rule, at once. A TLS listener takes no rules.
func (f *Fake) CreateRule(_ context.Context, in *sdk.CreateRuleInput, _ ...func(*sdk.Options)) (*sdk.CreateRuleOutput, error) {
	return create(f, in, in.Name, in.ClientToken, func(in *sdk.CreateRuleInput) (*sdk.CreateRuleOutput, error) {
		s, l, err := f.openListener(in.ServiceIdentifier, in.ListenerIdentifier)
		if err != nil {
			return nil, err
		} else if l.Protocol == types.ListenerProtocolTlsPassthrough {
			return nil, invalid("A TLS listener has only its default rule")
		}
		r, others := *as[Rule](in), f.Rules(l)
		if err := cmp.Or(f.rules.checkName(r.Name, 63), checkTags(in.Tags), f.checkRule(s, l, r), checkUnique(r, others)); err != nil {
			return nil, err
		} else if len(others) > f.Quotas.RulesPerListener { // The default rule does not count.
			return nil, overQuota(f.rules.kind, f.Quotas.RulesPerListener)
		}
		r.IsDefault = new(false)
		r.Id, r.Arn, r.CreatedAt = f.rules.add(*l.Arn, in.Tags)
		f.putRule(s, r)
		return as[sdk.CreateRuleOutput](r), nil
	})
}

func (f *Fake) checkRule(s Service, l Listener, r Rule) error {
	return cmp.Or(within("priority", cmp.Or(r.Priority, new(int32)), 1, 2000), checkMatch(r.Match), f.checkAction(s, l, r.Id, r.Action))
}

// checkUnique refuses a rule whose name or priority another rule has.
func checkUnique(r Rule, others []Rule) error {
	for _, other := range others {
		if aws.ToString(r.Id) != *other.Id && (aws.ToString(r.Name) == *other.Name || aws.ToInt32(r.Priority) == *other.Priority) {
			return conflict("Rule %s has that name or priority already", *other.Id)
		}
	}
	return nil
}

func (f *Fake) putRule(s Service, rules ...Rule) {
	successors := f.successorsOf(rules)
	for _, r := range rules {
		f.rules.put(r.Id, r, fmt.Sprintf("(%s) at %d %s", *s.Name, *r.Priority, describeAction(r.Action)))
	}
	f.updateGroupUsers(s)
	f.takeOver(successors)
}

// GetRule shows the match and the action.
func (f *Fake) GetRule(_ context.Context, in *sdk.GetRuleInput, _ ...func(*sdk.Options)) (*sdk.GetRuleOutput, error) {
	return call(f, in, in.RuleIdentifier, func(in *sdk.GetRuleInput) (*Rule, error) {
		at := f.shown()
		_, l, err := f.findListener(at, in.ServiceIdentifier, in.ListenerIdentifier)
		if err != nil {
			return nil, err
		}
		r, err := f.rules.findUnder(at, *l.Arn, in.RuleIdentifier)
		return as[Rule](r), err
	})
}

// ListRules shows the default rule too, but no matches and no actions.
func (f *Fake) ListRules(_ context.Context, in *sdk.ListRulesInput, _ ...func(*sdk.Options)) (*sdk.ListRulesOutput, error) {
	return call(f, in, in.ListenerIdentifier, func(in *sdk.ListRulesInput) (*sdk.ListRulesOutput, error) {
		at := f.shown()
		_, l, err := f.findListener(at, in.ServiceIdentifier, in.ListenerIdentifier)
		if err != nil {
			return nil, err
		}
		part, next, err := page(f.rules.list(at, *l.Arn), func(r Rule) string { return *r.Id }, in.MaxResults, in.NextToken)
		return &sdk.ListRulesOutput{Items: each[types.RuleSummary](part), NextToken: next}, err
	})
}

// ownRule returns a rule that a request may change or delete.
func (f *Fake) ownRule(l Listener, identifier *string) (Rule, error) {
	r, err := f.rules.findUnder(f.present(), *l.Arn, identifier)
	if err == nil && *r.IsDefault {
		err = conflict("Rule %s is the listener's default rule", *r.Id)
	}
	return r, err
}

// revised returns a rule as an update would leave it, whatever the other rules are.
func (f *Fake) revised(s Service, l Listener, update types.RuleUpdate) (Rule, error) {
	r, err := f.ownRule(l, update.RuleIdentifier)
	if err != nil {
		return r, err
	}
	r.Priority, r.Match, r.Action = cmp.Or(update.Priority, r.Priority), cmp.Or(update.Match, r.Match), cmp.Or(update.Action, r.Action)
	return r, f.checkRule(s, l, r)
}

// UpdateRule changes what it is given.
func (f *Fake) UpdateRule(_ context.Context, in *sdk.UpdateRuleInput, _ ...func(*sdk.Options)) (*sdk.UpdateRuleOutput, error) {
	return call(f, in, in.RuleIdentifier, func(in *sdk.UpdateRuleInput) (*sdk.UpdateRuleOutput, error) {
		s, l, err := f.openListener(in.ServiceIdentifier, in.ListenerIdentifier)
		if err != nil {
			return nil, err
		}
		r, err := f.revised(s, l, *as[types.RuleUpdate](in))
		if err = cmp.Or(err, checkUnique(r, f.Rules(l))); err == nil {
			f.putRule(s, r)
		}
		return as[sdk.UpdateRuleOutput](r), err
	})
}

// BatchUpdateRule changes its rules at one instant, so they can trade priorities.
// It succeeds even if some of them are refused, and lists those.
func (f *Fake) BatchUpdateRule(_ context.Context, in *sdk.BatchUpdateRuleInput, _ ...func(*sdk.Options)) (*sdk.BatchUpdateRuleOutput, error) {
	return call(f, in, in.ListenerIdentifier, func(in *sdk.BatchUpdateRuleInput) (*sdk.BatchUpdateRuleOutput, error) {
		s, l, err := f.openListener(in.ServiceIdentifier, in.ListenerIdentifier)
		if err = cmp.Or(err, within("The number of rules", new(int32(len(in.Rules))), 1, 10)); err != nil {
			return nil, err
		}
		out := &sdk.BatchUpdateRuleOutput{}
		refuse := func(identifier *string, err error) {
			out.Unsuccessful = append(out.Unsuccessful, types.RuleUpdateFailure{
				RuleIdentifier: new(aws.ToString(identifier)), FailureCode: new(cloud.Code(err)), FailureMessage: messageOf(err),
			})
		}
		var accepted []Rule
		for _, update := range in.Rules {
			if r, err := f.revised(s, l, update); err != nil {
				refuse(update.RuleIdentifier, err)
			} else {
				accepted = append(accepted, r)
			}
		}
		// A rule that is refused keeps its old priority, which may be in another rule's way.
		for i := len(accepted) - 1; i >= 0; i-- {
			if err := cmp.Or(checkUnique(accepted[i], overlaid(f.Rules(l), accepted)), f.checkGroupQuota(s, l, accepted[i], accepted)); err != nil {
				refuse(accepted[i].Id, err)
				accepted = slices.Delete(accepted, i, i+1)
				i = len(accepted)
			}
		}
		f.putRule(s, accepted...)
		out.Successful = each[types.RuleUpdateSuccess](accepted)
		return out, nil
	})
}

// checkGroupQuota refuses a rule that brings a new group, if its batch as a whole takes the service past its quota.
func (f *Fake) checkGroupQuota(s Service, l Listener, r Rule, batch []Rule) error {
	var after []Rule
	for _, other := range f.Listeners(s) {
		if *other.Id != *l.Id {
			after = append(after, f.Rules(other)...)
		}
	}
	after = append(after, overlaid(f.Rules(l), batch)...)
	if groupsIn(after...).Len() > f.Quotas.GroupsPerService && !f.groupsOf(s, nil).IsSuperset(groupsIn(r)) {
		return overQuota(f.groups.kind, f.Quotas.GroupsPerService)
	}
	return nil
}

// overlaid replaces rules by their newer versions.
func overlaid(rules, newer []Rule) []Rule {
	for _, r := range newer {
		rules[slices.IndexFunc(rules, func(old Rule) bool { return *old.Id == *r.Id })] = r
	}
	return rules
}

// DeleteRule refuses the default rule.
func (f *Fake) DeleteRule(_ context.Context, in *sdk.DeleteRuleInput, _ ...func(*sdk.Options)) (*sdk.DeleteRuleOutput, error) {
	return call(f, in, in.RuleIdentifier, func(in *sdk.DeleteRuleInput) (*sdk.DeleteRuleOutput, error) {
		s, l, err := f.openListener(in.ServiceIdentifier, in.ListenerIdentifier)
		if err != nil {
			return nil, err
		}
		r, err := f.ownRule(l, in.RuleIdentifier)
		if err == nil {
			f.RemoveRule(s, r)
		}
		return &sdk.DeleteRuleOutput{}, err
	})
}

// Rules lists a listener's rules by priority, so the default rule is last.
func (f *Fake) Rules(l Listener) []Rule {
	return slices.SortedFunc(slices.Values(f.rules.list(f.present(), *l.Arn)), func(a, b Rule) int { return cmp.Compare(*a.Priority, *b.Priority) })
}

// RemoveRule deletes a rule other than the default one, at once.
func (f *Fake) RemoveRule(s Service, r Rule) {
	if !*r.IsDefault {
		f.rules.remove(r.Id)
		f.updateGroupUsers(s)
	}
}
