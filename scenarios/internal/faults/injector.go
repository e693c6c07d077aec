// Package faults injects seeded faults into a scenario, as additional steps.
//
// Each seed turns on only a few kinds of fault, and picks their intensity. That finds more
// than all kinds at once, which would keep the controllers from getting far enough to meet any of the faults.
package faults

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/internal/generate"
)

// A Profile is what the controllers did in a run without faults, which tells
// where a fault can have any effect.
type Profile struct {
	// Reads and Writes are operations, as API:Operation.
	Reads, Writes []string
	Watched       []string
	// Webhooks are the paths of the webhooks that were called.
	Webhooks []string
}

// WritesTo reports whether the controllers wrote to an API.
func (p Profile) WritesTo(api string) bool {
	return slices.ContainsFunc(p.Writes, func(operation string) bool { return strings.HasPrefix(operation, api+":") })
}

// Wrote reports whether the controllers called any of these write operations.
func (p Profile) Wrote(operations ...string) bool {
	return slices.ContainsFunc(p.Writes, func(operation string) bool { return slices.Contains(operations, operation) })
}

// Union returns what is in either profile.
func (p Profile) Union(other Profile) Profile {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Profile{union(p.Reads, other.Reads), union(p.Writes, other.Writes), union(p.Watched, other.Watched), union(p.Webhooks, other.Webhooks)}
}

// A Domain is one controller's part in fault injection.
type Domain struct {
	OutsideChanges []Change
	// ErrorCodes picks the code of an injected error, by API. With "" the fault has the API's default.
	// An API without an entry gets [CommonErrorCode].
	ErrorCodes map[string]func(*Injector) string
}

// A Change edits a controller's resources as a person or another tool might.
type Change struct {
	// Position is its place in the order in which the changes of all domains are considered.
	Position int
	// Chosen decides at random whether to make this change, or to leave the choice to the later ones.
	Chosen func(*Injector) bool
	// Insert adds its steps.
	Insert func(*Injector)
}

// An Injector adds fault steps to one scenario.
type Injector struct {
	generate.Random
	Profile
	domains []Domain
	// steps are the scenario's own, and before holds what goes in front of each of them, and after the last.
	steps  []editable.Step
	before [][]editable.Step
	// intensity, from 0 to 1, scales how many faults this seed gets, and how long they last.
	intensity float64
	// focus is the step around which most faults gather, so that they overlap.
	focus int
	// mayDelete says that custom resources may be deleted.
	mayDelete bool
}

// Inject returns the scenario with faults of some of the kinds, as the seed decides.
func Inject(d editable.Scenario, p Profile, kinds []Kind, domains []Domain, seed uint64) editable.Scenario {
	if len(d.Steps) == 0 {
		d.Steps = []editable.Step{editable.Stepf("settle")}
	}
	in := Injector{Random: generate.Random{Rand: rand.New(rand.NewPCG(seed, 1))}, Profile: p, domains: domains, steps: slices.Clone(d.Steps)}
	in.before = make([][]editable.Step, len(in.steps)+1)
	in.intensity = in.Float64()
	for i, step := range in.steps {
		in.steps[i] = bounded(step)
	}
	in.shortenWaits()
	for try := 0; try == 0 || try < 8 && in.steps[in.focus].Waits(); try++ {
		in.focus = in.IntN(len(in.steps))
	}
	// Clean-up is where most goes wrong, and few scenarios get that far.
	in.mayDelete = slices.Contains(kinds, OutsideChange)
	if in.mayDelete && in.Chance(0.3) {
		in.deleteResource(in.focus+1, editable.Stepf("wait: %s", in.duration(200*time.Millisecond, time.Minute)))
	}
	kinds = slices.Clone(kinds)
	in.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	for _, kind := range kinds[:min(len(kinds), 1+in.IntN(5))] {
		for range 1 + in.IntN(1+int(3*in.intensity)) {
			in.addFault(kind)
		}
	}
	d.Seed = seed
	d.Steps = nil
	for i, step := range in.steps {
		d.Steps = append(append(d.Steps, in.before[i]...), step)
	}
	// All faults end right after the last step, so the last ones added need a wait in which to take effect.
	d.Steps = append(append(d.Steps, in.before[len(in.steps)]...), editable.Stepf("settle: 10m"))
	return d
}

