package targetgroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// unsupported refuses the bindings that would do harm if served as plain ones.
func unsupported(b *binding) error {
	var feature string
	switch {
	case b.Spec.MultiClusterTargetGroup:
		feature = "spec.multiClusterTargetGroup"
	case b.Spec.IAMRoleARNToAssume != "":
		feature = "spec.iamRoleArnToAssume"
	case isQUIC(b):
		feature = "a QUIC target group"
	default:
		return nil
	}
	return engine.Stalled(reasonUnsupported, fmt.Errorf(
		"towtank does not support %s, and leaves this group as it is; bind a group that does not need it", feature))
}

func isQUIC(b *binding) bool {
	protocol := ptr.Deref(b.Spec.TargetGroupProtocol, "")
	return protocol == v1beta1.ProtocolQUIC || protocol == v1beta1.ProtocolTCPQUIC
}

// checkOwnership fails unless b is the oldest binding of its group. Admission
// refuses a second one, but cannot when both are created at once; they would
// then deregister each other's targets without end.
func (r *reconciler) checkOwnership(ctx context.Context, b *binding) error {
	rivals, err := listBindings(ctx, r.env.Client, client.MatchingFields{byGroup: b.Spec.TargetGroupARN})
	if err != nil || len(rivals) < 2 || b.Spec.TargetGroupARN == "" {
		return err
	}
	owner := slices.MinFunc(rivals, func(a, b binding) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
	})
	if owner.UID == b.UID {
		return nil
	}
	return engine.Failed(reasonGroupInUse, fmt.Errorf(
		"target group %s belongs to binding %s; delete one of the two", b.Spec.TargetGroupARN, client.ObjectKeyFromObject(&owner)))
}
