// Package sts models the Security Token Service, behind the SDK's own method
// signatures.
//
// Every caller is the same user, and may assume any role unless [Fake.PutRole] says
// otherwise. The credentials are made up. Other fakes learn from [Fake.Session]
// whose they are, and nothing checks their secret.
package sts

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"
	"k8s.io/utils/ptr"

	port "github.com/towtank/towtank/engine/cloud/sts"
	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/sim"
)

var (
	api         = awsfake.NewAPI(port.API, "InternalFailure", "Throttling", awsfake.Error)
	sessionName = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)
)

// A session's length, in seconds.
const minSession, defaultSession, maxSession = 900, 3600, 43200

// A Fake is STS as one account's user sees it.
type Fake struct {
	kernel   *sim.Kernel
	account  string
	roles    map[string]Role    // By ARN.
	sessions map[string]session // By access key.
	revision int64
}

var _ port.Port = (*Fake)(nil)

// New returns the service for a user of that account.
func New(k *sim.Kernel, account string) *Fake {
	return &Fake{kernel: k, account: account, roles: map[string]Role{}, sessions: map[string]session{}}
}

func (f *Fake) user() string { return "arn:aws:iam::" + f.account + ":user/towtank" }

// GetCallerIdentity names the account's one user.
func (f *Fake) GetCallerIdentity(context.Context, *sdk.GetCallerIdentityInput, ...func(*sdk.Options)) (*sdk.GetCallerIdentityOutput, error) {
	return sim.Call(f.kernel, sim.Op{API: api, Name: "GetCallerIdentity"}, func() (*sdk.GetCallerIdentityOutput, error) {
		return &sdk.GetCallerIdentityOutput{Account: new(f.account), UserId: new("towtank"), Arn: new(f.user())}, nil
	})
}

// AssumeRole starts a session of a role that trusts the request.
func (f *Fake) AssumeRole(_ context.Context, in *sdk.AssumeRoleInput, _ ...func(*sdk.Options)) (*sdk.AssumeRoleOutput, error) {
	op := sim.Op{API: api, Name: "AssumeRole", Subject: aws.ToString(in.RoleArn), Resource: aws.ToString(in.RoleArn)}
	return sim.Call(f.kernel, op, func() (*sdk.AssumeRoleOutput, error) {
		if in.ExternalId != nil {
			if err := checkExternalID(*in.ExternalId); err != nil {
				return nil, err
			}
		}
		return f.assume(aws.ToString(in.RoleArn), aws.ToString(in.RoleSessionName), aws.ToString(in.ExternalId), in.DurationSeconds)
	})
}

// AssumeRoleWithWebIdentity starts a session for any token, unless the role is denied or needs an external id.
func (f *Fake) AssumeRoleWithWebIdentity(_ context.Context, in *sdk.AssumeRoleWithWebIdentityInput, _ ...func(*sdk.Options)) (*sdk.AssumeRoleWithWebIdentityOutput, error) {
	op := sim.Op{API: api, Name: "AssumeRoleWithWebIdentity", Subject: aws.ToString(in.RoleArn), Resource: aws.ToString(in.RoleArn)}
	return sim.Call(f.kernel, op, func() (*sdk.AssumeRoleWithWebIdentityOutput, error) {
		if len(aws.ToString(in.WebIdentityToken)) < 4 {
			return nil, awsfake.Error("ValidationError", "WebIdentityToken must have at least 4 characters")
		}
		out, err := f.assume(aws.ToString(in.RoleArn), aws.ToString(in.RoleSessionName), "", in.DurationSeconds)
		if err != nil {
			return nil, err
		}
		return &sdk.AssumeRoleWithWebIdentityOutput{Credentials: out.Credentials, AssumedRoleUser: out.AssumedRoleUser}, nil
	})
}

func (f *Fake) assume(roleARN, name, externalID string, duration *int32) (*sdk.AssumeRoleOutput, error) {
	role, err := parseRole(roleARN)
	seconds := ptr.Deref(duration, defaultSession)
	switch {
	case err != nil:
		return nil, err
	case !sessionName.MatchString(name):
		return nil, awsfake.Error("ValidationError", "RoleSessionName must match "+sessionName.String())
	case seconds < minSession || seconds > maxSession:
		return nil, awsfake.Error("ValidationError", fmt.Sprintf("DurationSeconds must be from %d to %d", minSession, maxSession))
	case !f.roles[roleARN].trusts(externalID):
		return nil, awsfake.Error("AccessDenied", fmt.Sprintf("User: %s is not authorized to perform: sts:AssumeRole on resource: %s", f.user(), roleARN))
	}
	key := fmt.Sprintf("FAKE%016X", f.kernel.Rand().Uint64())
	expires := f.kernel.Now().Add(time.Duration(seconds) * time.Second).Truncate(time.Second)
	f.sessions[key] = session{role.AccountID, expires}
	return &sdk.AssumeRoleOutput{
		Credentials: &types.Credentials{
			AccessKeyId: &key, SecretAccessKey: new("made-up"), SessionToken: new("made-up"), Expiration: &expires,
		},
		AssumedRoleUser: &types.AssumedRoleUser{
			Arn:           new(fmt.Sprintf("arn:%s:sts::%s:assumed-role/%s/%s", role.Partition, role.AccountID, path.Base(role.Resource), name)),
			AssumedRoleId: new(key + ":" + name),
		},
	}, nil
}
