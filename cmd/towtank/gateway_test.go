package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/engine/api/appnet"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
)

// This file puts Gateway API, and the objects that routes need, into a cluster.

type crd = apiextensionsv1.CustomResourceDefinition

var gatewayModule = sync.OnceValues(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output)

// gatewayCRDs returns some of the standard channel's, by their plurals.
func gatewayCRDs(plurals ...string) (all []*crd) {
	folder := filepath.Join(strings.TrimSpace(string(must(gatewayModule()))), "config/crd/standard")
	for _, plural := range plurals {
		definition := &crd{}
		Expect(yaml.Unmarshal(must(os.ReadFile(filepath.Join(folder, gateway.GroupName+"_"+plural+".yaml"))), definition)).To(Succeed())
		all = append(all, definition)
	}
	return all
}

// requiredCRDs are those without which the lattice controller does not start.
func requiredCRDs() []*crd { return gatewayCRDs("gatewayclasses", "gateways", "httproutes") }

// dnsCRD stands in for that of ExternalDNS, and stores anything.
func dnsCRD() *crd {
	meta := metav1.ObjectMeta{Name: "dnsendpoints." + externaldns.Group, Annotations: map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, a test's"}}
	return &crd{ObjectMeta: meta, Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: externaldns.Group, Scope: apiextensionsv1.NamespaceScoped,
		Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "DNSEndpoint", Plural: "dnsendpoints"},
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
			Name: externaldns.Version, Served: true, Storage: true,
			Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
		}},
	}}
}

func (c cluster) define(definitions ...*crd) {
	must(envtest.InstallCRDs(c.env.Config, envtest.CRDInstallOptions{CRDs: definitions, MaxTime: patience}))
}

// newGateway creates a class of ours, and the Gateway "mesh". The class has the namespace's name.
func (a *app) newGateway(listener gateway.Listener) (*gateway.GatewayClass, *gateway.Gateway) {
	class := &gateway.GatewayClass{ObjectMeta: named("", a.namespace), Spec: gateway.GatewayClassSpec{ControllerName: appnet.ControllerName}}
	g := &gateway.Gateway{ObjectMeta: named(a.namespace, "mesh"), Spec: gateway.GatewaySpec{
		GatewayClassName: gateway.ObjectName(class.Name), Listeners: []gateway.Listener{listener},
	}}
	a.create(class, g)
	return class, g
}

func httpListener() gateway.Listener {
	return gateway.Listener{Name: "http", Port: 80, Protocol: gateway.HTTPProtocolType}
}

func onMesh() gateway.CommonRouteSpec {
	return gateway.CommonRouteSpec{ParentRefs: []gateway.ParentReference{{Name: "mesh"}}}
}

func toWeb() gateway.BackendRef {
	return gateway.BackendRef{BackendObjectReference: gateway.BackendObjectReference{Name: "web", Port: new(gateway.PortNumber(80))}}
}

// newRoute creates the HTTPRoute "web", which sends every request to the app.
func (a *app) newRoute(hostnames ...gateway.Hostname) *gateway.HTTPRoute {
	route := &gateway.HTTPRoute{ObjectMeta: named(a.namespace, "web"), Spec: gateway.HTTPRouteSpec{
		CommonRouteSpec: onMesh(), Hostnames: hostnames, Rules: []gateway.HTTPRouteRule{{BackendRefs: []gateway.HTTPBackendRef{{BackendRef: toWeb()}}}},
	}}
	a.create(route)
	return route
}

// hold matches an object, or a part of a status, in which a condition is true.
func hold(field, condition string) OmegaMatcher {
	return HaveField(field, ContainElement(And(HaveField("Type", condition), HaveField("Status", metav1.ConditionTrue))))
}

// beServed matches a route whose service is deployed.
func beServed() OmegaMatcher {
	return And(HaveField("Annotations", HaveKey(appnet.AssignedDomain)),
		HaveField("Status.Parents", ConsistOf(And(hold("Conditions", "Accepted"), hold("Conditions", "ResolvedRefs")))))
}
