package wire

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

func signedFor(r *http.Request, signingName string) bool {
	return strings.Contains(r.Header.Get("Authorization"), "/"+signingName+"/aws4_request")
}

type accessKeyInContext struct{}

// withAccessKey returns a parsed request's context, with the key that it says it is signed with.
func withAccessKey(r *http.Request) context.Context {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	key, _, _ := strings.Cut(cmp.Or(credential, r.Form.Get("X-Amz-Credential"), r.Form.Get("AWSAccessKeyId")), "/")
	return context.WithValue(r.Context(), accessKeyInContext{}, key)
}

// signed is [op] for ELBv2, whose answers depend on who asks.
func signed[In, Out any](method func(context.Context, *In, ...func(*elbv2.Options)) (*Out, error)) operation {
	return op(func(ctx context.Context, in *In, _ ...func(*elbv2.Options)) (*Out, error) {
		key, _ := ctx.Value(accessKeyInContext{}).(string)
		return method(ctx, in, func(o *elbv2.Options) {
			o.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
				return aws.Credentials{AccessKeyID: key}, nil
			})
		})
	})
}
