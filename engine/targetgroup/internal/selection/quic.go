package selection

import (
	"encoding/base64"
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
)

const serverIDBytes = 8

// withServerIDs returns the targets whose pods have a QUIC server ID, and an error that names the rest.
func withServerIDs(wanted []membership.Wanted) (withID []membership.Wanted, err error) {
	var withoutID []string
	for _, w := range wanted {
		w.ServerID = serverID(w.Pod, w.Port)
		if w.ServerID != "" {
			withID = append(withID, w)
		} else {
			withoutID = append(withoutID, w.Pod.Name)
		}
	}
	if len(withoutID) > 0 {
		err = engine.Stalled("NoServerID", fmt.Errorf(
			"no QUIC server id on pod %s; name the container in the annotation %s, and set its %s to %d bytes in base64",
			Abridge(withoutID, ", "), v1beta1.QUICContainersAnnotation, v1beta1.QUICServerIDVariable, serverIDBytes))
	}
	return withID, err
}

// serverID returns the id of the QUIC container that declares the port or, if none does, of the only QUIC container.
func serverID(pod *corev1.Pod, port int32) string {
	enabled := strings.FieldsFunc(pod.Annotations[v1beta1.QUICContainersAnnotation], func(r rune) bool { return r == ',' || r == ' ' })
	var ids []string
	for c := range Containers(pod) {
		variable := ServerIDVariable(c)
		if len(variable) == 0 || !slices.Contains(enabled, c.Name) {
			continue
		}
		raw, err := base64.StdEncoding.DecodeString(variable[0].Value)
		if err != nil || len(raw) != serverIDBytes {
			continue
		}
		id := fmt.Sprintf("0x%x", raw)
		if slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == port }) {
			return id
		}
		ids = append(ids, id)
	}
	if len(ids) != 1 {
		return ""
	}
	return ids[0]
}

// ServerIDVariable returns the environment variable with a container's QUIC server ID, as a list of at most one. The last setting wins.
func ServerIDVariable(c *corev1.Container) []corev1.EnvVar {
	for _, variable := range slices.Backward(c.Env) {
		if variable.Name == v1beta1.QUICServerIDVariable {
			return []corev1.EnvVar{variable}
		}
	}
	return nil
}

// Containers yields the containers that run while a pod serves, sidecars included.
func Containers(pod *corev1.Pod) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for i := range pod.Spec.Containers {
			if !yield(&pod.Spec.Containers[i]) {
				return
			}
		}
		for i := range pod.Spec.InitContainers {
			if c := &pod.Spec.InitContainers[i]; c.RestartPolicy != nil && !yield(c) {
				return
			}
		}
	}
}
