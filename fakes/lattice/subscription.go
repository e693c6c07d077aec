package lattice

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

var destinationSyntax = regexp.MustCompile(`^arn:[a-z-]+:(s3:::[^/]|logs:[a-z0-9-]+:\d+:log-group:.|firehose:[a-z0-9-]+:\d+:deliverystream/.)`)

// parseDestination returns the AWS service that a destination is in, and its ARN as Lattice shows it.
func parseDestination(arn *string) (service, shown string, err error) {
	shown = aws.ToString(arn)
	if len(shown) < 20 || len(shown) > 2048 || !destinationSyntax.MatchString(shown) {
		return "", "", invalid("destinationArn must have 20 to 2048 characters, and name a bucket, a log group or a delivery stream")
	}
	service = strings.Split(shown, ":")[2]
	if service == "logs" {
		shown = strings.TrimSuffix(shown, ":*") + ":*"
	}
	return service, shown, nil
}

func (f *Fake) subscriptionsTo(resource *string, service string) []Subscription {
	return f.subscriptions.where(func(s Subscription) bool {
		return *s.ResourceId == *resource && strings.Split(*s.DestinationArn, ":")[2] == service
	})
}

// loggedResource returns the ARN of a network or of an active service.
func (f *Fake) loggedResource(identifier *string) (*string, error) {
	if strings.HasPrefix(path.Base(aws.ToString(identifier)), f.networks.prefix+"-") {
		n, err := f.networks.now(identifier)
		return n.Arn, err
	}
	s, err := f.activeService(identifier)
	return s.Arn, err
}

// CreateAccessLogSubscription makes a subscription at once. A resource can have one for each type of destination.
func (f *Fake) CreateAccessLogSubscription(_ context.Context, in *sdk.CreateAccessLogSubscriptionInput, _ ...func(*sdk.Options)) (*sdk.CreateAccessLogSubscriptionOutput, error) {
	return create(f, in, in.ResourceIdentifier, in.ClientToken, func(in *sdk.CreateAccessLogSubscriptionInput) (*sdk.CreateAccessLogSubscriptionOutput, error) {
		if in.ServiceNetworkLogType == types.ServiceNetworkLogTypeResource {
			return nil, awsfake.NotModelled("a log of resource configurations")
		}
		resource, err := f.loggedResource(in.ResourceIdentifier)
		if err != nil {
			return nil, err
		}
		s, err := f.addSubscription(*resource, in.DestinationArn, in.Tags)
		return as[sdk.CreateAccessLogSubscriptionOutput](s), err
	})
}

func (f *Fake) addSubscription(resource string, destination *string, tags map[string]string) (Subscription, error) {
	service, shown, malformed := parseDestination(destination)
	s := Subscription{ResourceArn: &resource, ResourceId: new(path.Base(resource)), DestinationArn: &shown}
	err := cmp.Or(malformed, checkTags(tags))
	if err != nil {
		return s, err
	}
	if len(f.subscriptionsTo(s.ResourceId, service)) > 0 {
		return s, conflict("%s has an access log subscription to %s already", *s.ResourceId, service)
	}
	s.Id, s.Arn, s.CreatedAt = f.subscriptions.add("", tags)
	f.putSubscription(s)
	return s, nil
}

func (f *Fake) putSubscription(s Subscription) {
	s.LastUpdatedAt = s.CreatedAt
	f.subscriptions.put(s.Id, s, fmt.Sprintf("(of %s) logs to %s", f.LoggedName(s), *s.DestinationArn))
}

// GetAccessLogSubscription shows no tags.
func (f *Fake) GetAccessLogSubscription(_ context.Context, in *sdk.GetAccessLogSubscriptionInput, _ ...func(*sdk.Options)) (*sdk.GetAccessLogSubscriptionOutput, error) {
	return call(f, in, in.AccessLogSubscriptionIdentifier, func(in *sdk.GetAccessLogSubscriptionInput) (*Subscription, error) {
		s, err := f.subscriptions.find(f.shown(), in.AccessLogSubscriptionIdentifier)
		return as[Subscription](s), err
	})
}

