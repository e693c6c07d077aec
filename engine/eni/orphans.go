package eni

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
)

// orphans deletes the branches of running instances that the cluster has no record
// of, because Node and CNINode both went while no controller was there to see it.
type orphans struct {
	env    engine.Env
	region *region
	passes *engine.Passes
	// idleSince holds the branches of the last look, with the time from which no
	// pod is known to have had each, if any. It is nil before the first pass.
	idleSince map[string]time.Time
}

func (o *orphans) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	var err error
	if o.idleSince == nil { // After a start, the nodes need EC2's buckets more.
		o.idleSince = map[string]time.Time{}
	} else {
		err = o.collect(ctx)
	}
	if o.passes.Record(key, err != nil); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: grace}, nil
}

// collect leaves a branch alone when it first sees it: most are those of a Node that
// has just gone, and its own clean-up has them deleted by the next look.
func (o *orphans) collect(ctx context.Context) error {
	branches, err := o.find(ctx)
	if err != nil {
		return err
	}
	earlier := o.idleSince
	o.idleSince = make(map[string]time.Time, len(branches))
	branches = slices.DeleteFunc(branches, func(b types.NetworkInterface) bool {
		id := aws.ToString(b.NetworkInterfaceId)
		since, seen := earlier[id]
		o.idleSince[id] = since
		return !seen
	})
	if len(branches) == 0 {
		return nil
	}
	config, err := readConfig(ctx, o.env.Client)
	if err != nil {
		return err
	}
	pods, err := allPods(ctx, o.env.Live)
	if err != nil {
		return err
	}
	now := o.env.Clock.Now()
	for _, b := range branches {
		switch id := aws.ToString(b.NetworkInterfaceId); {
		case pods.claimsInterface(b):
			o.idleSince[id] = time.Time{}
		case o.idleSince[id].IsZero():
			o.idleSince[id] = now
		case now.Sub(o.idleSince[id]) >= config.coolDown:
			if failed := o.region.delete(ctx, id, "its instance has no Node"); err == nil {
				err = failed
			}
		}
	}
	return err
}

// find lists the cluster's branches on instances that have no Node in the cache. Those of
// another cluster with our name would look just the same, and be in use, so it goes by the UID.
func (o *orphans) find(ctx context.Context) (branches []types.NetworkInterface, err error) {
	trunks, err := o.region.interfaces(ctx, filter("interface-type", string(types.NetworkInterfaceTypeTrunk)),
		filter("vpc-id", o.region.vpcID), filter("tag:"+vpc.ClusterTagPrefix+o.region.cluster, "owned"))
	if err != nil {
		return nil, doing("listing the cluster's trunks", err)
	}
	nodeless := map[string]bool{}
	for _, trunk := range trunks {
		if trunk.Attachment == nil || aws.ToString(trunk.Attachment.InstanceId) == "" || o.region.foreign(trunk) {
			continue
		}
		if nodes, err := nodesOn(ctx, o.env.Client, aws.ToString(trunk.Attachment.InstanceId)); err != nil {
			return nil, err
		} else if len(nodes) == 0 {
			nodeless[aws.ToString(trunk.NetworkInterfaceId)] = true
		}
	}
	if len(nodeless) == 0 {
		return nil, nil
	}
	uid, err := o.region.clusterUID(ctx)
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(nodeless)), maxBatch) {
		found, err := o.region.interfaces(ctx, filter("tag:"+vpc.TrunkTag, batch...), filter("tag:"+vpc.ClusterUIDTag, uid))
		if err != nil {
			return nil, doing("listing the branches of instances that have no Node", err)
		}
		branches = append(branches, slices.DeleteFunc(found, o.region.foreign)...)
	}
	return branches, nil
}
