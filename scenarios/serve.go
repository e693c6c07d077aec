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
	"github.com/towtank/towtank/fakes/sts"
	"github.com/towtank/towtank/fakes/wire"
	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A Cloud is the fakes of the cloud APIs, for clients outside the simulation.
// It has no cluster, so every target passes its health checks.
type Cloud struct {
	// Region and VPC are what a client needs to know of it.
	Region, VPC string
	// Notes says what in the scenario plays no part.
	Notes []string

	world *world.World
}

// NewCloud returns a cloud with every record and fault of a scenario in effect.
// Its other steps are not played. With no scenario, it has the world at the start.
// trace, if not nil, receives the trace. Close the cloud when done.
func NewCloud(ctx context.Context, s *Scenario, trace io.Writer) (*Cloud, error) {
	if s == nil {
		s = &Scenario{Seed: 1, parsed: &format.Scenario{}}
	}
	w := world.New(world.Options{Seed: s.Seed, Trace: trace, Start: time.Now()})
	r := &run{World: w, ctx: ctx, user: w.Kernel.NewProcess("scenario"), needsNodes: !bringsNodes(s.parsed)}
	start := startOf(s.parsed)
	err := r.do(func(ctx context.Context) error {
		if err := r.apply(ctx, start.records); err != nil || !r.needsNodes {
			return err
		}
		return r.addDefaultNodes(ctx)
	})
	if err = cmp.Or(err, w.Kernel.Err()); err != nil {
		w.Kernel.Close()
		return nil, err
	}
	for _, f := range start.faults {
		w.Kernel.Inject(f)
	}
	c := &Cloud{Region: record.Region, VPC: record.ClusterVPC, world: w}
	if len(start.skipped) > 0 {
		c.Notes = []string{"only the cloud's records and faults are served; these play no part: " + strings.Join(start.skipped, ", ")}
	}
	return c, nil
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
				if item.Record == nil || isRecord(item, "App") {
					skip("what it applies to the cluster")
				} else {
					start.records = append(start.records, item)
				}
			}
		case f == nil:
			verb, _, _ := strings.Cut(step.String(), ":")
			skip(verb)
		case f.Watch != "" || strings.HasPrefix(f.Call, kube.APIName+":"):
			skip("faults of the cluster")
		default:
			start.faults = append(start.faults, f.Sim())
		}
	}
	return start
}

// Serve answers requests on the wall clock until ctx ends. It can be called once.
func (c *Cloud) Serve(ctx context.Context, listener net.Listener) error {
	w := c.world
	wall := sim.NewWall(w.Kernel)
	server := &http.Server{
		Handler:     wire.NewHandler(wall, wire.Fakes{ELBv2: w.ELBv2, EC2: w.EC2, STS: sts.New(w.Kernel, record.Account)}),
		ReadTimeout: time.Minute,
	}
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
func (c *Cloud) Close() { c.world.Kernel.Close() }
