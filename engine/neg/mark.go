package neg

import (
	"encoding/json"
	"fmt"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/api/hybridneg"
)

// A mark is all that a NEG says of whose it is.
type mark struct{ endpointType, description, creator, service string }

func markOf(n *computepb.NetworkEndpointGroup) mark {
	notes := n.GetAnnotations()
	return mark{n.GetNetworkEndpointType(), n.GetDescription(), notes[hybridneg.CreatorKey], notes[hybridneg.ServiceKey]}
}

// newGroup returns the NEG to create for a port.
func (o Options) newGroup(name string, service types.NamespacedName, port int32) *computepb.NetworkEndpointGroup {
	description, _ := json.Marshal(hybridneg.Description{ // It holds only strings.
		Cluster: o.ClusterID, Namespace: service.Namespace, Service: service.Name, Port: portKey(port),
	})
	return &computepb.NetworkEndpointGroup{
		Name: &name, NetworkEndpointType: new(hybridneg.EndpointType), Description: new(string(description)),
		Annotations: map[string]string{hybridneg.CreatorKey: hybridneg.Creator, hybridneg.ServiceKey: service.String()},
		Network:     new("https://www.googleapis.com/compute/v1/projects/" + o.Project + "/global/networks/" + o.Network),
	}
}

func parseService(text string) (service types.NamespacedName, ok bool) {
	service.Namespace, service.Name, _ = strings.Cut(text, "/")
	return service, service.Namespace != "" && service.Name != ""
}

func (m mark) described() (d hybridneg.Description, ok bool) {
	return d, json.Unmarshal([]byte(m.description), &d) == nil && d.Cluster != "" && d.Namespace != "" && d.Service != ""
}

// upstream returns the Service for which upstream made the NEG, in some cluster.
func (m mark) upstream() (service types.NamespacedName, ok bool) {
	service, ok = parseService(m.service)
	return service, ok && m.endpointType == hybridneg.EndpointType && m.description == hybridneg.UpstreamDescription && m.creator == hybridneg.Creator
}

func (m mark) blank() bool { return m.endpointType == hybridneg.EndpointType && m.description == "" }

// owner returns the Service of this cluster whose NEG it is, if the NEG itself shows that.
// The port plays no part, so a name can move from one port to another.
func (m mark) owner(name string, o Options) (service types.NamespacedName, ok bool) {
	if d, ok := m.described(); ok {
		return types.NamespacedName{Namespace: d.Namespace, Name: d.Service}, d.Cluster == o.ClusterID && m.endpointType == hybridneg.EndpointType && o.serves(d.Namespace)
	}
	service, ok = m.upstream()
	return service, ok && o.serves(service.Namespace) && o.generates(service, name)
}

// admits reports whether a NEG that does not show its owner may be a Service's.
func (m mark) admits(name string, service types.NamespacedName, o Options) bool {
	maker, ok := m.upstream()
	_, copied := o.otherCluster(service, name) // A status travels with a copy of its Service.
	return o.serves(service.Namespace) && !copied && (ok && maker == service || m.blank() && o.generates(service, name))
}

// madeFor reports whether the NEG is, or may be, one that this cluster made for a Service.
func (m mark) madeFor(name string, service types.NamespacedName, o Options) bool {
	maker, shown := m.owner(name, o)
	return shown && maker == service || m.admits(name, service, o)
}

// origin says whose a NEG is that is not ours, for one who wants its name.
func (m mark) origin(name string, asker types.NamespacedName, o Options) string {
	if d, ok := m.described(); ok {
		return fmt.Sprintf("belongs to Service %s/%s of cluster %s; choose another name", d.Namespace, d.Service, d.Cluster)
	}
	id, copied := o.otherCluster(asker, name)
	switch maker, ok := m.upstream(); {
	case ok && copied:
		return fmt.Sprintf("has the generated name of cluster %s; choose another name or, if that is this cluster, give that id as --cluster-id", id)
	case ok && maker == asker:
		return fmt.Sprintf("was made for a Service %s, but perhaps in another cluster; choose another name or, if it is this Service's, list it and its zone in annotation %s",
			maker, hybridneg.StatusAnnotation)
	case ok:
		return fmt.Sprintf("was made for Service %s; choose another name", maker)
	default:
		return "exists, and was not made for this Service; choose another name, or delete it"
	}
}
