package record

import "fmt"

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

// An App is how the program in some pods behaves.
type App struct {
	Name     string            `json:"name" jsonschema:"required"`
	Labels   map[string]string `json:"labels,omitempty" jsonschema_description:"The pods that it describes. Default all."`
	Startup  *Duration         `json:"startup,omitempty" jsonschema_description:"From container start to serving. Default 5s."`
	Shutdown Duration          `json:"shutdown,omitempty" jsonschema_description:"How long it serves after SIGTERM. Default 0s."`
	Ready    *bool             `json:"ready,omitempty" jsonschema_description:"Whether it passes its readiness probe. Default true."`
	Healthy  *bool             `json:"healthy,omitempty" jsonschema_description:"Whether it serves, and passes the balancer's check. Default true."`
}

// KubeProxy is kube-proxy on every node.
type KubeProxy struct {
	Delay     Duration `json:"delay,omitempty" jsonschema_description:"How long node ports take to follow EndpointSlices. Default 0s."`
	KeepAlive Duration `json:"keepAlive,omitempty" jsonschema_description:"How long kept-alive connections through a node port still carry requests to a pod that gets no new ones. Default 0s."`
}

// Describe implements [Record].
func (r *KubeProxy) Describe() string { return "KubeProxy" }

// RecordName implements [Named].
func (r *NodeGroup) RecordName() string { return r.Name }

// About implements [About].
func (r *NodeGroup) About() Subject { return Subject{Labels: r.Labels} }

// Describe implements [Record].
func (r *NodeGroup) Describe() string { return fmt.Sprintf("NodeGroup %s of %d", r.Name, *r.Count) }

// RecordName implements [Named].
func (r *App) RecordName() string { return r.Name }

// About implements [About].
func (r *App) About() Subject { return Subject{Labels: r.Labels} }

// Describe implements [Record].
func (r *App) Describe() string { return "App " + r.Name }
