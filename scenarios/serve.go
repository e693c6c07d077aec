package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/wire"
	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A CloudServer is the fakes of the cloud APIs, for clients outside the simulation.
// It has no cluster, so every target and endpoint passes its health checks.
type CloudServer struct {
	// Region and VPC are what a client needs to know of AWS, and Project of Google Cloud.
	Region, VPC, Project string
	// Notes says what in the scenario is ignored.
	Notes []string

	kernel *sim.Kernel
	fakes  wire.Fakes
}

// NewCloudServer returns a cloud with every record and fault of a scenario in effect.
// Its other steps are not played. With no scenario, the cloud is in its default initial state.
// trace, if not nil, receives the trace. Close the cloud when done.
func NewCloudServer(ctx context.Context, s *Scenario, trace io.Writer) (*CloudServer, error) {
	if s == nil {
		s = &Scenario{Seed: 1, parsed: &format.Scenario{}}
	}
	w := world.New(world.Options{Seed: s.Seed, Trace: trace, Start: time.Now()})
	r := &run{World: w, ctx: ctx, scenario: &format.Scenario{}, user: w.Kernel.NewProcess("scenario"), needsNodes: !hasOwnNodes(s.parsed)}
	start := startOf(s.parsed)
	err := r.do(func(ctx context.Context) error {
		if err := r.apply(ctx, start.records); err != nil || !r.needsNodes {
			return err
		}
		return r.addDefaultNodes(ctx)
	})
	err = cmp.Or(err, w.Kernel.Err())
	if err != nil {
		w.Kernel.Close()
		return nil, err
	}
	c := &CloudServer{
		Region: record.Region, VPC: record.ClusterVPC, Project: record.Project, kernel: w.Kernel,
		fakes: servedFakes(w),
	}
	for _, f := range start.faults {
		w.Kernel.Inject(f)
		if f.Call != "" && !slices.ContainsFunc(c.fakes.Operations(), f.Matches) {
			c.Notes = append(c.Notes, "the fault on "+f.Call+" matches no operation that is served")
		}
	}
	if len(start.skipped) > 0 {
		c.Notes = append(c.Notes, "only the cloud's records and faults are served; these play no part: "+strings.Join(start.skipped, ", "))
	}
	return c, nil
}

func servedFakes(w *world.World) wire.Fakes {
	return wire.Fakes{ELBv2: w.ELBv2, EC2: w.EC2, Lattice: w.Lattice, Compute: w.Compute, STS: w.STS}
}

// A cloudStart is the part of a scenario that a cloud starts from.
type cloudStart struct {
	records []format.Item
	faults  []sim.Fault
	skipped []string
}

func startOf(s *format.Scenario) cloudStart {
	var start cloudStart
	skip := func(what string) {
		if !slices.Contains(start.skipped, what) {
			start.skipped = append(start.skipped, what)
		}
	}
	for _, step := range s.Steps {
		switch f := step.Fault; {
		case step.Apply != nil:
			for _, item := range step.Apply.Items {
				if item.Record == nil || item.Record.Traits().InCluster {
					skip("what it applies to the cluster")
				} else {
					start.records = append(start.records, item)
				}
			}
		case f == nil:
			verb, _, _ := strings.Cut(step.String(), ":")
			skip(verb)
		case f.Watch != "" || f.Webhook != "" || strings.HasPrefix(f.Call, kube.APIName+":"):
			skip("faults of the cluster")
		default:
			start.faults = append(start.faults, f.Sim())
		}
	}
	return start
}

// Serve answers requests on the wall clock until ctx ends. It can be called once.
func (c *CloudServer) Serve(ctx context.Context, listener net.Listener) error {
	wall := sim.NewWall(c.kernel)
	server := &http.Server{Handler: wire.NewHandler(wall, c.fakes), ReadTimeout: time.Minute}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serving on %s: %w", listener.Addr(), err)
		}
		return nil
	})
	group.Go(func() error { return errors.Join(wall.Run(ctx), server.Close()) })
	return group.Wait()
}

// Close frees the cloud.
func (c *CloudServer) Close() { c.kernel.Close() }
