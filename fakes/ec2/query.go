package ec2

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/sim"
)

const (
	maxFilterValues = 200
	// A page's token is cursorPrefix and its last id, so that a change between two
	// pages makes no other resource go missing.
	cursorPrefix = "after-"
)

// A query is a Describe request, whatever it describes.
type query[T any] struct {
	action   string
	from     store[T]
	notFound string // The code for an unknown id.
	fields   map[string]func(T) string
	// lists has the filters on fields with several values, of which one must match. They are read as of a time.
	lists map[string]func(time.Duration, T) []string
	tags  func(T) map[string]string
	// candidates, if set, narrows the search to a superset of what passes the filters.
	candidates func([]types.Filter) iter.Seq[string]
	// lags says that the resources themselves are subject to [Fake.ReadLag].
	lags bool
	// managed, if set, reports whether AWS manages a resource. Those are shown only by id, or with includeManaged.
	managed        func(T) bool
	includeManaged *bool
	// refusal, if set, says why the service cannot answer now.
	refusal func() error

	ids        []string
	filters    []types.Filter
	maxResults *int32
	token      *string
	dryRun     *bool
	// notModelled names a parameter that was given, and that the fake cannot honour.
	notModelled string
}

// A page is the answer to a query.
type page[T any] struct {
	items []T
	next  *string
	// at is the time whose state the page shows. Interfaces and rules are shown as of laggingAt, because of [Fake.ReadLag].
	at, laggingAt time.Duration
}

func describe[T, Out any](f *Fake, q query[T], render func(page[T]) *Out) (*Out, error) {
	ids := strings.Join(q.ids, ",")
	op := sim.Op{API: api, Name: q.action, Subject: ids, Resource: ids}
	return sim.Call(f.kernel, op, func() (*Out, error) {
		bucket := q.action
		limit := f.describeLimit
		if len(q.ids) == 0 && len(q.filters) == 0 && q.maxResults == nil {
			bucket += " of everything"
			limit = sim.RateLimit{Burst: max(limit.Burst/2, 1), PerSecond: limit.PerSecond / 2}
		}
		if err := f.admit(bucket, limit, q.dryRun); err != nil {
			return nil, err
		}
		if q.notModelled != "" {
			return nil, awsfake.NotModelled(q.notModelled + " of " + q.action)
		}
		if q.refusal != nil {
			if err := q.refusal(); err != nil {
				return nil, err
			}
		}
		at := f.kernel.ReadTime(api)
		p := page[T]{at: at, laggingAt: at}
		if caller := f.kernel.Caller(); caller != nil && caller.UnderTest && f.ReadLag.Max > 0 {
			p.laggingAt = min(at, f.kernel.Elapsed()-f.kernel.Draw(f.ReadLag))
		}
		if q.lags {
			at = p.laggingAt
		}
		found, err := q.find(at, p.at)
		if err == nil {
			found, p.next, err = q.paginate(found)
		}
		if err != nil {
			return nil, err
		}
		p.items = q.from.some(at, slices.Values(found))
		return render(p), nil
	})
}

// find returns the ids that match at a time, in order. Fields with several values are read as of listsAt.
func (q query[T]) find(at, listsAt time.Duration) (found []string, err error) {
	tests := make([]func(T) bool, len(q.filters))
	for i, filter := range q.filters {
		tests[i], err = q.test(filter, listsAt)
		if err != nil {
			return nil, err
		}
	}
	if q.managed != nil && len(q.ids) == 0 && !aws.ToBool(q.includeManaged) {
		tests = append(tests, func(value T) bool { return !q.managed(value) })
	}
	var unknown []string
	candidates := maps.Keys(q.from)
	if len(q.ids) > 0 {
		candidates = slices.Values(q.ids)
	} else if q.candidates != nil {
		candidates = q.candidates(q.filters)
	}
	for id := range candidates {
		value, exists := q.from[id].At(at)
		if !exists && len(q.ids) > 0 {
			unknown = append(unknown, id)
		}
		if exists && !slices.ContainsFunc(tests, func(passes func(T) bool) bool { return !passes(value) }) {
			found = append(found, id)
		}
	}
	if len(unknown) > 0 {
		return nil, refuse(q.notFound, "The ID '%s' does not exist", strings.Join(unknown, ", "))
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

// paginate returns the page of the ids that the query asks for.
func (q query[T]) paginate(ids []string) (part []string, next *string, err error) {
	size := len(ids)
	if q.maxResults != nil {
		size = int(*q.maxResults)
		if size < 5 || size > 1000 {
			return nil, nil, refuse(codeInvalid, "MaxResults must be from 5 to 1000")
		}
		if len(q.ids) > 0 {
			return nil, nil, refuse("InvalidParameterCombination", "ids cannot be used with MaxResults")
		}
	}
	if q.token != nil {
		last, issued := strings.CutPrefix(*q.token, cursorPrefix)
		if !issued {
			return nil, nil, refuse("InvalidPaginationToken", "The token is not valid")
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return id <= last })
	}
	if len(ids) > size {
		return ids[:size], new(cursorPrefix + ids[size-1]), nil
	}
	return ids, nil, nil
}

func (q query[T]) test(filter types.Filter, listsAt time.Duration) (func(T) bool, error) {
	name := aws.ToString(filter.Name)
	key, byTag := strings.CutPrefix(name, "tag:")
	wanted := func(text string) bool { return slices.Contains(filter.Values, text) }
	switch field, list := q.fields[name], q.lists[name]; {
	case len(filter.Values) > maxFilterValues:
		return nil, refuse("FilterLimitExceeded", "The maximum number of filter values specified on a single call is %d", maxFilterValues)
	case slices.ContainsFunc(filter.Values, func(v string) bool { return strings.ContainsAny(v, "*?") }):
		return nil, awsfake.NotModelled("wildcards in filters")
	case field != nil:
		return func(value T) bool { return wanted(field(value)) }, nil
	case list != nil:
		return func(value T) bool { return slices.ContainsFunc(list(listsAt, value), wanted) }, nil
	case name == "tag-key" && q.tags != nil:
		return func(value T) bool { return slices.ContainsFunc(slices.Collect(maps.Keys(q.tags(value))), wanted) }, nil
	case byTag && q.tags != nil:
		return func(value T) bool {
			tag, tagged := q.tags(value)[key]
			return tagged && wanted(tag)
		}, nil
	default:
		return nil, awsfake.NotModelled("the filter " + name + " of " + q.action)
	}
}
