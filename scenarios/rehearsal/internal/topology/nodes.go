package topology

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

const (
	karpenterGroup = "karpenter.sh"
	capacityLabel  = karpenterGroup + "/capacity-type"
	nodePoolLabel  = karpenterGroup + "/nodepool"

	// How long a spot node's pods have after its notice.
	ec2SpotNotice = 2 * time.Minute
	gkeSpotNotice = 15 * time.Second
)

// Nodes is what the input shows of the nodes that a workload runs on.
type Nodes struct {
	// Karpenter says that Karpenter removes the nodes, as it also does in EKS Auto Mode.
	Karpenter bool
	// Deadline is nil if a node waits for its pods.
	Deadline *Deadline
}

// A Deadline is how long after the start of its drain a node is terminated, with any pods that are left.
type Deadline struct {
	After time.Duration
	// Cause completes a sentence that begins "its nodes", and At is where the input says so.
	Cause string
	At    document.Position
}

func (n *Nodes) limit(after time.Duration, cause string, at document.Position) {
	if n.Deadline == nil || after < n.Deadline.After {
		n.Deadline = &Deadline{after, cause, at}
	}
}

func (s *scanner) nodesOf(o *owner) (n Nodes) {
	const spot = "may be spot instances"
	pod := &o.workload.Template.Spec
	at := o.At("spec.template.spec")
	for _, preference := range nodePreferences(pod) {
		switch {
		case !isForSpot(preference) || requiresOnDemand(pod):
		case strings.HasPrefix(preference.Key, "cloud.google.com/"):
			n.limit(gkeSpotNotice, spot, at)
		default:
			n.limit(ec2SpotNotice, spot, at)
		}
	}
	n.Karpenter = len(wantedValues(pod, capacityLabel))+len(wantedValues(pod, nodePoolLabel)) > 0 ||
		slices.ContainsFunc(o.workload.TargetGroups, func(f *TargetGroup) bool { return f.Provider == AutoMode })

	for _, pool := range s.Objects {
		if pool.Type.Group != karpenterGroup || pool.Type.Kind != "NodePool" && pool.Type.Kind != "Provisioner" {
			continue
		}
		n.Karpenter = true
		if !mayRunOn(pod, nodePoolLabel, pool.Name) {
			continue
		}
		if allowsSpot(pool) && !requiresOnDemand(pod) {
			n.limit(ec2SpotNotice, spot, pool.First.Position)
		}
		grace, err := time.ParseDuration(pool.Node.TextAt("spec", "template", "spec", "terminationGracePeriod"))
		if err == nil && grace >= 0 {
			n.limit(grace, "have the terminationGracePeriod of "+pool.String(), pool.At("spec.template.spec.terminationGracePeriod"))
		}
	}
	return n
}

// allowsSpot reports whether a NodePool may launch spot instances, as it may if it does not restrict the capacity type.
func allowsSpot(pool *manifests.Object) bool {
	list := pool.Node.Get("spec", "template", "spec", "requirements")
	if pool.Type.Kind == "Provisioner" {
		list = pool.Node.Get("spec", "requirements")
	}
	var requirements []corev1.NodeSelectorRequirement
	if list != nil {
		_ = json.Unmarshal(list.JSON(), &requirements) // What cannot be read restricts nothing.
	}
	return allows(requirements, capacityLabel, "spot")
}

func allows(requirements []corev1.NodeSelectorRequirement, key, value string) bool {
	return !slices.ContainsFunc(requirements, func(r corev1.NodeSelectorRequirement) bool {
		listed := slices.Contains(r.Values, value)
		return r.Key == key && (r.Operator == corev1.NodeSelectorOpIn && !listed || r.Operator == corev1.NodeSelectorOpNotIn && listed)
	})
}

// mayRunOn reports whether a pod's selector and required affinity allow a node with a label.
func mayRunOn(pod *corev1.PodSpec, key, value string) bool {
	if wanted, selects := pod.NodeSelector[key]; selects && wanted != value {
		return false
	}
	terms := RequiredNodeTerms(pod)
	return len(terms) == 0 || slices.ContainsFunc(terms, func(t corev1.NodeSelectorTerm) bool { return allows(t.MatchExpressions, key, value) })
}

// RequiredNodeTerms returns the terms of a pod's required node affinity.
func RequiredNodeTerms(pod *corev1.PodSpec) []corev1.NodeSelectorTerm {
	if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil || pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

var (
	spotKey       = regexp.MustCompile(`(?i)(spot|preemptible)[^/]*$`)
	spotValue     = regexp.MustCompile(`(?i)(^|-|^ec2)spot$`)
	onDemandValue = regexp.MustCompile(`(?i)^on[-_]?demand$`)
)

// isForSpot reports whether a requirement asks for spot nodes. It also recognises the labels and taints that teams make up for
// their spot nodes.
func isForSpot(r corev1.NodeSelectorRequirement) bool {
	switch r.Operator {
	case corev1.NodeSelectorOpIn:
		return slices.ContainsFunc(r.Values, spotValue.MatchString) || spotKey.MatchString(r.Key) && !slices.Contains(r.Values, "false")
	case corev1.NodeSelectorOpNotIn:
		return slices.ContainsFunc(r.Values, onDemandValue.MatchString)
	default:
		return spotKey.MatchString(r.Key) && r.Operator == corev1.NodeSelectorOpExists
	}
}

func requiresOnDemand(pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(pod.NodeSelector)), onDemandValue.MatchString) ||
		!mayRunOn(pod, capacityLabel, "spot") || !mayRunOn(pod, autoModeGroup+"/capacityType", "SPOT")
}

// nodePreferences returns every node label or taint that a pod selects, prefers or tolerates.
func nodePreferences(pod *corev1.PodSpec) (all []corev1.NodeSelectorRequirement) {
	preference := func(key, value string) {
		all = append(all, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
	}
	for key, value := range pod.NodeSelector {
		preference(key, value)
	}
	for _, t := range pod.Tolerations {
		preference(t.Key, t.Value)
	}
	for _, term := range RequiredNodeTerms(pod) {
		all = append(all, term.MatchExpressions...)
	}
	if pod.Affinity != nil && pod.Affinity.NodeAffinity != nil {
		for _, preferred := range pod.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			all = append(all, preferred.Preference.MatchExpressions...)
		}
	}
	return all
}

// wantedValues returns the values of one node label among a pod's [nodePreferences].
func wantedValues(pod *corev1.PodSpec, key string) (values []string) {
	for _, r := range nodePreferences(pod) {
		if r.Key == key && r.Operator == corev1.NodeSelectorOpIn {
			values = append(values, r.Values...)
		}
	}
	return values
}
