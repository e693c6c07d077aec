package lattice

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/fakes/sim"
)

// maxPolicy is the most characters in a policy.
const maxPolicy = 36864

// Auth says who may send requests to a service, or into a network.
type Auth struct {
	Type types.AuthType
	// Policy is "" if there is no policy. It counts only under AWS_IAM, which denies everything without a policy.
	Policy string
}

// admits reports whether a request is allowed. Policies are not evaluated: every policy allows exactly the signed requests.
func (a Auth) admits(r Request) bool {
	return a.Type != types.AuthTypeAwsIam || a.Policy != "" && r.Signed
}

// Auth returns the auth type and policy of a service or a network, by its ARN.
func (f *Fake) Auth(arn string) Auth {
	auth, _, _ := f.authAt(f.present(), &arn) // A resource that does not exist has no policy.
	return auth
}

func (f *Fake) authAt(at time.Duration, identifier *string) (auth Auth, arn string, err error) {
	if strings.HasPrefix(path.Base(aws.ToString(identifier)), f.services.prefix+"-") {
		s, err := f.services.find(at, identifier)
		auth, _ = f.auth[aws.ToString(s.Arn)].At(at)
		auth.Type = s.AuthType
		return auth, aws.ToString(s.Arn), err
	}
	n, err := f.networks.find(at, identifier)
	auth, _ = f.auth[aws.ToString(n.Arn)].At(at)
	auth.Type = cmp.Or(auth.Type, types.AuthTypeNone)
	return auth, aws.ToString(n.Arn), err
}

func (f *Fake) setAuth(arn string, auth Auth) {
	f.notify(Write{ARN: arn, Auth: &auth})
	if f.auth[arn] == nil {
		f.auth[arn] = &sim.History[Auth]{}
	}
	f.auth[arn].Set(f.present(), auth)
	f.changed("%s has the auth type %s, and a policy of %d characters", path.Base(arn), auth.Type, len(auth.Policy))
}

// SetAuthType changes the auth type of a service or a network, at once.
func (f *Fake) SetAuthType(arn string, to types.AuthType) {
	auth := f.Auth(arn)
	if auth.Type == to {
		return
	}
	auth.Type = to
	f.setAuth(arn, auth)
	if s, err := f.services.now(&arn); err == nil {
		s.AuthType = to
		f.putService(s, s.Status)
	}
}

// admits reports whether a request gets past a service's auth, and that of at least one of its networks.
func (f *Fake) admits(s Service, r Request) bool {
	networks := f.Associations(s)
	open := func(a Association) bool { return f.Auth(*a.ServiceNetworkArn).admits(r) }
	return f.Auth(*s.Arn).admits(r) && (len(networks) == 0 || slices.ContainsFunc(networks, open))
}

func stateOf(auth Auth) types.AuthPolicyState {
	if auth.Type == types.AuthTypeAwsIam {
		return types.AuthPolicyStateActive
	}
	return types.AuthPolicyStateInactive
}

// GetAuthPolicy answers with no policy for a resource that has none.
func (f *Fake) GetAuthPolicy(_ context.Context, in *sdk.GetAuthPolicyInput, _ ...func(*sdk.Options)) (*sdk.GetAuthPolicyOutput, error) {
	return call(f, in, in.ResourceIdentifier, func(in *sdk.GetAuthPolicyInput) (*sdk.GetAuthPolicyOutput, error) {
		auth, _, err := f.authAt(f.shown(), in.ResourceIdentifier)
		if auth.Policy == "" {
			return &sdk.GetAuthPolicyOutput{}, err
		}
		return &sdk.GetAuthPolicyOutput{Policy: &auth.Policy, State: stateOf(auth)}, err
	})
}

// PutAuthPolicy takes any JSON object, and leaves the auth type as it is.
func (f *Fake) PutAuthPolicy(_ context.Context, in *sdk.PutAuthPolicyInput, _ ...func(*sdk.Options)) (*sdk.PutAuthPolicyOutput, error) {
	return call(f, in, in.ResourceIdentifier, func(in *sdk.PutAuthPolicyInput) (*sdk.PutAuthPolicyOutput, error) {
		auth, arn, err := f.authAt(f.present(), in.ResourceIdentifier)
		if err != nil {
			return nil, err
		}
		auth.Policy = aws.ToString(in.Policy)
		var document map[string]json.RawMessage
		if len(auth.Policy) > maxPolicy || json.Unmarshal([]byte(auth.Policy), &document) != nil || document == nil {
			return nil, invalid("The policy must be a JSON object of at most %d characters", maxPolicy)
		}
		f.setAuth(arn, auth)
		return &sdk.PutAuthPolicyOutput{Policy: &auth.Policy, State: stateOf(auth)}, nil
	})
}

// DeleteAuthPolicy leaves the auth type as it is.
func (f *Fake) DeleteAuthPolicy(_ context.Context, in *sdk.DeleteAuthPolicyInput, _ ...func(*sdk.Options)) (*sdk.DeleteAuthPolicyOutput, error) {
	return call(f, in, in.ResourceIdentifier, func(in *sdk.DeleteAuthPolicyInput) (*sdk.DeleteAuthPolicyOutput, error) {
		auth, arn, err := f.authAt(f.present(), in.ResourceIdentifier)
		if err == nil && auth.Policy != "" {
			f.setAuth(arn, Auth{Type: auth.Type})
		}
		return &sdk.DeleteAuthPolicyOutput{}, err
	})
}

// GetServiceNetwork shows the auth type, and no counts.
func (f *Fake) GetServiceNetwork(_ context.Context, in *sdk.GetServiceNetworkInput, _ ...func(*sdk.Options)) (*sdk.GetServiceNetworkOutput, error) {
	return call(f, in, in.ServiceNetworkIdentifier, func(in *sdk.GetServiceNetworkInput) (*sdk.GetServiceNetworkOutput, error) {
		at := f.shown()
		n, err := f.networks.find(at, in.ServiceNetworkIdentifier)
		if err != nil {
			return nil, err
		}
		auth, _, err := f.authAt(at, n.Arn)
		out := as[sdk.GetServiceNetworkOutput](n)
		out.AuthType = auth.Type
		return out, err
	})
}

// UpdateServiceNetwork changes the auth type.
func (f *Fake) UpdateServiceNetwork(_ context.Context, in *sdk.UpdateServiceNetworkInput, _ ...func(*sdk.Options)) (*sdk.UpdateServiceNetworkOutput, error) {
	return call(f, in, in.ServiceNetworkIdentifier, func(in *sdk.UpdateServiceNetworkInput) (*sdk.UpdateServiceNetworkOutput, error) {
		n, err := f.networks.now(in.ServiceNetworkIdentifier)
		if err = cmp.Or(err, oneOf("authType", in.AuthType)); err != nil {
			return nil, err
		}
		f.SetAuthType(*n.Arn, in.AuthType)
		out := as[sdk.UpdateServiceNetworkOutput](n)
		out.AuthType = in.AuthType
		return out, nil
	})
}
