package eni

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	eniconfig "github.com/towtank/towtank/engine/api/eniconfig/v1alpha1"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// customize follows the node's ENIConfig, if it names one. After an error no new
// interface may be made, as it would be in the wrong network.
func (p *pass) customize(ctx context.Context) error {
	feature, listed := p.spec.Feature(v1alpha1.CustomNetworking)
	label, labelled := p.node.Labels[vpc.ENIConfigLabel]
	name := cmp.Or(label, feature)
	if !listed && !labelled {
		p.custom = placement{}
		return nil
	} else if name == "" {
		return engine.Stalled(reasonNoConfigName, fmt.Errorf(
			"the node asks for custom networking, but names no ENIConfig; set its label %s, or ENI_CONFIG_LABEL_DEF in the CNI", vpc.ENIConfigLabel))
	}
	found, err := reconciler.Find[eniconfig.ENIConfig](ctx, p.env.Client, client.ObjectKey{Name: name})
	switch {
	case err != nil:
		return err
	case found == nil:
		return engine.Stalled(reasonNoConfig, fmt.Errorf("there is no ENIConfig %s, which the node names; create it", name))
	case found.Spec.Subnet != "":
		p.custom = placement{found.Spec.Subnet, distinct(found.Spec.SecurityGroups)}
	}
	return nil
}

// place returns where a new interface goes: in the given groups if there are any,
// and otherwise as the ENIConfig says, or else beside the primary interface.
func (p *pass) place(ctx context.Context, groups []string) (placement, error) {
	primary := p.sighting.primary
	if primary == nil {
		return placement{}, errEnded
	}
	where := placement{subnet: cmp.Or(p.custom.subnet, aws.ToString(primary.SubnetId))}
	for _, where.groups = range [][]string{groups, p.custom.groups, groupsOf(primary.Groups)} {
		if len(where.groups) > 0 {
			break
		}
	}
	s, err := p.region.subnet(ctx, where.subnet)
	if at := p.sighting.instance.Placement; err == nil && at != nil && s.zone != aws.ToString(at.AvailabilityZone) {
		err = fmt.Errorf("subnet %s is in %s, but the node is in %s; give the node an ENIConfig of its own zone", where.subnet, s.zone, aws.ToString(at.AvailabilityZone))
	}
	return where, err
}

func groupsOf(groups []types.GroupIdentifier) []string {
	ids := make([]string, len(groups))
	for i, g := range groups {
		ids[i] = aws.ToString(g.GroupId)
	}
	return distinct(ids)
}

// distinct returns a sorted copy with no duplicates.
func distinct(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }
