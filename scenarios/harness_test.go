package scenarios_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/scenarios"
)

const poolAndRest = `{"apiVersion": "towtank/v1", "kind": "Scenario", "steps": [
	{"apply": {"apiVersion": "example.com/v1", "kind": "Pool", "metadata": {"name": "a"}}}, "settle"]}`

// doing returns a harness whose reconciler does only this.
func doing(pass func(context.Context, engine.Env, reconcile.Request) (reconcile.Result, error)) scenarios.Harness {
	return poolHarness(func(env engine.Env, _ scenarios.Cloud) reconcile.Reconciler {
		return reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) { return pass(ctx, env, req) })
	})
}

func play(h scenarios.Harness, text string) error {
	return must(h.Parse("pools.yaml", []byte(text)))[0].Run(ctx, scenarios.Options{Seed: 1}).Err()
}

func annotate(ctx context.Context, env engine.Env, req reconcile.Request, value string) error {
	pool := &Pool{}
	pool.Namespace, pool.Name = req.Namespace, req.Name
	return env.Client.Patch(ctx, pool, client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, `{"metadata": {"annotations": {"a": %q}}}`, value)))
}

func saying(parts ...string) OmegaMatcher {
	return MatchError(MatchRegexp("(?s)" + strings.Join(parts, ".*")))
}

