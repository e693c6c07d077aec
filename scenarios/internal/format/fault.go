package format

import (
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/cloud/sts"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A Fault hits the controllers' calls, one of their watches, their reads, or their webhooks.
type Fault struct {
	Call    string `json:"call,omitempty" jsonschema_description:"API:Operation, with * as wildcard."`
	Watch   string `json:"watch,omitempty" jsonschema_description:"A Kubernetes kind, or * for all."`
	Reads   string `json:"reads,omitempty" jsonschema:"enum=elbv2,enum=ec2,enum=lattice,enum=tagging,enum=compute"`
	Webhook string `json:"webhook,omitempty" jsonschema_description:"A webhook's path, such as /mutate-v1-pod, with * as wildcard."`

	Effect sim.Effect `json:"effect" jsonschema:"required,enum=error,enum=throttle,enum=delay,enum=lostReply,enum=crashBefore,enum=crashAfter,enum=crashInFlight,enum=stale,enum=drop,enum=rewind"`
	Code   string     `json:"code,omitempty" jsonschema_description:"The error code. Default: the API's internal or throttling error."`
	By     Duration   `json:"by,omitempty" jsonschema_description:"How late a delayed request lands."`
	Lag    Duration   `json:"lag,omitempty" jsonschema_description:"How old the state is that stale reads show."`

	Skip        int      `json:"skip,omitempty" jsonschema:"minimum=0" jsonschema_description:"Matching calls that pass first."`
	Probability float64  `json:"probability,omitempty" jsonschema:"minimum=0.000001,maximum=1"`
	Times       int      `json:"times,omitempty" jsonschema:"minimum=1"`
	For         Duration `json:"for,omitempty" jsonschema_description:"Without times or for, it lasts until heal."`

	Compare bool `json:"compare,omitempty" jsonschema_description:"Also play the scenario without this fault, and require the same outcome."`
}

// Sim returns the fault as the simulator's own type.
func (f *Fault) Sim() sim.Fault {
	return sim.Fault{
		Call: f.Call, Watch: f.Watch, Reads: f.Reads, Webhook: f.Webhook,
		Effect: f.Effect, Code: f.Code, By: time.Duration(f.By), Lag: time.Duration(f.Lag),
		Skip: f.Skip, Probability: f.Probability, Times: f.Times, For: time.Duration(f.For),
	}
}

func (l *loader) checkFault(f *Fault, n *document.Node) error {
	var target string
	var effects, takes, needs []string
	switch targets := slices.DeleteFunc([]string{f.Call, f.Watch, f.Reads, f.Webhook}, func(given string) bool { return given == "" }); {
	case len(targets) != 1:
		return n.Errorf("a fault needs exactly one of call, watch, reads and webhook")
	case f.Call != "":
		target = "call"
		effects = []string{"error", "throttle", "delay", "lostReply", "crashBefore", "crashAfter", "crashInFlight"}
		takes = []string{"skip", "probability", "times"}
		switch f.Effect {
		case sim.Error, sim.Throttle:
			takes = append(takes, "code")
		case sim.Delay, sim.CrashInFlight:
			needs = []string{"by"}
		}
	case f.Watch != "":
		target = "watch"
		effects = []string{"stale", "drop", "rewind"}
	case f.Reads != "":
		target = "reads"
		effects = []string{"stale"}
		needs = []string{"lag"}
	default:
		target = "webhook"
		effects = []string{"error", "delay", "lostReply"}
		takes = []string{"skip", "probability", "times"}
		if f.Effect == sim.Delay {
			needs = []string{"by"}
		}
	}

	if !slices.Contains(effects, string(f.Effect)) {
		return n.Get("effect").Errorf("a %s fault cannot have the effect %s; choose from %s", target, f.Effect, strings.Join(effects, ", "))
	}
	for _, e := range n.Entries {
		if !slices.Contains(slices.Concat(takes, needs, []string{target, "effect", "for", "compare"}), e.Key) {
			return e.Errorf("%s means nothing to a %s fault with the effect %s; remove it", e.Key, target, f.Effect)
		}
	}
	switch {
	case len(needs) > 0 && f.By+f.Lag == 0:
		return n.Errorf("the effect %s needs a duration in %q", f.Effect, needs[0])
	case n.Get("for") != nil && f.For == 0:
		return n.Get("for").Errorf("for must be longer than 0; leave it out for a fault that lasts until heal")
	case target == "call":
		return l.checkCall(n.Get("call"))
	case target == "webhook":
		return checkWebhook(n.Get("webhook"))
	case target == "watch" && f.Watch != "*":
		_, err := l.objectType(n.Get("watch"))
		return err
	}
	return nil
}

func checkWebhook(n *document.Node) error {
	_, err := path.Match(n.Text, "")
	if err != nil || !strings.HasPrefix(n.Text, "/") && !strings.HasPrefix(n.Text, "*") {
		return n.Errorf(`webhook must be a path, such as /mutate-v1-pod, with * as its only wildcard; this is %q`, n.Text)
	}
	return nil
}

func (l *loader) checkCall(n *document.Node) error {
	if _, err := path.Match(n.Text, ""); err != nil {
		return n.Errorf("call cannot be %q; its only wildcard is *", n.Text)
	}
	api, operation, complete := strings.Cut(n.Text, ":")
	apis := append(world.Map(cloudPorts, func(p cloudPort) string { return string(p.api) }), kube.APIName)
	switch {
	case !complete && !strings.Contains(api, "*"):
		return n.Errorf(`call must be API:Operation, such as "elbv2:RegisterTargets" or "elbv2:*"; this is %q`, n.Text)
	case !slices.ContainsFunc(apis, func(name string) bool { matched, _ := path.Match(api, name); return matched }) && complete:
		return n.Errorf("unknown API %q; %s", api, document.Suggest(api, apis))
	}
	return l.checkOperation(n, api, operation)
}

type allOfEC2 interface {
	ec2.Port
	ec2.SecurityGroups
}

// A cloudPort is a cloud API, and the interface that has a method for each of its operations.
type cloudPort struct {
	api     cloud.API
	methods reflect.Type
}

var cloudPorts = []cloudPort{
	{elbv2.API, reflect.TypeFor[elbv2.Port]()},
	{ec2.API, reflect.TypeFor[allOfEC2]()},
	{lattice.API, reflect.TypeFor[lattice.Port]()},
	{lattice.TaggingAPI, reflect.TypeFor[lattice.TagIndex]()},
	{lattice.CertificateAPI, reflect.TypeFor[lattice.Certificates]()},
	{compute.API, reflect.TypeFor[compute.Port]()},
	{sts.API, reflect.TypeFor[sts.Port]()},
}

// operations lists what the controllers might call of an API, or of any if api is "".
func operations(api string) []string {
	var known []string
	for _, port := range cloudPorts {
		for method := range port.methods.Methods() {
			if api == "" || api == string(port.api) {
				known = append(known, method.Name)
			}
		}
	}
	if api == "" || api == kube.APIName {
		for _, kind := range slices.DeleteFunc(kube.ServedKinds(), func(kind schema.GroupVersionKind) bool { return !kube.Modelled(kind) }) {
			for _, verb := range []string{"Get", "List", "Create", "Update", "Patch", "Delete"} {
				known = append(known, verb+kind.Kind, verb+kind.Kind+"Status")
			}
		}
	}
	slices.Sort(known)
	return known
}

// checkOperation catches a typo in the name of a known operation. Any other
// name may be real, and simply is never called.
func (l *loader) checkOperation(n *document.Node, api, name string) error {
	if l.Scheme != nil {
		return nil // Other controllers call other things.
	}
	if strings.HasPrefix(name, "/") {
		return checkWebhookPath(n)
	}
	nearest := typoOf(name, operations(api))
	if nearest == "" || strings.Contains(name, "*") {
		return nil
	}
	return n.Errorf("unknown operation %q; did you mean %q?", name, nearest)
}
