package workload_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/workload"
)

var ctx = context.Background()

// A driver is a namespace in which a script acts as the user, the scheduler and
// the kubelet. The controllers do the rest.
type driver struct {
	client.Client
	now   func() time.Time
	sleep func(time.Duration)
	// rest waits until the controllers have nothing left to do.
	rest    func()
	started int
}

type script func(*driver)

// onModels runs a script, and returns what there was to see at each rest. Its
// Nodes have no machines, so the models neither schedule pods nor run them.
func onModels(steps script) (history []snapshot) {
	k := sim.New(sim.Options{Seed: uint64(GinkgoRandomSeed())})
	defer k.Close()
	server := kube.NewServer(k, kube.Options{})
	cluster := workload.New(k, server.Clientset, nil)
	server.Observe(func(c kube.Change) { cluster.Observe(c.Old, c.New) })
	addNodes(server.Client())

	s := &driver{Client: client.NewNamespacedClient(server.Client(), "default"), now: k.Now, sleep: k.Advance}
	s.rest = func() {
		k.Advance(5 * time.Second)
		Expect(k.Err()).NotTo(HaveOccurred())
		history = append(history, s.snapshot())
	}
	steps(s)
	return history
}

func addNodes(c client.Client) {
	for _, name := range []string{"a", "b", "c"} {
		Expect(c.Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelTopologyZone: "zone-" + name}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		})).To(Succeed())
	}
}

func (s *driver) create(object client.Object) {
	GinkgoHelper()
	Expect(s.Create(ctx, object)).To(Succeed())
	s.rest()
}

func (s *driver) remove(object client.Object, opts ...client.DeleteOption) {
	GinkgoHelper()
	Expect(s.Delete(ctx, object, opts...)).To(Succeed())
	s.rest()
}

func (s *driver) patch(object client.Object, patch string) {
	GinkgoHelper()
	Expect(s.Patch(ctx, object, client.RawPatch(client.Merge.Type(), []byte(patch)))).To(Succeed())
	s.rest()
}

func (s *driver) scale(d *appsv1.Deployment, replicas int) {
	GinkgoHelper()
	s.patch(d, fmt.Sprintf(`{"spec": {"replicas": %d}}`, replicas))
}

func (s *driver) release(d *appsv1.Deployment, version string) {
	GinkgoHelper()
	s.patch(d, fmt.Sprintf(`{"spec": {"template": {"metadata": {"labels": {"version": %q}}}}}`, version))
}

// pods returns the pods that match, in the order in which they were started.
func (s *driver) pods(match func(*corev1.Pod) bool) (found []*corev1.Pod) {
	var list corev1.PodList
	Expect(s.List(ctx, &list)).To(Succeed())
	for _, pod := range list.Items {
		if match(&pod) {
			found = append(found, &pod)
		}
	}
	slices.SortFunc(found, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(number(a), number(b)), cmp.Compare(a.Labels["version"], b.Labels["version"]))
	})
	return found
}

// number is 0 until a pod is bound. It stands in for the name, which is random.
func number(pod *corev1.Pod) int {
	n, _ := strconv.Atoi(pod.Annotations["number"])
	return n
}

func (s *driver) pod(n int) *corev1.Pod {
	GinkgoHelper()
	found := s.pods(func(pod *corev1.Pod) bool { return number(pod) == n })
	Expect(found).To(HaveLen(1))
	return found[0]
}

func unbound(pod *corev1.Pod) bool     { return pod.Spec.NodeName == "" }
func terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

// A state is what the scheduler and the kubelet have made of a pod.
type state struct {
	node     string          // "a" if empty.
	phase    corev1.PodPhase // Running if empty. A pending pod has no address.
	ready    bool
	since    time.Duration // How long it has been so.
	cost     int
	onlyIPv4 bool
}

// start takes an unbound pod to each of the states.
func (s *driver) start(states ...state) {
	GinkgoHelper()
	pods := s.pods(unbound)
	Expect(len(pods)).To(BeNumerically(">=", len(states)), "unbound pods")
	for i, to := range states {
		s.bind(pods[i], to)
	}
	s.rest()
}

// startAll starts the unbound pods. Each costs more than the last, since a
// ReplicaSet picks among equals by chance.
func (s *driver) startAll(to state) {
	GinkgoHelper()
	for _, pod := range s.pods(unbound) {
		to.cost = s.started
		s.bind(pod, to)
	}
	s.rest()
}

func (s *driver) bind(pod *corev1.Pod, to state) {
	s.started++
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "number", strconv.Itoa(s.started))
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.PodDeletionCost, strconv.Itoa(to.cost))
	Expect(s.Update(ctx, pod)).To(Succeed())
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: cmp.Or(to.node, "a")}}
	Expect(s.SubResource("binding").Create(ctx, pod, binding)).To(Succeed())
	Expect(s.Get(ctx, client.ObjectKeyFromObject(pod), pod)).To(Succeed())
	s.report(pod, to)
}

// turn changes the status of pod n.
func (s *driver) turn(n int, to state) {
	GinkgoHelper()
	s.report(s.pod(n), to)
	s.rest()
}

// report keeps a running pod unready by its gate, if it has one, and otherwise by its containers.
func (s *driver) report(pod *corev1.Pod, to state) {
	status := &pod.Status
	status.Phase = cmp.Or(to.phase, corev1.PodRunning)
	if status.PodIP == "" && status.Phase != corev1.PodPending {
		status.PodIP = fmt.Sprint("10.0.0.", number(pod))
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
		if !to.onlyIPv4 {
			status.PodIPs = append(status.PodIPs, corev1.PodIP{IP: fmt.Sprint("fd01::", number(pod))})
		}
	}
	status.Conditions = nil
	set := func(kind corev1.PodConditionType, holds bool) {
		c := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(s.now().Add(-to.since))}
		if holds {
			c.Status = corev1.ConditionTrue
		}
		status.Conditions = append(status.Conditions, c)
	}
	set(corev1.PodReady, to.ready)
	set(corev1.ContainersReady, to.ready || len(pod.Spec.ReadinessGates) > 0)
	for _, gate := range pod.Spec.ReadinessGates {
		set(gate.ConditionType, to.ready)
	}
	Expect(s.Status().Update(ctx, pod)).To(Succeed())
}

// finish ends the terminations that are under way.
func (s *driver) finish() {
	GinkgoHelper()
	for _, pod := range s.pods(terminating) {
		Expect(s.Delete(ctx, pod, client.GracePeriodSeconds(0))).To(Succeed())
	}
	s.rest()
}
