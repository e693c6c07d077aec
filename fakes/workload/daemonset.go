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

type daemonSets struct{ *loop }

func newDaemonSets(c *Cluster) *daemonSets {
	d := &daemonSets{}
	d.loop = newLoop(c, "rollout of DaemonSet", d.sync)
	return d
}

func (d *daemonSets) changed(c change[*appsv1.DaemonSet]) {
	if c.new == nil || c.old == nil || c.old.Generation != c.new.Generation {
		d.wake(keyOf(c.latest()))
	}
	d.budgets.wakeNamespace(c.latest().Namespace)
}

func (d *daemonSets) nodeChanged(c change[*corev1.Node]) {
	sets := d.view.daemonSets.byKey
	if len(sets) == 0 || c.old != nil && c.new != nil && maps.Equal(c.old.Labels, c.new.Labels) && equality.Semantic.DeepEqual(c.old.Spec, c.new.Spec) {
		return
	}
	for _, k := range slices.SortedFunc(maps.Keys(sets), compareKeys) {
		d.wake(k)
	}
}

func (d *daemonSets) sync(ctx context.Context, k key) error {
	set := d.view.daemonSets.byKey[k]
	if set == nil || set.DeletionTimestamp != nil {
		return nil
	}
	hash, err := hashOf(&set.Spec.Template)
	if err != nil {
		return err
	}
	if err := d.releaseStrays(ctx, set, set.Spec.Selector); err != nil {
		return err
	}
	model := newDaemon(set, hash)
	r := d.observe(set, model)
	d.awaitAvailable(set, r.available)
	vacant, doomed := r.step()
	err = each(d.Cluster, vacant, func(node string) error { return d.createPod(ctx, pin(model, node)) })
	if err = cmp.Or(err, d.deletePods(ctx, doomed)); err != nil {
		return err
	}

	// Each of those writes brings another sync, which reports on it.
	status := r.status()
	if status.ObservedGeneration = set.Generation; equal.Values(&set.Status, &status) {
		return nil
	}
	next := *set
	next.Status = status
	_, err = d.clientset().AppsV1().DaemonSets(set.Namespace).UpdateStatus(ctx, &next, metav1.UpdateOptions{})
	return err
}

// newDaemon returns a set's pod for no node yet, with the tolerations that all such pods get.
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

// pinnedTo undoes [pin]. It returns "" for any other pod.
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

func (d *daemonSets) observe(set *appsv1.DaemonSet, model *corev1.Pod) daemons {
	r := daemons{update: set.Spec.UpdateStrategy, available: d.availability(set.Spec.MinReadySeconds)}
	affinity, posts := nodeaffinity.GetRequiredNodeAffinity(model), map[string]*post{}
	for k, node := range d.view.nodes.byKey {
		matches, _ := affinity.Match(node) // An error is no match.
		expels := func(t corev1.Taint) bool {
			return t.Effect == corev1.TaintEffectNoExecute && toleration(model, t) == nil
		}
		if matches && d.nodes.machines[k.Name] != nil && cmp.Or(model.Spec.NodeName, k.Name) == k.Name && !slices.ContainsFunc(node.Spec.Taints, expels) {
			posts[k.Name] = &post{node: k.Name, wanted: feasible(model, node, affinity)}
		}
	}
	for _, pod := range d.view.pods.tagged(ownedBy(set)) {
		p := posts[cmp.Or(pod.Spec.NodeName, pinnedTo(pod))]
		switch fresh := revisionOf(pod) == revisionOf(model); {
		case pod.DeletionTimestamp != nil:
			if p != nil && !terminal(pod) {
				p.leaving = true
			}
		case p == nil || terminal(pod):
			r.surplus = append(r.surplus, pod)
		case fresh && p.fresh == nil:
			p.fresh = pod
		case !fresh && p.old == nil:
			p.old = pod
		case !fresh && r.available.holds(pod): // Of two old ones, that which serves stays.
			r.surplus, p.old = append(r.surplus, p.old), pod
		default:
			r.surplus = append(r.surplus, pod)
		}
	}
	r.posts = slices.SortedFunc(maps.Values(posts), func(a, b *post) int { return cmp.Compare(a.node, b.node) })
	return r
}

// daemons decides the next step of a DaemonSet.
type daemons struct {
	update    appsv1.DaemonSetUpdateStrategy
	available availability
	posts     []*post
	surplus   []*corev1.Pod
}

// A post is a node on which a set's pod may stay.
type post struct {
	node string
	// wanted says that a new pod may also start there.
	wanted     bool
	old, fresh *corev1.Pod
	leaving    bool // A pod is terminating there.
}

func (r daemons) wanted() []*post {
	return slices.DeleteFunc(slices.Clone(r.posts), func(p *post) bool { return !p.wanted })
}

// limit returns maxSurge or maxUnavailable in nodes. The API server has validated both.
func (r daemons) limit(amount *intstr.IntOrString) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(amount, len(r.wanted()), true)
	return n
}

// step returns the nodes on which to create a pod, and the pods to delete.
func (r daemons) step() (vacant []string, doomed []*corev1.Pod) {
	rolls, surge := r.update.Type == appsv1.RollingUpdateDaemonSetStrategyType, 0
	if rolls {
		surge = r.limit(r.update.RollingUpdate.MaxSurge)
	}
	doomed = r.surplus
	for _, p := range r.posts {
		switch {
		case p.wanted && p.old == nil && p.fresh == nil && !p.leaving:
			vacant = append(vacant, p.node)
		case p.old == nil || p.fresh == nil:
		case r.available.holds(p.fresh) || !isReady(p.old):
			doomed = append(doomed, p.old)
		case surge == 0: // Surging has been turned off since.
			doomed = append(doomed, p.fresh)
		}
	}
	if !rolls {
		return vacant, doomed
	}
	if surge > 0 {
		for _, p := range r.due(surge, func(p *post) bool { return p.old != nil && p.fresh != nil && !r.available.holds(p.fresh) }) {
			vacant = append(vacant, p.node)
		}
		return vacant, doomed
	}
	down := func(p *post) bool { return !r.available.holds(p.old) && !r.available.holds(p.fresh) }
	for _, p := range r.due(r.limit(r.update.RollingUpdate.MaxUnavailable), down) {
		doomed = append(doomed, p.old)
	}
	return vacant, doomed
}

// due returns the posts whose old pod is to be replaced now, so that at most room
// are busy. One that is not available is replaced regardless.
func (r daemons) due(room int, busy func(*post) bool) (due []*post) {
	wanted := r.wanted()
	for _, p := range wanted {
		room -= int(one(busy(p)))
	}
	for _, p := range wanted {
		switch {
		case p.old == nil || p.fresh != nil:
		case !r.available.holds(p.old):
			due = append(due, p)
		case room > 0:
			due, room = append(due, p), room-1
		}
	}
	return due
}

// status counts each node by its older pod.
func (r daemons) status() (s appsv1.DaemonSetStatus) {
	for _, p := range r.posts {
		pod := cmp.Or(p.old, p.fresh)
		s.DesiredNumberScheduled += int32(one(p.wanted))
		s.NumberMisscheduled += int32(one(!p.wanted && pod != nil))
		if p.wanted && pod != nil {
			s.CurrentNumberScheduled++
			s.UpdatedNumberScheduled += int32(one(p.old == nil))
			s.NumberReady += int32(one(isReady(pod)))
			s.NumberAvailable += int32(one(r.available.holds(pod)))
		}
	}
	s.NumberUnavailable = s.DesiredNumberScheduled - s.NumberAvailable
	return s
}
