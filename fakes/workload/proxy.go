package workload

import (
	"iter"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/sim"
)

// proxy is kube-proxy on every node. It has its own copy of the EndpointSlices, which may lag.
type proxy struct {
	*Cluster
	routingTable
	// frozen holds the tables of the nodes that are cut off from the API server. Nodes that were cut off with no change in
	// between share one table, and snapshot is the latest such table.
	frozen   map[string]*routingTable
	snapshot *routingTable

	slices *collection[*discoveryv1.EndpointSlice]
	delay  time.Duration
	// latest is the timer of the last delayed change, which fires at due. No later change may overtake it.
	latest *sim.Timer
	due    time.Duration

	keepAlive time.Duration
	// connections is by node port. It is empty while keepAlive is 0.
	connections map[int32]*portConnections
}

// A routingTable is what a kube-proxy knows.
type routingTable struct {
	services map[int32]*corev1.Service                       // By node port.
	slicesOf map[indexKey]map[key]*discoveryv1.EndpointSlice // By Service.
	routes   map[int32]routes                                // By node port; dropped at each change.
}

// routes holds a node port's endpoints by node, and under "" all of them.
type routes map[string]*endpointPool

// An endpointPool counts endpoints, and those of them that really serve.
type endpointPool struct{ ready, terminating struct{ total, serving int } }

func newProxy(c *Cluster) *proxy {
	p := &proxy{Cluster: c, frozen: map[string]*routingTable{}, slices: newCollection(c.cache.slices.indexKeys)}
	p.connections = map[int32]*portConnections{}
	p.routingTable = routingTable{services: map[int32]*corev1.Service{}, slicesOf: p.slices.byIndex, routes: map[int32]routes{}}
	return p
}

// SetProxyDelay sets how long node ports take to follow later changes of EndpointSlices. It is 0 at first.
func (c *Cluster) SetProxyDelay(d time.Duration) {
	c.proxy.delay = d
	c.kernel.Tracef(c.process.Name, "kube-proxy lags by %s", d)
}

// ProxyDelay returns what [Cluster.SetProxyDelay] has set.
func (c *Cluster) ProxyDelay() time.Duration { return c.proxy.delay }

func (p *proxy) sliceChanged(service key, old, slice metav1.Object) {
	follow := func() {
		p.slices.apply(old, slice)
		p.snapshot = nil
		p.backendsChanged(p.cache.services.byKey[service])
	}
	if p.delay == 0 && !p.latest.Pending() {
		follow()
		return
	}
	now := p.kernel.Elapsed()
	p.due = max(p.due, now+p.delay)
	p.latest = p.kernel.Transition(p.due-now, sim.Activity{What: "kube-proxy's sync of", Subject: service.Name}, follow)
}

func (p *proxy) serviceChanged(c change[*corev1.Service]) {
	for _, service := range slices.Backward(c.versions()) {
		for _, port := range service.Spec.Ports {
			delete(p.services, port.NodePort)
			if port.NodePort != 0 && service == c.new {
				p.services[port.NodePort] = service
			}
		}
	}
	p.snapshot = nil
	p.backendsChanged(c.old)
	p.backendsChanged(c.new)
}

func (p *proxy) podChanged(pod *corev1.Pod) {
	p.recountFrozen(pod.Namespace)
	if len(p.services) == 0 {
		return
	}
	// Services with no selector may point at any pod of their namespace.
	for _, service := range slices.Concat(p.cache.servicesSelecting(pod), p.cache.services.list(inNamespace(pod.Namespace))) {
		p.backendsChanged(service)
	}
}

func (p *proxy) backendsChanged(service *corev1.Service) {
	if service == nil {
		return
	}
	for _, port := range service.Spec.Ports {
		if port.NodePort != 0 {
			delete(p.routes, port.NodePort)
			p.updateConnections(port.NodePort)
			p.network.NodePortChanged(port.NodePort)
		}
	}
}

