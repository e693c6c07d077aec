package model

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
)

// Lattice allows 50 tags. A target group has up to 9 of the controller's own, and [appnet.AnnotatedTag].
const maxUserTags, maxTagKey, maxTagValue = 40, 128, 256

// Tags are the tags of a Lattice resource.
type Tags map[string]string

// UserTags returns the tags that an object's annotation asks for, without the keys that are reserved.
// It returns the valid ones even with an error.
func UserTags(object client.Object) (parsed Tags, err error) {
	parsed = Tags{}
	for pair := range strings.SplitSeq(object.GetAnnotations()[appnet.Tags], ",") {
		name, value, complete := strings.Cut(pair, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch {
		case strings.TrimSpace(pair) == "", strings.HasPrefix(name, appnet.Prefix), strings.HasPrefix(strings.ToLower(name), "aws:"):
		case !complete || name == "" || len(name) > maxTagKey || len(value) > maxTagValue:
			err = fmt.Errorf("write KEY=VALUE, with up to %d and %d characters; this is %.40q", maxTagKey, maxTagValue, pair)
		case len(parsed) == maxUserTags:
			err = fmt.Errorf("there is room for %d tags beside the controller's own", maxUserTags)
		default:
			parsed[name] = value
		}
	}
	return parsed, err
}

func keyHash(name string) string { return fmt.Sprintf("%05x", crc32.ChecksumIEEE([]byte(name))>>12) }

// ManagedBy returns this controller's value of [appnet.ManagedByTag].
func (o Options) ManagedBy() string { return o.AccountID + "/" + o.ClusterName + "/" + o.VPCID }

// Manages reports whether a resource with these tags is this controller's.
func (o Options) Manages(t Tags) bool { return t[appnet.ManagedByTag] == o.ManagedBy() }

// OwnsService reports whether a service with these tags is this controller's, and was made for the route.
func (o Options) OwnsService(route Ref, t Tags) bool { return o.Manages(t) && t.Route() == route }

// ResourceTags returns the ownership tag, the user's tags, and a tag that records which
// are the user's. Without that record they could not be told from third parties' tags.
func (o Options) ResourceTags(user Tags) Tags {
	tags := Tags{appnet.ManagedByTag: o.ManagedBy()}
	var hashes []string
	for _, name := range slices.Sorted(maps.Keys(user)) {
		tags[name] = user[name]
		hashes = append(hashes, keyHash(name))
	}
	if len(hashes) > 0 {
		tags[appnet.AnnotatedTag] = strings.Join(hashes, " ")
	}
	return tags
}

// ServiceTags returns the tags of a route's service.
func (o Options) ServiceTags(route Desired) Tags {
	tags := o.ResourceTags(route.UserTags)
	tags[appnet.RouteNameTag] = route.Name
	tags[appnet.RouteNamespaceTag] = route.Namespace
	tags[appnet.RouteTypeTag] = strings.ToLower(strings.TrimSuffix(string(route.Kind), "Route"))
	return tags
}

// GroupTags returns the tags of a target group.
func (o Options) GroupTags(owner Desired, g Group) Tags {
	tags := o.ResourceTags(owner.UserTags)
	maps.Copy(tags, Tags{
		appnet.ClusterNameTag: o.ClusterName, appnet.SourceTypeTag: string(owner.Kind), appnet.ProtocolVersionTag: string(g.Version),
		appnet.ServiceNameTag: g.Service.Name, appnet.ServiceNamespaceTag: g.Service.Namespace,
	})
	if !g.Backend.PortsUnknown {
		var ports []string
		for _, p := range g.Backend.Ports {
			ports = append(ports, strconv.Itoa(int(p)))
		}
		tags[appnet.BackendTag] = g.Backend.Service.Name + ":" + strings.Join(ports, "+")
	}
	if owner.Kind != ExportKind {
		tags[appnet.RouteNameTag] = owner.Name
		tags[appnet.RouteNamespaceTag] = owner.Namespace
	}
	return tags
}

// Diff returns what turns these tags into the desired ones. It leaves third parties' tags alone.
func (t Tags) Diff(desired Tags) (set Tags, remove []string) {
	set = Tags{}
	for name, value := range desired {
		if t[name] != value || !t.Has(name) {
			set[name] = value
		}
	}
	userKeys := strings.Fields(t[appnet.AnnotatedTag])
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fromUser := !strings.HasPrefix(name, appnet.Prefix) && slices.Contains(userKeys, keyHash(name))
		if !desired.Has(name) && (fromUser || name == appnet.AnnotatedTag || name == appnet.UnusedSinceTag) {
			remove = append(remove, name)
		}
	}
	return set, remove
}

// Has reports whether there is a tag with that key.
func (t Tags) Has(name string) bool {
	_, has := t[name]
	return has
}

// Route returns the route that a service's tags name.
func (t Tags) Route() Ref {
	return NewRef(gateway.Kind(strings.ToUpper(t[appnet.RouteTypeTag])+"Route"), t[appnet.RouteNamespaceTag], t[appnet.RouteNameTag])
}

// Service returns the Kubernetes Service that a target group's tags name.
func (t Tags) Service() client.ObjectKey {
	return client.ObjectKey{Namespace: t[appnet.ServiceNamespaceTag], Name: t[appnet.ServiceNameTag]}
}

// Owner returns the route or the ServiceExport that a target group's tags name.
func (t Tags) Owner() Ref {
	kind := gateway.Kind(t[appnet.SourceTypeTag])
	if kind == ExportKind {
		return Ref{kind, t.Service()}
	}
	return NewRef(kind, t[appnet.RouteNamespaceTag], t[appnet.RouteNameTag])
}

// Backend returns the backend that a target group's tags name. The tags of the AWS Gateway API Controller leave out the ports.
func (t Tags) Backend() Backend {
	name, text, tagged := strings.Cut(t[appnet.BackendTag], ":")
	ports, valid := parsePorts(text, "+")
	if !tagged || !valid {
		return Backend{Service: t.Service(), PortsUnknown: true}
	}
	return Backend{Service: client.ObjectKey{Namespace: t.Service().Namespace, Name: name}, Ports: ports}
}
