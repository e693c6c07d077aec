package compute_test

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/sim"
)

// On its own, the fake answers at once, and its time moves when it is told to.
// A write that it has accepted can still fail.
func Example() {
	kernel := sim.New(sim.Options{Seed: 1})
	defer kernel.Close()
	fake, ctx := compute.New(kernel, compute.Everywhere{}), context.Background()
	fake.Quotas.NEGsPerRegion = 0

	op, err := fake.Insert(ctx, &computepb.InsertNetworkEndpointGroupRequest{
		Project: fake.Project, Zone: "us-west1-a", RequestId: new("3f0c1a52-7d1e-4b8a-9c55-0e6f2d9b7a41"),
		NetworkEndpointGroupResource: &computepb.NetworkEndpointGroup{Name: new("web"), NetworkEndpointType: new(string(compute.Hybrid))},
	})
	fmt.Println(op.GetStatus(), err)
	kernel.Advance(10 * time.Second)

	op, err = fake.GetOperation(ctx, &computepb.GetZoneOperationRequest{Project: fake.Project, Zone: "us-west1-a", Operation: op.GetName()})
	fmt.Println(op.GetStatus(), op.GetError().GetErrors()[0].GetCode(), err)
	// Output:
	// PENDING <nil>
	// DONE QUOTA_EXCEEDED <nil>
}
