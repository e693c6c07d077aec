package common

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A SecurityGroup is a group of the cluster's VPC.
type SecurityGroup struct {
	Name string            `json:"name" jsonschema:"required" jsonschema_description:"The group's id."`
	Tags map[string]string `json:"tags,omitempty"`
}

var securityGroupKind = world.NewKind(listSecurityGroups, world.KindSpec[SecurityGroup]{
	Put:    putSecurityGroup,
	Delete: func(w world.Edit, r *SecurityGroup) error { return w.EC2.DeleteSecurityGroup(r.Name) },
})

func listSecurityGroups(w *world.World) []*SecurityGroup {
	return world.Map(w.EC2.SecurityGroups(), func(g ec2.SecurityGroup) *SecurityGroup {
		return &SecurityGroup{Name: g.ID, Tags: maps.Clone(g.Tags)}
	})
}

func putSecurityGroup(w world.Edit, r *SecurityGroup) error {
	if slices.ContainsFunc(w.EC2.SecurityGroups(), func(g ec2.SecurityGroup) bool { return g.ID == r.Name && !maps.Equal(g.Tags, r.Tags) }) {
		w.NoteEdit(r.Name)
	}
	w.EC2.PutSecurityGroup(ec2.SecurityGroup{ID: r.Name, VPC: record.ClusterVPC, Tags: r.Tags})
	return nil
}

// A SecurityGroupRule is an inbound rule. All fields but its description identify it.
type SecurityGroupRule struct {
	Group       string `json:"group" jsonschema:"required" jsonschema_description:"The id of the security group that it is in."`
	Protocol    string `json:"protocol,omitempty" jsonschema_description:"tcp, udp, icmp, icmpv6, a protocol's number, or -1 for all. Default tcp."`
	FromPort    int32  `json:"fromPort" jsonschema:"minimum=-1,maximum=65535"`
	ToPort      *int32 `json:"toPort,omitempty" jsonschema:"minimum=-1,maximum=65535" jsonschema_description:"Default: fromPort."`
	Source      string `json:"source" jsonschema:"required" jsonschema_description:"A CIDR block, or the id of a security group."`
	Description string `json:"description,omitempty"`
}

// Describe implements [record.Describer].
func (r *SecurityGroupRule) Describe() string {
	return fmt.Sprintf("SecurityGroupRule %s %d-%d from %s in %s", r.Protocol, r.FromPort, *r.ToPort, r.Source, r.Group)
}

var securityGroupRuleKind = world.NewKind(listRules, world.KindSpec[SecurityGroupRule]{
	Put: putRule, Patch: patchRule, Delete: deleteRule, ValidateApply: validateRule,
	Revision: func(w *world.World) int64 { return w.EC2.Revision() },
	Traits:   world.Traits{TraceWords: []string{"rule ", "SecurityGroup", "failed"}},
})

func listRules(w *world.World) []*SecurityGroupRule {
	return world.Map(w.EC2.Rules(), func(r ec2.Rule) *SecurityGroupRule {
		return &SecurityGroupRule{Group: r.Group, Protocol: r.Protocol, FromPort: r.FromPort, ToPort: &r.ToPort, Source: r.Source, Description: r.Description}
	})
}

func validateRule(r *SecurityGroupRule, n *document.Node) error {
	if n.Get("fromPort") == nil && slices.Contains([]string{"", "tcp", "udp"}, r.Protocol) {
		return n.Errorf("a rule for tcp or udp needs a fromPort")
	}
	return nil
}

func ruleOf(r *SecurityGroupRule) ec2.Rule {
	return ec2.Rule{
		Group: r.Group, Protocol: cmp.Or(r.Protocol, "tcp"), FromPort: r.FromPort, ToPort: ptr.Deref(r.ToPort, r.FromPort),
		Source: r.Source, Description: r.Description,
	}
}

func putRule(w world.Edit, r *SecurityGroupRule) error {
	rule := ruleOf(r)
	for _, old := range w.EC2.RulesOf(rule.Group) {
		if old.Compare(rule) == 0 && w.Fields.Get("description") == nil {
			return nil
		}
	}
	return w.EC2.PutRule(rule)
}

// patchRule replaces a rule if the fields change what identifies it.
func patchRule(w world.Edit, listed *SecurityGroupRule) error {
	patched := *listed
	if err := w.MergeInto(&patched); err != nil {
		return err
	}
	old := ruleOf(listed)
	rule := ruleOf(&patched)
	if old.Compare(rule) != 0 {
		w.EC2.DeleteRule(old)
	}
	return w.EC2.PutRule(rule)
}

func deleteRule(w world.Edit, r *SecurityGroupRule) error {
	w.EC2.DeleteRule(ruleOf(r))
	return nil
}
