package timeline

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/fakes/kube"
)

// A pod's state joins what the cluster says of it with whether it really serves.
type pod struct {
	*Lane
	object            *corev1.Pod
	serves, hasServed bool
}

func podKey(p *corev1.Pod) string { return p.Namespace + "/" + p.Name }

func (r *Recorder) objectChanged(c kube.Change) {
	object, isPod := c.Object().(*corev1.Pod)
	if !isPod {
		return
	}
	key := podKey(object)
	p := r.pods[key]
	if p == nil {
		p = &pod{Lane: r.newLane(Pod, object.Namespace, object.Name)}
		r.pods[key] = p
	}
	if c.New == nil {
		p.leave(r.now())
		delete(r.pods, key)
		return
	}
	for _, branch := range vpcresources.Branches(object) {
		if l := r.interfaces[branch.ID]; l != nil {
			l.pod = p.Lane
		}
	}
	p.object = object
	p.update(r.now())
}

var servingLine = regexp.MustCompile(`^pod (\S+) (serves|does not serve) at `)

func (r *Recorder) readKubelet(text string) {
	if m := servingLine.FindStringSubmatch(text); m != nil && r.pods[m[1]] != nil {
		p := r.pods[m[1]]
		p.serves = m[2] == "serves"
		p.hasServed = p.hasServed || p.serves
		p.update(r.now())
	}
}

func (p *pod) update(at Millis) {
	var where []string
	if node := p.object.Spec.NodeName; node != "" {
		where = append(where, "on "+node)
	}
	if ip := p.object.Status.PodIP; ip != "" {
		where = append(where, "at "+ip)
	}
	state, category := p.state()
	p.enter(at, state, category, strings.Join(where, " "))
}

func (p *pod) state() (string, Category) {
	phase := p.object.Status.Phase
	terminating := p.object.DeletionTimestamp != nil
	ready := slices.ContainsFunc(p.object.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	switch {
	case p.serves && terminating:
		return "terminating", Leaving
	case p.serves && ready:
		return "ready", Working
	case p.serves:
		return "serving, not ready", Starting
	case terminating || phase == corev1.PodSucceeded || phase == corev1.PodFailed:
		return "ended", Idle
	case ready:
		return "not serving, yet ready", Broken
	case p.hasServed:
		return "not serving", Broken
	case phase == corev1.PodPending:
		return "pending", Starting
	default:
		return "starting", Starting
	}
}
