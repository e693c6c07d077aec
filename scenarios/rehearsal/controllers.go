package rehearsal

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/lattice"
	"github.com/towtank/towtank/engine/neg"
	"github.com/towtank/towtank/engine/targetgroup"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/draft"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
)

// A drill always runs towtank's controllers. This file makes them act as those do that the user runs.

// A controllerModel is how a route's controller differs from others.
type controllerModel struct {
	name      string
	isTowtank bool
	// poll is the time between its reads of a pending target's health. It is 0 for towtank's default.
	poll time.Duration
	// gateLabel is the label by which a namespace has it inject readiness gates, and gatePrefix begins their names.
	gateLabel, gatePrefix string
	// opensGate says that it opens the gate that a template names, and alwaysInjects that it adds one unasked.
	opensGate, alwaysInjects bool
}

func (t troupe) controllerOf(r route) controllerModel {
	var m controllerModel
	switch {
	case r.Provider == estate.AutoMode:
		return controllerModel{name: "EKS Auto Mode", poll: 15 * time.Second, gateLabel: estate.AutoModeGateLabel, gatePrefix: estate.AutoModeGatePrefix, opensGate: true}
	case r.Provider == estate.GKE:
		return controllerModel{name: "GKE", poll: time.Second, gatePrefix: string(hybridneg.Gate), opensGate: true, alwaysInjects: true}
	case r.Cloud == estate.ELB:
		m = controllerModel{name: "the AWS Load Balancer Controller", poll: 15 * time.Second, gateLabel: v1beta1.InjectLabel, gatePrefix: v1beta1.GatePrefix, opensGate: true}
	case r.Cloud == estate.Lattice:
		m = controllerModel{name: "the AWS Gateway API Controller", poll: 10 * time.Second, gateLabel: appnet.InjectLabel, gatePrefix: appnet.Gate, opensGate: true}
	default:
		m = controllerModel{name: "k8s-hybrid-neg-controller", poll: time.Second, gatePrefix: string(hybridneg.Gate)}
	}
	if t.known.Controller == Towtank {
		m.name = "towtank"
		m.isTowtank = true
		m.poll = 0
		m.opensGate = true
	}
	return m
}

// settings are one for all routes, so towtank's protections count only if it serves each.
func (s stage) settings() []document.Entry {
	names := sets.New[string]()
	var polls []time.Duration
	onlyTowtank := true
	for _, r := range s.routes {
		names.Insert(map[estate.Cloud]string{estate.ELB: targetgroup.Name, estate.Lattice: lattice.Name, estate.NEG: neg.Name}[r.Cloud])
		polls = append(polls, s.controllerOf(r).poll)
		onlyTowtank = onlyTowtank && s.controllerOf(r).isTowtank
	}
	var all []document.Entry
	set := func(name, value string) { all = append(all, document.Entry{Key: name, Value: draft.Text(value)}) }
	set("controllers", strings.Join(sets.List(names), ","))
	if onlyTowtank {
		return all
	}
	// The others keep no target for want of a healthy replacement.
	set("replacement-timeout", "0s")
	// Upstream's Lattice controller needs no ReferenceGrant, and registers a pod as soon as it has an address.
	set("follow-gateway-api", "false")
	set("register-unready-targets", "true")
	// A gate that opens late slows a rollout, which could hide a loss.
	if quickest := slices.Min(polls); quickest > 0 {
		set("gate-poll-interval", quickest.String())
	}
	return all
}

// injects reports whether a route's controller gives the pods a readiness gate, and whether that is known.
func (t troupe) injects(r route) (injects, known bool) {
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

// gateLabelsWhere returns the labels that would have gates injected, for the possible routes that pass a test of [troupe.injects].
func (t troupe) gateLabelsWhere(test func(injects, known bool) bool) []string {
	labels := sets.New[string]()
	for _, r := range t.possibleRoutes() {
		if label := t.controllerOf(r).gateLabel; label != "" && r.toPods() && test(t.injects(r)) {
			labels.Insert(label)
		}
	}
	return sets.List(labels)
}

func (t troupe) unknownGateLabels() []string {
	return t.gateLabelsWhere(func(_, known bool) bool { return !known })
}

func (t troupe) missingGateLabels() []string {
	return t.gateLabelsWhere(func(injects, _ bool) bool { return !injects })
}

func (s stage) isGated(r route) bool {
	injects, known := s.injects(r)
	return pick(known, injects, !s.high(gates))
}

// webhookLabel returns the label by which towtank's webhook injects a route's gate in a drill.
// It is "" unless every route that the label would gate is gated.
func (s stage) webhookLabel(r route) string {
	ungated := func(other route) bool { return other.Cloud == r.Cloud && other.toPods() && !s.isGated(other) }
	if !r.toPods() || slices.ContainsFunc(s.routes, ungated) {
		return ""
	}
	return map[estate.Cloud]string{estate.ELB: v1beta1.InjectLabel, estate.Lattice: appnet.InjectLabel}[r.Cloud]
}

// templateGates returns the gates of a stand-in's template: its own that a controller opens, and the injected ones that no label gives.
func (s stage) templateGates(w *estate.Workload) (all []corev1.PodReadinessGate) {
	for i, r := range s.routes {
		gate := corev1.PodReadinessGate{ConditionType: map[estate.Cloud]corev1.PodConditionType{
			estate.ELB: corev1.PodConditionType(v1beta1.GatePrefix + cmp.Or(r.Binding, s.group(i))), estate.Lattice: appnet.Gate, estate.NEG: hybridneg.Gate,
		}[r.Cloud]}
		named := slices.ContainsFunc(w.Template.Spec.ReadinessGates, func(own corev1.PodReadinessGate) bool { return s.opens(r, own) })
		wanted := named || s.isGated(r) && s.webhookLabel(r) == ""
		if wanted && slices.Contains(r.Backends, w) && !slices.Contains(all, gate) {
			all = append(all, gate)
		}
	}
	return all
}

// opens reports whether a route's controller opens a gate that a template names.
func (t troupe) opens(r route, gate corev1.PodReadinessGate) bool {
	m := t.controllerOf(r)
	return r.toPods() && m.opensGate && string(gate.ConditionType) == m.gatePrefix+r.Binding
}
