package shutdown

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const traefikDelay = "requestAcceptGraceTimeout"

var (
	entryPointFlag = regexp.MustCompile(`(?i)^--entrypoints\.([^.=]+)\.address`)
	addressPort    = regexp.MustCompile(`:(\d+)`)
	// traefikFile matches where Traefik looks for its configuration.
	traefikFile = regexp.MustCompile(`^/etc/traefik/?$|/traefik\.(ya?ml|toml)$`)
)

// readTraefik takes the shortest delay among the entry points that get requests.
// Traefik reads only one of its file, its flags and its variables: the first that there is.
func readTraefik(pod Pod, c *Container) {
	c.Setting = traefikDelay
	words := commandLine(c.Container)
	hasFile := slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return traefikFile.MatchString(m.MountPath) })
	if hasFile || flagIn(words, "configFile").set {
		c.markUnreadable(traefikDelay)
		return
	}
	if !slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") }) {
		words = traefikVariables(c.Container)
	}
	var delays []time.Duration
	for _, port := range pod.Ports {
		delays = append(delays, c.timeOf(traefikDelay, entryPointDelay(words, port), 0))
	}
	if len(delays) > 0 {
		c.Delay = slices.Min(delays)
	}
}

// traefikVariables returns a container's variables as flags. A variable with valueFrom gets an empty value.
func traefikVariables(c *corev1.Container) (flags []string) {
	for _, v := range c.Env {
		if name, isTraefiks := strings.CutPrefix(v.Name, "TRAEFIK_"); isTraefiks {
			flags = append(flags, "--"+strings.ReplaceAll(name, "_", ".")+"="+v.Value)
		}
	}
	return flags
}

func entryPointDelay(words []string, port int32) setting {
	for _, word := range words {
		entryPoint := entryPointFlag.FindStringSubmatch(word)
		if entryPoint == nil {
			continue
		}
		prefix := "entrypoints." + entryPoint[1]
		address := addressPort.FindStringSubmatch(flagIn(words, prefix+".address").text)
		if address != nil && address[1] == strconv.Itoa(int(port)) {
			return flagIn(words, prefix+".transport.lifeCycle."+traefikDelay)
		}
	}
	return setting{}
}
