package lattice

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/sim"
)

func actionOf[In any]() string { return strings.TrimSuffix(reflect.TypeFor[In]().Name(), "Input") }

// callAPI makes a simulated, rate-limited request. serve gets its own copy of the input, which it may keep.
func callAPI[In, Out any](f *Fake, service *sim.API, in *In, subject *string, serve func(*In) (*Out, error)) (*Out, error) {
	action, own := actionOf[In](), as[In](in)
	op := sim.Op{API: service, Name: action, Write: cloud.Operation(":" + action).Writes(), Resource: f.resourceOf(in, subject)}
	if subject != nil {
		op.Subject = path.Base(*subject)
	}
	return sim.Call(f.kernel, op, func() (*Out, error) {
		if f.buckets[action] == nil {
			f.buckets[action] = awsfake.NewBucket(f.limit)
		}
		if !awsfake.Take(f.kernel.Now(), f.buckets[action]) {
			return nil, service.Error(service.ThrottleCode)
		}
		out, err := serve(own)
		if err != nil {
			return nil, err
		}
		return out, nil
	})
}

func call[In, Out any](f *Fake, in *In, subject *string, serve func(*In) (*Out, error)) (*Out, error) {
	return callAPI(f, api, in, subject, serve)
}

type token struct{ action, value string }

// A servedCreate is a create request that succeeded, and its reply.
type servedCreate struct{ request, reply reflect.Value }

// create serves a request unless its token has been served, and then repeats that
// reply. The SDK's client supplies a token by itself. Tokens never expire.
func create[In, Out any](f *Fake, in *In, subject, clientToken *string, serve func(*In) (*Out, error)) (*Out, error) {
	key := token{actionOf[In](), aws.ToString(clientToken)}
	return call(f, in, subject, func(in *In) (*Out, error) {
		if len(key.value) < 1 || len(key.value) > 64 {
			return nil, invalid("clientToken must have 1 to 64 characters")
		}
		if earlier, served := f.servedCreates[key]; served {
			if !reflect.DeepEqual(earlier.request.Interface(), in) {
				return nil, conflict("The token %s was used with other parameters", key.value)
			}
			return as[Out](earlier.reply.Interface()), nil
		}
		out, err := serve(as[In](in))
		if err == nil {
			f.servedCreates[key] = servedCreate{reflect.ValueOf(in), reflect.ValueOf(as[Out](out))}
		}
		return out, err
	})
}

// cursorPrefix followed by the key of a page's last item is the pagination token, so that a change between pages hides nothing else.
const cursorPrefix = "after-"

// page cuts a list that is sorted by key.
func page[T any](items []T, key func(T) string, maxResults *int32, token *string) (part []T, next *string, err error) {
	const largest = 100
	if err := within("maxResults", maxResults, 1, largest); err != nil {
		return nil, nil, err
	}
	if text := aws.ToString(token); text != "" {
		last, issued := strings.CutPrefix(text, cursorPrefix)
		if !issued {
			return nil, nil, invalid("The pagination token is not valid")
		}
		items = slices.DeleteFunc(items, func(item T) bool { return key(item) <= last })
	}
	if size := int(aws.ToInt32(cmp.Or(maxResults, new(int32(largest))))); len(items) > size {
		return items[:size], new(cursorPrefix + key(items[size-1])), nil
	}
	return items, nil, nil
}
