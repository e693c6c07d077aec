package ec2

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func (f *Fake) addressRefusal(p *pool, count int) error {
	if p.free(f.kernel.Elapsed()) < count {
		return refuse("InsufficientFreeAddressesInSubnet", "There are not enough free addresses in subnet '%s' to satisfy the request", p.ID)
	}
	return nil
}

// AssignRefusal returns why an interface could not take that many more addresses and prefixes, or nil.
func (f *Fake) AssignRefusal(i Interface, addresses, prefixes int) error {
	instance, attached := f.Instance(i.Attachment.Instance)
	limits := f.InstanceType(string(instance.Type))
	p := f.pool(i.Subnet)
	if !attached {
		limits = f.InstanceType("any.metal")
	}
	switch {
	case 1+len(i.Assigned)+addresses+prefixes > limits.Addresses:
		return refuse("PrivateIpAddressLimitExceeded", "Number of private addresses will exceed limit")
	case prefixes > 0 && !limits.Nitro:
		return refuse(codeInvalid, "Prefixes need an instance built on the Nitro System")
	case len(p.freePrefixes(f.kernel.Elapsed(), prefixes)) < prefixes:
		return refuse("InsufficientCidrBlocks", "There are not enough free cidr blocks in subnet '%s' to satisfy the request", p.ID)
	}
	return f.addressRefusal(p, addresses)
}

// AssignPrivateIpAddresses takes a count of addresses or of prefixes, and assigns all or none.
func (f *Fake) AssignPrivateIpAddresses(_ context.Context, in *sdk.AssignPrivateIpAddressesInput, _ ...func(*sdk.Options)) (*sdk.AssignPrivateIpAddressesOutput, error) {
	w := write[sdk.AssignPrivateIpAddressesInput]{in, in.NetworkInterfaceId, nil, []string{"NetworkInterfaceId", "SecondaryPrivateIpAddressCount", "Ipv4PrefixCount"}}
	return send(f, w, func() (*sdk.AssignPrivateIpAddressesOutput, error) {
		addresses, prefixes := int(aws.ToInt32(in.SecondaryPrivateIpAddressCount)), int(aws.ToInt32(in.Ipv4PrefixCount))
		if min(addresses, prefixes) != 0 || max(addresses, prefixes) == 0 {
			return nil, refuse("InvalidParameterCombination", "The request needs a positive count of either addresses or prefixes")
		}
		i, err := f.existing(in.NetworkInterfaceId)
		if err == nil {
			err = f.AssignRefusal(i, addresses, prefixes)
		}
		if err != nil {
			return nil, err
		}
		out := &sdk.AssignPrivateIpAddressesOutput{NetworkInterfaceId: new(i.ID)}
		p := f.pool(i.Subnet)
		i.Assigned = slices.Clip(i.Assigned)
		for range addresses {
			ip := p.take()
			i.Assigned = append(i.Assigned, single(ip))
			out.AssignedPrivateIpAddresses = append(out.AssignedPrivateIpAddresses, types.AssignedPrivateIpAddress{PrivateIpAddress: new(ip.String())})
		}
		for _, prefix := range p.takePrefixes(f.kernel.Elapsed(), prefixes) {
			i.Assigned = append(i.Assigned, prefix)
			out.AssignedIpv4Prefixes = append(out.AssignedIpv4Prefixes, types.Ipv4PrefixSpecification{Ipv4Prefix: new(prefix.String())})
		}
		f.save(i)
		return out, nil
	})
}

// UnassignPrivateIpAddresses takes back all that it names, or nothing.
func (f *Fake) UnassignPrivateIpAddresses(_ context.Context, in *sdk.UnassignPrivateIpAddressesInput, _ ...func(*sdk.Options)) (*sdk.UnassignPrivateIpAddressesOutput, error) {
	w := write[sdk.UnassignPrivateIpAddressesInput]{in, in.NetworkInterfaceId, nil, []string{"NetworkInterfaceId", "PrivateIpAddresses", "Ipv4Prefixes"}}
	return sendForInterface(f, w, func(i Interface) (*sdk.UnassignPrivateIpAddressesOutput, error) {
		named := slices.Concat(in.PrivateIpAddresses, in.Ipv4Prefixes)
		var freed []netip.Addr
		i.Assigned = slices.DeleteFunc(slices.Clone(i.Assigned), func(block netip.Prefix) bool {
			at := slices.Index(named, strings.TrimSuffix(block.String(), "/32"))
			if at >= 0 {
				named = slices.Delete(named, at, at+1)
				freed = append(freed, addressesOf(block)...)
			}
			return at >= 0
		})
		if len(named) > 0 || len(freed) == 0 {
			return nil, refuse(codeInvalid, "Some of the specified addresses are not assigned to interface %s", i.ID)
		}
		f.pool(i.Subnet).release(freed...)
		f.save(i)
		return &sdk.UnassignPrivateIpAddressesOutput{}, nil
	})
}
