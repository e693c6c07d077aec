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
	// A pod that waits for a resource that a controller advertises may be pending for a good reason.
	pending := slices.DeleteFunc(slices.Collect(maps.Keys(c.scheduler.pending)), func(k key) bool { return requestsOf(c.cache.pods.byKey[k]) != resourceAmounts{} })
	if len(pending) > 0 {
		first := slices.MinFunc(pending, compareKeys)
		remedy := "add a NodeGroup with the labels that they select"
		if hostPortsOf(c.cache.pods.byKey[first]) != nil {
			remedy = "it needs a node with the labels that it selects, and on which no other pod has its host ports"
		}
		notes = append(notes, fmt.Sprintf("%d pod(s) fit no node and have never run, such as %s; %s", len(pending), first, remedy))
	}
	for _, node := range slices.Compact(slices.Sorted(maps.Values(c.kubelet.onMissingNode))) {
		notes = append(notes, fmt.Sprintf("pods name the node %s, which does not exist, and have never run; correct their nodeName", node))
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
