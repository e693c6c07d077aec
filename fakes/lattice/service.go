package lattice

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/fakes/sim"
)

// CreateService makes a service, which is active after a while.
func (f *Fake) CreateService(_ context.Context, in *sdk.CreateServiceInput, _ ...func(*sdk.Options)) (*sdk.CreateServiceOutput, error) {
	return create(f, in, in.Name, in.ClientToken, func(in *sdk.CreateServiceInput) (*sdk.CreateServiceOutput, error) {
		s, err := f.addService(in, types.ServiceStatusCreateInProgress)
		if err == nil {
			f.later("creation of", *s.Name, func() {
				if s, err := f.services.now(s.Id); err == nil && s.Status == types.ServiceStatusCreateInProgress {
					f.putService(s, types.ServiceStatusActive)
				}
			})
		}
		return as[sdk.CreateServiceOutput](s), err
	})
}

func (f *Fake) addService(in *sdk.CreateServiceInput, status types.ServiceStatus) (Service, error) {
	s := *as[Service](in)
	if err := cmp.Or(f.services.checkName(in.Name, 40), checkTags(in.Tags), checkSettings(in.AuthType, in.IdleTimeoutSeconds), f.services.checkQuota("", f.Quotas.Services)); err != nil {
		return s, err
	}
	if _, taken := f.ServiceNamed(*in.Name); taken {
		return s, conflict("A service named %s exists already", *in.Name)
	}
	s.Id, s.Arn, s.CreatedAt = f.services.add("", in.Tags)
	s.AuthType, s.Status = cmp.Or(s.AuthType, types.AuthTypeNone), status
	s.DnsEntry = &types.DnsEntry{DomainName: new(fmt.Sprintf("%s-%s.sim.vpc-lattice-svcs.%s.on.aws", *s.Name, (*s.Id)[len("svc-"):], f.Region)), HostedZoneId: new("Z0LATTICE")}
	f.putService(s, status)
	return s, nil
}

func checkSettings(auth types.AuthType, idleTimeout *int32) error {
	return cmp.Or(oneOf("authType", cmp.Or(auth, types.AuthTypeNone)), within("idleTimeoutSeconds", idleTimeout, 60, 600))
}

func (f *Fake) putService(s Service, status types.ServiceStatus) {
	s.Status = status
	f.services.put(s.Id, s, fmt.Sprintf("(%s) is %s", *s.Name, status))
}

// activeService returns a service that can be changed.
func (f *Fake) activeService(identifier *string) (Service, error) {
	s, err := f.services.now(identifier)
	if err == nil && s.Status != types.ServiceStatusActive {
		err = conflict("Service %s is %s", *s.Id, s.Status)
	}
	return s, err
}

// GetService takes an id or an ARN, as does every identifier.
func (f *Fake) GetService(_ context.Context, in *sdk.GetServiceInput, _ ...func(*sdk.Options)) (*sdk.GetServiceOutput, error) {
	return call(f, in, in.ServiceIdentifier, func(in *sdk.GetServiceInput) (*Service, error) {
		s, err := f.services.find(f.shown(), in.ServiceIdentifier)
		return as[Service](s), err
	})
}

// ListServices shows no tags, and no certificates.
func (f *Fake) ListServices(_ context.Context, in *sdk.ListServicesInput, _ ...func(*sdk.Options)) (*sdk.ListServicesOutput, error) {
	return call(f, in, nil, func(in *sdk.ListServicesInput) (*sdk.ListServicesOutput, error) {
		part, next, err := page(f.services.list(f.shown(), ""), func(s Service) string { return *s.Id }, in.MaxResults, in.NextToken)
		return &sdk.ListServicesOutput{Items: each[types.ServiceSummary](part), NextToken: next}, err
	})
}

// UpdateService changes what it is given. A custom domain cannot be changed.
func (f *Fake) UpdateService(_ context.Context, in *sdk.UpdateServiceInput, _ ...func(*sdk.Options)) (*sdk.UpdateServiceOutput, error) {
	return call(f, in, in.ServiceIdentifier, func(in *sdk.UpdateServiceInput) (*sdk.UpdateServiceOutput, error) {
		s, err := f.activeService(in.ServiceIdentifier)
		if err = cmp.Or(err, checkSettings(in.AuthType, in.IdleTimeoutSeconds)); err != nil {
			return nil, err
		}
		s.AuthType = cmp.Or(in.AuthType, s.AuthType)
		f.SetAuthType(*s.Arn, s.AuthType)
		s.CertificateArn = cmp.Or(in.CertificateArn, s.CertificateArn)
		s.IdleTimeoutSeconds = cmp.Or(in.IdleTimeoutSeconds, s.IdleTimeoutSeconds)
		f.putService(s, s.Status)
		return as[sdk.UpdateServiceOutput](s), nil
	})
}

// DeleteService refuses a service that has an association, and takes its listeners and rules with it.
func (f *Fake) DeleteService(_ context.Context, in *sdk.DeleteServiceInput, _ ...func(*sdk.Options)) (*sdk.DeleteServiceOutput, error) {
	return call(f, in, in.ServiceIdentifier, func(in *sdk.DeleteServiceInput) (*sdk.DeleteServiceOutput, error) {
		s, err := f.activeService(in.ServiceIdentifier)
		if err != nil {
			return nil, err
		} else if len(f.Associations(s)) > 0 {
			return nil, conflict("Service %s is associated with a service network", *s.Id)
		}
		f.notify(Write{ARN: *s.Arn, Deleted: true})
		s.Status = types.ServiceStatusDeleteInProgress
		f.putService(s, s.Status)
		f.later("deletion of", *s.Name, func() { f.RemoveService(s) })
		return as[sdk.DeleteServiceOutput](s), nil
	})
}

// Services lists the services, oldest first. What this and the other non-API methods return is shared, and must not be changed.
func (f *Fake) Services() []Service { return f.services.list(f.present(), "") }

// ServiceNamed returns a service, and whether it exists.
func (f *Fake) ServiceNamed(name string) (Service, bool) {
	found := f.services.where(func(s Service) bool { return *s.Name == name })
	if len(found) == 0 {
		return Service{}, false
	}
	return found[0], true
}

// PutService makes an active service or replaces its tags, at once, as if done outside the controller.
func (f *Fake) PutService(name, customDomain string, tags map[string]string) error {
	s, exists := f.ServiceNamed(name)
	switch {
	case !exists:
		in := &sdk.CreateServiceInput{Name: &name, Tags: tags}
		if customDomain != "" {
			in.CustomDomainName = &customDomain
		}
		_, err := f.addService(in, types.ServiceStatusActive)
		return err
	case customDomain != aws.ToString(s.CustomDomainName):
		return fmt.Errorf("the custom domain of service %s cannot be changed; delete the service first", name)
	default:
		return f.setTags(*s.Arn, maps.Clone(tags))
	}
}

// RemoveService deletes a service at once, with all that depends on it.
func (f *Fake) RemoveService(s Service) {
	for _, a := range f.Associations(s) {
		f.associations.remove(a.Id)
	}
	for _, l := range f.Listeners(s) {
		f.removeListener(l)
	}
	f.unsubscribe(s.Id)
	f.services.remove(s.Id)
	f.kernel.Transition(f.kernel.Draw(f.Timing.Release), sim.Activity{What: "release of the target groups of", Subject: *s.Name}, func() { f.updateGroupUsers(s) })
}
