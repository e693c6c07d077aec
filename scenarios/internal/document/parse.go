package document

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on one file, far above what real ones need.
const (
	MaxFileSize = 16 << 20
	MaxDepth    = 100
	// MaxExpansion is how much, in [Node.Size], aliases may add to a file.
	MaxExpansion = 16 << 20

	nodeOverhead = 8
)

// Parse reads the documents of a file, and leaves out the empty ones.
func Parse(file string, data []byte) ([]*Node, error) { return (&parser{file: file}).parse(data) }

// ParseLenient is [Parse] for manifests, where kubectl would accept a mistake in an object that may never be looked
// at. A key may be repeated with an equal value, or after an empty value. Other repeated keys, and scalars that cannot
// be read, are recorded in the tree: call [Node.Err] before relying on a node.
func ParseLenient(file string, data []byte) ([]*Node, error) {
	return (&parser{file: file, lenient: true}).parse(data)
}

// A parser builds the nodes of one file.
type parser struct {
	file    string
	lenient bool
	// expanded is how much YAML aliases have added so far, in [Node.Size].
	expanded int
}

func (p *parser) parse(data []byte) ([]*Node, error) {
	if len(data) > MaxFileSize {
		return nil, Position{File: p.file}.Errorf("the file is larger than the limit of %d MiB; split it", MaxFileSize>>20)
	}
	text, err := Text(p.file, data)
	if err != nil {
		return nil, err
	}
	if isJSON(text) {
		return p.parseJSON(text)
	}
	return p.parseYAML(text)
}

// Text returns a file's content as UTF-8 with Unix line ends. UTF-16 needs its byte-order mark.
func Text(file string, data []byte) ([]byte, error) {
	at := Position{File: file}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, at.Errorf("cannot decode the file: %v; save it as UTF-8", err)
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	// Files joined with cat have a byte-order mark at the start of each.
	data = bytes.ReplaceAll(data, []byte("\n\uFEFF"), []byte("\n"))

	for line := range bytes.Lines(data) {
		at.Line++
		if !utf8.Valid(line) {
			return nil, at.Errorf("this line is not valid UTF-8; save the file as UTF-8")
		}
		if bytes.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' }) {
			return nil, at.Errorf("this line holds a control character; remove it, or save the file as UTF-8")
		}
	}
	return data, nil
}

func tooDeep(at Position) error {
	return at.Errorf("values are nested more than %d deep, which is the limit", MaxDepth)
}

// tolerate returns a mistake if the parser is strict. A lenient one records it in the node. err may be nil.
func (p *parser) tolerate(n *Node, err error) error {
	if !p.lenient {
		return err
	}
	n.err = cmp.Or(n.err, err)
	return nil
}

// addEntry adds an entry to a map at some depth. keys holds the index of each entry so far.
func (p *parser) addEntry(n *Node, keys map[string]int, e Entry, depth int) error {
	i, repeated := keys[e.Key]
	if !repeated {
		keys[e.Key] = len(n.Entries)
		n.Entries = append(n.Entries, e)
		if strings.HasPrefix(e.Key, "\u00a0") {
			return p.tolerate(n, e.Errorf("this line is not indented as it looks; %s", noBreakSpaceRemedy))
		}
		return nil
	}
	first := n.Entries[i]
	err := e.Errorf("duplicate key %q, first given on line %d; keep one, or put --- between two documents", e.Key, first.Line)
	switch {
	case depth == 0 && e.Key == "kind":
		return cmp.Or(n.err, err) // Two objects have no separator between them, so one object would be lost.
	case p.lenient && bytes.Equal(first.Value.JSON(), e.Value.JSON()):
		return nil
	case p.lenient && first.Value.Kind == Null:
		n.Entries[i] = e // Nothing is lost. A Helm chart does this when one of two named templates has nothing to write.
		return nil
	default:
		n.Entries[i] = e // The last one wins, as with kubectl.
		return p.tolerate(n, err)
	}
}
