package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/internal/world"
)

func (r *run) runStep(step *format.Step) error {
	if step.Apply == nil && step.Fault == nil && r.needsNodes {
		if err := r.do(r.addDefaultNodes); err != nil {
			return err
		}
	}
	switch {
	case step.Apply != nil:
		return r.do(func(ctx context.Context) error { return r.apply(ctx, step.Apply.Items) })
	case step.Patch != nil:
		return r.forEach(&step.Patch.Selector, func(ctx context.Context, t selectable) error { return r.patch(ctx, t, step.Patch) })
	case step.Delete != nil:
		return r.forEach(step.Delete, func(ctx context.Context, t selectable) error { return r.delete(ctx, t, step.Delete) })
	case step.Scale != nil:
		return r.patchWorkload(step.Scale.Workload, fmt.Sprintf(`{"spec":{"replicas":%d}}`, step.Scale.Replicas))
	case step.Rollout != nil:
		const restart = `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":%q}}}}}`
		return r.patchWorkload(*step.Rollout, fmt.Sprintf(restart, r.Kernel.Now().Format(time.RFC3339Nano)))
	case step.Drain != nil:
		return r.drain(step.Drain)
	case step.Controller != nil:
		r.control(*step.Controller)
	case step.Settings != nil:
		r.reconfigure(step.Settings.Settings)
	case step.Fault != nil && (!r.skipCompared || !step.Fault.Compare):
		if injection := r.Kernel.Inject(step.Fault.Sim()); injection.Call != "" || injection.Webhook != "" {
			r.scripted = append(r.scripted, scriptedFault{injection, step})
		}
	case step.Heal != nil:
		r.heal()
	case step.Wait != nil:
		r.runUntil(time.Duration(*step.Wait), never)
	case step.Settle != nil:
		return r.settle(time.Duration(*step.Settle))
	case step.Mark != nil:
		r.Mark()
	case step.Expect != nil:
		return r.expect(step.Expect)
	case step.Request != nil:
		return r.request(step.Request)
	}
	return nil
}

// reconfigure changes the settings from the controllers' next start on.
func (r *run) reconfigure(settings setup.Settings) {
	if r.fixedControllers {
		settings.Controllers = r.Settings.Controllers
	}
	r.Reconfigure(settings)
}

func (r *run) control(what format.Lifecycle) {
	switch what {
	case format.Start:
		r.startController()
	case format.Stop:
		r.Manager.Stop()
	case format.Crash:
		r.Manager.Crash()
	}
}

func (r *run) forEach(s *format.Selector, act func(context.Context, selectable) error) error {
	matched := r.matching(s)
	if len(matched) == 0 {
		return r.noMatch(s)
	}
	return r.do(func(ctx context.Context) error {
		for _, t := range matched {
			if err := r.writeOrSkip(func() error { return act(ctx, t) }); err != nil {
				return fmt.Errorf("%s: %w", t.describe(s.Kind), err)
			}
		}
		return nil
	})
}

func (r *run) noMatch(s *format.Selector) error {
	return &stepError{message: "nothing matches " + s.String(), details: r.nearest(s), subjects: traceSubjects(s)}
}

func (r *run) patch(ctx context.Context, t selectable, p *format.Patch) error {
	if t.record != nil {
		return p.Record.Patch(world.Edit{World: r.World, Context: ctx, Fields: p.With}, t.record)
	}
	c := r.Server.Client()
	patch := client.RawPatch(types.MergePatchType, p.With.JSON())
	if p.With.Get("status") != nil {
		if err := c.Status().Patch(ctx, t.copy(), patch); err != nil || len(p.With.Entries) == 1 {
			return client.IgnoreNotFound(err)
		}
	}
	return client.IgnoreNotFound(c.Patch(ctx, t.copy(), patch))
}

func (r *run) delete(ctx context.Context, t selectable, s *format.Selector) error {
	if t.record != nil {
		return s.Record.Delete(world.Edit{World: r.World, Context: ctx}, t.record)
	}
	return client.IgnoreNotFound(r.Server.Client().Delete(ctx, t.object))
}

func (r *run) patchWorkload(w format.Workload, patch string) error {
	s := &format.Selector{Kind: string(cmp.Or(w.Kind, format.Deployment)), Name: w.Name, Namespace: cmp.Or(w.Namespace, metav1.NamespaceDefault)}
	matched := r.matching(s)
	if len(matched) == 0 {
		return r.noMatch(s)
	}
	return r.do(func(ctx context.Context) error {
		return r.Server.Client().Patch(ctx, matched[0].copy(), client.RawPatch(types.MergePatchType, []byte(patch)))
	})
}

func (r *run) drain(d *format.Drain) error {
	s := &format.Selector{Kind: "Node", Name: d.Node, Labels: d.Labels}
	var nodes []string
	for _, t := range r.matching(s) {
		nodes = append(nodes, t.object.GetName())
	}
	if len(nodes) == 0 {
		return r.noMatch(s)
	}
	return r.do(func(ctx context.Context) error { return r.Cluster.Drain(ctx, nodes...) })
}
