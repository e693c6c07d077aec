package workload_test

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var _ = Describe("the models", func() { contract(func(steps script) { onModels(steps) }) })

// contract declares what the models share with kube-controller-manager. Each
// expected value is the real one: peers_test.go runs the same scripts there.
func contract(run func(script)) {
	it := func(text string, steps script) { It(text, Offset(1), func() { run(steps) }) }
	Describe("a rollout", func() { rollouts(it) })
	Describe("a scale-in", func() { scaleIns(it) })
	Describe("a Service", func() { services(it) })
}

var ready, unready = state{ready: true}, state{}

func web(replicas int32, surge, unavailable string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}},
		Strategy: appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{
			MaxSurge: new(intstr.Parse(surge)), MaxUnavailable: new(intstr.Parse(unavailable)),
		}},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web", "version": "v1"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}},
		},
	}}
}

// deploy has all of a Deployment's pods ready.
func (s *driver) deploy(d *appsv1.Deployment) *appsv1.Deployment {
	GinkgoHelper()
	s.create(d)
	s.startAll(state{ready: true, since: 24 * time.Hour})
	return d
}

// roll makes the new pods ready one by one, and returns the sizes on the way.
func (s *driver) roll() []string {
	GinkgoHelper()
	sizes := []string{s.sizes()}
	for len(s.pods(unbound)) > 0 {
		s.start(ready)
		sizes = append(sizes, s.sizes())
	}
	return slices.Compact(sizes)
}

