package neg

import (
	"fmt"
	"net/netip"
	"path"

	"github.com/towtank/towtank/engine/api/hybridneg"
	computeport "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// observe counts the controller's writes and the final NEGs, for coverage reports and for comparing runs.
func observe(w *world.World) {
	w.CoverGates(hybridneg.Gate)
	w.Compute.ObserveWrites(func(write compute.Write) { countWrite(w, write) })
	w.IgnoreConfigMaps(hybridneg.AdoptionsConfigMap)
	w.ObserveOutcome(func(state map[string]int) {
		for _, n := range w.Compute.NEGs() {
			state[fmt.Sprintf("NEGs named %s in %s", n.Name, n.Zone)]++
			state["endpoints in the NEGs named "+n.Name] += len(w.Compute.Endpoints(n.Key))
		}
	})
}

// countWrite does not count an endpoint that is already as the write wants it,
// because a controller that has crashed cannot know which operations it had started.
func countWrite(w *world.World, write compute.Write) {
	switch {
	case write.Stage != compute.Effective:
	case write.Operation == computeport.Insert:
		w.CountChange("NEGs created")
	case write.Operation == computeport.Delete:
		w.CountChange("NEGs deleted")
	default:
		group := path.Join(write.Key.Zone, write.Key.Name)
		attached := map[netip.AddrPort]bool{}
		for _, e := range w.Compute.Endpoints(write.Key) {
			attached[e.Address] = !e.Draining
		}
		for _, address := range write.Endpoints {
			switch attaches := write.Operation == computeport.AttachNetworkEndpoints; {
			case attaches && !attached[address]:
				w.CountMembershipChange("network endpoints attached", group, address)
			case !attaches && attached[address]:
				w.CountMembershipChange("network endpoints detached", group, address)
			}
		}
	}
}
