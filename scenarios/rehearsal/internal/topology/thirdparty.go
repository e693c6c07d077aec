package topology

import (
	"fmt"
	"slices"
	"strings"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

// routers are the kinds, by API group, with which third-party controllers route requests into a cluster.
var routers = map[string][]string{
	"networking.istio.io":      {"VirtualService"},
	"traefik.io":               {"IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "TraefikService"},
	"traefik.containo.us":      {"IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "TraefikService"},
	"projectcontour.io":        {"HTTPProxy"},
	"route.openshift.io":       {"Route"},
	"getambassador.io":         {"Mapping", "TCPMapping"},
	"k8s.nginx.org":            {"VirtualServer", "VirtualServerRoute", "TransportServer"},
	"configuration.konghq.com": {"TCPIngress", "UDPIngress"},
	"apisix.apache.org":        {"ApisixRoute"},
	"gateway.solo.io":          {"VirtualService", "RouteTable"},
	"multicluster.x-k8s.io":    {"ServiceExport"},
	"net.gke.io":               {"ServiceExport"},
}

// installers are the kinds, by API group, that install manifests which are kept elsewhere.
var installers = map[string][]string{
	"argoproj.io":                 {"Application", "ApplicationSet"},
	"helm.toolkit.fluxcd.io":      {"HelmRelease"},
	"kustomize.toolkit.fluxcd.io": {"Kustomization"},
}

// readThirdParty marks the backends of a third-party route as unmodelled. Its schema is not known, so any string in it
// that names a Service is taken to mean that Service.
func (s *scanner) readThirdParty(o *manifests.Object) {
	if slices.Contains(installers[o.Type.Group], o.Type.Kind) {
		s.Note(o.First.Position, "what %s installs is not rehearsed; render that, and add it to the input", o)
	}
	if !slices.Contains(routers[o.Type.Group], o.Type.Kind) || isMeshOnly(o) {
		return
	}
	found := false
	scope := o.Node.Get("spec")
	if o.Type.Kind == string(manifests.ServiceExport) {
		scope = o.Node.Get("metadata", "name")
	}
	for n := range scope.All() {
		if svc := s.serviceNamed(n.Text, o.Namespace); svc != nil {
			found = true
			s.skipService(svc, n.Position, fmt.Sprintf("it is behind %s of %s, whose controller is not modelled", o, o.Type.Group))
		}
	}
	if !found {
		s.skipObject(o, o.First.Position, "its controller is not modelled, and it names no Service of the input")
	}
}

// isMeshOnly reports whether an object is Istio's, and routes only the requests that pods make.
func isMeshOnly(o *manifests.Object) bool {
	return o.Type.Group == "networking.istio.io" && o.Node.Get("spec", "hosts") != nil &&
		!slices.ContainsFunc(o.Node.ItemsAt("spec", "gateways"), func(n *document.Node) bool { return n.Text != "mesh" })
}

// serviceNamed returns the Service for a name, or for an address such as http://web.shop.svc:80, or nil.
func (s *scanner) serviceNamed(address, namespace string) *service {
	if _, rest, has := strings.Cut(address, "://"); has {
		address = rest
	}
	host, _, _ := strings.Cut(address, ":")
	parts := strings.Split(host, ".")
	if len(parts) > 1 {
		namespace = parts[1]
	}
	return s.findService(namespace, parts[0])
}