func rollouts(it func(string, script)) {
	for _, c := range []struct {
		replicas           int32
		surge, unavailable string
		sizes              []string
	}{
		{3, "1", "0", []string{"3+1", "2+2", "1+3", "0+3"}},
		{3, "0", "1", []string{"2+1", "1+2", "0+3"}},
		{5, "25%", "25%", []string{"4+3", "3+4", "2+5", "1+5", "0+5"}},
		{3, "100%", "0", []string{"3+3", "2+3", "1+3", "0+3"}},
		{3, "0", "10%", []string{"2+1", "1+2", "0+3"}},
		{2, "1", "100%", []string{"0+2"}},
	} {
		it("keeps to a surge of "+c.surge+" with "+c.unavailable+" unavailable", func(s *driver) {
			s.release(s.deploy(web(c.replicas, c.surge, c.unavailable)), "v2")
			Expect(s.roll()).To(Equal(c.sizes))
		})
	}

	it("waits for a readiness gate, and not for terminations", func(s *driver) {
		d := web(2, "1", "0")
		d.Spec.Template.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "example.com/healthy"}}
		s.create(service())
		s.release(s.deploy(d), "v2")
		s.start(unready)
		Expect(s.sizes()).To(Equal("2+1"))
		s.turn(3, ready)
		Expect(s.sizes()).To(Equal("1+2"))
		s.start(ready)
		Expect(s.status()).To(Equal("2 pods, 2 updated, 2 ready, 2 available, 0 unavailable Available Complete"))
		Expect(s.pods(terminating)).To(HaveLen(2))
		s.finish()
	})

	it("counts a pod only after minReadySeconds", func(s *driver) {
		d := web(2, "1", "0")
		d.Spec.MinReadySeconds = 300
		s.release(s.deploy(d), "v2")
		s.start(ready)
		Expect(s.status()).To(Equal("3 pods, 1 updated, 3 ready, 2 available, 1 unavailable Available"))
		s.turn(3, state{ready: true, since: time.Hour})
		Expect(s.sizes()).To(Equal("1+2"))
		s.patch(d, `{"spec": {"minReadySeconds": 1}}`)
		s.start(ready)
		Expect(s.sizes()).To(Equal("0+2"))
	})

	it("stalls on pods that never turn ready, and is rolled back", func(s *driver) {
		d := s.deploy(web(4, "1", "1"))
		s.release(d, "v2")
		s.startAll(unready)
		Expect(s.sizes()).To(Equal("3+2"))
		s.turn(2, unready)
		Expect(s.status()).To(Equal("5 pods, 2 updated, 2 ready, 2 available, 3 unavailable"))
		s.turn(2, ready)
		s.release(d, "v1")
		Expect(s.roll()).To(Equal([]string{"4+0"}))
	})

	it("replaces old pods that are unready first", func(s *driver) {
		d := s.deploy(web(4, "1", "1"))
		s.turn(3, unready)
		s.turn(4, unready)
		s.release(d, "v2")
		Expect(s.leaving()).To(Equal([]int{3}))
		Expect(s.roll()).To(Equal([]string{"3+2", "2+3", "1+4", "0+4"}))
	})

	it("shrinks the ReplicaSet that was made first, whatever its revision", func(s *driver) {
		d := s.deploy(web(3, "1", "0"))
		s.sleep(time.Second) // Creation times are in whole seconds.
		s.release(d, "v2")
		s.start(state{ready: true, cost: 9})
		s.start(state{ready: true, cost: 10})
		s.release(d, "v1")
		Expect(s.sizes()).To(Equal("2+2"))
		s.release(d, "v3")
		Expect(s.roll()).To(Equal([]string{"1+2+1", "0+2+2", "0+1+3", "0+0+3"}))
	})

	it("is scaled in proportion", func(s *driver) {
		d := s.deploy(web(10, "3", "2"))
		s.sleep(time.Second)
		s.release(d, "v2")
		sizes := []string{s.sizes()}
		for _, replicas := range []int{15, 11, 12, 4, 0} {
			s.scale(d, replicas)
			sizes = append(sizes, s.sizes())
		}
		Expect(sizes).To(Equal([]string{"8+5", "11+7", "9+5", "10+5", "2+4", "0+0"}))
	})

	it("is scaled in proportion while paused", func(s *driver) {
		d := s.deploy(web(3, "1", "1"))
		s.sleep(time.Second)
		s.release(d, "v2")
		s.patch(d, `{"spec": {"paused": true}}`)
		sizes := []string{s.sizes()}
		for _, replicas := range []int{4, 9, 5, 2} {
			s.scale(d, replicas)
			sizes = append(sizes, s.sizes())
		}
		Expect(sizes).To(Equal([]string{"2+2", "2+3", "4+6", "2+4", "1+2"}))
	})

	it("takes up its whole surge when paused", func(s *driver) {
		d := s.deploy(web(3, "3", "0"))
		s.release(d, "v2")
		s.start(ready)
		Expect(s.sizes()).To(Equal("2+3"))
		s.patch(d, `{"spec": {"paused": true}}`)
		Expect(s.sizes()).To(Equal("2+4"))
	})

	it("drops the old pods while paused, once the new ones are all available", func(s *driver) {
		d := s.deploy(web(2, "2", "0"))
		s.release(d, "v2")
		s.patch(d, `{"spec": {"paused": true}}`)
		Expect(s.roll()).To(Equal([]string{"2+2", "0+2"}))
	})

	it("does not begin while paused", func(s *driver) {
		d := s.deploy(web(1, "1", "0"))
		s.patch(d, `{"spec": {"paused": true}}`)
		s.release(d, "v2")
		s.scale(d, 2)
		Expect(s.status()).To(Equal("2 pods, 0 updated, 1 ready, 1 available, 1 unavailable Paused"))
		s.patch(d, `{"spec": {"paused": false}}`)
		Expect(s.roll()).To(Equal([]string{"2+1", "1+2", "0+2"}))
	})

	it("stays complete when a pod turns unready", func(s *driver) {
		s.deploy(web(2, "1", "0"))
		s.turn(1, unready)
		Expect(s.status()).To(Equal("2 pods, 2 updated, 1 ready, 1 available, 1 unavailable Complete"))
	})

	it("trims the history once it is complete", func(s *driver) {
		d := web(1, "0", "1")
		d.Spec.RevisionHistoryLimit = new(int32(0))
		s.release(s.deploy(d), "v2")
		Expect(s.roll()).To(Equal([]string{"0+1", "1"}))
	})

	it("by Recreate waits until the old pods are gone", func(s *driver) {
		d := web(2, "0", "0")
		d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
		s.release(s.deploy(d), "v2")
		s.turn(1, state{phase: corev1.PodSucceeded})
		s.turn(2, state{phase: corev1.PodFailed})
		Expect(s.sizes()).To(Equal("0"))
		s.finish()
		Expect(s.roll()).To(Equal([]string{"0+2"}))
	})
}

// leaving returns the numbers of the terminating pods.
func (s *driver) leaving() (numbers []int) {
	for _, pod := range s.pods(terminating) {
		numbers = append(numbers, number(pod))
	}
	return numbers
}

