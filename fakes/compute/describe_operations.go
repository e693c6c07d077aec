package compute

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"

	port "github.com/towtank/towtank/engine/cloud/compute"
)

// filterTerm is one term of a filter, such as (status != "DONE").
var filterTerm = regexp.MustCompile(`\((status|operationType|targetId) (=|!=) "(\w+)"\)`)

// unfiltered is a request whose filter has been read already.
type unfiltered struct{ listRequest }

func (unfiltered) GetFilter() string { return "" }

// ListOperations shows a page of a zone's operations that have not expired. Its filter may compare
// status, operationType and targetId, in terms that must all hold.
func (f *Fake) ListOperations(_ context.Context, in *computepb.ListZoneOperationsRequest, _ ...gax.CallOption) (*computepb.OperationList, error) {
	p, badInput := pagingOf(unfiltered{in})
	if strings.TrimSpace(filterTerm.ReplaceAllString(in.GetFilter(), "")) != "" {
		badInput = notModelled.because("the filter %q", in.GetFilter())
	}
	terms := filterTerm.FindAllStringSubmatch(in.GetFilter(), -1)
	r := request{op: port.ListOperations, project: in.GetProject(), key: Key{Zone: in.GetZone()}, badInput: badInput}
	return call(f, r, func() (*computepb.OperationList, *refusal) {
		f.operations.expire(f.now() - f.Timing.Expiry)
		at := f.readTime()
		var all []*computepb.Operation
		for _, o := range slices.Concat(f.operations.running, f.operations.finished) {
			if o.Key.Zone != r.key.Zone || o.AcceptedAt > at {
				continue
			}
			shown := f.showOperation(o, at)
			if meetsAll(shown, terms) {
				all = append(all, shown)
			}
		}
		slices.SortFunc(all, func(a, b *computepb.Operation) int { return cmp.Compare(a.GetName(), b.GetName()) })
		out := &computepb.OperationList{Kind: new("compute#operationList")}
		out.Items, out.NextPageToken = page(p, all, (*computepb.Operation).GetName)
		return out, nil
	})
}

func meetsAll(op *computepb.Operation, terms [][]string) bool {
	for _, term := range terms {
		field, operator, value := term[1], term[2], term[3]
		actual := op.GetOperationType()
		switch field {
		case "status":
			actual = op.GetStatus().String()
		case "targetId":
			actual = strconv.FormatUint(op.GetTargetId(), 10)
		}
		if (actual == value) != (operator == "=") {
			return false
		}
	}
	return true
}
