package compute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"

	"github.com/towtank/towtank/engine/cloud"
)

// An Error is the service's refusal of a request, or the end of an operation
// that failed, in the terms that [cloud.Classify] reads.
type Error struct {
	Status int
	// Reason is such as "notFound" or, from an operation, "RESOURCE_NOT_FOUND".
	Reason, Message string
}

func (e *Error) Error() string { return e.ErrorCode() + ": " + e.Message }

// ErrorCode returns the reason or, if the service gave none, the status.
func (e *Error) ErrorCode() string { return cmp.Or(e.Reason, fmt.Sprint(e.Status)) }

// ErrorMessage returns the service's own words.
func (e *Error) ErrorMessage() string { return e.Message }

// HTTPStatusCode returns the status.
func (e *Error) HTTPStatusCode() int { return e.Status }

// Status returns the HTTP status of an [Error], or 0.
func Status(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

// InUse reports whether a deletion failed because something refers to the resource.
func InUse(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Reason == "resourceInUseByAnotherResource" || e.Reason == "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE" ||
		strings.Contains(e.Message, "is already being used by"))
}

// Call is [cloud.Call] for a method of [Port]. A refusal wraps an [*Error].
func Call[In, Out any](ctx context.Context, a *cloud.Account, op cloud.Operation,
	method func(context.Context, In, ...gax.CallOption) (Out, error), in In, changes ...cloud.Change,
) (Out, error) {
	return cloud.Call(ctx, a, op, func(ctx context.Context, in In, _ ...gax.CallOption) (Out, error) {
		out, err := method(ctx, in)
		return out, Translate(err)
	}, in, changes...)
}

// Translate turns the SDK's error into an [*Error]. It returns any other error as it is.
func Translate(err error) error {
	reply, answered := errors.AsType[*googleapi.Error](err)
	if !answered {
		return err
	}
	e := &Error{Status: reply.Code, Message: cmp.Or(reply.Message, http.StatusText(reply.Code))}
	if len(reply.Errors) > 0 {
		e.Reason = reply.Errors[0].Reason
	}
	return e
}

// Failure returns the [*Error] with which an operation ended, or nil.
func Failure(op *computepb.Operation) error {
	status := int(op.GetHttpErrorStatusCode())
	details := op.GetError().GetErrors()
	switch {
	case len(details) > 0:
		return &Error{Status: status, Reason: details[0].GetCode(), Message: details[0].GetMessage()}
	case status >= http.StatusMultipleChoices:
		return &Error{Status: status, Message: op.GetHttpErrorMessage()}
	default:
		return nil
	}
}
