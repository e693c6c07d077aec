package invariants

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// desiredState is what one binding's group should hold.
type desiredState struct {
	targets map[elbv2.Key]desiredTarget
	// failOpen says that the targets are on nodes of unknown state, and wanted only because there are no others.
	failOpen bool
	// backendMissing says that the Service, its port or its Endpoints are missing: the group must be empty and readiness gates True.
	backendMissing bool
	// blockedBy is a problem beyond the controller that stops all work, and limitedBy a problem that leaves some targets out.
	// Each is a text that the binding's status must contain.
	blockedBy, limitedBy string
}

type desiredTarget struct {
	// pods is empty for a node.
	pods []*corev1.Pod
	// serverID is set for QUIC.
	serverID string
	// dependsOn lists the objects whose state makes the target wanted.
	dependsOn []client.Object
}

func (d *domain) desired(b *binding) desiredState {
	if b.Spec.TargetType == nil {
		return desiredState{blockedBy: "targetType"}
	}
	service := d.serviceOf(b)
	port, found := referredPort(b, service)
	switch {
	case !found:
		return desiredState{backendMissing: true}
	case *b.Spec.TargetType == v1beta1.TargetTypeInstance:
		return d.desiredNodes(b, service, port)
	default:
		return d.desiredPods(b, service, port)
	}
}

// referredPort returns the Service port that a binding's serviceRef names. The Service may be nil.
func referredPort(b *binding, service *corev1.Service) (_ corev1.ServicePort, found bool) {
	if service == nil {
		return corev1.ServicePort{}, false
	}
	ref := b.Spec.ServiceRef.Port
	for _, port := range service.Spec.Ports {
		if ref.StrVal != "" && port.Name == ref.StrVal || ref.StrVal == "" && port.Port == ref.IntVal {
			return port, true
		}
	}
	return corev1.ServicePort{}, false
}

// candidates holds targets by the status of their nodes' Ready condition.
type candidates map[corev1.ConditionStatus]map[elbv2.Key]desiredTarget

func (c candidates) add(status corev1.ConditionStatus, key elbv2.Key, pod *corev1.Pod, dependsOn ...client.Object) {
	if c[status] == nil {
		c[status] = map[elbv2.Key]desiredTarget{}
	}
	target := c[status][key]
	target.dependsOn = append(target.dependsOn, dependsOn...)
	if pod != nil {
		target.pods = append(target.pods, pod)
		target.dependsOn = append(target.dependsOn, pod)
	}
	c[status][key] = target
}

// choose returns the targets on Ready nodes or, if there are none and fail-open is on, the targets on nodes of unknown state.
func (d *domain) choose(c candidates) desiredState {
	if len(c[corev1.ConditionTrue]) == 0 && d.Settings().TargetGroup.FailOpen {
		return desiredState{targets: c[corev1.ConditionUnknown], failOpen: true}
	}
	return desiredState{targets: c[corev1.ConditionTrue]}
}

func nodeSelector(b *binding) (labels.Selector, error) {
	return metav1.LabelSelectorAsSelector(cmp.Or(b.Spec.NodeSelector, &metav1.LabelSelector{}))
}

func (d *domain) desiredNodes(b *binding, service *corev1.Service, port corev1.ServicePort) desiredState {
	if port.NodePort == 0 {
		return desiredState{blockedBy: "NodePort"}
	}
	selector, err := nodeSelector(b)
	if err != nil {
		return desiredState{blockedBy: "nodeSelector"}
	}
	found := candidates{}
	var withoutID string
	for _, node := range check.List[*corev1.Node](d.Server, "Node") {
		id := node.Spec.ProviderID
		switch {
		case !selector.Matches(labels.Set(node.Labels)) || excluded(node):
		case id != "" && !strings.HasSuffix(id, "/"):
			found.add(check.NodeReady(node), elbv2.Key{ID: path.Base(id), Port: port.NodePort}, nil, b, service, node)
		case check.NodeReady(node) == corev1.ConditionTrue:
			withoutID = cmp.Or(withoutID, node.Name)
		}
	}
	want := d.choose(found)
	want.limitedBy = withoutID
	return want
}

const computeTypeLabel = "eks.amazonaws.com/compute-type"

// excluded reports whether a label or a taint keeps a node out of load balancers.
func excluded(node *corev1.Node) bool {
	for key := range node.Labels {
		switch key {
		case "node-role.kubernetes.io/master", "node.kubernetes.io/exclude-from-external-load-balancers",
			"alpha.service-controller.kubernetes.io/exclude-balancer":
			return true
		}
	}
	return node.Labels[computeTypeLabel] == "fargate" || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == "ToBeDeletedByClusterAutoscaler" || t.Key == "karpenter.sh/disrupted" && t.Effect == corev1.TaintEffectNoSchedule
	})
}

