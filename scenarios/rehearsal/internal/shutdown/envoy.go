package shutdown

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/workload"
)

// This file is for Envoy, which exits at SIGTERM, and for the gateways that make its preStop hook wait.

const managerName = "shutdown-manager"

// adminCall matches a request to Envoy's admin interface, which is answered at once.
var adminCall = regexp.MustCompile(`(\S*/)?(curl|wget) [^;|\n]*?/(healthcheck/fail|drain_listeners)([?&]\w+)*[^;&|\n]*`)

func readEnvoy(pod Pod, c *Container) {
	manager := find(&pod.Spec, managerName)
	if asksManager(c.Container) && slices.Contains(workload.HookCommand(manager), "shutdown") {
		readManager(manager, c)
		return
	}
	if adminCall.MatchString(strings.Join(workload.HookCommand(c.Container), " ")) {
		untilCall := *c
		untilCall.rereadHook(adminCall, func(string) string { return "kill 1" })
		c.FailsProbeAfter = new(untilCall.Hook.Sleeps)
	}
	c.rereadHook(adminCall, func(command string) string {
		switch {
		case !strings.Contains(command, "drain_listeners"):
			return "true"
		case strings.Contains(command, "graceful"):
			return command // It closes connections that the balancer is using, and errors have been seen. So what follows cannot be trusted.
		default:
			return "kill 1"
		}
	})
}

func asksManager(c *corev1.Container) bool {
	return c.Lifecycle != nil && c.Lifecycle.PreStop != nil && c.Lifecycle.PreStop.HTTPGet != nil &&
		strings.HasPrefix(c.Lifecycle.PreStop.HTTPGet.Path, "/shutdown")
}

// readManager sets how long Envoy serves from the preStop hook of its shutdown-manager container.
func readManager(manager *corev1.Container, c *Container) {
	command := workload.HookCommand(manager)
	option := func(name string, fallback time.Duration) time.Duration {
		return c.timeOf("--"+name, flagIn(command, name), fallback)
	}
	c.Hook = workload.Hook{}
	c.WaitsForManager = true
	if strings.Contains(command[0], "contour") {
		drainDelay := option("drain-delay", 0)
		c.Program = "Contour's Envoy"
		c.Setting = "--drain-delay of its shutdown manager"
		c.FailsProbeAfter = &drainDelay
		c.Delay = drainDelay + option("check-delay", 0)
		c.WhileBusy = Forever
		c.Extend = func(d time.Duration) Change {
			return Change{Container: manager, Hook: withFlag(command, "drain-delay", d, "s")}
		}
		return
	}
	timeout := option("drain-timeout", time.Minute)
	c.Program = "Envoy Gateway's Envoy"
	c.Setting = "shutdown.minDrainDuration of its EnvoyProxy"
	c.ExtendNote = "Envoy Gateway makes this workload and would undo the patch, so set that field, and shutdown.drainTimeout, in the EnvoyProxy"
	c.Delay = min(option("min-drain-duration", 10*time.Second), timeout)
	c.WhileBusy = timeout - c.Delay
	c.Extend = func(d time.Duration) Change {
		longer := withFlag(command, "drain-timeout", max(d, timeout), "s")
		return Change{Container: manager, Hook: withFlag(longer, "min-drain-duration", d, "s")}
	}
}

// timeManager makes a shutdown manager's hook last for as long as its Envoy serves.
func timeManager(all []*Container) {
	envoy := slices.IndexFunc(all, func(c *Container) bool { return c.WaitsForManager })
	if envoy < 0 {
		return
	}
	manager := all[slices.IndexFunc(all, func(c *Container) bool { return c.Name == managerName })]
	manager.Hook = workload.Hook{}
	manager.HookStops = false
	manager.Delay = all[envoy].Delay
	manager.WhileBusy = all[envoy].WhileBusy
	manager.FollowsAnother = true
}
