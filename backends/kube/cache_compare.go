package kube

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
)

// maxSkew is how long two sets of caches may differ in an object just because their watches are not in step.
const maxSkew = 2 * time.Second

// revisions are resource versions of lists. There is one per kind, as kinds may be stored in separate etcd clusters.
type revisions map[schema.GroupVersionKind]string

// setBackFrom describes a kind whose revision is lower than it was earlier, or returns "".
func (r revisions) setBackFrom(earlier revisions) string {
	for kind, revision := range r {
		order, err := resourceversion.CompareResourceVersion(revision, earlier[kind])
		if err == nil && order < 0 {
			return fmt.Sprintf("the revision of %s has gone back from %s to %s", kind.Kind, earlier[kind], revision)
		}
	}
	return ""
}

// A pair names one object, and the stores of the old and the fresh cache in which to compare it.
type pair struct {
	kind, key  string
	old, fresh toolscache.Store
}

// agrees compares whole objects. After a restore, one resource version can stand for two contents.
func (p pair) agrees() bool {
	old, inOld, _ := p.old.GetByKey(p.key) // A store in memory does not fail.
	fresh, inFresh, _ := p.fresh.GetByKey(p.key)
	if !inOld || !inFresh {
		return inOld == inFresh
	}
	return equality.Semantic.DeepEqual(old, fresh) || equality.Semantic.DeepEqual(withoutKind(old), withoutKind(fresh))
}

// withoutKind clears apiVersion and kind, which a custom resource has from a list, but not from a watch.
func withoutKind(item any) runtime.Object {
	object := item.(runtime.Object).DeepCopyObject()
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return object
}

// difference describes an object on which two running sets disagree throughout
// the given time, or returns "".
func difference(ctx context.Context, old, fresh *cacheSet, within time.Duration) string {
	var differing []pair
	oldKinds := old.kinds()
	for kind, informer := range fresh.kinds() {
		p := pair{kind: kind.Kind, old: oldKinds[kind].GetStore(), fresh: informer.GetStore()}
		for p.key = range sets.New(p.old.ListKeys()...).Insert(p.fresh.ListKeys()...) {
			if !p.agrees() {
				differing = append(differing, p)
			}
		}
	}
	_ = wait.PollUntilContextTimeout(ctx, permitPoll, within, true, func(context.Context) (bool, error) { // The result is in differing.
		differing = slices.DeleteFunc(differing, pair.agrees)
		return len(differing) == 0, nil
	})
	if len(differing) == 0 {
		return ""
	}
	return fmt.Sprintf("%d cached objects were wrong or behind, such as %s %s", len(differing), differing[0].kind, differing[0].key)
}
