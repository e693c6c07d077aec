package rehearsal

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// This file has the remedies for containers that stop too soon.

// shutdownAllowance is how much of the grace period a patch leaves for shutting down.
const shutdownAllowance = 10 * time.Second

// plainSleep matches a command that only sleeps.
var plainSleep = regexp.MustCompile(`^(\S*sh -\w+ )?\S*sleep [\d.]+[sm]?$`)

// mustServe returns how long a patch makes a container take new requests.
func (t testedWorkload) mustServe(c *shutdown.Container) time.Duration {
	slowest := t.slowestRoute()
	longest := t.routedFor(slowest) + margin
	if c.Abrupt {
		longest += t.timing(requestTime, slowest).High
	}
	return longest.Round(time.Second)
}

// routing returns a clause that says for how long requests come to a terminating pod, and why.
func (t testedWorkload) routing() string {
	r := t.slowestRoute()
	longest := inWords(t.routedFor(r))
	switch {
	case r.local():
		return fmt.Sprintf("the %s routes to its node for up to %s, until its checks of the node fail or the node's deregistration takes effect", r.name(), longest)
	case !r.toPods():
		return "kube-proxy routes to it, and kept-alive connections carry requests to it, for up to " + longest
	default:
		return cmp.Or(cloudOf(r).subject, "the "+r.name()) + " routes to it for up to " + longest
	}
}

func (t testedWorkload) hookRemedies() (all []remedy) {
	period := gracePeriod(t.Workload)
	room := max(shutdownAllowance, t.timing(requestTime, t.slowestRoute()).High+margin)
	// If requests need an ordinary container, a native sidecar needs no sleep of its own, as it waits for that container.
	needsOrdinary := slices.ContainsFunc(t.Containers, func(main *shutdown.Container) bool { return !main.Native && t.need(main) >= possiblyNeeded })
	for _, c := range t.Containers {
		if t.need(c) < possiblyNeeded || c.Native && needsOrdinary || c.FollowsAnother {
			continue
		}
		var r remedy
		var caveat string
		serves := c.Serves()
		if t.serves(c) < t.mustServe(c) {
			r.edits, serves, caveat = t.extend(c, t.mustServe(c))
			if r.edits == nil {
				continue
			}
		}
		if period < serves+room {
			longer := serves + max(period-c.Serves(), room)
			r.edits = append(r.edits, t.editPod("terminationGracePeriodSeconds: %.0f", longer.Seconds()))
		}
		if r.edits == nil {
			continue
		}
		r.Cause = t.whyItStops(c)
		if c.Uncertainty != nil {
			r.Message += ", if " + c.Uncertainty.Short
		}
		r.Message += caveat
		if t.need(c) == possiblyNeeded {
			r.Message += "; if requests do not need that container, pass --unneeded-container " + c.Name
		}
		all = append(all, r)
	}
	return all
}

func (t testedWorkload) whyItStops(c *shutdown.Container) Cause {
	period := gracePeriod(t.Workload)
	atGrace := placeOf(t.Node, "spec.template.spec.terminationGracePeriodSeconds")
	atHook := t.atContainer(c.Container, "lifecycle.preStop")
	serves := inWords(c.Serves())
	switch {
	case c.Hook.Sleeps > period:
		return cause(atGrace, "the grace period cuts the preStop sleep of container %s from %s to %s, so its connections are not closed in order, and %s",
			c.Name, inWords(c.Hook.Sleeps), inWords(period), t.routing())
	case t.serves(c) < c.Serves():
		return cause(atHook, "%s, in container %s, fails its readiness probe while it drains, so its node sends it no request after %s, but %s",
			c.Program, c.Name, inWords(t.serves(c)), t.routing())
	case c.Role.IsAuxiliary() && t.mayBeLocal():
		return cause(atHook, "container %s stops after %s; its pod is then not ready, and its node sends it no request, but %s; a native sidecar would need no sleep", c.Name, serves, t.routing())
	case c.Serves() >= t.mustServe(c):
		return cause(atGrace, "container %s is killed after the grace period of %s, with the requests that it has in flight, but %s", c.Name, inWords(period), t.routing())
	case c.BrokenHook != "":
		return cause(atHook, "the preStop hook of container %s fails at once, as %s, so it stops while %s", c.Name, c.BrokenHook, t.routing())
	case c.Hook.Opaque:
		return cause(atHook, "the preStop hook of container %s may end after %s, but %s", c.Name, serves, t.routing())
	case c.Setting != "" && (c.Extend != nil || c.Delay > 0):
		return cause(t.atContainer(c.Container), "%s, in container %s, takes new requests for only %s (%s), but %s", c.Program, c.Name, serves, c.Setting, t.routing())
	case c.HookStops:
		return cause(atHook, "the preStop hook of container %s stops it after %s, but %s", c.Name, serves, t.routing())
	case c.Hook.Sleeps > 0:
		return cause(atHook, "container %s stops after a preStop sleep of %s, but %s", c.Name, serves, t.routing())
	case c.Role == shutdown.Mesh, c.Role == shutdown.Dependency:
		return cause(atHook, "requests need container %s, which has no preStop sleep, so it stops while %s", c.Name, t.routing())
	default:
		return cause(atHook, "container %s has no preStop sleep, so it stops while %s", c.Name, t.routing())
	}
}

