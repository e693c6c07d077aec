package invariants

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
)

// This file holds what the checks of ServiceNetworks, VpcAssociationPolicies and AccessLogPolicies share.

// policyHistory is what has happened to those kinds so far.
type policyHistory struct {
	// claimed holds the ARNs of the networks and VPC associations that the controller has made, or has adopted for an object.
	claimed sets.Set[string]
	// defaultNetworks holds each value that the default-network setting has had. The controller never deletes such a network, nor takes the VPC out of it.
	defaultNetworks sets.Set[string]
	// subscribed maps each AccessLogPolicy to the last subscription that was made for it.
	subscribed map[string]string
	// vpcEditedAt is when anyone but the controller last changed a VpcAssociationPolicy.
	vpcEditedAt time.Duration
}

func (d *domain) recordPolicy(change kube.Change) {
	switch object := change.Object().(type) {
	case *v1alpha1.ServiceNetwork:
		d.claim(object.Status.ServiceNetworkARN)
	case *v1alpha1.VpcAssociationPolicy:
		d.claim(object.Annotations[appnet.AssociationARN])
		if !d.ByController() {
			d.policies.vpcEditedAt = d.Kernel.Elapsed()
		}
	}
}

func (d *domain) recordCreation(arn string) {
	prefix, _, _ := strings.Cut(path.Base(arn), "-")
	switch prefix {
	case "als":
		d.policies.subscribed[d.Lattice.Tags(arn)[appnet.AccessLogPolicyTag]] = arn
	case "sn", "snva":
		d.claim(arn)
	}
}

func (d *domain) claim(arn string) {
	if d.manages(arn) {
		d.policies.claimed.Insert(arn)
	}
}

func (d *domain) isDefaultNetwork(name, id *string) bool {
	return *name == d.Settings().Lattice.DefaultNetwork || *id == d.Settings().Lattice.DefaultNetwork
}

// mustDelete reports whether a network, or the VPC's association with it, must be deleted when no object asks for it.
func (d *domain) mustDelete(arn string, networkName, networkID *string) bool {
	return d.policies.claimed.Has(arn) && d.manages(arn) && !d.policies.defaultNetworks.HasAny(*networkName, *networkID)
}

func byAge[T client.Object](all []T) []T {
	return slices.SortedFunc(slices.Values(all), func(a, b T) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}

// targetRefusal returns the reason for which a policy's targetRef is to be refused, or "".
func (d *domain) targetRefusal(p v1alpha1.AttachedPolicy, kinds ...gateway.Kind) string {
	ref := p.Target()
	name := client.ObjectKey{Namespace: p.GetNamespace(), Name: string(ref.Name)}
	if ref.Group != gateway.GroupName || !slices.Contains(kinds, ref.Kind) || ref.Namespace != nil && string(*ref.Namespace) != name.Namespace {
		return "Invalid"
	}
	var found bool
	switch ref.Kind {
	case "Gateway":
		g := kube.Stored[*gateway.Gateway](d.Server, name)
		found = g != nil && d.isOurs(g)
	case "HTTPRoute":
		found = kube.Stored[*gateway.HTTPRoute](d.Server, name) != nil
	default:
		found = kube.Stored[*gateway.GRPCRoute](d.Server, name) != nil
	}
	if !found {
		return "TargetNotFound"
	}
	return ""
}

// networkNamedBy returns the name or the id of the network that a policy for a Gateway stands for.
func (d *domain) networkNamedBy(p v1alpha1.AttachedPolicy) string {
	if d.Settings().Lattice.NetworkOverride {
		return d.Settings().Lattice.DefaultNetwork
	}
	return string(p.Target().Name)
}

func (d *domain) targetNetwork(p v1alpha1.AttachedPolicy) (_ lattice.ServiceNetwork, exists bool) {
	return d.networkOf(&gateway.Gateway{ObjectMeta: metav1.ObjectMeta{Name: string(p.Target().Name)}})
}
