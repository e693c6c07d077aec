package eni

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/internal/consistency"
)

// osOf reads a Node's labels, or a pod's node selector.
func osOf(labels map[string]string) corev1.OSName {
	return corev1.OSName(cmp.Or(labels[corev1.LabelOSStable], labels["beta.kubernetes.io/os"]))
}

func instanceOf(node *corev1.Node) string {
	return node.Spec.ProviderID[strings.LastIndex(node.Spec.ProviderID, "/")+1:]
}

func ignored(node *corev1.Node) bool { return node.Labels[vpc.ComputeTypeLabel] == "auto" }

// present is false for a Node that only waits for its CNINode to go.
func present(node *corev1.Node) bool {
	return node.DeletionTimestamp == nil || !slices.Contains(node.Finalizers, metav1.FinalizerDeleteDependents)
}

func isManaged(node *corev1.Node, spec v1alpha1.CNINodeSpec, windowsIPAM bool) bool {
	os := osOf(node.Labels)
	if os == "" || instanceOf(node) == "" {
		return false
	} else if os == corev1.Windows {
		return windowsIPAM
	}
	_, labelled := node.Labels[vpc.TrunkLabel]
	_, listed := spec.Feature(v1alpha1.SecurityGroupsForPods)
	return labelled || listed
}

// serve looks after a Node that exists, and has its CNINode.
func (p *pass) serve(ctx context.Context) {
	windows := osOf(p.node.Labels) == corev1.Windows
	managed := isManaged(p.node, p.spec, p.config.windowsIPAM)
	if owner := ownerAmong(p.node, p.twins); owner != p.node {
		why := fmt.Sprintf("instance %s is also Node %s, which is served in its place; delete the stale one", instanceOf(p.node), owner.Name)
		if managed {
			p.warn(p.node, reasonTwin, "The node's "+why)
		}
		p.hold(vpc.PodENI, why)
		p.hold(vpc.WindowsAddress, why)
		p.abandon()
		p.managed = false
		return
	}
	p.enrol(managed, windows)
	if !p.managed {
		p.hold(vpc.PodENI, "its node has no trunk; turn on ENABLE_POD_ENI in the node's CNI, or move the pod")
		p.hold(vpc.WindowsAddress, "its node's addresses are not managed; set enable-windows-ipam in the ConfigMap kube-system/"+vpc.ConfigMap)
	}
	if p.estate == nil {
		return
	}
	p.note(p.roster)
	for _, pod := range p.roster.garbled {
		p.warn(pod, reasonGarbled, fmt.Sprintf("The pod's annotation %s cannot be read, so what it may be using is kept; delete the pod", p.resource()))
	}
	_, advertised := p.node.Status.Capacity[p.resource()]
	if p.look(ctx, p.roster.anyWaits() || !advertised); p.sighting == nil || p.sighting.ended() {
		return
	}
	p.audit(ctx)
	if windows {
		p.servePool(ctx)
		return
	}
	if p.managed {
		p.serveBranches(ctx)
	}
	p.release(ctx)
}

// enrol follows a node into and out of management. A Linux node that has had a
// trunk is still looked after, as its pods keep their branches until they end.
// A Windows node may be another controller's now.
func (p *pass) enrol(managed, windows bool) {
	_, hadTrunk := p.node.Status.Capacity[vpc.PodENI]
	if p.estate != nil && (p.windows != windows || windows && !managed || p.retiring) {
		p.abandon()
	}
	if p.estate == nil && (managed || hadTrunk && !windows && instanceOf(p.node) != "") {
		p.estate = newEstate(instanceOf(p.node), windows, p.started.Add(consistency.RequestLanding))
	}
	switch {
	case managed && !p.managed:
		p.tell(p.node, reasonVersion, "The node is managed by towtank "+p.opts.Version)
		p.readBy(p.now())
	case managed && !windows && p.coolDown != p.config.coolDown:
		p.tell(p.node, reasonCoolDown, fmt.Sprintf("The branch interfaces of ended pods are now kept for %s", p.config.coolDown))
	}
	p.managed, p.coolDown = managed, p.config.coolDown
}

// hold tells the pods that wait for a resource why they will go on waiting.
func (p *pass) hold(resource corev1.ResourceName, why string) {
	for _, pod := range p.roster.waiting[resource] {
		p.warn(pod, failureOf(resource), fmt.Sprintf("The pod cannot get %s on %s: %s", resource, p.name, why))
	}
}

func failureOf(resource corev1.ResourceName) string {
	if resource == vpc.PodENI {
		return reasonBranchFailed
	}
	return reasonAddressFailed
}

// advertise reports whether the Node has this capacity of its resource.
func (p *pass) advertise(ctx context.Context, capacity int) bool {
	said := advertisement{p.node.ResourceVersion, capacity}
	if current, has := p.node.Status.Capacity[p.resource()]; has && current.Value() == int64(capacity) || p.advertised == said {
		return true
	}
	return p.try(chore{reason: reasonUpdateFailed}, p.node, func() error {
		patch := nodePatch{}
		patch.Status.Capacity = map[corev1.ResourceName]string{p.resource(): strconv.Itoa(capacity)}
		target, raw := patch.to(p.node)
		if err := p.env.Client.Status().Patch(ctx, target, raw); err != nil {
			return fmt.Errorf("advertising %d of %s: %w", capacity, p.resource(), err)
		}
		p.advertised = said
		return nil
	})
}

// An advertisement is a capacity that was written over a version of the Node.
type advertisement struct {
	version  string
	capacity int
}

// A nodePatch is a merge patch for one Node, and no later one of its name.
type nodePatch struct {
	Metadata struct {
		UID         types.UID          `json:"uid"`
		Annotations map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Status struct {
		Capacity map[corev1.ResourceName]string `json:"capacity"`
	} `json:"status,omitzero"`
}

func (patch nodePatch) to(node *corev1.Node) (*corev1.Node, client.Patch) {
	patch.Metadata.UID = node.UID
	data, _ := json.Marshal(patch) // It is all strings.
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}, client.RawPatch(types.MergePatchType, data)
}
