package eni

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/internal/instances"
	"github.com/towtank/towtank/engine/internal/registration"
)

const (
	codeNotFound      = "InvalidNetworkInterfaceID.NotFound"
	codeInUse         = "InvalidNetworkInterface.InUse"
	codeDuplicateVLAN = "InvalidVlanId.Duplicate"
	codeNoPrefix      = "InsufficientCidrBlocks"
	codeNoAddress     = "InsufficientFreeAddressesInSubnet"
)

// errWithheld ends a chore that needs the reply to a write of a dry run.
var errWithheld = errors.New("the write was withheld")

// errEnded ends a chore whose instance has just turned out to be gone, as its Node will.
var errEnded = errors.New("the instance has ended")

// inUse knows both ways in which EC2 says that an interface is attached.
func inUse(err error) bool {
	code := cloud.Code(err)
	return code == codeInUse || code == "InvalidParameterValue" && strings.Contains(err.Error(), "in use")
}

// A region is the calls that the controllers share. It is safe for several workers.
type region struct {
	registration.Cloud
	live           client.Reader
	cluster, vpcID string
	pageLimit      int32
	instances      *instances.Reader
	// known holds what rarely changes: subnets, instance types and the cluster's UID.
	known *cache.LRUExpireCache
}

func newRegion(env engine.Env, aws registration.Cloud, opts Options) *region {
	return &region{
		Cloud: aws, live: env.Live, cluster: opts.ClusterName, vpcID: opts.VPCID, pageLimit: int32(opts.PageLimit),
		instances: instances.NewReader(env, aws.Account, aws.EC2), known: cache.NewLRUExpireCacheWithClock(4096, env.Clock),
	}
}

func remembered[K comparable, V any](r *region, key K, fetch func() (V, error)) (V, error) {
	if value, known := r.known.Get(key); known {
		return value.(V), nil
	}
	value, err := fetch()
	if err == nil {
		r.known.Add(key, value, 5*time.Minute)
	}
	return value, err
}

// clusterUID is the value of [vpc.ClusterUIDTag].
func (r *region) clusterUID(ctx context.Context) (string, error) {
	key := client.ObjectKey{Name: corev1.NamespaceDefault}
	return remembered(r, key, func() (string, error) {
		var namespace corev1.Namespace
		err := r.live.Get(ctx, key, &namespace)
		return string(namespace.UID), doing("reading the namespace default, whose UID marks the cluster's interfaces", err)
	})
}

type subnet struct {
	zone       string
	ipv4, ipv6 netip.Prefix
}

func (r *region) subnet(ctx context.Context, id string) (subnet, error) {
	return remembered(r, id, func() (s subnet, err error) {
		out, err := cloud.Call(ctx, r.Account, ec2.DescribeSubnets, r.EC2.DescribeSubnets, &sdk.DescribeSubnetsInput{SubnetIds: []string{id}})
		if err != nil {
			return s, err
		} else if len(out.Subnets) == 0 {
			return s, fmt.Errorf("EC2 does not show subnet %s", id)
		}
		found := out.Subnets[0]
		s.zone = aws.ToString(found.AvailabilityZone)
		s.ipv4, _ = netip.ParsePrefix(aws.ToString(found.CidrBlock)) // A subnet may lack either family.
		for _, block := range found.Ipv6CidrBlockAssociationSet {
			if block.Ipv6CidrBlockState != nil && block.Ipv6CidrBlockState.State == types.SubnetCidrBlockStateCodeAssociated {
				s.ipv6, _ = netip.ParsePrefix(aws.ToString(block.Ipv6CidrBlock))
			}
		}
		return s, nil
	})
}

// limits are those of an instance type's default network card.
type limits struct {
	card                  int32
	interfaces, addresses int
	takesPrefixes         bool
}

func (r *region) limits(ctx context.Context, name types.InstanceType) (limits, error) {
	return remembered(r, name, func() (limits, error) {
		in := &sdk.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{name}}
		out, err := cloud.Call(ctx, r.Account, ec2.DescribeInstanceTypes, r.EC2.DescribeInstanceTypes, in)
		if err != nil {
			return limits{}, err
		} else if len(out.InstanceTypes) == 0 || out.InstanceTypes[0].NetworkInfo == nil {
			return limits{}, fmt.Errorf("EC2 does not show the limits of %s", name)
		}
		found, network := out.InstanceTypes[0], out.InstanceTypes[0].NetworkInfo
		l := limits{
			card: aws.ToInt32(network.DefaultNetworkCardIndex), interfaces: int(aws.ToInt32(network.MaximumNetworkInterfaces)),
			addresses:     int(aws.ToInt32(network.Ipv4AddressesPerInterface)),
			takesPrefixes: found.Hypervisor == types.InstanceTypeHypervisorNitro || aws.ToBool(found.BareMetal),
		}
		for _, card := range network.NetworkCards {
			if aws.ToInt32(card.NetworkCardIndex) == l.card {
				l.interfaces = int(aws.ToInt32(card.MaximumNetworkInterfaces))
			}
		}
		return l, nil
	})
}

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

