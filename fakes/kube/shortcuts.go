package kube

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	discoveryclient "k8s.io/client-go/kubernetes/typed/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// This file takes a clientset's commonest writes straight to the server. They are
// the same requests, less the two copies that client-go's fake makes of each.

// A shortcut sends writes straight to one namespace of a server.
type shortcut struct {
	server    *Server
	namespace string
}

func writeVia[T client.Object](s shortcut, verb func(request, runtime.Object) (client.Object, error), object T, subresource string, dryRun []string) (T, error) {
	t, err := s.server.tableOf(object)
	if err != nil {
		return object, err
	}
	key := types.NamespacedName{Namespace: s.namespace, Name: object.GetName()}
	stored, err := verb(request{server: s.server, table: t, key: key, subresource: subresource, dryRun: len(dryRun) > 0}, object)
	if err != nil {
		return t.newObject().(T), err
	}
	return clone(stored).(T), nil
}

type quickClientset struct {
	kubernetes.Interface
	server *Server
}

func (c quickClientset) CoreV1() coreclient.CoreV1Interface {
	return quickCore{c.Interface.CoreV1(), c.server}
}

func (c quickClientset) AppsV1() appsclient.AppsV1Interface {
	return quickApps{c.Interface.AppsV1(), c.server}
}

func (c quickClientset) DiscoveryV1() discoveryclient.DiscoveryV1Interface {
	return quickDiscovery{c.Interface.DiscoveryV1(), c.server}
}

type quickCore struct {
	coreclient.CoreV1Interface
	server *Server
}

func (c quickCore) Pods(namespace string) coreclient.PodInterface {
	return quickPods{c.CoreV1Interface.Pods(namespace), shortcut{c.server, namespace}}
}

func (c quickCore) Endpoints(namespace string) coreclient.EndpointsInterface {
	return quickEndpoints{c.CoreV1Interface.Endpoints(namespace), shortcut{c.server, namespace}}
}

type quickPods struct {
	coreclient.PodInterface
	shortcut
}

func (c quickPods) Create(_ context.Context, pod *corev1.Pod, opts metav1.CreateOptions) (*corev1.Pod, error) {
	return writeVia(c.shortcut, request.create, pod, "", opts.DryRun)
}

func (c quickPods) UpdateStatus(_ context.Context, pod *corev1.Pod, opts metav1.UpdateOptions) (*corev1.Pod, error) {
	return writeVia(c.shortcut, request.update, pod, "status", opts.DryRun)
}

type quickEndpoints struct {
	coreclient.EndpointsInterface
	shortcut
}

func (c quickEndpoints) Update(_ context.Context, e *corev1.Endpoints, opts metav1.UpdateOptions) (*corev1.Endpoints, error) {
	return writeVia(c.shortcut, request.update, e, "", opts.DryRun)
}

type quickApps struct {
	appsclient.AppsV1Interface
	server *Server
}

func (c quickApps) Deployments(namespace string) appsclient.DeploymentInterface {
	return quickDeployments{c.AppsV1Interface.Deployments(namespace), shortcut{c.server, namespace}}
}

func (c quickApps) ReplicaSets(namespace string) appsclient.ReplicaSetInterface {
	return quickReplicaSets{c.AppsV1Interface.ReplicaSets(namespace), shortcut{c.server, namespace}}
}

type quickDeployments struct {
	appsclient.DeploymentInterface
	shortcut
}

func (c quickDeployments) UpdateStatus(_ context.Context, d *appsv1.Deployment, opts metav1.UpdateOptions) (*appsv1.Deployment, error) {
	return writeVia(c.shortcut, request.update, d, "status", opts.DryRun)
}

type quickReplicaSets struct {
	appsclient.ReplicaSetInterface
	shortcut
}

func (c quickReplicaSets) UpdateStatus(_ context.Context, rs *appsv1.ReplicaSet, opts metav1.UpdateOptions) (*appsv1.ReplicaSet, error) {
	return writeVia(c.shortcut, request.update, rs, "status", opts.DryRun)
}

type quickDiscovery struct {
	discoveryclient.DiscoveryV1Interface
	server *Server
}

func (c quickDiscovery) EndpointSlices(namespace string) discoveryclient.EndpointSliceInterface {
	return quickSlices{c.DiscoveryV1Interface.EndpointSlices(namespace), shortcut{c.server, namespace}}
}

type quickSlices struct {
	discoveryclient.EndpointSliceInterface
	shortcut
}

func (c quickSlices) Update(_ context.Context, s *discoveryv1.EndpointSlice, opts metav1.UpdateOptions) (*discoveryv1.EndpointSlice, error) {
	return writeVia(c.shortcut, request.update, s, "", opts.DryRun)
}
