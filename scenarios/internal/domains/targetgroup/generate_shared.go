package targetgroup

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/scenarios/internal/generate"
)

const otherAccount = "444455556666"

// generateSharedGroups writes a cluster whose target groups are shared with other clusters,
// lie in another account, take QUIC or are capped.
func generateSharedGroups(d generate.Random) string {
	steps := []string{fmt.Sprintf("apply: [{kind: NodeGroup, name: node, count: %d}, {kind: SecurityGroup, name: sg-lb}, {kind: SecurityGroup, name: sg-probe}, %s]",
		1+d.IntN(3), gatedNamespace(d))}
	var apps []*sharedApp
	for i := range 1 + d.IntN(2) {
		g := newSharedApp(d, fmt.Sprint("app-", i+1))
		apps = append(apps, g)
		steps = append(steps, g.create()...)
		if g.shared && d.IntN(3) == 0 {
			sibling := g.sibling()
			apps = append(apps, sibling)
			steps = append(steps, sibling.deploy()...)
		}
	}
	steps = append(steps, "settle")
	for range 2 + d.IntN(7) {
		steps = append(append(steps, apps[d.IntN(len(apps))].change()...), d.Pause())
	}
	return generate.Scenario("controllers: targetgroup, "+d.Sometimes(0.25, "max-targets-per-target-group: "+d.Pick("2", "3", "5")), steps)
}

// A sharedApp is an app whose target group may be shared, or be in another account.
type sharedApp struct {
	app
	shared, quic bool
	// role is the ARN through which it reaches its group, if any.
	role string
	// foreignTargets counts the other cluster's targets so far, and pods the QUIC pods.
	foreignTargets, pods int
}

func newSharedApp(d generate.Random, name string) *sharedApp {
	g := &sharedApp{app: newApp(d, name), shared: d.IntN(4) > 0}
	g.quic = !g.Instances && d.IntN(4) == 0
	if g.quic {
		g.Balancer = "balancer: nlb, protocol: " + d.Pick("QUIC", "TCP_QUIC") + ", "
	}
	if !g.Instances && d.IntN(3) == 0 {
		g.role = "arn:aws:iam::" + otherAccount + ":role/" + name
		g.GroupFields += "account: '" + otherAccount + "', " + d.Sometimes(0.3, "vpc: vpc-0000aaaa, ")
		g.spec = "iamRoleArnToAssume: '" + g.role + "', assumeRoleExternalId: secret, "
	}
	g.spec += d.Sometimes(0.2, g.networking()) + fmt.Sprintf("multiClusterTargetGroup: %t, ", g.shared)
	g.annotations = d.Sometimes(0.2, v1beta1.CheckpointAnnotation+": a/b, "+v1beta1.CheckpointTimeAnnotation+": '1'")
	return g
}

// sibling returns another app in the same group, often of the same pods.
func (g *sharedApp) sibling() *sharedApp {
	sibling := *g
	sibling.Name = g.Name + "-twin"
	sibling.Gate = ""
	sibling.foreignTargets = 100
	sibling.pods = 100
	if g.IntN(2) == 0 {
		sibling.Selects = sibling.Name
	}
	return &sibling
}

func (g *sharedApp) create() []string {
	items := []string{g.group(), g.roleRecord("secret", false)}
	if g.shared && g.IntN(4) > 0 {
		items = append(items, g.foreignTarget())
	}
	if g.shared && !g.quic && !g.Instances && g.IntN(4) == 0 { // What upstream has left.
		items = append(items, g.foreignTarget(), fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s%s}, data: {%s: '%s:8080'}}",
			v1beta1.TargetsPrefix, g.Name, v1beta1.TargetsKey, g.foreignTargetID()))
	}
	return append([]string{"apply: [" + strings.Join(items, ", ") + "]"}, g.deploy()...)
}

func (g *sharedApp) deploy() []string {
	steps := g.app.deploy()
	if g.quic { // A Deployment's pods cannot have an id each.
		steps[len(steps)-1] = "apply: [" + g.pod() + ", " + g.pod() + "]"
	}
	return steps
}

func (g *sharedApp) roleRecord(externalID string, denied bool) string {
	return fmt.Sprintf("{kind: Role, name: 'arn:aws:iam::%s:role/%s', externalId: %s, denied: %t}", otherAccount, g.groupName, externalID, denied)
}

func (g *sharedApp) foreignTargetID() string {
	switch {
	case g.Instances:
		return "node-1"
	case g.IPv6:
		return fmt.Sprintf("2001:db8:ffff::%d", g.foreignTargets)
	default:
		return fmt.Sprintf("10.9.0.%d", g.foreignTargets)
	}
}

// foreignTarget returns a new target of another cluster.
func (g *sharedApp) foreignTarget() string {
	g.foreignTargets++
	fields := fmt.Sprintf("id: '%s', port: 8080, zone: us-west-2a", g.foreignTargetID())
	if g.quic {
		fields += fmt.Sprintf(", serverID: '0xff%014x'", g.foreignTargets)
	}
	return "{kind: Target, group: " + g.groupName + ", " + fields + "}"
}

// pod returns a new QUIC pod, whose id may be missing, malformed or the last one's.
func (g *sharedApp) pod() string {
	g.pods++
	id := func(n int) string { return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%08d", n)) }
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, labels: {app: %s}, annotations: {%s: server}}, "+
		"spec: {containers: [{name: server, image: server, ports: [{name: app, containerPort: 8080}], env: [{name: %s, value: '%s'}]}]}}",
		g.Name, g.pods, g.Selects, v1beta1.QUICContainersAnnotation, v1beta1.QUICServerIDVariable,
		g.Pick(id(g.pods), id(g.pods), id(g.pods), id(g.pods), g.Pick("", "c2hvcnQ=", id(g.pods-1))))
}

func (g *sharedApp) change() []string {
	switch n := g.IntN(10); {
	case n == 0:
		return []string{"apply: [" + g.foreignTarget() + "]"}
	case n == 1 && g.role != "":
		steps := []string{"apply: [" + g.roleRecord(g.Pick("secret", "changed"), g.IntN(2) == 0) + "]", g.Pick("controller: crash", "wait: 1s")}
		if g.IntN(3) > 0 {
			steps = append(steps, g.Pause(), "apply: ["+g.roleRecord("secret", false)+"]")
		}
		return steps
	case n == 2:
		return []string{fmt.Sprintf("patch: {kind: TargetGroupBinding, name: %s, with: {spec: {multiClusterTargetGroup: %t}}}", g.Name, g.IntN(2) == 0)}
	case !g.quic:
		return g.app.change()
	case n < 5:
		return []string{"apply: [" + g.pod() + "]"}
	case n < 8: // The next pod may take its address.
		return []string{"delete: {kind: Pod, labels: {app: " + g.Selects + "}}", g.Pick("wait: 1s", "wait: 35s"), "apply: [" + g.pod() + "]"}
	default:
		return g.replace("TargetGroupBinding", g.binding())
	}
}
