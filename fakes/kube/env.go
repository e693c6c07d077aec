package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr/funcr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/fakes/sim"
)

// env returns the [engine.Env] that controllers get in a simulation.
func (m *Manager) env() engine.Env {
	k, process := m.server.kernel, m.process
	return engine.Env{
		Clock:  clock{k},
		Rand:   k.Rand(),
		Client: &runtimeClient{server: m.server, cache: m.cache},
		Live:   m.server.Client(),
		Serves: func(client.Object) bool { return true },
		Events: func(source string) engine.Recorder { return recorder{m, process, source} },
		Log: funcr.New(func(prefix, args string) {
			if k.CheckGoroutine() == nil {
				k.Trace(process.Name, strings.TrimSpace(prefix+" "+args))
			}
		}, funcr.Options{LogInfoLevel: new("")}),
		Parallel: func(ctx context.Context, fns ...func(context.Context) error) error {
			errs, tasks := make([]error, len(fns)), make([]func(), len(fns))
			for i, fn := range fns {
				tasks[i] = func() { errs[i] = fn(ctx) }
			}
			k.Parallel(tasks...)
			return errors.Join(errs...)
		},
		Enqueue: func(name string, key reconcile.Request) {
			if k.CheckGoroutine() != nil {
				return
			}
			for _, c := range m.controllers {
				if c.Name == name && c.process == process {
					c.queue.Add(key)
				}
			}
		},
		Retrying: func(name string, key reconcile.Request, failure error) {
			for _, c := range m.controllers {
				if c.Name == name && c.process == process && failure != nil {
					c.retriedByTimer[key] = failure
				}
			}
		},
	}
}

type clock struct{ kernel *sim.Kernel }

func (c clock) Now() time.Time { return c.kernel.Now() }

func (c clock) Sleep(ctx context.Context, d time.Duration) error {
	c.kernel.Sleep(d)
	return ctx.Err()
}

// An Event is a Kubernetes event that a controller emitted.
type Event struct {
	Source, Type, Reason, Message string

	// The object that the event is about.
	Kind string
	Key  types.NamespacedName
	UID  types.UID
}

// ObserveEvents reports each event of the controllers to fn.
func (m *Manager) ObserveEvents(fn func(Event)) { m.observers = append(m.observers, fn) }

type recorder struct {
	manager *Manager
	process *sim.Process
	source  string
}

func (r recorder) Event(about runtime.Object, eventType, reason, message string) {
	if r.manager.server.kernel.CheckGoroutine() != nil || !r.process.Alive() {
		return
	}
	server := r.manager.server
	t, err := server.tableOf(about)
	object, isObject := about.(client.Object)
	if err != nil || !isObject {
		server.kernel.Abort(fmt.Errorf("event %s is about a %T, which is no object of the scheme", reason, about))
		return
	}
	e := Event{
		Source: r.source, Type: eventType, Reason: reason, Message: message,
		Kind: t.kind.Kind, Key: client.ObjectKeyFromObject(object), UID: object.GetUID(),
	}
	server.kernel.Tracef(r.process.Name, "%s %s on %s %s: %s", e.Type, e.Reason, e.Kind, keyText(e.Key), e.Message)
	for _, observe := range r.manager.observers {
		observe(e)
	}
}
