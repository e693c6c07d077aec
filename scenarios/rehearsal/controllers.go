package rehearsal

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

// A [Drill] (a simulated rollout, drain or the like) always runs towtank's controllers. This file configures them to behave
// like the controllers that the user runs.

// A controllerModel is how the controller that registers a route's targets differs from other controllers.
type controllerModel struct {
	name string

	// poll is the time between its reads of a pending target's health. It is 0 for towtank, which keeps its default.
	poll time.Duration
	// gateLabel is the label by which a namespace has the controller inject readiness gates, and gatePrefix begins their names.
	gateLabel, gatePrefix string
	// opensGate says that it opens a gate that a pod template names, and alwaysInjects that it injects a gate without a label.
	opensGate, alwaysInjects bool
}

func (t testedWorkload) controllerOf(r route) controllerModel {
	switch r.Provider {
	case topology.AutoMode:
		return controllerModel{name: "EKS Auto Mode", poll: 15 * time.Second, gateLabel: topology.AutoModeGateLabel, gatePrefix: topology.AutoModeGatePrefix, opensGate: true}
	case topology.GKE:
		return controllerModel{name: "GKE", poll: time.Second, gatePrefix: string(hybridneg.Gate), opensGate: true, alwaysInjects: true}
	}
	m := cloudOf(r).upstream
	if t.known.Controller == Towtank {
		m.name = "towtank"
		m.poll = 0
		m.opensGate = true
	}
	return m
}

// settings returns the scenario's flags. They hold for all routes, so towtank's protections are on only if it serves
// every route.
func (tc testCase) settings() []document.Entry {
	names := sets.New[string]()
	var polls []time.Duration
	for _, r := range tc.routes {
		names.Insert(cloudOf(r).controllerName())
		polls = append(polls, tc.controllerOf(r).poll)
	}
	var all []document.Entry
	set := func(name, value string) { all = append(all, document.Entry{Key: name, Value: editable.Text(value)}) }
	set("controllers", strings.Join(sets.List(names), ","))
	if onlyTowtank := slices.Max(polls) == 0; onlyTowtank {
		return all
	}
	// Other controllers remove the last healthy target without waiting for a replacement.
	set("replacement-timeout", "0s")
	// The AWS Gateway API Controller needs no ReferenceGrant, and registers a pod as soon as it has an address.
	set("follow-gateway-api", "false")
	set("register-unready-targets", "true")
	// A gate that opens late slows a rollout, which could hide a loss.
	if quickest := slices.Min(polls); quickest > 0 {
		set("gate-poll-interval", quickest.String())
	}
	return all
}

// injects reports whether a route's controller gives the pods a readiness gate, and whether that is known.
func (t testedWorkload) injects(r route) (injects, known bool) {
	m := t.controllerOf(r)
	switch {
	case !r.toPods() || !m.opensGate:
		return false, true
	case m.alwaysInjects, t.InjectsGate(m.gatePrefix):
		return true, true
	case m.gateLabel == "":
		return false, true
	}
	value, set := t.Namespace.Labels[m.gateLabel]
	return value == "enabled", set || t.Namespace.Node != nil
}

// gateLabelsWhere returns the labels that would have gates injected, for the possible routes that pass a test of [testedWorkload.injects].
func (t testedWorkload) gateLabelsWhere(test func(injects, known bool) bool) []string {
	labels := sets.New[string]()
	for _, r := range t.possibleRoutes {
		if label := t.controllerOf(r).gateLabel; label != "" && r.toPods() && test(t.injects(r)) {
			labels.Insert(label)
		}
	}
	return sets.List(labels)
}

func (t testedWorkload) unknownGateLabels() []string {
	return t.gateLabelsWhere(func(_, known bool) bool { return !known })
}

func (t testedWorkload) missingGateLabels() []string {
	return t.gateLabelsWhere(func(injects, _ bool) bool { return !injects })
}

func (tc testCase) isGated(r route) bool {
	injects, known := tc.injects(r)
	return pick(known, injects, !tc.high(gates))
}

// webhookLabel returns the label by which towtank's webhook injects a route's gate in a drill.
// It is "" unless every route that the label would gate is gated.
func (tc testCase) webhookLabel(r route) string {
	ungated := func(other route) bool { return other.Cloud == r.Cloud && other.toPods() && !tc.isGated(other) }
	if !r.toPods() || slices.ContainsFunc(tc.routes, ungated) {
		return ""
	}
	return cloudOf(r).upstream.gateLabel
}

// templateGates returns the readiness gates for the template of a [testCase.standIn]: the workload's own gates that a
// controller opens, and the injected gates that no namespace label provides in the drill.
func (tc testCase) templateGates(w *topology.Workload) (all []corev1.PodReadinessGate) {
	for i, r := range tc.routes {
		name := cloudOf(r).upstream.gatePrefix + pick(r.Cloud == topology.ELB, cmp.Or(r.Binding, tc.groupName(i)), "")
		gate := corev1.PodReadinessGate{ConditionType: corev1.PodConditionType(name)}
		named := slices.ContainsFunc(w.Template.Spec.ReadinessGates, func(own corev1.PodReadinessGate) bool { return tc.opens(r, own) })
		wanted := named || tc.isGated(r) && tc.webhookLabel(r) == ""
		if wanted && slices.Contains(r.Backends, w) && !slices.Contains(all, gate) {
			all = append(all, gate)
		}
	}
	return all
}

// opens reports whether a route's controller opens a gate that a template names.
func (t testedWorkload) opens(r route, gate corev1.PodReadinessGate) bool {
	m := t.controllerOf(r)
	return r.toPods() && m.opensGate && string(gate.ConditionType) == m.gatePrefix+r.Binding
}
