package elbv2

import "net/netip"

// A Network is the simulated network that load balancers send requests into.
type Network interface {
	// HasVPC reports whether a VPC exists.
	HasVPC(id string) bool
	// Locate reports whether an address is in a VPC, and then in which zone.
	Locate(vpc string, ip netip.Addr) (zone string, inside bool)
	// Instance returns the zone of an instance, if it is running in that VPC.
	Instance(vpc, id string) (zone string, running bool)
	// Reach says what becomes of requests to a target.
	Reach(Key) Reach
}

// A Reach says what happens to the requests to one target.
type Reach struct {
	// Served is the share of requests that get an answer. A check passes unless it is 0.
	Served float64
	// Reset is the share that is sent on kept-alive connections to a pod that has stopped, and fails. Served is then a
	// share of the rest. Checks open new connections, so it does not affect them.
	Reset float64
	// Silent says that connections time out, because nothing is there to refuse them.
	Silent bool
	// Vacant says that an instance has no ready endpoint of the port's Service. Only [HealthCheck.OfNode] uses it.
	Vacant bool
}

// Everywhere is the simplest [Network]: every VPC, address and instance exists,
// in one zone, and every target serves.
type Everywhere struct{}

const onlyZone = "us-west-2a"

// HasVPC implements [Network].
func (Everywhere) HasVPC(string) bool { return true }

// Locate implements [Network].
func (Everywhere) Locate(string, netip.Addr) (zone string, inside bool) { return onlyZone, true }

// Instance implements [Network].
func (Everywhere) Instance(string, string) (zone string, running bool) { return onlyZone, true }

// Reach implements [Network].
func (Everywhere) Reach(Key) Reach { return Reach{Served: 1} }
