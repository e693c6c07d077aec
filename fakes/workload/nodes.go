package workload

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeGracePeriod is the time from a machine's loss until its Node is Unknown.
const NodeGracePeriod = 50 * time.Second

// A Machine is what a node runs on.
type Machine struct {
	Name, ProviderID, Zone string
	Labels                 map[string]string
	Addresses              []netip.Addr
}

// A Power is the state of a machine.
type Power int

// The states of a machine.
const (
	On Power = iota
	Stopped
	Terminated
)

type machine struct {
	Machine
	power  Power
	cutOff bool // It cannot reach the API server.
	// lostAt is when its kubelet last reported.
	lostAt time.Duration
	// reportedUnknown is set while the Node says Unknown because the machine is off or cut off.
	reportedUnknown bool
}

// nodes models the kubelets' registration of their Nodes, and the node lifecycle controller.
type nodes struct {
	*workQueue
	machines map[string]*machine
	// ready counts the Nodes that are Ready.
	ready int
}

// Join boots a machine, and registers its Node in place of any that an earlier
// machine of that name left behind.
func (c *Cluster) Join(ctx context.Context, m Machine) error {
	if stale := c.cache.nodes.byKey[key{Name: m.Name}]; stale != nil && c.nodes.machines[m.Name] != nil {
		if err := c.clientset().CoreV1().Nodes().Delete(ctx, m.Name, sameUID(stale)); ignoreGone(err) != nil {
			return err
		}
		err := inParallel(c, c.cache.pods.list(onNode(m.Name)), func(pod *corev1.Pod) error { return c.forceDelete(ctx, pod) })
		if err != nil {
			return err
		}
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: m.Name, Labels: maps.Clone(m.Labels)},
		Spec:       corev1.NodeSpec{ProviderID: m.ProviderID},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{c.readyCondition(corev1.ConditionTrue, "KubeletReady")}},
	}
	// A kubelet always reports some resources. Were there none, a real API server would copy
	// the first capacity that a controller advertises into what is allocatable.
	node.Status.Capacity = corev1.ResourceList{corev1.ResourceHugePagesPrefix + "2Mi": {}}
	node.Status.Allocatable = maps.Clone(node.Status.Capacity)
	for _, ip := range m.Addresses {
		node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: ip.String()})
	}
	c.nodes.machines[m.Name] = &machine{Machine: m}
	c.proxy.thaw(m.Name)
	c.scheduler.addNode(m.Name)
	_, err := c.clientset().CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	return err
}

// SetPower stops, starts or terminates a machine. Its pods die at once, with no
// preStop hook; the API server learns of it after [NodeGracePeriod].
func (c *Cluster) SetPower(name string, power Power) {
	m := c.nodes.machines[name]
	if m == nil || m.power == power {
		return
	}
	c.changeMachine(m, func() { m.power = power })
}

func (c *Cluster) readyCondition(status corev1.ConditionStatus, reason string) corev1.NodeCondition {
	return corev1.NodeCondition{Type: corev1.NodeReady, Status: status, Reason: reason, LastTransitionTime: c.timestamp()}
}

func (n *nodes) changed(c change[*corev1.Node]) {
	node := c.latest()
	n.enqueue(keyOf(node))
	n.countReady(c)
	n.scheduler.retryPending()
	n.daemonSets.nodeChanged(c)
	for _, pod := range n.cache.pods.list(onNode(node.Name)) {
		n.kubelet.enqueue(keyOf(pod))
		n.evictions.enqueue(keyOf(pod))
	}
}

// countReady enqueues all Nodes when the last Node stops being Ready, or the first becomes Ready again.
func (n *nodes) countReady(c change[*corev1.Node]) {
	evicted := n.evicts()
	if c.old != nil && nodeReadiness(c.old) == corev1.ConditionTrue {
		n.ready--
	}
	if c.new != nil && nodeReadiness(c.new) == corev1.ConditionTrue {
		n.ready++
	}
	if evicted != n.evicts() {
		enqueueAll(n.workQueue, n.cache.nodes.byKey)
	}
}

// evicts is false while no Node is Ready. Kubernetes then suspects its own connection to them, and removes their
// NoExecute taints.
func (n *nodes) evicts() bool { return n.ready > 0 }

