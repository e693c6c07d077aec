// Package aws builds the real SDK clients that implement the interfaces in engine/cloud.
//
// Credentials, profiles and endpoints come from the SDK's standard chain. Its
// retries are off, since the engine paces and retries, and every request has a
// timeout, since the engine sets none.
package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/acm"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	tagging "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/towtank/towtank/engine/cloud"
	ec2port "github.com/towtank/towtank/engine/cloud/ec2"
	elbv2port "github.com/towtank/towtank/engine/cloud/elbv2"
	latticeport "github.com/towtank/towtank/engine/cloud/lattice"
)

const (
	// requestTimeout bounds one request. In the simulator, a request whose reply is lost takes as long.
	requestTimeout = 30 * time.Second
	dialTimeout    = 5 * time.Second
	probeTimeout   = 10 * time.Second
)

// An Account holds the SDK clients of one account and region.
type Account struct {
	ELBv2  *elbv2.Client
	EC2    *ec2.Client
	Region string

	Lattice *vpclattice.Client
	Tagging *tagging.Client
	ACM     *acm.Client
	STS     *sts.Client
}

// Connect finds the region and the credentials, and builds the clients.
func Connect(ctx context.Context, opts Options) (*Account, error) {
	transport := awshttp.NewBuildableClient().WithTimeout(requestTimeout).WithDialerOptions(func(d *net.Dialer) { d.Timeout = dialTimeout })
	var cfg sdk.Config
	cfg, err := config.LoadDefaultConfig(ctx, withRoleEndpoint(&cfg), config.WithRegion(opts.Region), config.WithHTTPClient(transport),
		config.WithRetryer(func() sdk.Retryer { return sdk.NopRetryer{} }), config.WithAppID("towtank"), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("cannot load the AWS configuration: %w; check the AWS_ variables and the profile", err)
	}
	if cfg.Region == "" {
		found, err := imds.NewFromConfig(cfg).GetRegion(ctx, nil)
		if err != nil {
			return nil, errors.New("no AWS region is set, and the instance's metadata does not tell one; pass --aws-region, or set AWS_REGION")
		}
		opts.Region = found.Region // The providers of credentials need it too.
		return Connect(ctx, opts)
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil && !IsOutage(err) {
		return nil, fmt.Errorf("cannot get AWS credentials: %w; give the service account a role, or set AWS_PROFILE or AWS_ACCESS_KEY_ID", err)
	}
	cfg.RetryMaxAttempts = 0 // AWS_MAX_ATTEMPTS would turn retries on again.
	if opts.Permit != nil {
		cfg.HTTPClient = fencedClient{next: cfg.HTTPClient, permit: opts.Permit}
	}
	return &Account{
		Region: cfg.Region,
		ELBv2:  elbv2.NewFromConfig(cfg, func(o *elbv2.Options) { o.BaseEndpoint = cmp.Or(opts.endpoint(elbv2Service), o.BaseEndpoint) }),
		EC2:    ec2.NewFromConfig(cfg, func(o *ec2.Options) { o.BaseEndpoint = cmp.Or(opts.endpoint(ec2Service), o.BaseEndpoint) }),

		Lattice: vpclattice.NewFromConfig(cfg, func(o *vpclattice.Options) { o.BaseEndpoint = cmp.Or(opts.endpoint(latticeService), o.BaseEndpoint) }),
		Tagging: tagging.NewFromConfig(cfg, func(o *tagging.Options) { o.BaseEndpoint = cmp.Or(opts.endpoint(taggingService), o.BaseEndpoint) }),
		ACM:     acm.NewFromConfig(cfg, func(o *acm.Options) { o.BaseEndpoint = cmp.Or(opts.endpoint(acmService), o.BaseEndpoint) }),
		STS:     sts.NewFromConfig(cfg, func(o *sts.Options) { o.BaseEndpoint = cmp.Or(opts.endpoint(stsService), o.BaseEndpoint) }),
	}, nil
}

// IsOutage reports whether a service was failing or unreachable. The instance's metadata
// does not count: it is the SDK's last resort, and absent from most pods.
func IsOutage(err error) bool {
	if op, ok := errors.AsType[*smithy.OperationError](err); ok && op.ServiceID == imds.ServiceID {
		return false
	}
	_, unreachable := errors.AsType[*url.Error](err)
	class := cloud.Classify(err)
	return unreachable || errors.Is(err, context.DeadlineExceeded) || class == cloud.Throttled || class == cloud.Transient
}

// ErrRefused marks a failure of [Account.Probe] that a retry will not fix.
var ErrRefused = errors.New("AWS refuses these credentials")

// Probe makes one read of an API. Any error but [ErrRefused] may be an outage.
func (a *Account) Probe(ctx context.Context, api cloud.API) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	switch api {
	case elbv2port.API:
		_, err := a.ELBv2.DescribeTargetGroups(ctx, &elbv2.DescribeTargetGroupsInput{PageSize: new(int32(1))})
		return explainProbe(elbv2port.DescribeTargetGroups, err)
	case ec2port.API:
		_, err := a.EC2.DescribeNetworkInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{MaxResults: new(int32(5))})
		return explainProbe(ec2port.DescribeNetworkInterfaces, err)
	case latticeport.API:
		_, err := a.Lattice.ListServices(ctx, &vpclattice.ListServicesInput{MaxResults: new(int32(1))})
		return explainProbe(latticeport.ListServices, err)
	default:
		return fmt.Errorf("%w: there is no read with which to test the API %q", ErrRefused, api)
	}
}

