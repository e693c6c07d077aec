package ingress

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

type binding = v1beta1.TargetGroupBinding

// A Board carries demands one way and verdicts the other. It makes no calls,
// and is safe for several workers.
type Board struct {
	env       engine.Env
	bindings  string
	retention *retention
	began     time.Time

	mu     sync.Mutex
	claims map[types.NamespacedName]*claim
	groups map[groupID]*notice
	// turn counts the changes of needs, so that a keeper can say which it has seen.
	turn uint64
	// active is set once any binding has come.
	active bool
	// swept is set once a sweep has entered every group that holds rules of ours. Until then sweepErr may say why not.
	swept    bool
	sweepErr error
	expiry   expiry
}

func newBoard(env engine.Env, opts Options) *Board {
	b := &Board{
		env: env, bindings: opts.Bindings, began: env.Clock.Now(),
		claims: map[types.NamespacedName]*claim{}, groups: map[groupID]*notice{},
	}
	b.retention = newRetention(env, opts, b.expire)
	return b
}

func (b *Board) isActive() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.active
}

func (b *Board) activate() {
	if !b.active {
		b.active = true
		b.env.Enqueue(sweepName, sweepKey())
	}
}

// wake enqueues bindings, in order.
func wake(env engine.Env, controller string, keys []types.NamespacedName) {
	slices.SortFunc(keys, func(x, y types.NamespacedName) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
	for _, key := range keys {
		env.Enqueue(controller, reconcile.Request{NamespacedName: key})
	}
}
