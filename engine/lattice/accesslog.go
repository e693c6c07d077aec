package lattice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// Anyone who can edit a policy can edit its annotations, so what they name is checked before it is sent.
var (
	loggedID        = regexp.MustCompile(`^(sn|svc)-[0-9a-z]{17}$`)
	subscriptionARN = regexp.MustCompile(`^arn:[a-z0-9-]+:vpc-lattice:[a-z0-9-]+:\d{12}:accesslogsubscription/als-[0-9a-z]{17}$`)
)

// accessLogs keeps a subscription for each AccessLogPolicy.
type accessLogs struct {
	*shared
	events engine.Recorder
	reconciler.States[logMemory]
}

type logMemory struct {
	progress
	// deleted holds the ids of subscriptions that are gone, though a read may still show them.
	deleted []string
}

func (r *accessLogs) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	object, m, err := r.read(ctx, r.cached, req.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	if object == nil || isReleased(object, appnet.AccessLogPolicyFinalizer) {
		r.Forget(req)
		return reconcile.Result{}, nil
	}
	return ending(r.pass(ctx, r.Get(req), object, m))
}

func (r *accessLogs) pass(ctx context.Context, memory *logMemory, object *v1alpha1.AccessLogPolicy, m logModel) (reconcile.Result, error) {
	memory.begin(r.env.Clock.Now())
	if m.rejection != nil && !m.deleting {
		return r.reportRejection(ctx, r.events, object, object.Conditions(), m.rejection)
	}
	seen, unread := r.observe(ctx, memory, m)
	if errors.Is(unread, errUnsurveyed) {
		return reconciler.PollAfter(obstaclePoll), nil
	}
	p := logPlan{record: m.record}
	if unread == nil {
		p = planLogs(m, seen, memory.settled, r.opts)
	}
	if len(p.actions) > 0 || p.released || p.record != m.record {
		err := confirmModel(r.shared, m, func(from view) (logModel, error) {
			_, live, err := r.read(ctx, from, m.name)
			return live, err
		})
		if err != nil {
			return reconcile.Result{}, err
		}
	}
	if p.released {
		return reconcile.Result{}, r.hold(ctx, object, appnet.AccessLogPolicyFinalizer, false)
	}
	err := r.patch(ctx, object, func() {
		controllerutil.AddFinalizer(object, appnet.AccessLogPolicyFinalizer)
		annotate(object, appnet.SubscriptionARN, p.record.arn)
		annotate(object, appnet.SubscriptionResourceName, p.record.resourceName)
		annotate(object, appnet.SubscribedResources, p.record.resources)
	})
	if err != nil {
		return reconcile.Result{}, err
	}
	failure := cmp.Or(unread, r.act(ctx, memory, p.actions))
	if failure != nil {
		p.standing = failedStanding(m, failure)
	}
	if isNotFound(failure) {
		r.inventory.await(m.waiter(), memory.last) // The service or the network may have been replaced.
	}
	err = r.writeVerdict(ctx, r.events, object, object.Conditions(), p.standing, func() {})
	if err != nil {
		return reconcile.Result{}, err
	}
	if p.rejection != nil {
		p.delay = obstructed(reasonInvalid, "%s", p.rejection.message) // Only a poll tells when the cloud's reason has gone.
	}
	return r.nextPass(&memory.progress, failure, p.delay)
}

func (r *accessLogs) act(ctx context.Context, memory *logMemory, actions []action) error {
	for _, a := range actions {
		err := r.perform(ctx, &memory.progress, []action{a})
		if err != nil {
			return err
		}
		deletion, deletes := a.(deleteSubscription)
		if deletes && !r.opts.DryRun {
			memory.deleted = append(memory.deleted, deletion.subscription.id)
		}
	}
	return nil
}

// failedStanding takes the refusal of a destination for a flaw of the policy.
func failedStanding(m logModel, failure error) standing {
	call, fromCloud := errors.AsType[*cloud.Error](failure)
	sendsDestination := fromCloud && (call.Operation == port.CreateAccessLogSubscription || call.Operation == port.UpdateAccessLogSubscription)
	if sendsDestination && (cloud.Code(failure) == codeAccessDenied || cloud.Code(failure) == "ValidationException") {
		return standing{rejection: rejected(gateway.PolicyReasonInvalid, "%v; check that %s exists, and that the controller's role may deliver logs to it", failure, m.destination)}
	}
	return standing{delay: delayOf(failure)}
}

// read returns a copy of the policy, or nil, and its model.
func (r *accessLogs) read(ctx context.Context, from view, name key) (*v1alpha1.AccessLogPolicy, logModel, error) {
	all, err := oldestFirst[*v1alpha1.AccessLogPolicy](ctx, from, &v1alpha1.AccessLogPolicyList{})
	i := slices.IndexFunc(all, func(p *v1alpha1.AccessLogPolicy) bool { return client.ObjectKeyFromObject(p) == name })
	if i < 0 {
		return nil, logModel{}, err
	}
	m, err := r.modelLogPolicy(ctx, from, all[i])
	if err != nil || m.rejection != nil || m.deleting {
		return all[i], m, err
	}
	for _, older := range all[:i] {
		sameKind := older.Spec.TargetRef.Kind == all[i].Spec.TargetRef.Kind
		if !sameKind || m.target.network == "" && attachedTo(older) != attachedTo(all[i]) {
			continue
		}
		other, err := r.modelLogPolicy(ctx, from, older)
		if err != nil {
			return nil, m, err
		}
		if other.rejection == nil && !other.deleting && other.target == m.target && other.destination.service() == m.destination.service() {
			m.rival = other.name.String()
			break
		}
	}
	return all[i], m, nil
}

