package ec2

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/time/rate"

	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/sim"
)

const codeInvalid = "InvalidParameterValue"

func refuse(code, format string, args ...any) error {
	return awsfake.Error(code, fmt.Sprintf(format, args...))
}

// WriteActions lists the actions that change something. Each has its own token bucket for rate limiting.
func WriteActions() []string {
	return []string{
		"AssignPrivateIpAddresses", "AssociateTrunkInterface", "AttachNetworkInterface", "AuthorizeSecurityGroupIngress", "CreateNetworkInterface",
		"CreateNetworkInterfacePermission", "DeleteNetworkInterface", "DetachNetworkInterface", "DisassociateTrunkInterface",
		"ModifyNetworkInterfaceAttribute", "RevokeSecurityGroupIngress", "UnassignPrivateIpAddresses", "UpdateSecurityGroupRuleDescriptionsIngress",
	}
}

// SetDescribeLimit sizes the bucket that each Describe action has. Requests
// with no ids, filters or paging draw on a second bucket of half the size.
func (f *Fake) SetDescribeLimit(limit sim.RateLimit) {
	f.describeLimit = limit
	f.buckets = map[string]*rate.Limiter{}
}

// DescribeLimit returns the size of the Describe actions' buckets.
func (f *Fake) DescribeLimit() sim.RateLimit { return f.describeLimit }

// SetWriteLimit sizes the bucket of one of [WriteActions].
func (f *Fake) SetWriteLimit(action string, limit sim.RateLimit) {
	f.limits[action] = limit
	delete(f.buckets, action)
}

// WriteLimit returns the size of the bucket of one of [WriteActions].
func (f *Fake) WriteLimit(action string) sim.RateLimit {
	if limit, set := f.limits[action]; set {
		return limit
	}
	switch action {
	case "CreateNetworkInterface", "DeleteNetworkInterface", "ModifyNetworkInterfaceAttribute", "AssignPrivateIpAddresses", "UnassignPrivateIpAddresses":
		return sim.RateLimit{Burst: 100, PerSecond: 5}
	default:
		return sim.RateLimit{Burst: 50, PerSecond: 5}
	}
}

// admit applies the rate limit and the DryRun flag, which come before any action.
func (f *Fake) admit(bucket string, limit sim.RateLimit, dryRun *bool) error {
	if f.buckets[bucket] == nil {
		f.buckets[bucket] = awsfake.NewBucket(limit)
	}
	if !awsfake.Take(f.kernel.Now(), f.buckets[bucket]) {
		return refuse(api.ThrottleCode, "Request limit exceeded.")
	}
	if aws.ToBool(dryRun) {
		return refuse("DryRunOperation", "Request would have succeeded, but DryRun flag is set.")
	}
	return nil
}

// A write is a request that changes something.
type write[In any] struct {
	in      *In
	subject *string // The id of the resource that the request is about.
	dryRun  *bool
	// modelled names the fields of in that may be set, DryRun aside.
	modelled []string
}

func (w write[In]) action() string { return strings.TrimSuffix(reflect.TypeFor[In]().Name(), "Input") }

// send serves a write, after the checks that all writes share.
func send[In, Out any](f *Fake, w write[In], serve func() (*Out, error)) (*Out, error) {
	action := w.action()
	id := aws.ToString(w.subject)
	return sim.Call(f.kernel, sim.Op{API: api, Name: action, Write: !aws.ToBool(w.dryRun), Subject: id, Resource: id}, func() (*Out, error) {
		if err := f.admit(action, f.WriteLimit(action), w.dryRun); err != nil {
			return nil, err
		}
		for field, value := range reflect.ValueOf(w.in).Elem().Fields() {
			if field.IsExported() && !value.IsZero() && field.Name != "DryRun" && !slices.Contains(w.modelled, field.Name) {
				return nil, awsfake.NotModelled(field.Name + " of " + action)
			}
		}
		if w.subject == nil {
			return nil, refuse("MissingParameter", "The request must name the resource that it is about")
		}
		return serve()
	})
}

// sendForInterface is [send] for a request whose subject is an interface, which must exist.
func sendForInterface[In, Out any](f *Fake, w write[In], serve func(Interface) (*Out, error)) (*Out, error) {
	return send(f, w, func() (*Out, error) {
		i, err := f.existing(w.subject)
		if err != nil {
			return nil, err
		}
		return serve(i)
	})
}

type token struct{ action, value string }

// A servedRequest is a request that succeeded, and its reply, both as JSON.
type servedRequest struct{ request, reply []byte }

// idempotently serves a request unless its token has been served, in which case it
// repeats that reply. Tokens never expire, and a refused request does not use up its token.
func idempotently[In, Out any](f *Fake, w write[In], clientToken *string, serve func() (*Out, error)) (*Out, error) {
	const maxToken = 64
	key := token{w.action(), aws.ToString(clientToken)}
	if key.value == "" {
		return nil, refuse("MissingParameter", "The request must contain the parameter ClientToken")
	} else if len(key.value) > maxToken {
		return nil, refuse(codeInvalid, "ClientToken may have up to %d characters", maxToken)
	}
	request, err := json.Marshal(w.in)
	if err != nil {
		return nil, err
	}
	if earlier, served := f.tokens[key]; served {
		if !slices.Equal(earlier.request, request) {
			return nil, refuse("IdempotentParameterMismatch", "The token %s was used with other parameters", key.value)
		}
		out := new(Out)
		return out, json.Unmarshal(earlier.reply, out)
	}
	out, err := serve()
	if err != nil {
		return nil, err
	}
	reply, err := json.Marshal(out)
	f.tokens[key] = servedRequest{request, reply}
	return out, err
}
