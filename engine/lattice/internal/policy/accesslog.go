package policy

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

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/cluster"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

// Anyone who can edit a policy can edit its annotations, so what they name is checked before it is sent.
var (
	resourceID      = regexp.MustCompile(`^(sn|svc)-[0-9a-z]{17}$`)
	subscriptionARN = regexp.MustCompile(`^arn:[a-z0-9-]+:vpc-lattice:[a-z0-9-]+:\d{12}:accesslogsubscription/als-[0-9a-z]{17}$`)
)

// logController keeps an access log subscription for each AccessLogPolicy.
type logController struct {
	base
	states reconciler.States[logState]
}

type logState struct {
	state
	// deletions has the ids of subscriptions that are gone, although a read may still show them.
	deletions consistency.Writes[string, subscription]
}

func declareAccessLogs(b base) engine.Controller {
	c := &logController{base: b}
	watches := []engine.Watch{reconciler.Watch(&v1alpha1.AccessLogPolicy{}, reconciler.OwnKey, editedOrLostFinalizer())}
	return engine.Controller{
		Name: queue.AccessLogPolicies, Reconciler: b.Reconciler(queue.AccessLogPolicies, c.reconcile),
		Workers: b.Opts.Workers, Watches: append(watches, b.watchTargets(&v1alpha1.AccessLogPolicyList{}, false)...),
	}
}

func (c *logController) reconcile(ctx context.Context, key reconcile.Request) (none reconciler.Outcome, err error) {
	policy, desired, err := c.read(ctx, c.Cached, key.NamespacedName)
	if err != nil {
		return none, err
	}
	if policy == nil || isReleased(policy, appnet.AccessLogPolicyFinalizer) {
		c.states.Forget(key)
		return none, nil
	}
	s := c.states.GetOr(key, &logState{deletions: consistency.Writes[string, subscription]{}})
	s.start(c.Env.Clock.Now())
	if desired.rejection != nil && !desired.deleting {
		return c.reject(ctx, policy, policy.Conditions(), desired.rejection)
	}
	seen, readErr := c.observe(ctx, key, s, desired)
	if errors.Is(readErr, inventory.ErrNotSynced) {
		return shared.After(shared.BlockedPoll), nil
	}
	p := logPlan{annotations: desired.annotations}
	if readErr == nil {
		p = planLogs(desired, seen, s.settled, c.Opts)
	}
	if len(p.actions)+len(p.deletions) > 0 || p.removeFinalizer || p.annotations != desired.annotations {
		if err := shared.Confirm(ctx, c.Deps, c.read, key.NamespacedName, desired); err != nil {
			return none, err
		}
	}
	if p.removeFinalizer {
		return none, c.SetFinalizer(ctx, policy, appnet.AccessLogPolicyFinalizer, false)
	}
	err = c.Patch(ctx, policy, func() {
		controllerutil.AddFinalizer(policy, appnet.AccessLogPolicyFinalizer)
		shared.Annotate(policy, appnet.SubscriptionARN, p.annotations.arn)
		shared.Annotate(policy, appnet.SubscriptionResourceName, p.annotations.resourceName)
		shared.Annotate(policy, appnet.SubscribedResources, p.annotations.resourceIDs)
	})
	if err != nil {
		return none, err
	}
	failure := cmp.Or(readErr, c.applyPlan(ctx, s, p))
	if failure != nil {
		p.status = failedLogStatus(desired, failure)
	}
	if api.IsNotFound(failure) {
		c.Inventory.WakeOnChange(queue.AccessLogPolicies, key, s.poll.Last) // The service or the network may have been replaced.
	}
	if err := c.writeStatus(ctx, policy, policy.Conditions(), p.status); err != nil {
		return none, err
	}
	// A rejection here comes from Lattice, so only polling shows when its cause has gone.
	return c.schedule(&s.state, failure, cmp.Or(p.rejection, p.problem))
}

func (c *logController) applyPlan(ctx context.Context, s *logState, p logPlan) error {
	if err := c.apply(ctx, &s.state, p.actions...); err != nil {
		return err
	}
	for _, old := range p.deletions {
		if err := c.apply(ctx, &s.state, action.DeleteSubscription(old.id, string(old.destination))); err != nil {
			return err
		}
		if !c.Opts.DryRun {
			s.deletions.Remove(old.id, c.Env.Clock.Now())
		}
	}
	return nil
}

// failedLogStatus counts a destination that Lattice refuses as a mistake in the policy.
func failedLogStatus(desired desiredLogs, failure error) status {
	call, fromCloud := errors.AsType[*cloud.Error](failure)
	sentDestination := fromCloud && (call.Operation == port.CreateAccessLogSubscription || call.Operation == port.UpdateAccessLogSubscription)
	if sentDestination && (cloud.Code(failure) == api.CodeAccessDenied || cloud.Code(failure) == api.CodeValidation) {
		return status{rejection: model.Problemf(model.ReasonInvalid, "%v; check that %s exists, and that the controller's role may deliver logs to it", failure, desired.destination)}
	}
	return status{problem: callProblem(failure)}
}

