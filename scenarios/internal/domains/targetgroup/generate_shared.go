package targetgroup

import (
	"encoding/base64"
	"fmt"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/scenarios/internal/generate"
)

const otherAccount = "444455556666"

// generateSharedGroups writes a cluster whose target groups are shared with other clusters,
// lie in another account, take QUIC or are capped.
func generateSharedGroups(r generate.Random) string {
	steps := []string{fmt.Sprintf("apply: [{kind: NodeGroup, name: node, count: %d}, {kind: SecurityGroup, name: sg-lb}, {kind: SecurityGroup, name: sg-probe}, %s]",
		1+r.IntN(3), gatedNamespace(r))}
	var apps []*sharedApp
	for i := range 1 + r.IntN(2) {
		a := newSharedApp(r, fmt.Sprint("app-", i+1))
		apps = append(apps, a)
		steps = append(steps, a.create()...)
		if a.shared && r.IntN(3) == 0 {
			sibling := a.sibling()
			apps = append(apps, sibling)
			steps = append(steps, sibling.deploy()...)
		}
	}
	steps = append(steps, "settle")
	for range 2 + r.IntN(7) {
		steps = append(append(steps, apps[r.IntN(len(apps))].change()...), r.Pause())
	}
	return generate.Scenario("controllers: targetgroup, "+r.Sometimes(0.25, "max-targets-per-target-group: "+r.Pick("2", "3", "5")), steps)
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

func newSharedApp(r generate.Random, name string) *sharedApp {
	a := &sharedApp{app: newApp(r, name), shared: r.IntN(4) > 0}
	a.quic = !a.Instances && r.IntN(4) == 0
	if a.quic {
		a.Balancer = "balancer: nlb, protocol: " + r.Pick("QUIC", "TCP_QUIC") + ", "
	}
	if !a.Instances && r.IntN(3) == 0 {
		a.role = "arn:aws:iam::" + otherAccount + ":role/" + name
		a.GroupFields += "account: '" + otherAccount + "', " + r.Sometimes(0.3, "vpc: vpc-0000aaaa, ")
		a.spec = "iamRoleArnToAssume: '" + a.role + "', assumeRoleExternalId: secret, "
	}
	a.spec += r.Sometimes(0.2, a.networking()) + fmt.Sprintf("multiClusterTargetGroup: %t, ", a.shared)
	a.annotations = r.Sometimes(0.2, v1beta1.CheckpointAnnotation+": a/b, "+v1beta1.CheckpointTimeAnnotation+": '1'")
	return a
}

// sibling returns another app in the same group, often of the same pods.
func (a *sharedApp) sibling() *sharedApp {
	sibling := *a
	sibling.Name = a.Name + "-twin"
	sibling.Gate = ""
	sibling.foreignTargets = 100
	sibling.pods = 100
	if a.IntN(2) == 0 {
		sibling.Selects = sibling.Name
	}
	return &sibling
}

func (a *sharedApp) create() []string {
	items := []string{a.group(), a.roleRecord("secret", false)}
	if a.shared && a.IntN(4) > 0 {
		items = append(items, a.foreignTarget())
	}
	if a.shared && !a.quic && !a.Instances && a.IntN(4) == 0 { // A target and its ConfigMap, left by the AWS Load Balancer Controller.
		items = append(items, a.foreignTarget(), fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s%s}, data: {%s: '%s:8080'}}",
			v1beta1.TargetsPrefix, a.Name, v1beta1.TargetsKey, a.foreignTargetID()))
	}
	return append([]string{generate.Apply(items...)}, a.deploy()...)
}

func (a *sharedApp) deploy() []string {
	steps := a.app.deploy()
	if a.quic { // A Deployment's pods cannot each have their own QUIC server id.
		steps[len(steps)-1] = generate.Apply(a.pod(), a.pod())
	}
	return steps
}

func (a *sharedApp) roleRecord(externalID string, denied bool) string {
	return fmt.Sprintf("{kind: Role, name: 'arn:aws:iam::%s:role/%s', externalId: %s, denied: %t}", otherAccount, a.groupName, externalID, denied)
}

func (a *sharedApp) foreignTargetID() string {
	switch {
	case a.Instances:
		return "node-1"
	case a.IPv6:
		return fmt.Sprintf("2001:db8:ffff::%d", a.foreignTargets)
	default:
		return fmt.Sprintf("10.9.0.%d", a.foreignTargets)
	}
}

// foreignTarget returns a new target of another cluster.
func (a *sharedApp) foreignTarget() string {
	a.foreignTargets++
	fields := fmt.Sprintf("id: '%s', port: 8080, zone: us-west-2a", a.foreignTargetID())
	if a.quic {
		fields += fmt.Sprintf(", serverID: '0xff%014x'", a.foreignTargets)
	}
	return "{kind: Target, group: " + a.groupName + ", " + fields + "}"
}

// pod returns a new QUIC pod, whose server id may be missing, malformed or the same as the previous pod's.
func (a *sharedApp) pod() string {
	a.pods++
	id := func(n int) string { return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%08d", n)) }
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, labels: {app: %s}, annotations: {%s: server}}, "+
		"spec: {containers: [{name: server, image: server, ports: [{name: app, containerPort: 8080}], env: [{name: %s, value: '%s'}]}]}}",
		a.Name, a.pods, a.Selects, v1beta1.QUICContainersAnnotation, v1beta1.QUICServerIDVariable,
		a.Pick(id(a.pods), id(a.pods), id(a.pods), id(a.pods), a.Pick("", "c2hvcnQ=", id(a.pods-1))))
}

func (a *sharedApp) change() []string {
	switch n := a.IntN(10); {
	case n == 0:
		return []string{generate.Apply(a.foreignTarget())}
	case n == 1 && a.role != "":
		steps := []string{generate.Apply(a.roleRecord(a.Pick("secret", "changed"), a.IntN(2) == 0)), a.Pick("controller: crash", "wait: 1s")}
		if a.IntN(3) > 0 {
			steps = append(steps, a.Pause(), generate.Apply(a.roleRecord("secret", false)))
		}
		return steps
	case n == 2:
		return []string{fmt.Sprintf("patch: {kind: TargetGroupBinding, name: %s, with: {spec: {multiClusterTargetGroup: %t}}}", a.Name, a.IntN(2) == 0)}
	case !a.quic:
		return a.app.change()
	case n < 5:
		return []string{generate.Apply(a.pod())}
	case n < 8: // The next pod may take its address.
		return []string{"delete: {kind: Pod, labels: {app: " + a.Selects + "}}", a.Pick("wait: 1s", "wait: 35s"), generate.Apply(a.pod())}
	default:
		return a.DeleteAndRestore("TargetGroupBinding", a.Name, a.binding())
	}
}
