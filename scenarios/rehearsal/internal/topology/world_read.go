package topology

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/domains/common"
	"github.com/towtank/towtank/scenarios/internal/domains/targetgroup"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

// readWorld reads the --world files, in which the user describes their cloud and programs.
func (s *scanner) readWorld() error {
	for _, source := range s.opts.World {
		documents, err := manifests.Parse(source)
		if err != nil {
			return err
		}
		if len(documents) == 0 {
			return document.Position{File: source.Name}.Errorf("this world is empty; %s", worldRemedy)
		}
		if err := readEach(documents, s.world.add); err != nil {
			return err
		}
	}
	return nil
}

const worldRemedy = "give records of the kinds TargetGroup, App, NodeGroup and BackendService, or the output of `aws elbv2 describe-target-groups`"

func readEach(nodes []*document.Node, read func(*document.Node) error) error {
	for _, n := range nodes {
		if err := read(n); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) add(n *document.Node) error {
	if groups := n.Get("TargetGroups"); groups != nil && groups.Kind == document.List {
		return readEach(groups.Items, w.addListed)
	}
	kind := n.TextAt("kind")
	n.Delete("kind")
	switch {
	case n.Kind == document.List:
		return readEach(n.Items, w.add)
	case kind == "TargetGroup":
		return w.addGroup(n)
	case kind == "App":
		return w.addApp(n)
	case kind == "NodeGroup":
		var group common.NodeGroup
		err := document.Decode(n, &group, kind)
		w.nodes += ptr.Deref(group.Count, 3)
		return err
	case kind == "BackendService":
		b := &worldBackend{node: n}
		w.backends = append(w.backends, b)
		return document.Decode(n, &b.BackendService, kind)
	case n.Get("TargetGroupArn") != nil:
		return w.addListed(n)
	case kind == "":
		return n.Errorf("this has no kind; %s", worldRemedy)
	default:
		return n.Errorf("a world cannot have the kind %q; %s", kind, worldRemedy)
	}
}

func (w *world) addGroup(n *document.Node) error {
	g := &worldGroup{at: n.Position}
	if err := (document.Options{Partial: n.Get("arn") != nil}).Decode(n, &g.TargetGroup, "TargetGroup"); err != nil {
		return err
	}
	g.Name = cmp.Or(g.Name, groupName(g.ARN))
	return w.keep(g)
}

// keep validates a target group's record, and stores it.
func (w *world) keep(g *worldGroup) error {
	if d := duration(g.HealthCheck.Interval); d != nil && (*d < 5*time.Second || *d > 300*time.Second) {
		return g.at.Errorf("target group %s is checked every %s, but ELBv2 takes 5s to 300s", g.Name, *d)
	}
	if d := duration(g.DeregistrationDelay); d != nil && *d > time.Hour {
		return g.at.Errorf("target group %s has a deregistrationDelay of %s, but ELBv2 takes at most 1h", g.Name, *d)
	}
	w.groups = append(w.groups, g)
	return nil
}

func (w *world) addApp(n *document.Node) error {
	var app common.App
	if err := document.Decode(n, &app, "App"); err != nil {
		return err
	}
	if !ptr.Deref(app.Ready, true) || !ptr.Deref(app.Healthy, true) {
		return n.Errorf("App %s is not ready or not healthy, so there is nothing to rehearse; give only its startup and shutdown", app.Name)
	}
	w.apps = append(w.apps, App{Labels: app.Labels, Startup: duration(app.Startup), Shutdown: given(n, "shutdown", app.Shutdown), at: n.Position})
	return nil
}

// addListed adds a target group from the output of describe-target-groups.
func (w *world) addListed(n *document.Node) error {
	var listed struct {
		TargetGroupArn, TargetGroupName, TargetType, Protocol string
		LoadBalancerArns                                      []string
		HealthCheckEnabled                                    *bool
		HealthCheckIntervalSeconds                            int32
		HealthyThresholdCount, UnhealthyThresholdCount        int
	}
	if json.Unmarshal(n.JSON(), &listed) != nil || listed.TargetGroupArn == "" && listed.TargetGroupName == "" {
		return n.Errorf("this is not a target group as `aws elbv2 describe-target-groups` prints it")
	}
	g := &worldGroup{at: n.Position, listed: true, checkPort: n.TextAt("HealthCheckPort"), TargetGroup: targetgroup.TargetGroup{
		Name: cmp.Or(listed.TargetGroupName, groupName(listed.TargetGroupArn)), ARN: listed.TargetGroupArn,
		Type: listed.TargetType, Protocol: listed.Protocol,
		HealthCheck: targetgroup.HealthCheck{
			Enabled: listed.HealthCheckEnabled, HealthyThreshold: listed.HealthyThresholdCount, UnhealthyThreshold: listed.UnhealthyThresholdCount,
		},
	}}
	if listed.HealthCheckIntervalSeconds != 0 {
		g.HealthCheck.Interval = new(record.Duration(seconds(listed.HealthCheckIntervalSeconds)))
	}
	switch balancers := strings.Join(listed.LoadBalancerArns, " "); {
	case listed.Protocol == "GENEVE":
		g.Balancer = "gateway"
	case strings.Contains(balancers, ":loadbalancer/net/"):
		g.Balancer = string(NLB)
	case strings.Contains(balancers, ":loadbalancer/app/"):
		g.Balancer = string(ALB)
	}
	return w.keep(g)
}