// An endpoint is an entry of an EndpointSlice or of an Endpoints object.
type endpoint struct {
	target             elbv2.Key
	ref                *corev1.ObjectReference
	ready, terminating bool
}

func (d *domain) desiredPods(b *binding, service *corev1.Service, port corev1.ServicePort) desiredState {
	endpoints, exists := d.endpointsOf(service, port.Name)
	if !exists {
		return desiredState{backendMissing: true}
	}
	ipv6 := ptr.Deref(b.Spec.IPAddressType, "") == v1beta1.IPv6
	endpoints = slices.DeleteFunc(endpoints, func(e endpoint) bool {
		return e.ref == nil || e.ref.Kind != "Pod" || strings.Contains(e.target.ID, ":") != ipv6
	})
	want := d.choose(d.podCandidates(b, service, endpoints))

	family := corev1.IPv4Protocol
	if ipv6 {
		family = corev1.IPv6Protocol
	}
	if families := service.Spec.IPFamilies; len(endpoints) == 0 && len(families) > 0 && !slices.Contains(families, family) {
		want.limitedBy = string(family)
	}
	group, _ := d.ELBv2.Group(b.Spec.TargetGroupARN)
	if strings.Contains(string(ptr.Deref(b.Spec.TargetGroupProtocol, v1beta1.Protocol(group.Protocol))), "QUIC") {
		want.requireServerIDs()
	}
	return want
}

func (d *domain) podCandidates(b *binding, service *corev1.Service, endpoints []endpoint) candidates {
	found := candidates{}
	for _, e := range endpoints {
		pod := d.EndpointPod(b.Namespace, e.ref)
		if pod == nil {
			continue
		}
		dependsOn := []client.Object{b, service}
		node := kube.Stored[*corev1.Node](d.Server, client.ObjectKey{Name: pod.Spec.NodeName})
		if node != nil {
			dependsOn = append(dependsOn, node)
		}
		leaving := e.terminating || pod.DeletionTimestamp != nil
		switch {
		case e.ready && (!leaving || e.terminating || service.Spec.PublishNotReadyAddresses):
			found.add(corev1.ConditionTrue, e.target, pod, dependsOn...)
		case !leaving && node != nil && check.PodIs(pod, corev1.ContainersReady):
			found.add(check.NodeReady(node), e.target, pod, dependsOn...)
		}
	}
	return found
}

func (s *desiredState) requireServerIDs() {
	for key, target := range s.targets {
		target.serverID = serverID(target.pods[0])
		s.targets[key] = target
		if target.serverID == "" {
			delete(s.targets, key)
			s.limitedBy = "NoServerID"
		}
	}
}

// serverID returns a pod's QUIC server id in ELBv2's format (0x and 16 hex digits), or "".
func serverID(pod *corev1.Pod) string {
	named := strings.Split(strings.ReplaceAll(pod.Annotations[v1beta1.QUICContainersAnnotation], " ", ""), ",")
	for _, container := range pod.Spec.Containers {
		for _, variable := range container.Env {
			id, err := base64.StdEncoding.DecodeString(variable.Value)
			if slices.Contains(named, container.Name) && variable.Name == v1beta1.QUICServerIDVariable && err == nil && len(id) == 8 {
				return "0x" + hex.EncodeToString(id)
			}
		}
	}
	return ""
}

func (d *domain) endpointsOf(service *corev1.Service, portName string) (all []endpoint, exists bool) {
	if !d.Settings().TargetGroup.EndpointSlices {
		return legacyEndpoints(kube.Stored[*corev1.Endpoints](d.Server, client.ObjectKeyFromObject(service)), portName)
	}
	for _, slice := range d.EndpointSlices(service) {
		for _, port := range slice.Ports {
			if *port.Name != portName || port.Port == nil || slice.AddressType == "FQDN" {
				continue
			}
			for _, e := range slice.Endpoints {
				all = append(all, endpoint{
					target:      elbv2.Key{ID: check.EndpointAddress(e.Addresses[0]).String(), Port: *port.Port},
					ref:         e.TargetRef,
					ready:       ptr.Deref(e.Conditions.Ready, true),
					terminating: ptr.Deref(e.Conditions.Terminating, false),
				})
			}
		}
	}
	return all, true
}

func legacyEndpoints(object *corev1.Endpoints, portName string) (all []endpoint, exists bool) {
	if object == nil {
		return nil, false
	}
	for _, subset := range object.Subsets {
		for _, port := range subset.Ports {
			for i, a := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
				if port.Name == portName {
					target := elbv2.Key{ID: check.EndpointAddress(a.IP).String(), Port: port.Port}
					all = append(all, endpoint{target: target, ref: a.TargetRef, ready: i < len(subset.Addresses)})
				}
			}
		}
	}
	return all, true
}
