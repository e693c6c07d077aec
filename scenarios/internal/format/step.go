package format

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/towtank/towtank/scenarios/internal/document"
)

// A Step is one instruction. Exactly one of its verbs is set.
type Step struct {
	Verbs
	// Node is the step as written.
	Node *document.Node `json:"-"`
}

// Verbs lists what a step can do.
type Verbs struct {
	Apply      *Apply           `json:"apply,omitempty" jsonschema_description:"Create or update files, folders, manifests and records, in order."`
	Patch      *Patch           `json:"patch,omitempty" jsonschema_description:"JSON merge patch on every match."`
	Delete     *Selector        `json:"delete,omitempty" jsonschema_description:"Delete every match, without waiting."`
	Scale      *Scale           `json:"scale,omitempty" jsonschema_description:"Scale a Deployment or a StatefulSet."`
	Rollout    *Workload        `json:"rollout,omitempty" jsonschema_description:"As kubectl rollout restart, without waiting."`
	Drain      *Drain           `json:"drain,omitempty" jsonschema_description:"Cordon nodes and evict their pods, without waiting."`
	Controller *Lifecycle       `json:"controller,omitempty" jsonschema:"enum=stop,enum=start,enum=crash" jsonschema_description:"After a crash it starts again in 5s."`
	Settings   *Reconfiguration `json:"settings,omitempty" jsonschema_description:"Change some of the controllers' flags, from the next start on."`
	Fault      *Fault           `json:"fault,omitempty"`
	Heal       *Nothing         `json:"heal,omitempty" jsonschema_description:"End all faults."`
	Wait       *Duration        `json:"wait,omitempty" jsonschema_description:"Let time pass."`
	Settle     *Duration        `json:"settle,omitempty" jsonschema_description:"Run until nothing is under way and the cloud matches the cluster, within this limit."`
	Mark       *Nothing         `json:"mark,omitempty" jsonschema_description:"Forget earlier Call, Outage and Event records."`
	Expect     *Expect          `json:"expect,omitempty"`
	Request    *Request         `json:"request,omitempty" jsonschema_description:"Route one request through a Lattice service, and judge where it goes."`
}

// bareVerbs can stand alone, with no argument.
var bareVerbs = []string{"settle", "heal", "mark"}

// DefaultSettle is the limit of a bare settle.
const DefaultSettle = Duration(30 * time.Minute)

// Nothing is the argument of a verb that takes none.
type Nothing struct{}

// A Lifecycle is something that happens to the controllers' process.
type Lifecycle string

// The arguments of the controller step.
const (
	Stop  Lifecycle = "stop"
	Start Lifecycle = "start"
	Crash Lifecycle = "crash"
)

// A WorkloadKind is a kind that can be rolled out.
type WorkloadKind string

// The kinds of workload.
const (
	Deployment  WorkloadKind = "Deployment"
	StatefulSet WorkloadKind = "StatefulSet"
	DaemonSet   WorkloadKind = "DaemonSet"
)

// A Workload names a Deployment, a StatefulSet or a DaemonSet.
type Workload struct {
	Kind      WorkloadKind `json:"kind,omitempty" jsonschema:"enum=Deployment,enum=StatefulSet,enum=DaemonSet" jsonschema_description:"Default: Deployment."`
	Name      string       `json:"name" jsonschema:"required"`
	Namespace string       `json:"namespace,omitempty" jsonschema_description:"Default: default."`
}

// Scale sets a workload's size.
type Scale struct {
	Workload
	Replicas int32 `json:"replicas" jsonschema:"required,minimum=0,maximum=5000"`
}

// Drain picks nodes.
type Drain struct {
	Node   string            `json:"node,omitempty"`
	Labels map[string]string `json:"labels,omitempty" jsonschema_description:"Every node that has these."`
}

// Patch changes what a selector matches.
type Patch struct {
	Selector
	With *document.Node `json:"with" jsonschema:"required"`
}

// Expect counts what a selector matches.
type Expect struct {
	Selector
	Count  *Count    `json:"count,omitempty" jsonschema_description:"Default: at least 1."`
	Within *Duration `json:"within,omitempty" jsonschema_description:"It must come to hold within this time."`
	For    *Duration `json:"for,omitempty" jsonschema_description:"It must hold for this whole time."`
}

