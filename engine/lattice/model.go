package lattice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
)

// A model is what a source asks of the cloud. It holds no object of the cluster, so
// two models are equal if the same would be done for them.
type model struct {
	sourceKey
	// relevant is false for a source that is gone, is going, or is another controller's.
	relevant bool
	parents  []verdict
	// unresolved is the first backend that is left out.
	unresolved *cause
	// refusal is why the source cannot be served as it is written.
	refusal *cause

	// service is nil for an export, and for a route that no parent accepts.
	service *serviceModel
	groups  []groupModel
	// tags are the annotation's.
	tags tags
}

// A verdict is that on one parentRef. Its refusal is nil if it attaches.
type verdict struct {
	ref     gateway.ParentReference
	refusal *cause
	// network is the one that it puts the service into, or "".
	network string
}

type serviceModel struct {
	name, domain string
	// published is the ARN of the service that the route's annotation has named to its clients.
	published string
	// certificate is an ARN. If findCertificate is set, it is to be looked up by the domain.
	certificate     string
	findCertificate bool
	// networks are names or ids.
	networks  []string
	listeners []listenerModel
	rules     []ruleModel
	// imports has each of the route's once, even if no request would get to it.
	imports      []importModel
	takeoverFrom string
}

type listenerModel struct {
	port     int32
	protocol types.ListenerProtocol
}

// A builder makes one model.
type builder struct {
	facts
	opts        Options
	model       model
	unsupported []string
	imported    []importModel
}

// build decides what a source asks for, from the cluster alone.
func build(name sourceKey, f facts, opts Options) model {
	b := builder{facts: f, opts: opts, model: model{sourceKey: name, relevant: f.relevant()}}
	if !b.model.relevant {
		return b.model
	}
	b.unsupported = slices.Clone(f.unsupported)
	var err error
	if b.model.tags, err = parseTags(f.annotation(appnet.Tags)); err != nil {
		b.refuseAnnotation(appnet.Tags, "%v", err)
	}
	if f.kind == serviceExport {
		b.export()
	} else {
		b.route()
	}
	if len(b.unsupported) > 0 && b.model.refusal == nil {
		b.model.refusal = because(gateway.RouteReasonUnsupportedValue, "%s", strings.Join(b.unsupported, "; "))
	}
	return b.model
}

func (b *builder) refuseAnnotation(name, format string, args ...any) {
	b.unsupported = append(b.unsupported, "annotation "+name+": "+fmt.Sprintf(format, args...))
}

func (b *builder) route() {
	s := &serviceModel{
		name: cmp.Or(b.annotation(appnet.NameOverride), serviceName(b.key)), domain: b.domain(),
		published: b.annotation(appnet.ServiceARN), takeoverFrom: b.annotation(appnet.TakeoverFrom),
	}
	for _, a := range b.attachments {
		v := verdict{ref: a.ref, refusal: a.refusal}
		if a.refusal == nil {
			v.network = b.networkFor(a.gateway)
			b.join(s, v.network, a.listeners)
		}
		b.model.parents = append(b.model.parents, v)
	}
	s.rules = b.orderedRules()
	if len(s.listeners) == 0 {
		b.model.groups = nil
		return
	}
	if !validServiceName(s.name) {
		b.refuseAnnotation(appnet.NameOverride, "a service's name has 3 to 40 lower-case letters, digits and single inner hyphens, and does not begin with svc-; this is %q", s.name)
		s.name = serviceName(b.key)
	}
	s.findCertificate = s.findCertificate && s.certificate == "" && s.domain != ""
	s.imports, b.model.service = b.imported, s
}

// domain returns the first hostname or, as Gateway API has it, the first that a listener admits.
func (b *builder) domain() string {
	for _, h := range b.hostnames {
		admitted := slices.ContainsFunc(b.attachments, func(a attachment) bool {
			return slices.ContainsFunc(a.listeners, func(l gateway.Listener) bool { return admits(l, h) })
		})
		if admitted || !b.opts.FollowSpec {
			return string(h)
		}
	}
	return ""
}

// networkFor returns "" if the route stands alone.
func (b *builder) networkFor(parent *gateway.Gateway) string {
	standalone := cmp.Or(b.annotation(appnet.Standalone), parent.Annotations[appnet.Standalone])
	if strings.EqualFold(strings.TrimSpace(standalone), "true") {
		return ""
	}
	return b.opts.networkOf(parent)
}

// join adds what one parent brings: its network, its listeners, and their certificate.
func (b *builder) join(s *serviceModel, network string, listeners []gateway.Listener) {
	if network != "" && !slices.Contains(s.networks, network) {
		s.networks = append(s.networks, network)
	}
	for _, l := range listeners {
		wanted := listenerModel{l.Port, protocolOf(l)}
		if i := slices.IndexFunc(s.listeners, func(other listenerModel) bool { return other.port == l.Port }); i < 0 {
			s.listeners = append(s.listeners, wanted)
		} else if s.listeners[i] != wanted {
			b.unsupported = append(b.unsupported, fmt.Sprintf("spec.parentRefs: port %d cannot be both %s and %s", l.Port, s.listeners[i].protocol, wanted.protocol))
		}
		if tlsMode(l) == gateway.TLSModeTerminate {
			named := string(l.TLS.Options[appnet.CertificateOption])
			s.certificate, s.findCertificate = cmp.Or(s.certificate, named), true
			if named != "" && named != s.certificate {
				b.unsupported = append(b.unsupported, fmt.Sprintf("spec.parentRefs: a service has one certificate, but listener %s names a second; choose listeners with sectionName", l.Name))
			}
		}
	}
}

// sendsTo reports whether a Service's groups are sure to be put to use. Lattice checks no other targets.
func (m model) sendsTo(service key) bool {
	if m.service == nil {
		return slices.ContainsFunc(m.groups, func(g groupModel) bool { return g.backend.service == service })
	}
	return slices.ContainsFunc(m.service.rules, func(r ruleModel) bool {
		return slices.ContainsFunc(r.shares, func(s share) bool { return s.weight > 0 && s.imported == nil }) &&
			slices.ContainsFunc(r.shares, func(s share) bool { return s.group.service == service })
	})
}

func (o Options) networkOf(g *gateway.Gateway) string {
	if o.NetworkOverride {
		return o.DefaultNetwork
	}
	return g.Name
}
