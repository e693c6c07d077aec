// Package action has the changes that planners can make to Lattice. Making an [Action] sends nothing.
package action

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// An Action is one request that changes Lattice.
type Action struct {
	// Change describes it in logs and errors.
	Change    cloud.Change
	Operation cloud.Operation
	// Input is the SDK's input struct for the call.
	Input any
	// Creates says that it makes something which the controller must later remove.
	Creates bool

	ignoreNotFound bool
	send           func(context.Context, *api.Client, *inventory.Inventory) error
}

// Apply sends the request, and records a new service or target group in the inventory.
func (a Action) Apply(ctx context.Context, c *api.Client, v *inventory.Inventory) error {
	err := a.send(ctx, c, v)
	if err == nil || a.ignoreNotFound && api.IsNotFound(err) {
		return nil
	}
	return fmt.Errorf("cannot %s %s: %w", a.Change.Action, a.Change.Subject, err)
}

func change(verb, subject, detail string) cloud.Change {
	return cloud.Change{Action: verb, Subject: subject, Detail: detail}
}

type method[In, Out any] = func(port.Port, context.Context, *In, ...func(*sdk.Options)) (*Out, error)

// request returns the action that calls a method of the SDK. The output goes to onSuccess, except in a dry run, which has no output.
func request[In, Out any](change cloud.Change, op cloud.Operation, call method[In, Out], in *In, onSuccess ...func(*Out, *inventory.Inventory, time.Time)) Action {
	// The SDK gives this field to exactly the calls that create a resource.
	token := reflect.ValueOf(in).Elem().FieldByName("ClientToken")
	send := func(ctx context.Context, c *api.Client, v *inventory.Inventory) error {
		if token.IsValid() {
			token.Set(reflect.ValueOf(c.NewToken()))
		}
		out, err := cloud.Call(ctx, c.Account, op, func(ctx context.Context, in *In, opts ...func(*sdk.Options)) (*Out, error) {
			return call(c.Lattice, ctx, in, opts...)
		}, in, change)
		if err == nil && out != nil {
			for _, record := range onSuccess {
				record(out, v, c.Env.Clock.Now())
			}
		}
		return err
	}
	return Action{Change: change, Operation: op, Input: in, Creates: token.IsValid(), send: send}
}

// Retag returns the actions, if any, that give a resource the desired tags.
// Removals come first, while the tag that lists the user's keys still shows that they are ours to remove.
func Retag(arn, subject string, current, desired model.Tags) (all []Action) {
	set, remove := current.Diff(desired)
	retag := change("change tags", subject, fmt.Sprintf("set %v, remove %v", set, remove))
	if len(remove) > 0 {
		all = append(all, request(retag, port.UntagResource, port.Port.UntagResource, &sdk.UntagResourceInput{ResourceArn: &arn, TagKeys: remove}))
	}
	if len(set) > 0 {
		all = append(all, request(retag, port.TagResource, port.Port.TagResource, &sdk.TagResourceInput{ResourceArn: &arn, Tags: set}))
	}
	return all
}

// CreateGroup creates a target group.
func CreateGroup(name, vpc string, g model.Group, tags model.Tags) Action {
	in := &sdk.CreateTargetGroupInput{Name: &name, Type: types.TargetGroupTypeIp, Tags: tags, Config: &types.TargetGroupConfig{
		VpcIdentifier: &vpc, Port: &g.Port, Protocol: g.Protocol, ProtocolVersion: g.Version, IpAddressType: g.Family, HealthCheck: g.HealthCheck.ToLattice(),
	}}
	return request(change("create target group", name, "for Service "+g.Backend.Service.String()), port.CreateTargetGroup, port.Port.CreateTargetGroup, in,
		func(out *sdk.CreateTargetGroupOutput, v *inventory.Inventory, now time.Time) {
			v.AddGroup(inventory.Group{
				ID: aws.ToString(out.Id), ARN: aws.ToString(out.Arn), Name: name, VPC: vpc, GroupSpec: g.GroupSpec, Tags: tags, Status: out.Status, HealthCheck: g.HealthCheck,
				CreatedAt: now.Truncate(time.Second), CreatedByThisProcess: true, Managed: true, Intent: inventory.Wanted, Backend: g.Backend,
			})
		})
}

