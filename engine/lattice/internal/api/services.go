package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// A ServiceSummary is the part of a Lattice service that never changes by itself.
type ServiceSummary struct {
	ID, ARN, Name string
	Tags          model.Tags
	CreatedAt     time.Time
}

// A Service is a Lattice service.
type Service struct {
	ServiceSummary
	Status types.ServiceStatus
	// Domain is the custom domain, and DNSName the one that Lattice has assigned.
	Domain, DNSName, Certificate string
	RequiresIAM                  bool
	Associations                 []Association
	Listeners                    []Listener
}

// Active reports whether the service can be used and changed.
func (s Service) Active() bool { return s.Status == types.ServiceStatusActive }

// Changing reports whether the service is being created or deleted.
func (s Service) Changing() bool {
	return s.Status == types.ServiceStatusCreateInProgress || s.Status == types.ServiceStatusDeleteInProgress
}

// IsIn reports whether the service is associated with the network of that name or id.
func (s Service) IsIn(network string) bool {
	return slices.ContainsFunc(s.Associations, func(a Association) bool { return a.Network.Is(network) })
}

// An Association puts a service into a service network.
type Association struct {
	ID      string
	Network Network
	Status  types.ServiceNetworkServiceAssociationStatus
	// ManagedBy is its ownership tag. It is "" if that has not been read, or cannot be.
	ManagedBy string
}

// A Listener is a port of a service.
type Listener struct {
	ID      string
	Service ServiceSummary
	model.ListenerSpec
	DefaultAction types.RuleAction
	Rules         []Rule
}

// A Rule is one of a listener's rules. It has no ID until it exists.
type Rule struct {
	ID       string
	Priority int32
	Match    types.RuleMatch
	Action   types.RuleAction
}

func (r Rule) String() string {
	return fmt.Sprintf("%d: if %s, %s", r.Priority, model.DescribeMatch(r.Match), DescribeAction(r.Action))
}

// ByPriority returns a sorted copy of the listener's rules.
func (l Listener) ByPriority() []Rule {
	return slices.SortedFunc(slices.Values(l.Rules), func(a, b Rule) int { return cmp.Compare(a.Priority, b.Priority) })
}

// RuleFor returns the first of the listener's rules that takes all requests of a match.
func (l Listener) RuleFor(m model.Match) (_ Rule, found bool) {
	for _, r := range l.ByPriority() {
		if own, known := model.MatchFromLattice(r.Match); known && own.Includes(m) {
			return r, true
		}
	}
	return Rule{}, false
}

// Service reads a service and its tags, but not its associations or listeners.
func (c *Client) Service(ctx context.Context, summary ServiceSummary) (*Service, error) {
	out, err := cloud.Call(ctx, c.Account, port.GetService, c.Lattice.GetService, &sdk.GetServiceInput{ServiceIdentifier: &summary.ID})
	if err != nil {
		return nil, err
	}
	summary.Tags, err = c.Tags(ctx, summary.ARN)
	return &Service{
		ServiceSummary: summary, Status: out.Status, Domain: aws.ToString(out.CustomDomainName), Certificate: aws.ToString(out.CertificateArn),
		DNSName: aws.ToString(ptr.Deref(out.DnsEntry, types.DnsEntry{}).DomainName), RequiresIAM: out.AuthType == types.AuthTypeAwsIam,
	}, err
}

// Listeners reads a service's listeners and their rules.
func (c *Client) Listeners(ctx context.Context, service ServiceSummary) (all []Listener, err error) {
	items, err := ListAll[types.ListenerSummary](ctx, c, port.ListListeners, c.Lattice.ListListeners, sdk.ListListenersInput{ServiceIdentifier: &service.ID})
	for _, item := range items {
		out, err := cloud.Call(ctx, c.Account, port.GetListener, c.Lattice.GetListener, &sdk.GetListenerInput{ServiceIdentifier: &service.ID, ListenerIdentifier: item.Id})
		if err != nil {
			return nil, err
		}
		l := Listener{ID: aws.ToString(item.Id), Service: service, ListenerSpec: model.ListenerSpec{Port: aws.ToInt32(item.Port), Protocol: item.Protocol}, DefaultAction: out.DefaultAction}
		if l.Protocol != types.ListenerProtocolTlsPassthrough {
			l.Rules, err = c.rules(ctx, service.ID, l.ID)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, l)
	}
	return all, err
}

