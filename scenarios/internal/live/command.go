package live

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/deploy"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// A Command is a program and its arguments, in which {NAME} stands for a value of the run.
type Command []string

var placeholder = regexp.MustCompile(`\{([a-z][a-z-]*)\}`)

// OwnCommand runs towtank's controllers. They take no lease, which would outlast a crash.
func OwnCommand(program string, settings setup.Settings) Command {
	command := Command{
		program, "controller", "--kubeconfig={kubeconfig}", "--enable-leader-election=false", "--disable-gce-metadata",
		"--metrics-bind-addr=127.0.0.1:{metrics-port}", "--health-probe-bind-addr=127.0.0.1:{health-port}",
	}
	if !settings.DryRun && slices.ContainsFunc(settings.Controllers, hasWebhooks) {
		command = append(command, "--webhook-bind-host=127.0.0.1", "--webhook-bind-port={webhook-port}", "--webhook-cert-dir={webhook-cert-dir}")
	}
	given := flagsOf(settings)
	defaults := flagsOf(setup.Defaults())
	given.VisitAll(func(f *pflag.Flag) {
		text := f.Value.String()
		if text == defaults.Lookup(f.Name).Value.String() {
			return
		}
		if kind := f.Value.Type(); kind == "stringSlice" || strings.HasPrefix(kind, "stringTo") {
			text = text[1 : len(text)-1] // They print in brackets.
		}
		command = append(command, "--"+f.Name+"="+text)
	})
	return command
}

func hasWebhooks(controller string) bool {
	_, err := fs.Stat(deploy.Chart, webhooksFile(controller))
	return err == nil
}

func webhooksFile(controller string) string { return "chart/webhooks/" + controller + ".yaml" }

func flagsOf(settings setup.Settings) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	settings.AddFlags(flags)
	return flags
}

// Check finds a program that is not there, and a placeholder that stands for nothing.
func (c Command) Check() error {
	if _, err := exec.LookPath(c[0]); err != nil {
		return fmt.Errorf("cannot run the controller: %w; give the path of a program", err)
	}
	names := slices.Sorted(maps.Keys((&Sandbox{}).values(setup.Settings{}, "")))
	for _, found := range placeholder.FindAllStringSubmatch(strings.Join(c[1:], " "), -1) {
		if !slices.Contains(names, found[1]) {
			return fmt.Errorf("the controller's command has the unknown placeholder %s; %s", found[0], document.Suggest(found[1], names))
		}
	}
	return nil
}

func (c Command) uses(name string) bool {
	return strings.Contains(strings.Join(c[1:], " "), "{"+name+"}")
}

// ServesWebhooks reports whether the command asks for a port to serve webhooks on.
func (c Command) ServesWebhooks() bool { return c.uses("webhook-port") }

// values holds what each placeholder stands for.
func (s *Sandbox) values(settings setup.Settings, endpoint string) map[string]string {
	return map[string]string{
		"kubeconfig": s.kubeconfig, "aws-endpoint": endpoint, "compute-endpoint": endpoint,
		"region": record.Region, "vpc-id": settings.VPCID, "account-id": record.Account,
		"cluster-name": settings.ClusterName, "project-id": settings.NEG.Project,
		"webhook-port": strconv.Itoa(s.webhook), "webhook-cert-dir": s.certDir,
		"metrics-port": strconv.Itoa(s.metrics), "health-port": strconv.Itoa(s.health),
	}
}

// prepare builds the controller's command. It passes on only PATH from our environment, and gives the process a home of its
// own, so that it finds no real cluster or account. Its proxy and its metadata servers
// are a closed port, so a request for anything but loopback fails on this machine.
func (s *Sandbox) prepare(c Command, settings setup.Settings) *exec.Cmd {
	endpoint := "http://" + s.Cloud.Addr().String()
	closed := onLoopback(s.closed)
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "TMPDIR=" + s.home, "KUBECONFIG=" + s.kubeconfig,
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_REGION=" + record.Region, "AWS_DEFAULT_REGION=" + record.Region,
		"AWS_ACCESS_KEY_ID=towtank", "AWS_SECRET_ACCESS_KEY=towtank",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_EC2_METADATA_SERVICE_ENDPOINT=http://" + closed, "GCE_METADATA_HOST=" + closed,
		"HTTP_PROXY=http://" + closed, "HTTPS_PROXY=http://" + closed, "NO_PROXY=127.0.0.1,localhost",
		"http_proxy=http://" + closed, "https_proxy=http://" + closed, "no_proxy=127.0.0.1,localhost",
	}
	var pairs []string
	for name, value := range s.values(settings, endpoint) {
		pairs = append(pairs, "{"+name+"}", value)
		env = append(env, "TOWTANK_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+value)
	}
	cmd := exec.Command(c[0])
	fill := strings.NewReplacer(pairs...)
	for _, argument := range c[1:] {
		cmd.Args = append(cmd.Args, fill.Replace(argument))
	}
	cmd.Env = env
	return cmd
}
