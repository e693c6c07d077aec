package document

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (p *parser) parseYAML(text []byte) ([]*Node, error) {
	var documents []*Node
	// The library accepts only the directive of YAML 1.1, which differs in nothing that matters here.
	decoder := yaml.NewDecoder(bytes.NewReader(versionDirective.ReplaceAll(text, []byte("%YAML 1.1"))))
	for {
		var raw yaml.Node
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(p.file, text, err)
		}
		n, err := p.convert(raw.Content[0], 0, nil)
		if err != nil {
			return nil, err
		}
		if n.Kind != Null {
			documents = append(documents, n)
		}
	}
}

var (
	versionDirective = regexp.MustCompile(`(?m)^%YAML 1\.2`)
	errorPrefix      = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	unknownAnchor    = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// syntaxError adds a file, a line and a remedy to an error of the YAML library. That library has no type for these errors,
// and gives the line and an unknown anchor's name only in their text.
func syntaxError(file string, text []byte, err error) error {
	message := err.Error()
	at := Position{File: file, Line: 1}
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
	remedy := "check the indentation, quotes and brackets from this line on"
	lines := strings.Split(string(text), "\n")
	// The parser notices a mistake up to a line before or after it.
	for i := max(at.Line-2, 0); i < min(at.Line+1, len(lines)); i++ {
		if hint := diagnose(strings.TrimLeft(lines[i], " ")); hint != "" {
			at.Line = i + 1
			remedy = hint
			break
		}
	}
	return &Error{Position: at, Message: "not valid YAML: " + message + "; " + remedy, QuotesNothing: true}
}

// diagnose returns the remedy for a line with a common mistake, or "".
func diagnose(line string) string {
	switch {
	case strings.HasPrefix(line, "\t"):
		return "indent with plain spaces, not tabs"
	case strings.Contains(line, "\u00a0"):
		return noBreakSpaceRemedy
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence"
	case strings.HasPrefix(line, "//"), strings.HasPrefix(line, "/*"):
		return "a comment begins with #"
	case strings.Contains(line, "{{"):
		return templateRemedy
	default:
		return ""
	}
}

const (
	templateRemedy     = "if this is a template, render it first, as with `helm template`"
	noBreakSpaceRemedy = "replace the no-break spaces, which text copied from a web page can have, with plain ones"
)

// convert copies a node. alias is the outermost alias being expanded, if any.
func (p *parser) convert(raw *yaml.Node, depth int, alias *yaml.Node) (*Node, error) {
	at := Position{p.file, raw.Line}
	if depth > MaxDepth {
		return nil, tooDeep(at)
	}
	if alias != nil {
		p.expanded += len(raw.Value) + nodeOverhead
		if p.expanded > MaxExpansion {
			return nil, Position{p.file, alias.Line}.Errorf("aliases expand to more than the limit of %d MiB", MaxExpansion>>20)
		}
	}
	switch raw.Kind {
	case yaml.AliasNode:
		if alias == nil {
			alias = raw
		}
		n, err := p.convert(raw.Alias, depth+1, alias)
		if err == nil {
			n.Position = at
		}
		return n, err
	case yaml.SequenceNode:
		n := &Node{Position: at, Kind: List}
		for _, rawItem := range raw.Content {
			item, err := p.convert(rawItem, depth+1, alias)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
		return n, nil
	case yaml.MappingNode:
		return p.convertMap(raw, depth, alias)
	default:
		n := &Node{Position: at, Kind: String, Text: raw.Value}
		return n, p.tolerate(n, n.readScalar(raw))
	}
}

func (p *parser) convertMap(raw *yaml.Node, depth int, alias *yaml.Node) (*Node, error) {
	n := &Node{Position: Position{p.file, raw.Line}, Kind: Map}
	keys := map[string]int{}
	var merged []*Node
	for i := 0; i < len(raw.Content); i += 2 {
		key, err := p.convert(raw.Content[i], depth+1, alias)
		if err != nil {
			return nil, err
		}
		value, err := p.convert(raw.Content[i+1], depth+1, alias)
		if err != nil {
			return nil, err
		}
		switch merges := raw.Content[i].ShortTag() == "!!merge"; {
		case key.Kind == List || key.Kind == Map:
			return nil, key.Errorf("a key must be text, not %s; %s", key.Kind, templateRemedy)
		case merges && value.Kind == List:
			merged = append(merged, value.Items...)
		case merges:
			merged = append(merged, value)
		default:
			n.err = cmp.Or(n.err, key.err)
			if err := p.addEntry(n, keys, Entry{key.Position, key.spelling(), value}, depth); err != nil {
				return nil, err
			}
		}
	}
	for _, source := range merged {
		if source.Kind != Map {
			return nil, source.Errorf("<< merges maps, but this is %s", source.Kind)
		}
		n.err = cmp.Or(n.err, source.err)
		for _, e := range source.Entries {
			if _, has := keys[e.Key]; !has { // What is already there wins.
				keys[e.Key] = len(n.Entries)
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

// readScalar gives a node of text the kind and value that its YAML tag stands for.
func (n *Node) readScalar(raw *yaml.Node) error {
	if raw.Style == 0 {
		n.Written = raw.Value
	}
	switch tag := raw.ShortTag(); tag {
	case "!!str", "!!timestamp", "!!binary", "!!merge":
	case "!!null":
		n.Kind, n.Text = Null, ""
	case "!!bool":
		n.Kind = Bool
		n.Text = strconv.FormatBool(strings.EqualFold(raw.Value, "true"))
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
			return n.Errorf("%s is not a finite number; quote it if it is text", raw.Value)
		}
	default:
		return n.Errorf("the tag %s means nothing here; remove it, or quote the text", tag)
	}
	return nil
}
