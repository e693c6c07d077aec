// Package sts models the Security Token Service, behind the SDK's own method
// signatures.
//
// Every caller is the same user, and may assume every role. The credentials that
// it hands out are made up, and no fake checks them.
package sts

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	sdk "github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/sim"
)

var (
	api         = awsfake.NewAPI("sts", "InternalFailure", "Throttling", awsfake.Error)
	sessionName = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)
)

// A session's length, in seconds.
const minSession, defaultSession, maxSession = 900, 3600, 43200

// A Fake is STS as one account's user sees it.
type Fake struct {
	kernel  *sim.Kernel
	account string
}

// New returns the service for a user of that account.
func New(k *sim.Kernel, account string) *Fake { return &Fake{kernel: k, account: account} }

// GetCallerIdentity names the account's one user.
func (f *Fake) GetCallerIdentity(context.Context, *sdk.GetCallerIdentityInput, ...func(*sdk.Options)) (*sdk.GetCallerIdentityOutput, error) {
	return sim.Call(f.kernel, sim.Op{API: api, Name: "GetCallerIdentity"}, func() (*sdk.GetCallerIdentityOutput, error) {
		return &sdk.GetCallerIdentityOutput{Account: new(f.account), UserId: new("towtank"), Arn: new("arn:aws:iam::" + f.account + ":user/towtank")}, nil
	})
}

// AssumeRole starts a session of any role.
func (f *Fake) AssumeRole(_ context.Context, in *sdk.AssumeRoleInput, _ ...func(*sdk.Options)) (*sdk.AssumeRoleOutput, error) {
	return sim.Call(f.kernel, sim.Op{API: api, Name: "AssumeRole", Subject: aws.ToString(in.RoleArn)}, func() (*sdk.AssumeRoleOutput, error) {
		return f.assume(aws.ToString(in.RoleArn), aws.ToString(in.RoleSessionName), in.DurationSeconds)
	})
}

// AssumeRoleWithWebIdentity starts a session of any role, for any token.
func (f *Fake) AssumeRoleWithWebIdentity(_ context.Context, in *sdk.AssumeRoleWithWebIdentityInput, _ ...func(*sdk.Options)) (*sdk.AssumeRoleWithWebIdentityOutput, error) {
	op := sim.Op{API: api, Name: "AssumeRoleWithWebIdentity", Subject: aws.ToString(in.RoleArn)}
	return sim.Call(f.kernel, op, func() (*sdk.AssumeRoleWithWebIdentityOutput, error) {
		if len(aws.ToString(in.WebIdentityToken)) < 4 {
			return nil, awsfake.Error("ValidationError", "WebIdentityToken must have at least 4 characters")
		}
		session, err := f.assume(aws.ToString(in.RoleArn), aws.ToString(in.RoleSessionName), in.DurationSeconds)
		if err != nil {
			return nil, err
		}
		return &sdk.AssumeRoleWithWebIdentityOutput{Credentials: session.Credentials, AssumedRoleUser: session.AssumedRoleUser}, nil
	})
}

func (f *Fake) assume(roleARN, session string, duration *int32) (*sdk.AssumeRoleOutput, error) {
	role, err := arn.Parse(roleARN)
	seconds := ptr.Deref(duration, defaultSession)
	switch {
	case err != nil || role.Service != "iam" || !strings.HasPrefix(role.Resource, "role/"):
		return nil, awsfake.Error("ValidationError", fmt.Sprintf("'%s' is not the ARN of a role", roleARN))
	case !sessionName.MatchString(session):
		return nil, awsfake.Error("ValidationError", "RoleSessionName must match "+sessionName.String())
	case seconds < minSession || seconds > maxSession:
		return nil, awsfake.Error("ValidationError", fmt.Sprintf("DurationSeconds must be from %d to %d", minSession, maxSession))
	}
	key := fmt.Sprintf("FAKE%016X", f.kernel.Rand().Uint64())
	return &sdk.AssumeRoleOutput{
		Credentials: &types.Credentials{
			AccessKeyId: &key, SecretAccessKey: new("made-up"), SessionToken: new("made-up"),
			Expiration: new(f.kernel.Now().Add(time.Duration(seconds) * time.Second).Truncate(time.Second)),
		},
		AssumedRoleUser: &types.AssumedRoleUser{
			Arn:           new(fmt.Sprintf("arn:%s:sts::%s:assumed-role/%s/%s", role.Partition, role.AccountID, path.Base(role.Resource), session)),
			AssumedRoleId: new(key + ":" + session),
		},
	}, nil
}