var _ = Describe("a harness", func() {
	DescribeTable("names a reconciler that blocks, in a run and in a campaign, and shows where",
		func(block func(ctx context.Context, env engine.Env, release <-chan struct{})) {
			release := make(chan struct{})
			defer close(release)
			h := doing(func(ctx context.Context, env engine.Env, _ reconcile.Request) (reconcile.Result, error) {
				block(ctx, env, release)
				return reconcile.Result{}, nil
			})
			h.Patience = time.Second
			Expect(play(h, poolAndRest)).To(saying("invariant no-blocking: the controller blocks", "harness_test.go"))
			Expect(scenarios.Campaign{Scenarios: must(h.Parse("pools.yaml", []byte(poolAndRest))), Seeds: 1000}.Run(ctx)).Error().To(saying("the controller blocks"))
		},
		Entry("on a channel", func(_ context.Context, _ engine.Env, release <-chan struct{}) { <-release }),
		Entry("on real time, between its calls", func(ctx context.Context, env engine.Env, _ <-chan struct{}) {
			for env.Live.Get(ctx, client.ObjectKey{Name: "absent"}, &corev1.Node{}) != nil {
				time.Sleep(200 * time.Millisecond)
			}
		}),
		Entry("on a lock that a parked task holds", func(ctx context.Context, env engine.Env, release <-chan struct{}) {
			lock := make(chan struct{}, 1)
			locked := func(ctx context.Context) error {
				select {
				case lock <- struct{}{}:
					defer func() { <-lock }()
				case <-release:
				}
				return env.Live.List(ctx, &PoolList{})
			}
			_ = env.Parallel(ctx, locked, locked)
		}),
	)

	It("sweeps a write that only a timer brings about", func() {
		h := doing(func(ctx context.Context, env engine.Env, req reconcile.Request) (reconcile.Result, error) {
			if env.Clock.Now().Minute() < 5 {
				return reconcile.Result{RequeueAfter: 5 * time.Minute}, nil
			}
			return reconcile.Result{}, annotate(ctx, env, req, "late")
		})
		summary := must(scenarios.Campaign{Scenarios: must(h.Parse("pools.yaml", []byte(poolAndRest))), Sweep: true}.Run(ctx))
		Expect(summary.Err()).To(Succeed())
		Expect(summary.Faults).To(HaveKeyWithValue("crashAfter", BeNumerically(">", 0)))
	})

	It("names a reconciler that reads or writes from goroutines", func() {
		Expect(play(doing(func(ctx context.Context, env engine.Env, req reconcile.Request) (reconcile.Result, error) {
			var group sync.WaitGroup
			for range 4 {
				group.Go(func() { _ = env.Client.Get(ctx, req.NamespacedName, &corev1.Secret{}) })
				group.Go(func() { _ = annotate(ctx, env, req, "a") })
			}
			group.Wait()
			return reconcile.Result{}, nil
		}), poolAndRest)).To(saying("invariant deterministic: a goroutine .* use Env.Parallel", "harness_test.go"))
	})

	It("names a reconciler that is not deterministic, and shows where two runs part", func() {
		h := doing(func(ctx context.Context, env engine.Env, _ reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{}, client.IgnoreNotFound(env.Live.Get(ctx, client.ObjectKey{Name: fmt.Sprint(rand.Uint64())}, &corev1.Node{}))
		})
		Expect(play(h, poolAndRest)).To(saying("the controller is not deterministic", "one run: .*kube:GetNode", "another: .*kube:GetNode"))
		Expect(scenarios.Campaign{Scenarios: must(h.Parse("pools.yaml", []byte(poolAndRest))), Sweep: true}.Run(ctx)).Error().To(saying("not deterministic"))
	})

	It("waits for a timer's work, but not for writes without end, unless that is waived", func() {
		writingFor := func(minutes int) scenarios.Harness {
			return doing(func(ctx context.Context, env engine.Env, req reconcile.Request) (reconcile.Result, error) {
				if env.Clock.Now().Sub(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)).Minutes() > float64(minutes) {
					return reconcile.Result{}, nil
				}
				return reconcile.Result{RequeueAfter: time.Minute}, annotate(ctx, env, req, "same")
			})
		}
		Expect(play(writingFor(15), poolAndRest)).To(Succeed())
		restless := writingFor(1000)
		Expect(play(restless, poolAndRest)).To(saying("invariant quiescent"))
		restless.Waive = []string{"quiescent"}
		Expect(play(restless, poolAndRest)).To(Succeed())
	})

	It("names a write loop, a finalizer that sticks, and a goroutine that is ended", func() {
		Expect(play(doing(func(ctx context.Context, env engine.Env, req reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{}, annotate(ctx, env, req, env.Clock.Now().String())
		}), poolAndRest)).To(saying("invariant converges: the controller is in a write loop: it sent kube:PatchPool default/a"))

		Expect(play(doing(func(ctx context.Context, env engine.Env, req reconcile.Request) (reconcile.Result, error) {
			log.FromContext(ctx).Info("holding on", "pool", req.String())
			var pool Pool
			if err := env.Client.Get(ctx, req.NamespacedName, &pool); err != nil || !controllerutil.AddFinalizer(&pool, poolFinalizer) {
				return reconcile.Result{}, err
			}
			return reconcile.Result{}, env.Client.Update(ctx, &pool)
		}), poolLife)).To(saying("Pool default/a is being deleted, but still has the finalizer", "holding on"))

		Expect(play(doing(func(context.Context, engine.Env, reconcile.Request) (reconcile.Result, error) {
			runtime.Goexit()
			return reconcile.Result{}, nil
		}), poolAndRest)).To(saying("as t.Fatal does"))
	})

	It("reports an error that is retried for ever", func() {
		Expect(play(doing(func(context.Context, engine.Env, reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{}, errors.New("no luck")
		}), poolAndRest)).To(saying("invariant converges: .*default/a is still being retried: no luck"))
	})

	It("checks an invariant after each write, and survives one that panics", func() {
		h := flawless.harness()
		h.Invariants = []scenarios.Invariant{{Name: "never-half-made", Always: poolsMatchGroups}}
		Expect(play(h, poolAndRest)).To(saying("invariant never-half-made: pool default/a has no group"))
		h.Invariants[0].Always = func(context.Context, scenarios.World) error { panic("oops") }
		Expect(play(h, poolAndRest)).To(saying("the invariant never-half-made panicked: oops"))
	})

	It("serves a kind that has no namespace", func() {
		h := flawless.harness()
		h.ClusterScoped = []schema.GroupKind{{Group: "example.com", Kind: "Pool"}}
		Expect(play(h, poolLife+"  - expect: {kind: Pool, where: {metadata: {namespace: null}}, count: 1}\n")).To(Succeed())
	})

	It("checks manifests and selectors against its types, and itself", func() {
		h := flawless.harness()
		Expect(h.Parse("pools.yaml", []byte(strings.Replace(poolLife, "{arn:", "{arm:", 1)))).Error().To(saying(`pools.yaml:11: unknown field "arm"`))
		Expect(h.Parse("pools.yaml", []byte(strings.Replace(poolLife, "{name: a}", "{name: a}, spec: {}", 1)))).Error().To(saying(`unknown field "spec"`))
		h.Waive = []string{"no-panic"}
		Expect(h.Load("draining")).Error().To(saying("only these can be"))
		Expect(scenarios.Harness{}.Load("draining")).Error().To(saying("no Controllers"))
	})
})

var _ = It("a module outside the checkout tests its own controller, and finds its crash-consistency bug", func() {
	checkout, module := must(filepath.Abs("..")), GinkgoT().TempDir()
	requirements := strings.Replace(string(must(os.ReadFile("../go.mod"))), "module github.com/towtank/towtank", "module example.com/pools", 1)
	for name, content := range map[string]string{
		"go.mod":       requirements + "\nrequire github.com/towtank/towtank v0.0.0\nreplace github.com/towtank/towtank => " + checkout + "\n",
		"go.sum":       string(must(os.ReadFile("../go.sum"))),
		"pool_test.go": strings.NewReplacer("package scenarios_test", "package pools", "ExampleHarness", "Example").Replace(string(must(os.ReadFile("example_harness_test.go")))),
	} {
		Expect(os.WriteFile(filepath.Join(module, name), []byte(content), 0o600)).To(Succeed())
	}
	cmd := exec.Command("go", "test", "-v", ".")
	cmd.Dir = module
	output, err := cmd.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(output))
	Expect(string(output)).To(ContainSubstring("--- PASS: Example"))
})
