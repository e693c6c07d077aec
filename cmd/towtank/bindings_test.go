package main

import (
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	elbsdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	stssdk "github.com/aws/aws-sdk-go-v2/service/sts"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/towtank/towtank/engine/api/elbv2/v1alpha1"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// This file has bindings that need more than targets, and their side of the served cloud.

const (
	otherAccount, externalID = "444455556666", "made-up"
	remoteRole               = "arn:aws:iam::" + otherAccount + ":role/towtank-targets"
	// foreignTarget is another cluster's, in the group shared.
	foreignTarget = "10.0.9.9"
	sshRule       = "tcp 22-22 from 10.0.0.0/16: ssh"
)

// busyCloud has the groups web, shared and remote, and a rule that is no binding's.
var busyCloud = []string{
	quickGroup,
	strings.Replace(quickGroup, "name: web", "name: shared", 1),
	strings.Replace(quickGroup, "name: web", "name: remote, account: '"+otherAccount+"'", 1),
	"apply: {kind: Target, group: shared, id: " + foreignTarget + "}",
	"apply: {kind: Role, name: '" + remoteRole + "', externalId: " + externalID + "}",
	"apply: {kind: SecurityGroup, name: sg-balancer}",
	"apply: {kind: SecurityGroupRule, group: sg-nodes, fromPort: 22, source: 10.0.0.0/16, description: ssh}",
}

// admitting asks for rules that let sg-balancer reach the ports.
func admitting(ports ...int32) *v1beta1.Networking {
	rule := v1beta1.IngressRule{From: []v1beta1.Peer{{SecurityGroup: &v1beta1.SecurityGroup{GroupID: "sg-balancer"}}}}
	for _, port := range ports {
		rule.Ports = append(rule.Ports, v1beta1.Port{Port: new(intstr.FromInt32(port))})
	}
	return &v1beta1.Networking{Ingress: []v1beta1.IngressRule{rule}}
}

// ownRule is how [servedCloud.nodeRules] shows such a rule.
func ownRule(ports string) string {
	return "tcp " + ports + " from sg-balancer: elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=" + simCluster
}

func (a *app) sharedBinding() *v1alpha1.TargetGroupBinding {
	return &v1alpha1.TargetGroupBinding{ObjectMeta: named(a.namespace, "shared"), Spec: v1alpha1.TargetGroupBindingSpec{
		TargetGroupName: "shared", ServiceRef: a.newBinding().Spec.ServiceRef, MultiClusterTargetGroup: true,
	}}
}

func (a *app) remoteBinding() *v1beta1.TargetGroupBinding {
	b := a.newBinding()
	b.Name, b.Spec.TargetGroupName, b.Spec.IAMRoleARNToAssume, b.Spec.AssumeRoleExternalID = "remote", "remote", remoteRole, externalID
	return b
}

// recorded lists the addresses in the ConfigMap of the binding shared.
func (a *app) recorded() ([]string, error) {
	record, err := current(a.cluster, &corev1.ConfigMap{ObjectMeta: named(a.namespace, "aws-lbc-targets-shared")})()
	if err != nil {
		return nil, err
	}
	return strings.Split(strings.ReplaceAll(record.Data["targets"], ":8080", ""), ","), nil
}

// moveTo has new pods run on one of the cloud's instances, at addresses of its interface.
func (a *app) moveTo(cloud servedCloud, instance string, pods int32) {
	node := a.join(instance, corev1.Linux)
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	Expect(a.Status().Update(ctx, node)).To(Succeed())
	assigned := must(cloud.ec2.AssignPrivateIpAddresses(ctx, &ec2sdk.AssignPrivateIpAddressesInput{
		NetworkInterfaceId: &cloud.interfaces("attachment.instance-id", instance)()[0], SecondaryPrivateIpAddressCount: &pods,
	})).AssignedPrivateIpAddresses
	a.node, a.address = instance, func(i int) string { return *assigned[i].PrivateIpAddress }
}

// about returns the cloud with another group in place of web.
func (c servedCloud) about(group string) servedCloud {
	c.group = group
	return c
}

// remote returns the cloud as the other account sees it.
func (c servedCloud) remote() servedCloud {
	own := c.elb.Options()
	sts := stssdk.New(stssdk.Options{Region: own.Region, BaseEndpoint: &c.endpoint, Credentials: own.Credentials})
	role := stscreds.NewAssumeRoleProvider(sts, remoteRole, func(o *stscreds.AssumeRoleOptions) { o.ExternalID = new(externalID) })
	c.elb = elbsdk.New(own, func(o *elbsdk.Options) { o.Credentials = aws.NewCredentialsCache(role) })
	return c.about("remote")
}

// nodeRules lists the inbound rules of sg-nodes.
func (c servedCloud) nodeRules() (rules []string) {
	groups := must(c.ec2.DescribeSecurityGroups(ctx, &ec2sdk.DescribeSecurityGroupsInput{GroupIds: []string{"sg-nodes"}})).SecurityGroups
	for _, p := range groups[0].IpPermissions {
		add := func(source, description *string) {
			rules = append(rules, fmt.Sprintf("%s %d-%d from %s: %s", *p.IpProtocol, *p.FromPort, *p.ToPort, *source, aws.ToString(description)))
		}
		for _, block := range p.IpRanges {
			add(block.CidrIp, block.Description)
		}
		for _, group := range p.UserIdGroupPairs {
			add(group.GroupId, group.Description)
		}
	}
	return rules
}
