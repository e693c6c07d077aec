package invariants

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// ownership says how certain it is that a NEG belongs to a Service.
type ownership int

const (
	foreign ownership = iota
	// A NEG's owner is uncertain if someone else has removed the evidence for it.
	// The controller may not have seen that, so it may keep the NEG or leave it.
	uncertain
	owned
)

// An owner is the Service that a NEG belongs to. The zero value is for a NEG that is not this controller's.
type owner struct {
	service   client.ObjectKey
	ownership ownership
}

func (d *domain) ownerOf(neg compute.NEG) owner {
	return d.ownerGiven(neg, d.storedAdoptions())
}

// originalOwner returns the owner according to the NEG's description, and ignores that another Service may have taken it over.
func (d *domain) originalOwner(neg compute.NEG) owner {
	var o owner
	var description hybridneg.Description
	namespace, name, marked := strings.Cut(neg.Annotations[hybridneg.ServiceKey], "/")
	switch {
	case neg.Description == "":
		o = d.ownerOfUndescribed(neg)
	case neg.Description == hybridneg.UpstreamDescription && marked && neg.Annotations[hybridneg.CreatorKey] == hybridneg.Creator:
		o = d.ownerOfUpstreams(neg, client.ObjectKey{Namespace: namespace, Name: name})
	case json.Unmarshal([]byte(neg.Description), &description) == nil && description.Cluster == d.Settings().NEG.ClusterID && description.Service != "":
		o = owner{client.ObjectKey{Namespace: description.Namespace, Name: description.Service}, owned}
	}
	if o.ownership == foreign || !d.servesNamespace(o.service.Namespace) {
		return owner{}
	}
	return o
}

// ownerOfUpstreams returns the owner of a NEG that upstream (k8s-hybrid-neg-controller) made.
// Such a NEG names its Service, but not its cluster.
func (d *domain) ownerOfUpstreams(neg compute.NEG, service client.ObjectKey) owner {
	s := d.service(service)
	history := d.services[service]
	switch {
	case d.isGeneratedElsewhere(service, neg.Name):
		return owner{}
	case d.isGenerated(d.Settings().NEG.ClusterID, service, neg.Name) || d.released[neg.ID] != nil:
		return owner{service, owned}
	case history == nil || !history.inherited.Has(neg.Name):
		return owner{}
	case s != nil && slices.Contains(parseStatus(s).negs(), neg.Key) || d.adoptions()[neg.Key] == service.String():
		return owner{service, owned}
	default:
		return owner{service, uncertain}
	}
}

// ownerOfUndescribed returns the owner of a NEG with no description, which can belong to this cluster only if it has a generated name.
func (d *domain) ownerOfUndescribed(neg compute.NEG) owner {
	if s := d.released[neg.ID]; s != nil {
		return owner{client.ObjectKeyFromObject(s), owned}
	}
	for _, service := range check.SortedKeys(d.services) {
		if !d.isGenerated(d.Settings().NEG.ClusterID, service, neg.Name) {
			continue
		}
		if s := d.service(service); s != nil {
			spec := d.specOf(s)
			port, wanted := spec.portOf(neg.Name)
			if wanted && d.generatedName(service, port) == neg.Name && slices.Contains(d.zones(), neg.Zone) || slices.Contains(spec.status.negs(), neg.Key) {
				return owner{service, owned}
			}
		}
		if d.adoptions()[neg.Key] == service.String() {
			return owner{service, owned}
		}
		return owner{service, uncertain}
	}
	return owner{}
}

// storedAdoptions returns the ConfigMap in which the controller records the NEGs that it has adopted or moved, or nil.
func (d *domain) storedAdoptions() *corev1.ConfigMap {
	return kube.Stored[*corev1.ConfigMap](d.Server, client.ObjectKey{Namespace: hybridneg.AdoptionsNamespace, Name: hybridneg.AdoptionsConfigMap})
}

// adoptions returns that ConfigMap's entries for the namespaces that the controller serves: NAMESPACE/SERVICE, by NEG.
func (d *domain) adoptions() map[compute.Key]string {
	stored := d.storedAdoptions()
	if stored == nil {
		return nil
	}
	all := map[compute.Key]string{}
	for entry, service := range stored.Data {
		zone, name, _ := strings.Cut(entry, ".")
		if namespace, _, _ := strings.Cut(service, "/"); d.servesNamespace(namespace) {
			all[compute.Key{Zone: zone, Name: name}] = service
		}
	}
	return all
}

// A serviceNEG holds the arguments of isGenerated, as the key of its cache.
type serviceNEG struct {
	cluster string
	service client.ObjectKey
	name    string
}

func (d *domain) generatedName(service client.ObjectKey, port int32) string {
	return record.GeneratedNEG(d.Settings().NEG.ClusterID, service.Namespace, service.Name, port)
}

// isGeneratedElsewhere reports whether a name was generated for a Service of that name in another cluster.
func (d *domain) isGeneratedElsewhere(service client.ObjectKey, name string) bool {
	const prefix = len("k8s1-")
	const longestID = 8
	for end := prefix + 1; end <= min(prefix+longestID, len(name)); end++ {
		if cluster := name[prefix:end]; cluster != fmt.Sprintf("%.8s", d.Settings().NEG.ClusterID) && d.isGenerated(cluster, service, name) {
			return true
		}
	}
	return false
}

// isGenerated reports whether a name is the generated NEG name for some port of a cluster's Service. The Service need not exist.
func (d *domain) isGenerated(cluster string, service client.ObjectKey, name string) bool {
	const room = 54 // What comes before the hash is cut to this length.
	const hash = len("-12345678")
	stem := fmt.Sprintf("k8s1-%.8s-%s-%s-", cluster, service.Namespace, service.Name)
	if !strings.HasPrefix(name, stem[:min(len(stem), room)]) || len(name) < min(len(stem), room)+hash {
		return false
	}
	if len(name) < room+hash {
		port, err := strconv.ParseInt(name[len(stem):len(name)-hash], 10, 32)
		return err == nil && record.GeneratedNEG(cluster, service.Namespace, service.Name, int32(port)) == name
	}
	// The port may have been cut off, and is then only in the hash.
	is, known := d.generated[serviceNEG{cluster, service, name}]
	for port := int32(1); !known && !is && port <= math.MaxUint16; port++ {
		is = record.GeneratedNEG(cluster, service.Namespace, service.Name, port) == name
	}
	d.generated[serviceNEG{cluster, service, name}] = is
	return is
}

// ownershipOf returns how certain it is that a NEG belongs to a Service, and whether the NEG exists.
func (d *domain) ownershipOf(s *corev1.Service, id compute.Key) (_ ownership, exists bool) {
	neg, exists := d.Compute.NEG(id)
	if !exists {
		return foreign, false
	}
	if o := d.ownerOf(neg); o.service == client.ObjectKeyFromObject(s) {
		return o.ownership, true
	}
	return foreign, true
}

// nameTaken reports whether some zone has a NEG of that name which may belong to someone other than the Service.
func (d *domain) nameTaken(s *corev1.Service, name string) bool {
	return slices.ContainsFunc(d.zones(), func(zone string) bool {
		level, exists := d.ownershipOf(s, compute.Key{Zone: zone, Name: name})
		return exists && level != owned
	})
}
