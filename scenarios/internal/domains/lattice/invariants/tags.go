package invariants

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/fakes/lattice"
)

// managedBy returns the value of the ManagedBy tag on this cluster's resources.
func (d *domain) managedBy() string {
	return d.Settings().AccountID + "/" + d.Settings().ClusterName + "/" + d.Settings().VPCID
}

func (d *domain) manages(arn string) bool {
	return d.Lattice.Tags(arn)[appnet.ManagedByTag] == d.managedBy()
}

// sourceOf returns the route or export that a resource was made for, as "Kind namespace/name".
// It returns "" if the tags do not say that the resource is this cluster's.
func (d *domain) sourceOf(tags map[string]string) string {
	owner := tags[appnet.ManagedByTag]
	kind := tags[appnet.SourceTypeTag]
	name := client.ObjectKey{Namespace: tags[appnet.RouteNamespaceTag], Name: tags[appnet.RouteNameTag]}
	switch {
	case owner != d.managedBy() && (owner != "" || kind == "" || tags[appnet.ClusterNameTag] != d.Settings().ClusterName):
		return ""
	case kind == "ServiceExport":
		name = taggedService(tags)
	case kind == "":
		kind = strings.ToUpper(tags[appnet.RouteTypeTag]) + "Route"
	}
	if !slices.Contains([]string{"HTTPRoute", "GRPCRoute", "TLSRoute", "ServiceExport"}, kind) {
		return ""
	}
	return kind + " " + name.String()
}

// sourceAt is sourceOf for a resource's present tags.
func (d *domain) sourceAt(arn string) string { return d.sourceOf(d.Lattice.Tags(arn)) }

func taggedService(tags map[string]string) client.ObjectKey {
	return client.ObjectKey{Namespace: tags[appnet.ServiceNamespaceTag], Name: tags[appnet.ServiceNameTag]}
}

func annotatedTags(object client.Object) map[string]string {
	tags := map[string]string{}
	for pair := range strings.SplitSeq(object.GetAnnotations()[appnet.Tags], ",") {
		name, value, complete := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if complete && name != "" && !strings.HasPrefix(name, appnet.Prefix) && !strings.HasPrefix(strings.ToLower(name), "aws:") {
			tags[name] = strings.TrimSpace(value)
		}
	}
	return tags
}

// tagsRefusal returns "Invalid" if an object's annotation asks for tags that Lattice cannot have.
func tagsRefusal(object client.Object) string {
	for pair := range strings.SplitSeq(object.GetAnnotations()[appnet.Tags], ",") {
		name, value, complete := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if strings.TrimSpace(pair) != "" && (!complete || name == "" || len(name) > 128 || len(strings.TrimSpace(value)) > 256) {
			return "Invalid"
		}
	}
	if len(annotatedTags(object)) > 40 {
		return "Invalid"
	}
	return ""
}

func (d *domain) expectTags(object client.Object, arn string) string {
	has := d.Lattice.Tags(arn)
	wanted := annotatedTags(object)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if has[name] != wanted[name] {
			return fmt.Sprintf("%s lacks the tag %s=%s", path.Base(arn), name, wanted[name])
		}
	}
	return ""
}

func (v *review) checkTags(r *route, service lattice.Service) string {
	has := v.Lattice.Tags(*service.Arn)
	wanted := annotatedTags(r)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if has[name] != wanted[name] && len(wanted) <= 40 && len(name) <= 128 && len(wanted[name]) <= 256 {
			return fmt.Sprintf("its service lacks the tag %s=%s", name, wanted[name])
		}
	}
	return ""
}