func (r *region) interfaces(ctx context.Context, filters ...types.Filter) (all []types.NetworkInterface, err error) {
	in := &sdk.DescribeNetworkInterfacesInput{Filters: filters, MaxResults: &r.pageLimit}
	for {
		page, err := cloud.Call(ctx, r.Account, ec2.DescribeNetworkInterfaces, r.EC2.DescribeNetworkInterfaces, in)
		if err != nil {
			return nil, err
		}
		all = append(all, page.NetworkInterfaces...)
		if in.NextToken = page.NextToken; aws.ToString(in.NextToken) == "" {
			return all, nil
		}
	}
}

// strays lists the available interfaces that we or a CNI made in the VPC, but
// none that is marked as another cluster's.
func (r *region) strays(ctx context.Context, filters ...types.Filter) ([]types.NetworkInterface, error) {
	all, err := r.interfaces(ctx, append(filters, filter("status", string(types.NetworkInterfaceStatusAvailable)),
		filter("vpc-id", r.vpcID), filter("tag:"+vpc.OwnerTag, vpc.OwnerController, vpc.OwnerCNI))...)
	return slices.DeleteFunc(all, r.foreign), err
}

// clustersOf lists the clusters that an interface is marked with.
func clustersOf(i types.NetworkInterface) (names []string) {
	for _, t := range i.TagSet {
		if name, marks := strings.CutPrefix(aws.ToString(t.Key), vpc.ClusterTagPrefix); marks {
			names = append(names, name)
		} else if name == vpc.ClusterTag {
			names = append(names, aws.ToString(t.Value))
		}
	}
	return names
}

func (r *region) foreign(i types.NetworkInterface) bool {
	return slices.ContainsFunc(clustersOf(i), func(name string) bool { return name != r.cluster })
}

func tag(i types.NetworkInterface, key string) string {
	if at := slices.IndexFunc(i.TagSet, func(t types.Tag) bool { return aws.ToString(t.Key) == key }); at >= 0 {
		return aws.ToString(i.TagSet[at].Value)
	}
	return ""
}

// A placement is where a new interface goes.
type placement struct {
	subnet string
	groups []string
}

// An order is all that decides a new interface.
type order struct {
	placement
	kind                  types.NetworkInterfaceCreationType
	description, instance string
	// tags, as keys and values, come on top of those that all of ours have.
	tags [][2]string
	// seed tells apart orders that are otherwise the same.
	seed string
}

// token is the same for the same parts, in any process.
func token(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\n"))))
}

// create returns the same interface for the same order, even if it has been deleted since.
func (r *region) create(ctx context.Context, o order) (types.NetworkInterface, error) {
	uid, err := r.clusterUID(ctx)
	if err != nil {
		return types.NetworkInterface{}, err
	}
	tags := types.TagSpecification{ResourceType: types.ResourceTypeNetworkInterface}
	ours := [][2]string{{vpc.OwnerTag, vpc.OwnerController}, {vpc.ClusterTagPrefix + r.cluster, "owned"}, {vpc.ClusterUIDTag, uid}, {vpc.InstanceTag, o.instance}}
	for _, pair := range append(ours, o.tags...) {
		tags.Tags = append(tags.Tags, types.Tag{Key: &pair[0], Value: &pair[1]})
	}
	out, err := cloud.Call(ctx, r.Account, ec2.CreateNetworkInterface, r.EC2.CreateNetworkInterface, &sdk.CreateNetworkInterfaceInput{
		SubnetId: &o.subnet, Groups: o.groups, InterfaceType: o.kind, Description: &o.description,
		TagSpecifications: []types.TagSpecification{tags}, ClientToken: new(token(r.cluster, fmt.Sprintf("%q", o))),
	}, cloud.Change{Action: "create " + cmp.Or(string(o.kind), "branch"), Subject: o.instance, Detail: fmt.Sprint(o.subnet, " ", o.groups, " ", o.tags)})
	switch {
	case err != nil:
		return types.NetworkInterface{}, err
	case out == nil:
		return types.NetworkInterface{}, errWithheld
	case out.NetworkInterface == nil:
		return types.NetworkInterface{}, errors.New("EC2's reply names no interface")
	}
	return *out.NetworkInterface, nil
}

// grant lets the interface's own account attach it.
func (r *region) grant(ctx context.Context, id, account string) error {
	_, err := cloud.Call(ctx, r.Account, ec2.CreateNetworkInterfacePermission, r.EC2.CreateNetworkInterfacePermission, &sdk.CreateNetworkInterfacePermissionInput{
		NetworkInterfaceId: &id, AwsAccountId: &account, Permission: types.InterfacePermissionTypeInstanceAttach,
	}, cloud.Change{Action: "permit attaching", Subject: id})
	if strings.HasSuffix(cloud.Code(err), ".Duplicate") {
		return nil
	}
	return err
}

// delete succeeds if the interface is gone, whoever deleted it.
func (r *region) delete(ctx context.Context, id, why string) error {
	_, err := cloud.Call(ctx, r.Account, ec2.DeleteNetworkInterface, r.EC2.DeleteNetworkInterface,
		&sdk.DeleteNetworkInterfaceInput{NetworkInterfaceId: &id}, cloud.Change{Action: "delete interface", Subject: id, Detail: why})
	if err == nil || cloud.Code(err) == codeNotFound {
		return nil
	}
	return fmt.Errorf("deleting interface %s: %w", id, err)
}