// SetHealthCheck changes a target group's health check.
func SetHealthCheck(g inventory.Group, check model.HealthCheck) Action {
	return request(change("set health check", g.Name, fmt.Sprintf("%+v", check)), port.UpdateTargetGroup, port.Port.UpdateTargetGroup,
		&sdk.UpdateTargetGroupInput{TargetGroupIdentifier: &g.ID, HealthCheck: check.ToLattice()})
}

// CreateService creates a service. The domain and the certificate may be "".
func CreateService(name, domain, certificate string, tags model.Tags) Action {
	in := &sdk.CreateServiceInput{Name: &name, CustomDomainName: nilIfEmpty(domain), CertificateArn: nilIfEmpty(certificate), Tags: tags}
	return request(change("create service", name, domain), port.CreateService, port.Port.CreateService, in,
		func(out *sdk.CreateServiceOutput, v *inventory.Inventory, now time.Time) {
			v.AddService(api.ServiceSummary{ID: aws.ToString(out.Id), ARN: aws.ToString(out.Arn), Name: name, Tags: tags, CreatedAt: now})
		})
}

func nilIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// SetCertificate sends no other field, so the service's auth type stays as it is.
func SetCertificate(s api.Service, arn string) Action {
	return request(change("set certificate", s.Name, arn), port.UpdateService, port.Port.UpdateService, &sdk.UpdateServiceInput{ServiceIdentifier: &s.ID, CertificateArn: &arn})
}

// DeleteService deletes a service along with its listeners.
func DeleteService(s api.Service) Action {
	return request(change("delete service", s.Name, ""), port.DeleteService, port.Port.DeleteService, &sdk.DeleteServiceInput{ServiceIdentifier: &s.ID})
}

// Associate puts a service into a network.
func Associate(s api.Service, n api.Network, tags model.Tags) Action {
	return request(change("associate service", s.Name, n.Name), port.CreateServiceNetworkServiceAssociation, port.Port.CreateServiceNetworkServiceAssociation,
		&sdk.CreateServiceNetworkServiceAssociationInput{ServiceIdentifier: &s.ID, ServiceNetworkIdentifier: &n.ARN, Tags: tags})
}

// Dissociate takes a service out of a network.
func Dissociate(s api.Service, a api.Association) Action {
	return request(change("dissociate service", s.Name, a.Network.Name), port.DeleteServiceNetworkServiceAssociation, port.Port.DeleteServiceNetworkServiceAssociation,
		&sdk.DeleteServiceNetworkServiceAssociationInput{ServiceNetworkServiceAssociationIdentifier: &a.ID})
}

func listenerChange(verb string, l api.Listener, detail string) cloud.Change {
	return change(verb, fmt.Sprintf("%s:%d", l.Service.Name, l.Port), detail)
}

// CreateListener creates a listener without rules.
func CreateListener(name string, l api.Listener, tags model.Tags) Action {
	return request(listenerChange("create listener", l, string(l.Protocol)), port.CreateListener, port.Port.CreateListener,
		&sdk.CreateListenerInput{ServiceIdentifier: &l.Service.ID, Name: &name, Port: &l.Port, Protocol: l.Protocol, DefaultAction: l.DefaultAction, Tags: tags})
}

// SetDefaultAction returns the action, if one is needed, that changes what a listener does when no rule matches.
func SetDefaultAction(l api.Listener, to types.RuleAction) []Action {
	if api.DescribeAction(l.DefaultAction) == api.DescribeAction(to) {
		return nil
	}
	return []Action{request(listenerChange("set default action", l, api.DescribeAction(to)), port.UpdateListener, port.Port.UpdateListener,
		&sdk.UpdateListenerInput{ServiceIdentifier: &l.Service.ID, ListenerIdentifier: &l.ID, DefaultAction: to})}
}

