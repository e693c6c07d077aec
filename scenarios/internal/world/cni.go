package world

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
)

// cniStart is the time from an instance's launch until its CNI runs.
const cniStart = time.Second

// cni is the part of the VPC CNI that asks for a trunk. Like the real one, it
// does so once when it starts, in whatever CNINode has its node's name by then.
type cni struct {
	kernel  *sim.Kernel
	process *sim.Process
	server  *kube.Server
	agents  map[string]*agent // By Node.
}

// An agent is the CNI of one node.
type agent struct {
	// trunk says that the CNI is to ask for a trunk interface, and cutOff that it cannot reach the API server.
	trunk, cutOff bool
	boot          *sim.Timer
	// starting is set until the CNINode's features agree with trunk, and writing while an update is in progress.
	starting, writing bool
}

func newCNI(k *sim.Kernel, server *kube.Server) *cni {
	c := &cni{kernel: k, process: k.NewProcess("cni"), server: server, agents: map[string]*agent{}}
	server.Observe(func(change kube.Change) {
		if object, is := change.New.(*v1alpha1.CNINode); is {
			c.wake(object.Name)
		}
	})
	return c
}

func (c *cni) boot(node string, trunk bool) {
	a := &agent{trunk: trunk, starting: trunk}
	c.agents[node] = a
	if trunk {
		a.boot = c.kernel.Transition(cniStart, sim.Activity{What: "start of the CNI on", Subject: node}, func() { c.wake(node) })
	}
}

// configure starts a node's CNI again, if its setting has changed.
func (c *cni) configure(node string, trunk bool) {
	if a := c.agents[node]; a.trunk != trunk {
		a.trunk = trunk
		a.starting = true
		c.wake(node)
	}
}

// setCutOff says whether a node's CNI has lost the API server.
func (c *cni) setCutOff(node string, cutOff bool) {
	if a := c.agents[node]; a != nil && a.cutOff != cutOff {
		a.cutOff = cutOff
		c.wake(node)
	}
}

func (c *cni) wake(node string) {
	a := c.agents[node]
	if a == nil || !a.starting || a.writing || a.cutOff || a.boot.Pending() {
		return
	}
	a.writing = true
	c.process.Go(sim.Activity{What: "start of the CNI on", Subject: node}, func() {
		for a.starting && c.write(node, a) {
		}
		a.writing = false
	})
}

// write updates the CNINode if that differs from the setting, and reports whether it sent a request.
func (c *cni) write(node string, a *agent) bool {
	stored := kube.Stored[*v1alpha1.CNINode](c.server, types.NamespacedName{Name: node})
	if stored == nil {
		return false
	}
	if _, listed := stored.Spec.Feature(v1alpha1.SecurityGroupsForPods); listed == a.trunk {
		a.starting = false
		return false
	}
	wanted := stored.DeepCopy()
	trunk := a.trunk
	wanted.Spec.Features = slices.DeleteFunc(wanted.Spec.Features, func(f v1alpha1.Feature) bool { return f.Name == v1alpha1.SecurityGroupsForPods })
	if trunk {
		wanted.Spec.Features = append(wanted.Spec.Features, v1alpha1.Feature{Name: v1alpha1.SecurityGroupsForPods})
	}
	// It fails only if the CNINode has changed meanwhile.
	a.starting = c.server.Client().Update(context.Background(), wanted) != nil || trunk != a.trunk
	return true
}
