package scenarios

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var randomStories = flag.Int("stories", 300, "how many random stories to play")

// randomStory mixes ordinary changes with every kind of fault.
func randomStory(seed uint64) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	span := func() string { return pick("1ms", "50ms", "300ms", "2s", "10s", "40s", "3m") }
	steps := []string{
		"apply: [{kind: TargetGroup, name: web, type: " + pick("ip", "ip", "ip", "instance") + ", deregistrationDelay: " + pick("0s", "30s", "5m") +
			", registrationDelay: " + pick("0s", "10s") + ", maxTargets: " + pick("4", "1000", "1000") + "}, binding.yaml, pods.yaml]",
	}
	for range 12 {
		lasting := ", for: " + span() + "}"
		steps = append(steps, pick(
			"scale: {name: web, replicas: "+pick("0", "1", "3", "5")+"}",
			"rollout: {name: web}",
			"apply: {kind: App, name: all, ready: "+pick("true", "false")+", healthy: "+pick("true", "false")+"}",
			"apply: {kind: NodeGroup, name: default, count: "+pick("1", "3", "4")+"}",
			"apply: {kind: Instance, name: default-1, state: "+pick("stopped", "running")+"}",
			"apply: {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, selector: {app: web}, ports: [{port: "+
				pick("80", "80", "81")+", targetPort: "+pick("8080", "9090")+"}]}}",
			"controller: "+pick("stop", "start"), "controller: start",
			"fault: {watch: "+pick("Pod", "EndpointSlice", "Service", "Node", "TargetGroupBinding")+", effect: "+pick("stale", "drop")+lasting,
			"fault: {reads: elbv2, effect: stale, lag: "+pick("1s", "5s", "30s")+lasting,
			`fault: {call: "`+pick("elbv2:*", "elbv2:RegisterTargets", "elbv2:DeregisterTargets", "kube:*", "*")+`", probability: 0.5, effect: `+
				pick("error", "throttle", "lostReply", "crashBefore", "crashAfter", "delay, by: 20s")+lasting,
		), "wait: "+span())
	}
	if random.IntN(3) == 0 {
		steps = append(steps, "heal", "controller: start", "wait: 1m", "delete: {kind: "+pick("TargetGroupBinding", "Service", "TargetGroup", "Deployment")+"}")
	}
	return steps
}

var _ = It("no random story breaks an invariant, or plays differently a second time", func() {
	onSeeds(*randomStories, func(seed uint64) Result {
		defer GinkgoRecover()
		steps := randomStory(seed)
		s := inline(steps...)
		result := s.seeded(seed)
		story := fmt.Sprintf("seed %d:\n- %s", seed, strings.Join(steps, "\n- "))
		for _, f := range result.Failures {
			Expect(f.Message).To(ContainSubstring("never struck"), "%s\n%s", story, strings.Join(f.Trace, "\n"))
		}
		Expect(s.seeded(seed).TraceHash).To(Equal(result.TraceHash), story)
		return result
	})
})
