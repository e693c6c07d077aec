package rehearsal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
)

// A reset is a setting of a target group by which the balancer itself ends requests in flight, while their pod still serves.
// No drill shows that, so it adds a condition to the verdict.
type reset struct {
	// safeIf completes "safe if".
	safeIf string
	// The remedy has no edits if the setting is not in the manifests.
	remedy
}

func (t troupe) resets() (all []reset) {
	add := func(r route, safeIf, message string, attributes ...string) {
		found := reset{safeIf: safeIf, remedy: remedy{Cause: cause(Place{r.At.File, r.At.Line}, "%s", message), edits: t.editAttributes(r, attributes)}}
		if !slices.ContainsFunc(all, func(other reset) bool { return other.Cause == found.Cause }) {
			all = append(all, found)
		}
	}
	for _, r := range t.possibleRoutes() {
		longest := t.timing(requestTime, r).High
		if r.Cloud != estate.ELB || longest == 0 {
			continue
		}
		// The attributes are one annotation, so each remedy sets all that the group needs.
		var attributes []string
		resetsUnhealthy := r.local() && r.ResetsUnhealthy
		if resetsUnhealthy {
			attributes = append(attributes, estate.UnhealthyTermination+"=false", fmt.Sprintf("%s=%.0f", estate.UnhealthyDraining, (t.routedFor(r)+longest+margin).Seconds()))
		}
		lasts := t.connectionsLast(r)
		if r.DeregistrationDelay != nil && *r.DeregistrationDelay < lasts {
			attributes = append(attributes, fmt.Sprintf("%s=%.0f", estate.DeregistrationTimeout, min(lasts+margin, time.Hour).Seconds()))
			add(r, "no request is in flight at the end of the deregistration delay",
				fmt.Sprintf("the %s may close a target's connections after the deregistration delay of %s, but they can be in use for %s", r.name(), inWords(*r.DeregistrationDelay), inWords(lasts)),
				attributes...)
		}
		if resetsUnhealthy {
			add(r, "no request is in flight when the NLB finds a node unhealthy",
				"a node whose last pod begins to terminate turns unhealthy, and the NLB then resets its connections", attributes...)
		}
	}
	return all
}

// connectionsLast returns how long a deregistered target's connections must be left open, or 0 if the balancer never closes them.
func (t troupe) connectionsLast(r route) time.Duration {
	switch {
	case !r.toPods() && !t.drains():
		return 0
	case r.Balancer == ALB:
		return t.timing(requestTime, r).High
	case r.ResetsDeregistered: // An NLB goes on opening new ones.
		return r.lags.propagation.High
	default:
		return 0
	}
}

// editAttributes sets some key=value pairs among a route's target-group attributes, and keeps the others.
func (t troupe) editAttributes(r route, pairs []string) []edit {
	a := r.Attributes
	if a.Kind == "" {
		return nil
	}
	kept := filtered(strings.Split(a.Text, ","), func(old string) bool {
		key, _, paired := strings.Cut(strings.TrimSpace(old), "=")
		return paired && !slices.ContainsFunc(pairs, func(pair string) bool { return strings.HasPrefix(pair, key+"=") })
	})
	text := strings.Join(append(kept, pairs...), ",")
	return []edit{{target{a.APIVersion, a.Kind, t.Namespace.Name, a.Name}, item("{metadata: {annotations: {%q: %s}}}", a.Key, asJSON(text))}}
}

func (t troupe) resetRemedies() (all []remedy) {
	for _, r := range t.resets() {
		if r.edits != nil {
			all = append(all, r.remedy)
		}
	}
	return all
}

// withResets adds their conditions to a judgement.
func (t troupe) withResets(j judgement) judgement {
	var conditions []string
	for _, r := range t.resets() {
		if !slices.Contains(conditions, r.safeIf) {
			conditions = append(conditions, r.safeIf)
		}
	}
	condition := strings.Join(conditions, " and ")
	switch {
	case condition == "":
	case j.verdict == Safe:
		j.verdict = Marginal
		j.breakEven = "safe if " + condition
		j.summary = "the balancer may reset connections that are in use; " + j.breakEven
	case j.verdict == Marginal:
		j.breakEven += " and " + condition
		j.summary += " and " + condition
	}
	return j
}
