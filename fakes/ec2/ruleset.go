package ec2

import (
	"fmt"
	"slices"
	"time"
)

// Rules lists the inbound rules of all groups, in order.
func (f *Fake) Rules() []Rule { return slices.Concat(f.rules.all(f.kernel.Elapsed())...) }

// RulesOf lists a group's inbound rules, in order. The slice is shared, and must not be changed.
func (f *Fake) RulesOf(group string) []Rule { return f.rulesAt(f.kernel.Elapsed(), group) }

func (f *Fake) rulesAt(at time.Duration, group string) []Rule {
	rules, _ := f.rules[group].At(at)
	return rules
}

// ObserveRules reports each later change to fn, once all of its request has taken effect.
// old is nil for a new rule, and current is nil for a removed rule. Within fn, [sim.Kernel.Caller] returns
// the process that sent the request, or nil if no request made the change.
func (f *Fake) ObserveRules(fn func(old, current *Rule)) {
	f.ruleObservers = append(f.ruleObservers, fn)
}

// PutRule adds a rule or replaces its description, as if someone other than the controller had.
func (f *Fake) PutRule(given Rule) error {
	r, err := f.resolve(given)
	if err == nil {
		if _, exists := f.findRule(r); exists {
			err = f.setDescriptions(r.Group, []Rule{r})
		} else {
			err = f.authorize(r.Group, []Rule{r})
		}
	}
	if err != nil {
		return fmt.Errorf("rule %s: %w", given, err)
	}
	return nil
}

// DeleteRule removes a rule, if there is one, whatever its description.
func (f *Fake) DeleteRule(r Rule) {
	r.Description = ""
	r, _ = r.canonical() // What is not valid is not found.
	if old, exists := f.findRule(r); exists {
		f.commit(r.Group, []ruleChange{{old: &old}})
	}
}

// resolve returns a rule's canonical form, if the groups that it names exist.
func (f *Fake) resolve(r Rule) (Rule, error) {
	g, exists := f.groups[r.Group].At(f.kernel.Elapsed())
	if !exists {
		return r, refuse("InvalidGroup.NotFound", "The security group '%s' does not exist", r.Group)
	}
	r, err := r.canonical()
	if _, isBlock := r.Block(); err == nil && !isBlock {
		err = f.missingGroup(g.VPC, r.Source)
	}
	return r, err
}

func (f *Fake) findRule(r Rule) (stored Rule, exists bool) {
	rules := f.RulesOf(r.Group)
	if i, found := slices.BinarySearchFunc(rules, r, Rule.Compare); found {
		return rules[i], true
	}
	return Rule{}, false
}

func (f *Fake) authorize(group string, rules []Rule) error {
	changes := make([]ruleChange, len(rules))
	for i, r := range rules {
		if _, exists := f.findRule(r); exists {
			return refuse("InvalidPermission.Duplicate", "The specified rule (%s) already exists", r)
		}
		changes[i].current = &r
	}
	had, adding := countByFamily(f.RulesOf(group)), countByFamily(rules)
	if limit := f.quotas.RulesPerGroup; adding.ipv4 > 0 && had.ipv4+adding.ipv4 > limit || adding.ipv6 > 0 && had.ipv6+adding.ipv6 > limit {
		return refuse("RulesPerSecurityGroupLimitExceeded", "The maximum number of rules per security group (%d) has been reached", limit)
	}
	f.commit(group, changes)
	return nil
}

type ruleCount struct{ ipv4, ipv6 int }

// countByFamily counts the IPv4 and the IPv6 rules. A rule whose source is a security group counts as both.
func countByFamily(rules []Rule) (n ruleCount) {
	for _, r := range rules {
		block, _ := r.Block()
		if !block.Addr().Is6() {
			n.ipv4++
		}
		if !block.Addr().Is4() {
			n.ipv6++
		}
	}
	return n
}

func (f *Fake) revoke(group string, rules []Rule) error {
	changes := make([]ruleChange, len(rules))
	for i, r := range rules {
		old, exists := f.findRule(r)
		if !exists || r.Description != "" && r.Description != old.Description {
			return noRule(r)
		}
		changes[i].old = &old
	}
	f.commit(group, changes)
	return nil
}

func (f *Fake) setDescriptions(group string, rules []Rule) error {
	var changes []ruleChange
	for _, r := range rules {
		old, exists := f.findRule(r)
		if !exists {
			return noRule(r)
		}
		if old != r {
			changes = append(changes, ruleChange{&old, &r})
		}
	}
	f.commit(group, changes)
	return nil
}

func noRule(r Rule) error {
	return refuse("InvalidPermission.NotFound", "The specified rule (%s) does not exist in this security group", r)
}

// A ruleChange is a rule before and after. One of them may be nil.
type ruleChange struct{ old, current *Rule }

func (f *Fake) commit(group string, changes []ruleChange) {
	if len(changes) == 0 {
		return
	}
	rules := slices.Clone(f.RulesOf(group))
	for _, c := range changes {
		if c.old != nil {
			rules = slices.DeleteFunc(rules, func(r Rule) bool { return r == *c.old })
		}
		if c.current == nil {
			f.changed("rule %s is revoked", c.old)
		} else {
			rules = append(rules, *c.current)
			f.changed("rule %s exists, described %q", c.current, c.current.Description)
		}
	}
	slices.SortFunc(rules, Rule.Compare)
	f.rules.put(f.kernel.Elapsed(), group, rules)
	f.propagate(group)
	for _, c := range changes {
		for _, observe := range f.ruleObservers {
			observe(c.old, c.current)
		}
	}
}
