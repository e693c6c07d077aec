package document

import (
	"regexp"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
)

// MaxDuration is the longest duration that a file may state.
const MaxDuration = 30 * 24 * time.Hour

// A Duration is a span of time such as 30s or 1h30m.
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).Round(time.Millisecond).String() }

// DecodeNode implements [Decoder].
func (d *Duration) DecodeNode(n *Node, path string) error {
	parsed, err := time.ParseDuration(n.Text)
	switch {
	case err != nil:
		return n.Errorf("%s cannot be %q, which is not a duration; %s", path, n, suggestDuration(n.Text))
	case parsed < 0:
		return n.Errorf("%s is %s, but must not be negative", path, n.Text)
	case parsed > MaxDuration:
		return n.Errorf("%s is %s, but the limit is %.0fh", path, n.Text, MaxDuration.Hours())
	}
	*d = Duration(parsed)
	return nil
}

var looseDuration = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:(ms|s|m|h)[a-z]*)?$`)

func suggestDuration(text string) string {
	match := looseDuration.FindStringSubmatch(strings.ToLower(text))
	switch {
	case match == nil:
		return "write it like 500ms, 30s, 5m or 1h30m"
	case match[2] == "":
		return `did you mean "` + match[1] + `s"?`
	default:
		return `did you mean "` + match[1] + match[2] + `"?`
	}
}

// JSONSchema describes a duration to editors.
func (Duration) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{
		{Type: "string", Pattern: `^(0|(\d+(\.\d+)?(ns|us|ms|s|m|h))+)$`},
		{Type: "integer", Minimum: "0", Maximum: "0"},
	}}
}
