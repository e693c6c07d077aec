// Package workload is the part of Kubernetes that runs pods: nodes and their
// kubelets, the scheduler, Deployments, ReplicaSets, StatefulSets, DaemonSets,
// EndpointSlices, Endpoints, disruption budgets, eviction and kube-proxy.
//
// It writes through a client-go clientset and learns of changes through
// [Cluster.Observe]. It also knows what the API server does not: which
// containers really serve, which decides whether a load balancer's requests succeed.
//
// Of resources, only host ports, pod ENIs and Windows addresses count. Pod affinity, topology constraints, volumes, container
// restarts and progress deadlines are not modelled, and neither are Jobs or autoscalers.
package workload

import (
	"net/netip"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/towtank/towtank/fakes/sim"
)

type key = types.NamespacedName

// A Network gives pods their addresses, and hears of changes in what serves.
type Network interface {
	// Assign returns the addresses of a new pod on a machine, the primary one first.
	Assign(Machine) ([]netip.Addr, error)
	Release(addresses []netip.Addr)
	// AddressChanged is called after each change in who holds an address or serves there.
	AddressChanged(ip netip.Addr)
	// NodePortChanged is called after each change in what is behind a node port.
	NodePortChanged(port int32)
}

// A Cluster runs the workloads of one API server.
type Cluster struct {
	kernel    *sim.Kernel
	process   *sim.Process
	clientset func() kubernetes.Interface
	network   Network
	cache     cache

	nodes        nodes
	kubelet      *kubelet
	scheduler    *scheduler
	replicaSets  replicaSets
	deployments  deployments
	statefulSets statefulSets
	daemonSets   daemonSets
	endpoints    endpoints
	budgets      budgets
	evictions    evictions
	proxy        *proxy
}

// New returns a cluster with no machines. clientset is called for each request.
func New(k *sim.Kernel, clientset func() kubernetes.Interface, network Network) *Cluster {
	c := &Cluster{kernel: k, process: k.NewProcess("workload"), clientset: clientset, network: network, cache: newCache()}
	c.nodes.machines = map[string]*machine{}
	c.deployments.hashes = map[key]string{}
	c.statefulSets.current = map[types.UID]version{}
	c.evictions = evictions{draining: map[key]bool{}, taintedAt: map[key]time.Duration{}}
	c.kubelet = newKubelet(c)
	c.scheduler = newScheduler(c)
	c.proxy = newProxy(c)

	// In traces, a queue's name is followed by that of the object.
	c.nodes.workQueue = newWorkQueue(c, "node lifecycle of", c.nodes.sync)
	c.replicaSets.workQueue = newWorkQueue(c, "scaling of ReplicaSet", c.replicaSets.sync)
	c.deployments.workQueue = newWorkQueue(c, "rollout of", c.deployments.sync)
	c.statefulSets.workQueue = newWorkQueue(c, "rollout of StatefulSet", c.statefulSets.sync)
	c.daemonSets.workQueue = newWorkQueue(c, "rollout of DaemonSet", c.daemonSets.sync)
	c.endpoints.workQueue = newWorkQueue(c, "endpoints of", c.endpoints.sync)
	c.budgets.workQueue = newWorkQueue(c, "disruption budget", c.budgets.sync)
	c.evictions.workQueue = newWorkQueue(c, "eviction of", c.evictions.sync)
	return c
}

// Observe takes in a change: old is nil on creation and object on removal. The
// cluster's own writes must be observed before they return. It keeps the
// objects, and does not change them.
func (c *Cluster) Observe(old, object metav1.Object) {
	changed := object
	if changed == nil {
		changed = old
	}
	switch changed.(type) {
	case *corev1.Pod:
		c.podChanged(c.cache.pods.apply(old, object))
	case *corev1.Node:
		c.nodes.changed(c.cache.nodes.apply(old, object))
		c.scheduler.nodeChanged(changed.GetName())
	case *appsv1.Deployment:
		c.deployments.changed(c.cache.deployments.apply(old, object))
	case *appsv1.ReplicaSet:
		c.replicaSets.changed(c.cache.replicaSets.apply(old, object))
	case *appsv1.StatefulSet:
		c.statefulSets.changed(c.cache.statefulSets.apply(old, object))
	case *appsv1.DaemonSet:
		c.daemonSets.changed(c.cache.daemonSets.apply(old, object))
	case *corev1.Service:
		c.proxy.serviceChanged(c.cache.services.apply(old, object))
		c.endpoints.enqueue(keyOf(changed))
	case *corev1.Endpoints:
		c.cache.endpoints.apply(old, object)
		c.endpoints.outputChanged(keyOf(changed))
	case *discoveryv1.EndpointSlice:
		c.cache.slices.apply(old, object)
		service := key{Namespace: changed.GetNamespace(), Name: changed.GetLabels()[discoveryv1.LabelServiceName]}
		c.endpoints.outputChanged(service)
		c.proxy.sliceChanged(service, old, object)
	case *policyv1.PodDisruptionBudget:
		c.cache.budgets.apply(old, object)
		c.budgets.enqueue(keyOf(changed))
		enqueueAll(c.evictions.workQueue, c.evictions.draining) // The budget may allow them now.
	}
}

func (c *Cluster) podChanged(change change[*corev1.Pod]) {
	c.scheduler.podChanged(change)
	c.kubelet.podChanged(change)
	c.evictions.podChanged(change)
	c.statefulSets.podChanged(change.latest())
	for _, pod := range change.versions() {
		if owner, owned := controllerKey(pod, "ReplicaSet"); owned {
			c.replicaSets.enqueue(owner)
			c.deployments.podChanged(owner, change)
		}
		if owner, owned := controllerKey(pod, "DaemonSet"); owned {
			c.daemonSets.enqueue(owner)
		}
		if pod.Status.PodIP != "" {
			for _, service := range c.cache.servicesSelecting(pod) {
				c.endpoints.enqueue(keyOf(service))
			}
		}
		c.budgets.podChanged(pod)
	}
}
