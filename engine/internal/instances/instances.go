// Package instances reads EC2 instances, for the controllers that need their network interfaces.
//
// It asks by id. A request with only filters fails while any zone of the region is disrupted,
// and leaves out the instances that AWS manages, such as those of EKS Auto Mode. A request by id
// fails as a whole if one id is unknown or in a disrupted zone, so it is then made again in parts.
package instances

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
)

const (
	// zoneRetry is how long a zone is skipped after it has failed while another answered.
	// Each try holds up the other zones' instances for as long as its retries take.
	zoneRetry = 30 * time.Second
	maxZones  = 64
)

// A Ref names an instance. Its zone is empty if that is not known.
type Ref struct{ ID, Zone string }

// A Result maps instance ids to their descriptions or errors. An instance that is in neither map is not known to EC2.
type Result struct {
	Found  map[string]types.Instance
	Failed map[string]error
}

// A Reader is safe for several workers.
type Reader struct {
	env     engine.Env
	account *cloud.Account
	port    ec2.Interfaces
	// disrupted holds the error of each zone that is being skipped.
	disrupted *cache.LRUExpireCache
}

// NewReader returns a reader that knows of no disrupted zone.
func NewReader(env engine.Env, account *cloud.Account, port ec2.Interfaces) *Reader {
	return &Reader{env: env, account: account, port: port, disrupted: cache.NewLRUExpireCacheWithClock(maxZones, env.Clock)}
}

// Read describes up to 200 instances, with one request if all is well.
func (r *Reader) Read(ctx context.Context, refs []Ref) Result {
	result := Result{Found: map[string]types.Instance{}, Failed: map[string]error{}}
	all := sets.New[string]()
	byZone := map[string][]string{}
	for _, ref := range refs {
		if err, disrupted := r.disrupted.Get(ref.Zone); disrupted {
			result.Failed[ref.ID] = err.(error)
		} else if !all.Has(ref.ID) {
			all.Insert(ref.ID)
			byZone[ref.Zone] = append(byZone[ref.Zone], ref.ID)
		}
	}
	ids := sets.List(all)
	found, err := r.describe(ctx, ids)
	class := cloud.Classify(err)
	if len(byZone) > 1 && (class == cloud.Transient || class == cloud.Unanswered) {
		r.readByZone(ctx, byZone, result)
	} else {
		result.add(ids, found, err)
	}
	return result
}

func (r *Reader) readByZone(ctx context.Context, byZone map[string][]string, result Result) {
	zones := slices.Sorted(maps.Keys(byZone))
	found := make([][]types.Instance, len(zones))
	errs := make([]error, len(zones))
	reads := make([]func(context.Context) error, len(zones))
	for i, zone := range zones {
		reads[i] = func(ctx context.Context) error {
			found[i], errs[i] = r.describe(ctx, slices.Sorted(slices.Values(byZone[zone])))
			return nil
		}
	}
	_ = r.env.Parallel(ctx, reads...) // Their errors are in errs.
	for i, zone := range zones {
		result.add(byZone[zone], found[i], errs[i])
		if errs[i] != nil && zone != "" && slices.Contains(errs, nil) {
			r.disrupted.Add(zone, errs[i], zoneRetry)
		}
	}
}

func (r Result) add(ids []string, found []types.Instance, err error) {
	if err != nil {
		for _, id := range ids {
			r.Failed[id] = err
		}
		return
	}
	for _, instance := range found {
		r.Found[aws.ToString(instance.InstanceId)] = instance
	}
}

// describe leaves out the ids that EC2 does not know. A reply to a request by id has one page.
func (r *Reader) describe(ctx context.Context, ids []string) (found []types.Instance, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	in := &sdk.DescribeInstancesInput{InstanceIds: ids, IncludeManagedResources: new(true)}
	out, err := cloud.Call(ctx, r.account, ec2.DescribeInstances, r.port.DescribeInstances, in)
	if strings.HasPrefix(cloud.Code(err), "InvalidInstanceID.") {
		return r.describeOthers(ctx, ids, err)
	}
	if err != nil {
		return nil, err
	}
	for _, reservation := range out.Reservations {
		found = append(found, reservation.Instances...)
	}
	return found, nil
}

// describeOthers asks again without the ids that EC2's error names. If it names no id, it asks for each half of the list.
func (r *Reader) describeOthers(ctx context.Context, ids []string, refusal error) ([]types.Instance, error) {
	named := strings.FieldsFunc(refusal.Error(), func(c rune) bool { return strings.ContainsRune(` ,'"[]`, c) })
	others := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return len(ids) == 1 || slices.Contains(named, id) })
	if len(others) < len(ids) {
		return r.describe(ctx, others)
	}
	first, err := r.describe(ctx, ids[:len(ids)/2])
	if err != nil {
		return nil, err
	}
	second, err := r.describe(ctx, ids[len(ids)/2:])
	return append(first, second...), err
}
