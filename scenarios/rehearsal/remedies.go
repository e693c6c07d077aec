package rehearsal

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
)

const (
	// margin is added to every wait that a patch sets.
	margin = 5 * time.Second
	// leastRoom is what a patch leaves of the grace period, for shutting down.
	leastRoom = 10 * time.Second
	// defaultProgressDeadline is a Deployment's, in seconds.
	defaultProgressDeadline = 600
)

// plainSleep matches a command that does nothing else.
var plainSleep = regexp.MustCompile(`^(\S*sh -\w+ )?\S*sleep [\d.]+[sm]?$`)

// A remedy is a change that might help, and the cause of loss that it would remove.
type remedy struct {
	Cause
	edits []edit
}

// remedies returns all that apply, the most drastic first.
func (t troupe) remedies() []remedy {
	routes := t.possibleRoutes()
	return slices.Concat(t.serviceRemedies(routes), t.checkRemedies(routes), t.replicaRemedies(), t.strategyRemedies(), t.paceRemedies(routes),
		t.probeRemedies(), t.gateRemedies(routes), t.hookRemedies(routes))
}

// at returns the line of a field or, if the manifest lacks it, of the nearest one above it.
func at(n *document.Node, path ...string) Place {
	found := n.Locate(strings.Join(path, "."))
	return Place{found.File, found.Line}
}

func listOf(c *corev1.Container) string {
	return pick(estate.IsSidecar(c), "initContainers", "containers")
}

func (t troupe) atContainer(c *corev1.Container, path ...string) Place {
	if list := t.Node.Get("spec", "template", "spec", listOf(c)); list != nil {
		for _, n := range list.Items {
			if n.TextAt("name") == c.Name {
				return at(n, path...)
			}
		}
	}
	return at(t.Node, "spec", "template")
}

func cause(place Place, format string, args ...any) Cause {
	return Cause{place, fmt.Sprintf(format, args...)}
}

// routedFor returns the longest that requests can come to a pod that has begun to terminate, and why.
func (t troupe) routedFor(routes []route) (longest time.Duration, why string) {
	for _, r := range routes {
		lasts, reason := r.lags.propagation.High, map[estate.Cloud]string{estate.ELB: "the " + r.name(), estate.Lattice: r.name(), estate.NEG: "the balancer"}[r.Cloud]
		if !r.toPods() {
			lasts, reason = narrow(assumedProxyDelay, t.known.ProxyDelay, nil).High, "kube-proxy"
		}
		if r.local() {
			lasts, reason = lasts+time.Duration(r.Check.UnhealthyThreshold)*r.Check.Interval, "the "+r.name()+", until its checks of the node fail,"
		}
		if lasts > longest {
			longest, why = lasts, reason
		}
	}
	return longest, why
}

func (t troupe) hookRemedies(routes []route) (all []remedy) {
	routed, router := t.routedFor(routes)
	need := (routed + margin).Round(time.Second)
	period := grace(t.Workload)
	for _, c := range allListeners(t.Workload) {
		h := workload.ReadHook(c)
		if min(h.Sleeps, period) >= need {
			continue
		}
		var r remedy
		var caveat string
		sleeps := h.Sleeps
		if sleeps < need {
			var handler string
			handler, sleeps, caveat = sleepFirst(c, need)
			r.edits = append(r.edits, t.editContainer(c, "lifecycle: {preStop: %s}", handler))
		}
		if longer := sleeps + max(period-h.Sleeps, leastRoom); period < sleeps+leastRoom {
			r.edits = append(r.edits, t.editPod("terminationGracePeriodSeconds: %.0f", longer.Seconds()))
		}
		routing := fmt.Sprintf("%s routes to it for up to %s", router, inWords(routed))
		switch place := t.atContainer(c, "lifecycle", "preStop"); {
		case h.Sleeps > period:
			r.Cause = cause(at(t.Node, "spec", "template", "spec", "terminationGracePeriodSeconds"),
				"the grace period cuts the preStop sleep of container %s from %s to %s, but %s", c.Name, inWords(h.Sleeps), inWords(period), routing)
		case h.Opaque:
			r.Cause = cause(place, "the preStop hook of container %s may end after %s, but %s", c.Name, inWords(h.Sleeps), routing)
		case h.Sleeps > 0:
			r.Cause = cause(place, "container %s stops after a preStop sleep of %s, but %s", c.Name, inWords(h.Sleeps), routing)
		default:
			r.Cause = cause(place, "container %s has no preStop sleep, so it stops while %s", c.Name, routing)
		}
		r.Message += caveat
		all = append(all, r)
	}
	return all
}

