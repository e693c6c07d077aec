package format

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/backends/aws"
	"github.com/towtank/towtank/backends/gcp"
	"github.com/towtank/towtank/backends/kube"
	"github.com/towtank/towtank/backends/logging"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/domains"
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
	r.node = n
	if n.Kind != document.Map || len(n.Entries) == 0 {
		return n.Errorf("%s must be a map of the flags to change, such as {neg-zones: [us-west1-a]}", path)
	}
	return nil
}

// settingFlags returns the flags of `towtank controller`, and those among them
// that concern only a real cluster or account.
func settingFlags(s *setup.Settings) (all, host *pflag.FlagSet) {
	all = pflag.NewFlagSet("settings", pflag.ContinueOnError)
	host = pflag.NewFlagSet("host", pflag.ContinueOnError)
	new(kube.DefaultOptions()).AddFlags(host)
	new(aws.Options).AddFlags(host)
	new(gcp.Options).AddFlags(host)
	new(logging.DefaultOptions()).AddFlags(host)
	all.AddFlagSet(host)
	s.AddFlags(all)
	return all, host
}

// defaultSettings returns the settings that match the simulated cluster and cloud as they are at the start.
func defaultSettings() setup.Settings {
	s := setup.Defaults()
	s.ClusterName = record.ClusterName
	s.Controllers = setup.Names()
	s.VPCID = record.ClusterVPC
	s.AccountID = record.Account
	for _, own := range domains.Settings() {
		own.SetDefaults(&s)
	}
	return s
}

// A setting is one flag, and the map of settings in which it is written.
type setting struct {
	document.Entry
	within *document.Node
}

// changeSettings returns the settings that hold once a map of flags is added to the earlier ones.
//
// It starts from the defaults each time, and sets only the last value of each flag. So a value always
// replaces the earlier one, even where a flag that is given twice would add to it, and no two
// results share a map or a list.
func (l *loader) changeSettings(n *document.Node) (setup.Settings, error) {
	l.settings = slices.DeleteFunc(l.settings, func(s setting) bool { return n.Get(s.Key) != nil })
	for _, e := range n.Entries {
		l.settings = append(l.settings, setting{e, n})
	}
	settings := defaultSettings()
	l.limitControllers(&settings)
	flags, hostFlags := settingFlags(&settings)

	// The flags need only be valid together. If they are not, the error points at the flag that introduced the final problem.
	var problem string
	var culprit document.Entry
	for _, s := range l.settings {
		if err := setFlag(flags, s.Entry); err != nil {
			return settings, err
		}
		for _, own := range domains.Settings() {
			own.FlagSet(&settings, s.Key, s.within)
		}
		if s.within != n {
			continue
		}
		switch err := settings.Validate(); {
		case err == nil:
			problem = ""
		case err.Error() != problem:
			problem = err.Error()
			culprit = s.Entry
		}
		if hostFlags.Lookup(s.Key) != nil {
			l.noteOnce("the setting " + s.Key + " plays no part in a simulation")
		}
	}
	if problem != "" {
		return settings, culprit.Errorf("%s", problem)
	}
	for _, own := range domains.Settings() {
		if err := own.Validate(settings); err != nil {
			return settings, n.Errorf("%v", err)
		}
	}
	return settings, nil
}

// limitControllers changes which controllers run by default, if only one namespace is watched.
func (l *loader) limitControllers(settings *setup.Settings) {
	limited := slices.ContainsFunc(l.settings, func(s setting) bool { return s.Key == "watch-namespace" && s.Value.Text != "" })
	chosen := slices.ContainsFunc(l.settings, func(s setting) bool { return s.Key == "controllers" })
	if !limited {
		return
	}
	settings.Controllers = nil
	for _, d := range domains.All() {
		if d.RunsInOneNamespace {
			settings.Controllers = append(settings.Controllers, d.Name)
		}
	}
	if !chosen {
		l.noteOnce("with watch-namespace only the " + strings.Join(settings.Controllers, " or ") + " controller runs, as the others must see every namespace")
	}
}

func (l *loader) noteOnce(text string) {
	if !slices.Contains(l.scenario.Notes, text) {
		l.scenario.Notes = append(l.scenario.Notes, text)
	}
}

func setFlag(flags *pflag.FlagSet, e document.Entry) error {
	flag := flags.Lookup(e.Key)
	if flag == nil {
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		return e.Errorf("unknown setting %q; %s", e.Key, document.Suggest(e.Key, names))
	}
	flagType := flag.Value.Type()
	text, err := flagText(e, flagType)
	if err != nil {
		return err
	}
	// A command line cannot spell an empty map or an empty set of rules, except by leaving the flag out.
	_, isList := flag.Value.(pflag.SliceValue)
	isCollection := e.Value.Kind == document.Map || e.Value.Kind == document.List || strings.HasPrefix(flagType, "stringTo")
	if text == "" && isCollection && !isList {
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
