package invariants

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file checks AccessLogPolicies.

var logDestination = regexp.MustCompile(`^arn:[a-z-]+:(s3:::[^/]|logs:[a-z0-9-]+:\d+:log-group:.|firehose:[a-z0-9-]+:\d+:deliverystream/.)`)

func (d *domain) logPolicies() []*v1alpha1.AccessLogPolicy {
	return byAge(check.List[*v1alpha1.AccessLogPolicy](d.Server, "AccessLogPolicy"))
}

func destinationType(arn string) string { return strings.Split(arn, ":")[2] }

// subscriber returns the policy that a subscription's tags name, and whether the tags say that this cluster manages the subscription.
func (d *domain) subscriber(arn string) (_ client.ObjectKey, ours bool) {
	namespace, name, named := strings.Cut(d.Lattice.Tags(arn)[appnet.AccessLogPolicyTag], "/")
	return client.ObjectKey{Namespace: namespace, Name: name}, named && d.manages(arn)
}

func (d *domain) subscriptionsOf(p *v1alpha1.AccessLogPolicy) []lattice.Subscription {
	return check.Without(d.Lattice.Subscriptions(), func(s lattice.Subscription) bool {
		name, ours := d.subscriber(*s.Arn)
		return !ours || name != client.ObjectKeyFromObject(p)
	})
}

func (d *domain) logPolicyRefusal(p *v1alpha1.AccessLogPolicy) string {
	reason := cmp.Or(d.targetRefusal(p, "Gateway", "HTTPRoute", "GRPCRoute"), tagsRefusal(p))
	if reason == "" && !slices.Contains([]string{"s3", "logs", "firehose"}, destinationType(p.Spec.DestinationARN)) {
		return "Invalid"
	}
	return reason
}

// loggedBy returns the ids of the network, or of the services, that a policy is for. The newest is last.
func (d *domain) loggedBy(p *v1alpha1.AccessLogPolicy) (ids []string) {
	ref := p.Spec.TargetRef
	n, exists := d.targetNetwork(p)
	if ref.Kind == "Gateway" && exists {
		return []string{*n.Id}
	}
	for _, s := range d.Lattice.Services() {
		if d.sourceAt(*s.Arn) == fmt.Sprintf("%s %s/%s", ref.Kind, p.Namespace, ref.Name) {
			ids = append(ids, *s.Id)
		}
	}
	return ids
}

func (v *review) checkLogPolicy(p *v1alpha1.AccessLogPolicy) string {
	if p.DeletionTimestamp != nil {
		return expectFinalizer(p, appnet.AccessLogPolicyFinalizer, false)
	}
	conditions := p.Status.Conditions
	destination := p.Spec.DestinationARN
	if v.logPolicyRefusal(p) != "" {
		return expectAccepted(p, conditions, v.logPolicyRefusal(p), false)
	}
	logged := v.loggedBy(p)
	if len(logged) == 0 {
		return cmp.Or(v.checkLogRecord(p), expectAccepted(p, conditions, "Accepted", false))
	}
	inPlace := func(s lattice.Subscription) bool {
		return *s.ResourceId == logged[len(logged)-1] && destinationType(*s.DestinationArn) == destinationType(destination)
	}
	conflicts := func(other *v1alpha1.AccessLogPolicy) bool {
		return other.DeletionTimestamp == nil && v.logPolicyRefusal(other) == "" && slices.Equal(v.loggedBy(other), logged) && destinationType(other.Spec.DestinationARN) == destinationType(destination)
	}
	all := v.logPolicies()
	own := v.subscriptionsOf(p)
	i := slices.IndexFunc(own, inPlace)
	existing := slices.IndexFunc(v.Lattice.Subscriptions(), inPlace)
	oldest := all[slices.IndexFunc(all, conflicts)]
	accepted := currentCondition(conditions, "Accepted", p)
	switch {
	case i < 0 && existing >= 0:
		return cmp.Or(v.checkLogRecord(p), v.expectConflictWith(accepted, v.Lattice.Subscriptions()[existing]), expectAccepted(p, conditions, "Conflicted", false))
	case i < 0 && oldest.UID != p.UID:
		return cmp.Or(v.checkLogRecord(p), expectFailure(accepted, "Conflicted", "older policy "+client.ObjectKeyFromObject(oldest).String()), expectAccepted(p, conditions, "Conflicted", false))
	case len(destination) < 20 || len(destination) > 2048 || !logDestination.MatchString(destination):
		return cmp.Or(v.checkLogRecord(p, logged...), expectAccepted(p, conditions, "Invalid", false))
	case i < 0:
		return "it has no subscription for its target and its type of destination"
	case strings.TrimSuffix(*own[i].DestinationArn, ":*") != strings.TrimSuffix(destination, ":*"):
		return "its logs go to " + *own[i].DestinationArn
	}
	return cmp.Or(expectFinalizer(p, appnet.AccessLogPolicyFinalizer, true), v.expectTags(p, *own[i].Arn), expectAnnotation(p, appnet.SubscriptionARN, *own[i].Arn),
		expectAnnotation(p, appnet.SubscriptionResourceName, v.Lattice.LoggedName(own[i])), v.checkLogRecord(p), expectAccepted(p, conditions, "Accepted", true))
}