// sleepFirst returns a hook that sleeps long enough, and how long. A command that does more than sleep is kept, and runs afterwards.
func sleepFirst(c *corev1.Container, need time.Duration) (handler string, sleeps time.Duration, caveat string) {
	old := corev1.LifecycleHandler{}
	if c.Lifecycle != nil && c.Lifecycle.PreStop != nil {
		old = *c.Lifecycle.PreStop
	}
	if old.Exec != nil && len(old.Exec.Command) > 0 && !plainSleep.MatchString(strings.Join(old.Exec.Command, " ")) {
		words := append([]string{"sh", "-c", fmt.Sprintf(`sleep %.0f; exec "$0" "$@"`, need.Seconds())}, old.Exec.Command...)
		return fmt.Sprintf("{exec: {command: %s}}", asJSON(words)), need + workload.ReadHook(c).Sleeps, "; the patch needs sh and sleep in the image"
	}
	replaced := pick(old.Exec != nil, "exec: null, ", "") + pick(old.HTTPGet != nil, "httpGet: null, ", "") + pick(old.TCPSocket != nil, "tcpSocket: null, ", "")
	return fmt.Sprintf("{%ssleep: {seconds: %.0f}}", replaced, need.Seconds()), need, pick(old.HTTPGet != nil, "; the patch replaces that hook", "")
}

func (t troupe) gateRemedies(routes []route) (all []remedy) {
	const effect = "so a pod counts as ready, and an old one is stopped, before the balancer has found it healthy"
	for _, label := range gateLabels(routes) {
		injects, known := t.injects(label)
		if injects {
			continue
		}
		place := at(t.Node, "metadata", "namespace")
		if t.Namespace.Node != nil {
			place = at(t.Namespace.Node, "metadata", "labels")
		}
		all = append(all, remedy{
			cause(place, "namespace %s %s inject readiness gates, %s", t.Namespace.Name, pick(known, "does not", "may not"), effect),
			[]edit{{target{"v1", "Namespace", "", t.Namespace.Name}, item("{metadata: {labels: {%s: enabled}}}", label)}},
		})
	}
	gate, own := corev1.PodReadinessGate{ConditionType: hybridneg.Gate}, t.Template.Spec.ReadinessGates
	if slices.ContainsFunc(routes, func(r route) bool { return r.Cloud == estate.NEG }) && !slices.Contains(own, gate) {
		all = append(all, remedy{
			cause(at(t.Node, "spec", "template", "spec", "readinessGates"), "the pods lack the NEG readiness gate, %s", effect),
			[]edit{t.editPod("readinessGates: %s", asJSON(append(slices.Clone(own), gate)))},
		})
	}
	return all
}

func (t troupe) probeRemedies() (all []remedy) {
	for _, front := range t.Fronts {
		server := cmp.Or(declarer(t.Workload, front), containers(t.Workload)[0])
		c := cause(t.atContainer(server), "container %s has no readiness probe, so it counts as ready before it serves", server.Name)
		probed := slices.ContainsFunc(containers(t.Workload), func(c *corev1.Container) bool { return probes(t.Workload, c, front) })
		if !probed && !slices.ContainsFunc(all, func(r remedy) bool { return r.Cause == c }) {
			all = append(all, remedy{c, []edit{t.editContainer(server, "readinessProbe: {tcpSocket: {port: %s}, periodSeconds: 2}", asJSON(targetPort(front)))}})
		}
	}
	return all
}

// paceRemedies is for balancers that learn of a new pod only by checking its node.
func (t troupe) paceRemedies(routes []route) []remedy {
	var need time.Duration
	for _, r := range routes {
		if r.local() {
			need = max(need, time.Duration(r.Check.HealthyThreshold)*r.Check.Interval)
		}
	}
	if need == 0 {
		return nil
	}
	wait := int32((need + margin).Seconds())
	edits := []edit{t.editSpec("minReadySeconds: %d", wait)}
	if d, is := t.Object.(*appsv1.Deployment); is {
		// Kubernetes refuses a deadline that the wait alone would miss.
		if deadline := ptr.Deref(d.Spec.ProgressDeadlineSeconds, defaultProgressDeadline); deadline <= wait {
			edits = append(edits, t.editSpec("progressDeadlineSeconds: %d", deadline+wait))
		}
	}
	return []remedy{{
		cause(at(t.Node, "spec", "minReadySeconds"), "an old pod is stopped before the balancer has found the new one's node healthy, which takes up to %s", inWords(need)),
		edits,
	}}
}

