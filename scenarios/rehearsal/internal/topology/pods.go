package topology

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// This file works out what runs in a workload's pods, with what webhooks add to its template.

// TargetPort returns the port of the pods to which a target group sends requests.
func (f *TargetGroup) TargetPort() intstr.IntOrString {
	if port := f.Port.TargetPort; port.StrVal != "" || port.IntVal != 0 {
		return port
	}
	return intstr.FromInt32(f.Port.Port)
}

func (s *scanner) readPods(o *owner) error {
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
	for _, group := range w.TargetGroups {
		port := group.TargetPort()
		if port.Type == intstr.Int {
			numbers = append(numbers, port.IntVal)
			continue
		}
		numbers = append(numbers, w.portsNamed(port.StrVal)...)
	}
	return numbers
}

func (w *Workload) portsNamed(name string) (numbers []int32) {
	for _, c := range workload.Containers(&w.Template.Spec) {
		for _, p := range c.Ports {
			if p.Name == name {
				numbers = append(numbers, p.ContainerPort)
			}
		}
	}
	return numbers
}

// noteUnusedPorts finds a targetPort that no container declares or probes.
func (s *scanner) noteUnusedPorts(o *owner) {
	for _, group := range o.workload.TargetGroups {
		port := group.TargetPort()
		used := slices.ContainsFunc(o.workload.Containers, func(c *shutdown.Container) bool {
			// A gateway's listeners come from its control plane.
			isGateway := c.Role == shutdown.Mesh && len(o.workload.Containers) == 1 || c.WaitsForManager
			return Probes(c.Container, port) || c.Declares(port.IntVal) || isGateway
		})
		if port.Type == intstr.Int && !used {
			s.Note(group.Service.Node.Locate("spec.ports"), "Service/%s sends requests to port %d, which no container of %s declares or probes; "+
				"the verdicts take it that one listens there, and if none does, every request fails", group.Service.Object.Name, port.IntVal, o)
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
func (s *scanner) exportedPod(w *Workload) *corev1.PodSpec {
	self := manifests.Owner{Kind: string(w.Kind), Name: w.Object.GetName()}
	for _, o := range s.Objects {
		if o.Type.Kind != "Pod" || o.Namespace != w.Namespace.Name || !slices.Contains(ownerChain(o.Owner), self) {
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

func (s *scanner) istioFor(w *Workload) (mesh shutdown.Istio) {
	// A ProxyConfig with a selector overrides the namespace's ProxyConfig, which overrides the mesh's.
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
			case o.Namespace == w.Namespace.Name && labels.SelectorFromValidatedSet(texts(selector)).Matches(labels.Set(w.Template.Labels)):
				ofPods = append(ofPods, layer)
			}
		}
	}
	mesh.Defaults = slices.Concat(mesh.Defaults, ofMesh, ofNamespace, ofPods)
	return mesh
}

// istioRevision returns the revision of the control plane that injects a workload's pods, or "" for the default one.
func istioRevision(w *Workload) string {
	const label = "istio.io/rev"
	revision := cmp.Or(w.Namespace.Labels[label], w.Template.Labels[label])
	if w.Namespace.Labels["istio-injection"] != "" || revision == "default" {
		return ""
	}
	return revision
}

// injectorFor names the object with which the Cloud SQL operator may add a database proxy to a workload's pods, or
// returns "".
func (s *scanner) injectorFor(w *Workload) string {
	for _, o := range s.Objects {
		name := o.Node.TextAt("spec", "workloadSelector", "name")
		if o.Type.Kind == "AuthProxyWorkload" && o.Namespace == w.Namespace.Name && (name == "" || name == w.Object.GetName()) {
			return o.String()
		}
	}
	return ""
}
