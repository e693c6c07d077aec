package scenarios_test

import (
	"context"
	"fmt"

	"github.com/towtank/towtank/scenarios"
)

func Example() {
	loaded, err := scenarios.Load("draining")
	if err != nil {
		fmt.Println(err)
		return
	}
	result := loaded[0].Run(context.Background(), scenarios.Options{Seed: 7})
	fmt.Println(result.Passed, result.Calls["elbv2:DeregisterTargets"], len(result.Outages))
	// Output: true 1 0
}
