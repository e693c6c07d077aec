package editable

import (
	"bytes"
	"cmp"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/towtank/towtank/scenarios/internal/document"
)

// flowWidth is the longest map or list that is written on one line.
const flowWidth = 100

// oldBoolean matches the texts that the loader, like Kubernetes, takes for true
// or false unless they are quoted.
var oldBoolean = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off)$`)

// YAML returns the scenario as a file.
func (d Scenario) YAML() (string, error) {
	root := toYAML(d.node())
	// The file, its list of steps and each step begin on lines of their own.
	steps := root.Content[len(root.Content)-1]
	root.Style = 0
	steps.Style = 0
	for _, step := range steps.Content {
		if step.Kind == yaml.MappingNode {
			step.Style = 0
		}
	}
	return encode(root)
}

// Block returns a node as manifests are written, with a line for each field.
func Block(n *document.Node) string {
	var unfold func(*yaml.Node)
	unfold = func(n *yaml.Node) {
		n.Style &^= yaml.FlowStyle
		for _, child := range n.Content {
			unfold(child)
		}
	}
	root := toYAML(n)
	unfold(root)
	text, err := encode(root)
	if err != nil {
		panic(err) // Every node has a YAML form.
	}
	return text
}

func encode(root *yaml.Node) (string, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(root), encoder.Close())
	return text.String(), err
}

func toYAML(n *document.Node) *yaml.Node {
	out := &yaml.Node{Kind: yaml.ScalarNode, Value: cmp.Or(n.Written, n.Text)}
	switch n.Kind {
	case document.Null:
		out.Value = "null"
	case document.Bool, document.Number:
	case document.String:
		out.Tag = "!!str"
		if n.Written == "" && oldBoolean.MatchString(n.Text) {
			out.Style = yaml.DoubleQuotedStyle
		}
	case document.List, document.Map:
		out.Kind = yaml.SequenceNode
		if n.Kind == document.Map {
			out.Kind = yaml.MappingNode
		}
		for _, item := range n.Items {
			out.Content = append(out.Content, toYAML(item))
		}
		for _, e := range n.Entries {
			out.Content = append(out.Content, toYAML(Text(e.Key)), toYAML(e.Value))
		}
		if len(n.String()) <= flowWidth {
			out.Style = yaml.FlowStyle
		}
	}
	return out
}
