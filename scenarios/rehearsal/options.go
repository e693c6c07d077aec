package rehearsal

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

// The bounds of the options.
const (
	DefaultSeeds = 3
	maxSeeds     = 1000
	maxNodes     = 5000
	maxTiming    = time.Hour
)

// Options says what to rehearse. Errors name its fields as the flags of `towtank rehearse`.
type Options struct {
	// Manifests and World are files or folders; "-" reads Stdin. World describes the user's cloud and programs.
	Manifests, World []string
	Stdin            io.Reader
	// Namespace is the default for objects that name no namespace, and NamespaceLabels are on every namespace.
	Namespace       string
	NamespaceLabels map[string]string
	Known           Known
	// Seeds is how many seeds each test case is run on; 0 means [DefaultSeeds].
	Seeds int
	// Allow lists the verdicts that pass, besides [Safe].
	Allow []Verdict
	// Timelines records a timeline for each of the outcome's runs.
	Timelines bool
}

// Known holds what the user knows and the manifests do not say. The rest is assumed.
type Known struct {
	// Controller applies where the cloud provider does not run the controller. If it is empty, it is [Upstream], or EKS
	// Auto Mode where the input hints at that.
	Controller Controller
	Balancer   Balancer
	TargetType TargetType
	// Propagation is how long a deregistered target gets requests, and Registration how long a new one waits for its checks to begin.
	Propagation, Registration *Range
	// Startup is from a container's start until it serves, and ProxyDelay how far kube-proxy lags.
	Startup, ProxyDelay *Range
	// UnhealthyDelay is how long a target gets requests after it has turned unhealthy.
	UnhealthyDelay *Range
	// KeepAlive is how long an open connection goes on carrying requests, and RequestTime how long a request takes to answer.
	KeepAlive, RequestTime *Range
	// NodeShutdown is from the end of a node's drain until its instance is terminated.
	NodeShutdown *Range
	// Needed and Unneeded name containers that requests need, and that they do not.
	Needed, Unneeded []string
	// HookTime is how long a preStop hook takes if that cannot be read.
	HookTime *Range
	// Shutdown is how long a container serves after SIGTERM.
	Shutdown *time.Duration
	Nodes    int
}

// A Controller says whose implementation of the controllers registers the targets.
type Controller string

// The controllers. Upstream stands for those that towtank replaces, such as the AWS Load Balancer Controller.
const (
	Upstream Controller = "upstream"
	Towtank  Controller = "towtank"
)

// A Balancer is a kind of ELB.
type Balancer = topology.Balancer

// A TargetType says whether pods or nodes are an ELB's targets.
type TargetType = topology.TargetType

// The values of [Known].
const (
	ALB      = topology.ALB
	NLB      = topology.NLB
	IP       = topology.IP
	Instance = topology.Instance
)

// A Range is a time that is known only within bounds.
type Range struct{ Low, High time.Duration }

// ParseRange reads "10s", or "5s-20s".
func ParseRange(text string) (Range, error) {
	low, high, both := strings.Cut(text, "-")
	if !both {
		high = low
	}
	var r Range
	var lowErr, highErr error
	r.Low, lowErr = time.ParseDuration(low)
	r.High, highErr = time.ParseDuration(high)
	if lowErr != nil || highErr != nil {
		return r, errors.New("write a duration such as 10s, or a range such as 5s-20s")
	}
	return r, r.validate()
}

func (r Range) validate() error {
	if r.Low < 0 || r.High < r.Low || r.High > maxTiming {
		return fmt.Errorf("write the shorter time first, and none above %s", inWords(maxTiming))
	}
	return nil
}

func (r Range) String() string {
	if r.Low == r.High {
		return inWords(r.Low)
	}
	return strings.TrimSuffix(inWords(r.Low), " s") + " to " + inWords(r.High)
}

func exactly(d time.Duration) Range { return Range{d, d} }

func (r Range) end(high bool) time.Duration { return pick(high, r.High, r.Low) }

// inWords formats a duration in seconds, with tenths only below 10 s.
func inWords(d time.Duration) string {
	if d >= 10*time.Second {
		d = d.Round(time.Second)
	} else if d >= 100*time.Millisecond {
		d = d.Round(100 * time.Millisecond)
	}
	return fmt.Sprintf("%g s", d.Seconds())
}

func (o Options) validate() error {
	k := o.Known
	switch {
	case len(o.Manifests) == 0:
		return errors.New("name the manifests with -f: a file, a folder, or - for standard input")
	case slices.Contains(o.Manifests, "-") && slices.Contains(o.World, "-"):
		return errors.New("-f and --world cannot both read standard input; put one in a file")
	case o.Seeds < 0 || o.Seeds > maxSeeds:
		return fmt.Errorf("--seeds must be from 1 to %d", maxSeeds)
	case k.Nodes < 0 || k.Nodes == 1 || k.Nodes > maxNodes:
		return fmt.Errorf("--nodes must be from 2 to %d", maxNodes)
	case !slices.Contains([]Controller{"", Upstream, Towtank}, k.Controller):
		return fmt.Errorf("--controller must be %s or %s; this is %q. EKS Auto Mode and GKE are told by the input", Upstream, Towtank, k.Controller)
	case slices.ContainsFunc(k.Needed, func(name string) bool { return slices.Contains(k.Unneeded, name) }):
		return errors.New("--needed-container and --unneeded-container name the same container; take it out of one")
	case !slices.Contains([]Balancer{"", ALB, NLB}, k.Balancer):
		return fmt.Errorf("--balancer must be %s or %s; this is %q", ALB, NLB, k.Balancer)
	case !slices.Contains([]TargetType{"", IP, Instance}, k.TargetType):
		return fmt.Errorf("--target-type must be %s or %s; this is %q", IP, Instance, k.TargetType)
	case k.Shutdown != nil && exactly(*k.Shutdown).validate() != nil:
		return fmt.Errorf("--shutdown must be from 0s to %s", maxTiming)
	}
	for f := propagation; f < factorCount; f++ {
		if r := *k.of(f); r != nil && r.validate() != nil {
			return fmt.Errorf("%s: %w", f.flag(), r.validate())
		}
	}
	var names []string
	for _, v := range Verdicts() {
		names = append(names, string(v))
	}
	for _, v := range o.Allow {
		if !slices.Contains(Verdicts(), v) {
			return fmt.Errorf("--allow: there is no verdict %q; %s", v, document.Suggest(string(v), names))
		}
	}
	return nil
}

// of returns the field in which the user gives a timing.
func (k *Known) of(f factor) **Range {
	return [factorCount]**Range{
		propagation: &k.Propagation, registration: &k.Registration, startup: &k.Startup, proxyDelay: &k.ProxyDelay, unhealthyDelay: &k.UnhealthyDelay,
		keepAlive: &k.KeepAlive, requestTime: &k.RequestTime, nodeShutdown: &k.NodeShutdown, unreadable: &k.HookTime,
	}[f]
}
