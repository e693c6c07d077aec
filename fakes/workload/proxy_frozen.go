package workload

import (
	"maps"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// freeze makes a node's kube-proxy keep the Services and EndpointSlices that it knows now, while the node is cut off from the API server.
func (p *proxy) freeze(node string) {
	if p.snapshot == nil {
		p.snapshot = &routingTable{services: maps.Clone(p.services), slicesOf: map[indexKey]map[key]*discoveryv1.EndpointSlice{}, routes: map[int32]routes{}}
		for _, service := range p.services {
			t := ofService(keyOf(service))
			p.snapshot.slicesOf[t] = maps.Clone(p.slicesOf[t])
		}
	}
	p.frozen[node] = p.snapshot
}

// thaw lets a node's kube-proxy catch up.
func (p *proxy) thaw(node string) {
	table := p.frozen[node]
	if table == nil {
		return
	}
	delete(p.frozen, node)
	p.snapshot = nil // If no node uses it, its routes go stale.
	for _, port := range sets.List(sets.KeySet(table.services).Union(sets.KeySet(p.services))) {
		p.network.NodePortChanged(port)
	}
}

// tableOf returns what a node's kube-proxy routes by.
func (p *proxy) tableOf(node string) *routingTable {
	if table := p.frozen[node]; table != nil {
		return table
	}
	return &p.routingTable
}

// recountFrozen drops the frozen tables' routes after a change in what serves in a namespace. Such a table may lead to
// a pod that no Service selects any more.
func (p *proxy) recountFrozen(namespace string) {
	if len(p.frozen) == 0 {
		return
	}
	tables := sets.New[*routingTable]()
	ports := sets.New[int32]()
	for _, table := range p.frozen {
		tables.Insert(table)
	}
	for table := range tables {
		for port, service := range table.services {
			if service.Namespace == namespace {
				delete(table.routes, port)
				ports.Insert(port)
			}
		}
	}
	for _, port := range sets.List(ports) {
		p.network.NodePortChanged(port)
	}
}