// ListAccessLogSubscriptions lists a resource's subscriptions. The list is empty if the resource does not exist.
func (f *Fake) ListAccessLogSubscriptions(_ context.Context, in *sdk.ListAccessLogSubscriptionsInput, _ ...func(*sdk.Options)) (*sdk.ListAccessLogSubscriptionsOutput, error) {
	return call(f, in, in.ResourceIdentifier, func(in *sdk.ListAccessLogSubscriptionsInput) (*sdk.ListAccessLogSubscriptionsOutput, error) {
		if aws.ToString(in.ResourceIdentifier) == "" {
			return nil, invalid("The request needs a service network or a service")
		}
		all := slices.DeleteFunc(f.subscriptions.list(f.shown(), ""), func(s Subscription) bool { return !names(in.ResourceIdentifier, s.ResourceId) })
		part, next, err := page(all, func(s Subscription) string { return *s.Id }, in.MaxResults, in.NextToken)
		return &sdk.ListAccessLogSubscriptionsOutput{Items: each[types.AccessLogSubscriptionSummary](part), NextToken: next}, err
	})
}

// UpdateAccessLogSubscription changes the destination, but not its type.
func (f *Fake) UpdateAccessLogSubscription(_ context.Context, in *sdk.UpdateAccessLogSubscriptionInput, _ ...func(*sdk.Options)) (*sdk.UpdateAccessLogSubscriptionOutput, error) {
	return call(f, in, in.AccessLogSubscriptionIdentifier, func(in *sdk.UpdateAccessLogSubscriptionInput) (*sdk.UpdateAccessLogSubscriptionOutput, error) {
		s, missing := f.subscriptions.now(in.AccessLogSubscriptionIdentifier)
		service, shown, malformed := parseDestination(in.DestinationArn)
		err := cmp.Or(malformed, missing)
		if err != nil {
			return nil, err
		}
		if service != strings.Split(*s.DestinationArn, ":")[2] {
			return nil, conflict("The type of the destination of %s cannot be changed", *s.Id)
		}
		s.DestinationArn = &shown
		f.putSubscription(s)
		return as[sdk.UpdateAccessLogSubscriptionOutput](s), nil
	})
}

// DeleteAccessLogSubscription deletes a subscription at once.
func (f *Fake) DeleteAccessLogSubscription(_ context.Context, in *sdk.DeleteAccessLogSubscriptionInput, _ ...func(*sdk.Options)) (*sdk.DeleteAccessLogSubscriptionOutput, error) {
	return call(f, in, in.AccessLogSubscriptionIdentifier, func(in *sdk.DeleteAccessLogSubscriptionInput) (*sdk.DeleteAccessLogSubscriptionOutput, error) {
		s, err := f.subscriptions.now(in.AccessLogSubscriptionIdentifier)
		if err == nil {
			f.RemoveSubscription(s)
		}
		return &sdk.DeleteAccessLogSubscriptionOutput{}, err
	})
}

// Subscriptions lists the access log subscriptions of all resources, oldest first.
func (f *Fake) Subscriptions() []Subscription { return f.subscriptions.list(f.present(), "") }

// LoggedName returns the name of a subscription's service or network.
func (f *Fake) LoggedName(s Subscription) string {
	n, isNetwork := f.networks.last(*s.ResourceId)
	if isNetwork {
		return *n.Name
	}
	service, _ := f.services.last(*s.ResourceId)
	return *service.Name
}

// PutSubscription makes the subscription of the service or the network with an ARN, or
// changes the one for that type of destination, at once, as if done outside the controller.
func (f *Fake) PutSubscription(resource, destination string, tags map[string]string) error {
	service, shown, err := parseDestination(&destination)
	if err != nil {
		return err
	}
	existing := f.subscriptionsTo(new(path.Base(resource)), service)
	if len(existing) == 0 {
		_, err = f.addSubscription(resource, &destination, tags)
		return err
	}
	s := existing[0]
	s.DestinationArn = &shown
	f.putSubscription(s)
	return f.setTags(*s.Arn, maps.Clone(tags))
}

// RemoveSubscription deletes a subscription at once.
func (f *Fake) RemoveSubscription(s Subscription) { f.subscriptions.remove(s.Id) }

// unsubscribe deletes the subscriptions of a resource that is being deleted.
func (f *Fake) unsubscribe(resource *string) {
	for _, s := range f.subscriptions.where(func(s Subscription) bool { return *s.ResourceId == *resource }) {
		f.subscriptions.removeAs(Write{Linked: true}, s.Id)
	}
}
