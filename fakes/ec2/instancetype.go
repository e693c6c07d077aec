package ec2

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	port "github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/sim"
)

// An InstanceType is the limits of a kind of machine, which has one network card.
type InstanceType struct {
	Name string
	// Addresses is per interface, and counts the primary one and each prefix.
	Interfaces, Addresses int
	// Branches is the limit of branch interfaces, or 0 if the type takes no trunk.
	Branches int
	Nitro    bool
}

// PutInstanceType replaces what the fake assumes about a type.
func (f *Fake) PutInstanceType(t InstanceType) {
	f.types[t.Name] = t
	f.changed("instance type %s takes %d interfaces of %d addresses, and %d branches", t.Name, t.Interfaces, t.Addresses, t.Branches)
}

// InstanceTypes lists the types that have been put or launched, by name.
func (f *Fake) InstanceTypes() (all []InstanceType) {
	for _, name := range slices.Sorted(maps.Keys(f.types)) {
		all = append(all, f.types[name])
	}
	return all
}

// InstanceType returns a type. One that has not been put has the limits that are
// usual for its size, and the branches of [port.BranchLimit].
func (f *Fake) InstanceType(name string) InstanceType {
	if t, known := f.types[name]; known {
		return t
	}
	family, size, _ := strings.Cut(name, ".")
	multiple, _ := strconv.Atoi(strings.TrimSuffix(size, "xlarge")) // Sizes with no multiplier give 0.
	t := InstanceType{Name: name, Branches: port.BranchLimit(name), Nitro: !slices.Contains([]string{"t2", "m3", "m4", "c3", "c4", "r3", "r4"}, family)}
	switch {
	case multiple >= 16 || strings.HasPrefix(size, "metal"):
		t.Interfaces, t.Addresses = 15, 50
	case multiple >= 4:
		t.Interfaces, t.Addresses = 8, 30
	case strings.HasSuffix(size, "xlarge"):
		t.Interfaces, t.Addresses = 4, 15
	case size == "large":
		t.Interfaces, t.Addresses = 3, 10
	case size == "medium" && strings.HasPrefix(family, "t"):
		t.Interfaces, t.Addresses = 3, 6
	default:
		t.Interfaces, t.Addresses = 2, 4
	}
	return t
}

// DescribeInstanceTypes takes the names of types, and nothing else.
func (f *Fake) DescribeInstanceTypes(_ context.Context, in *sdk.DescribeInstanceTypesInput, _ ...func(*sdk.Options)) (*sdk.DescribeInstanceTypesOutput, error) {
	const action = "DescribeInstanceTypes"
	return sim.Call(f.kernel, sim.Op{API: api, Name: action}, func() (*sdk.DescribeInstanceTypesOutput, error) {
		if err := f.admit(action, f.describeLimit, in.DryRun); err != nil {
			return nil, err
		}
		if len(in.InstanceTypes) == 0 || len(in.Filters) > 0 {
			return nil, awsfake.NotModelled("a search for instance types")
		}
		out := &sdk.DescribeInstanceTypesOutput{}
		for _, name := range in.InstanceTypes {
			if !strings.Contains(string(name), ".") {
				return nil, refuse("InvalidInstanceType", "The following supplied instance types do not exist: [%s]", name)
			}
			out.InstanceTypes = append(out.InstanceTypes, f.InstanceType(string(name)).render())
		}
		return out, nil
	})
}

func (t InstanceType) render() types.InstanceTypeInfo {
	out := types.InstanceTypeInfo{
		InstanceType: types.InstanceType(t.Name), BareMetal: new(strings.Contains(t.Name, ".metal")), Hypervisor: types.InstanceTypeHypervisorXen,
		NetworkInfo: &types.NetworkInfo{
			MaximumNetworkInterfaces: new(int32(t.Interfaces)), Ipv4AddressesPerInterface: new(int32(t.Addresses)),
			MaximumNetworkCards: new(int32(1)), DefaultNetworkCardIndex: new(int32(0)),
			NetworkCards: []types.NetworkCardInfo{{NetworkCardIndex: new(int32(0)), MaximumNetworkInterfaces: new(int32(t.Interfaces))}},
		},
	}
	if *out.BareMetal {
		out.Hypervisor = ""
	} else if t.Nitro {
		out.Hypervisor = types.InstanceTypeHypervisorNitro
	}
	return out
}
