package faults

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
)

// The bounds of faults. No controller can be right about a request that may land,
// or a read that may lag, without bound; docs/chaos.md gives the reasons.
const (
	maxDelay         = 25 * time.Second
	maxLag           = 15 * time.Second
	maxFaultDuration = 4 * time.Minute
)

// ExceedsBounds reports whether a scenario has faults past those bounds. [Inject] brings
// such faults within the bounds, because it adds crashes that the scenario was not written for.
func ExceedsBounds(d editable.Scenario) bool {
	return slices.ContainsFunc(d.Steps, func(step editable.Step) bool { return bounded(step) != step })
}

func bounded(step editable.Step) editable.Step {
	for key, bound := range map[string]time.Duration{"by": maxDelay, "lag": maxLag} {
		if given, _ := time.ParseDuration(step.Arg.TextAt(key)); step.Verb == "fault" && given > bound {
			step.Arg = editable.With(step.Arg, editable.Text(bound.String()), key)
		}
	}
	return step
}

func (in *Injector) addFault(kind Kind) {
	switch kind {
	case Crash:
		in.Insert(editable.Stepf("controller: crash"))
	case Stop:
		in.InsertAfter(in.Insert(editable.Stepf("controller: stop")), editable.Stepf("controller: start"))
	case StaleWatch:
		in.Insert(in.watchFault(sim.Stale, in.faultDuration()))
	case DroppedWatch:
		in.Insert(in.watchFault(sim.Drop, in.faultDuration()))
	case Rewind:
		// The fault must last until the restart, whatever steps come in between.
		in.InsertAfter(in.Insert(in.watchFault(sim.Rewind, in.duration(time.Minute, 5*maxFaultDuration))), editable.Stepf("controller: crash"))
	case StaleReads:
		if apis := in.cloudAPIs(); len(apis) > 0 {
			in.Insert(editable.Stepf("fault: {reads: %s, effect: stale, lag: %s, for: %s}", in.Pick(apis...), in.duration(time.Second, maxLag), in.faultDuration()))
		}
	case Webhook:
		in.webhookFault()
	case OutsideChange:
		in.outsideChange()
	case LostMachine:
		in.loseInstance()
	case CutOff:
		in.cutOff()
	default:
		in.callFault(sim.Effect(kind))
	}
}

func (in *Injector) faultDuration() time.Duration {
	return in.duration(2*time.Second, 30*time.Second+time.Duration(in.intensity*float64(maxFaultDuration-30*time.Second)))
}

func (in *Injector) watchFault(effect sim.Effect, lasting time.Duration) editable.Step {
	return editable.Stepf("fault: {watch: %q, effect: %s, for: %s}", in.Pick(slices.Concat(in.Watched, []string{"*", "*"})...), effect, lasting)
}

func (in *Injector) webhookFault() {
	if len(in.Webhooks) == 0 {
		return
	}
	path := in.Pick(slices.Concat(in.Webhooks, []string{"*", "*"})...)
	effect := in.Pick("error", "error", "lostReply", fmt.Sprint("delay, by: ", in.duration(time.Second, maxDelay)))
	share := in.Pick("", fmt.Sprintf(", probability: %.1f", 0.2+0.8*in.intensity))
	in.Insert(editable.Stepf("fault: {webhook: %q, effect: %s%s, for: %s}", path, effect, share, in.faultDuration()))
}

func (in *Injector) cloudAPIs() (apis []string) {
	for _, operation := range in.Reads {
		if api, _, _ := strings.Cut(operation, ":"); api != kube.APIName && api != "acm" && api != "sts" {
			apis = append(apis, api)
		}
	}
	return apis
}

