package workload

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// kubelet is every machine's kubelet. It runs sandboxes, and reports on them.
type kubelet struct {
	*workQueue
	apps      []App
	sandboxes map[types.UID]*sandbox
	// holders has the sandboxes at each address. There are several on a machine's own address, or on an address that was assigned
	// twice.
	holders map[netip.Addr][]*sandbox

	// For [Cluster.Notes]: the containers whose preStop hook could not be
	// timed, and the Apps that have selected a pod.
	opaqueHooks, appsUsed map[string]bool
	// onMissingNode holds the pods that were created for a node that did not exist, with its name. They are left pending: if
	// they were garbage-collected, their owners would create them again for ever.
	onMissingNode map[types.UID]string
}

func newKubelet(c *Cluster) *kubelet {
	k := &kubelet{
		sandboxes: map[types.UID]*sandbox{}, holders: map[netip.Addr][]*sandbox{},
		opaqueHooks: map[string]bool{}, appsUsed: map[string]bool{}, onMissingNode: map[types.UID]string{},
	}
	k.workQueue = newWorkQueue(c, "kubelet's sync of", k.sync)
	return k
}

func (k *kubelet) podChanged(c change[*corev1.Pod]) {
	pod := c.latest()
	if pod.Spec.NodeName != "" {
		k.enqueue(keyOf(pod))
	}
	if c.old == nil && pod.Spec.NodeName != "" && k.cache.nodes.byKey[key{Name: pod.Spec.NodeName}] == nil {
		k.onMissingNode[pod.UID] = pod.Spec.NodeName
	} else if c.new == nil || pod.DeletionTimestamp != nil {
		delete(k.onMissingNode, pod.UID)
	}
	s := k.sandboxes[pod.UID]
	if s == nil {
		return
	}
	s.pod = pod
	if c.new != nil {
		if !maps.Equal(c.old.Labels, pod.Labels) {
			s.refreshApp()
		}
		return
	}
	k.podGone(s)
}

// podGone ends a sandbox whose object is gone, perhaps by force: nothing waits
// for the containers. A kubelet that is cut off from the API server has yet to learn of that.
func (k *kubelet) podGone(s *sandbox) {
	if s.finished() {
		k.removeSandbox(s)
	} else if !s.machine.cutOff {
		s.terminate(0)
	}
}

// stored reports whether the API server still has a sandbox's pod.
func (k *kubelet) stored(s *sandbox) bool {
	current := k.cache.pods.byKey[keyOf(s.pod)]
	return current != nil && current.UID == s.pod.UID
}

func (k *kubelet) sync(ctx context.Context, podKey key) error {
	pod := k.cache.pods.byKey[podKey]
	if pod == nil || pod.Spec.NodeName == "" {
		return nil
	}
	node := k.cache.nodes.byKey[key{Name: pod.Spec.NodeName}]
	m := k.nodes.machines[pod.Spec.NodeName]
	if node != nil {
		delete(k.onMissingNode, pod.UID)
	}
	switch {
	case k.onMissingNode[pod.UID] != "":
		return nil
	case node == nil:
		return k.forceDelete(ctx, pod)
	case m == nil || !m.connected():
		return k.markUnreachable(ctx, pod, node)
	}

	s := k.sandboxes[pod.UID]
	if s == nil && active(pod) && !awaitsAddress(pod) {
		var err error
		if s, err = k.launch(pod, m); err != nil {
			return err
		}
	}
	if s != nil && pod.DeletionTimestamp != nil {
		s.terminate(seconds(*pod.DeletionGracePeriodSeconds))
	}
	if s != nil && !terminal(pod) {
		if err := k.report(ctx, pod, k.status(pod, s, node)); err != nil {
			return err
		}
	}
	if pod.DeletionTimestamp != nil && (s == nil || terminal(pod)) {
		return k.forceDelete(ctx, pod)
	}
	return nil
}

