package lattice_test

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/sim"
)

// On its own, the fake answers at once, and its time moves when it is told to.
// With no SDK client to supply one, each create needs a token.
func Example() {
	kernel := sim.New(sim.Options{Seed: 1})
	defer kernel.Close()
	fake, ctx := lattice.New(kernel, lattice.Everywhere{}), context.Background()

	service, err := fake.CreateService(ctx, &sdk.CreateServiceInput{Name: new("web"), ClientToken: new("1")})
	if err != nil {
		panic(err)
	}
	fmt.Println(service.Status)
	kernel.Advance(time.Minute)

	if _, err := fake.CreateListener(ctx, &sdk.CreateListenerInput{
		ServiceIdentifier: service.Id, Name: new("http"), Protocol: "HTTP", ClientToken: new("2"),
		DefaultAction: &types.RuleActionMemberFixedResponse{Value: types.FixedResponseAction{StatusCode: new(int32(404))}},
	}); err != nil {
		panic(err)
	}
	fate, err := fake.Route("web", lattice.Request{Port: 80, Path: "/"})
	fmt.Println(fake.Services()[0].Status, fate.Status, err)
	// Output:
	// CREATE_IN_PROGRESS
	// ACTIVE 404 <nil>
}
