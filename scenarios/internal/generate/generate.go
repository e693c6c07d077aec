// Package generate holds the parts from which each controller's generators write random scenarios for chaos testing.
// Steps and manifests are YAML text in flow style, one line each.
package generate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Generator writes random scenarios for one controller.
type Generator struct {
	Name string
	// Position is its place in the order in which a chaos run hands out seeds to the generators of all controllers.
	// Equal positions keep the order in which the controllers are declared.
	Position int
	// Write returns the text of a scenario. It must depend on nothing but its argument.
	Write func(Random) string
}

// Random makes seeded choices. What a seed stands for depends on the order of the calls.
type Random struct{ *rand.Rand }

// Pick returns one of the choices. Repeat a choice to make it more likely.
func (r Random) Pick(choices ...string) string { return choices[r.IntN(len(choices))] }

// Chance returns true with probability p.
func (r Random) Chance(p float64) bool { return r.Float64() < p }

// Sometimes returns the text with probability p, and otherwise "".
func (r Random) Sometimes(p float64, text string) string {
	if r.Chance(p) {
		return text
	}
	return ""
}

// Pause returns a step that waits for the last action to finish, or only for part of it.
func (r Random) Pause() string {
	return r.Pick("settle", "settle", "wait: 100ms", "wait: 3s", "wait: 20s", "wait: 40s", "wait: 2m")
}

// Drain returns steps that empty one node, or those of one zone, or all, and then uncordon them.
func (r Random) Drain() []string {
	if r.IntN(2) == 0 {
		return []string{"drain: {node: node-1}", "wait: 1m", "patch: {kind: Node, name: node-1, with: {spec: {unschedulable: false}}}"}
	}
	which := "labels: " + r.Pick("{topology.kubernetes.io/zone: us-west-2a}", "{topology.kubernetes.io/zone: us-west-2a}", "{kubernetes.io/arch: amd64}")
	return []string{"drain: {" + which + "}", "wait: 1m", "patch: {kind: Node, " + which + ", with: {spec: {unschedulable: false}}}"}
}

// Apply returns a step that applies those of the items that are not empty.
func Apply(items ...string) string {
	return "apply: [" + strings.Join(slices.DeleteFunc(items, func(item string) bool { return item == "" }), ", ") + "]"
}

// Scenario returns the text of a scenario. settings is the inside of a YAML flow map.
func Scenario(settings string, steps []string) string {
	return fmt.Sprintf("apiVersion: towtank/v1\nkind: Scenario\nsettings: {%s}\nsteps:\n- %s\n", settings, strings.Join(steps, "\n- "))
}

// DeleteAndRestore returns steps that delete an object, and usually apply a manifest of it again.
func (r Random) DeleteAndRestore(kind, name, manifest string) []string {
	steps := []string{fmt.Sprintf("delete: {kind: %s, name: %s}", kind, name)}
	if r.IntN(3) > 0 {
		steps = append(steps, r.Pick("settle", "wait: 1s", "wait: 1m"), Apply(manifest))
	}
	return steps
}