// extend returns the edits that make a container serve for some time, and how long it then does. There are no edits if that
// cannot be done.
func (t testedWorkload) extend(c *shutdown.Container, wanted time.Duration) (edits []edit, serves time.Duration, caveat string) {
	// A program that drains fails its readiness probe, so with externalTrafficPolicy Local a sleep must come first.
	sleepFirst := t.mayBeLocal() && !c.Injected && !c.WaitsForManager
	if c.Extend != nil && !sleepFirst {
		return t.editsOf(c.Extend(wanted)), wanted, pick(c.ExtendNote == "", "", "; "+c.ExtendNote)
	}
	if c.Injected {
		return nil, 0, ""
	}
	sleeps := (wanted - pick(sleepFirst, 0, c.Delay)).Round(time.Second)
	hook := func(format string, args ...any) []edit {
		return []edit{t.editContainer(c.Container, "lifecycle: {preStop: {"+format+"}}", args...)}
	}
	// A command that does more than sleep is kept, and runs afterwards.
	command := workload.HookCommand(c.Container)
	if len(command) > 0 && c.BrokenHook == "" && !plainSleep.MatchString(strings.Join(command, " ")) {
		if shutdown.Lacks(c.Container, "sh") {
			return nil, 0, ""
		}
		words := append([]string{"sh", "-c", fmt.Sprintf(`sleep %.0f; exec "$0" "$@"`, sleeps.Seconds())}, command...)
		return hook("exec: {command: %s}", asJSON(words)), sleeps + c.Serves(), "; the patch needs sh and sleep in the image"
	}
	old := corev1.LifecycleHandler{}
	if c.Lifecycle != nil && c.Lifecycle.PreStop != nil {
		old = *c.Lifecycle.PreStop
	}
	replaced := pick(old.Exec != nil, "exec: null, ", "") + pick(old.HTTPGet != nil, "httpGet: null, ", "") + pick(old.TCPSocket != nil, "tcpSocket: null, ", "")
	return hook("%ssleep: {seconds: %.0f}", replaced, sleeps.Seconds()), sleeps + c.Delay, pick(old.HTTPGet != nil, "; the patch replaces that hook", "")
}

func (t testedWorkload) editsOf(change shutdown.Change) (all []edit) {
	for _, key := range slices.Sorted(maps.Keys(change.Annotations)) {
		all = append(all, t.editSpec("template: {metadata: {annotations: {%q: %s}}}", key, asJSON(change.Annotations[key])))
	}
	if len(change.Args) > 0 {
		all = append(all, t.editContainer(change.Container, "args: %s", asJSON(change.Args)))
	}
	if len(change.Env) > 0 {
		all = append(all, t.editContainer(change.Container, "env: %s", asJSON(change.Env)))
	}
	if len(change.Hook) > 0 {
		all = append(all, t.editContainer(change.Container, "lifecycle: {preStop: {exec: {command: %s}}}", asJSON(change.Hook)))
	}
	return all
}
