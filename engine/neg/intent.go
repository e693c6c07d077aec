package neg

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/towtank/towtank/engine/api/hybridneg"
)

// An intent is what a Service asks for. The zero value, which is that of a Service that
// is gone, asks for nothing.
type intent struct {
	// service is only to be read.
	service *corev1.Service
	status  status
	// ports gives the name of each port's NEGs. They are wanted in the zones, unless the Service is being deleted.
	ports map[int32]string
	zones []string
	// frozen is set while the config cannot be read, so that nothing is known to be unwanted.
	frozen bool
	// flaws are what its owner must correct; notes are only logged.
	flaws, notes []string
}

// concerns reports whether a Service has, or may have had, to do with NEGs.
func concerns(service *corev1.Service) bool {
	_, configured := service.Annotations[hybridneg.ConfigAnnotation]
	_, reported := service.Annotations[hybridneg.StatusAnnotation]
	return configured || reported || controllerutil.ContainsFinalizer(service, hybridneg.Finalizer)
}

func (o Options) intentOf(service *corev1.Service) intent {
	if service == nil || !o.serves(service.Namespace) || !concerns(service) {
		return intent{}
	}
	in := intent{service: service, zones: o.Zones}
	var err error
	if in.status, err = parseStatus(service.Annotations); err != nil {
		in.flaws = append(in.flaws, err.Error())
	}
	for _, key := range slices.Sorted(maps.Keys(in.status.oddities())) {
		in.notes = append(in.notes, fmt.Sprintf("the status has the key %q, which is no port; it is kept", key))
	}
	c, err := parseConfig(service.Annotations)
	if err != nil {
		in.flaws, in.frozen, in.ports = append(in.flaws, err.Error()), true, in.status.ports()
	} else {
		in.nameAll(c, o)
	}
	if field, found := strayField(service.Annotations); found {
		in.flaws = append(in.flaws, fmt.Sprintf(`annotation %s has the unknown field %q and exposes no port; list the ports under "exposed_ports"`, hybridneg.ConfigAnnotation, field))
	}
	for _, port := range slices.Sorted(maps.Keys(in.ports)) {
		if in.servicePort(port) == nil {
			in.flaws = append(in.flaws, fmt.Sprintf("annotation %s exposes port %d, which is not in spec.ports, so NEG %s is empty; add the port there, or take it out of the annotation",
				hybridneg.ConfigAnnotation, port, in.ports[port]))
		}
	}
	return in
}

// nameAll names the configured ports. Those in the status go first, and keep the names that they have there.
func (in *intent) nameAll(c config, o Options) {
	in.ports = map[int32]string{}
	reported := in.status.ports()
	for _, incumbents := range []bool{true, false} {
		for _, port := range slices.Sorted(maps.Keys(c.Ports)) {
			old, incumbent := reported[port]
			if incumbent != incumbents {
				continue
			}
			name := c.Ports[port].Name
			if name == "" {
				name = o.generatedName(in.key(), port)
			}
			if incumbent && name != old {
				in.flaws = append(in.flaws, renameFlaw(port, old, name))
				name = old
			}
			in.name(port, name)
		}
	}
}

func renameFlaw(port int32, old, asked string) string {
	return fmt.Sprintf("annotation %s asks for NEG %s for port %d, which keeps NEG %s, as a name cannot be changed while its port is in the status; "+
		"give the port the name %[4]q again, or take the port out of the annotation and NEG %[4]s out of its backend services, and put the port back once the status drops it",
		hybridneg.ConfigAnnotation, asked, port, old)
}

func (in *intent) name(port int32, name string) {
	switch other, taken := in.portOf(name); {
	case !nameSyntax.MatchString(name):
		in.flaws = append(in.flaws, fmt.Sprintf("annotation %s gives port %d the name %q, which no NEG can have; use up to 63 lower-case letters, digits and inner hyphens, beginning with a letter",
			hybridneg.ConfigAnnotation, port, name))
	case taken:
		in.flaws = append(in.flaws, fmt.Sprintf("annotation %s gives port %d the name %q, which is that of port %d; give each port a name of its own",
			hybridneg.ConfigAnnotation, port, name, other))
	default:
		in.ports[port] = name
	}
}

func (in intent) key() types.NamespacedName { return client.ObjectKeyFromObject(in.service) }

func (in intent) deleting() bool { return in.service == nil || in.service.DeletionTimestamp != nil }

func (in intent) held() bool {
	return in.service != nil && controllerutil.ContainsFinalizer(in.service, hybridneg.Finalizer)
}

// portOf returns the lowest port that has a name.
func (in intent) portOf(name string) (port int32, found bool) {
	for p, n := range in.ports {
		if n == name && (!found || p < port) {
			port, found = p, true
		}
	}
	return port, found
}

// servicePort finds a port in the spec. Of several with one number it takes TCP's.
func (in intent) servicePort(number int32) (found *corev1.ServicePort) {
	for i, p := range in.service.Spec.Ports {
		if p.Port == number && (found == nil || p.Protocol == corev1.ProtocolTCP) {
			found = &in.service.Spec.Ports[i]
		}
	}
	return found
}

// wants reports whether a NEG is to exist, and hold the Service's endpoints.
func (in intent) wants(key negKey) bool {
	return in.asksFor(key.name) && slices.Contains(in.zones, key.zone)
}

// asksFor reports whether the Service wants NEGs of a name, in whichever zones.
func (in intent) asksFor(name string) bool {
	_, named := in.portOf(name)
	return named && !in.deleting()
}

// releases reports whether another Service may take over a NEG of this one.
func (in intent) releases(key negKey) bool { return !in.asksFor(key.name) && !in.spares(key) }

// spares reports whether a NEG of the Service is to stay, if only as it is.
func (in intent) spares(key negKey) bool {
	return in.wants(key) || !in.deleting() && (in.frozen || hasValue(in.status.oddities(), key.name))
}

// wanted lists the NEGs that it wants.
func (in intent) wanted() []negKey {
	if in.deleting() {
		return nil
	}
	return keysOf(slices.Compact(slices.Sorted(maps.Values(in.ports))), in.zones)
}

// mentions lists the names in either annotation, sorted.
func (in intent) mentions() []string {
	names := slices.AppendSeq(slices.Collect(maps.Values(in.ports)), maps.Values(in.status.Names))
	names = slices.DeleteFunc(names, func(name string) bool { return !nameSyntax.MatchString(name) })
	return sorted(names)
}

// keys lists the NEGs that the annotations lead to, wanted or not.
func (in intent) keys() []negKey {
	return keysOf(in.mentions(), sorted(slices.Concat(in.zones, in.status.Zones)))
}

// sorted returns the distinct names, in order.
func sorted(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