// shrink scales in one pod at a time, and returns the order in which the bound ones went.
func (s *driver) shrink(d *appsv1.Deployment) (order []int) {
	GinkgoHelper()
	for *d.Spec.Replicas > 0 {
		s.scale(d, int(*d.Spec.Replicas)-1)
		order = append(order, slices.DeleteFunc(s.leaving(), func(n int) bool { return slices.Contains(order, n) })...)
	}
	return order
}

func scaleIns(it func(string, script)) {
	it("takes pods that are unscheduled, pending, unknown and unready, whatever they cost", func(s *driver) {
		d := web(5, "1", "0")
		s.create(d)
		s.start(ready, state{cost: 1}, state{phase: corev1.PodUnknown, cost: 2}, state{phase: corev1.PodPending, cost: 3})
		Expect(s.shrink(d)).To(Equal([]int{4, 3, 2, 1}))
	})

	it("takes cheap pods, then crowded ones, then those that turned ready last", func(s *driver) {
		d := web(4, "1", "0")
		s.create(d)
		s.start(state{node: "a", ready: true, since: 100 * time.Hour}, state{node: "a", ready: true, since: 10 * time.Hour},
			state{node: "b", ready: true, since: time.Hour}, state{node: "c", ready: true, since: 1000 * time.Hour, cost: -1})
		Expect(s.shrink(d)).To(Equal([]int{4, 2, 3, 1}))
	})

	it("judges crowding once for all the pods that it takes", func(s *driver) {
		d := web(3, "1", "0")
		s.create(d)
		s.start(state{node: "a", ready: true, since: 10 * time.Hour}, state{node: "a", ready: true, since: 100 * time.Hour}, state{node: "b", ready: true})
		s.scale(d, 1)
		Expect(s.leaving()).To(Equal([]int{1, 2}))
	})

	it("counts the pods of the Deployment's other ReplicaSets as a crowd", func(s *driver) {
		d := web(2, "1", "0")
		s.create(d)
		s.start(state{node: "a", ready: true, since: 10 * time.Hour}, state{node: "b", ready: true})
		s.release(d, "v2")
		s.start(state{node: "a", ready: true})
		Expect(s.leaving()).To(Equal([]int{1}))
	})

	it("by others is made good: a pod that is deleted, fails or is relabelled", func(s *driver) {
		s.deploy(web(3, "1", "0"))
		s.remove(s.pod(1))
		s.turn(2, state{phase: corev1.PodFailed})
		s.patch(s.pod(3), `{"metadata": {"labels": {"app": "debug"}}}`)
		Expect(s.pods(unbound)).To(HaveLen(3))
	})
}

func service() *corev1.Service {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{
		Selector: map[string]string{"app": "web"},
		Ports:    []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt(8080)}},
	}}
}

func barePod(ports ...corev1.ContainerPort) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "web-", Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web", Ports: ports}}},
	}
}

func (s *driver) run(pod *corev1.Pod, to state) {
	GinkgoHelper()
	Expect(s.Create(ctx, pod)).To(Succeed())
	s.start(to)
}

// published returns the slices, and then the ports of the Endpoints.
func (s *driver) published() []string {
	seen := s.snapshot()
	return slices.Concat(seen.Slices, seen.Endpoints)
}

