package estate

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/intake"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// This file works out what runs in a workload's pods, with what webhooks add to its template.

// TargetPort returns the port of the pods to which a front sends requests.
func (f *Front) TargetPort() intstr.IntOrString {
	if port := f.Port.TargetPort; port.StrVal != "" || port.IntVal != 0 {
		return port
	}
	return intstr.FromInt32(f.Port.Port)
}

func (s *survey) readPods(o *owner) error {
	w := o.workload
	pod := shutdown.Pod{
		PodTemplateSpec: w.Template, Running: w.exportedPod, Istio: s.istioFor(w), InjectedBy: s.injectorFor(w), Ports: servedPorts(w),
		Namespace: shutdown.Namespace{Name: w.Namespace.Name, Labels: w.Namespace.Labels, Annotations: w.Namespace.Annotations, Known: w.Namespace.Node != nil},
	}
	var err error
	w.Containers, err = shutdown.Read(pod)
	if err != nil {
		return o.At("spec.template.metadata.annotations").Errorf("in the pods of %s, %v", o, err)
	}
	s.noteUnusedPorts(o)
	return nil
}

func servedPorts(w *Workload) (numbers []int32) {
	for _, front := range w.Fronts {
		port := front.TargetPort()
		if port.Type == intstr.Int {
			numbers = append(numbers, port.IntVal)
			continue
		}
		for _, c := range shutdown.Containers(&w.Template.Spec) {
			for _, p := range c.Ports {
				if p.Name == port.StrVal {
					numbers = append(numbers, p.ContainerPort)
				}
			}
		}
	}
	return numbers
}

// noteUnusedPorts finds a targetPort that no container declares or probes.
func (s *survey) noteUnusedPorts(o *owner) {
	for _, front := range o.workload.Fronts {
		port := front.TargetPort()
		used := slices.ContainsFunc(o.workload.Containers, func(c *shutdown.Container) bool {
			// A gateway's listeners come from its control plane.
			isGateway := c.Role == shutdown.Mesh && len(o.workload.Containers) == 1 || c.WaitsForManager
			return Probes(c.Container, port) || c.Declares(port.IntVal) || isGateway
		})
		if port.Type == intstr.Int && !used {
			s.Note(front.Service.Node.Locate("spec.ports"), "Service/%s sends requests to port %d, which no container of %s declares or probes; "+
				"the verdicts take it that one listens there, and if none does, every request fails", front.Service.Object.Name, port.IntVal, o)
		}
	}
}

// Probes reports whether any probe of a container asks at a port.
func Probes(c *corev1.Container, port intstr.IntOrString) bool {
	return slices.ContainsFunc([]*corev1.Probe{c.ReadinessProbe, c.LivenessProbe, c.StartupProbe}, func(p *corev1.Probe) bool {
		switch {
		case p == nil:
			return false
		case p.HTTPGet != nil:
			return p.HTTPGet.Port == port
		case p.TCPSocket != nil:
			return p.TCPSocket.Port == port
		default:
			return p.GRPC != nil && p.GRPC.Port == port.IntVal
		}
	})
}

// exportedPod returns the spec of the first pod in the input that a workload has made, or nil.
func (s *survey) exportedPod(w *Workload) *corev1.PodSpec {
	self := intake.Owner{Kind: string(w.Kind), Name: w.Object.GetName()}
	for _, o := range s.Objects {
		if o.Type.Kind != "Pod" || o.Namespace != w.Namespace.Name || !slices.Contains(makers(o.Owner), self) {
			continue
		}
		var pod corev1.Pod
		if json.Unmarshal(o.Node.JSON(), &pod) == nil {
			return &pod.Spec
		}
	}
	return nil
}

// istioRoot is the namespace whose settings hold for the whole mesh.
const istioRoot = "istio-system"

func (s *survey) istioFor(w *Workload) (mesh shutdown.Istio) {
	// A ProxyConfig of the mesh yields to the namespace's, and that to one with a selector.
	var ofMesh, ofNamespace, ofPods []shutdown.ProxyConfig
	revision := istioRevision(w)
	for _, o := range s.Objects {
		mesh.InUse = mesh.InUse || strings.HasSuffix(o.Type.Group, ".istio.io")
		var config struct {
			Default   shutdown.ProxyConfig `json:"defaultConfig"`
			Variables map[string]string    `json:"environmentVariables"`
		}
		// What cannot be read leaves Istio's defaults, which are the shortest that are likely.
		switch {
		case o.Type.Kind == "ConfigMap" && o.Name == strings.TrimSuffix("istio-"+revision, "-") && o.Node.Get("data", "mesh") != nil:
			_ = yaml.Unmarshal([]byte(o.Node.TextAt("data", "mesh")), &config)
			mesh.Defaults = append(mesh.Defaults, config.Default)
		case o.Type.Kind == "IstioOperator" && o.Node.Get("spec") != nil && o.Node.TextAt("spec", "revision") == revision:
			var spec struct {
				Mesh struct {
					Default shutdown.ProxyConfig `json:"defaultConfig"`
				} `json:"meshConfig"`
			}
			_ = yaml.Unmarshal(o.Node.Get("spec").JSON(), &spec)
			mesh.Defaults = append(mesh.Defaults, spec.Mesh.Default)
			mesh.InjectsByDefault = o.Node.TextAt("spec", "values", "sidecarInjectorWebhook", "enableNamespacesByDefault") == "true"
		case o.Type.Kind == "ProxyConfig" && o.Node.Get("spec") != nil && (o.Namespace == istioRoot || o.Namespace == w.Namespace.Name):
			_ = yaml.Unmarshal(o.Node.Get("spec").JSON(), &config)
			layer := shutdown.ProxyConfig{ProxyMetadata: config.Variables}
			switch selector := o.Node.Get("spec", "selector", "matchLabels"); {
			case selector == nil && o.Namespace == istioRoot:
				ofMesh = append(ofMesh, layer)
			case selector == nil:
				ofNamespace = append(ofNamespace, layer)
			case o.Namespace == w.Namespace.Name && w.hasLabels(selector):
				ofPods = append(ofPods, layer)
			}
		}
	}
	mesh.Defaults = slices.Concat(mesh.Defaults, ofMesh, ofNamespace, ofPods)
	return mesh
}

// istioRevision returns that of the control plane which injects a workload's pods, or "" for the default one.
func istioRevision(w *Workload) string {
	const label = "istio.io/rev"
	revision := cmp.Or(w.Namespace.Labels[label], w.Template.Labels[label])
	if w.Namespace.Labels["istio-injection"] != "" || revision == "default" {
		return ""
	}
	return revision
}

// hasLabels reports whether a workload's pods have all of a map, which may be nil.
func (w *Workload) hasLabels(n *document.Node) bool {
	return labels.SelectorFromValidatedSet(texts(n)).Matches(labels.Set(w.Template.Labels))
}

// injectorFor names the object of the Cloud SQL operator that may give a workload's pods a database proxy.
func (s *survey) injectorFor(w *Workload) string {
	for _, o := range s.Objects {
		name := o.Node.TextAt("spec", "workloadSelector", "name")
		if o.Type.Kind == "AuthProxyWorkload" && o.Namespace == w.Namespace.Name && (name == "" || name == w.Object.GetName()) {
			return o.String()
		}
	}
	return ""
}
