package elb

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/batch"
)

const (
	// maxGroupsPerCall is the most names or ARNs that DescribeTargetGroups takes.
	maxGroupsPerCall = 20
	// maxQueuedLookups is the length of queue beyond which listing the account, 400 groups a call, is cheaper.
	maxQueuedLookups = 5 * maxGroupsPerCall
)

// A groupFilter is how a call to DescribeTargetGroups selects groups. One call cannot mix filters.
type groupFilter int

const (
	byARN groupFilter = iota
	byName
	unfiltered
)

func (f groupFilter) input(ids ...string) sdk.DescribeTargetGroupsInput {
	switch f {
	case byARN:
		return sdk.DescribeTargetGroupsInput{TargetGroupArns: ids}
	case byName:
		return sdk.DescribeTargetGroupsInput{Names: ids}
	default:
		return sdk.DescribeTargetGroupsInput{}
	}
}

func (f groupFilter) matches(groups []types.TargetGroup, id string) (found []types.TargetGroup) {
	for i := range groups {
		if f == byARN && aws.ToString(groups[i].TargetGroupArn) == id || f == byName && aws.ToString(groups[i].TargetGroupName) == id {
			found = append(found, groups[i])
		}
	}
	return found
}

// A batchKey is what lookups must have in common to share a call.
type batchKey struct {
	role   Role
	filter groupFilter
}

type lookupQueue = batch.Queue[string, lookupReply]

type lookupReply struct {
	groups []types.TargetGroup
	// batched says that the call named several groups.
	batched bool
}

// LookUpCached is [Client.LookUp] by ARN, unless the group has been described recently.
func (c *Client) LookUpCached(ctx context.Context, role Role, arn string) (types.TargetGroup, error) {
	if cached, ok := c.groups.Get(cacheKey{role, arn}); ok {
		return cached.(types.TargetGroup), nil
	}
	return c.LookUp(ctx, role, arn, "")
}

// LookUp finds a group for a webhook, by ARN or else by name. Concurrent lookups share calls.
// It does not read the cache, because a group that is created again keeps its name and gets a new ARN.
func (c *Client) LookUp(ctx context.Context, role Role, arn, name string) (types.TargetGroup, error) {
	filter, id := byARN, arn
	if arn == "" {
		filter, id = byName, name
	}
	matches, err := c.search(cloud.AsLookup(ctx), batchKey{role, filter}, id)
	return c.cacheOnlyMatch(role, matches, err)
}

// search asks for the group in a batch. One bad name fails the whole call without saying
// which it was, so that batch's lookups then share a list of all the account's groups.
func (c *Client) search(ctx context.Context, key batchKey, id string) ([]types.TargetGroup, error) {
	if c.queue(key).Len() < maxQueuedLookups {
		reply, err := c.describeInBatch(ctx, key, id)
		code := cloud.Code(err)
		switch {
		case !reply.batched:
			return reply.groups, err
		case code != CodeGroupNotFound && code != CodeValidation:
			return key.filter.matches(reply.groups, id), err
		}
	}
	reply, err := c.describeInBatch(ctx, batchKey{key.role, unfiltered}, id)
	matches := key.filter.matches(reply.groups, id)
	if err == nil && len(matches) == 0 {
		return nil, fmt.Errorf("%s: it is not among the %d target groups of the account and region", CodeGroupNotFound, len(reply.groups))
	}
	return matches, err
}

func (c *Client) describeInBatch(ctx context.Context, key batchKey, id string) (lookupReply, error) {
	return c.queue(key).Ask(ctx, id, func(take func() []string) (lookupReply, error) {
		var ids []string
		groups, err := c.describeGroups(ctx, key.role, func() sdk.DescribeTargetGroupsInput {
			ids = slices.Compact(slices.Sorted(slices.Values(take())))
			return key.filter.input(ids...)
		})
		return lookupReply{groups: groups, batched: len(ids) > 1}, err
	})
}

func (c *Client) queue(key batchKey) *lookupQueue {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cached, ok := c.batches.Get(key); ok {
		return cached.(*lookupQueue)
	}
	queue := &lookupQueue{Clock: c.env.Clock, Size: maxGroupsPerCall}
	if key.filter == unfiltered {
		queue = &lookupQueue{Clock: c.env.Clock, Serial: true}
	}
	c.batches.Add(key, queue)
	return queue
}
