package cloud

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// A Class says what a failed request means for the next step.
type Class int

// The classes of outcome.
const (
	// Succeeded is the class of a nil error.
	Succeeded Class = iota
	// Throttled requests were not served, and may be sent again.
	Throttled
	// Transient failures are server-side errors, and a retry may succeed.
	Transient
	// Unanswered requests may or may not have been served.
	Unanswered
	// Refused requests fail again until something changes.
	Refused
)

// apiError is the part of smithy.APIError that matters here.
type apiError interface {
	error
	ErrorCode() string
	ErrorMessage() string
}

type httpError interface {
	error
	HTTPStatusCode() int
}

// Code returns the service's error code, or "" if the service did not answer.
func Code(err error) string {
	if api, ok := errors.AsType[apiError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Classify returns the class of a request's outcome.
func Classify(err error) Class {
	if err == nil {
		return Succeeded
	}
	switch Code(err) {
	case "":
		return Unanswered
	case "Throttling", "ThrottlingException", "RequestLimitExceeded", "TooManyRequestsException", "ThrottledException",
		"rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED":
		return Throttled
	case "InternalError", "InternalFailure", "InternalServerException", "InternalServiceException", "ServiceUnavailable", "Unavailable", "HealthUnavailable":
		return Transient
	}
	switch reply, ok := errors.AsType[httpError](err); {
	case ok && reply.HTTPStatusCode() == http.StatusTooManyRequests:
		return Throttled
	case ok && reply.HTTPStatusCode() >= http.StatusInternalServerError:
		return Transient
	default:
		return Refused
	}
}

// An Error is a failed request. Its text leaves out the request id, so that a
// status that quotes it stays the same from one retry to the next.
type Error struct {
	Operation Operation
	Err       error
}

func (e *Error) Error() string {
	if api, ok := errors.AsType[apiError](e.Err); ok {
		return fmt.Sprintf("%s: %s: %s", e.Operation, api.ErrorCode(), api.ErrorMessage())
	}
	if transport, ok := errors.AsType[*url.Error](e.Err); ok {
		return fmt.Sprintf("%s: no reply: %v", e.Operation, transport)
	}
	return fmt.Sprintf("%s: %v", e.Operation, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }
