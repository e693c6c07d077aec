package generate

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

const otherAccount = "444455556666"

// SharedGroups writes a cluster whose target groups are shared with other clusters,
// lie in another account, take QUIC or are capped.
func SharedGroups(random *rand.Rand) string {
	d := dice{random}
	steps := []string{fmt.Sprintf("apply: [{kind: NodeGroup, name: node, count: %d}, {kind: SecurityGroup, name: sg-lb}, {kind: SecurityGroup, name: sg-probe}, %s]",
		1+d.IntN(3), d.gatedNamespace())}
	var guests []*guest
	for i := range 1 + d.IntN(2) {
		g := newGuest(d, fmt.Sprint("app-", i+1))
		guests, steps = append(guests, g), append(steps, g.arrive()...)
		if g.shared && d.IntN(3) == 0 {
			twin := g.twin()
			guests, steps = append(guests, twin), append(steps, twin.deploy()...)
		}
	}
	steps = append(steps, "settle")
	for range 2 + d.IntN(7) {
		steps = append(append(steps, guests[d.IntN(len(guests))].change()...), d.pause())
	}
	return scenario("controllers: targetgroup, "+d.sometimes(0.25, "max-targets-per-target-group: "+d.pick("2", "3", "5")), steps)
}

// A guest is an app whose group may not be its own alone.
type guest struct {
	app
	shared, quic bool
	// role is the ARN through which it reaches its group, if any.
	role string
	// strangers counts the other cluster's targets so far, and pods the QUIC pods.
	strangers, pods int
}

func newGuest(d dice, name string) *guest {
	g := &guest{app: newApp(d, name), shared: d.IntN(4) > 0}
	if g.quic = !g.instances && d.IntN(4) == 0; g.quic {
		g.balancer = "balancer: nlb, protocol: " + d.pick("QUIC", "TCP_QUIC") + ", "
	}
	if !g.instances && d.IntN(3) == 0 {
		g.role = "arn:aws:iam::" + otherAccount + ":role/" + name
		g.groupFields += "account: '" + otherAccount + "', " + d.sometimes(0.3, "vpc: vpc-0000aaaa, ")
		g.spec = "iamRoleArnToAssume: '" + g.role + "', assumeRoleExternalId: secret, "
	}
	g.spec += d.sometimes(0.2, g.networking()) + fmt.Sprintf("multiClusterTargetGroup: %t, ", g.shared)
	g.annotations = d.sometimes(0.2, v1beta1.CheckpointAnnotation+": a/b, "+v1beta1.CheckpointTimeAnnotation+": '1'")
	return g
}

// twin returns another app in the same group, often of the same pods.
func (g *guest) twin() *guest {
	twin := *g
	twin.name, twin.gate, twin.strangers, twin.pods = g.name+"-twin", "", 100, 100
	if g.IntN(2) == 0 {
		twin.selects = twin.name
	}
	return &twin
}

func (g *guest) arrive() []string {
	items := []string{g.group(), g.roleRecord("secret", false)}
	if g.shared && g.IntN(4) > 0 {
		items = append(items, g.stranger())
	}
	if g.shared && !g.quic && !g.instances && g.IntN(4) == 0 { // What upstream has left.
		items = append(items, g.stranger(), fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s%s}, data: {%s: '%s:8080'}}",
			v1beta1.TargetsPrefix, g.name, v1beta1.TargetsKey, g.strangersID()))
	}
	return append([]string{"apply: [" + strings.Join(items, ", ") + "]"}, g.deploy()...)
}

func (g *guest) deploy() []string {
	steps := g.app.deploy()
	if g.quic { // A Deployment's pods cannot have an id each.
		steps[len(steps)-1] = "apply: [" + g.pod() + ", " + g.pod() + "]"
	}
	return steps
}

func (g *guest) roleRecord(externalID string, denied bool) string {
	return fmt.Sprintf("{kind: Role, name: 'arn:aws:iam::%s:role/%s', externalId: %s, denied: %t}", otherAccount, g.groupName, externalID, denied)
}

func (g *guest) strangersID() string {
	switch {
	case g.instances:
		return "node-1"
	case g.ipv6:
		return fmt.Sprintf("2001:db8:ffff::%d", g.strangers)
	default:
		return fmt.Sprintf("10.9.0.%d", g.strangers)
	}
}

// stranger returns a new target of another cluster.
func (g *guest) stranger() string {
	g.strangers++
	fields := fmt.Sprintf("id: '%s', port: 8080, zone: us-west-2a", g.strangersID())
	if g.quic {
		fields += fmt.Sprintf(", serverID: '0xff%014x'", g.strangers)
	}
	return "{kind: Target, group: " + g.groupName + ", " + fields + "}"
}

// pod returns a new QUIC pod, whose id may be missing, malformed or the last one's.
func (g *guest) pod() string {
	g.pods++
	id := func(n int) string { return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%08d", n)) }
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, labels: {app: %s}, annotations: {%s: server}}, "+
		"spec: {containers: [{name: server, image: server, ports: [{name: app, containerPort: 8080}], env: [{name: %s, value: '%s'}]}]}}",
		g.name, g.pods, g.selects, v1beta1.QUICContainersAnnotation, v1beta1.QUICServerIDVariable,
		g.pick(id(g.pods), id(g.pods), id(g.pods), id(g.pods), g.pick("", "c2hvcnQ=", id(g.pods-1))))
}

func (g *guest) change() []string {
	switch n := g.IntN(10); {
	case n == 0:
		return []string{"apply: [" + g.stranger() + "]"}
	case n == 1 && g.role != "":
		steps := []string{"apply: [" + g.roleRecord(g.pick("secret", "changed"), g.IntN(2) == 0) + "]", g.pick("controller: crash", "wait: 1s")}
		if g.IntN(3) > 0 {
			steps = append(steps, g.pause(), "apply: ["+g.roleRecord("secret", false)+"]")
		}
		return steps
	case n == 2:
		return []string{fmt.Sprintf("patch: {kind: TargetGroupBinding, name: %s, with: {spec: {multiClusterTargetGroup: %t}}}", g.name, g.IntN(2) == 0)}
	case !g.quic:
		return g.app.change()
	case n < 5:
		return []string{"apply: [" + g.pod() + "]"}
	case n < 8: // The next pod may take its address.
		return []string{"delete: {kind: Pod, labels: {app: " + g.selects + "}}", g.pick("wait: 1s", "wait: 35s"), "apply: [" + g.pod() + "]"}
	default:
		return g.replace("TargetGroupBinding", g.binding())
	}
}
