package aws

import (
	"net/http"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"

	"github.com/towtank/towtank/backends/internal/fence"
	"github.com/towtank/towtank/engine/cloud"
)

// A fencedClient sends writes only while this replica may write. It recognizes a write by the
// operation's name, as most of AWS's reads are POSTs too.
type fencedClient struct {
	next   sdk.HTTPClient
	permit fence.Permit
}

func (c fencedClient) Do(r *http.Request) (*http.Response, error) {
	op := cloud.Operation(middleware.GetServiceID(r.Context()) + ":" + middleware.GetOperationName(r.Context()))
	if !op.Writes() {
		return c.next.Do(r)
	}
	return fence.Send(r, c.permit, c.next.Do)
}
