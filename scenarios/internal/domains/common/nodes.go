package common

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A NodeGroup is a set of instances and their Nodes.
type NodeGroup struct {
	Name         string            `json:"name" jsonschema:"required" jsonschema_description:"Instances and Nodes are named NAME-1, NAME-2 and so on."`
	Count        *int              `json:"count,omitempty" jsonschema:"minimum=0,maximum=20000" jsonschema_description:"Lowering it terminates the last ones. Default 3."`
	InstanceType string            `json:"instanceType,omitempty" jsonschema_description:"Default m5.large."`
	OS           string            `json:"os,omitempty" jsonschema:"enum=linux,enum=windows"`
	Labels       map[string]string `json:"labels,omitempty" jsonschema_description:"Added to the Nodes."`
	Trunk        bool              `json:"trunk,omitempty" jsonschema_description:"Whether the nodes' CNI lists SecurityGroupsForPods, which asks for a trunk interface."`

	SecurityGroups   []string `json:"securityGroups,omitempty" jsonschema_description:"Of new nodes' primary interfaces. Default sg-nodes."`
	Managed          bool     `json:"managed,omitempty" jsonschema_description:"AWS runs new nodes, as in EKS Auto Mode, so EC2's filters hide them unless IncludeManagedResources is set."`
	PrefixDelegation bool     `json:"prefixDelegation,omitempty" jsonschema_description:"The IPv4 addresses of new Linux nodes' pods come from /28 prefixes, within which EC2's filters do not look."`
}

// About implements [record.About].
func (r *NodeGroup) About() record.Subject { return record.Subject{Labels: r.Labels} }

// Describe implements [record.Describer].
func (r *NodeGroup) Describe() string { return fmt.Sprintf("NodeGroup %s of %d", r.Name, *r.Count) }

var nodeTraits = world.Traits{TraceWords: []string{"ec2", "Node "}}

var nodeGroupKind = world.NewKind(listNodeGroups, world.KindSpec[NodeGroup]{
	Put: putNodeGroup, Delete: deleteNodeGroup, Validate: validateNodeGroup, Traits: nodeTraits,
})

const (
	defaultNodeCount = 3
	terminated       = string(ec2types.InstanceStateNameTerminated)
)

// A nodeGroupName is stored for each Node, so that an instance that replaces the Node's instance comes from the same NodeGroup.
type nodeGroupName string

// AddDefaultNodes adds the NodeGroup of a scenario that has none of its own.
// It must be called from a task (a simulated goroutine).
func AddDefaultNodes(ctx context.Context, w *world.World) error {
	return putNodeGroup(world.Edit{World: w, Context: ctx}, &NodeGroup{Name: "default"})
}

func listNodeGroups(w *world.World) []*NodeGroup {
	groups := world.Stored[NodeGroup](w)
	return world.Map(slices.Sorted(maps.Keys(groups)), func(name string) *NodeGroup { return new(groups[name]) })
}

func validateNodeGroup(g *NodeGroup, n *document.Node) error {
	if problems := validation.IsDNS1123Label(g.Name); g.Name != "" && len(problems) > 0 {
		return n.Get("name").Errorf("%q cannot begin a Node's name: %s", g.Name, problems[0])
	}
	return nil
}

