package format

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/backends/aws"
	"github.com/towtank/towtank/backends/gcp"
	"github.com/towtank/towtank/backends/kube"
	"github.com/towtank/towtank/backends/logging"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/engine/targetgroup"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// A Reconfiguration changes some settings, from the controllers' next start on.
type Reconfiguration struct {
	// Settings holds all of them, with this change and the earlier ones.
	Settings setup.Settings
	node     *document.Node
}

// DecodeNode implements [document.Decoder]. The loader reads the node later.
func (r *Reconfiguration) DecodeNode(n *document.Node, path string) error {
	if r.node = n; n.Kind != document.Map || len(n.Entries) == 0 {
		return n.Errorf("%s must be a map of the flags to change, such as {neg-zones: [us-west1-a]}", path)
	}
	return nil
}

const zoneMappingFlag, zonesFlag = "zone-mapping", "neg-zones"

// changeableFlags are those whose change in the course of a run the invariants can follow.
var changeableFlags = []string{zoneMappingFlag, zonesFlag, "default-neg-zone", "enable-degraded-mode", "neg-deletion-limit"}

// settingFlags returns the flags of `towtank controller`, and those among them
// that concern only a real cluster or account.
func settingFlags(s *setup.Settings) (all, host *pflag.FlagSet) {
	all, host = pflag.NewFlagSet("settings", pflag.ContinueOnError), pflag.NewFlagSet("host", pflag.ContinueOnError)
	new(kube.DefaultOptions()).AddFlags(host)
	new(aws.Options).AddFlags(host)
	new(gcp.Options).AddFlags(host)
	new(logging.DefaultOptions()).AddFlags(host)
	all.AddFlagSet(host)
	s.AddFlags(all)
	return all, host
}

// defaultSettings are those of the world at the start.
func defaultSettings() setup.Settings {
	s := setup.Defaults()
	s.ClusterName, s.Controllers, s.VPCID = record.ClusterName, setup.Names(), record.ClusterVPC
	s.AccountID = record.Account
	s.NEG.Project, s.NEG.ClusterID, s.NEG.ZoneMapping = record.Project, record.ClusterID, map[string]string{}
	for _, zone := range record.ComputeZones() {
		s.NEG.ZoneMapping[record.Region+strings.TrimPrefix(zone, record.ComputeRegion+"-")] = zone
	}
	return s
}

func (l *loader) loadSettings(n *document.Node) (err error) {
	l.settings = defaultSettings()
	if n.TextAt("watch-namespace") != "" {
		if l.settings.Controllers = []string{targetgroup.Name}; n.Get("controllers") == nil {
			l.scenario.Notes = append(l.scenario.Notes, "with watch-namespace only the targetgroup controller runs, as the others must see every namespace")
		}
	}
	if n != nil {
		err = l.setFlags(n)
	}
	l.scenario.Settings = l.settings
	return err
}

func (l *loader) reconfigure(r *Reconfiguration) error {
	for _, e := range r.node.Entries {
		if !slices.Contains(changeableFlags, e.Key) {
			return e.Errorf("a step cannot change the setting %q, only %s; put it in the scenario's own settings", e.Key, strings.Join(changeableFlags, ", "))
		}
	}
	err := l.setFlags(r.node)
	r.Settings = l.settings
	return err
}

// setFlags changes the loader's settings. They need only be valid together, and
// if they are not, the entry since which that has been so gets the blame.
func (l *loader) setFlags(n *document.Node) error {
	flags, hostFlags := settingFlags(&l.settings)
	var problem string
	var culprit document.Entry
	for _, e := range n.Entries {
		if err := l.setFlag(flags, e); err != nil {
			return err
		}
		if options := &l.settings.NEG; e.Key == zonesFlag && n.Get(zoneMappingFlag) == nil && len(options.Zones) > 0 {
			options.ZoneMapping = maps.Clone(options.ZoneMapping)
			maps.DeleteFunc(options.ZoneMapping, func(_, to string) bool { return !slices.Contains(options.Zones, to) })
		}
		switch err := l.settings.Validate(); {
		case err == nil:
			problem = ""
		case err.Error() != problem:
			problem, culprit = err.Error(), e
		}
		if hostFlags.Lookup(e.Key) != nil {
			l.scenario.Notes = append(l.scenario.Notes, "the setting "+e.Key+" plays no part in a simulation")
		}
	}
	if problem != "" {
		return culprit.Errorf("%s", problem)
	}
	if len(l.settings.NEG.NEGZones()) == 0 {
		return n.Errorf("there is no zone for NEGs; give %s or %s", zoneMappingFlag, zonesFlag)
	}
	return nil
}

func (l *loader) setFlag(flags *pflag.FlagSet, e document.Entry) error {
	flag := flags.Lookup(e.Key)
	if flag == nil {
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		return e.Errorf("unknown setting %q; %s", e.Key, document.Suggest(e.Key, names))
	}
	text, err := flagText(e, flag.Value.Type())
	if err != nil {
		return err
	}
	if e.Key == zoneMappingFlag && text == "" {
		l.settings.NEG.ZoneMapping = nil // As if the flag were left out, which is not the default here.
		return nil
	}
	if err := flag.Value.Set(text); err != nil {
		return e.Errorf("the setting %s cannot be %q: %v", e.Key, text, err)
	}
	return nil
}

// flagText spells a setting's value as a command line would.
func flagText(e document.Entry, flagType string) (string, error) {
	path := "settings." + e.Key
	var parts []string
	switch value := e.Value; {
	case value.Kind == document.Null:
		return "", e.Errorf("%s needs a value", path)
	case flagType == "duration":
		return value.Text, document.Decode(value, new(Duration), path)
	case flagType == "bool" && value.Written != "":
		err := document.Decode(value, new(bool), path)
		return value.Text, err
	case value.Kind == document.Map:
		for _, pair := range value.Entries {
			parts = append(parts, pair.Key+"="+pair.Value.Text)
		}
	case value.Kind == document.List:
		for _, item := range value.Items {
			parts = append(parts, item.Text)
		}
	default:
		return value.Text, nil
	}
	return strings.Join(parts, ","), nil
}