// DecodeNode implements [document.Decoder].
func (s *Step) DecodeNode(n *document.Node, _ string) error {
	s.Node = n
	verb := n.Text
	bare := n.Kind == document.String
	switch {
	case len(n.Entries) > 1:
		return n.Entries[1].Errorf("a step has one verb, but this has %q and %q; start a new step with a dash, or indent %[2]q under %[1]q",
			n.Entries[0].Key, n.Entries[1].Key)
	case len(n.Entries) == 1:
		verb = n.Entries[0].Key
		bare = n.Entries[0].Value.Kind == document.Null
	case !bare:
		return n.Errorf("a step is a verb such as settle, or a map such as {wait: 30s}; this is %s", n)
	}

	var verbs []string
	for _, f := range document.Fields(reflect.TypeFor[Verbs]()) {
		verbs = append(verbs, f.Name)
	}
	switch {
	case !slices.Contains(verbs, verb):
		return n.Errorf("unknown step %q; %s", verb, document.Suggest(verb, verbs))
	case bare && !slices.Contains(bareVerbs, verb):
		return n.Errorf("the step %q needs an argument; write it after `%[1]s:`", verb)
	case !bare && (verb == "heal" || verb == "mark") && n.Get(verb).String() != "{}":
		return n.Errorf("the step %q takes no argument; write just `- %[1]s`", verb)
	case verb == "scale" && n.TextAt(verb, "kind") == string(DaemonSet):
		return n.Get(verb, "kind").Errorf("a DaemonSet has no replicas to scale; change a NodeGroup's count, or the nodes' labels")
	case !bare:
		return document.Decode(n, &s.Verbs, "step")
	case verb == "settle":
		s.Settle = new(DefaultSettle)
	case verb == "heal":
		s.Heal = &Nothing{}
	default:
		s.Mark = &Nothing{}
	}
	return nil
}

// String returns the step on one line. An apply shows its items by name, so
// that how a manifest is spelt does not reach the trace.
func (s *Step) String() string {
	switch {
	case s.Apply != nil:
		return "apply: " + s.Apply.summary()
	case s.Node.Kind == document.String:
		return s.Node.Text
	case s.Node.Entries[0].Value.Kind == document.Null:
		return s.Node.Entries[0].Key
	default:
		return s.Node.Entries[0].Key + ": " + s.Node.Entries[0].Value.String()
	}
}

// A Count is how many matches are expected.
type Count Bounds

// Bounds is a range with either end left open.
type Bounds struct {
	Min int  `json:"min,omitempty" jsonschema:"minimum=0"`
	Max *int `json:"max,omitempty" jsonschema:"minimum=0"`
}

// DecodeNode implements [document.Decoder].
func (c *Count) DecodeNode(n *document.Node, path string) error {
	var err error
	if n.Kind == document.Map {
		err = document.Decode(n, (*Bounds)(c), path)
	} else if err = document.Decode(n, &c.Min, path); err == nil {
		c.Max = new(c.Min)
	}
	switch {
	case err != nil:
		return err
	case n.Kind == document.Map && len(n.Entries) == 0:
		return n.Errorf("%s needs min or max", path)
	case c.Min < 0 || c.Max != nil && *c.Max < c.Min:
		return n.Errorf("%s is %s, which no count can meet", path, n)
	}
	return nil
}

// Holds reports whether n is within the bounds. A nil count asks for at least one.
func (c *Count) Holds(n int) bool {
	if c == nil {
		return n >= 1
	}
	return n >= c.Min && (c.Max == nil || n <= *c.Max)
}

func (c *Count) String() string {
	switch {
	case c == nil:
		return "at least 1"
	case c.Max == nil:
		return fmt.Sprintf("at least %d", c.Min)
	case c.Min == *c.Max:
		return fmt.Sprintf("exactly %d", c.Min)
	case c.Min == 0:
		return fmt.Sprintf("at most %d", *c.Max)
	default:
		return fmt.Sprintf("%d to %d", c.Min, *c.Max)
	}
}
