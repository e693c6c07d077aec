package lattice

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
)

// defaultPriority is the priority of the rule which stands for a listener's default action.
const defaultPriority = 99999

// CreateListener makes a listener and its default rule, at once.
func (f *Fake) CreateListener(_ context.Context, in *sdk.CreateListenerInput, _ ...func(*sdk.Options)) (*sdk.CreateListenerOutput, error) {
	return create(f, in, in.Name, in.ClientToken, func(in *sdk.CreateListenerInput) (*sdk.CreateListenerOutput, error) {
		s, err := f.activeService(in.ServiceIdentifier)
		if err != nil {
			return nil, err
		}
		l := *as[Listener](in)
		l.ServiceArn, l.ServiceId = s.Arn, s.Id
		if l.Port == nil {
			l.Port = new(int32(443))
			if l.Protocol == types.ListenerProtocolHttp {
				*l.Port = 80
			}
		}
		if err := cmp.Or(f.checkListener(s, l), checkTags(in.Tags), f.checkAction(s, l, nil, l.DefaultAction)); err != nil {
			return nil, err
		}
		l.Id, l.Arn, l.CreatedAt = f.listeners.add(*s.Arn, in.Tags)
		r := Rule{Name: new("default"), IsDefault: new(true), Priority: new(int32(defaultPriority))}
		r.Id, r.Arn, r.CreatedAt = f.rules.add(*l.Arn, nil)
		f.putListener(s, l, r)
		return as[sdk.CreateListenerOutput](l), nil
	})
}

func (f *Fake) checkListener(s Service, l Listener) error {
	switch err := cmp.Or(f.listeners.checkName(l.Name, 63), within("port", l.Port, 1, 65535)); {
	case err != nil:
		return err
	case !slices.Contains(l.Protocol.Values(), l.Protocol):
		return invalid("protocol must be one of %v", l.Protocol.Values())
	case l.Protocol == types.ListenerProtocolTlsPassthrough && s.CustomDomainName == nil:
		return invalid("A TLS listener needs a service that has a custom domain")
	case slices.ContainsFunc(f.Listeners(s), func(other Listener) bool { return *other.Name == *l.Name || *other.Port == *l.Port }):
		return conflict("Service %s has a listener of that name or port already", *s.Id)
	}
	return f.listeners.checkQuota(*s.Arn, f.Quotas.ListenersPerService)
}

func (f *Fake) putListener(s Service, l Listener, fallback Rule) {
	f.listeners.put(l.Id, l, fmt.Sprintf("(%s) listens on %d for %s", *s.Name, *l.Port, l.Protocol))
	fallback.Action = l.DefaultAction
	f.putRule(s, fallback)
}

// findListener returns a listener of a service, both as they were at a time.
func (f *Fake) findListener(at time.Duration, service, listener *string) (s Service, l Listener, err error) {
	if s, err = f.services.find(at, service); err == nil {
		l, err = f.listeners.findUnder(at, *s.Arn, listener)
	}
	return s, l, err
}

// openListener returns a listener that can be changed.
func (f *Fake) openListener(service, listener *string) (Service, Listener, error) {
	if _, err := f.activeService(service); err != nil {
		return Service{}, Listener{}, err
	}
	return f.findListener(f.present(), service, listener)
}

// GetListener shows the default action.
func (f *Fake) GetListener(_ context.Context, in *sdk.GetListenerInput, _ ...func(*sdk.Options)) (*sdk.GetListenerOutput, error) {
	return call(f, in, in.ListenerIdentifier, func(in *sdk.GetListenerInput) (*Listener, error) {
		_, l, err := f.findListener(f.shown(), in.ServiceIdentifier, in.ListenerIdentifier)
		return as[Listener](l), err
	})
}

// ListListeners shows no actions.
func (f *Fake) ListListeners(_ context.Context, in *sdk.ListListenersInput, _ ...func(*sdk.Options)) (*sdk.ListListenersOutput, error) {
	return call(f, in, in.ServiceIdentifier, func(in *sdk.ListListenersInput) (*sdk.ListListenersOutput, error) {
		at := f.shown()
		s, err := f.services.find(at, in.ServiceIdentifier)
		if err != nil {
			return nil, err
		}
		part, next, err := page(f.listeners.list(at, *s.Arn), func(l Listener) string { return *l.Id }, in.MaxResults, in.NextToken)
		return &sdk.ListListenersOutput{Items: each[types.ListenerSummary](part), NextToken: next}, err
	})
}

// UpdateListener changes the default action.
func (f *Fake) UpdateListener(_ context.Context, in *sdk.UpdateListenerInput, _ ...func(*sdk.Options)) (*sdk.UpdateListenerOutput, error) {
	return call(f, in, in.ListenerIdentifier, func(in *sdk.UpdateListenerInput) (*sdk.UpdateListenerOutput, error) {
		s, l, err := f.openListener(in.ServiceIdentifier, in.ListenerIdentifier)
		if err != nil {
			return nil, err
		}
		fallback := f.rules.list(f.present(), *l.Arn)[0]
		if err := f.checkAction(s, l, fallback.Id, in.DefaultAction); err != nil {
			return nil, err
		}
		l.DefaultAction = in.DefaultAction
		f.putListener(s, l, fallback)
		return as[sdk.UpdateListenerOutput](l), nil
	})
}

// DeleteListener takes the listener's rules with it.
func (f *Fake) DeleteListener(_ context.Context, in *sdk.DeleteListenerInput, _ ...func(*sdk.Options)) (*sdk.DeleteListenerOutput, error) {
	return call(f, in, in.ListenerIdentifier, func(in *sdk.DeleteListenerInput) (*sdk.DeleteListenerOutput, error) {
		s, l, err := f.openListener(in.ServiceIdentifier, in.ListenerIdentifier)
		if err == nil {
			f.RemoveListener(s, l)
		}
		return &sdk.DeleteListenerOutput{}, err
	})
}

// Listeners lists a service's listeners, oldest first.
func (f *Fake) Listeners(s Service) []Listener { return f.listeners.list(f.present(), *s.Arn) }

// RemoveListener deletes a listener and its rules, at once.
func (f *Fake) RemoveListener(s Service, l Listener) {
	f.removeListener(l)
	f.updateGroupUsers(s)
}

func (f *Fake) removeListener(l Listener) {
	for _, r := range f.Rules(l) {
		f.rules.remove(r.Id)
	}
	f.listeners.remove(l.Id)
}
