package neg

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/registration"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

// Name is the controller's name, and the name of its queue of Services.
const Name = shared.ServiceQueue

// UpstreamLease is the leader-election lease of k8s-hybrid-neg-controller ("upstream"), which this controller replaces.
const UpstreamLease = "hybrid-neg-controller-manager"

const (
	defaultNetwork = "default"
	// defaultDeletionLimit is enough to empty and delete a NEG that nothing uses. It is kept that short
	// because a Service cannot be created again until it has gone, and its NEGs serve nothing meanwhile.
	defaultDeletionLimit = 30 * time.Second
)

// Settings are the controller's own flags.
type Settings struct {
	Project string
	// Network is the VPC network of new NEGs; "" means "default".
	Network string
	// ClusterID marks the NEGs as this cluster's. Generated names hold its first 8 characters.
	ClusterID string

	// ZoneMapping gives the Compute zone for a zone of nodes. If empty, they are the same.
	ZoneMapping map[string]string
	// Zones are the zones that get NEGs. If empty, the values of ZoneMapping are used.
	Zones []string
	// DefaultZone takes the endpoints that map to no NEG zone. If empty, it is the first NEG zone.
	DefaultZone string

	// ExcludeSystem leaves alone the namespaces whose names end in "-system".
	ExcludeSystem bool
	// WatchPods serves readiness gates, and lets DegradedMode compare endpoints with their pods.
	WatchPods bool
	// DegradedMode leaves out the endpoints that disagree with their pods.
	DegradedMode bool

	// DeletionLimit is how long a Service's deletion waits for its NEGs; 0 means no limit. NEGs that are left are deleted later.
	DeletionLimit time.Duration
	// RetryDelay is the wait after a failure to read or update a Service.
	RetryDelay time.Duration
	// An operation that takes longer than its timeout is reported, and the NEG is read again.
	CreateTimeout, DeleteTimeout, SyncTimeout time.Duration
	// Workers is how many zonal NEGs are reconciled at once.
	Workers int
}

// NEGZones returns the zones that get NEGs, sorted.
func (s *Settings) NEGZones() []string {
	zones := slices.Values(s.Zones)
	if len(s.Zones) == 0 {
		zones = maps.Values(s.ZoneMapping)
	}
	return slices.Compact(slices.Sorted(zones))
}

// SetDefaults implements [registration.Controller].
func (s *Settings) SetDefaults() {
	const timeout = 5 * time.Minute
	*s = Settings{
		Network: defaultNetwork, ExcludeSystem: true, WatchPods: true, RetryDelay: 10 * time.Second, DeletionLimit: defaultDeletionLimit,
		CreateTimeout: timeout, DeleteTimeout: timeout, SyncTimeout: timeout, Workers: 32,
	}
}

// AddFlags implements [registration.Controller].
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.Project, "project-id", s.Project, "the Google Cloud project of the NEGs (default: from the metadata server)")
	flags.StringVar(&s.Network, "network", s.Network, "the VPC network of new NEGs")
	flags.StringVar(&s.ClusterID, "cluster-id", s.ClusterID, "marks NEGs as this cluster's; generated names hold its first 8 characters (default: from the cluster)")
	flags.StringToStringVar(&s.ZoneMapping, "zone-mapping", s.ZoneMapping, "the Compute zone for each zone of nodes, as `NODEZONE=ZONE,...`; required off Google Cloud")
	flags.StringSliceVar(&s.Zones, "neg-zones", s.Zones, "the zones that get NEGs (default: those of the mapping, or else of the local region)")
	flags.StringVar(&s.DefaultZone, "default-neg-zone", s.DefaultZone, "the NEG zone for endpoints whose zone is not mapped (default: the first)")
	flags.BoolVar(&s.ExcludeSystem, "exclude-system-namespaces", s.ExcludeSystem, "make no NEGs for namespaces whose names end in -system")
	flags.BoolVar(&s.WatchPods, "neg-watch-pods", s.WatchPods, "serve the pods that list the NEG readiness gate; without it, neg reads no pod")
	flags.BoolVar(&s.DegradedMode, "enable-degraded-mode", s.DegradedMode, "leave out of NEGs the endpoints that disagree with their pods")
	flags.DurationVar(&s.DeletionLimit, "neg-deletion-limit", s.DeletionLimit, "how long a Service's deletion waits for NEGs that are in use, or cannot be deleted; those are deleted later. 0 means no limit")
	flags.IntVar(&s.Workers, "neg-max-concurrent-reconciles", s.Workers, "zonal NEGs reconciled at once")

	var defaults Settings
	defaults.SetDefaults()
	flags.Var(secondsFlag{&s.RetryDelay, 0, defaults.RetryDelay}, "reconcile-requeue-delay-seconds", "seconds before neg retries a failed read or update of a Service")
	flags.Var(secondsFlag{&s.CreateTimeout, 1, defaults.CreateTimeout}, "timeout-create-zonal-neg-seconds", "seconds for which a NEG's creation is awaited")
	flags.Var(secondsFlag{&s.DeleteTimeout, 1, defaults.DeleteTimeout}, "timeout-delete-zonal-neg-seconds", "seconds for which a NEG's deletion is awaited")
	flags.Var(secondsFlag{&s.SyncTimeout, 1, defaults.SyncTimeout}, "timeout-sync-zonal-neg-seconds", "seconds for which a change of a NEG's endpoints is awaited, draining aside")
	flags.Int("timeout-sync-service-endpoints-seconds", int(defaults.SyncTimeout.Seconds()), "has no effect, as in upstream")
}

