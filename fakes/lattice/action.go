package lattice

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// forwards returns the target groups that an action forwards to. A fixed response has no groups.
func forwards(action types.RuleAction) []types.WeightedTargetGroup {
	if forward, is := action.(*types.RuleActionMemberForward); is {
		return forward.Value.TargetGroups
	}
	return nil
}

func weightOf(g types.WeightedTargetGroup) int32 { return *cmp.Or(g.Weight, new(int32(100))) }

func describeAction(action types.RuleAction) string {
	if fixed, is := action.(*types.RuleActionMemberFixedResponse); is {
		return fmt.Sprint("answers ", *fixed.Value.StatusCode)
	}
	var shares []string
	for _, g := range forwards(action) {
		shares = append(shares, fmt.Sprintf("%s (%d)", *g.TargetGroupIdentifier, weightOf(g)))
	}
	return "forwards to " + strings.Join(shares, ", ")
}

// checkAction validates an action, and turns its ARNs into ids, as the API shows them.
// replaced is the id of the rule whose action it replaces, or nil.
func (f *Fake) checkAction(s Service, l Listener, replaced *string, action types.RuleAction) error {
	passthrough := l.Protocol == types.ListenerProtocolTlsPassthrough
	if fixed, is := action.(*types.RuleActionMemberFixedResponse); is {
		if code := aws.ToInt32(fixed.Value.StatusCode); passthrough || code != 404 && code != 500 {
			return invalid("A fixed response must be 404 or 500, and a TLS listener can give none")
		}
		return nil
	}
	groups, used := forwards(action), f.groupsOf(s, replaced)
	if err := within("The number of target groups in an action", new(int32(len(groups))), 1, 10); err != nil {
		return err
	}
	for i, share := range groups {
		g, err := f.activeGroup(share.TargetGroupIdentifier)
		switch err = cmp.Or(err, within("weight", share.Weight, 0, 999)); {
		case err != nil:
			return err
		case slices.ContainsFunc(g.ServiceArns, func(arn string) bool { return arn != *s.Arn }):
			return conflict("Target group %s is in use by service %s", *g.Id, path.Base(g.ServiceArns[0]))
		case passthrough != (g.Config.Protocol == types.TargetGroupProtocolTcp):
			return invalid("A TLS listener needs TCP target groups, and no other listener takes them")
		case g.Config.ProtocolVersion != types.TargetGroupProtocolVersionHttp1 && l.Protocol == types.ListenerProtocolHttp:
			return invalid("An HTTP2 or gRPC target group needs an HTTPS listener")
		}
		if *share.TargetGroupIdentifier != *g.Id {
			groups[i].TargetGroupIdentifier = g.Id
		}
		used.Insert(*g.Id)
	}
	if used.Len() > f.Quotas.GroupsPerService {
		return overQuota(f.groups.kind, f.Quotas.GroupsPerService)
	}
	return nil
}

// groupsOf returns the ids of the groups that a service's rules name, ignoring the rule whose id is except.
func (f *Fake) groupsOf(s Service, except *string) sets.Set[string] {
	ids := sets.New[string]()
	for _, l := range f.Listeners(s) {
		for _, r := range f.Rules(l) {
			if *r.Id != aws.ToString(except) {
				maps.Copy(ids, groupsIn(r))
			}
		}
	}
	return ids
}

func groupsIn(rules ...Rule) sets.Set[string] {
	ids := sets.New[string]()
	for _, r := range rules {
		for _, share := range forwards(r.Action) {
			ids.Insert(*share.TargetGroupIdentifier)
		}
	}
	return ids
}

// updateGroupUsers updates each target group's ServiceArns to say whether the service uses it.
func (f *Fake) updateGroupUsers(s Service) {
	used := f.groupsOf(s, nil)
	for _, g := range f.groups.where(func(g TargetGroup) bool { return used.Has(*g.Id) != slices.Contains(g.ServiceArns, *s.Arn) }) {
		if g.ServiceArns = nil; used.Has(*g.Id) {
			g.ServiceArns = []string{*s.Arn}
		}
		f.putGroupAs(Write{Linked: true}, g)
	}
	f.updateWeights(s)
}

// pathSyntax is the pattern for paths in AWS's API model.
var pathSyntax = regexp.MustCompile(`^/[a-zA-Z0-9@:%_+.~#?&/=-]*$`)

func checkMatch(match types.RuleMatch) error {
	http, is := match.(*types.RuleMatchMemberHttpMatch)
	if !is {
		return invalid("A rule needs an httpMatch")
	}
	if len(http.Value.HeaderMatches) > 5 {
		return invalid("A rule can match at most 5 headers")
	}
	for _, h := range http.Value.HeaderMatches {
		if text, test := headerTest(h.Match); aws.ToString(h.Name) == "" || len(*h.Name) > 100 || test == nil || text == "" || len(text) > 200 {
			return invalid("A header match needs a name of 1 to 100 characters, and a value of 1 to 200 characters")
		}
	}
	if p := http.Value.PathMatch; p != nil {
		if text, _ := pathTest(p.Match); !pathSyntax.MatchString(text) || len(text) > 200 {
			return invalid("A path must match %s, and have at most 200 characters", pathSyntax)
		}
	}
	return nil
}