func (k *kubelet) launch(pod *corev1.Pod, m *machine) (*sandbox, error) {
	addresses := givenAddresses(pod)
	if pod.Spec.HostNetwork {
		addresses = m.Addresses
	}
	fromCNI := addresses == nil
	if fromCNI {
		var err error
		if addresses, err = k.network.Assign(m.Machine); err != nil {
			return nil, err
		}
	}
	s := &sandbox{kubelet: k, pod: pod, machine: m, app: k.appOf(pod), addresses: addresses, fromCNI: fromCNI, addressedAt: k.kernel.Elapsed()}
	s.start()
	k.sandboxes[pod.UID] = s
	s.held = slices.Concat(addresses, furtherAddresses(pod))
	for _, ip := range s.held {
		k.holders[ip] = append(k.holders[ip], s)
	}
	k.notifyNetwork(s)
	return s, nil
}

func (k *kubelet) containerExited(s *sandbox) {
	if k.stored(s) {
		k.enqueue(keyOf(s.pod))
	} else if s.finished() {
		k.removeSandbox(s)
	}
}

// removeSandbox frees the addresses of a sandbox whose pod and containers are gone.
func (k *kubelet) removeSandbox(s *sandbox) {
	delete(k.sandboxes, s.pod.UID)
	for _, ip := range s.held {
		k.holders[ip] = slices.DeleteFunc(k.holders[ip], func(other *sandbox) bool { return other == s })
		if len(k.holders[ip]) == 0 {
			delete(k.holders, ip)
		}
	}
	if s.fromCNI {
		k.network.Release(s.addresses)
	}
	k.notifyNetwork(s)
}

// notifyNetwork tells the network and kube-proxy that what serves at a sandbox's addresses has changed.
func (k *kubelet) notifyNetwork(s *sandbox) {
	for _, ip := range s.addresses {
		k.network.AddressChanged(ip)
	}
	k.proxy.podChanged(s.pod)
}

// machineChanged follows a change in a machine's power, or in its connection to the API server.
func (k *kubelet) machineChanged(m *machine) {
	here := slices.DeleteFunc(slices.Collect(maps.Values(k.sandboxes)), func(s *sandbox) bool { return s.machine != m })
	slices.SortFunc(here, compareSandboxes)
	for _, s := range here {
		switch {
		case m.power != On:
			s.kill()
			k.containerExited(s)
		case m.cutOff: // Its kubelet learns of no change, nor what to start after a boot.
		case !k.stored(s):
			k.podGone(s)
		case s.killed && s.pod.DeletionTimestamp == nil:
			s.start()
			k.notifyNetwork(s)
		}
	}
	for _, pod := range k.cache.pods.list(onNode(m.Name)) {
		k.enqueue(keyOf(pod))
	}
}

// forceDelete removes a pod that has no containers left to wait for.
func (c *Cluster) forceDelete(ctx context.Context, pod *corev1.Pod) error {
	if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace == 0 {
		return nil // Only finalizers hold it.
	}
	opts := sameUID(pod)
	opts.GracePeriodSeconds = new(int64(0))
	return ignoreGone(c.clientset().CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, opts))
}

// Holder returns the pod that has an address now, or nil. Of several pods on a
// machine's own network, the port picks one.
func (c *Cluster) Holder(ip netip.Addr, port int32) *corev1.Pod {
	if s, _ := c.kubelet.find(ip, port); s != nil {
		return s.pod
	}
	return nil
}

// AddressedAt returns when a pod got its address, if it has one.
func (c *Cluster) AddressedAt(pod metav1.Object) (time.Duration, bool) {
	if s := c.kubelet.sandboxes[pod.GetUID()]; s != nil {
		return s.addressedAt, true
	}
	return 0, false
}

// Reach reports whether something serves at an address and port, and whether a
// machine is there to answer at all.
func (c *Cluster) Reach(ip netip.Addr, port int32) (serves, answers bool) {
	s, listener := c.kubelet.find(ip, port)
	if s == nil {
		return false, false
	}
	return s.serves(listener), s.machine.power == On
}

// find prefers a container that declares the port, and then one that serves.
func (k *kubelet) find(ip netip.Addr, port int32) (best *sandbox, listener *container) {
	bestRank := -1
	for _, s := range k.holders[ip] {
		c, declared := s.listener(port)
		rank := 0
		if declared {
			rank += 2
		}
		if s.serves(c) {
			rank++
		}
		if rank > bestRank {
			best = s
			listener = c
			bestRank = rank
		}
	}
	return best, listener
}
