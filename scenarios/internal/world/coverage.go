package world

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
)

func (w *World) noteStates() {
	w.reached = sets.New[string]()
	w.Kernel.ObserveCalls(func(c sim.CallRecord) {
		switch {
		case c.Fault == "" && c.Result != sim.ResultOK:
			w.reached.Insert("error " + c.Result)
		case c.Write && c.Result == sim.ResultOK:
			w.reached.Insert("write " + c.API.Name + ":" + c.Name)
		}
	})
	w.Manager.ObserveEvents(func(e kube.Event) { w.reached.Insert("event " + e.Reason) })
	w.EC2.ObserveRules(func(old, current *ec2.Rule) {
		if w.ByController() {
			w.reached.Insert("rule " + ruleFate(old, current))
		}
	})
	w.Server.Observe(func(c kube.Change) {
		if !w.ByController() {
			return
		}
		switch object := c.New.(type) {
		case *v1beta1.TargetGroupBinding:
			for _, condition := range object.Status.Conditions {
				w.reached.Insert("binding " + condition.Reason)
			}
		case *gateway.HTTPRoute:
			for _, parent := range object.Status.Parents {
				for _, condition := range parent.Conditions {
					w.reached.Insert("route " + condition.Reason)
				}
			}
		case *corev1.Pod:
			for _, condition := range object.Status.Conditions {
				if strings.HasPrefix(string(condition.Type), v1beta1.GatePrefix) || condition.Type == appnet.Gate || condition.Type == hybridneg.Gate {
					w.reached.Insert(strings.TrimSuffix("gate "+string(condition.Status)+"/"+condition.Reason, "/"))
				}
			}
		}
	})
}

// ruleFate names what a write did to a rule.
func ruleFate(old, current *ec2.Rule) string {
	has := func(r *ec2.Rule, text string) bool { return strings.Contains(r.Description, text) }
	switch {
	case old == nil:
		return "created"
	case current == nil && !has(old, v1beta1.RuleOwnersKey) && !has(old, v1beta1.RuleReleasedKey):
		return "collected"
	case current == nil:
		return "revoked"
	case has(current, v1beta1.RuleReleasedKey):
		return "released"
	case has(old, v1beta1.RuleReleasedKey) || len(current.Description) > len(old.Description):
		return "claimed"
	default:
		return "left"
	}
}

// Reached lists the states that the run has been in, each as a category and a name.
func (w *World) Reached() []string {
	for _, state := range w.ELBv2.StatesReached() {
		w.reached.Insert("target " + string(state))
	}
	for _, o := range w.Outages(0) {
		w.reached.Insert("outage " + string(o.Cause))
	}
	return sets.List(w.reached)
}