func (in *Injector) callFault(effect sim.Effect) {
	// Writes are where most can go wrong: above all cloud writes, which have no optimistic lock.
	cloud := slices.DeleteFunc(slices.Clone(in.Writes), func(operation string) bool { return strings.HasPrefix(operation, kube.APIName+":") })
	operations := slices.Concat(cloud, cloud, cloud, in.Writes, in.Writes)
	if effect != sim.CrashInFlight {
		operations = append(operations, in.Reads...)
	}
	if len(operations) == 0 {
		return
	}
	call := in.Pick(operations...)
	api, _, _ := strings.Cut(call, ":")
	if effect != sim.CrashInFlight && in.Chance(0.3) {
		call = api + ":*"
	}
	fields := fmt.Sprintf("call: %q, effect: %s", call, effect)
	switch effect {
	case sim.Delay:
		fields += fmt.Sprint(", by: ", in.duration(time.Second, maxDelay))
	case sim.CrashInFlight: // With a shorter delay, the request would land before the restart.
		fields += fmt.Sprint(", by: ", in.duration(kube.RestartDelay, maxDelay))
	case sim.Error:
		if code := in.errorCode(api); code != "" {
			fields += ", code: " + code
		}
	}
	var point int
	if in.Chance(0.6) {
		if skip := in.IntN(6) - 2; skip > 0 {
			fields += fmt.Sprint(", skip: ", skip)
		}
		point = in.Insert(editable.Stepf("fault: {%s, times: %d, for: 10m}", fields, 1+in.IntN(1+int(3*in.intensity))))
	} else {
		point = in.Insert(editable.Stepf("fault: {%s, probability: %.1f, for: %s}", fields, 0.2+0.8*in.intensity, in.faultDuration()))
	}
	// A controller is most fragile just after a fault has hit, and chance alone rarely puts a deletion there.
	if in.mayDelete && in.Chance(0.3) {
		if point < len(in.steps) && !in.steps[point].Waits() {
			point++
		}
		in.deleteResource(point, editable.Stepf("expect: {kind: Strike, where: {effect: %s}, within: 1m}", effect))
	}
}

// errorCode picks one of an API's error codes, or "" for its default.
func (in *Injector) errorCode(api string) string {
	if api == kube.APIName {
		return in.Pick("InternalError", "Timeout", "ServiceUnavailable", "Conflict", "Forbidden")
	}
	for _, d := range in.domains {
		if own := d.ErrorCodes[api]; own != nil {
			return own(in)
		}
	}
	return CommonErrorCode(in)
}

// CommonErrorCode picks an error code that most AWS APIs have, or "" for the API's default.
func CommonErrorCode(in *Injector) string {
	if in.Chance(0.5) {
		return in.Pick("ServiceUnavailable", "AccessDenied")
	}
	return ""
}

// deleteResource deletes one or all of a kind of custom resource that the
// controllers watch, at a point and after a step that waits.
func (in *Injector) deleteResource(point int, wait editable.Step) {
	resources := applied(in.steps[:point], func(item *document.Node) bool {
		group, _, _ := strings.Cut(item.TextAt("apiVersion"), "/")
		return strings.Contains(group, ".") && group != discoveryv1.GroupName && slices.Contains(in.Watched, item.TextAt("kind")) && item.TextAt("metadata", "name") != ""
	})
	if len(resources) > 0 {
		r := resources[in.IntN(len(resources))]
		which := in.Pick("", fmt.Sprintf(", name: %q", r.TextAt("metadata", "name")))
		in.before[point] = append(in.before[point], wait, editable.Stepf("delete: {kind: %s%s}", r.TextAt("kind"), which))
	}
}

// outsideChange makes the first of the [Domain.OutsideChanges] whose Chosen returns true, or else deletes the pods of a node.
func (in *Injector) outsideChange() {
	var changes []Change
	for _, d := range in.domains {
		changes = append(changes, d.OutsideChanges...)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Position, b.Position) })
	for _, change := range changes {
		if change.Chosen(in) {
			change.Insert(in)
			return
		}
	}
	in.Insert(editable.Stepf("delete: {kind: Pod, where: {spec: {nodeName: %s}}}", in.RandomNode()))
}

func (in *Injector) loseInstance() {
	const change = "patch: {kind: Instance, name: %s, with: {state: %s}}"
	node := in.RandomNode()
	state := in.Pick("stopped", "stopped", "terminated")
	point := in.Insert(editable.Stepf(change, node, state))
	if state == "stopped" && in.Chance(0.6) {
		in.InsertAfter(point, editable.Stepf(change, node, "running"))
	}
}

// cutOff takes the API server away from one node, or from all, and usually gives it back.
func (in *Injector) cutOff() {
	const change = "patch: {kind: Instance%s, with: {cutOff: %t}}"
	which := in.Pick("", ", name: "+in.RandomNode(), ", name: "+in.RandomNode())
	steps := []editable.Step{editable.Stepf(change, which, true)}
	// Without a wait, few such partitions would last until Kubernetes notices, and fewer until it evicts.
	if in.Chance(0.6) {
		steps = append(steps, editable.Stepf("wait: %s", in.duration(workload.NodeGracePeriod, 8*time.Minute)))
	}
	point := in.Insert(steps...)
	if in.Chance(0.8) {
		in.InsertAfter(point, editable.Stepf(change, which, false))
	}
}
