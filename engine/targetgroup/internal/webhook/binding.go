// Package webhook has the controller's admission webhooks: two that default and validate bindings, and one that adds readiness gates to pods.
package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/batch"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
	"github.com/towtank/towtank/engine/targetgroup/internal/elb"
)

type (
	binding     = v1beta1.TargetGroupBinding
	bindingSpec = v1beta1.TargetGroupBindingSpec
)

type bindingWebhook struct {
	live       client.Reader // Reads from the API server, not the cache.
	elb        *elb.Client
	clusterVPC string
	// lists lets concurrent requests share one uncached list of all bindings.
	lists *batch.Queue[struct{}, []binding]
}

// ForBindings returns the mutating and the validating webhook. They compare a binding with
// its target group only on creation, so that it can be edited and deleted after the group is gone.
func ForBindings(env engine.Env, groups *elb.Client, clusterVPC string) []engine.Hook {
	w := bindingWebhook{live: env.Live, elb: groups, clusterVPC: clusterVPC, lists: &batch.Queue[struct{}, []binding]{Clock: env.Clock, Serial: true}}
	rule := func(verb string) engine.HookRule {
		return engine.HookRule{
			Path:          "/" + verb + "-elbv2-k8s-aws-v1beta1-targetgroupbinding",
			Operations:    []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			FailurePolicy: admissionv1.Fail,
		}
	}
	return []engine.Hook{
		engine.Mutating(&binding{}, rule("mutate"), w.setDefaults),
		engine.Validating(&binding{}, rule("validate"), w.validate),
	}
}

func (w bindingWebhook) setDefaults(ctx context.Context, old, b *binding) error {
	if old != nil || len(validateSpec(b)) > 0 {
		return nil // Validation will say what is wrong, which a failed lookup would hide.
	}
	spec := &b.Spec
	group, err := w.elb.LookUp(ctx, elb.RoleOf(spec), spec.TargetGroupARN, spec.TargetGroupName)
	if err != nil {
		return lookupFailed(spec, err)
	}
	actual := elb.SpecOf(group)
	spec.TargetGroupARN = actual.TargetGroupARN
	spec.TargetType = cmp.Or(spec.TargetType, actual.TargetType)
	spec.IPAddressType = cmp.Or(spec.IPAddressType, actual.IPAddressType)
	spec.TargetGroupProtocol = cmp.Or(spec.TargetGroupProtocol, actual.TargetGroupProtocol)
	spec.VpcID = cmp.Or(spec.VpcID, actual.VpcID)
	return nil
}

func (w bindingWebhook) validate(ctx context.Context, old, b *binding) error {
	if err := validateAnnotation(old, b); err != nil {
		return err
	}
	if old != nil && equality.Semantic.DeepEqual(old.Spec, b.Spec) {
		return nil // Whatever its spec, a binding must be able to lose its finalizer.
	}
	problems := validateSpec(b)
	if old != nil {
		vpc, err := w.impliedVPC(ctx, &old.Spec, &b.Spec)
		if err != nil {
			return lookupFailed(&b.Spec, err)
		}
		problems = append(problems, validateChange(&old.Spec, &b.Spec, vpc)...)
	} else if len(problems) == 0 && b.Spec.TargetGroupARN != "" {
		group, err := w.elb.LookUpCached(ctx, elb.RoleOf(&b.Spec), b.Spec.TargetGroupARN)
		if err != nil {
			return lookupFailed(&b.Spec, err)
		}
		problems = ValidateAgainstGroup(&b.Spec, elb.SpecOf(group))
	}
	if len(problems) > 0 {
		return problems.ToAggregate()
	}
	if old != nil && old.Spec.MultiClusterTargetGroup == b.Spec.MultiClusterTargetGroup {
		return nil
	}
	return w.validateSharing(ctx, b)
}

// impliedVPC returns the VPC that a binding without spec.vpcID has been using, if an edit now sets that field.
func (w bindingWebhook) impliedVPC(ctx context.Context, old, spec *bindingSpec) (string, error) {
	if w.clusterVPC != "" || old.VpcID != "" || spec.VpcID == "" || old.TargetGroupARN == "" {
		return w.clusterVPC, nil
	}
	group, err := w.elb.LookUpCached(ctx, elb.RoleOf(spec), old.TargetGroupARN)
	return aws.ToString(group.VpcId), err
}

// validateSharing refuses a second binding of a target group, unless both may share it.
// It reads from the API server, as two bindings often come in one kubectl apply.
func (w bindingWebhook) validateSharing(ctx context.Context, b *binding) error {
	all, err := w.lists.Ask(ctx, struct{}{}, func(take func() []struct{}) ([]binding, error) {
		take()
		return bindings.List(ctx, w.live)
	})
	if err != nil {
		return fmt.Errorf("looking for other bindings of the group: %w", err)
	}
	for i := range all {
		other := &all[i]
		key := client.ObjectKeyFromObject(other)
		sameGroup := other.Spec.TargetGroupARN == b.Spec.TargetGroupARN && b.Spec.TargetGroupARN != ""
		if sameGroup && !bindings.MayShareGroup(other, b) && key != client.ObjectKeyFromObject(b) {
			return field.Forbidden(specField("targetGroupARN"), fmt.Sprintf(
				"binding %s already has this group; bindings may share one only if all set multiClusterTargetGroup", key))
		}
	}
	return nil
}

func lookupFailed(spec *bindingSpec, err error) error {
	if engine.ProblemOf(err, "").Reason == elb.ReasonRoleNotAssumed {
		return err
	}
	return fmt.Errorf("cannot look up target group %s; %s: %w", cmp.Or(spec.TargetGroupARN, spec.TargetGroupName), lookupRemedy(err), err)
}

func lookupRemedy(err error) string {
	_, called := errors.AsType[*cloud.Error](err)
	class, code := cloud.Classify(err), cloud.Code(err)
	switch {
	case errors.Is(err, cloud.ErrOverBudget):
		return "the controller's own request budget is spent, so try again, or raise --aws-api-throttle if the account's limits allow"
	case errors.Is(err, batch.ErrNotSent):
		return "the controller had too many look-ups queued to send this one in time, so try again"
	case class == cloud.Throttled:
		return "AWS is throttling the account, so try again"
	case class == cloud.Transient:
		return "AWS reports an error of its own, so try again"
	case class == cloud.Unanswered && (called || errors.Is(err, batch.ErrNoReply)):
		return "AWS is not answering, so try again"
	case class == cloud.Refused && code != elb.CodeGroupNotFound && code != elb.CodeValidation:
		return "check the controller's credentials, and that it may call elasticloadbalancing:DescribeTargetGroups"
	default:
		return "it must exist before its binding does"
	}
}