// shortenWaits cuts some waits short, so that actions overlap.
func (in *Injector) shortenWaits() {
	if !in.Chance(0.5) {
		return
	}
	for i, step := range in.steps {
		if step.Waits() && in.Chance(0.3) {
			in.steps[i] = in.pause()
		}
	}
}

// Insert puts steps at a random point, and returns its index. Most points are
// just ahead of an action or soon after one, when there is work to disturb.
func (in *Injector) Insert(steps ...editable.Step) int {
	i := in.IntN(len(in.steps) + 1)
	if in.Chance(0.6) {
		i = in.focus + in.IntN(3)/2
	}
	if i == 0 && (steps[0].Verb != "fault" || steps[0].Arg.Get("call") == nil) {
		i = min(1, len(in.steps)) // Before the first step there is nothing else to disturb.
	}
	if i == len(in.steps) || in.steps[i].Waits() {
		steps = append([]editable.Step{in.pause()}, steps...)
	}
	if in.Chance(0.5) && steps[len(steps)-1].Verb == "fault" {
		in.before[i] = append(steps, in.before[i]...)
	} else {
		in.before[i] = append(in.before[i], steps...)
	}
	return i
}

// InsertAfter puts steps a little after a point that [Injector.Insert] has returned.
func (in *Injector) InsertAfter(point int, steps ...editable.Step) {
	i := min(point+in.IntN(4), len(in.steps))
	in.before[i] = append(append(in.before[i], in.pause()), steps...)
}

// InsertDrift often puts a change last, where no later step makes the controller look at the resource again.
func (in *Injector) InsertDrift(step editable.Step) {
	if in.Chance(0.5) {
		in.InsertAfter(len(in.steps), step)
	} else {
		in.Insert(step)
	}
}

// Applied lists the items that the scenario applies and that pass a test.
func (in *Injector) Applied(test func(item *document.Node) bool) []*document.Node {
	return applied(in.steps, test)
}

// applied lists the items of some steps that pass a test.
func applied(steps []editable.Step, test func(item *document.Node) bool) (found []*document.Node) {
	for _, step := range steps {
		if step.Verb == "apply" {
			found = append(found, slices.DeleteFunc(slices.Clone(step.Arg.Items), func(item *document.Node) bool { return !test(item) })...)
		}
	}
	return found
}

// Records lists the items of a non-Kubernetes kind, such as TargetGroup, that the scenario applies.
func (in *Injector) Records(kind string) []*document.Node {
	return applied(in.steps, func(item *document.Node) bool { return item.TextAt("kind") == kind && item.Get("apiVersion") == nil })
}

// RandomNode returns a name that one of the scenario's Nodes, and its instance, is likely to have.
func (in *Injector) RandomNode() string {
	group := "default"
	count := 3
	if groups := in.Records("NodeGroup"); len(groups) > 0 {
		picked := groups[in.IntN(len(groups))]
		given, _ := strconv.Atoi(picked.TextAt("count")) // A NodeGroup without a count has the default.
		group = picked.TextAt("name")
		count = cmp.Or(given, count)
	}
	return fmt.Sprintf("%s-%d", group, 1+in.IntN(count))
}

func (in *Injector) pause() editable.Step {
	return editable.Stepf("wait: %s", in.duration(5*time.Millisecond, 90*time.Second))
}

// duration returns a round duration, which is as likely to fall into any order of magnitude.
func (in *Injector) duration(low, high time.Duration) time.Duration {
	d := time.Duration(float64(low) * math.Pow(float64(high)/float64(low), in.Float64()))
	if d > 2*time.Second {
		return d.Truncate(time.Second)
	}
	return d.Truncate(time.Millisecond)
}
