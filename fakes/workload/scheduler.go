package workload

import (
	"context"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// nodesToScore bounds the search in a large cluster, as the real scheduler does.
const nodesToScore = 100

// A scheduler puts each pod on the feasible node with the fewest pods of the same owner, and then with the fewest
// pods.
type scheduler struct {
	*workQueue
	nodeInfos  []*nodeInfo
	nodeInfoOf map[string]*nodeInfo
	cursor     int
	// placed includes bindings still in flight, and leaves out terminating pods.
	placed       map[types.UID]placement
	siblings     map[placement]int // The number of pods of each owner on each node.
	pending      map[key]bool      // Pods that fit nowhere.
	reservations reservations
}

// A nodeInfo is what every search reads of a node, so that most need not look at the Node.
type nodeInfo struct {
	name string
	load int // The number of pods placed on it.
	// open says that the Node exists, and has no taint and no cordon.
	open bool
}

type placement struct {
	node  string
	owner types.UID
}

func newScheduler(c *Cluster) *scheduler {
	s := &scheduler{placed: map[types.UID]placement{}, nodeInfoOf: map[string]*nodeInfo{}, siblings: map[placement]int{}, pending: map[key]bool{}, reservations: newReservations()}
	s.workQueue = newWorkQueue(c, "scheduling of", s.sync)
	return s
}

func (s *scheduler) addNode(name string) {
	if s.nodeInfoOf[name] == nil {
		s.nodeInfoOf[name] = &nodeInfo{name: name}
		s.nodeInfos = append(s.nodeInfos, s.nodeInfoOf[name])
		s.nodeChanged(name)
	}
}

func (s *scheduler) nodeChanged(name string) {
	if info, node := s.nodeInfoOf[name], s.cache.nodes.byKey[key{Name: name}]; info != nil {
		info.open = node != nil && !node.Spec.Unschedulable && len(node.Spec.Taints) == 0
	}
}

func (s *scheduler) podChanged(c change[*corev1.Pod]) {
	pod := c.latest()
	if c.new != nil && !terminal(pod) {
		s.reservations.add(pod, pod.Spec.NodeName)
	} else if s.reservations.remove(pod) {
		s.retryPending()
	}
	switch {
	case c.new == nil || pod.DeletionTimestamp != nil:
		s.unplace(pod)
		delete(s.pending, keyOf(pod))
	case pod.Spec.NodeName == "":
		s.enqueue(keyOf(pod))
	default:
		s.place(pod, pod.Spec.NodeName)
	}
}

func placementOf(pod *corev1.Pod, node string) placement {
	p := placement{node: node}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		p.owner = owner.UID
	}
	return p
}

func (s *scheduler) place(pod *corev1.Pod, node string) {
	if _, placed := s.placed[pod.UID]; !placed && s.nodes.machines[node] != nil {
		p := placementOf(pod, node)
		s.placed[pod.UID] = p
		s.nodeInfoOf[node].load++
		s.siblings[p]++
	}
}

func (s *scheduler) unplace(pod *corev1.Pod) {
	if p, placed := s.placed[pod.UID]; placed {
		delete(s.placed, pod.UID)
		s.nodeInfoOf[p.node].load--
		s.siblings[p]--
		if s.siblings[p] == 0 {
			delete(s.siblings, p)
		}
	}
}

func (s *scheduler) retryPending() { enqueueAll(s.workQueue, s.pending) }

func (s *scheduler) sync(ctx context.Context, k key) error {
	pod := s.cache.pods.byKey[k]
	if pod == nil || pod.Spec.NodeName != "" || len(pod.Spec.SchedulingGates) > 0 {
		return nil
	}
	node := s.choose(pod)
	if node == "" {
		if !s.pending[k] {
			s.kernel.Tracef(s.process.Name, "no node can take pod %s", k)
		}
		s.pending[k] = true
		return nil
	}
	delete(s.pending, k)
	s.place(pod, node)
	s.reservations.add(pod, node)
	err := s.clientset().CoreV1().Pods(k.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: k.Namespace, Name: k.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
	if err != nil {
		s.unplace(pod)
		s.reservations.remove(pod)
	}
	return ignoreGone(err)
}

func (s *scheduler) choose(pod *corev1.Pod) (best string) {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	need := requestsOf(pod)
	ports := hostPortsOf(pod)
	fits := func(name string) bool {
		node := s.cache.nodes.byKey[key{Name: name}]
		return node != nil && feasible(pod, node, affinity) && s.reservations.fit(need, node) && s.reservations.ports[name].admit(ports)
	}
	if only := pinnedTo(pod); s.nodes.machines[only] != nil && fits(only) {
		return only
	}
	undemanding := len(pod.Spec.NodeSelector) == 0 && pod.Spec.Affinity == nil && need == resourceAmounts{} && ports == nil
	var bestScore [2]int
	for seen, scored := 0, 0; seen < len(s.nodeInfos) && scored < nodesToScore; seen++ {
		info := s.nodeInfos[s.cursor]
		s.cursor = (s.cursor + 1) % len(s.nodeInfos)
		if takes := undemanding && info.open || fits(info.name); !takes {
			continue
		}
		scored++
		if best != "" && bestScore[0] == 0 && info.load >= bestScore[1] {
			continue // It cannot win, however few siblings it has.
		}
		if score := [2]int{s.siblings[placementOf(pod, info.name)], info.load}; best == "" || slices.Compare(score[:], bestScore[:]) < 0 {
			best = info.name
			bestScore = score
		}
	}
	return best
}

func feasible(pod *corev1.Pod, node *corev1.Node, affinity nodeaffinity.RequiredNodeAffinity) bool {
	taints := node.Spec.Taints
	if node.Spec.Unschedulable { // Its taint may be yet to come.
		taints = append(slices.Clip(taints), corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	for _, taint := range taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && toleration(pod, taint) == nil {
			return false
		}
	}
	matches, err := affinity.Match(node)
	return err == nil && matches
}

func toleration(pod *corev1.Pod, taint corev1.Taint) *corev1.Toleration {
	for i := range pod.Spec.Tolerations {
		if t := &pod.Spec.Tolerations[i]; t.ToleratesTaint(logr.Discard(), &taint, false) {
			return t
		}
	}
	return nil
}
