package registration

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Seconds is a flag's duration that is written as a whole number.
type Seconds time.Duration

// Type implements pflag.Value.
func (s *Seconds) Type() string { return "int" }

func (s *Seconds) String() string { return fmt.Sprint(time.Duration(*s).Seconds()) }

// Set implements pflag.Value.
func (s *Seconds) Set(text string) error {
	seconds, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return fmt.Errorf("write a number of seconds, up to %d", math.MaxUint16)
	}
	*s = Seconds(time.Duration(seconds) * time.Second)
	return nil
}

// FeatureGates is a flag that switches the named features.
type FeatureGates map[string]*bool

// Type implements pflag.Value.
func (f FeatureGates) Type() string { return "gates" }

func (f FeatureGates) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		pairs = append(pairs, name+"="+strconv.FormatBool(*f[name]))
	}
	return strings.Join(pairs, ",")
}

// Set implements pflag.Value.
func (f FeatureGates) Set(value string) error {
	for pair := range strings.SplitSeq(value, ",") {
		name, text, _ := strings.Cut(strings.TrimSpace(pair), "=")
		if f[name] == nil {
			return fmt.Errorf("unknown feature %q; there is %s", name, f)
		}
		on, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("write %s=true or %[1]s=false", name)
		}
		*f[name] = on
	}
	return nil
}