func (t troupe) strategyRemedies() []remedy {
	const surge = "{type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}"
	none := func(n *intstr.IntOrString) bool { return n != nil && (n.String() == "0" || n.String() == "0%") }
	switch w := t.Object.(type) {
	case *appsv1.Deployment:
		if rolling := w.Spec.Strategy.RollingUpdate; rolling == nil || !none(rolling.MaxUnavailable) {
			return []remedy{{
				cause(at(t.Node, "spec", "strategy"), "the strategy %s stops old pods before new ones are ready", cmp.Or(w.Spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)),
				[]edit{t.editSpec("strategy: " + surge)},
			}}
		}
	case *appsv1.DaemonSet:
		rolling := w.Spec.UpdateStrategy.RollingUpdate
		if (rolling == nil || !none(rolling.MaxUnavailable)) && !usesHostPorts(t.Workload) && t.obstacle(Rollout) == "" {
			return []remedy{{
				cause(at(t.Node, "spec", "updateStrategy"), "a node's old pod is stopped before its new one is ready"),
				[]edit{t.editSpec("updateStrategy: " + surge)},
			}}
		}
	}
	return nil
}

func (t troupe) replicaRemedies() (all []remedy) {
	if t.Kind == estate.DaemonSet {
		return nil
	}
	const alone = "there is only one pod, so nothing serves while it is replaced"
	if t.Replicas == 1 {
		r := remedy{Cause: cause(at(t.Node, "spec", "replicas"), alone)}
		if a := t.Autoscaler; a != nil && a.Min < 2 {
			r.Cause = cause(at(a.Node, "spec", a.MinField), alone)
			r.edits = []edit{{target{a.APIVersion, a.Kind, t.Namespace.Name, a.Name}, item("{spec: {%s: 2}}", a.MinField)}}
			if a.Max == 1 {
				r.edits = append(r.edits, edit{r.edits[0].target, item("{spec: {%s: 2}}", strings.Replace(a.MinField, "min", "max", 1))})
			}
		}
		if t.Autoscaler == nil || t.Node.TextAt("spec", "replicas") == "1" {
			r.edits = append(r.edits, t.editSpec("replicas: 2"))
		}
		all = append(all, r)
	}
	if len(t.Budgets) == 0 {
		all = append(all, remedy{
			cause(at(t.Node), "no disruption budget keeps a drain from evicting all of a node's pods at once"),
			[]edit{{target{"policy/v1", "PodDisruptionBudget", t.Namespace.Name, fmt.Sprintf("%.240s-drain", t.Object.GetName())}, item("{spec: {maxUnavailable: 1, selector: %s}}", t.Node.Get("spec", "selector").JSON())}},
		})
	}
	return all
}

// checkRemedies is for Lattice, which sends requests to an unchecked target as soon as it is registered.
func (t troupe) checkRemedies(routes []route) (all []remedy) {
	for _, r := range routes {
		name := r.Service.Object.Name
		c := cause(Place{r.At.File, r.At.Line}, "Lattice does not check the targets of Service %s, so a pod gets requests before it serves; give the check a path that the pods answer", name)
		if r.Cloud == estate.Lattice && r.Check.Disabled && !slices.ContainsFunc(all, func(other remedy) bool { return other.Message == c.Message }) {
			all = append(all, remedy{c, []edit{{target{appnet.Group + "/v1alpha1", "TargetGroupPolicy", t.Namespace.Name, name},
				item("{spec: {targetRef: {group: '', kind: Service, name: %q}, healthCheck: {enabled: true}}}", name)}}})
		}
	}
	return all
}

func (t troupe) serviceRemedies(routes []route) (all []remedy) {
	add := func(service estate.Manifest[*corev1.Service], field, value, message string) {
		c := cause(at(service.Node, "spec", field), "Service %s %s", service.Object.Name, message)
		if !slices.ContainsFunc(all, func(r remedy) bool { return r.Cause == c }) {
			all = append(all, remedy{c, []edit{{target{"v1", "Service", t.Namespace.Name, service.Object.Name}, item("{spec: {%s: %s}}", field, value)}}})
		}
	}
	for _, r := range routes {
		if r.local() {
			add(r.Service, "externalTrafficPolicy", "Cluster", "has nodes forward only to their own pods, and the balancer learns late of a node that has none; Cluster hides clients' addresses")
		}
		if r.Service.Object.Spec.PublishNotReadyAddresses {
			add(r.Service, "publishNotReadyAddresses", "false", "publishes unready addresses, so a pod gets requests until it is gone")
		}
	}
	return all
}