func putNodeGroup(w world.Edit, g *NodeGroup) error {
	g.Count = cmp.Or(g.Count, new(defaultNodeCount))
	g.InstanceType = cmp.Or(g.InstanceType, "m5.large")
	g.OS = cmp.Or(g.OS, "linux")
	if len(g.SecurityGroups) == 0 {
		g.SecurityGroups = []string{record.NodeSecurityGroup}
	} else if err := w.EC2.GroupRefusal(record.ClusterVPC, g.SecurityGroups); err != nil && *g.Count > 0 {
		return fmt.Errorf("NodeGroup %s: %w; apply its SecurityGroup records first", g.Name, err)
	}
	groups := world.Stored[NodeGroup](w.World)
	old := groups[g.Name]
	groups[g.Name] = *g
	had := ptr.Deref(old.Count, 0)
	for i := range max(had, *g.Count) {
		var err error
		switch name := fmt.Sprintf("%s-%d", g.Name, i+1); {
		case i >= *g.Count:
			err = setInstanceState(w, w.InstanceOfNode(name), terminated)
		case i >= had:
			err = launch(w, g, name, name, world.Zones[i%len(world.Zones)])
		default:
			w.ConfigureCNI(name, g.Trunk)
			if !maps.Equal(old.Labels, g.Labels) {
				err = relabel(w, name, old.Labels, g.Labels)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func deleteNodeGroup(w world.Edit, g *NodeGroup) error {
	defer delete(world.Stored[NodeGroup](w.World), g.Name)
	g.Count = new(0)
	return putNodeGroup(w, g)
}

// launch starts an instance, which joins the cluster as the Node of that name.
func launch(w world.Edit, g *NodeGroup, id, name, zone string) error {
	instance, err := w.EC2.Launch(ec2.Instance{
		ID: id, VPC: record.ClusterVPC, Zone: zone, Type: ec2types.InstanceType(g.InstanceType), Groups: g.SecurityGroups,
		Managed: g.Managed, PrefixDelegation: g.PrefixDelegation,
	})
	if err != nil {
		return err
	}
	world.Stored[nodeGroupName](w.World)[name] = nodeGroupName(g.Name)
	w.AddNode(name, id, g.Trunk)
	labels := map[string]string{
		corev1.LabelHostname: name, corev1.LabelOSStable: g.OS, corev1.LabelArchStable: "amd64",
		corev1.LabelInstanceTypeStable: g.InstanceType, corev1.LabelTopologyRegion: record.Region, corev1.LabelTopologyZone: zone,
	}
	maps.Copy(labels, g.Labels)
	defer w.ELBv2.Changed(id)
	return w.Cluster.Join(w.Context, workload.Machine{
		Name: name, ProviderID: "aws:///" + zone + "/" + id, Zone: zone, Labels: labels, Addresses: instance.Addresses,
	})
}

func relabel(w world.Edit, node string, old, labels map[string]string) error {
	changes := map[string]*string{}
	for key := range old {
		changes[key] = nil
	}
	for key, value := range labels {
		changes[key] = &value
	}
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"labels": changes}})
	if err != nil {
		return err
	}
	target := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}
	return client.IgnoreNotFound(w.Server.Client().Patch(w.Context, target, client.RawPatch(types.MergePatchType, patch)))
}

// An Instance is an EC2 instance of a NodeGroup.
type Instance struct {
	Name     string `json:"name" jsonschema:"required" jsonschema_description:"The instance's id, which is its Node's name unless it replaces another."`
	State    string `json:"state,omitempty" jsonschema:"enum=running,enum=stopped,enum=terminated"`
	Node     string `json:"node,omitempty" jsonschema:"readOnly=true"`
	Zone     string `json:"zone,omitempty" jsonschema:"readOnly=true"`
	CutOff   bool   `json:"cutOff,omitempty" jsonschema_description:"It cannot reach the API server, while its pods go on serving."`
	Replaces string `json:"replaces,omitempty" jsonschema_description:"Launches this instance in the place of another, which is terminated. Its Node has the old one's name."`
}

var instanceKind = world.NewKind(listInstances, world.KindSpec[Instance]{
	Put:    putInstance,
	Delete: func(w world.Edit, r *Instance) error { return setInstanceState(w, r.Name, terminated) },
	Traits: nodeTraits,
})

func listInstances(w *world.World) []*Instance {
	return world.Map(w.EC2.Instances(), func(i ec2.Instance) *Instance {
		r := &Instance{Name: i.ID, State: string(i.State), Zone: i.Zone}
		node := w.PresentNodeOf(i.ID)
		r.CutOff = node != "" && w.Cluster.CutOff(node)
		if kube.Stored[*corev1.Node](w.Server, types.NamespacedName{Name: node}) != nil {
			r.Node = node
		}
		return r
	})
}