func (c *Client) rules(ctx context.Context, service, listener string) ([]Rule, error) {
	items, err := ListAll[types.RuleSummary](ctx, c, port.ListRules, c.Lattice.ListRules, sdk.ListRulesInput{ServiceIdentifier: &service, ListenerIdentifier: &listener})
	items = slices.DeleteFunc(items, func(r types.RuleSummary) bool { return aws.ToBool(r.IsDefault) })
	rules := make([]Rule, len(items))
	reads := make([]func(context.Context) error, len(items))
	for i, item := range items {
		reads[i] = func(ctx context.Context) error {
			out, err := cloud.Call(ctx, c.Account, port.GetRule, c.Lattice.GetRule, &sdk.GetRuleInput{ServiceIdentifier: &service, ListenerIdentifier: &listener, RuleIdentifier: item.Id})
			if err == nil {
				rules[i] = Rule{aws.ToString(out.Id), aws.ToInt32(out.Priority), out.Match, out.Action}
			}
			return err
		}
	}
	return rules, cmp.Or(err, c.Parallel(ctx, reads...))
}

// ServiceAssociations lists the associations of a service, or of a network. One of the two ids is nil.
func (c *Client) ServiceAssociations(ctx context.Context, service, network *string) ([]types.ServiceNetworkServiceAssociationSummary, error) {
	return ListAll[types.ServiceNetworkServiceAssociationSummary](ctx, c, port.ListServiceNetworkServiceAssociations, c.Lattice.ListServiceNetworkServiceAssociations,
		sdk.ListServiceNetworkServiceAssociationsInput{ServiceIdentifier: service, ServiceNetworkIdentifier: network, MaxResults: new(PageSize)})
}

const (
	maxWeight = 999
	// defaultWeight is the weight of a target group for which an action gives no weight.
	defaultWeight = 100
)

// A WeightedGroup is one of the target groups that an action forwards to.
type WeightedGroup struct {
	ID     string
	Weight int32
}

// Forward returns the action that forwards to the groups, or answers 500 if none has a weight.
// It adds up the weights of a group that is named twice, and scales weights that are beyond Lattice's limit.
func Forward(groups []WeightedGroup) types.RuleAction {
	var ids []string
	var heaviest int64
	weights := map[string]int64{}
	for _, g := range groups {
		if !slices.Contains(ids, g.ID) {
			ids = append(ids, g.ID)
		}
		weights[g.ID] += int64(g.Weight)
		heaviest = max(heaviest, weights[g.ID])
	}
	if heaviest == 0 {
		return FixedResponse(http.StatusInternalServerError)
	}
	action := &types.RuleActionMemberForward{}
	for _, id := range ids {
		weight := weights[id]
		if heaviest > maxWeight && weight > 0 {
			weight = max((weight*maxWeight+heaviest/2)/heaviest, 1)
		}
		action.Value.TargetGroups = append(action.Value.TargetGroups, types.WeightedTargetGroup{TargetGroupIdentifier: &id, Weight: new(int32(weight))})
	}
	return action
}

// FixedResponse returns the action that answers with an HTTP status.
func FixedResponse(status int32) types.RuleAction {
	return &types.RuleActionMemberFixedResponse{Value: types.FixedResponseAction{StatusCode: &status}}
}

// IsForward reports whether an action, which may be nil, forwards requests.
func IsForward(action types.RuleAction) bool {
	_, is := action.(*types.RuleActionMemberForward)
	return is
}

// GroupsOf returns all of the groups that an action names. A fixed response has none.
func GroupsOf(action types.RuleAction) (all []WeightedGroup) {
	if a, forwards := action.(*types.RuleActionMemberForward); forwards {
		for _, g := range a.Value.TargetGroups {
			all = append(all, WeightedGroup{path.Base(aws.ToString(g.TargetGroupIdentifier)), ptr.Deref(g.Weight, defaultWeight)})
		}
	}
	return all
}

// ReceivingGroups returns the ids of the groups that get some of an action's requests.
func ReceivingGroups(action types.RuleAction) (ids []string) {
	for _, g := range GroupsOf(action) {
		if g.Weight > 0 {
			ids = append(ids, g.ID)
		}
	}
	return ids
}

// DescribeAction returns a text that is equal for equal actions, and only for those.
func DescribeAction(action types.RuleAction) string {
	switch a := action.(type) {
	case *types.RuleActionMemberFixedResponse:
		return fmt.Sprint("answer ", aws.ToInt32(a.Value.StatusCode))
	case *types.RuleActionMemberForward:
		var groups []string
		for _, g := range GroupsOf(action) {
			groups = append(groups, fmt.Sprintf("%s (%d)", g.ID, g.Weight))
		}
		slices.Sort(groups)
		return "forward to " + strings.Join(groups, ", ")
	default:
		return "an unknown action"
	}
}
