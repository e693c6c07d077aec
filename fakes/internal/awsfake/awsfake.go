// Package awsfake holds what the fakes of AWS services have in common.
package awsfake

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/smithy-go"
	"golang.org/x/time/rate"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/fakes/sim"
)

// The account and the region that a fake is in, unless it is told otherwise.
const (
	Account = "111122223333"
	Region  = "us-west-2"
)

// NewAPI describes an AWS service to the simulator. newError builds the service's
// error for a code and a message.
func NewAPI(name cloud.API, internalCode, throttleCode string, newError func(code, message string) error) *sim.API {
	return &sim.API{
		Name:         string(name),
		Latency:      sim.Range{Min: 20 * time.Millisecond, Max: 200 * time.Millisecond},
		InternalCode: internalCode,
		ThrottleCode: throttleCode,
		Code:         cloud.Code,
		Error:        func(code string) error { return newError(code, "injected fault") },
	}
}

// Error is what the SDK returns for a code that has no type of its own.
func Error(code, message string) error {
	return &smithy.GenericAPIError{Code: code, Message: message, Fault: smithy.FaultClient}
}

// NotModelled refuses a request that the fake cannot answer truthfully.
func NotModelled(what string) error {
	return fmt.Errorf("the fake does not model %s: %w", what, errors.ErrUnsupported)
}

// NewBucket returns a full token bucket.
func NewBucket(limit sim.RateLimit) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(limit.PerSecond), limit.Burst)
}

// Take takes a token from every bucket, or from none.
func Take(now time.Time, buckets ...*rate.Limiter) bool {
	for _, b := range buckets {
		if b.TokensAt(now) < 1 {
			return false
		}
	}
	for _, b := range buckets {
		b.AllowN(now, 1)
	}
	return true
}

const tokenPrefix = "page-"

// Page returns up to size items from the position in a page token, and the next token if
// more remain. ok is false for a token that it did not issue.
func Page[T any](items []T, token *string, size int) (page []T, next *string, ok bool) {
	start := 0
	if token != nil {
		number, ours := strings.CutPrefix(*token, tokenPrefix)
		n, err := strconv.Atoi(number)
		if !ours || err != nil || n < 0 {
			return nil, nil, false
		}
		start = min(n, len(items))
	}
	end := min(start+size, len(items))
	if end < len(items) {
		next = new(tokenPrefix + strconv.Itoa(end))
	}
	return items[start:end], next, true
}
