package aws

import (
	"cmp"
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// roleClient makes the SDK's role credential providers honour AWS_ENDPOINT_URL. The SDK
// builds their clients before it reads that, so they would go to AWS itself
// although every other request goes elsewhere.
type roleClient struct {
	roles      stscreds.AssumeRoleAPIClient
	identities stscreds.AssumeRoleWithWebIdentityAPIClient
	// loaded is the SDK's configuration. It is read at each request, by which time it is complete.
	loaded *sdk.Config
}

func withRoleEndpoint(loaded *sdk.Config) config.LoadOptionsFunc {
	// Each function is also called before there is a client, to ask for one.
	return func(o *config.LoadOptions) error {
		o.AssumeRoleCredentialOptions = func(o *stscreds.AssumeRoleOptions) {
			if o.Client != nil {
				o.Client = roleClient{roles: o.Client, loaded: loaded}
			}
		}
		o.WebIdentityRoleCredentialOptions = func(o *stscreds.WebIdentityRoleOptions) {
			if o.Client != nil {
				o.Client = roleClient{identities: o.Client, loaded: loaded}
			}
		}
		return nil
	}
}

func (c roleClient) redirect(o *sts.Options) {
	o.BaseEndpoint = cmp.Or(o.BaseEndpoint, c.loaded.BaseEndpoint)
}

func (c roleClient) AssumeRole(ctx context.Context, in *sts.AssumeRoleInput, opts ...func(*sts.Options)) (*sts.AssumeRoleOutput, error) {
	return c.roles.AssumeRole(ctx, in, append(opts, c.redirect)...)
}

func (c roleClient) AssumeRoleWithWebIdentity(ctx context.Context, in *sts.AssumeRoleWithWebIdentityInput, opts ...func(*sts.Options)) (*sts.AssumeRoleWithWebIdentityOutput, error) {
	return c.identities.AssumeRoleWithWebIdentity(ctx, in, append(opts, c.redirect)...)
}