// DeleteListener deletes a listener along with its rules.
func DeleteListener(l api.Listener) Action {
	return request(listenerChange("delete listener", l, string(l.Protocol)), port.DeleteListener, port.Port.DeleteListener,
		&sdk.DeleteListenerInput{ServiceIdentifier: &l.Service.ID, ListenerIdentifier: &l.ID})
}

// CreateRule adds a rule to a listener. Like the AWS Gateway API Controller, it puts the time into the rule's name.
func CreateRule(l api.Listener, r api.Rule, tags model.Tags, now time.Time) Action {
	return request(listenerChange("create rule", l, r.String()), port.CreateRule, port.Port.CreateRule, &sdk.CreateRuleInput{
		ServiceIdentifier: &l.Service.ID, ListenerIdentifier: &l.ID, Name: new(fmt.Sprintf("k8s-%d-rule-%d", now.Unix(), r.Priority)),
		Priority: &r.Priority, Match: r.Match, Action: r.Action, Tags: tags,
	})
}

// UpdateRules changes some of a listener's rules at one instant.
func UpdateRules(l api.Listener, rules []api.Rule) Action {
	in := &sdk.BatchUpdateRuleInput{ServiceIdentifier: &l.Service.ID, ListenerIdentifier: &l.ID}
	var changes []cloud.Change
	for _, r := range rules {
		in.Rules = append(in.Rules, types.RuleUpdate{RuleIdentifier: &r.ID, Priority: &r.Priority, Match: r.Match, Action: r.Action})
		live := l.Rules[slices.IndexFunc(l.Rules, func(live api.Rule) bool { return live.ID == r.ID })]
		changes = append(changes, listenerChange("change rule", l, fmt.Sprintf("from (%s) to (%s)", live, r)))
	}
	send := func(ctx context.Context, c *api.Client, _ *inventory.Inventory) error {
		out, err := cloud.Call(ctx, c.Account, port.BatchUpdateRule, c.Lattice.BatchUpdateRule, in, changes...)
		if err != nil || out == nil || len(out.Unsuccessful) == 0 {
			return err
		}
		return api.ItemError(port.BatchUpdateRule, out.Unsuccessful[0].FailureCode, out.Unsuccessful[0].FailureMessage)
	}
	return Action{Change: listenerChange("update rules", l, fmt.Sprint(rules)), Operation: port.BatchUpdateRule, Input: in, send: send}
}

// DeleteRule deletes one of a listener's rules.
func DeleteRule(l api.Listener, r api.Rule) Action {
	return request(listenerChange("delete rule", l, r.String()), port.DeleteRule, port.Port.DeleteRule,
		&sdk.DeleteRuleInput{ServiceIdentifier: &l.Service.ID, ListenerIdentifier: &l.ID, RuleIdentifier: &r.ID})
}

// CreateNetwork creates a service network.
func CreateNetwork(name string, tags model.Tags) Action {
	return request(change("create service network", name, ""), port.CreateServiceNetwork, port.Port.CreateServiceNetwork, &sdk.CreateServiceNetworkInput{Name: &name, Tags: tags})
}

// DeleteNetwork deletes a service network.
func DeleteNetwork(n api.Network) Action {
	return request(change("delete service network", n.Name, ""), port.DeleteServiceNetwork, port.Port.DeleteServiceNetwork, &sdk.DeleteServiceNetworkInput{ServiceNetworkIdentifier: &n.ID})
}

// AssociateVPC puts a VPC into a network.
func AssociateVPC(n api.Network, vpc string, securityGroups []string, tags model.Tags) Action {
	return request(change("associate VPC", n.Name, strings.Join(append([]string{vpc}, securityGroups...), " ")), port.CreateServiceNetworkVPCAssociation, port.Port.CreateServiceNetworkVpcAssociation,
		&sdk.CreateServiceNetworkVpcAssociationInput{ServiceNetworkIdentifier: new(cmp.Or(n.ARN, n.ID)), VpcIdentifier: &vpc, SecurityGroupIds: securityGroups, Tags: tags})
}