// secondsFlag is a duration in whole seconds. As in upstream, a value under the minimum means the default.
type secondsFlag struct {
	value    *time.Duration
	minimum  int64
	fallback time.Duration
}

func (f secondsFlag) Type() string   { return "int" }
func (f secondsFlag) String() string { return fmt.Sprint(f.value.Seconds()) }

func (f secondsFlag) Set(text string) error {
	seconds, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return errors.New("write a whole number of seconds")
	}
	*f.value = time.Duration(seconds) * time.Second
	if seconds < f.minimum {
		*f.value = f.fallback
	}
	return nil
}

var (
	zoneSyntax      = regexp.MustCompile(`^[a-z][-a-z0-9]*-[a-z0-9]+$`)
	clusterIDSyntax = regexp.MustCompile(`^[-a-z0-9]*$`)
	// A project may be given by its number, or have a domain before a colon.
	projectSyntax = regexp.MustCompile(`^[-a-z0-9.:]*$`)
	networkSyntax = regexp.MustCompile(`^([a-z][-a-z0-9]*)?$`)
)

// Validate implements [registration.Controller].
// It accepts a project, a cluster id and zones that are yet to be discovered.
func (s *Settings) Validate(registration.Common) error {
	zones := s.NEGZones()
	for _, from := range slices.Sorted(maps.Keys(s.ZoneMapping)) {
		to := s.ZoneMapping[from]
		switch {
		case !zoneSyntax.MatchString(to):
			return fmt.Errorf("zone-mapping must map to Compute zones, as in rack-1=us-west1-a; this is %s=%s", from, to)
		case !slices.Contains(zones, to):
			return fmt.Errorf("zone-mapping maps %s to %s, which is not among the neg-zones; add it there, or map to one of %s", from, to, strings.Join(zones, ", "))
		}
	}
	for _, zone := range zones {
		if !zoneSyntax.MatchString(zone) {
			return fmt.Errorf("neg-zones must list Compute zones, such as us-west1-a; this is %q", zone)
		}
	}
	switch {
	case s.DefaultZone != "" && len(zones) > 0 && !slices.Contains(zones, s.DefaultZone):
		return fmt.Errorf("default-neg-zone must be one of the NEG zones, %s; this is %q", strings.Join(zones, ", "), s.DefaultZone)
	case !clusterIDSyntax.MatchString(s.ClusterID[:min(len(s.ClusterID), 8)]):
		return fmt.Errorf("cluster-id goes into the names of NEGs, so it must begin with lower-case letters, digits and hyphens; this is %q", s.ClusterID)
	case !projectSyntax.MatchString(s.Project):
		return fmt.Errorf("project-id must be a project's id, such as shop-prod-123; this is %q", s.Project)
	case !networkSyntax.MatchString(s.Network):
		return fmt.Errorf("network must be the bare name of a VPC network in the project, such as default; this is %q", s.Network)
	case s.DegradedMode && !s.WatchPods:
		return errors.New("enable-degraded-mode judges endpoints by their pods, so it needs neg-watch-pods")
	case s.DeletionLimit < 0:
		return errors.New("neg-deletion-limit must not be negative; 0 means no limit")
	case s.Workers < 1:
		return errors.New("neg-max-concurrent-reconciles must be at least 1")
	}
	return nil
}

// Describe implements [registration.Controller].
func (s *Settings) Describe() registration.Description {
	// Upstream has a variable for each of its flags.
	variables := map[string]registration.Variable{"TOWTANK_COMPUTE_ENDPOINT": {Flag: "compute-endpoint"}}
	for _, flag := range []string{
		"project-id", "network", "cluster-id", "zone-mapping", "neg-zones", "default-neg-zone", "exclude-system-namespaces",
		"reconcile-requeue-delay-seconds", "timeout-create-zonal-neg-seconds", "timeout-delete-zonal-neg-seconds",
		"timeout-sync-zonal-neg-seconds", "timeout-sync-service-endpoints-seconds", "metrics-bind-address", "health-probe-bind-address", "context",
	} {
		variables[strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))] = registration.Variable{Flag: flag}
	}
	return registration.Description{
		Name: Name,
		Help: "serves Services that ask for hybrid network endpoint groups on Google Cloud. It also\n" +
			"reads the variables of k8s-hybrid-neg-controller, such as PROJECT_ID and ZONE_MAPPING.",
		Example:       "--project-id shop --zone-mapping rack-1=us-west1-a",
		API:           compute.API,
		UpstreamLease: UpstreamLease,
		ProbeAddress:  ":8081",
		Variables:     variables,
	}
}
