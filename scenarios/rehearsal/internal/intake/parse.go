package intake

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/scenarios/internal/document"
)

// A parsed document that has a flaw is as kubectl would read it, and has only its first line.
type parsed struct {
	*document.Node
	flaw error
}

// Parse is [document.Parse] for a source that may hold a Secret.
func Parse(source Source) ([]*document.Node, error) {
	documents, err := parse(source)
	nodes := make([]*document.Node, len(documents))
	for i, d := range documents {
		if d.flaw != nil {
			return nil, d.flaw
		}
		nodes[i] = d.Node
	}
	return nodes, err
}

var (
	separator     = regexp.MustCompile(`(?m)^---(\s|$)`)
	yamlDirective = regexp.MustCompile(`(?m)^%YAML .*$`)
	anyKind       = regexp.MustCompile(`(?i)\bkind["']?\s*:`)
	outerKind     = regexp.MustCompile(`(?m)^kind *:`)
	// secrecy is wide, since it is applied to text that could not be parsed.
	secrecy = regexp.MustCompile(`(?im)\bkind\W+Secret|^\s*["']?(string)?data["']?\s*:`)
)

func parse(source Source) ([]parsed, error) {
	nodes, err := document.Parse(source.Name, source.Data)
	if err == nil || len(source.Data) > document.MaxFileSize {
		return sound(nodes, 0), err
	}
	text, err := document.Text(source.Name, source.Data)
	if err != nil {
		return nil, err
	}
	// One document's flaw must not spoil the others.
	text = yamlDirective.ReplaceAll(text, nil)
	var documents []parsed
	start, at := 0, document.Position{File: source.Name, Line: 1}
	for _, end := range append(separator.FindAllIndex(text, -1), []int{len(text)}) {
		part := text[start:end[0]]
		found, err := parsePart(part, at)
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
		start, at.Line = end[0], at.Line+bytes.Count(part, []byte("\n"))
	}
	return documents, nil
}

// sound returns documents with no flaw, moved down by some lines.
func sound(nodes []*document.Node, lines int) []parsed {
	documents := make([]parsed, len(nodes))
	for i, n := range nodes {
		move(n, func(p *document.Position) { p.Line += lines })
		documents[i].Node = n
	}
	return documents
}

func move(n *document.Node, change func(*document.Position)) {
	change(&n.Position)
	for _, item := range n.Items {
		move(item, change)
	}
	for i := range n.Entries {
		change(&n.Entries[i].Position)
		move(n.Entries[i].Value, change)
	}
}

// parsePart reads one document, which begins at a place.
func parsePart(text []byte, at document.Position) ([]parsed, error) {
	nodes, err := document.Parse(at.File, text)
	if err == nil {
		return sound(nodes, at.Line-1), nil
	}
	loose, err := yaml.YAMLToJSON(text)
	// Of two objects with no separator between them, kubectl would lose the first.
	if err != nil || len(outerKind.FindAll(text, 2)) > 1 {
		return nil, explain(text, at)
	}
	text = withoutRepeats(text, loose)
	if nodes, err = document.Parse(at.File, text); err == nil {
		return sound(nodes, at.Line-1), nil
	}
	flaw := explain(text, at)
	if nodes, err = document.Parse(at.File, loose); err != nil || len(nodes) != 1 {
		return nil, flaw
	}
	move(nodes[0], func(p *document.Position) { *p = at })
	return []parsed{{nodes[0], flaw}}, nil
}

// withoutRepeats blanks the lines that the parser refuses and that change nothing,
// such as a label that two of a chart's helpers both write.
func withoutRepeats(text, meaning []byte) []byte {
	const mostRepeats = 50
	for range mostRepeats {
		_, err := document.Parse("", text)
		refused, ok := errors.AsType[*document.Error](err)
		lines := bytes.Split(text, []byte("\n"))
		if !ok || refused.Line < 1 || refused.Line > len(lines) {
			break
		}
		lines[refused.Line-1] = nil
		shorter := bytes.Join(lines, []byte("\n"))
		if left, err := yaml.YAMLToJSON(shorter); err != nil || !bytes.Equal(left, meaning) {
			break
		}
		text = shorter
	}
	return text
}

const render = "render it first, as in `helm template CHART | towtank rehearse -f -`"

// explain says why a document cannot be parsed.
func explain(text []byte, at document.Position) error {
	_, err := document.Parse(at.File, slices.Concat(bytes.Repeat([]byte("\n"), at.Line-1), text))
	if line := templateLine(text); line >= 0 {
		at.Line += line
		return at.Errorf("this is a template; %s", render)
	}
	// An error of syntax quotes nothing, but the others quote a key, a tag or an alias.
	refused, ok := errors.AsType[*document.Error](err)
	if ok && !strings.HasPrefix(refused.Message, "not valid YAML:") && (secrecy.Match(text) || !anyKind.Match(text)) {
		return refused.Errorf("this line cannot be read, and is not shown since it may be a Secret's; " +
			"check for a key that is repeated, a value that needs quotes, or a missing ---")
	}
	return err
}

// action finds a template's action where a key or a whole value belongs. Rendered
// manifests have them too, but in quotes or in a block of text.
var (
	action     = regexp.MustCompile(`^\s*(- +)?([\w./-]+: +([\w./:-]*))?\{\{`)
	blockStart = regexp.MustCompile(`[:-] +[|>][-+\d]*\s*$`)
)

// templateLine returns the index of the first line that shows text to be a template, or -1.
func templateLine(text []byte) int {
	block := -1 // The indentation of the key whose block of text this is.
	for i, line := range strings.Split(string(text), "\n") {
		indentation := len(line) - len(strings.TrimLeft(line, " "))
		switch {
		case indentation == len(line), block >= 0 && indentation > block:
		case action.MatchString(line):
			return i
		case blockStart.MatchString(line):
			block = indentation
		default:
			block = -1
		}
	}
	return -1
}
