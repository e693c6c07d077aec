package workload

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// evictions removes pods from nodes that are being drained, or whose NoExecute
// taints they no longer tolerate.
type evictions struct {
	*workQueue
	draining  map[key]bool
	taintedAt map[key]time.Duration
}

// Drain cordons nodes, and then starts to evict their pods, except DaemonSet pods. An
// eviction that a budget refuses is tried again when a budget changes.
func (c *Cluster) Drain(ctx context.Context, nodes ...string) error {
	cordon := []byte(`{"spec":{"unschedulable":true}}`)
	for _, node := range nodes {
		if _, err := c.clientset().CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, cordon, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	for _, node := range nodes {
		for _, pod := range c.cache.pods.list(onNode(node)) {
			if _, daemon := controllerKey(pod, "DaemonSet"); !daemon {
				c.evictions.draining[keyOf(pod)] = true
				c.evictions.enqueue(keyOf(pod))
			}
		}
	}
	return nil
}

func (e *evictions) podChanged(c change[*corev1.Pod]) {
	pod := c.latest()
	k := keyOf(pod)
	node := e.cache.nodes.byKey[key{Name: pod.Spec.NodeName}]
	if _, tainted := e.taintedAt[k]; tainted || e.draining[k] || node != nil && len(node.Spec.Taints) > 0 {
		e.enqueue(k)
	}
	if c.new == nil {
		delete(e.draining, k)
		delete(e.taintedAt, k)
	}
}

func (e *evictions) sync(ctx context.Context, k key) error {
	pod := e.cache.pods.byKey[k]
	if pod == nil || pod.DeletionTimestamp != nil {
		delete(e.draining, k)
		return nil
	}
	pods := e.clientset().CoreV1().Pods(k.Namespace)
	if wait, tainted := e.tolerance(pod); tainted && wait <= 0 {
		return ignoreGone(pods.Delete(ctx, k.Name, sameUID(pod)))
	} else if tainted {
		e.enqueueAfter(k, wait, "toleration of pod")
	}
	if !e.draining[k] {
		return nil
	}
	err := pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: k.Namespace, Name: k.Name}, DeleteOptions: new(sameUID(pod))})
	if apierrors.IsTooManyRequests(err) {
		e.kernel.Tracef(e.process.Name, "a disruption budget holds pod %s back", k)
		return nil
	}
	return ignoreGone(err)
}

// tolerance returns how much longer a pod may stay on a node with NoExecute taints.
func (e *evictions) tolerance(pod *corev1.Pod) (left time.Duration, limited bool) {
	k := keyOf(pod)
	limit := maxDuration
	if node := e.cache.nodes.byKey[key{Name: pod.Spec.NodeName}]; node != nil {
		for _, taint := range node.Spec.Taints {
			switch t := toleration(pod, taint); {
			case taint.Effect != corev1.TaintEffectNoExecute:
			case t == nil:
				limit = 0
			case t.TolerationSeconds != nil:
				limit = min(limit, seconds(*t.TolerationSeconds))
			}
		}
	}
	if limit == maxDuration {
		delete(e.taintedAt, k)
		return 0, false
	}
	if _, known := e.taintedAt[k]; !known {
		e.taintedAt[k] = e.kernel.Elapsed()
	}
	return e.taintedAt[k] + limit - e.kernel.Elapsed(), true
}
