package targetgroup

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	elbsdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	stssdk "github.com/aws/aws-sdk-go-v2/service/sts"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/sts"
	"github.com/towtank/towtank/engine/internal/registration"
)

const (
	// renewal is how long before its expiry a session is given up.
	renewal        = 30 * time.Second
	maxSessionName = 64
)

var notInSessionName = regexp.MustCompile(`[^\w+=,.@-]`)

// A role is the way to a group in another account. The zero value is the controller's own identity.
type role struct{ arn, externalID string }

func roleOf(spec *bindingSpec) role {
	if spec.IAMRoleARNToAssume == "" {
		return role{}
	}
	return role{spec.IAMRoleARNToAssume, spec.AssumeRoleExternalID}
}

func (r role) set() bool { return r.arn != "" }

// roles holds the sessions of roles, and the request budgets of their accounts. It is safe for several workers.
type roles struct {
	clock       engine.Clock
	sts         sts.Port
	home        *cloud.Account
	sessionName string
	sessions    *cache.LRUExpireCache

	mu       sync.Mutex
	accounts map[string]*cloud.Account
}

func newRoles(env engine.Env, aws registration.Cloud, opts Options) *roles {
	name := "AWS-LBC-" + notInSessionName.ReplaceAllString(opts.ClusterName, "-")
	return &roles{
		clock: env.Clock, sts: aws.STS, home: aws.Account, sessionName: name[:min(len(name), maxSessionName)],
		sessions: cache.NewLRUExpireCacheWithClock(directorySize, env.Clock),
		accounts: map[string]*cloud.Account{"": aws.Account, opts.AccountID: aws.Account},
	}
}

// unsupported refuses a binding whose group cannot be reached.
func (r *roles) unsupported(b *binding) error {
	if r.sts != nil || !roleOf(&b.Spec).set() {
		return nil
	}
	return engine.Stalled(reasonUnsupported, errors.New(
		"this controller was built without an STS client, and leaves the group of spec.iamRoleArnToAssume as it is; give it one"))
}

// account returns the budget that a role's requests draw on.
func (r *roles) account(as role) *cloud.Account {
	if !as.set() {
		return r.home
	}
	parsed, _ := arn.Parse(as.arn) // STS will say what is wrong with it.
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.accounts[parsed.AccountID] == nil {
		r.accounts[parsed.AccountID] = r.home.Another()
	}
	return r.accounts[parsed.AccountID]
}

func (r *roles) session(ctx context.Context, as role) (aws.Credentials, error) {
	if known, ok := r.sessions.Get(as); ok {
		return known.(aws.Credentials), nil
	}
	in := &stssdk.AssumeRoleInput{RoleArn: &as.arn, RoleSessionName: &r.sessionName}
	if as.externalID != "" {
		in.ExternalId = &as.externalID
	}
	out, err := cloud.Call(ctx, r.home, sts.AssumeRole, r.sts.AssumeRole, in)
	if err == nil && (out.Credentials == nil || out.Credentials.Expiration == nil) {
		err = errors.New("the reply has no credentials")
	}
	if err != nil {
		// Only the text goes on: STS's ValidationError must not pass for ELBv2's, which says that a group is no more.
		return aws.Credentials{}, engine.Failed(reasonRoleNotAssumed, fmt.Errorf(
			"cannot assume role %s; check its trust policy, spec.assumeRoleExternalId, and that the controller may call sts:AssumeRole: %s", as.arn, err.Error()))
	}
	session := aws.Credentials{
		AccessKeyID: aws.ToString(out.Credentials.AccessKeyId), SecretAccessKey: aws.ToString(out.Credentials.SecretAccessKey),
		SessionToken: aws.ToString(out.Credentials.SessionToken),
	}
	r.sessions.Add(as, session, out.Credentials.Expiration.Sub(r.clock.Now())-renewal)
	return session, nil
}

// callAs is [cloud.Call] for ELBv2, in a role's name and within its account's budget.
func callAs[In, Out any](ctx context.Context, r *roles, as role, op cloud.Operation,
	method func(context.Context, In, ...func(*elbsdk.Options)) (Out, error), in In, changes ...cloud.Change,
) (out Out, err error) {
	if !as.set() {
		return cloud.Call(ctx, r.home, op, method, in, changes...)
	}
	session, err := r.session(ctx, as)
	if err != nil {
		return out, err
	}
	sign := func(o *elbsdk.Options) {
		o.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return session, nil })
	}
	out, err = cloud.Call(ctx, r.account(as), op, func(ctx context.Context, in In, _ ...func(*elbsdk.Options)) (Out, error) {
		return method(ctx, in, sign)
	}, in, changes...)
	switch cloud.Code(err) {
	case "ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "AccessDenied": // The last is what a revoked session gets.
		r.sessions.Remove(as)
	}
	return out, err
}