// SetSecurityGroups replaces the security groups of a VPC's association.
func SetSecurityGroups(a api.VPCAssociation, ids []string) Action {
	return request(change("set security groups", a.Network.Name, strings.Join(ids, " ")), port.UpdateServiceNetworkVPCAssociation, port.Port.UpdateServiceNetworkVpcAssociation,
		&sdk.UpdateServiceNetworkVpcAssociationInput{ServiceNetworkVpcAssociationIdentifier: &a.ID, SecurityGroupIds: ids})
}

// DissociateVPC takes a VPC out of a network.
func DissociateVPC(a api.VPCAssociation) Action {
	return request(change("dissociate VPC", a.Network.Name, ""), port.DeleteServiceNetworkVPCAssociation, port.Port.DeleteServiceNetworkVpcAssociation,
		&sdk.DeleteServiceNetworkVpcAssociationInput{ServiceNetworkVpcAssociationIdentifier: &a.ID})
}

// CreateSubscription sends a resource's access logs to a destination.
func CreateSubscription(r api.Resource, destinationARN string, tags model.Tags) Action {
	return request(change("create access log subscription", r.Name, destinationARN), port.CreateAccessLogSubscription, port.Port.CreateAccessLogSubscription,
		&sdk.CreateAccessLogSubscriptionInput{ResourceIdentifier: &r.ARN, DestinationArn: &destinationARN, Tags: tags})
}

// SetLogDestination changes the destination of the subscription with that id.
func SetLogDestination(id, destinationARN string) Action {
	return request(change("set log destination", id, destinationARN), port.UpdateAccessLogSubscription, port.Port.UpdateAccessLogSubscription,
		&sdk.UpdateAccessLogSubscriptionInput{AccessLogSubscriptionIdentifier: &id, DestinationArn: &destinationARN})
}

// DeleteSubscription deletes the subscription with that id.
func DeleteSubscription(id, destinationARN string) Action {
	return request(change("delete access log subscription", id, destinationARN), port.DeleteAccessLogSubscription, port.Port.DeleteAccessLogSubscription,
		&sdk.DeleteAccessLogSubscriptionInput{AccessLogSubscriptionIdentifier: &id})
}

// EnableAuth returns the actions, if any, that put an auth policy in force.
// The policy comes first, because IAM without a policy denies every request.
func EnableAuth(r api.Resource, current api.Auth, document string) (all []Action) {
	if !current.HasPolicy(document) {
		all = append(all, request(change("put the auth policy of", r.String(), ""), port.PutAuthPolicy, port.Port.PutAuthPolicy, &sdk.PutAuthPolicyInput{ResourceIdentifier: &r.ID, Policy: &document}))
	}
	if !current.RequiresIAM {
		all = append(all, setAuthType(r, types.AuthTypeAwsIam))
	}
	for i := range all {
		all[i].Creates = true
	}
	return all
}

// DisableAuth undoes [EnableAuth]. It does not depend on a read, which might not show a recent write yet.
func DisableAuth(r api.Resource) []Action {
	deletion := request(change("delete the auth policy of", r.String(), ""), port.DeleteAuthPolicy, port.Port.DeleteAuthPolicy, &sdk.DeleteAuthPolicyInput{ResourceIdentifier: &r.ID})
	deletion.ignoreNotFound = true
	return []Action{setAuthType(r, types.AuthTypeNone), deletion}
}

func setAuthType(r api.Resource, to types.AuthType) Action {
	set := change("set the auth type of", r.String(), string(to))
	if r.IsNetwork {
		return request(set, port.UpdateServiceNetwork, port.Port.UpdateServiceNetwork, &sdk.UpdateServiceNetworkInput{ServiceNetworkIdentifier: &r.ID, AuthType: to})
	}
	return request(set, port.UpdateService, port.Port.UpdateService, &sdk.UpdateServiceInput{ServiceIdentifier: &r.ID, AuthType: to})
}
