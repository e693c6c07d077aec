// Package api has Lattice's resources as plain values, and the calls that read them. It keeps no state.
package api

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"reflect"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"github.com/aws/smithy-go"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/registration"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// Lattice's error codes.
const (
	CodeConflict     = "ConflictException"
	CodeNotFound     = "ResourceNotFoundException"
	CodeAccessDenied = "AccessDeniedException"
	CodeValidation   = "ValidationException"
	CodeQuota        = "ServiceQuotaExceededException"
)

// PageSize is the most items that Lattice lists at once.
const PageSize int32 = 100

// IsNotFound reports whether Lattice has said that a resource does not exist.
func IsNotFound(err error) bool { return cloud.Code(err) == CodeNotFound }

// IsOutdated reports whether an error only says that Lattice has changed since it was read, or is still changing.
func IsOutdated(err error) bool { return cloud.Code(err) == CodeConflict || IsNotFound(err) }

// Remedy returns advice to add to an error's message, or "".
func Remedy(err error) string {
	switch cloud.Code(err) {
	case CodeQuota:
		return "; have the quota raised, or ask for less"
	case CodeAccessDenied:
		return "; grant what deploy/iam/lattice.json lists"
	default:
		return ""
	}
}

// ItemError returns the error for one item that failed in a batch call which itself succeeded.
func ItemError(op cloud.Operation, code, message *string) error {
	return &cloud.Error{Operation: op, Err: &smithy.GenericAPIError{Code: cmp.Or(aws.ToString(code), "Unsuccessful"), Message: aws.ToString(message)}}
}

// A Client calls Lattice in the controller's account.
type Client struct {
	registration.Cloud
	Env  engine.Env
	Opts model.Options
}

// NewToken returns an idempotency token for one creation. Each token is new: unique names and priorities are what keep a repeated
// creation from making a second resource. A reused token could outlive its resource, and bring back the old reply.
func (c *Client) NewToken() *string {
	return new(fmt.Sprintf("%016x%016x", c.Env.Rand.Int64N(1<<62), c.Env.Rand.Int64N(1<<62)))
}

// Parallel runs reads side by side, and returns the first of their errors.
func (c *Client) Parallel(ctx context.Context, reads ...func(context.Context) error) error {
	err := c.Env.Parallel(ctx, reads...)
	if joined, several := err.(interface{ Unwrap() []error }); several {
		return joined.Unwrap()[0]
	}
	return err
}

// ListAll returns the items of all pages. The SDK's list calls share no interface, but each has
// a field NextToken in its input and its output, and one field in its output that is a slice of the items.
func ListAll[Item, In, Out, Option any](ctx context.Context, c *Client, op cloud.Operation, list func(context.Context, *In, ...Option) (*Out, error), in In) (all []Item, err error) {
	for {
		out, err := cloud.Call(ctx, c.Account, op, list, new(in))
		if err != nil {
			return nil, err
		}
		page := reflect.ValueOf(out).Elem()
		for field, value := range page.Fields() {
			if field.Type == reflect.TypeFor[[]Item]() {
				all = append(all, value.Interface().([]Item)...)
			}
		}
		token := page.FieldByName("NextToken")
		if aws.ToString(token.Interface().(*string)) == "" {
			return all, nil
		}
		reflect.ValueOf(&in).Elem().FieldByName("NextToken").Set(token)
	}
}

// Tags reads a resource's tags. A resource of another account does not show them, and counts as having none.
func (c *Client) Tags(ctx context.Context, arn string) (model.Tags, error) {
	out, err := cloud.Call(ctx, c.Account, port.ListTagsForResource, c.Lattice.ListTagsForResource, &sdk.ListTagsForResourceInput{ResourceArn: &arn})
	tags := model.Tags{}
	switch {
	case err == nil:
		maps.Copy(tags, out.Tags)
	case cloud.Code(err) != CodeAccessDenied || c.Opts.InAccount(arn):
		return nil, err
	}
	return tags, nil
}

// The reasons of a pod's readiness gate.
const (
	GateHealthy   = "Healthy"
	GateUnchecked = "HealthCheckUnavailable"
	GateInitial   = "Initial"
	GateUnhealthy = "Unhealthy"
	GateUnused    = "Unused"
	GateNoTarget  = "TargetNotFound"
)

// HealthOf translates the status of a target.
func HealthOf(status types.TargetStatus) membership.Health {
	switch status {
	case types.TargetStatusHealthy:
		return membership.Health{State: membership.Healthy, Reason: GateHealthy}
	case types.TargetStatusUnavailable:
		return membership.Health{State: membership.Unchecked, Reason: GateUnchecked}
	case types.TargetStatusUnused:
		return membership.Health{State: membership.Idle, Reason: GateUnused, Message: "No Lattice service uses the target group"}
	case types.TargetStatusDraining:
		return membership.Health{State: membership.Draining}
	case types.TargetStatusUnhealthy:
		return membership.Health{State: membership.Checking, Reason: GateUnhealthy, Message: "The target fails its health check"}
	default:
		return membership.Health{State: membership.Checking, Reason: GateInitial, Message: "The target has yet to be checked", FirstCheckPending: true}
	}
}

// Targets reads the targets of the group with that id.
func (c *Client) Targets(ctx context.Context, group string) (map[membership.Member]membership.Health, error) {
	all, err := ListAll[types.TargetSummary](ctx, c, port.ListTargets, c.Lattice.ListTargets, sdk.ListTargetsInput{TargetGroupIdentifier: &group, MaxResults: new(PageSize)})
	targets := make(map[membership.Member]membership.Health, len(all))
	for _, t := range all {
		m := membership.Member{ID: aws.ToString(t.Id), Port: aws.ToInt32(t.Port)}
		if ip, err := netip.ParseAddr(m.ID); err == nil {
			m.ID = ip.String() // An IPv6 address has many spellings.
		}
		targets[m] = HealthOf(t.Status)
	}
	return targets, err
}
