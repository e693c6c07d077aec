package elbv2_test

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/sim"
)

// On its own, the fake answers at once, and its time moves when it is told to.
func Example() {
	kernel := sim.New(sim.Options{Seed: 1})
	defer kernel.Close()
	fake, ctx := elbv2.New(kernel, elbv2.Everywhere{}), context.Background()

	created, err := fake.CreateTargetGroup(ctx, &sdk.CreateTargetGroupInput{
		Name: new("web"), VpcId: new("vpc-1"), Protocol: "HTTP", Port: new(int32(80)), TargetType: "ip",
	})
	if err != nil {
		panic(err)
	}
	arn := created.TargetGroups[0].TargetGroupArn
	if _, err := fake.RegisterTargets(ctx, &sdk.RegisterTargetsInput{TargetGroupArn: arn, Targets: []types.TargetDescription{{Id: new("10.0.0.4")}}}); err != nil {
		panic(err)
	}
	fmt.Println(fake.Targets(*arn)[0].State)
	kernel.Advance(time.Minute)
	fmt.Println(fake.Targets(*arn)[0].State)
	// Output:
	// initial
	// healthy
}
