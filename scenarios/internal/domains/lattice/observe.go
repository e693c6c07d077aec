package lattice

import (
	"fmt"
	"path"
	"slices"
	"strings"

	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// observe counts the controller's writes and the final Lattice resources, for coverage reports and for comparing runs.
func observe(w *world.World) {
	w.CoverGates(appnet.Gate)
	world.ObserveWrites(w, func(route *gateway.HTTPRoute) {
		for _, parent := range route.Status.Parents {
			for _, condition := range parent.Conditions {
				w.NoteReached("route " + condition.Reason)
			}
		}
	})
	w.Lattice.ObserveWrites(func(write lattice.Write) {
		switch {
		case !w.ByController():
		case write.Created:
			w.CountChange("Lattice " + resourceType(write.ARN) + "s created")
		case write.Registered.IsValid():
			w.CountMembershipChange("Lattice targets registered", write.ARN, write.Registered)
		case write.Deregistered.IsValid():
			w.CountMembershipChange("Lattice targets deregistered", write.ARN, write.Deregistered)
		}
	})
	w.ObserveOutcome(func(state map[string]int) { countResources(w, state) })
}

// resourceType returns "listener" for an ARN that ends in ":service/ID/listener/ID", and so on.
func resourceType(arn string) string { return path.Base(path.Dir(arn[strings.LastIndex(arn, ":")+1:])) }

func countResources(w *world.World, state map[string]int) {
	for _, s := range w.Lattice.Services() {
		state[fmt.Sprintf("Lattice services named %s, in %v", *s.Name, slices.Sorted(slices.Values(serviceRecord(w, s).Networks)))]++
		for _, l := range w.Lattice.Listeners(s) {
			state[fmt.Sprintf("rules of %s:%d", *s.Name, *l.Port)] += len(w.Lattice.Rules(l))
		}
	}
	for _, n := range w.Lattice.ServiceNetworks() {
		state["service networks named "+*n.Name]++
	}
	for _, a := range w.Lattice.VPCAssociations() {
		state[fmt.Sprintf("VPC associations with %s, in groups %v", *a.ServiceNetworkName, a.SecurityGroupIds)]++
	}
	for _, s := range w.Lattice.Subscriptions() {
		state[fmt.Sprintf("subscriptions of %s to %s", w.Lattice.LoggedName(s), *s.DestinationArn)]++
	}
	for _, g := range w.Lattice.TargetGroups() {
		state["Lattice target groups named "+*g.Name]++
		for _, t := range w.Lattice.Targets(g) {
			state[fmt.Sprintf("%s targets in %s", t.Status, *g.Name)]++
		}
	}
}
