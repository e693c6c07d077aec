package shutdown

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// This file reads and writes a program's flags and variables.

// A setting is the value of a flag or of a variable.
type setting struct {
	text string
	set  bool
	// fromReference says that the value comes from a Secret, a ConfigMap or a field, and so is unknown.
	fromReference bool
}

// duration parses the setting, and reads a bare number as seconds. It reports false if the setting is there, but cannot be read.
func (s setting) duration(fallback time.Duration) (time.Duration, bool) {
	if !s.set {
		return fallback, true
	}
	text := strings.Trim(s.text, `"'`)
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if s.fromReference || err != nil || d < 0 {
		return 0, false
	}
	return min(d, Forever), true
}

func (s setting) or(other setting) setting {
	if s.set {
		return s
	}
	return other
}

// commandLine splits a container's command line, which may hold a shell's script, and expands its $(NAME).
func commandLine(c *corev1.Container) []string {
	line := strings.Join(slices.Concat(c.Command, c.Args), " ")
	for _, v := range c.Env {
		if v.ValueFrom == nil && !strings.Contains(v.Value, "$(") {
			line = strings.ReplaceAll(line, "$("+v.Name+")", v.Value)
		}
	}
	return strings.Fields(line)
}

// flagIn returns the last value of a flag, which may have one hyphen or two, and any case.
func flagIn(words []string, name string) (found setting) {
	for i, word := range words {
		given, value, paired := strings.Cut(word, "=")
		if !isFlag(given, name) {
			continue
		}
		if !paired && i+1 < len(words) {
			value = words[i+1]
		}
		found = setting{text: value, set: true}
	}
	return found
}

func isFlag(word, name string) bool {
	return strings.HasPrefix(word, "-") && strings.EqualFold(strings.TrimLeft(word, "-"), name)
}

func variableOf(c *corev1.Container, name string) (found setting) {
	for _, v := range c.Env {
		if strings.EqualFold(v.Name, name) {
			found = setting{text: v.Value, set: true, fromReference: v.ValueFrom != nil}
		}
	}
	return found
}

// withFlag returns a command line in which a flag has a time, in whole seconds followed by a unit.
func withFlag(words []string, name string, d time.Duration, unit string) []string {
	var kept []string
	for i := 0; i < len(words); i++ {
		given, _, paired := strings.Cut(words[i], "=")
		switch {
		case !isFlag(given, name):
			kept = append(kept, words[i])
		case !paired:
			i++
		}
	}
	return append(kept, fmt.Sprintf("--%s=%.0f%s", name, d.Seconds(), unit))
}

var shellName = regexp.MustCompile(`(^|/)(ba|a|da)?sh$`)

func startsShell(command []string) bool { return len(command) > 0 && shellName.MatchString(command[0]) }

// timeOf returns a setting's duration. If that cannot be read, it returns 0 and records the uncertainty.
func (c *Container) timeOf(name string, s setting, fallback time.Duration) time.Duration {
	d, readable := s.duration(fallback)
	if !readable {
		c.markUnreadable(name)
	}
	return d
}

// delayBy makes a setting the container's delay.
func (c *Container) delayBy(name string, s setting, fallback time.Duration) {
	c.Setting = name
	c.Delay = c.timeOf(name, s, fallback)
}

func (c *Container) markUnreadable(name string) {
	c.Uncertainty = &Uncertainty{Short: fmt.Sprintf("%s of container %s, which cannot be read, is short", name, c.Name), Long: "it is long"}
}
