package invariant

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
	"github.com/towtank/towtank/scenarios/internal/record"
)

// This file says whose a NEG is.

// A tenure is how surely a NEG is a Service's.
type tenure int

const (
	foreign tenure = iota
	// A doubtful NEG is the Service's by evidence that an outsider has since removed.
	// The controller may not have seen that, so it may keep the NEG or leave it.
	doubtful
	firm
)

type claim struct {
	service key
	hold    tenure
}

func (n *negs) claimOn(neg compute.NEG) claim {
	return n.claimGiven(neg, n.storedAdoptions())
}

// claimOfMaker leaves takeovers aside.
func (n *negs) claimOfMaker(neg compute.NEG) claim {
	var c claim
	var description hybridneg.Description
	namespace, name, marked := strings.Cut(neg.Annotations[hybridneg.ServiceKey], "/")
	switch {
	case neg.Description == "":
		c = n.claimOnBlank(neg)
	case neg.Description == hybridneg.UpstreamDescription && marked && neg.Annotations[hybridneg.CreatorKey] == hybridneg.Creator:
		c = n.claimOnUpstreams(neg, key{Namespace: namespace, Name: name})
	case json.Unmarshal([]byte(neg.Description), &description) == nil && description.Cluster == n.Settings.NEG.ClusterID && description.Service != "":
		c = claim{key{Namespace: description.Namespace, Name: description.Service}, firm}
	}
	if c.hold == foreign || !n.servesNamespace(c.service.Namespace) {
		return claim{}
	}
	return c
}

func (n *negs) claimOnUpstreams(neg compute.NEG, service key) claim {
	s, facts := n.service(service), n.services[service]
	switch {
	case n.isGeneratedElsewhere(service, neg.Name):
		return claim{}
	case n.isGenerated(n.Settings.NEG.ClusterID, service, neg.Name) || n.dropped[neg.ID] != nil:
		return claim{service, firm}
	case facts == nil || !facts.named.Has(neg.Name):
		return claim{}
	case s != nil && slices.Contains(negStatusOf(s).negs(), neg.Key) || n.adoptions()[neg.Key] == service.String():
		return claim{service, firm}
	default:
		return claim{service, doubtful}
	}
}

func (n *negs) claimOnBlank(neg compute.NEG) claim {
	if s := n.dropped[neg.ID]; s != nil {
		return claim{client.ObjectKeyFromObject(s), firm}
	}
	for _, service := range sortedKeys(n.services) {
		if !n.isGenerated(n.Settings.NEG.ClusterID, service, neg.Name) {
			continue
		}
		if s := n.service(service); s != nil {
			e := n.exposureOf(s)
			port, wanted := e.portOf(neg.Name)
			if wanted && n.generatedName(service, port) == neg.Name && slices.Contains(n.zones(), neg.Zone) || slices.Contains(e.status.negs(), neg.Key) {
				return claim{service, firm}
			}
		}
		if n.adoptions()[neg.Key] == service.String() {
			return claim{service, firm}
		}
		return claim{service, doubtful}
	}
	return claim{}
}

// storedAdoptions returns the controller's ConfigMap, or nil.
func (n *negs) storedAdoptions() *corev1.ConfigMap {
	return kube.Stored[*corev1.ConfigMap](n.Server, key{Namespace: hybridneg.AdoptionsNamespace, Name: hybridneg.AdoptionsConfigMap})
}

// adoptions returns what the controller's ConfigMap remembers of the namespaces that it serves: NAMESPACE/SERVICE, by NEG.
func (n *negs) adoptions() map[negID]string {
	stored := n.storedAdoptions()
	if stored == nil {
		return nil
	}
	all := map[negID]string{}
	for entry, service := range stored.Data {
		zone, name, _ := strings.Cut(entry, ".")
		if namespace, _, _ := strings.Cut(service, "/"); n.servesNamespace(namespace) {
			all[negID{Zone: zone, Name: name}] = service
		}
	}
	return all
}

type serviceNEG struct {
	cluster string
	service key
	name    string
}

func (n *negs) generatedName(service key, port int32) string {
	return record.GeneratedNEG(n.Settings.NEG.ClusterID, service.Namespace, service.Name, port)
}

func (n *negs) isGeneratedElsewhere(service key, name string) bool {
	const prefix, longestID = len("k8s1-"), 8
	for end := prefix + 1; end <= min(prefix+longestID, len(name)); end++ {
		if cluster := name[prefix:end]; cluster != fmt.Sprintf("%.8s", n.Settings.NEG.ClusterID) && n.isGenerated(cluster, service, name) {
			return true
		}
	}
	return false
}

// isGenerated reports whether a name is that of some port of a cluster's Service, which need not exist.
func (n *negs) isGenerated(cluster string, service key, name string) bool {
	const room, hash = 54, len("-12345678")
	stem := fmt.Sprintf("k8s1-%.8s-%s-%s-", cluster, service.Namespace, service.Name)
	if !strings.HasPrefix(name, stem[:min(len(stem), room)]) || len(name) < min(len(stem), room)+hash {
		return false
	}
	if len(name) < room+hash {
		port, err := strconv.ParseInt(name[len(stem):len(name)-hash], 10, 32)
		return err == nil && record.GeneratedNEG(cluster, service.Namespace, service.Name, int32(port)) == name
	}
	// The port may have been cut off, and is then only in the hash.
	is, known := n.generated[serviceNEG{cluster, service, name}]
	for port := int32(1); !known && !is && port <= math.MaxUint16; port++ {
		is = record.GeneratedNEG(cluster, service.Namespace, service.Name, port) == name
	}
	n.generated[serviceNEG{cluster, service, name}] = is
	return is
}

// holdOf returns how surely a NEG is that Service's, and whether it exists.
func (n *negs) holdOf(s *corev1.Service, id negID) (hold tenure, exists bool) {
	neg, exists := n.Compute.NEG(id)
	if !exists {
		return foreign, false
	}
	if c := n.claimOn(neg); c.service == client.ObjectKeyFromObject(s) {
		return c.hold, true
	}
	return foreign, true
}

// taken reports whether in some zone a name may be another's.
func (n *negs) taken(s *corev1.Service, name string) bool {
	return slices.ContainsFunc(n.zones(), func(zone string) bool {
		hold, exists := n.holdOf(s, negID{Zone: zone, Name: name})
		return exists && hold != firm
	})
}
