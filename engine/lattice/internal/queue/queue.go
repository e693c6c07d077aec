// Package queue names the work queues of the Lattice controller, so that one can wake a key of another.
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
	UpstreamFinalizers  = Routes + "-finalizer"
	AuthPolicies        = Routes + "-auth"
	ServiceNetworks     = Routes + "-network"
	VPCPolicies         = Routes + "-vpc"
	AccessLogPolicies   = Routes + "-accesslog"
)
