package lattice

import (
	"net/http"
	"path"
	"reflect"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
)

// This file records the outages that come of moving requests: from one group to another, or from one service to another.

// handoverWindow is how soon a second service must take over a first one's target group or domain, for the time between to count as an outage.
const handoverWindow = 10 * time.Minute

// oneChange is how long the calls that make up one change of a listener's rules may take.
const oneChange = 10 * time.Second

// A departure records when a service stopped using a target group or a custom domain.
type departure struct {
	service string
	at      time.Duration
}

// handedTo reports whether a service that now takes the group or the domain is the successor of the one that gave it up.
func (d departure) handedTo(service string, now time.Duration) bool {
	return d.service != "" && d.service != service && now-d.at <= handoverWindow
}

type networkDomain struct{ network, domain string }

func domainOf(a Association) networkDomain {
	return networkDomain{*a.ServiceNetworkId, aws.ToString(a.CustomDomainName)}
}

// noteDeparture records that a service which has served requests is taking its custom domain out of a network.
func (f *Fake) noteDeparture(a Association) {
	s, _ := f.services.now(a.ServiceId) // It cannot go before its associations.
	served := func(id string) bool { return f.members[id].meter.HasServed() }
	if a.CustomDomainName != nil && slices.ContainsFunc(f.groupsOf(s, nil).UnsortedList(), served) {
		f.departures[domainOf(a)] = departure{*a.ServiceArn, f.present()}
	}
}

// noteArrival records an outage if the association takes over a custom domain that another service has just given up.
func (f *Fake) noteArrival(a Association) {
	if d := f.departures[domainOf(a)]; d.handedTo(*a.ServiceArn, f.present()) {
		f.traffic.RecordGap(*a.ServiceName, d.at)
	}
	delete(f.departures, domainOf(a))
}

// updateWeights tells a service's groups whether any rule gives them requests.
func (f *Fake) updateWeights(s Service) {
	var weighted []string
	for _, l := range f.Listeners(s) {
		for _, r := range f.Rules(l) {
			weighted = append(weighted, weightedIn(r.Action)...)
		}
	}
	for _, g := range f.TargetGroups() {
		m := f.members[*g.Id]
		switch gets := slices.Contains(weighted, *g.Id); {
		case gets && m.servedBy == "":
			m.servedBy = *s.Arn
			if m.departure.handedTo(*s.Arn, f.present()) {
				f.traffic.RecordGap(*g.Name, m.departure.at)
				m.meter.Inherit()
			}
			m.departure = departure{}
			m.remeasure()
		case !gets && m.servedBy == *s.Arn:
			m.servedBy = ""
			if m.meter.HasServed() {
				m.departure = departure{*s.Arn, f.present()}
			}
			m.remeasure()
		}
	}
}

func weightedIn(action types.RuleAction) (ids []string) {
	for _, share := range forwards(action) {
		if weightOf(share) > 0 {
			ids = append(ids, *share.TargetGroupIdentifier)
		}
	}
	return ids
}

// A successor is a group that is about to get requests which other groups have been answering.
type successor struct {
	id string
	// fromHealthy says that one of those other groups has a healthy target.
	fromHealthy bool
}

// successorsOf returns the groups that will take over requests from other groups once these rules are stored.
func (f *Fake) successorsOf(rules []Rule) (successors []successor) {
	for _, r := range rules {
		listener := path.Dir(path.Dir(*r.Arn))
		live := f.Rules(Listener{Arn: &listener})
		takes := func(l Rule) bool { return *l.IsDefault || !*r.IsDefault && simplestRequest(r.Match).matches(l.Match) }
		at := slices.IndexFunc(live, takes)
		staysAhead := func(l Rule) bool {
			if i := slices.IndexFunc(rules, func(next Rule) bool { return *next.Id == *l.Id }); i >= 0 {
				l = rules[i]
			}
			return *l.Priority < *r.Priority && takes(l)
		}
		if at < 0 || slices.ContainsFunc(live, staysAhead) {
			continue // The listener is new, or the rule gets no such request.
		}
		if earlier, err := f.rules.find(f.present()-oneChange, live[at].Id); err != nil || !reflect.DeepEqual(earlier.Match, live[at].Match) {
			continue // The rule that gets those requests now is itself a part of this change.
		}
		before := weightedIn(live[at].Action)
		answers := func(id string) bool { return len(f.members[id].routed()) > 0 && f.members[id].meter.HasServed() }
		healthy := func(id string) bool { return f.members[id].hasRouted() }
		for _, id := range weightedIn(r.Action) {
			if f.members[id].servedBy == "" && slices.ContainsFunc(before, answers) {
				successors = append(successors, successor{id, slices.ContainsFunc(before, healthy)})
			}
		}
	}
	return successors
}

func (f *Fake) takeOver(successors []successor) {
	for _, t := range successors {
		m := f.members[t.id]
		m.meter.Inherit()
		if t.fromHealthy {
			f.notify(Write{ARN: *m.group.Arn, Linked: true, TakesOver: true})
		}
	}
}

// simplestRequest returns a minimal request that satisfies a match.
func simplestRequest(match types.RuleMatch) Request {
	m := match.(*types.RuleMatchMemberHttpMatch).Value
	request := Request{Method: aws.ToString(m.Method), Header: http.Header{}}
	if m.PathMatch != nil {
		request.Path, _ = pathTest(m.PathMatch.Match)
	}
	for _, h := range m.HeaderMatches {
		value, _ := headerTest(h.Match)
		request.Header.Set(*h.Name, value)
	}
	return request
}
