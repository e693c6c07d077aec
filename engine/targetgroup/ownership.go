package targetgroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
)

// rivals returns the other bindings of b's group, oldest first.
func (r *bindingReconciler) rivals(ctx context.Context, b *binding) ([]binding, error) {
	if b.Spec.TargetGroupARN == "" {
		return nil, nil
	}
	all, err := listBindings(ctx, r.env.Client, indexed(byGroup, b.Spec.TargetGroupARN))
	all = slices.DeleteFunc(all, func(other binding) bool { return other.UID == b.UID })
	slices.SortFunc(all, func(x, y binding) int { return compareAge(&x, &y) })
	return all, err
}

func compareAge(a, b *binding) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
}

// checkOwnership fails if an older binding has b's group, unless both share it. Admission
// refuses a second one, but cannot when both are created at once; they would
// then deregister each other's targets without end.
func (r *bindingReconciler) checkOwnership(ctx context.Context, b *binding) error {
	rivals, err := r.rivals(ctx, b)
	for i := range rivals {
		if rival := &rivals[i]; compareAge(rival, b) < 0 && !share(rival, b) {
			return engine.Failed(reasonGroupInUse, fmt.Errorf(
				"target group %s belongs to binding %s; delete one of the two", b.Spec.TargetGroupARN, client.ObjectKeyFromObject(rival)))
		}
	}
	return err
}

func share(a, b *binding) bool {
	return a.Spec.MultiClusterTargetGroup && b.Spec.MultiClusterTargetGroup
}