func putInstance(w world.Edit, r *Instance) error {
	if r.Replaces != "" {
		if err := replaceInstance(w, r.Replaces, r.Name); err != nil {
			return err
		}
	}
	if err := setInstanceState(w, r.Name, r.State); err != nil {
		return err
	}
	if node := w.PresentNodeOf(r.Name); node != "" {
		w.SetCutOff(node, r.CutOff)
	}
	return nil
}

func replaceInstance(w world.Edit, oldID, newID string) error {
	if _, exists := w.EC2.Instance(newID); exists {
		return fmt.Errorf("instance %s exists already, so it cannot replace %s; give the new one a new name", newID, oldID)
	}
	node := w.PresentNodeOf(oldID)
	groupName := world.Stored[nodeGroupName](w.World)[node]
	group, exists := world.Stored[NodeGroup](w.World)[string(groupName)]
	if !exists {
		return fmt.Errorf("instance %s cannot replace %s, which is not the present instance of a NodeGroup's node", newID, oldID)
	}
	old, _ := w.EC2.Instance(oldID)
	return cmp.Or(setInstanceState(w, oldID, terminated), launch(w, &group, newID, node, old.Zone))
}

func setInstanceState(w world.Edit, id, state string) error {
	if _, exists := w.EC2.Instance(id); !exists {
		return fmt.Errorf("there is no instance %s; a NodeGroup makes instances", id)
	}
	name := cmp.Or(ec2types.InstanceStateName(state), ec2types.InstanceStateNameRunning)
	if err := w.EC2.SetState(id, name); err != nil {
		return err
	}
	if node := w.PresentNodeOf(id); node != "" {
		w.Cluster.SetPower(node, map[ec2types.InstanceStateName]workload.Power{
			ec2types.InstanceStateNameRunning:    workload.On,
			ec2types.InstanceStateNameStopped:    workload.Stopped,
			ec2types.InstanceStateNameTerminated: workload.Terminated,
		}[name])
	}
	w.ELBv2.Changed(id)
	return nil
}

// An InstanceType holds the limits that EC2 enforces for instances of one type.
type InstanceType struct {
	Name       string `json:"name" jsonschema:"required"`
	Interfaces int    `json:"interfaces,omitempty" jsonschema:"minimum=1,maximum=100" jsonschema_description:"Default: what is usual for its size."`
	Addresses  int    `json:"addresses,omitempty" jsonschema:"minimum=1,maximum=100" jsonschema_description:"Per interface, with the primary one."`
	Branches   *int   `json:"branches,omitempty" jsonschema:"minimum=0,maximum=4094" jsonschema_description:"0 if it takes no trunk. Default: the built-in table's."`
	Nitro      *bool  `json:"nitro,omitempty"`
}

var instanceTypeKind = world.NewKind(listInstanceTypes, world.KindSpec[InstanceType]{Put: putInstanceType})

func listInstanceTypes(w *world.World) []*InstanceType {
	return world.Map(w.EC2.InstanceTypes(), func(t ec2.InstanceType) *InstanceType {
		return &InstanceType{Name: t.Name, Interfaces: t.Interfaces, Addresses: t.Addresses, Branches: &t.Branches, Nitro: &t.Nitro}
	})
}

func putInstanceType(w world.Edit, r *InstanceType) error {
	for _, i := range w.EC2.Instances() {
		if string(i.Type) == r.Name {
			return fmt.Errorf("instance %s is of type %s, whose limits cannot change under it; apply the InstanceType before its NodeGroup", i.ID, r.Name)
		}
	}
	t := w.EC2.InstanceType(r.Name)
	t.Interfaces = cmp.Or(r.Interfaces, t.Interfaces)
	t.Addresses = cmp.Or(r.Addresses, t.Addresses)
	t.Branches = ptr.Deref(r.Branches, t.Branches)
	t.Nitro = ptr.Deref(r.Nitro, t.Nitro)
	w.EC2.PutInstanceType(t)
	return nil
}
