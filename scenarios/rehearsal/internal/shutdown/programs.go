package shutdown

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/workload"
)

// A program is a server, such as ingress-nginx, whose shutdown behaviour is well known.
type program struct {
	name string
	// pattern is matched against a container's image, command line, preStop hook and the names of its variables.
	pattern *regexp.Regexp
	read    func(Pod, *Container)
}

// programs is the table of docs/rehearse-pods.md, which gives the source of each row. The first that matches counts.
var programs = sync.OnceValue(func() []program {
	row := func(name, pattern string, read func(Pod, *Container)) program {
		return program{name, regexp.MustCompile("(?i)" + pattern), read}
	}
	return []program{
		row("ingress-nginx", `ingress-nginx/controller|/wait-shutdown|--shutdown-grace-period`, readIngressNginx),
		row("Traefik", `^(\S*/)?traefik[:@ ]|--entrypoints\.|traefik_entrypoints_`, readTraefik),
		row("Kong", `kong quit`, readKong),
		row("Envoy", `^(\S*/)?envoy[^/ ]* |/drain_listeners|/healthcheck/fail|--service-cluster`, readEnvoy),
		row("HAProxy Ingress", `--wait-before-shutdown`, delayedBy("wait-before-shutdown", "", 0)),
		row("Skipper", `^\S*(zalando|teapot)/skipper[:@ ]|-wait-for-healthcheck-interval`, delayedBy("wait-for-healthcheck-interval", "", 45*time.Second)),
		row("Keycloak", `^\S*keycloak[:@ ]|kc_shutdown_delay`, readKeycloak),
		row("Mimir, Loki or Tempo", `^(\S*/)?grafana/(mimir|loki|tempo)[:@ ]`, delayedBy("shutdown-delay", "", 0)),
		row("Quarkus", `quarkus_shutdown_delay`, readQuarkus),
		row("Cloud SQL Auth Proxy", `cloud[-_]sql[-_]proxy|gce-proxy`, readAuthProxy("CSQL_PROXY_")),
		row("AlloyDB Auth Proxy", `alloydb-auth-proxy`, readAuthProxy("ALLOYDB_PROXY_")),
	}
})

func (p program) recognises(c *corev1.Container) bool {
	texts := slices.Concat([]string{c.Image}, commandLine(c), workload.HookCommand(c))
	for _, v := range c.Env {
		texts = append(texts, v.Name)
	}
	return p.pattern.MatchString(strings.Join(texts, " ") + " ")
}

// delayedBy is for a program that takes new requests after SIGTERM for as long as a flag, or else a variable, says.
func delayedBy(flag, variable string, fallback time.Duration) func(Pod, *Container) {
	return func(_ Pod, c *Container) {
		c.delayBy("--"+flag, flagIn(commandLine(c.Container), flag).or(variableOf(c.Container, variable)), fallback)
	}
}

// rereadHook reads a container's hook with a well-known command replaced by the script that has the same effect on the server.
func (c *Container) rereadHook(known *regexp.Regexp, equivalent func(command string) string) {
	command := slices.Clone(workload.HookCommand(c.Container))
	if c.BrokenHook != "" || !known.MatchString(strings.Join(command, " ")) {
		return
	}
	if !startsShell(command) {
		command = []string{"sh", "-c", strings.Join(command, " ")}
	}
	for i := range command {
		command[i] = known.ReplaceAllStringFunc(command[i], equivalent)
	}
	rewritten := c.DeepCopy()
	rewritten.Lifecycle.PreStop.Exec.Command = command
	c.readHook(rewritten)
}

var waitShutdown = regexp.MustCompile(`(exec +)?/wait-shutdown\b`)

// readIngressNginx reads ingress-nginx's shutdown delay. Its stock preStop hook only sends SIGTERM, and waits for the exit.
func readIngressNginx(pod Pod, c *Container) {
	const flag = "shutdown-grace-period"
	delayedBy(flag, "", 0)(pod, c)
	c.rereadHook(waitShutdown, func(string) string { return "kill 1" })
	if len(c.Args) > 0 && !startsShell(slices.Concat(c.Command, c.Args)) {
		c.Extend = func(d time.Duration) Change {
			return Change{Container: c.Container, Args: withFlag(c.Args, flag, d-c.Hook.Sleeps, "")}
		}
	}
}

var kongQuit = regexp.MustCompile(`(exec +)?(\S*/)?kong quit\b[^;&|\n]*`)

func readKong(_ Pod, c *Container) {
	c.rereadHook(kongQuit, func(command string) string {
		words := strings.Fields(command)
		wait := c.timeOf("--wait", flagIn(words, "wait").or(flagIn(words, "w")), 0)
		return "{ sleep " + strconv.FormatFloat(wait.Seconds(), 'f', -1, 64) + "; kill 1; }"
	})
	command := workload.HookCommand(c.Container)
	if len(command) > 0 && !startsShell(command) && !flagIn(command, "w").set {
		c.Setting = "kong quit --wait"
		c.Extend = func(d time.Duration) Change {
			return Change{Container: c.Container, Hook: withFlag(command, "wait", d, "")}
		}
	}
}

var keycloakWithDelay = regexp.MustCompile(`^(26\.([6-9]|\d\d)|2[7-9]|[3-9]\d)\b`)

// readKeycloak trusts the delay only if the image's tag is of a version that has the option.
func readKeycloak(pod Pod, c *Container) {
	delayedBy("shutdown-delay", "KC_SHUTDOWN_DELAY", 0)(pod, c)
	if _, tag := splitImage(c.Image); c.Delay > 0 && !keycloakWithDelay.MatchString(tag) {
		c.Delay = 0
		c.Uncertainty = &Uncertainty{Short: "container " + c.Name + " has a Keycloak that is too old for its shutdown delay", Long: "the delay takes effect and is long enough"}
	}
}

// readQuarkus never trusts the delay, which also needs an option at build time.
func readQuarkus(_ Pod, c *Container) {
	c.Uncertainty = &Uncertainty{Short: "the image of container " + c.Name + " was built without quarkus.shutdown.delay-enabled", Long: "its delay takes effect and is long enough"}
}

// readAuthProxy is for Google's database proxies. After --min-sigterm-delay they exit as soon as no connection is open.
func readAuthProxy(prefix string) func(Pod, *Container) {
	return func(pod Pod, c *Container) {
		delayedBy("min-sigterm-delay", prefix+"MIN_SIGTERM_DELAY", 0)(pod, c)
		words := commandLine(c.Container)
		most := flagIn(words, "max-sigterm-delay").or(flagIn(words, "term_timeout")).or(variableOf(c.Container, prefix+"MAX_SIGTERM_DELAY"))
		c.WhileBusy = c.timeOf("--max-sigterm-delay", most, 0)
	}
}
