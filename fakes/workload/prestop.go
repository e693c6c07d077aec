package workload

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var (
	sleepCommand = regexp.MustCompile(`\bsleep\s+["']?(\d+(?:\.\d+)?)([smh]?)\b`)
	// shellVariable matches $NAME, ${NAME} and ${NAME:-default}.
	shellVariable = regexp.MustCompile(`\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})`)
)

// preStopSleep returns how long a container's preStop hook sleeps, and whether
// that could be told. Whatever else a hook does is taken to be instant.
func preStopSleep(c *corev1.Container) (total time.Duration, known bool) {
	if c.Lifecycle == nil || c.Lifecycle.PreStop == nil {
		return 0, true
	}
	hook := c.Lifecycle.PreStop
	if hook.Sleep != nil {
		return seconds(hook.Sleep.Seconds), true
	}
	if hook.Exec == nil {
		return 0, false
	}
	for _, match := range sleepCommand.FindAllStringSubmatch(expand(strings.Join(hook.Exec.Command, " "), c.Env), -1) {
		if d, err := time.ParseDuration(match[1] + cmp.Or(match[2], "s")); err == nil {
			total, known = min(total+min(d, maxSpan), maxSpan), true
		}
	}
	return total, known
}

// expand fills in the variables whose values the manifest spells out.
func expand(command string, env []corev1.EnvVar) string {
	return shellVariable.ReplaceAllStringFunc(command, func(reference string) string {
		match := shellVariable.FindStringSubmatch(reference)
		value := cmp.Or(match[3], reference)
		for _, v := range env {
			if v.Name == match[1]+match[2] {
				value = cmp.Or(v.Value, reference)
			}
		}
		return value
	})
}