func services(it func(string, script)) {
	it("follows a pod from its start to its end", func(s *driver) {
		s.create(service())
		s.run(barePod(), state{phase: corev1.PodPending})
		Expect(s.published()).To(ConsistOf("IPv4 [] []"))
		s.turn(1, unready)
		Expect(s.published()).To(ConsistOf("IPv4 [8080/TCP] [10.0.0.1 on a zone-a]", "[8080/TCP] [10.0.0.1 on a]"))
		s.turn(1, ready)
		Expect(s.published()).To(ConsistOf("IPv4 [8080/TCP] [10.0.0.1 on a zone-a ready serving]", "[8080/TCP] [10.0.0.1 on a ready]"))
		s.remove(s.pod(1))
		Expect(s.published()).To(ConsistOf("IPv4 [8080/TCP] [10.0.0.1 on a zone-a serving terminating]"))
		s.turn(1, unready)
		Expect(s.published()).To(ConsistOf("IPv4 [8080/TCP] [10.0.0.1 on a zone-a terminating]"))
		s.turn(1, state{phase: corev1.PodSucceeded})
		Expect(s.published()).To(ConsistOf("IPv4 [] []"))
	})

	it("with publishNotReadyAddresses calls unready and terminating pods ready", func(s *driver) {
		web := service()
		web.Spec.PublishNotReadyAddresses = true
		s.create(web)
		s.run(barePod(), unready)
		Expect(s.published()).To(ConsistOf("IPv4 [8080/TCP] [10.0.0.1 on a zone-a ready]", "[8080/TCP] [10.0.0.1 on a ready]"))
		s.remove(s.pod(1))
		Expect(s.published()).To(ConsistOf("IPv4 [8080/TCP] [10.0.0.1 on a zone-a ready terminating]", "[8080/TCP] [10.0.0.1 on a ready]"))
		s.turn(1, state{phase: corev1.PodFailed})
		Expect(s.published()).To(ConsistOf("IPv4 [] []"))
	})

	it("has slices for each family, and Endpoints for the first", func(s *driver) {
		s.run(barePod(), ready)
		s.run(barePod(), state{node: "b", onlyIPv4: true})
		web := service()
		web.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
		web.Spec.IPFamilies = []corev1.IPFamily{corev1.IPv6Protocol, corev1.IPv4Protocol}
		s.create(web)
		Expect(s.published()).To(ConsistOf(
			"IPv4 [8080/TCP] [10.0.0.1 on a zone-a ready serving, 10.0.0.2 on b zone-b]",
			"IPv6 [8080/TCP] [fd01::1 on a zone-a ready serving]",
			"[8080/TCP] [fd01::1 on a ready]"))
		s.patch(s.pod(1), `{"metadata": {"labels": {"app": "debug"}}}`)
		Expect(s.published()).To(ConsistOf("IPv4 [8080/TCP] [10.0.0.2 on b zone-b]", "IPv6 [] []"))
	})

	it("resolves named ports for each pod", func(s *driver) {
		http, dns := corev1.ContainerPort{Name: "http", ContainerPort: 8080}, corev1.ContainerPort{Name: "dns", ContainerPort: 53, Protocol: corev1.ProtocolUDP}
		s.run(barePod(http, dns), ready)
		s.run(barePod(corev1.ContainerPort{Name: "http", ContainerPort: 9090}, corev1.ContainerPort{Name: "dns", ContainerPort: 53}), ready)
		withInit := barePod()
		withInit.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "web", Ports: []corev1.ContainerPort{http}}}
		s.run(withInit, ready)
		withSidecar := barePod()
		withSidecar.Spec.InitContainers = []corev1.Container{{
			Name: "sidecar", Image: "web", Ports: []corev1.ContainerPort{dns}, RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		}}
		s.run(withSidecar, ready)
		web := service()
		web.Spec.Ports = []corev1.ServicePort{
			{Name: "web", Port: 80, TargetPort: intstr.FromString("http"), AppProtocol: new("http")},
			{Name: "dns", Port: 53, TargetPort: intstr.FromString("dns"), Protocol: corev1.ProtocolUDP},
		}
		s.create(web)
		Expect(s.snapshot().Slices).To(ConsistOf(
			"IPv4 [dns 53/UDP, web 8080/TCP http] [10.0.0.1 on a zone-a ready serving]",
			"IPv4 [web 9090/TCP http] [10.0.0.2 on a zone-a ready serving]",
			"IPv4 [] [10.0.0.3 on a zone-a ready serving]",
			"IPv4 [dns 53/UDP] [10.0.0.4 on a zone-a ready serving]"))
	})

	it("that is headless needs no ports, and gives host names", func(s *driver) {
		pod, web := barePod(), service()
		pod.Spec.Hostname, pod.Spec.Subdomain = "web-0", "web"
		web.Spec.ClusterIP, web.Spec.Ports = corev1.ClusterIPNone, nil
		s.run(pod, ready)
		s.create(web)
		Expect(s.published()).To(ConsistOf("IPv4 [] [10.0.0.1 web-0 on a zone-a ready serving]", "[] [10.0.0.1 web-0 on a ready]"))
	})

	it("passes on a change of its ports, labels and selector", func(s *driver) {
		web := service()
		s.run(barePod(), ready)
		s.create(web)
		s.patch(web, `{"metadata": {"labels": {"team": "shop"}}, "spec": {"ports": [{"port": 80, "targetPort": 9090}]}}`)
		Expect(s.snapshot().Labels).To(HaveEach(ContainSubstring("team=shop")))
		Expect(s.published()).To(HaveEach(ContainSubstring("[9090/TCP]")))
		s.patch(web, `{"spec": {"selector": {"app": "other"}}}`)
		Expect(s.published()).To(ConsistOf("IPv4 [] []"))
	})
}
