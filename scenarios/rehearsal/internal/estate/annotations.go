package estate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/intake"
)

// annotations reads those with a prefix from some objects, of which the first
// wins. It keeps the first error, and gives a bad value's default.
type annotations struct {
	prefix  string
	objects []*intake.Object
	err     error
}

func annotated(prefix string, objects ...*intake.Object) *annotations {
	return &annotations{prefix: prefix, objects: objects}
}

func hasAnnotation(o *intake.Object, prefixes ...string) bool {
	for key := range texts(o.Node.Get("metadata", "annotations")) {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			return true
		}
	}
	return false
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
	n, choices := a.get(name), []string{string(IP), string(Instance)}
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
		a.refuse(name, n, text, "give a whole number from "+strconv.Itoa(int(low))+" to "+strconv.Itoa(int(high)))
		return low
	}
	return int32(number)
}

// check reads the annotations of an ELB health check, which have these names.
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

// groupAttributes reads those of a front's group, and notes which object has them, or else the last.
func (a *annotations) groupAttributes(into *Front) {
	const name = "target-group-attributes"
	a.attributes(name, into)
	holder := a.objects[len(a.objects)-1]
	if i := slices.IndexFunc(a.objects, func(o *intake.Object) bool { return o.Annotation(a.prefix+name) != nil }); i >= 0 {
		holder = a.objects[i]
	}
	into.Attributes = Annotation{APIVersion: holder.Type.GroupVersion().String(), Kind: holder.Type.Kind, Name: holder.Name, Key: a.prefix + name, Text: a.text(name)}
}

// attributes reads the annotations of that name, as key=value pairs. Those of all the objects count.
func (a *annotations) attributes(name string, into *Front) {
	for _, o := range slices.Backward(a.objects) {
		n := o.Annotation(a.prefix + name)
		for pair := range strings.SplitSeq(n.TextAt(), ",") {
			key, value, paired := strings.Cut(strings.TrimSpace(pair), "=")
			switch {
			case !paired && key != "":
				a.refuse(name, n, key, "write key=value pairs, with commas between")
			case key == deregistrationTermination:
				into.ResetsDeregistered = *a.truth(name, n, value)
			case key == UnhealthyTermination:
				into.ResetsUnhealthy = *a.truth(name, n, value)
			case key == DeregistrationTimeout:
				into.DeregistrationDelay = new(seconds(a.within(name, n, value, 0, 3600)))
			case key == "load_balancing.cross_zone.enabled" && value != "use_load_balancer_configuration":
				into.CrossZone = a.truth(name, n, value)
			}
		}
	}
}

func (a *annotations) truth(name string, n *document.Node, text string) *bool {
	value, err := strconv.ParseBool(text)
	if err != nil {
		a.refuse(name, n, text, "give true or false")
	}
	return &value
}

// placement reads what the ALB's and the NLB's annotations of the same names say about the nodes and the check's port.
func (a *annotations) placement(c *claim) {
	if port := a.text("healthcheck-port"); !c.isTrafficPort(port) {
		c.checkPort = port
	}
	if a.get("target-node-labels") != nil && c.TargetType != IP {
		c.assume(everyNode)
	}
}

const everyNode = "every node is taken to be a target, though labels choose among them"

func (c *claim) isTrafficPort(port string) bool {
	names := []string{"", "traffic-port", c.Port.Name, strconv.Itoa(int(c.Port.NodePort))}
	if c.TargetType == IP {
		names = append(names, c.Port.TargetPort.String())
		if c.Port.TargetPort.String() == "0" {
			names = append(names, strconv.Itoa(int(c.Port.Port)))
		}
	}
	return slices.Contains(names, port)
}

func seconds[T int32 | int64](n T) time.Duration { return time.Duration(n) * time.Second }