func (n *nodes) sync(ctx context.Context, k key) error {
	node := n.cache.nodes.byKey[k]
	m := n.machines[k.Name]
	if node == nil {
		return nil
	}
	if m != nil && !m.connected() {
		if wait := m.lostAt + NodeGracePeriod - n.kernel.Elapsed(); wait > 0 {
			n.enqueueAfter(k, wait, "unnoticed loss of node")
			return nil
		}
	}
	switch {
	case m != nil && m.reportedUnknown == m.connected():
		return n.reportReadiness(ctx, node, m)
	case m != nil && m.power == Terminated:
		return ignoreGone(n.clientset().CoreV1().Nodes().Delete(ctx, node.Name, sameUID(node)))
	case m != nil && m.connected() && allocatable(node) != nil:
		return n.reportAllocatable(ctx, node)
	default:
		return n.syncTaints(ctx, node)
	}
}

func (n *nodes) reportReadiness(ctx context.Context, node *corev1.Node, m *machine) error {
	unknown := !m.connected()
	condition := n.readyCondition(corev1.ConditionTrue, "KubeletReady")
	if unknown {
		condition = n.readyCondition(corev1.ConditionUnknown, "NodeStatusUnknown")
	}
	node = node.DeepCopy()
	others := slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	node.Status.Conditions = slices.Concat(others, []corev1.NodeCondition{condition})
	if _, err := n.clientset().CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{}); err != nil {
		return err
	}
	m.reportedUnknown = unknown
	n.enqueue(keyOf(node))
	return nil
}

// syncTaints makes the taints follow the Ready condition and the cordon.
func (n *nodes) syncTaints(ctx context.Context, node *corev1.Node) error {
	taints := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeUnreachable || t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnschedulable
	})
	if node.Spec.Unschedulable {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	if status := nodeReadiness(node); status != corev1.ConditionTrue {
		taint := corev1.TaintNodeNotReady
		if status == corev1.ConditionUnknown {
			taint = corev1.TaintNodeUnreachable
		}
		taints = append(taints, corev1.Taint{Key: taint, Effect: corev1.TaintEffectNoSchedule})
		if n.evicts() {
			taints = append(taints, corev1.Taint{Key: taint, Effect: corev1.TaintEffectNoExecute})
		}
	}
	if equality.Semantic.DeepEqual(taints, node.Spec.Taints) {
		return nil
	}
	node = node.DeepCopy()
	node.Spec.Taints = taints
	_, err := n.clientset().CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
	return err
}

func nodeReadiness(node *corev1.Node) corev1.ConditionStatus {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status
		}
	}
	return corev1.ConditionFalse
}

// SetCutOff takes a machine's connection to the API server away, or gives it back. Meanwhile its
// kubelet and its kube-proxy neither see nor report anything: its pods run on, even
// those that are deleted, and its node ports keep the endpoints that they had. The control
// plane cannot tell it from a machine that is off, and learns of it after [NodeGracePeriod].
func (c *Cluster) SetCutOff(name string, cutOff bool) {
	m := c.nodes.machines[name]
	if m == nil || m.cutOff == cutOff {
		return
	}
	c.changeMachine(m, func() {
		m.cutOff = cutOff
		if cutOff {
			c.kernel.Tracef(c.process.Name, "node %s is cut off from the API server", name)
			c.proxy.freeze(name)
		} else {
			c.kernel.Tracef(c.process.Name, "node %s reaches the API server again", name)
			c.proxy.thaw(name)
		}
	})
}

// changeMachine makes a change to a machine's power or connection, and has its pods and its Node follow.
func (c *Cluster) changeMachine(m *machine, change func()) {
	if m.connected() {
		m.lostAt = c.kernel.Elapsed()
	}
	change()
	c.kubelet.machineChanged(m)
	c.nodes.enqueue(key{Name: m.Name})
}

// CutOff returns what [Cluster.SetCutOff] has set.
func (c *Cluster) CutOff(name string) bool {
	m := c.nodes.machines[name]
	return m != nil && m.cutOff
}

// connected reports whether the machine's kubelet runs, and reaches the API server.
func (m *machine) connected() bool { return m.power == On && !m.cutOff }
