package workload

import (
	"cmp"
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/towtank/towtank/fakes/internal/equal"
)

type daemonSets struct{ *workQueue }

func (d *daemonSets) changed(c change[*appsv1.DaemonSet]) {
	if c.specChanged() {
		d.enqueue(keyOf(c.latest()))
	}
	d.budgets.enqueueNamespace(c.latest().Namespace)
}

func (d *daemonSets) nodeChanged(c change[*corev1.Node]) {
	sets := d.cache.daemonSets.byKey
	if len(sets) == 0 || c.old != nil && c.new != nil && maps.Equal(c.old.Labels, c.new.Labels) && equality.Semantic.DeepEqual(c.old.Spec, c.new.Spec) {
		return
	}
	enqueueAll(d.workQueue, sets)
}

func (d *daemonSets) sync(ctx context.Context, k key) error {
	set := d.cache.daemonSets.byKey[k]
	if set == nil || set.DeletionTimestamp != nil {
		return nil
	}
	hash, err := hashOf(&set.Spec.Template)
	if err != nil {
		return err
	}
	if err := d.releaseUnselected(ctx, set, set.Spec.Selector); err != nil {
		return err
	}
	model := newDaemon(set, hash)
	r := d.observe(set, model)
	d.awaitAvailable(set, r.available)
	toCreate, toDelete := r.step()
	err = inParallel(d.Cluster, toCreate, func(node string) error { return d.createPod(ctx, pin(model, node)) })
	if err = cmp.Or(err, d.deletePods(ctx, toDelete)); err != nil {
		return err
	}

	// Each of those writes brings another sync, which reports on it.
	status := r.status()
	status.ObservedGeneration = set.Generation
	if equal.Values(&set.Status, &status) {
		return nil
	}
	next := *set
	next.Status = status
	_, err = d.clientset().AppsV1().DaemonSets(set.Namespace).UpdateStatus(ctx, &next, metav1.UpdateOptions{})
	return err
}

// newDaemon returns a DaemonSet's pod, not yet assigned to a node, with the tolerations that all such pods get.
func newDaemon(set *appsv1.DaemonSet, hash string) *corev1.Pod {
	pod := newPod(set, "DaemonSet", &set.Spec.Template)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.ControllerRevisionHashLabelKey, hash)
	tolerate := func(effect corev1.TaintEffect, taints ...string) {
		for _, taint := range taints {
			t := corev1.Toleration{Key: taint, Operator: corev1.TolerationOpExists, Effect: effect}
			pod.Spec.Tolerations = append(slices.DeleteFunc(pod.Spec.Tolerations, func(own corev1.Toleration) bool { return own.MatchToleration(&t) }), t)
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if pod.Spec.HostNetwork {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return pod
}

// pin returns a copy of a pod that the scheduler can put only on one node.
func pin(pod *corev1.Pod, node string) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
		}}},
	}}
	return pod
}

// pinnedTo returns the node that [pin] has chosen, or "" for any other pod.
func pinnedTo(pod *corev1.Pod) string {
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		if terms := a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms; len(terms) == 1 && len(terms[0].MatchFields) == 1 {
			if name := terms[0].MatchFields[0]; name.Operator == corev1.NodeSelectorOpIn && len(name.Values) == 1 {
				return name.Values[0]
			}
		}
	}
	return ""
}

func (d *daemonSets) observe(set *appsv1.DaemonSet, model *corev1.Pod) daemonSetState {
	r := daemonSetState{update: set.Spec.UpdateStrategy, available: d.availability(set.Spec.MinReadySeconds)}
	affinity := nodeaffinity.GetRequiredNodeAffinity(model)
	nodes := map[string]*daemonNode{}
	for k, node := range d.cache.nodes.byKey {
		matches, _ := affinity.Match(node) // An error is no match.
		expels := func(t corev1.Taint) bool {
			return t.Effect == corev1.TaintEffectNoExecute && toleration(model, t) == nil
		}
		if matches && d.nodes.machines[k.Name] != nil && cmp.Or(model.Spec.NodeName, k.Name) == k.Name && !slices.ContainsFunc(node.Spec.Taints, expels) {
			nodes[k.Name] = &daemonNode{node: k.Name, wanted: feasible(model, node, affinity)}
		}
	}
	for _, pod := range d.cache.pods.list(ownedBy(set)) {
		p := nodes[cmp.Or(pod.Spec.NodeName, pinnedTo(pod))]
		switch updated := revisionOf(pod) == revisionOf(model); {
		case pod.DeletionTimestamp != nil:
			if p != nil && !terminal(pod) {
				p.leaving = true
			}
		case p == nil || terminal(pod):
			r.surplus = append(r.surplus, pod)
		case updated && p.updated == nil:
			p.updated = pod
		case !updated && p.old == nil:
			p.old = pod
		case !updated && r.available.includes(pod): // Of two old pods, the available one stays.
			r.surplus = append(r.surplus, p.old)
			p.old = pod
		default:
			r.surplus = append(r.surplus, pod)
		}
	}
	r.nodes = slices.SortedFunc(maps.Values(nodes), func(a, b *daemonNode) int { return cmp.Compare(a.node, b.node) })
	return r
}

