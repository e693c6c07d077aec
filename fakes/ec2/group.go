package ec2

import (
	"fmt"
	"maps"
	"slices"
)

// A SecurityGroup is something that interfaces are in. Its [Rule]s say what may reach them.
type SecurityGroup struct {
	ID, VPC string
	Tags    map[string]string
}

// PutSecurityGroup creates a group or replaces its tags.
func (f *Fake) PutSecurityGroup(g SecurityGroup) {
	g.Tags = maps.Clone(g.Tags)
	f.groups.put(f.kernel.Elapsed(), g.ID, g)
	f.changed("security group %s exists", g.ID)
}

// SecurityGroups lists the groups by id.
func (f *Fake) SecurityGroups() []SecurityGroup { return f.groups.all(f.kernel.Elapsed()) }

// DeleteSecurityGroup removes a group, if there is one, and its rules, unless an
// interface is in it or another group's rule names it.
func (f *Fake) DeleteSecurityGroup(id string) error {
	if _, exists := f.groups[id].At(f.kernel.Elapsed()); !exists {
		return nil
	}
	for _, i := range f.Interfaces() {
		if slices.Contains(i.Groups, id) {
			return fmt.Errorf("security group %s is in use by interface %s; delete that first", id, i.ID)
		}
	}
	var changes []ruleChange
	for _, r := range f.Rules() {
		if r.Group == id {
			changes = append(changes, ruleChange{old: &r})
		} else if r.Source == id {
			return fmt.Errorf("security group %s is the source of the rule %s; delete that first", id, r)
		}
	}
	f.commit(id, changes)
	f.groups[id].Delete(f.kernel.Elapsed())
	f.changed("security group %s is deleted", id)
	return nil
}

func (f *Fake) missingGroup(vpc, id string) error {
	if g, exists := f.groups[id].At(f.kernel.Elapsed()); !exists || g.VPC != vpc {
		return refuse("InvalidGroup.NotFound", "The security group '%s' does not exist in VPC '%s'", id, vpc)
	}
	return nil
}

// GroupRefusal returns why an interface of a VPC could not be in these groups, or nil.
func (f *Fake) GroupRefusal(vpc string, ids []string) error {
	for _, id := range ids {
		if err := f.missingGroup(vpc, id); err != nil {
			return err
		}
	}
	if len(ids) > f.quotas.GroupsPerInterface {
		return refuse("SecurityGroupsPerInterfaceLimitExceeded", "An interface can have at most %d security groups", f.quotas.GroupsPerInterface)
	}
	return nil
}
