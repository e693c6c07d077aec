package workload

import (
	"fmt"
	"maps"
	"slices"
)

// Notes lists where the simulation has so far done less than the manifests
// suggest, which could pass unnoticed.
func (c *Cluster) Notes() []string {
	var notes []string
	if pending := slices.Collect(maps.Keys(c.scheduler.pending)); len(pending) > 0 {
		notes = append(notes, fmt.Sprintf("%d pod(s) fit no node and have never run, such as %s; add a NodeGroup with the labels that they select, and with `trunk: true` if a SecurityGroupPolicy matches them",
			len(pending), slices.MinFunc(pending, compareKeys)))
	}
	for _, name := range slices.Sorted(maps.Keys(c.kubelet.opaqueHooks)) {
		notes = append(notes, fmt.Sprintf(
			"the preStop hook of container %s has no sleep that can be read, so it took no time; say how long it serves in an App's shutdown", name))
	}
	for _, app := range c.kubelet.apps {
		if !c.kubelet.appsUsed[app.Name] {
			notes = append(notes, fmt.Sprintf("App %s has described no pod; check its labels", app.Name))
		}
	}
	return notes
}
