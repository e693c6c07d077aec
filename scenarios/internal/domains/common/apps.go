package common

import (
	"time"

	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// An App is how the program in some pods behaves.
type App struct {
	Name     string            `json:"name" jsonschema:"required"`
	Labels   map[string]string `json:"labels,omitempty" jsonschema_description:"The pods that it describes. Default all."`
	Startup  *record.Duration  `json:"startup,omitempty" jsonschema_description:"From container start to serving. Default 5s."`
	Shutdown record.Duration   `json:"shutdown,omitempty" jsonschema_description:"How long it serves after SIGTERM. Default 0s."`
	Ready    *bool             `json:"ready,omitempty" jsonschema_description:"Whether it passes its readiness probe. Default true."`
	Healthy  *bool             `json:"healthy,omitempty" jsonschema_description:"Whether it serves, and passes the balancer's check. Default true."`
}

// About implements [record.About].
func (r *App) About() record.Subject { return record.Subject{Labels: r.Labels} }

var appKind = world.NewKind(listApps, world.KindSpec[App]{Put: putApp, Delete: deleteApp, Traits: world.Traits{InCluster: true}})

func listApps(w *world.World) []*App {
	return world.Map(w.Cluster.Apps(), func(a workload.App) *App {
		return &App{
			Name: a.Name, Labels: a.Labels, Ready: &a.Ready, Healthy: &a.Healthy,
			Startup: new(record.Duration(a.Startup)), Shutdown: record.Duration(a.Shutdown),
		}
	})
}

func putApp(w world.Edit, r *App) error {
	app := workload.DefaultApp()
	app.Name = r.Name
	app.Labels = r.Labels
	app.Shutdown = time.Duration(r.Shutdown)
	app.Startup = record.DurationOr(r.Startup, app.Startup)
	app.Ready = ptr.Deref(r.Ready, app.Ready)
	app.Healthy = ptr.Deref(r.Healthy, app.Healthy)
	w.Cluster.PutApp(app)
	return nil
}

func deleteApp(w world.Edit, r *App) error {
	w.Cluster.DeleteApp(r.Name)
	return nil
}

// KubeProxy is kube-proxy on every node.
type KubeProxy struct {
	Delay     record.Duration `json:"delay,omitempty" jsonschema_description:"How long node ports take to follow EndpointSlices. Default 0s."`
	KeepAlive record.Duration `json:"keepAlive,omitempty" jsonschema_description:"How long kept-alive connections through a node port still carry requests to a pod that gets no new ones. Default 0s."`
}

var kubeProxyKind = world.NewSingleton(getKubeProxy, world.KindSpec[KubeProxy]{Put: putKubeProxy, Traits: world.Traits{InCluster: true}})

func getKubeProxy(w *world.World) *KubeProxy {
	return &KubeProxy{Delay: record.Duration(w.Cluster.ProxyDelay()), KeepAlive: record.Duration(w.Cluster.KeepAlive())}
}

func putKubeProxy(w world.Edit, r *KubeProxy) error {
	w.Cluster.SetProxyDelay(time.Duration(r.Delay))
	w.Cluster.SetKeepAlive(time.Duration(r.KeepAlive))
	return nil
}
