package document

import (
	"bytes"
	"errors"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func parseYAML(file string, text []byte) ([]*Node, error) {
	var documents []*Node
	c := converter{file: file}
	// The parser knows only the directive of YAML 1.1, which differs in nothing here.
	decoder := yaml.NewDecoder(bytes.NewReader(versionDirective.ReplaceAll(text, []byte("%YAML 1.1"))))
	for {
		var raw yaml.Node
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(file, text, err)
		}
		n, err := c.convert(raw.Content[0], 0, nil)
		if err != nil {
			return nil, err
		}
		if n.Kind != Null {
			documents = append(documents, n)
		}
	}
}

var (
	versionDirective = regexp.MustCompile(`\A%YAML 1\.2`)
	errorPrefix      = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	unknownAnchor    = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

func syntaxError(file string, text []byte, err error) error {
	message, at := err.Error(), Position{File: file, Line: 1}
	if match := errorPrefix.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		if match[1] != "" {
			at.Line, _ = strconv.Atoi(match[1])
		}
	}
	if match := unknownAnchor.FindStringSubmatch(message); match != nil {
		before, _, _ := bytes.Cut(text, []byte("*"+match[1]))
		at.Line = 1 + bytes.Count(before, []byte("\n"))
		return at.Errorf("*%s refers to no anchor; define &%[1]s above it, or quote the text", match[1])
	}
	if strings.Contains(message, "exceeded max depth") {
		return tooDeep(at)
	}
	remedy := "check the indentation, quotes and brackets from this line on"
	lines := strings.Split(string(text), "\n")
	// The parser notices a slip up to a line before or after it.
	for i := max(at.Line-2, 0); i < min(at.Line+1, len(lines)); i++ {
		if hint := diagnose(strings.TrimLeft(lines[i], " ")); hint != "" {
			at.Line, remedy = i+1, hint
			break
		}
	}
	return at.Errorf("not valid YAML: %s; %s", message, remedy)
}

// diagnose returns the remedy for a line with a common slip, or "".
func diagnose(line string) string {
	switch {
	case strings.HasPrefix(line, "\t"):
		return "indent with plain spaces, not tabs"
	case strings.Contains(line, "\u00a0"):
		return noBreakSpace
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence"
	case strings.HasPrefix(line, "//"), strings.HasPrefix(line, "/*"):
		return "a comment begins with #"
	case strings.Contains(line, "{{"):
		return unrendered
	default:
		return ""
	}
}

const (
	unrendered   = "if this is a template, render it first, as with `helm template`"
	noBreakSpace = "replace the no-break spaces, which text copied from a web page can have, with plain ones"
)

type converter struct {
	file     string
	expanded int
}

// convert copies a node. alias is the outermost alias being expanded, if any.
func (c *converter) convert(raw *yaml.Node, depth int, alias *yaml.Node) (*Node, error) {
	at := Position{c.file, raw.Line}
	if depth > MaxDepth {
		return nil, tooDeep(at)
	}
	if alias != nil {
		if c.expanded += len(raw.Value) + nodeOverhead; c.expanded > MaxExpansion {
			return nil, Position{c.file, alias.Line}.Errorf("aliases expand to more than the limit of %d MiB", MaxExpansion>>20)
		}
	}
	switch raw.Kind {
	case yaml.AliasNode:
		if alias == nil {
			alias = raw
		}
		n, err := c.convert(raw.Alias, depth+1, alias)
		if err == nil {
			n.Position = at
		}
		return n, err
	case yaml.SequenceNode:
		n := &Node{Position: at, Kind: List}
		for _, rawItem := range raw.Content {
			item, err := c.convert(rawItem, depth+1, alias)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
		return n, nil
	case yaml.MappingNode:
		return c.convertMap(raw, depth, alias)
	default:
		return scalar(raw, at)
	}
}

func (c *converter) convertMap(raw *yaml.Node, depth int, alias *yaml.Node) (*Node, error) {
	n, keys := &Node{Position: Position{c.file, raw.Line}, Kind: Map}, keySet{}
	var merged []*Node
	for i := 0; i < len(raw.Content); i += 2 {
		key, err := c.convert(raw.Content[i], depth+1, alias)
		if err != nil {
			return nil, err
		}
		value, err := c.convert(raw.Content[i+1], depth+1, alias)
		if err != nil {
			return nil, err
		}
		switch merges := raw.Content[i].ShortTag() == "!!merge"; {
		case key.Kind == List || key.Kind == Map:
			return nil, key.Errorf("a key must be text, not %s; %s", key.Kind, unrendered)
		case merges && value.Kind == List:
			merged = append(merged, value.Items...)
		case merges:
			merged = append(merged, value)
		default:
			n.Entries = append(n.Entries, Entry{key.Position, key.spelling(), value})
			if err := keys.add(n.Entries[len(n.Entries)-1]); err != nil {
				return nil, err
			}
		}
	}
	for _, source := range merged {
		if source.Kind != Map {
			return nil, source.Errorf("<< merges maps, but this is %s", source.Kind)
		}
		for _, e := range source.Entries {
			if keys.add(e) == nil { // What is already there wins.
				n.Entries = append(n.Entries, e)
			}
		}
	}
	return n, nil
}

func (n *Node) spelling() string {
	if n.Written != "" {
		return n.Written
	}
	return n.Text
}

func scalar(raw *yaml.Node, at Position) (*Node, error) {
	n := &Node{Position: at, Kind: String, Text: raw.Value}
	if raw.Style == 0 {
		n.Written = raw.Value
	}
	switch tag := raw.ShortTag(); tag {
	case "!!str", "!!timestamp", "!!binary", "!!merge":
	case "!!null":
		n.Kind, n.Text = Null, ""
	case "!!bool":
		n.Kind, n.Text = Bool, strconv.FormatBool(strings.EqualFold(raw.Value, "true"))
	case "!!int", "!!float":
		var signed int64
		var unsigned uint64
		var fraction float64
		n.Kind = Number
		switch {
		case tag == "!!int" && raw.Decode(&signed) == nil:
			n.Text = strconv.FormatInt(signed, 10)
		case tag == "!!int" && raw.Decode(&unsigned) == nil:
			n.Text = strconv.FormatUint(unsigned, 10)
		case raw.Decode(&fraction) == nil && !math.IsInf(fraction, 0) && !math.IsNaN(fraction):
			n.Text = strconv.FormatFloat(fraction, 'f', -1, 64)
		default:
			return nil, at.Errorf("%s is not a finite number; quote it if it is text", raw.Value)
		}
	default:
		return nil, at.Errorf("the tag %s means nothing here; remove it, or quote the text", tag)
	}
	return n, nil
}
