package lattice

import (
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"github.com/aws/smithy-go"

	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/fakes/internal/awsfake"
)

var (
	api            = awsfake.NewAPI(port.API, "InternalServerException", "ThrottlingException", newError)
	taggingAPI     = awsfake.NewAPI(port.TaggingAPI, "InternalServiceException", "ThrottledException", awsfake.Error)
	certificateAPI = awsfake.NewAPI(port.CertificateAPI, "InternalFailure", "ThrottlingException", awsfake.Error)
)

// newError returns the SDK's own type for a code, if it has one.
func newError(code, message string) error {
	switch code {
	case "ValidationException":
		return &types.ValidationException{Message: &message, Reason: types.ValidationExceptionReasonFieldValidationFailed}
	case "ServiceQuotaExceededException":
		return &types.ServiceQuotaExceededException{Message: &message}
	case "AccessDeniedException":
		return &types.AccessDeniedException{Message: &message}
	case "ResourceNotFoundException":
		return &types.ResourceNotFoundException{Message: &message}
	case "ConflictException":
		return &types.ConflictException{Message: &message}
	case "ThrottlingException":
		return &types.ThrottlingException{Message: &message}
	case "InternalServerException":
		return &types.InternalServerException{Message: &message}
	default:
		return awsfake.Error(code, message)
	}
}

// messageOf returns the message of an API error, without its code.
func messageOf(err error) *string {
	api, _ := errors.AsType[smithy.APIError](err)
	return new(api.ErrorMessage())
}

func invalid(format string, args ...any) error {
	return newError("ValidationException", fmt.Sprintf(format, args...))
}

func conflict(format string, args ...any) error {
	return newError("ConflictException", fmt.Sprintf(format, args...))
}

func notFound(kind, identifier string) error {
	return newError("ResourceNotFoundException", fmt.Sprintf("There is no %s %s", kind, identifier))
}

func overQuota(what string, quota int) error {
	return newError("ServiceQuotaExceededException", fmt.Sprintf("No more than %[2]d of type %[1]s are allowed here", what, quota))
}

// An enum is one of the SDK's string enum types.
type enum[T any] interface {
	~string
	Values() []T
}

func oneOf[T enum[T]](what string, value T) error {
	if !slices.Contains(value.Values(), value) {
		return invalid("%s must be one of %v", what, value.Values())
	}
	return nil
}

// within checks a number that may be unset.
func within(what string, value *int32, low, high int32) error {
	if value != nil && (*value < low || *value > high) {
		return invalid("%s must be from %d to %d; this is %d", what, low, high, *value)
	}
	return nil
}
