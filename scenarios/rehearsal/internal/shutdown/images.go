package shutdown

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/workload"
)

// A minimalImage is a family of images without a shell.
type minimalImage struct {
	// image is matched against REPOSITORY:TAG. The variants that match full have the usual programs.
	image, full *regexp.Regexp
	hasSleep    bool
}

// minimalImages is the table of docs/rehearse-pods.md, which gives the sources.
var minimalImages = []minimalImage{
	{image: regexp.MustCompile(`distroless|chisell?ed`), full: regexp.MustCompile(`:.*debug`)},
	{image: regexp.MustCompile(`^cgr\.dev/chainguard/(static|glibc-dynamic|nginx|python|jre):`), full: regexp.MustCompile(`:.*-dev$`)},
	{image: regexp.MustCompile(`(^|/)(cloud-sql-proxy|alloydb-auth-proxy):`), full: regexp.MustCompile(`:.*-[a-z]+$`)},
	{image: regexp.MustCompile(`(^|/)gce-proxy:`), full: regexp.MustCompile(`:(.*-[a-z]+$|1\.(\d|1[0-5])\b)`)},
	{image: regexp.MustCompile(`(^|/)oauth2-proxy:`), full: regexp.MustCompile(`:(.*alpine|v?[1-6]\.|v?7\.[0-5]\b)`)},
	{image: regexp.MustCompile(`(^|/)(coredns|traefik/whoami|envoyproxy/gateway|opentelemetry-collector(-contrib|-k8s)?):`)},
	{image: regexp.MustCompile(`(^|/)linkerd/proxy:`), hasSleep: true},
}

// withoutBash matches Docker's official images that have only BusyBox's shell.
var withoutBash = regexp.MustCompile(`(^|^docker\.io/|/library/)((alpine|busybox|traefik):|(nginx|httpd|caddy|haproxy|node|python|ruby|php|golang|redis):.*alpine)`)

// mayLackBash reports whether a container's hook needs bash in an image that is built on Alpine, which has no bash unless it
// was added.
func mayLackBash(c *corev1.Container) bool {
	command := workload.HookCommand(c)
	return len(command) > 0 && path.Base(command[0]) == "bash" && strings.Contains(c.Image, "alpine")
}

func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(strings.ToLower(image), "@")
	colon := strings.LastIndex(image, ":")
	if colon <= strings.LastIndex(image, "/") {
		return image, ""
	}
	return image[:colon], image[colon+1:]
}

// Lacks reports whether a container's image is known not to have a shell, or sleep.
func Lacks(c *corev1.Container, program string) bool {
	if !slices.Contains([]string{"sh", "bash", "ash", "dash", "env", "sleep"}, program) {
		return false
	}
	repository, tag := splitImage(c.Image)
	image := repository + ":" + tag
	if program == "bash" && withoutBash.MatchString(image) {
		return true
	}
	return slices.ContainsFunc(minimalImages, func(m minimalImage) bool {
		isFull := m.full != nil && m.full.MatchString(image)
		return m.image.MatchString(image) && !isFull && (program != "sleep" || !m.hasSleep)
	})
}

// brokenHook says why a container's preStop hook cannot start, or is "".
func brokenHook(c *corev1.Container) string {
	command := workload.HookCommand(c)
	if len(command) == 0 || !Lacks(c, path.Base(command[0])) {
		return ""
	}
	isMounted := slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool {
		return strings.HasPrefix(command[0]+"/", strings.TrimSuffix(m.MountPath, "/")+"/")
	})
	if isMounted {
		return ""
	}
	return fmt.Sprintf("its image has no %s", path.Base(command[0]))
}
