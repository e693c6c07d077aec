package rules

import (
	"reflect"
	"regexp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
)

var (
	destinationARN  = regexp.MustCompile(`^arn(:[a-z0-9]+([.-][a-z0-9]+)*){2}(:([a-z0-9]+([.-][a-z0-9]+)*)?){2}:([^/].*)?`)
	securityGroupID = regexp.MustCompile(`^sg-[0-9a-z]+$`)
)

func appnetKind(name string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: appnet.Group, Version: v1alpha1.Version, Kind: name}
}

func validateExport(_, e *v1alpha1.ServiceExport) field.ErrorList {
	var c errorList
	for i, p := range e.Spec.ExportedPorts {
		oneOf(&c, specPath.Child("exportedPorts").Index(i).Child("routeType"), &p.RouteType, v1alpha1.HTTP, v1alpha1.GRPC, v1alpha1.TLS)
	}
	return c.ErrorList
}

func validateImport(_, i *v1alpha1.ServiceImport) field.ErrorList {
	var c errorList
	if !reflect.ValueOf(i.Spec).IsZero() { // The spec as a whole is optional.
		oneOf(&c, specPath.Child("type"), &i.Spec.Type, v1alpha1.ClusterSetIP, v1alpha1.Headless)
		c.require(i.Spec.Ports != nil, specPath.Child("ports"))
		c.atMost(len(i.Spec.IPs), 1, specPath.Child("ips"))
	}
	return c.ErrorList
}

func validateGroupPolicy(_, p *v1alpha1.TargetGroupPolicy) field.ErrorList {
	var c errorList
	c.policyTarget(p.Spec.TargetRef)
	if check, at := p.Spec.HealthCheck, specPath.Child("healthCheck"); check != nil {
		c.within(check.IntervalSeconds, 5, 300, at.Child("intervalSeconds"))
		c.within(check.TimeoutSeconds, 1, 120, at.Child("timeoutSeconds"))
		c.within(check.HealthyThresholdCount, 2, 10, at.Child("healthyThresholdCount"))
		c.within(check.UnhealthyThresholdCount, 2, 10, at.Child("unhealthyThresholdCount"))
		c.within(check.Port, 1, 65535, at.Child("port"))
		oneOf(&c, at.Child("protocol"), check.Protocol, "HTTP", "HTTPS")
		oneOf(&c, at.Child("protocolVersion"), check.ProtocolVersion, "HTTP1", "HTTP2")
	}
	return c.ErrorList
}

func validateAuthPolicy(_, p *v1alpha1.IAMAuthPolicy) field.ErrorList {
	var c errorList
	c.policyTarget(p.Spec.TargetRef)
	return c.ErrorList
}

func validateAccessLogPolicy(_, p *v1alpha1.AccessLogPolicy) field.ErrorList {
	var c errorList
	c.policyTarget(p.Spec.TargetRef)
	c.pattern(p.Spec.DestinationARN, destinationARN, specPath.Child("destinationArn"))
	return c.ErrorList
}

func validateAssociationPolicy(_, p *v1alpha1.VpcAssociationPolicy) field.ErrorList {
	var c errorList
	c.policyTarget(p.Spec.TargetRef)
	at := specPath.Child("securityGroupIds")
	if p.Spec.SecurityGroupIDs != nil && len(p.Spec.SecurityGroupIDs) == 0 {
		c.add(field.TooFew(at, 0, 1))
	}
	for i, id := range p.Spec.SecurityGroupIDs {
		c.pattern(string(id), securityGroupID, at.Index(i))
		c.noLonger(string(id), 32, at.Index(i))
	}
	return c.ErrorList
}

func (c *errorList) policyTarget(ref v1alpha1.TargetReference) {
	c.reference(ref.Group, ref.Kind, ref.Namespace, ref.Name, specPath.Child("targetRef"))
}
