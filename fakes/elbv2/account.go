package elbv2

import (
	"context"
	"fmt"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"golang.org/x/time/rate"

	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/sim"
)

// Sessions knows the access keys of assumed roles, as the fake of STS does.
type Sessions interface {
	// Session returns the account of a key's role, and when the key expires.
	Session(accessKey string) (account string, expires time.Time, known bool)
}

// A caller is the account that a request comes from.
type caller string

func (c caller) sees(g Group) bool { return g.Account == "" || g.Account == string(c) }

// owner returns a caller that sees a group.
func (f *Fake) owner(arn string) caller {
	g, _ := f.Group(arn)
	return caller(g.Account)
}

// accessKey returns the key that a call's options would sign it with, or "" if they leave that to the client.
func accessKey(ctx context.Context, options []func(*sdk.Options)) (string, error) {
	if len(options) == 0 {
		return "", nil
	}
	var o sdk.Options
	for _, apply := range options {
		apply(&o)
	}
	if o.Credentials == nil {
		return "", nil
	}
	credentials, err := o.Credentials.Retrieve(ctx)
	if err != nil {
		return "", fmt.Errorf("getting credentials: %w", err)
	}
	return credentials.AccessKeyID, nil
}

// authenticate returns the caller's account. A key that belongs to no session counts as the fake's own account.
func (f *Fake) authenticate(key string) (caller, error) {
	if f.Sessions == nil {
		return caller(f.Account), nil
	}
	switch account, expires, known := f.Sessions.Session(key); {
	case !known:
		return caller(f.Account), nil
	case f.kernel.Now().Before(expires):
		return caller(account), nil
	default:
		return "", newError("ExpiredToken", "The security token included in the request is expired")
	}
}

func (f *Fake) bucket(c caller, b Bucket) *rate.Limiter {
	if f.buckets[b][c] == nil {
		f.buckets[b][c] = awsfake.NewBucket(f.limits[b])
	}
	return f.buckets[b][c]
}

// A request is what every call has, whatever its input.
type request struct {
	name   string
	bucket Bucket
	// subject is the groups' names with commas between them, and then any targets.
	subject string
	options []func(*sdk.Options)
}

func call[Out any](ctx context.Context, f *Fake, r request, serve func(caller) (*Out, error)) (*Out, error) {
	key, err := accessKey(ctx, r.options)
	if err != nil {
		return nil, err
	}
	groups, _, _ := strings.Cut(r.subject, " ")
	op := sim.Op{API: api, Name: r.name, Write: r.bucket != DescribeBucket, Subject: r.subject, Resource: groups}
	return sim.Call(f.kernel, op, func() (*Out, error) {
		c, err := f.authenticate(key)
		if err != nil {
			return nil, err
		}
		if !awsfake.Take(f.kernel.Now(), f.bucket(c, AccountBucket), f.bucket(c, r.bucket)) {
			return nil, newError(api.ThrottleCode, "Rate exceeded")
		}
		return serve(c)
	})
}