// read returns a copy of a policy, or nil, and what it asks for.
func (c *logController) read(ctx context.Context, from cluster.Reader, name client.ObjectKey) (*v1alpha1.AccessLogPolicy, desiredLogs, error) {
	all, err := cluster.OldestFirst[*v1alpha1.AccessLogPolicy](ctx, from, &v1alpha1.AccessLogPolicyList{})
	i := slices.IndexFunc(all, func(p *v1alpha1.AccessLogPolicy) bool { return client.ObjectKeyFromObject(p) == name })
	if i < 0 {
		return nil, desiredLogs{}, err
	}
	p := all[i]
	d, err := c.parse(ctx, from, p)
	if err != nil || d.rejection != nil || d.deleting {
		return p, d, err
	}
	for _, older := range all[:i] {
		if older.Target().Kind != p.Target().Kind || d.target.network == "" && model.TargetOf(older) != model.TargetOf(p) {
			continue
		}
		other, err := c.parse(ctx, from, older)
		if err != nil {
			return nil, d, err
		}
		if other.rejection == nil && !other.deleting && other.target == d.target && other.destination.kind() == d.destination.kind() {
			d.conflictsWith = other.name
			break
		}
	}
	return p, d, nil
}

func (c *logController) parse(ctx context.Context, from cluster.Reader, p *v1alpha1.AccessLogPolicy) (desiredLogs, error) {
	t, badTarget, err := c.resolveTarget(ctx, from, p)
	tags, badTags := userTags(p)
	d := desiredLogs{
		name: client.ObjectKeyFromObject(p).String(), uid: p.UID, target: t, rejection: cmp.Or(badTarget, badTags),
		destination: destination(p.Spec.DestinationARN), tags: tags, deleting: p.DeletionTimestamp != nil,
		annotations: logAnnotations{p.Annotations[appnet.SubscriptionARN], p.Annotations[appnet.SubscriptionResourceName], p.Annotations[appnet.SubscribedResources]},
	}
	if d.rejection == nil && !slices.Contains([]string{"s3", "logs", "firehose"}, d.destination.kind()) {
		d.rejection = model.Problemf(model.ReasonInvalid, "spec.destinationArn must name an S3 bucket, a CloudWatch log group or a Firehose delivery stream")
	}
	return d, err
}

func (c *logController) observe(ctx context.Context, key reconcile.Request, s *logState, d desiredLogs) (seen observedLogs, err error) {
	if err := c.Inventory.CheckSynced(queue.AccessLogPolicies, key); err != nil {
		return seen, err
	}
	resources, missing := c.resourcesOf(d.target)
	if len(resources) > 0 {
		// While a service is being replaced, the new one is the one to log.
		seen.resource = resources[len(resources)-1]
		seen.oldServices = resources[:len(resources)-1]
	} else {
		seen.missing = cmp.Or(missing, fmt.Errorf("%s has no Lattice service yet; see its status", d.target.route))
	}
	if seen.missing != nil && !d.deleting {
		c.Inventory.WakeOnChange(queue.AccessLogPolicies, key, max(s.poll.Last, shared.TransitionPoll))
	}
	ids := append(strings.Fields(d.annotations.resourceIDs), seen.resource.ID)
	for _, id := range sortedSet(ids) {
		if resourceID.MatchString(id) {
			err = cmp.Or(err, c.listSubscriptions(ctx, id, &seen))
		}
	}
	// The AWS Gateway API Controller records a subscription by its ARN alone.
	arn := d.annotations.arn
	listed := slices.ContainsFunc(seen.subscriptions, func(s subscription) bool { return s.arn == arn })
	if err == nil && !listed && subscriptionARN.MatchString(arn) && c.Opts.InAccount(arn) {
		out, failure := cloud.Call(ctx, c.API.Account, port.GetAccessLogSubscription, c.API.Lattice.GetAccessLogSubscription, &sdk.GetAccessLogSubscriptionInput{AccessLogSubscriptionIdentifier: &arn})
		if failure != nil && !api.IsNotFound(failure) {
			err = fmt.Errorf("reading subscription %s: %w", arn, failure)
		} else if failure == nil && out.ResourceId != nil && !slices.Contains(ids, *out.ResourceId) {
			err = c.listSubscriptions(ctx, *out.ResourceId, &seen)
		}
	}
	s.deletions.Expire(s.startedAt, consistency.ExtremeReadLag)
	seen.subscriptions = slices.DeleteFunc(seen.subscriptions, func(found subscription) bool { return s.deletions[found.id].Deleted })
	return seen, err
}

// listSubscriptions adds the subscriptions of a service or a network to seen. It leaves out
// the logs of a network's resource configurations, which are separate from the logs of its services.
func (c *logController) listSubscriptions(ctx context.Context, id string, seen *observedLogs) error {
	items, err := api.ListAll[types.AccessLogSubscriptionSummary](ctx, c.API, port.ListAccessLogSubscriptions, c.API.Lattice.ListAccessLogSubscriptions,
		sdk.ListAccessLogSubscriptionsInput{ResourceIdentifier: &id})
	if err != nil && !api.IsNotFound(err) {
		return fmt.Errorf("listing the subscriptions of %s: %w", id, err)
	}
	for _, item := range items {
		if item.ServiceNetworkLogType == types.ServiceNetworkLogTypeResource {
			continue
		}
		s := subscription{id: aws.ToString(item.Id), arn: aws.ToString(item.Arn), resourceID: id, destination: destination(aws.ToString(item.DestinationArn))}
		s.tags, err = c.API.Tags(ctx, s.arn)
		if err != nil {
			return fmt.Errorf("reading the tags of subscription %s: %w", s.id, err)
		}
		seen.subscriptions = append(seen.subscriptions, s)
	}
	return nil
}
