package world

import (
	"cmp"

	"github.com/towtank/towtank/fakes/ec2"
)

// AddNode records that a Node's name stands for an instance from now on, and starts the VPC CNI on it.
func (w *World) AddNode(node, instance string, wantsTrunk bool) {
	w.instances[node] = instance
	w.nodeNames[instance] = node
	w.cni.boot(node, wantsTrunk)
}

// NodeOf returns the name of the Node that an instance has, or had.
func (w *World) NodeOf(instance string) string { return w.nodeNames[instance] }

// PresentNodeOf is like [World.NodeOf], but returns "" once another instance has taken over the Node's name.
func (w *World) PresentNodeOf(instance string) string {
	node := w.nodeNames[instance]
	if w.instances[node] != instance {
		return ""
	}
	return node
}

// InstanceOfNode returns the instance that a Node's name stands for now.
func (w *World) InstanceOfNode(node string) string { return w.instances[node] }

// InstanceOf returns the instance that an interface, or its trunk, is attached to, or "".
func (w *World) InstanceOf(i ec2.Interface) string {
	trunk, _ := w.EC2.Interface(i.Association.Trunk)
	return cmp.Or(i.Attachment.Instance, trunk.Attachment.Instance)
}

// ConfigureCNI says whether a node's VPC CNI is to ask for a trunk interface. A change restarts it.
func (w *World) ConfigureCNI(node string, wantsTrunk bool) { w.cni.configure(node, wantsTrunk) }

// SetCutOff says whether a node's kubelet and CNI have lost the API server.
func (w *World) SetCutOff(node string, cutOff bool) {
	w.Cluster.SetCutOff(node, cutOff)
	w.cni.setCutOff(node, cutOff)
}
