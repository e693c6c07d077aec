package eni

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A tenancy is one pod's hold on an asset. Only a live list ends it.
type tenancy struct {
	pod types.UID
	// announced is set unless no annotation can ever have named the asset.
	announced bool
	// endedAt is when the asset was found to have no pod, which is never too early.
	endedAt time.Time
	// askAt and askWait pace the live lists while the cache disagrees.
	askAt   time.Time
	askWait time.Duration
}

func (t *tenancy) ended() bool { return !t.endedAt.IsZero() }

// tenancies yields them in no order.
func (e *estate) tenancies() iter.Seq2[asset, *tenancy] {
	return func(yield func(asset, *tenancy) bool) {
		for _, b := range e.branches {
			if !yield(b.asset(), &b.tenancy) {
				return
			}
		}
		for ip, t := range e.leases {
			if !yield(asset{address: ip}, t) {
				return
			}
		}
	}
}

// note takes in the assets that only annotations have shown so far.
func (e *estate) note(r roster) {
	for a, pod := range r.users {
		if e.windows && a.address.IsValid() && e.leases[a.address] == nil {
			e.leases[a.address] = &tenancy{pod: pod.UID, announced: true}
		}
	}
	if !e.windows {
		e.noteBranches(r)
	}
}

// audit asks the API server about each tenancy on which the cache disagrees with
// us. A pod that the cache lacks may only be newer than it.
func (p *pass) audit(ctx context.Context) {
	maps.DeleteFunc(p.served, func(pod types.UID, _ bool) bool { return !p.roster.unserved[pod] })
	disputed := func(a asset, t *tenancy) bool { return p.roster.claims(a, t) == t.ended() }
	due := p.mustAudit
	for a, t := range p.tenancies() {
		if !disputed(a, t) {
			t.askAt, t.askWait = time.Time{}, 0
		} else if p.reached(t.askAt) {
			due = true
		}
	}
	if !due {
		return
	}
	p.try(chore{reasonReadFailed, "pods"}, p.subject(), func() error {
		live, err := p.readRoster(ctx, p.env.Live)
		if err != nil {
			return err
		}
		if p.mustAudit = false; !p.retiring {
			p.note(live)
		}
		for a, t := range p.tenancies() {
			if pod, claimed := live.tenant(a, t); claimed {
				t.pod, t.endedAt, t.announced = pod, time.Time{}, t.announced || live.users[a] != nil
			} else if !t.ended() {
				t.endedAt = p.now()
			}
			if disputed(a, t) {
				t.askWait = membership.CacheBackoff(t.askWait)
				t.askAt = p.now().Add(t.askWait)
				p.wakeAt(t.askAt)
			}
		}
		return nil
	})
}

// cooled reports whether an asset may go to another pod. If only time is lacking, the node is woken then.
func (p *pass) cooled(a asset, t *tenancy, coolDown time.Duration) bool {
	return t.ended() && !p.roster.claims(a, t) && (!t.announced || p.reached(t.endedAt.Add(coolDown)))
}

// confirm returns a pod as it is now, or nil if it no longer waits.
func (p *pass) confirm(ctx context.Context, cached *corev1.Pod) (*corev1.Pod, error) {
	pod, err := reconciler.Find[corev1.Pod](ctx, p.env.Live, client.ObjectKeyFromObject(cached))
	if err != nil || pod != nil && pod.UID == cached.UID && waits(pod, p.resource()) {
		return pod, err
	}
	if p.served[cached.UID] = true; pod != nil && pod.UID == cached.UID {
		p.note(newRoster(p.name, []corev1.Pod{*pod}))
	}
	return nil, nil
}

// announce annotates a pod that has just been confirmed. The lock keeps it from
// replacing what an earlier process wrote meanwhile.
func (p *pass) announce(ctx context.Context, pod *corev1.Pod, value string) error {
	for retried := false; ; retried = true {
		annotated := pod.DeepCopy()
		metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, string(p.resource()), value)
		err := p.env.Client.Patch(ctx, annotated, reconciler.LockedPatch(pod))
		if err == nil {
			p.served[pod.UID] = true
			p.tell(pod, reasonAllocated, fmt.Sprintf("Allocated %s to the pod", value))
		}
		if retried || !apierrors.IsConflict(err) {
			return client.IgnoreNotFound(err)
		}
		// The kubelet reports on a new pod just when we do.
		if pod, err = p.confirm(ctx, pod); pod == nil {
			return err
		}
	}
}

// queue lists the pods that are still to be served, oldest first.
func (p *pass) queue() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(p.roster.waiting[p.resource()]), func(pod *corev1.Pod) bool { return p.served[pod.UID] })
}
