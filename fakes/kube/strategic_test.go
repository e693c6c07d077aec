package kube_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
)

var _ = It("gives a strategic merge patch the result that the library gives through JSON", func() {
	k := sim.New(sim.Options{})
	defer k.Close()
	server, pod := kube.NewServer(k, kube.Options{}), newPod("default", "web")
	Expect(server.Client().Create(ctx, pod)).To(Succeed())

	random := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	condition := func(names ...string) string {
		return fmt.Sprintf(`{"type":%q,%s}`, pick(names...), pick(
			`"status":"True"`, `"status":"False","reason":"Why"`, `"reason":null`, `"$patch":"delete"`, `"lastTransitionTime":"2030-01-01T00:00:09Z"`))
	}
	for range 500 {
		patch := []byte(`{"status":{` + pick(
			`"conditions":[`+condition("a", "b", "c", "d")+`]`,
			`"message":"hello","conditions":[`+condition("a", "b")+`,`+condition("c", "d")+`]`,
			`"$setElementOrder/conditions":[{"type":"d"},{"type":"a"}],"conditions":[{"type":"a","status":"True"}]`,
			`"message":null,"podIPs":[{"ip":"10.0.0.`+pick("1", "2")+`"}]`,
			`"$retainKeys":["conditions","phase"],"phase":"Running"`,
		) + `}}`)
		stored := kube.Stored[*corev1.Pod](server, client.ObjectKeyFromObject(pod))
		before, err := json.Marshal(stored)
		Expect(err).NotTo(HaveOccurred())
		merged, err := strategicpatch.StrategicMergePatch(before, patch, pod)
		Expect(err).NotTo(HaveOccurred())
		var want corev1.Pod
		Expect(json.Unmarshal(merged, &want)).To(Succeed())

		Expect(server.Client().Status().Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, patch))).To(Succeed())
		wantStatus, err := json.Marshal(want.Status)
		Expect(err).NotTo(HaveOccurred())
		Expect(json.Marshal(pod.Status)).To(MatchJSON(wantStatus), "%s", patch)
		Expect(json.Marshal(stored)).To(MatchJSON(before), "%s changed the previous version in place", patch)
	}
})
