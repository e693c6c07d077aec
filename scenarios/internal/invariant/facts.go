package invariant

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
)

// reactionTime is how old a controller's picture may be when no fault is on.
const reactionTime = 30 * time.Second

// groupFacts is who has owned a target group, and what that made ours.
type groupFacts struct {
	bindings map[key]*binding
	// releasedAt is when its last binding went.
	releasedAt time.Duration
	// ours holds the targets that must not outlive the bindings.
	ours map[elbv2.Key]bool
}

func (c *Checker) track(change kube.Change) {
	object := change.Object()
	if change.New == nil {
		delete(c.changedAt, object.GetUID())
		delete(c.warnings, object.GetUID())
	} else if change.Old == nil || demandChanged(change) {
		c.changedAt[object.GetUID()] = c.Kernel.Elapsed()
	}
	switch o := object.(type) {
	case *binding:
		if c.serves(o) {
			c.trackBinding(change, o)
		}
	case *corev1.Endpoints:
		c.trackEndpoints(client.ObjectKeyFromObject(o), change.Old == nil)
	case *discoveryv1.EndpointSlice:
		service := serviceOf(o)
		if change.Old != nil && serviceOf(change.Old) != service {
			delete(c.slices[serviceOf(change.Old)], o.Name)
			c.trackEndpoints(serviceOf(change.Old), true)
		}
		if c.slices[service] == nil {
			c.slices[service] = map[string]*discoveryv1.EndpointSlice{}
		}
		if c.slices[service][o.Name] = o; change.New == nil {
			delete(c.slices[service], o.Name)
		}
		c.trackEndpoints(service, change.Old == nil || len(o.OwnerReferences) == 0)
	}
}

func serviceOf(slice client.Object) key {
	return key{Namespace: slice.GetNamespace(), Name: slice.GetLabels()[discoveryv1.LabelServiceName]}
}

// trackEndpoints dates a change of endpoints that no change of a pod accounts for.
func (c *Checker) trackEndpoints(name key, unaccounted bool) {
	if service := kube.Stored[*corev1.Service](c.Server, name); service != nil && (unaccounted || len(service.Spec.Selector) == 0) {
		c.changedAt[service.UID] = c.Kernel.Elapsed()
	}
}

func demandChanged(change kube.Change) bool {
	switch old := change.Old.(type) {
	case *binding:
		return old.Generation != change.New.GetGeneration()
	case *corev1.Service:
		return !equality.Semantic.DeepEqual(old.Spec, change.New.(*corev1.Service).Spec)
	case *corev1.Pod:
		pod := change.New.(*corev1.Pod)
		return old.Status.PodIP != pod.Status.PodIP || old.Generation != pod.Generation || !maps.Equal(old.Labels, pod.Labels) ||
			podCondition(old, corev1.ContainersReady).Status != podCondition(pod, corev1.ContainersReady).Status
	case *corev1.Node:
		node := change.New.(*corev1.Node)
		return nodeStatus(old) != nodeStatus(node) || barred(old) != barred(node) ||
			old.Spec.ProviderID != node.Spec.ProviderID || !maps.Equal(old.Labels, node.Labels)
	default:
		return false
	}
}

func (c *Checker) trackBinding(change kube.Change, b *binding) {
	name, arn := client.ObjectKeyFromObject(b), b.Spec.TargetGroupARN
	if c.groups[arn] == nil {
		c.groups[arn] = &groupFacts{bindings: map[key]*binding{}, ours: map[elbv2.Key]bool{}}
	}
	g := c.groups[arn]
	g.bindings[name], c.groupOf[name] = b, arn
	if change.New == nil {
		delete(g.bindings, name)
		g.releasedAt = c.Kernel.Elapsed()
		return
	}
	if change.Old == nil || !hasFinalizer(change.Old) || hasFinalizer(b) {
		return
	}
	if !c.ByController() {
		clear(g.ours) // A user who tears the finalizer off takes the targets over.
		return
	}
	// The controller, in letting go, says that the group is empty: of its own
	// targets, and of all others that it could have seen by now.
	for _, t := range c.ELBv2.TargetsAt(arn, c.horizonOf(false)) {
		g.ours[t.Key] = g.ours[t.Key] || !t.Draining()
	}
	registered := map[elbv2.Key]bool{}
	for _, t := range c.ELBv2.Targets(arn) {
		registered[t.Key] = !t.Draining()
	}
	maps.DeleteFunc(g.ours, func(target elbv2.Key, _ bool) bool { return !registered[target] })
}

func hasFinalizer(object client.Object) bool {
	return slices.Contains(object.GetFinalizers(), v1beta1.Finalizer)
}

func (c *Checker) trackWrite(write elbv2.Write) {
	if g := c.groups[write.ARN]; g != nil {
		for _, target := range write.Registered {
			g.ours[target] = true
		}
		for _, target := range write.Deregistered {
			delete(g.ours, target)
		}
	}
}

// A disturbance is a fault that makes a controller's picture older.
type disturbance struct {
	*sim.Injection
	began, ended time.Duration
	over         bool
}

func (c *Checker) noteFault(in *sim.Injection) {
	if in.Watch == "" && in.By+in.Lag == 0 {
		return
	}
	d := &disturbance{Injection: in, began: c.Kernel.Elapsed()}
	in.OnEnd(func() { d.ended, d.over = c.Kernel.Elapsed(), true })
	c.disturbances = append(c.disturbances, d)
}

// horizon returns the oldest moment whose state a controller may be acting on.
func (c *Checker) horizon() time.Duration { return c.horizonOf(true) }

// horizonOf leaves out the faults of watches unless caches matter.
func (c *Checker) horizonOf(caches bool) time.Duration {
	now := c.Kernel.Elapsed()
	horizon := now - reactionTime
	for _, d := range slices.Backward(c.disturbances) {
		end := now
		if d.over {
			end = d.ended
		}
		switch lasted := end - d.began; {
		case end+d.By < horizon:
		case d.Watch != "" && (!caches || d.Effect == sim.Rewind && d.Strikes() == 0):
		case d.Watch != "":
			horizon -= lasted
		case d.Lag > 0:
			horizon -= d.Lag
		default: // One pass can meet the delay several times.
			horizon -= min(time.Duration(d.Strikes())*d.By, lasted+d.By)
		}
	}
	return horizon
}

// steady reports whether none of the objects has changed since the horizon.
func (c *Checker) steady(objects ...client.Object) bool {
	horizon := c.horizon()
	return !slices.ContainsFunc(objects, func(o client.Object) bool { return c.changedAt[o.GetUID()] > horizon })
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}