// expectConflictWith requires a condition to say which subscription a policy conflicts with, and who owns that subscription.
func (d *domain) expectConflictWith(accepted metav1.Condition, s lattice.Subscription) string {
	whose := "not this cluster's"
	if d.manages(*s.Arn) {
		whose = d.Lattice.Tags(*s.Arn)[appnet.AccessLogPolicyTag]
	}
	return cmp.Or(expectFailure(accepted, "Conflicted", *s.Id), expectFailure(accepted, "Conflicted", whose))
}

// checkLogRecord requires a policy's annotation to name only resources that have one of the policy's subscriptions, or that are listed in tried.
func (d *domain) checkLogRecord(p *v1alpha1.AccessLogPolicy, tried ...string) string {
	for id := range strings.FieldsSeq(p.Annotations[appnet.SubscribedResources]) {
		subscribed := slices.ContainsFunc(d.subscriptionsOf(p), func(s lattice.Subscription) bool { return *s.ResourceId == id })
		if !subscribed && !slices.Contains(tried, id) {
			return fmt.Sprintf("the annotation %s still names %s", appnet.SubscribedResources, id)
		}
	}
	return ""
}

// checkLogLeaks finds a subscription that no policy asks for. A policy that is not Programmed may keep its subscriptions.
func (v *review) checkLogLeaks() *check.Violation {
	for _, s := range v.Lattice.Subscriptions() {
		name, ours := v.subscriber(*s.Arn)
		if !ours {
			continue
		}
		p := kube.Stored[*v1alpha1.AccessLogPolicy](v.Server, name)
		needed := p != nil && p.DeletionTimestamp == nil &&
			(p.Annotations[appnet.SubscriptionARN] == *s.Arn || notProgrammed(p.Status.Conditions, p))
		onPredecessor := p != nil && p.DeletionTimestamp == nil && slices.Contains(v.loggedBy(p), *s.ResourceId) && *s.ResourceId != slices.Max(v.loggedBy(p))
		if !needed && !onPredecessor {
			return check.NoLeak.Violated([]string{name.Name, *s.Id}, "the subscription of %s to %s still exists, but AccessLogPolicy %s does not ask for it",
				v.Lattice.LoggedName(s), *s.DestinationArn, name)
		}
	}
	return nil
}

// checkLogsKept finds the deletion of a policy's only subscription, before its replacement has been made.
func (d *domain) checkLogsKept(arn string) *check.Violation {
	name, ours := d.subscriber(arn)
	p := kube.Stored[*v1alpha1.AccessLogPolicy](d.Server, name)
	if !ours || p == nil || p.DeletionTimestamp != nil || len(d.subscriptionsOf(p)) != 1 {
		return nil
	}
	if cmp.Or(d.policies.subscribed[name.String()], arn) != arn || d.CloudDeletedSince(d.OldestRead()) {
		return nil
	}
	return check.ServingKept.Violated([]string{name.Name, path.Base(arn)}, "the only subscription of AccessLogPolicy %s was deleted before another was made", name)
}
