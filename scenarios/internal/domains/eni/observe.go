package eni

import (
	"fmt"

	"github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/scenarios/internal/world"
)

func observe(w *world.World) {
	w.EC2.ObserveInterfaces(func(old, current *ec2.Interface) {
		switch {
		case !w.ByController():
		case old == nil:
			w.CountChange("network interfaces created")
		case current == nil:
			w.CountChange("network interfaces deleted")
		}
	})
	w.IgnoreConfigMaps(vpcresources.SweepConfigMap, vpcresources.DepartedConfigMap)
	w.ObserveOutcome(func(state map[string]int) {
		for _, i := range w.EC2.Interfaces() {
			state[fmt.Sprintf("%s interfaces of type %s in groups %v", i.Status, i.Type, i.Groups)]++
			state["assigned addresses and prefixes"] += len(i.Assigned)
		}
	})
}