func (r *accessLogs) modelLogPolicy(ctx context.Context, from view, p *v1alpha1.AccessLogPolicy) (logModel, error) {
	target, untargeted, err := r.resolveTarget(ctx, from, p, gatewaysAndRoutes()...)
	annotated, mistagged := annotatedTags(p)
	m := logModel{
		name: client.ObjectKeyFromObject(p), uid: p.UID, target: target, rejection: cmp.Or(untargeted, mistagged),
		destination: destination(p.Spec.DestinationARN), tags: annotated, deleting: p.DeletionTimestamp != nil,
		record: logRecord{
			arn: p.Annotations[appnet.SubscriptionARN], resourceName: p.Annotations[appnet.SubscriptionResourceName], resources: p.Annotations[appnet.SubscribedResources],
		},
	}
	if m.rejection == nil && !slices.Contains([]string{"s3", "logs", "firehose"}, m.destination.service()) {
		m.rejection = rejected(gateway.PolicyReasonInvalid, "spec.destinationArn must name an S3 bucket, a CloudWatch log group or a Firehose delivery stream")
	}
	return m, err
}

func (r *accessLogs) observe(ctx context.Context, memory *logMemory, m logModel) (seen logState, err error) {
	err = r.inventory.open(m.waiter())
	if err != nil {
		return seen, err
	}
	seen.resource, seen.absence = r.findLogged(m.target)
	for _, l := range r.inventory.findServices(func(l listing) bool { return r.opts.owns(m.target.route, l.tags) && l.id != seen.resource.id }) {
		seen.predecessors = append(seen.predecessors, l.id)
	}
	if seen.absence != nil && !m.deleting {
		r.inventory.await(m.waiter(), max(memory.last, transitionPoll))
	}
	if memory.began.Sub(memory.wroteAt) > 2*consistency.RequestLanding {
		memory.deleted = nil
	}
	places := append(strings.Fields(m.record.resources), seen.resource.id)
	list := func(place string) error {
		found, err := r.listSubscriptions(ctx, place)
		seen.subscriptions = append(seen.subscriptions, found...)
		return err
	}
	for _, place := range sortedSet(places) {
		if loggedID.MatchString(place) {
			err = cmp.Or(err, list(place))
		}
	}
	// Upstream records a subscription by its ARN alone.
	listed := slices.ContainsFunc(seen.subscriptions, func(s subscription) bool { return s.arn == m.record.arn })
	if err == nil && !listed && subscriptionARN.MatchString(m.record.arn) && r.opts.inAccount(m.record.arn) {
		var place string
		place, err = r.placeOf(ctx, m.record.arn)
		if place != "" && !slices.Contains(places, place) {
			err = list(place)
		}
	}
	seen.subscriptions = slices.DeleteFunc(seen.subscriptions, func(s subscription) bool { return slices.Contains(memory.deleted, s.id) })
	return seen, err
}

// findLogged returns the network or the service of a target, or says why there is none.
func (r *accessLogs) findLogged(target policyTarget) (loggedResource, error) {
	if target.network != "" {
		n, err := pickNetwork(r.inventory.listNetworks(), target.network)
		return loggedResource(n), err
	}
	services := r.inventory.findServices(func(l listing) bool { return r.opts.owns(target.route, l.tags) })
	if len(services) == 0 {
		return loggedResource{}, fmt.Errorf("%s has no Lattice service yet; see its status", target.route)
	}
	// While a service is being replaced, the new one is the one to log.
	newest := slices.MaxFunc(services, func(a, b listing) int { return a.created.Compare(b.created) })
	return loggedResource{newest.id, newest.arn, newest.name}, nil
}

// placeOf returns the id of what a subscription logs, or "" if there is no such subscription.
func (r *accessLogs) placeOf(ctx context.Context, arn string) (string, error) {
	out, err := cloud.Call(ctx, r.Account, port.GetAccessLogSubscription, r.Lattice.GetAccessLogSubscription, &sdk.GetAccessLogSubscriptionInput{AccessLogSubscriptionIdentifier: &arn})
	if isNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("reading subscription %s: %w", arn, err)
	}
	return aws.ToString(out.ResourceId), nil
}

// listSubscriptions leaves out the logs of a network's resource configurations, which are apart from those of its services.
func (r *accessLogs) listSubscriptions(ctx context.Context, place string) (all []subscription, err error) {
	items, err := pages(func(token *string) ([]types.AccessLogSubscriptionSummary, *string, error) {
		out, err := cloud.Call(ctx, r.Account, port.ListAccessLogSubscriptions, r.Lattice.ListAccessLogSubscriptions,
			&sdk.ListAccessLogSubscriptionsInput{ResourceIdentifier: &place, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.Items, out.NextToken, nil
	})
	if err != nil && !isNotFound(err) {
		return nil, fmt.Errorf("listing the subscriptions of %s: %w", place, err)
	}
	for _, item := range items {
		if item.ServiceNetworkLogType == types.ServiceNetworkLogTypeResource {
			continue
		}
		s := subscription{id: aws.ToString(item.Id), arn: aws.ToString(item.Arn), place: place, destination: destination(aws.ToString(item.DestinationArn))}
		s.tags, err = r.readTags(ctx, s.arn)
		if err != nil {
			return nil, fmt.Errorf("reading the tags of subscription %s: %w", s.id, err)
		}
		all = append(all, s)
	}
	return all, nil
}
