// Package ec2client makes the ENI controller's EC2 calls, and turns the SDK's replies into plain values.
package ec2client

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/internal/instances"
	"github.com/towtank/towtank/engine/internal/registration"
)

// MaxFilterValues is the most values that EC2 takes in one filter.
const MaxFilterValues = 200

// The error codes on which callers act.
const (
	CodeNotFound      = "InvalidNetworkInterfaceID.NotFound"
	CodeDuplicateVLAN = "InvalidVlanId.Duplicate"
	CodeNoPrefix      = "InsufficientCidrBlocks"
	CodeNoAddress     = "InsufficientFreeAddressesInSubnet"
)

// ErrDryRun is returned in a dry run by the writes whose reply the caller needs.
var ErrDryRun = errors.New("a dry run sends no write")

// IsInUse reports whether EC2 refused a request because the interface is attached. EC2 has two ways to say so.
func IsInUse(err error) bool {
	code := cloud.Code(err)
	return code == "InvalidNetworkInterface.InUse" || code == "InvalidParameterValue" && strings.Contains(err.Error(), "in use")
}

// A Client calls EC2 for one cluster. It is safe for several workers.
type Client struct {
	env                engine.Env
	account            *cloud.Account
	api                ec2.Port
	clusterName, vpcID string
	pageLimit          int32
	instances          *instances.Reader
	// cache holds what rarely changes: subnets, instance types and the cluster's UID.
	cache *cache.LRUExpireCache
}

// New returns a client that asks for pageLimit interfaces in each reply.
func New(env engine.Env, clients registration.Cloud, common registration.Common, pageLimit int) *Client {
	return &Client{
		env: env, account: clients.Account, api: clients.EC2,
		clusterName: common.ClusterName, vpcID: common.VPCID, pageLimit: int32(pageLimit),
		instances: instances.NewReader(env, clients.Account, clients.EC2),
		cache:     cache.NewLRUExpireCacheWithClock(4096, env.Clock),
	}
}

func cached[K comparable, V any](c *Client, key K, fetch func() (V, error)) (V, error) {
	if value, found := c.cache.Get(key); found {
		return value.(V), nil
	}
	value, err := fetch()
	if err == nil {
		c.cache.Add(key, value, 5*time.Minute)
	}
	return value, err
}

// clusterUID returns the value of the tag towtank/cluster-uid.
func (c *Client) clusterUID(ctx context.Context) (string, error) {
	key := client.ObjectKey{Name: corev1.NamespaceDefault}
	return cached(c, key, func() (string, error) {
		var namespace corev1.Namespace
		if err := c.env.Live.Get(ctx, key, &namespace); err != nil {
			return "", fmt.Errorf("reading the namespace default, whose UID marks the cluster's interfaces: %w", err)
		}
		return string(namespace.UID), nil
	})
}

// A Subnet may lack either address family.
type Subnet struct {
	Zone       string
	IPv4, IPv6 netip.Prefix
}

// Subnet describes a subnet.
func (c *Client) Subnet(ctx context.Context, id string) (Subnet, error) {
	return cached(c, id, func() (Subnet, error) {
		out, err := cloud.Call(ctx, c.account, ec2.DescribeSubnets, c.api.DescribeSubnets, &sdk.DescribeSubnetsInput{SubnetIds: []string{id}})
		if err != nil {
			return Subnet{}, err
		} else if len(out.Subnets) == 0 {
			return Subnet{}, fmt.Errorf("EC2 does not show subnet %s", id)
		}
		found := out.Subnets[0]
		s := Subnet{Zone: aws.ToString(found.AvailabilityZone)}
		s.IPv4, _ = netip.ParsePrefix(aws.ToString(found.CidrBlock))
		for _, block := range found.Ipv6CidrBlockAssociationSet {
			if block.Ipv6CidrBlockState != nil && block.Ipv6CidrBlockState.State == types.SubnetCidrBlockStateCodeAssociated {
				s.IPv6, _ = netip.ParsePrefix(aws.ToString(block.Ipv6CidrBlock))
			}
		}
		return s, nil
	})
}

// Limits are those of an instance type's default network card.
type Limits struct {
	Card                              int32
	Interfaces, AddressesPerInterface int
	SupportsPrefixes                  bool
}

// Limits describes an instance type.
func (c *Client) Limits(ctx context.Context, name types.InstanceType) (Limits, error) {
	return cached(c, name, func() (Limits, error) {
		in := &sdk.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{name}}
		out, err := cloud.Call(ctx, c.account, ec2.DescribeInstanceTypes, c.api.DescribeInstanceTypes, in)
		if err != nil {
			return Limits{}, err
		} else if len(out.InstanceTypes) == 0 || out.InstanceTypes[0].NetworkInfo == nil {
			return Limits{}, fmt.Errorf("EC2 does not show the limits of %s", name)
		}
		found := out.InstanceTypes[0]
		limits := Limits{
			Card:                  aws.ToInt32(found.NetworkInfo.DefaultNetworkCardIndex),
			Interfaces:            int(aws.ToInt32(found.NetworkInfo.MaximumNetworkInterfaces)),
			AddressesPerInterface: int(aws.ToInt32(found.NetworkInfo.Ipv4AddressesPerInterface)),
			SupportsPrefixes:      found.Hypervisor == types.InstanceTypeHypervisorNitro || aws.ToBool(found.BareMetal),
		}
		for _, card := range found.NetworkInfo.NetworkCards {
			if aws.ToInt32(card.NetworkCardIndex) == limits.Card {
				limits.Interfaces = int(aws.ToInt32(card.MaximumNetworkInterfaces))
			}
		}
		return limits, nil
	})
}
