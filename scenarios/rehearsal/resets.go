package rehearsal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

// A reset is a target group setting with which the load balancer itself ends requests in flight, while their pod still
// serves. That is not simulated, so it adds a condition to the verdict.
type reset struct {
	// safeIf completes "safe if".
	safeIf string
	// The remedy has no edits if the setting is not in the manifests.
	remedy
}

func (t testedWorkload) resets() (all []reset) {
	add := func(r route, safeIf, message string, attributes ...string) {
		all = append(all, reset{safeIf, remedy{Cause: Cause{Place(r.At), message}, edits: t.editAttributes(r, attributes)}})
	}
	for _, r := range t.possibleRoutes {
		longest := t.timing(requestTime, r).High
		if r.Cloud != topology.ELB || longest == 0 {
			continue
		}
		// The attributes are one annotation, so each remedy sets all that the group needs.
		var attributes []string
		resetsUnhealthy := r.local() && r.ResetsUnhealthy
		if resetsUnhealthy {
			attributes = append(attributes, topology.UnhealthyTermination+"=false", fmt.Sprintf("%s=%.0f", topology.UnhealthyDraining, (t.routedFor(r)+longest+margin).Seconds()))
		}
		lasts := t.connectionsLast(r)
		if r.DeregistrationDelay != nil && *r.DeregistrationDelay < lasts {
			attributes = append(attributes, fmt.Sprintf("%s=%.0f", topology.DeregistrationTimeout, min(lasts+margin, time.Hour).Seconds()))
			add(r, "no request is in flight at the end of the deregistration delay",
				fmt.Sprintf("the %s may close a target's connections after the deregistration delay of %s, but they can be in use for %s", r.name(), inWords(*r.DeregistrationDelay), inWords(lasts)),
				attributes...)
		}
		if resetsUnhealthy {
			add(r, "no request is in flight when the NLB finds a node unhealthy",
				"a node whose last pod begins to terminate turns unhealthy, and the NLB then resets its connections", attributes...)
		}
	}
	return distinct(all, func(r reset) Cause { return r.Cause })
}

// connectionsLast returns how long a deregistered target's connections must be left open, or 0 if the balancer never closes them.
func (t testedWorkload) connectionsLast(r route) time.Duration {
	switch {
	case !r.toPods() && !t.drains():
		return 0
	case r.Balancer == ALB:
		return t.timing(requestTime, r).High
	case r.ResetsDeregistered: // An NLB goes on opening new connections.
		return t.timing(propagation, r).High
	default:
		return 0
	}
}

// editAttributes sets some key=value pairs among a route's target-group attributes, and keeps the others.
func (t testedWorkload) editAttributes(r route, pairs []string) []edit {
	a := r.Attributes
	if a.Kind == "" {
		return nil
	}
	kept := filtered(strings.Split(a.Text, ","), func(old string) bool {
		key, _, paired := strings.Cut(strings.TrimSpace(old), "=")
		return paired && !slices.ContainsFunc(pairs, func(pair string) bool { return strings.HasPrefix(pair, key+"=") })
	})
	text := strings.Join(append(kept, pairs...), ",")
	return []edit{{target{a.APIVersion, a.Kind, t.Namespace.Name, a.Name}, yamlf("{metadata: {annotations: {%q: %s}}}", a.Key, asJSON(text))}}
}

func (t testedWorkload) resetRemedies() (all []remedy) {
	for _, r := range t.resets() {
		if r.edits != nil {
			all = append(all, r.remedy)
		}
	}
	return all
}

// withResets adds the conditions of the resets to an evaluation.
func (t testedWorkload) withResets(e evaluation) evaluation {
	var conditions []string
	for _, r := range distinct(t.resets(), func(r reset) string { return r.safeIf }) {
		conditions = append(conditions, r.safeIf)
	}
	condition := strings.Join(conditions, " and ")
	switch {
	case condition == "":
	case e.verdict == Safe:
		e.verdict = Marginal
		e.breakEven = "safe if " + condition
		e.summary = "the balancer may reset connections that are in use; " + e.breakEven
	case e.verdict == Marginal:
		e.breakEven += " and " + condition
		e.summary += " and " + condition
	}
	return e
}
