package invariant

import (
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/towtank/towtank/fakes/sts"
)

// sessionLength is how long a role's session lasts, if the request does not say.
const sessionLength = time.Hour

func (c *Checker) role(roleARN string) sts.Role {
	roles := c.STS.Roles()
	if i := slices.IndexFunc(roles, func(r sts.Role) bool { return r.ARN == roleARN }); i >= 0 {
		return roles[i]
	}
	return sts.Role{ARN: roleARN}
}

func trusts(role sts.Role, b *binding) bool {
	parsed, err := arn.Parse(role.ARN)
	return err == nil && parsed.Service == "iam" && strings.HasPrefix(parsed.Resource, "role/") && role.ARN == b.Spec.IAMRoleARNToAssume &&
		!role.Denied && (role.ExternalID == "" || role.ExternalID == b.Spec.AssumeRoleExternalID)
}

func (c *Checker) roleRefuses(b *binding) bool {
	return b.Spec.IAMRoleARNToAssume != "" && !trusts(c.role(b.Spec.IAMRoleARNToAssume), b)
}

// inOtherAccount reports whether a binding's group is hidden from the account that its calls come from.
func (c *Checker) inOtherAccount(b *binding) bool {
	account := c.ELBv2.Account
	if role, err := arn.Parse(b.Spec.IAMRoleARNToAssume); err == nil {
		account = role.AccountID
	}
	g, _ := c.ELBv2.Group(b.Spec.TargetGroupARN)
	return g.Account != "" && g.Account != account
}

// barriers says what keeps a binding from its group, as texts of which a report must contain one.
func (c *Checker) barriers(b *binding) []string {
	switch {
	case c.roleRefuses(b):
		return []string{b.Spec.IAMRoleARNToAssume}
	case c.inOtherAccount(b):
		return []string{"ValidationError", "TargetGroupNotFound"}
	default:
		return nil
	}
}

// sessionEnd returns when the last session ends with which a binding can still work, though its role now refuses it.
func (c *Checker) sessionEnd(b *binding) (end time.Duration) {
	for role, began := range c.sessions {
		if trusts(role, b) && c.roleRefuses(b) {
			end = max(end, began+sessionLength)
		}
	}
	return end
}

// SessionsLeft returns how long a binding may still work on a session that its role would not renew.
func (c *Checker) SessionsLeft() (left time.Duration) {
	if len(c.sessions) == 0 {
		return 0
	}
	for _, g := range c.groups {
		for _, b := range g.bindings {
			left = max(left, c.sessionEnd(b)-c.Kernel.Elapsed())
		}
	}
	return left
}

func (c *Checker) expiredSessions() (n int64) {
	for _, began := range c.sessions {
		if began+sessionLength <= c.Kernel.Elapsed() {
			n++
		}
	}
	return n
}
