// Package world connects the fakes of Kubernetes and of the cloud to each other, and to the controllers under test.
// It also defines [Kind], through which scenarios read and change the fakes as records.
package world

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/sts"
	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// Zones are the region's zones.
var Zones = []string{record.Region + "a", record.Region + "b", record.Region + "c"}

// Options configures a world.
type Options struct {
	Seed     uint64
	Trace    io.Writer
	Start    time.Time
	Settings setup.Settings
	Cluster  kube.Options
	// CatchStrays is passed on to [sim.Options], which describes it.
	CatchStrays bool
	// Controllers builds what is under test. If nil, the world is only a fake cloud for outside clients: it keeps no log of their
	// calls, and every target serves, as the clients' pods are not simulated.
	Controllers func(*World) engine.Factory
}

// A World is one simulated cluster, one simulated cloud account, and the controllers between them. Its Kernel is the
// simulator's scheduler and clock.
type World struct {
	Kernel   *sim.Kernel
	Server   *kube.Server
	Cluster  *workload.Cluster
	Manager  *kube.Manager
	EC2      *ec2.Fake
	ELBv2    *elbv2.Fake
	STS      *sts.Fake
	Lattice  *lattice.Fake
	Compute  *compute.Fake
	Settings setup.Settings

	cloudOnly bool
	// state holds the values that [State] returns.
	state map[reflect.Type]any

	// instances maps a Node's name to its instance id, and nodeNames is the reverse.
	instances, nodeNames map[string]string
	cni                  *cni
	// holderChanges counts changes in which pod holds an address, and in objects' labels.
	holderChanges int64

	// markedAt is the time of the scenario's last mark step.
	markedAt      time.Duration
	markObservers []func()

	callCounts        map[string]int
	reached           sets.Set[string]
	changes           changes
	outcomeObservers  []func(map[string]int)
	ignoredConfigMaps []string

	// editedAt is when a scenario last changed a security group, or added to a target group, by id or ARN.
	editedAt map[string]time.Duration
	// cloudDeletedAt is when a scenario last deleted anything in the cloud, or nil.
	cloudDeletedAt *time.Duration
	// lossObservers are added by [World.ObserveNEGLosses], and projectChanges counts calls of [World.NoteProjectChange].
	lossObservers  []func(compute.NEG)
	projectChanges int64

	// nextSettings, if not nil, wait for the controllers' next start.
	nextSettings     *setup.Settings
	reconfigurations int64
	reconfiguredAt   time.Duration
	startedAt        time.Duration
}

// New returns a world with a VPC and subnets, but no nodes. The controllers are
// not started. Close its kernel when done.
func New(opts Options) *World {
	k := sim.New(sim.Options{Seed: opts.Seed, Trace: opts.Trace, Start: opts.Start, CatchStrays: opts.CatchStrays})
	w := &World{
		Kernel: k, Settings: opts.Settings, Server: kube.NewServer(k, opts.Cluster), EC2: ec2.New(k),
		cloudOnly: opts.Controllers == nil, state: map[reflect.Type]any{},
		instances: map[string]string{}, nodeNames: map[string]string{}, editedAt: map[string]time.Duration{},
		callCounts: map[string]int{}, reached: sets.New[string](), changes: newChanges(),
	}
	w.cni = newCNI(k, w.Server)
	w.ELBv2 = elbv2.New(k, network{w})
	w.ELBv2.Region = record.Region
	w.ELBv2.Account = record.Account
	w.EC2.Account = record.Account
	w.STS = sts.New(k, record.Account)
	w.ELBv2.Sessions = w.STS
	w.Lattice = lattice.New(k, latticeNetwork{network{w}})
	w.Lattice.Region = record.Region
	w.Lattice.Account = record.Account
	w.Compute = compute.New(k, network{w})
	w.Compute.Project = cmp.Or(opts.Settings.NEG.Project, record.Project)
	w.Compute.Zones = record.ComputeZones()
	w.Cluster = workload.New(k, w.Server.Clientset, network{w})
	w.Server.Observe(func(c kube.Change) {
		if c.Old != nil && c.New != nil && !maps.Equal(c.Old.GetLabels(), c.New.GetLabels()) {
			w.holderChanges++
		}
		w.Cluster.Observe(c.Old, c.New)
	})
	if !w.cloudOnly {
		w.Manager = kube.NewManager(w.Server, w.restartable(opts.Controllers))
		w.EC2.ReadLag = ec2.UsualReadLag()
		w.enforceSecurityGroups()
		w.Server.Observe(w.countObjectChanges)
		w.observeCalls()
	}

	w.EC2.PutVPC(ec2.VPC{ID: record.ClusterVPC, Blocks: []netip.Prefix{
		netip.MustParsePrefix("10.0.0.0/16"), netip.MustParsePrefix("2001:db8::/56"),
	}})
	w.EC2.PutSecurityGroup(ec2.SecurityGroup{ID: record.NodeSecurityGroup, VPC: record.ClusterVPC, Tags: map[string]string{
		v1beta1.ClusterTagPrefix + cmp.Or(opts.Settings.ClusterName, record.ClusterName): "owned",
	}})
	for i, zone := range Zones {
		block := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, byte(64 * i), 0}), 18)
		if err := w.EC2.PutSubnet(ec2.Subnet{ID: fmt.Sprintf("subnet-%c", 'a'+i), VPC: record.ClusterVPC, Zone: zone, Block: block}); err != nil {
			k.Abort(err)
		}
	}
	return w
}
