package topology

import (
	"fmt"
	"regexp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/internal/document"
)

// A Constraint is something that keeps a workload from safely running one more pod, such as a ReadWriteOnce volume.
type Constraint struct {
	// Reason is a clause, such as "its pods use the host port 80".
	Reason string
	At     document.Position
	// ForbidsReplica says that the workload must not get a second replica, and ForbidsSurge that a new pod must not start beside an old one.
	ForbidsReplica, ForbidsSurge bool
	// OneNode says that all its pods must be on one node, and OnePod that only one can run at all.
	OneNode, OnePod bool
}

// UsesHostPorts reports whether two of a workload's pods cannot share a node because they use its ports.
func (w *Workload) UsesHostPorts() bool {
	return w.Template.Spec.HostNetwork || slices.ContainsFunc(workload.Containers(&w.Template.Spec), func(c *corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 })
	})
}

func (s *scanner) constraintsOf(o *owner) (all []Constraint) {
	w := o.workload
	for i, volume := range w.Template.Spec.Volumes {
		if found := s.volumeConstraint(w, volume); found.Reason != "" {
			found.At = o.At(fmt.Sprintf("spec.template.spec.volumes[%d]", i))
			found.ForbidsReplica = true
			found.ForbidsSurge = true
			all = append(all, found)
		}
	}
	if set, is := w.Object.(*appsv1.StatefulSet); is && len(set.Spec.VolumeClaimTemplates) > 0 {
		all = append(all, Constraint{
			Reason: "a second pod would get an empty volume of its own, and answer from other data", At: o.At("spec.volumeClaimTemplates"), ForbidsReplica: true,
		})
	}
	if a := w.Autoscaler; a != nil && a.Max == 1 {
		all = append(all, Constraint{Reason: a.Kind + " " + a.Name + " allows only one", At: a.Node.Position, ForbidsReplica: true})
	}
	if w.UsesHostPorts() {
		all = append(all, Constraint{
			Reason: "its pods use ports of their node, so one more needs a node that may not exist", At: o.At("spec.template.spec.containers"), ForbidsReplica: true, ForbidsSurge: true,
		})
	}
	if w.avoidsOwnPods() {
		all = append(all, Constraint{
			Reason: "its pods must keep away from each other, so one more needs a node that may not exist", At: o.At("spec.template.spec.affinity.podAntiAffinity"), ForbidsSurge: true,
		})
	}
	if d, is := w.Object.(*appsv1.Deployment); is && w.Replicas == 1 && d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		all = append(all, Constraint{
			Reason: "one replica and the strategy Recreate say that two pods must not run at once; if they may, change both", At: o.At("spec.strategy"), ForbidsReplica: true, ForbidsSurge: true,
		})
	}
	return all
}

// volumeConstraint returns a constraint with no Reason for a volume that pods can share.
func (s *scanner) volumeConstraint(w *Workload, v corev1.Volume) Constraint {
	switch {
	case v.PersistentVolumeClaim != nil:
		return s.claimConstraint(w, v.PersistentVolumeClaim.ClaimName)
	case isBlockDevice(v):
		return Constraint{Reason: "the disk of volume " + v.Name + " attaches to only one node", OneNode: true}
	case v.HostPath != nil && !socketFolder.MatchString(v.HostPath.Path) && w.writesTo(v.Name):
		return Constraint{Reason: "its pods write to their node's folder, in volume " + v.Name}
	default:
		return Constraint{}
	}
}

// socketFolder matches where a node's agents have their sockets, which pods can share.
var socketFolder = regexp.MustCompile(`^(/var)?/run/|\.sock(et)?$`)

// isBlockDevice reports whether a volume is a disk that is written to.
func isBlockDevice(v corev1.Volume) bool {
	switch {
	case v.GCEPersistentDisk != nil:
		return !v.GCEPersistentDisk.ReadOnly
	case v.ISCSI != nil:
		return !v.ISCSI.ReadOnly
	case v.FC != nil:
		return !v.FC.ReadOnly
	case v.RBD != nil:
		return !v.RBD.ReadOnly
	default:
		return v.AWSElasticBlockStore != nil || v.AzureDisk != nil || v.Cinder != nil || v.VsphereVolume != nil || v.PortworxVolume != nil
	}
}

func (s *scanner) claimConstraint(w *Workload, name string) Constraint {
	for _, o := range s.Objects {
		modes := o.Node.Get("spec", "accessModes")
		if o.Type.Kind != "PersistentVolumeClaim" || o.Namespace != w.Namespace.Name || o.Name != name || modes == nil {
			continue
		}
		has := func(mode corev1.PersistentVolumeAccessMode) bool {
			return slices.ContainsFunc(modes.Items, func(n *document.Node) bool { return n.Text == string(mode) })
		}
		switch {
		case has(corev1.ReadWriteMany), has(corev1.ReadOnlyMany) && !w.writesToClaim(name):
			return Constraint{}
		case has(corev1.ReadWriteOncePod):
			return Constraint{Reason: "claim " + name + " is ReadWriteOncePod", OneNode: true, OnePod: true}
		default:
			return Constraint{Reason: "claim " + name + " is ReadWriteOnce, so pods on two nodes cannot share it", OneNode: true}
		}
	}
	if w.Replicas > 1 { // Its pods share it already.
		return Constraint{}
	}
	return Constraint{Reason: "claim " + name + " is not in the input, and may be ReadWriteOnce"}
}

func (w *Workload) writesToClaim(name string) bool {
	return slices.ContainsFunc(w.Template.Spec.Volumes, func(v corev1.Volume) bool {
		source := v.PersistentVolumeClaim
		return source != nil && source.ClaimName == name && !source.ReadOnly && w.writesTo(v.Name)
	})
}

func (w *Workload) writesTo(volume string) bool {
	return slices.ContainsFunc(workload.Containers(&w.Template.Spec), func(c *corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume && !m.ReadOnly })
	})
}

// avoidsOwnPods reports whether a required anti-affinity holds between a workload's old pods and its new ones.
func (w *Workload) avoidsOwnPods() bool {
	affinity := w.Template.Spec.Affinity
	if affinity == nil || affinity.PodAntiAffinity == nil {
		return false
	}
	return slices.ContainsFunc(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		return err == nil && selector.Matches(labels.Set(w.Template.Labels)) && !slices.Contains(term.MatchLabelKeys, appsv1.DefaultDeploymentUniqueLabelKey)
	})
}
