package workload

import (
	"maps"
	"math"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/sim"
)

const (
	// resetTime is how long requests fail on the connections of a pod that has stopped. By then all have been replaced.
	resetTime = time.Second
	// noDeadline is later than any time of a run.
	noDeadline = time.Duration(math.MaxInt64)
)

// portConnections holds the kept-alive connections through one node port, by the endpoint that they lead to.
type portConnections struct {
	byAddress map[netip.AddrPort]*connections
	// expiry fires when the next of them close.
	expiry *sim.Timer
}

// connections stands for all the connections that lead to one endpoint.
type connections struct {
	pool string // The endpoint's key in [routes].
	// idleAt is the end of the keep-alive time, once the endpoint gets no new connections.
	// resetAt is the end of [resetTime], once it has stopped serving. Until then each is [noDeadline].
	idleAt, resetAt time.Duration
}

func (c *connections) draining() bool { return c.idleAt != noDeadline }
func (c *connections) stopped() bool  { return c.resetAt != noDeadline }

// SetKeepAlive sets how long connections through a node port go on carrying requests
// to a pod after kube-proxy has stopped giving it new ones. It is 0 at first.
func (c *Cluster) SetKeepAlive(d time.Duration) {
	p := c.proxy
	if d == p.keepAlive {
		return
	}
	p.keepAlive = d
	c.kernel.Tracef(c.process.Name, "connections through node ports are kept alive for %s", d)
	for _, port := range slices.Sorted(maps.Keys(p.services)) {
		p.updateConnections(port)
		p.network.NodePortChanged(port)
	}
}

// KeepAlive returns what [Cluster.SetKeepAlive] has set.
func (c *Cluster) KeepAlive() time.Duration { return c.proxy.keepAlive }

// ResetShare returns the share of requests to a node's port that fail on kept-alive connections to
// stopped pods which get no new connections. [Cluster.ReachNodePort] says what becomes of the rest.
func (c *Cluster) ResetShare(node string, port int32) float64 {
	p := c.proxy
	open := p.connections[port]
	service := p.services[port]
	// A node that is cut off learns of no pod's termination, so it goes on making new connections.
	if open == nil || service == nil || p.frozen[node] != nil {
		return 0
	}
	var all, reset float64
	for _, to := range open.byAddress {
		if to.pool != poolName(service, node) {
			continue
		}
		all++
		if to.draining() && to.stopped() {
			reset++
		}
	}
	return reset / max(all, 1)
}

// updateConnections follows a change in a node port's endpoints, or in which of them serve.
func (p *proxy) updateConnections(port int32) {
	open := p.connections[port]
	if open != nil {
		open.expiry.Stop()
	}
	service := p.services[port]
	if service == nil || p.keepAlive == 0 {
		delete(p.connections, port)
		return
	}
	if open == nil {
		open = &portConnections{byAddress: map[netip.AddrPort]*connections{}}
		p.connections[port] = open
	}
	used := p.usedEndpoints(service, port)
	for address, pool := range used {
		if p.serves(address) {
			open.byAddress[address] = &connections{pool: pool, idleAt: noDeadline, resetAt: noDeadline}
		}
	}
	next := p.ageConnections(open, used)
	if next == noDeadline {
		return
	}
	open.expiry = p.kernel.Transition(next-p.kernel.Elapsed(), sim.Activity{What: "kept-alive connections to", Subject: service.Name}, func() {
		p.updateConnections(port)
		p.network.NodePortChanged(port)
	})
}

// ageConnections sets the deadlines that begin now, drops the connections that have closed, and returns when the next will.
func (p *proxy) ageConnections(open *portConnections, used map[netip.AddrPort]string) time.Duration {
	now := p.kernel.Elapsed()
	next := noDeadline
	for address, to := range open.byAddress {
		if !p.serves(address) {
			to.resetAt = min(to.resetAt, now+resetTime)
		}
		if _, isUsed := used[address]; isUsed {
			to.idleAt = noDeadline
			continue
		}
		to.idleAt = min(to.idleAt, now+p.keepAlive)
		closeAt := min(to.idleAt, to.resetAt)
		if closeAt <= now {
			delete(open.byAddress, address)
			continue
		}
		next = min(next, closeAt)
	}
	return next
}

// usedEndpoints returns the endpoints that get new connections, each with its key in [routes].
func (p *proxy) usedEndpoints(service *corev1.Service, port int32) map[netip.AddrPort]string {
	used := map[netip.AddrPort]string{}
	for e := range p.routingTable.endpoints(service, port) {
		name := poolName(service, e.node)
		if e.ready || p.pool(&p.routingTable, port, name).ready.total == 0 {
			used[e.address] = name
		}
	}
	return used
}
