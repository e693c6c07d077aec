package model

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/api/hybridneg"
)

// Metadata has the fields of a NEG that show who made it. None of them can be changed after its creation.
// "Upstream" below is k8s-hybrid-neg-controller, whose NEGs this controller adopts.
type Metadata struct {
	EndpointType, Description string
	// Creator and Service are the values of its two annotations.
	Creator, Service string
}

// NewMetadata returns the metadata of a NEG that is created for a Service's port.
func (c *Config) NewMetadata(service types.NamespacedName, port int32) Metadata {
	description, _ := json.Marshal(hybridneg.Description{ // It holds only strings.
		Cluster: c.ClusterID, Namespace: service.Namespace, Service: service.Name, Port: FormatPort(port),
	})
	return Metadata{EndpointType: hybridneg.EndpointType, Description: string(description), Creator: hybridneg.Creator, Service: service.String()}
}

func parseServiceName(text string) (types.NamespacedName, bool) {
	namespace, name, _ := strings.Cut(text, "/")
	return types.NamespacedName{Namespace: namespace, Name: name}, namespace != "" && name != ""
}

func (m Metadata) parseDescription() (d hybridneg.Description, ok bool) {
	err := json.Unmarshal([]byte(m.Description), &d)
	return d, err == nil && d.Cluster != "" && d.Namespace != "" && d.Service != ""
}

// upstreamService returns the Service for which upstream made the NEG. Upstream does not record the cluster.
func (m Metadata) upstreamService() (types.NamespacedName, bool) {
	service, ok := parseServiceName(m.Service)
	return service, ok && m.EndpointType == hybridneg.EndpointType && m.Description == hybridneg.UpstreamDescription && m.Creator == hybridneg.Creator
}

// Undescribed reports whether it is a hybrid NEG without a description.
func (m Metadata) Undescribed() bool {
	return m.EndpointType == hybridneg.EndpointType && m.Description == ""
}

// Adoptable reports whether the NEG is of a kind that a Service can adopt: upstream's, or one without a description.
func (m Metadata) Adoptable() bool {
	_, upstream := m.upstreamService()
	return upstream || m.Undescribed()
}

// ProvenOwner returns the Service of this cluster for which a NEG was made, if its name and metadata prove that.
// Otherwise it returns the zero name. The port plays no part, so a name can move from one port to another.
func (c *Config) ProvenOwner(name string, m Metadata) types.NamespacedName {
	d, described := m.parseDescription()
	if described && d.Cluster == c.ClusterID && m.EndpointType == hybridneg.EndpointType && c.Serves(d.Namespace) {
		return types.NamespacedName{Namespace: d.Namespace, Name: d.Service}
	}
	service, upstream := m.upstreamService()
	if upstream && c.Serves(service.Namespace) && isGenerated(name, c.ClusterID, service) {
		return service
	}
	return types.NamespacedName{}
}

// MayAdopt reports whether a NEG that has no proven owner may belong to a Service.
func (c *Config) MayAdopt(service types.NamespacedName, name string, m Metadata) bool {
	// A Service that is copied from another cluster brings that cluster's status along.
	if !c.Serves(service.Namespace) || c.generatedElsewhere(name, service) != "" {
		return false
	}
	madeFor, upstream := m.upstreamService()
	return upstream && madeFor == service || m.Undescribed() && isGenerated(name, c.ClusterID, service)
}

// DescribeConflict returns the message for a Service that wants a NEG it does not own: who owns the NEG, and what to do about that.
func (c *Config) DescribeConflict(service types.NamespacedName, name string, neg NEG) string {
	d, described := neg.Metadata.parseDescription()
	madeFor, upstream := neg.Metadata.upstreamService()
	otherCluster := c.generatedElsewhere(name, service)
	switch {
	case neg.Owned() && neg.Owner.Namespace == service.Namespace:
		return fmt.Sprintf("belongs to Service %s; choose another name, or have that Service give it up, and this one will take it over", neg.Owner)
	case neg.Owned():
		return fmt.Sprintf("belongs to Service %s; choose another name, or have that Service give it up and take it out of its backend services", neg.Owner)
	case described:
		return fmt.Sprintf("belongs to Service %s/%s of cluster %s; choose another name", d.Namespace, d.Service, d.Cluster)
	case !upstream:
		return "exists, and was not made for this Service; choose another name, or delete it"
	case otherCluster != "":
		return fmt.Sprintf("has the generated name of cluster %s; choose another name or, if that is this cluster, give that id as --cluster-id", otherCluster)
	case madeFor == service:
		return fmt.Sprintf("was made for a Service %s, but perhaps in another cluster; choose another name or, if it is this Service's, list it and its zone in annotation %s",
			madeFor, hybridneg.StatusAnnotation)
	default:
		return fmt.Sprintf("was made for Service %s; choose another name", madeFor)
	}
}

// An Adoption is an entry of the ConfigMap that records the owners which a NEG's metadata does not show.
type Adoption struct {
	Owner types.NamespacedName
	// MadeFor is set after a takeover. It is the name of the NEG's first Service, in the owner's namespace.
	MadeFor string
}

// ParseAdoption reads a value of that ConfigMap.
func ParseAdoption(text string) (Adoption, bool) {
	ownerText, madeFor, _ := strings.Cut(text, hybridneg.TakeoverSeparator)
	owner, ok := parseServiceName(ownerText)
	return Adoption{Owner: owner, MadeFor: madeFor}, ok
}

func (a Adoption) String() string {
	if !a.IsTakeover() {
		return a.Owner.String()
	}
	return a.Owner.String() + hybridneg.TakeoverSeparator + a.MadeFor
}

// IsTakeover reports whether the owner got the NEG from another Service.
func (a Adoption) IsTakeover() bool { return a.MadeFor != "" }

// IsTakeoverOf reports whether an entry records a takeover of this very NEG.
// It does not if another NEG, perhaps another cluster's, has been created under the name since.
func (c *Config) IsTakeoverOf(a Adoption, name string, m Metadata) bool {
	madeFor := types.NamespacedName{Namespace: a.Owner.Namespace, Name: a.MadeFor}
	return a.IsTakeover() && (c.ProvenOwner(name, m) == madeFor || c.MayAdopt(madeFor, name, m))
}
