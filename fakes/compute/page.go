package compute

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
)

const (
	largestPage = 500
	// cursorPrefix and the last item of a page make its token, so that a change between pages makes the list skip no other item.
	cursorPrefix = "after "
)

// A paging is the part of a list that a request asks for.
type paging struct {
	size int
	// after is empty for the first page.
	after string
}

type listRequest interface {
	GetMaxResults() uint32
	GetPageToken() string
	GetFilter() string
	GetOrderBy() string
}

func pagingOf(in listRequest) (paging, *refusal) {
	token, err := base64.RawURLEncoding.DecodeString(in.GetPageToken())
	after, issued := strings.CutPrefix(string(token), cursorPrefix)
	switch {
	case in.GetFilter() != "" || in.GetOrderBy() != "":
		return paging{}, notModelled.because("filter or orderBy")
	case in.GetMaxResults() > largestPage:
		return paging{}, badField("maxResults", in.GetMaxResults(), "Must be less than or equal to 500")
	case in.GetPageToken() != "" && (err != nil || !issued):
		return paging{}, badField("pageToken", in.GetPageToken(), "Must come from an earlier page")
	default:
		return paging{size: cmp.Or(int(in.GetMaxResults()), largestPage), after: after}, nil
	}
}

type aggregatedListRequest interface {
	listRequest
	GetIncludeAllScopes() bool
	GetServiceProjectNumber() int64
}

func aggregatedPagingOf(in aggregatedListRequest) (paging, *refusal) {
	if in.GetIncludeAllScopes() || in.GetServiceProjectNumber() != 0 {
		return paging{}, notModelled.because("includeAllScopes or serviceProjectNumber")
	}
	return pagingOf(in)
}

// page returns the requested page and the next page's token. The items must be sorted by cursor, their key for paging.
func page[T any](p paging, items []T, cursor func(T) string) (part []T, next *string) {
	if p.after != "" {
		start, found := slices.BinarySearchFunc(items, p.after, func(item T, after string) int { return cmp.Compare(cursor(item), after) })
		if found {
			start++
		}
		items = items[start:]
	}
	if len(items) <= p.size {
		return items, nil
	}
	return items[:p.size], new(base64.RawURLEncoding.EncodeToString([]byte(cursorPrefix + cursor(items[p.size-1]))))
}