// ReachNodePort returns the share of requests to a node's port that a pod
// serves, and whether the machine is there to answer at all.
func (c *Cluster) ReachNodePort(node string, port int32) (served float64, answers bool) {
	if m := c.nodes.machines[node]; m == nil || m.power != On {
		return 0, false
	}
	table := c.proxy.tableOf(node)
	service := table.services[port]
	if service == nil {
		return 0, true
	}
	pool := c.proxy.pool(table, port, poolName(service, node))
	if pool == nil {
		return 0, true
	}
	// Terminating endpoints are used only if there are no others.
	used := pool.ready
	if used.total == 0 {
		used = pool.terminating
	}
	return float64(used.serving) / float64(used.total), true
}

// HasLocalEndpoint reports whether a node has a ready endpoint behind a node port, as far as
// kube-proxy knows. That is what it answers at a Service's healthCheckNodePort.
func (c *Cluster) HasLocalEndpoint(node string, port int32) bool {
	pool := c.proxy.pool(c.proxy.tableOf(node), port, node)
	return pool != nil && pool.ready.total > 0
}

func (p *proxy) pool(table *routingTable, port int32, node string) *endpointPool {
	if service := table.services[port]; service != nil && table.routes[port] == nil {
		table.routes[port] = p.route(table, service, port)
	}
	return table.routes[port][node]
}

func (p *proxy) route(table *routingTable, service *corev1.Service, nodePort int32) routes {
	found := routes{}
	for e := range table.endpoints(service, nodePort) {
		serves := p.serves(e.address)
		found.count("", e.ready, serves)
		if e.node != "" {
			found.count(e.node, e.ready, serves)
		}
	}
	return found
}

func (p *proxy) serves(address netip.AddrPort) bool {
	serves, _ := p.Reach(address.Addr(), int32(address.Port()))
	return serves
}

// A proxyEndpoint is an endpoint that kube-proxy may use: it is ready, or else terminating and serving.
type proxyEndpoint struct {
	address netip.AddrPort
	node    string
	ready   bool
}

// endpoints yields the usable endpoints behind a node port, in no order.
func (t *routingTable) endpoints(service *corev1.Service, nodePort int32) iter.Seq[proxyEndpoint] {
	name := service.Spec.Ports[slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.NodePort == nodePort })].Name
	return func(yield func(proxyEndpoint) bool) {
		for _, slice := range t.slicesOf[ofService(keyOf(service))] {
			i := slices.IndexFunc(slice.Ports, func(port discoveryv1.EndpointPort) bool { return *port.Name == name && port.Port != nil })
			if i < 0 || string(slice.AddressType) != string(service.Spec.IPFamilies[0]) {
				continue
			}
			for _, e := range slice.Endpoints {
				ready := ptr.Deref(e.Conditions.Ready, true)
				if !ready && (!ptr.Deref(e.Conditions.Serving, false) || !ptr.Deref(e.Conditions.Terminating, false)) {
					continue
				}
				// Like the API server, kube-proxy takes leading zeros, and reads them as decimal.
				ip, _ := netip.AddrFromSlice(netutils.ParseIPSloppy(e.Addresses[0]))
				address := netip.AddrPortFrom(ip.Unmap(), uint16(*slice.Ports[i].Port))
				if !yield(proxyEndpoint{address: address, node: ptr.Deref(e.NodeName, ""), ready: ready}) {
					return
				}
			}
		}
	}
}

// poolName returns the key in [routes] of the endpoints that a node's port leads to.
func poolName(service *corev1.Service, node string) string {
	if service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		return node
	}
	return ""
}

func (r routes) count(node string, ready, serves bool) {
	if r[node] == nil {
		r[node] = &endpointPool{}
	}
	counts := &r[node].terminating
	if ready {
		counts = &r[node].ready
	}
	counts.total++
	counts.serving += int(countIf(serves))
}
