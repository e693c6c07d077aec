package webhook

import (
	"fmt"
	"net/netip"
	"regexp"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
)

var vpcIDPattern = regexp.MustCompile(`^vpc-([0-9a-f]{8}|[0-9a-f]{17}|[0-9a-f]{32})$`)

func specField(name string) *field.Path { return field.NewPath("spec", name) }

// validateSpec checks what can be told from the binding alone.
func validateSpec(b *binding) field.ErrorList {
	var problems field.ErrorList
	spec := &b.Spec
	kind := bindings.TargetType(b)
	forbid := func(violated bool, name, why string) {
		if violated {
			problems = append(problems, field.Forbidden(specField(name), why))
		}
	}
	if spec.TargetGroupARN == "" && spec.TargetGroupName == "" {
		problems = append(problems, field.Required(specField("targetGroupARN"), "give it, or targetGroupName"))
	}
	if spec.VpcID != "" && !vpcIDPattern.MatchString(spec.VpcID) {
		problems = append(problems, field.Invalid(specField("vpcID"), spec.VpcID, "must be vpc- and 8, 17 or 32 lower-case hexadecimal digits"))
	}
	forbid(kind == v1beta1.TargetTypeIP && spec.NodeSelector != nil, "nodeSelector", "only instance targets are chosen by node")
	forbid(kind == v1beta1.TargetTypeInstance && spec.IAMRoleARNToAssume != "", "iamRoleArnToAssume", "a group in another account takes only ip targets")
	forbid(kind == v1beta1.TargetTypeInstance && bindings.IsQUIC(b), "targetGroupProtocol", "QUIC needs ip targets")
	problems = append(problems, metavalidation.ValidateLabelSelector(spec.NodeSelector, metavalidation.LabelSelectorValidationOptions{}, specField("nodeSelector"))...)
	if spec.Networking != nil {
		for i, rule := range spec.Networking.Ingress {
			problems = append(problems, validateRule(rule, kind, specField("networking").Child("ingress").Index(i))...)
		}
	}
	return problems
}

func validateRule(rule v1beta1.IngressRule, kind v1beta1.TargetType, path *field.Path) field.ErrorList {
	var problems field.ErrorList
	for i, peer := range rule.From {
		at := path.Child("from").Index(i)
		if (peer.IPBlock == nil) == (peer.SecurityGroup == nil) {
			problems = append(problems, field.Required(at, "give either ipBlock or securityGroup"))
		} else if peer.IPBlock != nil {
			if _, err := netip.ParsePrefix(peer.IPBlock.CIDR); err != nil {
				problems = append(problems, field.Invalid(at.Child("ipBlock", "cidr"), peer.IPBlock.CIDR, "must be a block such as 10.0.0.0/16"))
			}
		}
	}
	for i, port := range rule.Ports {
		if port.Port != nil && port.Port.Type == intstr.String && kind == v1beta1.TargetTypeInstance {
			problems = append(problems, field.Invalid(path.Child("ports").Index(i).Child("port"), port.Port.StrVal, "instance targets need a port number"))
		}
	}
	return problems
}

func validateChange(old, spec *bindingSpec, clusterVPC string) field.ErrorList {
	var problems field.ErrorList
	unchanged := func(same bool, name string) {
		if !same {
			problems = append(problems, field.Forbidden(specField(name), "cannot be changed; create a new binding instead"))
		}
	}
	unchanged(old.TargetGroupARN == spec.TargetGroupARN, "targetGroupARN")
	unchanged(ptr.Equal(old.TargetType, spec.TargetType), "targetType")
	// Bindings older than these two fields may set them to the values that they implied.
	unchanged(ptr.Equal(old.IPAddressType, spec.IPAddressType) || old.IPAddressType == nil && *spec.IPAddressType == v1beta1.IPv4, "ipAddressType")
	unchanged(old.VpcID == spec.VpcID || old.VpcID == "" && spec.VpcID == clusterVPC, "vpcID")
	return problems
}

// ValidateAgainstGroup compares the fields that a spec sets with those of its target group.
func ValidateAgainstGroup(spec *bindingSpec, group bindingSpec) field.ErrorList {
	if kind := *group.TargetType; kind != v1beta1.TargetTypeIP && kind != v1beta1.TargetTypeInstance {
		return field.ErrorList{field.Invalid(specField("targetGroupARN"), spec.TargetGroupARN,
			fmt.Sprintf("the group takes %s targets; bind one that takes ip or instance targets", kind))}
	}
	var problems field.ErrorList
	problems = appendMismatch(problems, "targetType", spec.TargetType, group.TargetType)
	problems = appendMismatch(problems, "ipAddressType", spec.IPAddressType, group.IPAddressType)
	problems = appendMismatch(problems, "targetGroupProtocol", spec.TargetGroupProtocol, group.TargetGroupProtocol)
	return appendMismatch(problems, "vpcID", &spec.VpcID, &group.VpcID)
}

func appendMismatch[T ~string](problems field.ErrorList, name string, given, actual *T) field.ErrorList {
	if ptr.Deref(given, "") == "" || ptr.Equal(given, actual) {
		return problems
	}
	return append(problems, field.Invalid(specField(name), *given,
		fmt.Sprintf("the target group's is %q; say so, or leave the field out", ptr.Deref(actual, ""))))
}

// validateAnnotation refuses an edit that makes the bound-group annotation name another target group than the spec does.
// The controller follows the annotation, so the edit would bypass the cluster's admission policies on the spec.
func validateAnnotation(old, b *binding) error {
	if old == nil || old.Annotations[v1beta1.BoundGroupAnnotation] == b.Annotations[v1beta1.BoundGroupAnnotation] {
		return nil
	}
	recorded, valid := bindings.Recorded(b)
	if valid && recorded.ARN != b.Spec.TargetGroupARN {
		return field.Forbidden(field.NewPath("metadata", "annotations").Key(v1beta1.BoundGroupAnnotation), "is the controller's record of the spec; leave it as it is")
	}
	return nil
}
