package workload

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/workload/internal/shell"
)

// A Hook is what can be read of a container's preStop hook.
type Hook struct {
	// Sleeps is the time for which the container surely goes on serving, unless the grace period ends first.
	Sleeps time.Duration
	// Opaque says that it may do so for longer, by something unreadable: a request, a
	// program, a loop, or a sleep that is conditional or of unknown length.
	Opaque bool
}

// ReadHook reads a container's preStop hook, without running it. A program in a shell line is taken
// to succeed, and to leave the server running unless its words suggest otherwise.
func ReadHook(c *corev1.Container) Hook {
	if c.Lifecycle == nil || c.Lifecycle.PreStop == nil {
		return Hook{}
	}
	switch hook := c.Lifecycle.PreStop; {
	case hook.Sleep != nil:
		return Hook{Sleeps: seconds(max(hook.Sleep.Seconds, 0))}
	case hook.Exec != nil:
		// Unlike a container's command, a hook's does not have its $(NAME) expanded.
		sleeps, opaque := shell.Time(hook.Exec.Command, shell.EnvOf(c))
		return Hook{Sleeps: sleeps, Opaque: opaque}
	default: // A tcpSocket hook fails at once.
		return Hook{Opaque: hook.HTTPGet != nil}
	}
}

// HookMayStop reports whether a container's preStop hook may stop its server, without waiting for SIGTERM.
func HookMayStop(c *corev1.Container) bool { return shell.MayStop(HookCommand(c), shell.EnvOf(c)) }

// HookCommand returns the command of a container's preStop hook, if it has one. c may be nil.
func HookCommand(c *corev1.Container) []string {
	if c == nil || c.Lifecycle == nil || c.Lifecycle.PreStop == nil || c.Lifecycle.PreStop.Exec == nil {
		return nil
	}
	return c.Lifecycle.PreStop.Exec.Command
}
