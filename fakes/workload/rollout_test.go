package workload

import (
	"math/rand/v2"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The models as a whole are specified in package scenarios.
func TestWorkload(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "fakes/workload")
}

var _ = It("a rolling update stays within its limits, and ends", func() {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		desired, surge, unavailable := 1+random.IntN(12), random.IntN(4), random.IntN(4)
		if surge == 0 {
			unavailable++
		}
		r := rollout{current: 1, sets: []replicaCount{{size: desired, available: desired}, {}}, deployment: &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(desired)),
			Strategy: appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{
				MaxSurge: new(intstr.FromInt(surge)), MaxUnavailable: new(intstr.FromInt(unavailable)),
			}},
		}}}
		old, current := &r.sets[0], &r.sets[1]
		for range 200 {
			sizes := r.step()
			old.size, old.available, current.size = sizes[0], sizes[0], sizes[1]
			Expect(sum(sizes)).To(BeNumerically("<=", desired+surge))
			Expect(old.available + current.available).To(BeNumerically(">=", desired-unavailable))
			current.available = min(current.available+random.IntN(2), current.size)
		}
		Expect(r.step()).To(Equal([]int{0, desired}))
	}
})
