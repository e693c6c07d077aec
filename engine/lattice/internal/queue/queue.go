// Package queue names the work queues of the Lattice controller, so that one reconciler can enqueue a key in another queue.
package queue

// The names appear in logs, and as the label "controller" of metrics.
const (
	// Routes has the routes and the ServiceExports.
	Routes              = "lattice"
	Targets             = Routes + "-targets"
	Resync              = Routes + "-resync"
	Gateways            = Routes + "-gateway"
	GatewayClasses      = Routes + "-class"
	TargetGroupPolicies = Routes + "-policy"
	ReadinessGates      = Routes + "-gate"
	// UpstreamFinalizers removes the AWS Gateway API Controller's finalizers from Services and ServiceImports.
	UpstreamFinalizers = Routes + "-finalizer"
	AuthPolicies       = Routes + "-auth"
	ServiceNetworks    = Routes + "-network"
	VPCPolicies        = Routes + "-vpc"
	AccessLogPolicies  = Routes + "-accesslog"
)
