package compute

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/googleapis/gax-go/v2/apierror"
	"google.golang.org/api/googleapi"

	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/sim"
)

var api = &sim.API{
	Name:         string(port.API),
	Latency:      sim.Range{Min: 20 * time.Millisecond, Max: 200 * time.Millisecond},
	InternalCode: string(backendError),
	ThrottleCode: string(rateLimitExceeded),
	Code:         func(err error) string { return cloud.Code(port.Translate(err)) },
	Error:        func(code string) error { return reason(code).because("injected fault").reply() },
}

// A reason is why a request is refused, or an operation fails.
type reason string

const (
	invalid           reason = "invalid"
	notFound          reason = "notFound"
	alreadyExists     reason = "alreadyExists"
	inUse             reason = "resourceInUseByAnotherResource"
	forbidden         reason = "forbidden"
	rateLimitExceeded reason = "rateLimitExceeded"
	quotaExceeded     reason = "quotaExceeded"
	backendError      reason = "backendError"
	// notModelled is the fake's own reason, for what it does not support.
	notModelled reason = "notModelled"
)

// status returns the HTTP status. It also covers the reasons that only an injected fault gives, which may be a status such as "502".
func (r reason) status() int {
	switch r {
	case notFound, "RESOURCE_NOT_FOUND":
		return http.StatusNotFound
	case alreadyExists, "RESOURCE_ALREADY_EXISTS":
		return http.StatusConflict
	case forbidden, rateLimitExceeded, quotaExceeded, "userRateLimitExceeded", "accessNotConfigured", "insufficientPermissions", "QUOTA_EXCEEDED", "RATE_LIMIT_EXCEEDED":
		return http.StatusForbidden
	case backendError:
		return http.StatusServiceUnavailable
	case "internalError", "INTERNAL_ERROR":
		return http.StatusInternalServerError
	case "authError":
		return http.StatusUnauthorized
	case "conditionNotMet":
		return http.StatusPreconditionFailed
	}
	if status, err := strconv.Atoi(string(r)); err == nil && status >= 400 && status <= 599 {
		return status
	}
	return http.StatusBadRequest
}

// code returns the error code that a failed operation shows for the reason.
func (r reason) code() string {
	switch r {
	case notFound:
		return "RESOURCE_NOT_FOUND"
	case alreadyExists:
		return "RESOURCE_ALREADY_EXISTS"
	case inUse:
		return "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE"
	case quotaExceeded:
		return "QUOTA_EXCEEDED"
	case invalid:
		return "INVALID_FIELD_VALUE"
	default:
		return "INTERNAL_ERROR"
	}
}

// A refusal is the error with which a request or an operation fails. Nil means success.
type refusal struct {
	reason  reason
	message string
}

func (r reason) because(format string, args ...any) *refusal {
	return &refusal{reason: r, message: fmt.Sprintf(format, args...)}
}

func badField(field string, value any, rule string) *refusal {
	return invalid.because("Invalid value for field '%s': '%v'. %s", field, value, rule)
}

func missing(path string) *refusal { return notFound.because("The resource '%s' was not found", path) }

// reply returns the refusal as the SDK's client would return it.
func (r *refusal) reply() error {
	if r.reason == notModelled {
		return fmt.Errorf("the fake does not model %s: %w", r.message, errors.ErrUnsupported)
	}
	wrapped, _ := apierror.FromError(&googleapi.Error{ // It takes every googleapi.Error.
		Code: r.reason.status(), Message: r.message, Errors: []googleapi.ErrorItem{{Reason: string(r.reason), Message: r.message}},
	})
	return wrapped
}
