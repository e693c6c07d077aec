package targetgroup

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
)

const serverIDBytes = 8

func isQUIC(b *binding) bool {
	protocol := ptr.Deref(b.Spec.TargetGroupProtocol, "")
	return protocol == v1beta1.ProtocolQUIC || protocol == v1beta1.ProtocolTCPQUIC
}

// withServerIDs returns the members whose pods have a server id, and an error that names the rest.
func withServerIDs(wanted []membership.Wanted) (named []membership.Wanted, err error) {
	var nameless []string
	for _, w := range wanted {
		if w.ServerID = serverID(w.Pod, w.Port); w.ServerID != "" {
			named = append(named, w)
		} else {
			nameless = append(nameless, w.Pod.Name)
		}
	}
	if len(nameless) > 0 {
		err = engine.Stalled(reasonNoServerID, fmt.Errorf(
			"no QUIC server id on pod %s; name the container in the annotation %s, and set its %s to %d bytes in base64",
			abridge(nameless, ", "), v1beta1.QUICContainersAnnotation, v1beta1.QUICServerIDVariable, serverIDBytes))
	}
	return named, err
}

// serverID returns the id of the QUIC container that declares the port or, if none does, of the only one.
func serverID(pod *corev1.Pod, port int32) string {
	enabled := strings.FieldsFunc(pod.Annotations[v1beta1.QUICContainersAnnotation], func(r rune) bool { return r == ',' || r == ' ' })
	var ids []string
	for c := range containersOf(pod) {
		variable := serverIDVariable(c)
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

// serverIDVariable returns the part of a container's environment that gives its id. The last setting wins.
func serverIDVariable(c *corev1.Container) []corev1.EnvVar {
	for _, variable := range slices.Backward(c.Env) {
		if variable.Name == v1beta1.QUICServerIDVariable {
			return []corev1.EnvVar{variable}
		}
	}
	return nil
}