// A daemonSetState is a DaemonSet's nodes and pods. It decides the next step, and has no effects.
type daemonSetState struct {
	update    appsv1.DaemonSetUpdateStrategy
	available availability
	nodes     []*daemonNode
	surplus   []*corev1.Pod
}

// A daemonNode is a node on which a DaemonSet's pod may stay.
type daemonNode struct {
	node string
	// wanted says that a new pod may also start there.
	wanted       bool
	old, updated *corev1.Pod
	leaving      bool // A pod is terminating there.
}

func (r daemonSetState) wanted() []*daemonNode {
	return slices.DeleteFunc(slices.Clone(r.nodes), func(p *daemonNode) bool { return !p.wanted })
}

// limit returns maxSurge or maxUnavailable in nodes. The API server has validated both.
func (r daemonSetState) limit(amount *intstr.IntOrString) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(amount, len(r.wanted()), true)
	return n
}

// step returns the nodes on which to create a pod, and the pods to delete.
func (r daemonSetState) step() (toCreate []string, toDelete []*corev1.Pod) {
	rolls := r.update.Type == appsv1.RollingUpdateDaemonSetStrategyType
	surge := 0
	if rolls {
		surge = r.limit(r.update.RollingUpdate.MaxSurge)
	}
	toDelete = r.surplus
	for _, p := range r.nodes {
		switch {
		case p.wanted && p.old == nil && p.updated == nil && !p.leaving:
			toCreate = append(toCreate, p.node)
		case p.old == nil || p.updated == nil:
		case r.available.includes(p.updated) || !isReady(p.old):
			toDelete = append(toDelete, p.old)
		case surge == 0: // Surging has been turned off since.
			toDelete = append(toDelete, p.updated)
		}
	}
	if !rolls {
		return toCreate, toDelete
	}
	if surge > 0 {
		for _, p := range r.due(surge, func(p *daemonNode) bool { return p.old != nil && p.updated != nil && !r.available.includes(p.updated) }) {
			toCreate = append(toCreate, p.node)
		}
		return toCreate, toDelete
	}
	down := func(p *daemonNode) bool { return !r.available.includes(p.old) && !r.available.includes(p.updated) }
	for _, p := range r.due(r.limit(r.update.RollingUpdate.MaxUnavailable), down) {
		toDelete = append(toDelete, p.old)
	}
	return toCreate, toDelete
}

// due returns the nodes whose old pod is to be replaced now, so that at most room nodes are busy. A pod that is not
// available is replaced regardless.
func (r daemonSetState) due(room int, busy func(*daemonNode) bool) (due []*daemonNode) {
	wanted := r.wanted()
	for _, p := range wanted {
		room -= int(countIf(busy(p)))
	}
	for _, p := range wanted {
		switch {
		case p.old == nil || p.updated != nil:
		case !r.available.includes(p.old):
			due = append(due, p)
		case room > 0:
			due = append(due, p)
			room--
		}
	}
	return due
}

// status counts each node by its older pod.
func (r daemonSetState) status() (s appsv1.DaemonSetStatus) {
	for _, p := range r.nodes {
		pod := cmp.Or(p.old, p.updated)
		s.DesiredNumberScheduled += countIf(p.wanted)
		s.NumberMisscheduled += countIf(!p.wanted && pod != nil)
		if p.wanted && pod != nil {
			s.CurrentNumberScheduled++
			s.UpdatedNumberScheduled += countIf(p.old == nil)
			s.NumberReady += countIf(isReady(pod))
			s.NumberAvailable += countIf(r.available.includes(pod))
		}
	}
	s.NumberUnavailable = s.DesiredNumberScheduled - s.NumberAvailable
	return s
}
