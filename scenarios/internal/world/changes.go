package world

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	computeport "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
)

// changes counts what the controllers create and delete, by description, for an [Outcome].
type changes struct {
	all, forPods map[string]int
	// holders counts the pods that have had an address. Each accounts for one of every move of it.
	holders  map[netip.Addr]int
	moves    map[move]int
	podsGone int
}

func newChanges() changes {
	return changes{all: map[string]int{}, forPods: map[string]int{}, holders: map[netip.Addr]int{}, moves: map[move]int{}}
}

// A move is an address's entry into a group, or its exit.
type move struct {
	what, group string
	member      netip.AddrPort
}

func (c *changes) count(m move) {
	c.all[m.what]++
	if c.moves[m]++; c.moves[m] <= c.holders[m.member.Addr()] {
		c.forPods[m.what]++
	}
}

func (c *changes) countPod(change kube.Change) {
	pod, exists := change.New.(*corev1.Pod)
	old, existed := change.Old.(*corev1.Pod)
	if existed && !exists {
		c.podsGone++
	}
	if !exists || existed && slices.Equal(old.Status.PodIPs, pod.Status.PodIPs) {
		return
	}
	for _, held := range pod.Status.PodIPs {
		if address, err := netip.ParseAddr(held.IP); err == nil {
			c.holders[address]++
		}
	}
}

func (c *changes) countTargets(what, group string, targets []elbv2.Key) {
	for _, t := range targets {
		address, _ := netip.ParseAddr(t.ID) // An instance has none, and so no holder.
		c.count(move{what, group, netip.AddrPortFrom(address, uint16(t.Port))})
	}
}

func (w *World) countChanges() {
	w.changes = newChanges()
	all := w.changes.all
	w.Server.Observe(func(c kube.Change) {
		w.changes.countPod(c)
		switch {
		case !w.ByController() || bookkeeping(c.Kind.Kind, c.Object()):
		case c.Old == nil:
			all[c.Kind.Kind+" objects created"]++
		case c.New == nil && c.Old.GetDeletionTimestamp() == nil,
			c.New != nil && c.Old.GetDeletionTimestamp() == nil && c.New.GetDeletionTimestamp() != nil:
			all[c.Kind.Kind+" objects deleted"]++
		}
	})
	w.EC2.ObserveInterfaces(func(old, current *ec2.Interface) {
		switch {
		case !w.ByController():
		case old == nil:
			all["network interfaces created"]++
		case current == nil:
			all["network interfaces deleted"]++
		}
	})
	w.Lattice.ObserveWrites(func(write lattice.Write) {
		switch kind := path.Base(path.Dir(write.ARN[strings.LastIndex(write.ARN, ":")+1:])); {
		case !w.ByController():
		case write.Created:
			all["Lattice "+kind+"s created"]++
		case write.Registered.IsValid():
			w.changes.count(move{"Lattice targets registered", write.ARN, write.Registered})
		case write.Deregistered.IsValid():
			w.changes.count(move{"Lattice targets deregistered", write.ARN, write.Deregistered})
		}
	})
	w.ELBv2.ObserveWrites(func(write elbv2.Write) {
		switch {
		case !w.ByController():
		case write.Created:
			all["target groups created"]++
		case write.Deleted:
			all["target groups deleted"]++
		default:
			w.changes.countTargets("targets registered", write.ARN, write.Registered)
			w.changes.countTargets("targets deregistered", write.ARN, write.Deregistered)
		}
	})
	w.Compute.ObserveWrites(w.countComputeChange)
}

// countComputeChange leaves out what a write repeats, as a caller that has crashed cannot know of its operations.
func (w *World) countComputeChange(write compute.Write) {
	switch {
	case write.Stage != compute.Effective:
	case write.Operation == computeport.Insert:
		w.changes.all["NEGs created"]++
	case write.Operation == computeport.Delete:
		w.changes.all["NEGs deleted"]++
	default:
		group, attached := path.Join(write.Key.Zone, write.Key.Name), map[netip.AddrPort]bool{}
		for _, e := range w.Compute.Endpoints(write.Key) {
			attached[e.Address] = !e.Draining
		}
		for _, address := range write.Endpoints {
			switch attaches := write.Operation == computeport.AttachNetworkEndpoints; {
			case attaches && !attached[address]:
				w.changes.count(move{"network endpoints attached", group, address})
			case !attaches && attached[address]:
				w.changes.count(move{"network endpoints detached", group, address})
			}
		}
	}
}
