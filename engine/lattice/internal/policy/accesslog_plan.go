package policy

import (
	"slices"
	"strings"

	k8stypes "k8s.io/apimachinery/pkg/types"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// A destination is the ARN of a bucket, a log group or a delivery stream.
type destination string

// kind returns the AWS service in the ARN. A resource can have one subscription for each.
func (d destination) kind() string {
	parts := strings.Split(string(d), ":")
	if len(parts) < 3 {
		return ""
	}
	return parts[2]
}

// equal allows for the two spellings of a log group's ARN.
func (d destination) equal(other destination) bool {
	return strings.TrimSuffix(string(d), ":*") == strings.TrimSuffix(string(other), ":*")
}

// desiredLogs is what one AccessLogPolicy asks for.
type desiredLogs struct {
	// name is NAMESPACE/NAME.
	name        string
	uid         k8stypes.UID
	target      target
	rejection   *model.Problem
	destination destination
	tags        model.Tags
	// conflictsWith names an older policy for the same target and kind of destination.
	conflictsWith string
	annotations   logAnnotations
	deleting      bool
}

// logAnnotations are the controller's annotations on a policy.
type logAnnotations struct {
	arn, resourceName string
	// resourceIDs lists the services and networks that may have a subscription of the policy.
	// Lattice lists subscriptions only by service or network, so an id is added before a creation is sent.
	resourceIDs string
}

type subscription struct {
	id, arn, resourceID string
	destination         destination
	tags                model.Tags
}

// observedLogs is the state of Lattice, as far as it concerns one policy.
type observedLogs struct {
	// resource is the one to log, unless missing says why there is none.
	resource      api.Resource
	missing       error
	subscriptions []subscription
	// oldServices are the route's other services. They stay logged until they go.
	oldServices []api.Resource
}

type logPlan struct {
	status
	actions []action.Action
	// deletions follow the actions.
	deletions       []subscription
	annotations     logAnnotations
	removeFinalizer bool
}

// planLogs plans one policy's subscription. If settled is set, seen shows every creation that has been sent.
func planLogs(d desiredLogs, seen observedLogs, settled bool, opts model.Options) logPlan {
	tags := opts.ResourceTags(d.tags)
	tags[appnet.AccessLogPolicyTag] = d.name
	isOurs := func(s subscription) bool { return opts.Manages(s.tags) && s.tags[appnet.AccessLogPolicyTag] == d.name }
	p := logPlan{annotations: d.annotations}
	var ours []subscription
	var resourceIDs []string
	for _, s := range seen.subscriptions {
		if isOurs(s) {
			ours = append(ours, s)
			resourceIDs = append(resourceIDs, s.resourceID)
		}
	}
	if !settled {
		resourceIDs = append(resourceIDs, strings.Fields(d.annotations.resourceIDs)...)
	}
	existing := slices.IndexFunc(seen.subscriptions, func(s subscription) bool {
		return s.resourceID == seen.resource.ID && s.destination.kind() == d.destination.kind()
	})
	switch {
	case d.deleting:
		p.deletions = ours
		p.problem = inProgress()
		p.removeFinalizer = len(ours) == 0 && settled
	case seen.missing != nil:
		p.problem = model.Problemf(model.ReasonPending, "%v", seen.missing)
	case existing >= 0 && isOurs(seen.subscriptions[existing]):
		p.update(d, seen, seen.subscriptions[existing], ours, tags)
	case existing >= 0:
		p.rejection = subscriptionConflict(seen.subscriptions[existing], seen.resource, opts)
	case d.conflictsWith != "":
		p.rejection = model.Problemf(gateway.PolicyReasonConflicted, "the older policy %s has the same target and type of destination; delete one of the two", d.conflictsWith)
	default:
		resourceIDs = append(resourceIDs, seen.resource.ID)
		p.actions = []action.Action{action.CreateSubscription(seen.resource, string(d.destination), tags)}
		p.problem = inProgress()
	}
	p.annotations.resourceIDs = strings.Join(sortedSet(resourceIDs), " ")
	return p
}

// update corrects the current subscription. The policy's older subscriptions are deleted only now that the current one exists.
func (p *logPlan) update(d desiredLogs, seen observedLogs, current subscription, ours []subscription, tags model.Tags) {
	p.annotations.arn = current.arn
	p.annotations.resourceName = seen.resource.Name
	if !current.destination.equal(d.destination) {
		p.actions = append(p.actions, action.SetLogDestination(current.id, string(d.destination)))
	}
	p.deletions = slices.DeleteFunc(ours, func(s subscription) bool {
		return s.id == current.id || slices.ContainsFunc(seen.oldServices, func(old api.Resource) bool { return old.ID == s.resourceID })
	})
	if len(p.actions)+len(p.deletions) > 0 {
		p.problem = inProgress()
	}
	p.actions = append(p.actions, action.Retag(current.arn, current.id, current.tags, tags)...)
}

func subscriptionConflict(s subscription, resource api.Resource, opts model.Options) *model.Problem {
	whose := "which is not this cluster's"
	if opts.Manages(s.tags) {
		whose = "of the policy " + s.tags[appnet.AccessLogPolicyTag]
	}
	return model.Problemf(gateway.PolicyReasonConflicted, "%s can have one subscription for each type of destination, and has %s, %s; delete that, or choose another type",
		resource.Name, s.id, whose)
}
