package lattice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/towtank/towtank/engine/api/appnet"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const dnsTTL = 300

// serving returns the route's service if clients can get to it, and otherwise an empty one.
func (p *plan) serving() service {
	if p.service == nil || !p.done() || p.unready || len(p.unjoined) > 0 && len(p.service.associations) == 0 {
		return service{}
	}
	return *p.service
}

// stands reports whether a record leads to a service that is staying.
func (p *plan) stands(record *externaldns.DNSEndpoint) bool {
	return slices.ContainsFunc(record.Spec.Endpoints, func(e externaldns.Endpoint) bool {
		return len(e.Targets) == 1 && slices.Contains(p.standing, e.Targets[0])
	})
}

// publish makes the route's DNSEndpoint name its service once that serves, and removes it before that goes.
func (p *pass) publish(ctx context.Context) error {
	if !p.cached.dns || p.source == nil || p.source.kind == serviceExport {
		return nil
	}
	route, name := p.source.object, key{Namespace: p.source.Namespace, Name: appnet.DNSEndpointFor(p.source.Name)}
	record, err := reconciler.Find[externaldns.DNSEndpoint](ctx, p.cached, name)
	owned := record != nil && metav1.IsControlledBy(record, route)
	served := p.plan.serving()
	wanted := []externaldns.Endpoint{{DNSName: served.domain, Targets: []string{served.assigned}, RecordType: "CNAME", RecordTTL: dnsTTL}}
	switch unserved := served.domain == "" || served.assigned == ""; {
	case err != nil, unserved && !owned, unserved && served.arn == "" && p.plan.stands(record):
		return err
	case unserved:
		if err := p.confirm(ctx); err != nil {
			return err
		}
		err = client.IgnoreNotFound(p.env.Client.Delete(ctx, record.DeepCopy(), client.Preconditions{UID: &record.UID}))
	case record == nil:
		record = &externaldns.DNSEndpoint{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Spec: externaldns.DNSEndpointSpec{Endpoints: wanted}}
		if err := cmp.Or(p.confirm(ctx), controllerutil.SetControllerReference(route, record, p.env.Client.Scheme())); err != nil {
			return err
		}
		if err = p.env.Client.Create(ctx, record); apierrors.IsAlreadyExists(err) {
			return errCacheBehind
		}
	case !owned:
		p.plan.lacks, p.plan.obstacle = true, cmp.Or(p.plan.obstacle, fmt.Errorf("DNSEndpoint %s is not this route's, so %s is not published; delete it", name, served.domain))
	default:
		record = record.DeepCopy()
		err = p.patch(ctx, record, func() { record.Spec.Endpoints = wanted })
	}
	if err != nil {
		return fmt.Errorf("writing DNSEndpoint %s: %w", name, err)
	}
	return nil
}
