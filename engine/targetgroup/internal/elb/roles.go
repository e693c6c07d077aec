package elb

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	stssdk "github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/sts"
)

// ReasonRoleNotAssumed is the reason of the [engine.Problem] for a failed AssumeRole.
const ReasonRoleNotAssumed = "RoleNotAssumed"

const (
	// renewBefore is how long before its expiry a session is replaced.
	renewBefore          = 30 * time.Second
	maxSessionNameLength = 64
)

var invalidInSessionName = regexp.MustCompile(`[^\w+=,.@-]`)

func sessionName(cluster string) string {
	name := "AWS-LBC-" + invalidInSessionName.ReplaceAllString(cluster, "-")
	return name[:min(len(name), maxSessionNameLength)]
}

// A Role is the IAM role for a target group in another account. The zero value is the controller's own identity.
type Role struct{ arn, externalID string }

// RoleOf returns a binding's role.
func RoleOf(spec *v1beta1.TargetGroupBindingSpec) Role {
	if spec.IAMRoleARNToAssume == "" {
		return Role{}
	}
	return Role{spec.IAMRoleARNToAssume, spec.AssumeRoleExternalID}
}

func (r Role) isSet() bool { return r.arn != "" }

// Account returns the request budget (the client-side rate limiter) of a role's account.
func (c *Client) Account(role Role) *cloud.Account {
	if !role.isSet() {
		return c.aws.Account
	}
	parsed, _ := arn.Parse(role.arn) // STS will say what is wrong with it.
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.accounts[parsed.AccountID] == nil {
		c.accounts[parsed.AccountID] = c.aws.Account.Another()
	}
	return c.accounts[parsed.AccountID]
}

func (c *Client) session(ctx context.Context, role Role) (aws.Credentials, error) {
	if cached, ok := c.sessions.Get(role); ok {
		return cached.(aws.Credentials), nil
	}
	in := &stssdk.AssumeRoleInput{RoleArn: &role.arn, RoleSessionName: &c.sessionName}
	if role.externalID != "" {
		in.ExternalId = &role.externalID
	}
	out, err := cloud.Call(ctx, c.aws.Account, sts.AssumeRole, c.aws.STS.AssumeRole, in)
	if err == nil && (out.Credentials == nil || out.Credentials.Expiration == nil) {
		err = errors.New("the reply has no credentials")
	}
	if err != nil {
		// The error is not wrapped: STS's ValidationError must not be taken for ELBv2's, which can mean that a group is gone.
		return aws.Credentials{}, engine.Failed(ReasonRoleNotAssumed, fmt.Errorf(
			"cannot assume role %s; check its trust policy, spec.assumeRoleExternalId, and that the controller may call sts:AssumeRole: %s", role.arn, err.Error()))
	}
	session := aws.Credentials{
		AccessKeyID: aws.ToString(out.Credentials.AccessKeyId), SecretAccessKey: aws.ToString(out.Credentials.SecretAccessKey),
		SessionToken: aws.ToString(out.Credentials.SessionToken),
	}
	c.sessions.Add(role, session, out.Credentials.Expiration.Sub(c.env.Clock.Now())-renewBefore)
	return session, nil
}

// callAs is [cloud.Call] for ELBv2, with a role's credentials and within its account's budget.
func callAs[In, Out any](ctx context.Context, c *Client, role Role, op cloud.Operation,
	method func(context.Context, In, ...func(*sdk.Options)) (Out, error), in In, changes ...cloud.Change,
) (out Out, err error) {
	if !role.isSet() {
		return cloud.Call(ctx, c.aws.Account, op, method, in, changes...)
	}
	session, err := c.session(ctx, role)
	if err != nil {
		return out, err
	}
	sign := func(o *sdk.Options) {
		o.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return session, nil })
	}
	out, err = cloud.Call(ctx, c.Account(role), op, func(ctx context.Context, in In, _ ...func(*sdk.Options)) (Out, error) {
		return method(ctx, in, sign)
	}, in, changes...)
	switch cloud.Code(err) {
	case "ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "AccessDenied": // The last is what a revoked session gets.
		c.sessions.Remove(role)
	}
	return out, err
}
