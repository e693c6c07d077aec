package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// annotations reads the annotations with one prefix from several objects. The first object that has an annotation wins. Its
// methods return a default for a bad value, and keep the first error in err.
type annotations struct {
	prefix  string
	objects []*manifests.Object
	err     error
}

func hasAnnotation(o *manifests.Object, prefixes ...string) bool {
	return shutdown.HasKeyWithPrefix(texts(o.Node.Get("metadata", "annotations")), prefixes...)
}

func (a *annotations) get(name string) *document.Node {
	for _, o := range a.objects {
		if n := o.Annotation(a.prefix + name); n != nil && n.Kind != document.Null {
			return n
		}
	}
	return nil
}

func (a *annotations) text(name string) string { return a.get(name).TextAt() }

func (a *annotations) refuse(name string, n *document.Node, value, remedy string) {
	a.err = cmp.Or(a.err, n.Errorf("annotation %s%s cannot have %q; %s", a.prefix, name, value, remedy))
}

func (a *annotations) targetType(name string) TargetType {
	n := a.get(name)
	choices := []string{string(IP), string(Instance)}
	if n != nil && !slices.Contains(choices, n.Text) {
		a.refuse(name, n, n.Text, document.Suggest(n.Text, choices))
		return ""
	}
	return TargetType(n.TextAt())
}

func (a *annotations) number(name string, fallback, low, high int32) int32 {
	n := a.get(name)
	if n == nil {
		return fallback
	}
	return a.within(name, n, n.Text, low, high)
}

func (a *annotations) within(name string, n *document.Node, text string, low, high int32) int32 {
	number, err := strconv.ParseInt(text, 10, 32)
	if err != nil || int32(number) < low || int32(number) > high {
		a.refuse(name, n, text, fmt.Sprintf("give a whole number from %d to %d", low, high))
		return low
	}
	return int32(number)
}

// check reads an ELB health check from the annotations with the given names.
func (a *annotations) check(defaults Check, interval, healthy, unhealthy string) Check {
	return Check{
		Interval:           seconds(a.number(interval, int32(defaults.Interval/time.Second), 5, 300)),
		HealthyThreshold:   a.number(healthy, defaults.HealthyThreshold, 2, 10),
		UnhealthyThreshold: a.number(unhealthy, defaults.UnhealthyThreshold, 2, 10),
	}
}

// The attributes of a target group that decide when its connections are closed.
const (
	DeregistrationTimeout     = "deregistration_delay.timeout_seconds"
	deregistrationTermination = "deregistration_delay.connection_termination.enabled"
	UnhealthyTermination      = "target_health_state.unhealthy.connection_termination.enabled"
	UnhealthyDraining         = "target_health_state.unhealthy.draining_interval_seconds"
)

// groupAttributes reads a target group's attributes. It also records the object that a patch should edit: the one that
// has the annotation, or else the last.
func (a *annotations) groupAttributes(into *TargetGroup) {
	const name = "target-group-attributes"
	a.attributes(name, into)
	holder := a.objects[len(a.objects)-1]
	if i := slices.IndexFunc(a.objects, func(o *manifests.Object) bool { return o.Annotation(a.prefix+name) != nil }); i >= 0 {
		holder = a.objects[i]
	}
	into.Attributes = Annotation{APIVersion: holder.Type.GroupVersion().String(), Kind: holder.Type.Kind, Name: holder.Name, Key: a.prefix + name, Text: a.text(name)}
}

// attributes reads an annotation of key=value pairs. The pairs of all the objects are merged.
func (a *annotations) attributes(name string, into *TargetGroup) {
	for _, o := range slices.Backward(a.objects) {
		n := o.Annotation(a.prefix + name)
		for pair := range strings.SplitSeq(n.TextAt(), ",") {
			key, value, paired := strings.Cut(strings.TrimSpace(pair), "=")
			switch {
			case !paired && key != "":
				a.refuse(name, n, key, "write key=value pairs, with commas between")
			case key == deregistrationTermination:
				into.ResetsDeregistered = *a.boolean(name, n, value)
			case key == UnhealthyTermination:
				into.ResetsUnhealthy = *a.boolean(name, n, value)
			case key == DeregistrationTimeout:
				into.DeregistrationDelay = new(seconds(a.within(name, n, value, 0, 3600)))
			case key == "load_balancing.cross_zone.enabled" && value != "use_load_balancer_configuration":
				into.CrossZone = a.boolean(name, n, value)
			}
		}
	}
}

func (a *annotations) boolean(name string, n *document.Node, text string) *bool {
	value, err := strconv.ParseBool(text)
	if err != nil {
		a.refuse(name, n, text, "give true or false")
	}
	return &value
}

// readTargetOptions reads the health check's port and the node selector, whose annotations have the same names for an ALB and
// an NLB.
func (a *annotations) readTargetOptions(c *candidate) {
	if port := a.text("healthcheck-port"); !c.isTrafficPort(port) {
		c.checkPort = port
	}
	if a.get("target-node-labels") != nil && c.TargetType != IP {
		c.assume(everyNodeAssumption)
	}
}

const everyNodeAssumption = "every node is taken to be a target, though labels choose among them"

func (c *candidate) isTrafficPort(port string) bool {
	return slices.Contains([]string{"", "traffic-port", c.Port.Name, strconv.Itoa(int(c.Port.NodePort))}, port) ||
		c.TargetType == IP && (port == c.Port.TargetPort.String() || port == new(c.TargetPort()).String())
}

func seconds[T int32 | int64](n T) time.Duration { return time.Duration(n) * time.Second }
