package invariants

import (
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	stsport "github.com/towtank/towtank/engine/cloud/sts"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/sts"
)

// This file says whether a binding can reach a target group in another account, through its iamRoleArnToAssume.

// sessionLength is how long a role's session lasts, if the request does not say.
const sessionLength = time.Hour

func (d *domain) recordSession(call sim.CallRecord) {
	if call.API.Name == string(stsport.API) && call.Result == sim.ResultOK {
		d.assumedAt[d.role(call.Subject)] = d.Kernel.Elapsed()
	}
}

func (d *domain) role(roleARN string) sts.Role {
	for _, role := range d.STS.Roles() {
		if role.ARN == roleARN {
			return role
		}
	}
	return sts.Role{ARN: roleARN}
}

func trusts(role sts.Role, b *binding) bool {
	parsed, err := arn.Parse(role.ARN)
	return err == nil && parsed.Service == "iam" && strings.HasPrefix(parsed.Resource, "role/") && role.ARN == b.Spec.IAMRoleARNToAssume &&
		!role.Denied && (role.ExternalID == "" || role.ExternalID == b.Spec.AssumeRoleExternalID)
}

func (d *domain) roleRefuses(b *binding) bool {
	return b.Spec.IAMRoleARNToAssume != "" && !trusts(d.role(b.Spec.IAMRoleARNToAssume), b)
}

// inOtherAccount reports whether a binding's group is hidden from the account that its calls come from.
func (d *domain) inOtherAccount(b *binding) bool {
	account := d.ELBv2.Account
	if role, err := arn.Parse(b.Spec.IAMRoleARNToAssume); err == nil {
		account = role.AccountID
	}
	g, _ := d.ELBv2.Group(b.Spec.TargetGroupARN)
	return g.Account != "" && g.Account != account
}

// accessErrors says what keeps a binding from its group, as texts of which its status must contain one.
func (d *domain) accessErrors(b *binding) []string {
	switch {
	case d.roleRefuses(b):
		return []string{b.Spec.IAMRoleARNToAssume}
	case d.inOtherAccount(b):
		return []string{"ValidationError", "TargetGroupNotFound"}
	default:
		return nil
	}
}

// sessionEnd returns until when a binding whose role now refuses it can still use an earlier STS session, or 0.
func (d *domain) sessionEnd(b *binding) (end time.Duration) {
	for role, began := range d.assumedAt {
		if trusts(role, b) && d.roleRefuses(b) {
			end = max(end, began+sessionLength)
		}
	}
	return end
}

// sessionsLeft returns how long any binding may still work on a session that its role would not renew.
func (d *domain) sessionsLeft() (left time.Duration) {
	for _, g := range d.groups {
		for _, b := range g.bindings {
			left = max(left, d.sessionEnd(b)-d.Kernel.Elapsed())
		}
	}
	return left
}

func (d *domain) expiredSessions() (n int64) {
	for _, began := range d.assumedAt {
		if began+sessionLength <= d.Kernel.Elapsed() {
			n++
		}
	}
	return n
}
