package lattice_test

import (
	"context"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/smithy-go"
	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/scenariotest"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios"
)

// sharedNetworks makes each association look like one that the network's account has made: it has none of our tags, and hides its own.
type sharedNetworks struct {
	port.Port
	code string
}

func (p sharedNetworks) CreateServiceNetworkServiceAssociation(
	ctx context.Context, in *sdk.CreateServiceNetworkServiceAssociationInput, _ ...func(*sdk.Options),
) (*sdk.CreateServiceNetworkServiceAssociationOutput, error) {
	in.Tags = nil
	return p.Port.CreateServiceNetworkServiceAssociation(ctx, in)
}

func (p sharedNetworks) ListTagsForResource(ctx context.Context, in *sdk.ListTagsForResourceInput, _ ...func(*sdk.Options)) (*sdk.ListTagsForResourceOutput, error) {
	if strings.Contains(*in.ResourceArn, "/snsa-") {
		return nil, &smithy.GenericAPIError{Code: p.code}
	}
	return p.Port.ListTagsForResource(ctx, in)
}

var _ = DescribeTableSubtree("when reading an association's tags fails with",
	func(code string) {
		harness := scenarios.Harness{Replaces: []string{"lattice"}, Controllers: func(env engine.Env, c scenarios.Cloud) []engine.Controller {
			ports := c.Ports()
			ports.Lattice = sharedNetworks{ports.Lattice, code}
			return setup.Controllers(c.Settings, ports)(env)
		}}
		scenariotest.Specs("testdata/harness/unreadable-tags.yaml", harness.Load)
	},
	func(code string) string { return code },
	Entry(nil, "NotFoundException"),
	Entry(nil, "ResourceNotFoundException"),
	Entry(nil, "AccessDeniedException"),
	Entry(nil, "ValidationException"),
)
