package workload

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// An App says how the program in some pods behaves, which no manifest can say.
type App struct {
	Name string
	// Labels selects the pods. Of several Apps, the one with the most labels
	// wins, and then the App that was put first.
	Labels map[string]string
	// Startup is the time from a container's start until it serves.
	Startup time.Duration
	// Shutdown is how long it goes on serving after SIGTERM.
	Shutdown time.Duration
	// Ready says that it passes its readiness probe.
	Ready bool
	// Healthy says that it serves, and so passes a balancer's check.
	Healthy bool
}

// DefaultApp returns the behaviour of pods that no App selects.
func DefaultApp() App { return App{Startup: 5 * time.Second, Ready: true, Healthy: true} }

// Apps lists the Apps in the order in which they were first put.
func (c *Cluster) Apps() []App { return slices.Clone(c.kubelet.apps) }

// PutApp adds an App or replaces the one of that name. Ready and Healthy take
// effect in running pods.
func (c *Cluster) PutApp(app App) {
	k := c.kubelet
	if i := slices.IndexFunc(k.apps, func(a App) bool { return a.Name == app.Name }); i >= 0 {
		k.apps[i] = app
	} else {
		k.apps = append(k.apps, app)
	}
	c.kernel.Tracef(c.process.Name, "app %s: ready %t, healthy %t", app.Name, app.Ready, app.Healthy)
	k.appsChanged()
}

// DeleteApp removes an App.
func (c *Cluster) DeleteApp(name string) {
	c.kubelet.apps = slices.DeleteFunc(c.kubelet.apps, func(a App) bool { return a.Name == name })
	c.kernel.Tracef(c.process.Name, "app %s is deleted", name)
	c.kubelet.appsChanged()
}

func (k *kubelet) appsChanged() {
	for _, s := range slices.SortedFunc(maps.Values(k.sandboxes), compareSandboxes) {
		s.refreshApp()
	}
}

func (k *kubelet) appOf(pod *corev1.Pod) App {
	best := DefaultApp()
	found := false
	for _, app := range k.apps {
		if hasLabels(pod, app.Labels) && (!found || len(app.Labels) > len(best.Labels)) {
			best = app
			found = true
		}
	}
	k.appsUsed[best.Name] = true
	return best
}