// ID returns the id of the credentials' account. It needs no permission.
func (a *Account) ID(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	out, err := a.STS.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", fmt.Errorf("cannot tell the account: %w; pass --aws-account-id", &cloud.Error{Operation: "sts:GetCallerIdentity", Err: err})
	}
	return sdk.ToString(out.Account), nil
}

// explainProbe wraps [ErrRefused], with a remedy, around an error of credentials or permissions.
func explainProbe(op cloud.Operation, err error) error {
	if err == nil {
		return nil
	}
	err = &cloud.Error{Operation: op, Err: err}
	switch cloud.Code(err) {
	case "InvalidClientTokenId", "SignatureDoesNotMatch", "IncompleteSignature", "MissingAuthenticationToken",
		"UnrecognizedClientException", "InvalidAccessKeyId", "ExpiredToken", "ExpiredTokenException", "AuthFailure":
		return fmt.Errorf("%w: %w; renew them, or check the service account's role", ErrRefused, err)
	case "AccessDenied", "AccessDeniedException", "UnauthorizedOperation":
		return fmt.Errorf("%w: %w; attach the policy in deploy/iam", ErrRefused, err)
	default:
		return err
	}
}

// FindVPC checks the id of the cluster's VPC or, given none, finds the one VPC
// that has all of the tags. It returns the id that it was given if it fails.
func (a *Account) FindVPC(ctx context.Context, id string, tags map[string]string) (string, error) {
	in := &ec2.DescribeVpcsInput{}
	switch {
	case id != "":
		in.VpcIds = []string{id}
	case len(tags) == 0:
		return "", nil
	default:
		for _, key := range slices.Sorted(maps.Keys(tags)) {
			in.Filters = append(in.Filters, ec2types.Filter{Name: new("tag:" + key), Values: []string{tags[key]}})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	out, err := a.EC2.DescribeVpcs(ctx, in)
	if err != nil {
		return id, fmt.Errorf("cannot look up the cluster's VPC: %w; check --aws-vpc-id, --aws-vpc-tags and the region", &cloud.Error{Operation: ec2port.DescribeVpcs, Err: err})
	}
	if len(out.Vpcs) != 1 {
		return id, fmt.Errorf("%d VPCs in %s have the tags of --aws-vpc-tags, not one; correct them, or pass --aws-vpc-id", len(out.Vpcs), a.Region)
	}
	return sdk.ToString(out.Vpcs[0].VpcId), nil
}
