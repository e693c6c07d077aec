package sim_test

import (
	"fmt"
	"time"

	"github.com/towtank/towtank/fakes/sim"
)

func Example() {
	k := sim.New(sim.Options{Seed: 1})
	defer k.Close()
	k.NewProcess("worker").Go(sim.Activity{What: "a long nap"}, func() {
		k.Sleep(8 * time.Hour)
		fmt.Println("awake after", k.Elapsed())
	})
	fmt.Println(k.UnderWay())
	k.Advance(24 * time.Hour)
	fmt.Println(k.Events(), "events")
	// Output:
	// [a long nap]
	// awake after 8h0m0s
	// 2 events
}
