// Package generate writes random worlds and workloads, as scenario files. Each
// controller has its generator here.
package generate

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// sometimes returns the text with that probability, and otherwise "".
func (d dice) sometimes(p float64, text string) string {
	if d.Float64() < p {
		return text
	}
	return ""
}

// pause returns a step that lets the last action go some way, or all of it.
func (d dice) pause() string {
	return d.pick("settle", "settle", "wait: 100ms", "wait: 3s", "wait: 20s", "wait: 40s", "wait: 2m")
}

func scenario(settings string, steps []string) string {
	return fmt.Sprintf("apiVersion: towtank/v1\nkind: Scenario\nsettings: {%s}\nsteps:\n- %s\n", settings, strings.Join(steps, "\n- "))
}
