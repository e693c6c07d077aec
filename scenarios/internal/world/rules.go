package world

import (
	"cmp"

	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/sts"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
)

func ingressRecord(r ec2.Rule) record.Record {
	return &record.SecurityGroupRule{Group: r.Group, Protocol: r.Protocol, FromPort: r.FromPort, ToPort: &r.ToPort, Source: r.Source, Description: r.Description}
}

func ruleOf(r *record.SecurityGroupRule) ec2.Rule {
	return ec2.Rule{
		Group: r.Group, Protocol: cmp.Or(r.Protocol, "tcp"), FromPort: r.FromPort, ToPort: ptr.Deref(r.ToPort, r.FromPort),
		Source: r.Source, Description: r.Description,
	}
}

func (w *World) putRule(r *record.SecurityGroupRule, fields *document.Node) error {
	rule := ruleOf(r)
	for _, old := range w.EC2.RulesOf(rule.Group) {
		if old.Compare(rule) == 0 && fields.Get("description") == nil {
			return nil
		}
	}
	return w.EC2.PutRule(rule)
}

// patchRule replaces a rule if the fields change what identifies it.
func (w *World) patchRule(listed *record.SecurityGroupRule, fields *document.Node) error {
	patched := *listed
	if err := (document.Options{Partial: true}).Decode(fields, &patched, "SecurityGroupRule"); err != nil {
		return err
	}
	old, rule := ruleOf(listed), ruleOf(&patched)
	if old.Compare(rule) != 0 {
		w.EC2.DeleteRule(old)
	}
	return w.EC2.PutRule(rule)
}

func roleRecord(r sts.Role) record.Record {
	return &record.Role{Name: r.ARN, ExternalID: r.ExternalID, Denied: r.Denied}
}
