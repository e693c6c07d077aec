// Package document reads YAML and JSON, in the encodings that editors save, into a tree that
// remembers lines, and decodes that tree strictly. Every error names its file and line.
package document

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Position is a place in a file. Line is 0 for the file as a whole.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Errorf returns an [*Error] at the position.
func (p Position) Errorf(format string, args ...any) error {
	return &Error{Position: p, Message: fmt.Sprintf(format, args...)}
}

// An Error is something wrong with the input.
type Error struct {
	Position
	Message string
	// QuotesNothing says that the message surely repeats none of the input, which may be secret.
	QuotesNothing bool
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s", e.Position, e.Message) }

// A Kind is the type of a node.
type Kind int

// The kinds of node.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"nothing", "true or false", "a number", "text", "a list", "a map"}[k]
}

// A Node is a value, with aliases expanded.
type Node struct {
	Position
	Kind Kind
	// Text is a scalar's value; for a number or a boolean, in JSON's spelling.
	Text string
	// Written is an unquoted scalar as the file spells it, such as 0x1F or yes. It is empty for a quoted one.
	Written string
	Items   []*Node
	Entries []Entry

	// err is a mistake in this node itself that [ParseLenient] has tolerated.
	err error
}

// An Entry is a key of a map, and its value.
type Entry struct {
	Position
	Key   string
	Value *Node
}

// Get follows a path of keys. It returns nil if the path leads nowhere.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		if n == nil {
			return nil
		}
		i := slices.IndexFunc(n.Entries, func(e Entry) bool { return e.Key == key })
		if i < 0 {
			return nil
		}
		n = n.Entries[i].Value
	}
	return n
}

// TextAt returns the scalar at a path, or "".
func (n *Node) TextAt(path ...string) string {
	n = n.Get(path...)
	if n != nil {
		return n.Text
	}
	return ""
}

// All yields the node and every value below it, parents first. n may be nil.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		if n != nil {
			n.walk(yield)
		}
	}
}

func (n *Node) walk(yield func(*Node) bool) bool {
	return yield(n) &&
		!slices.ContainsFunc(n.Items, func(item *Node) bool { return !item.walk(yield) }) &&
		!slices.ContainsFunc(n.Entries, func(e Entry) bool { return !e.Value.walk(yield) })
}

// OwnErr is [Node.Err] without the mistakes in the node's values.
func (n *Node) OwnErr() error { return n.err }

// Err returns the first mistake that [ParseLenient] has tolerated in the node or below it.
func (n *Node) Err() error {
	for part := range n.All() {
		if part.err != nil {
			return part.err
		}
	}
	return nil
}

// ItemsAt returns the items of the list at a path, or nil.
func (n *Node) ItemsAt(path ...string) []*Node { return cmp.Or(n.Get(path...), &Node{}).Items }

// Delete removes keys from a map. n may be nil.
func (n *Node) Delete(keys ...string) {
	if n != nil {
		n.Entries = slices.DeleteFunc(n.Entries, func(e Entry) bool { return slices.Contains(keys, e.Key) })
	}
}

// Set gives a key of a map a text value.
func (n *Node) Set(key, text string) {
	value := &Node{Position: n.Position, Kind: String, Text: text}
	if old := n.Get(key); old != nil {
		value.Position = old.Position
		n.Delete(key)
	}
	n.Entries = append(n.Entries, Entry{value.Position, key, value})
}

// Clone returns a deep copy.
func (n *Node) Clone() *Node { return n.Rewrite(func(text string) string { return text }) }

// Rewrite returns a deep copy in which every text and key has passed through fn.
func (n *Node) Rewrite(fn func(string) string) *Node {
	c := &Node{Position: n.Position, Kind: n.Kind, Text: n.Text, Written: n.Written}
	if n.Kind == String {
		c.Text, c.Written = fn(n.Text), fn(n.Written)
	}
	for _, item := range n.Items {
		c.Items = append(c.Items, item.Rewrite(fn))
	}
	for _, e := range n.Entries {
		c.Entries = append(c.Entries, Entry{e.Position, fn(e.Key), e.Value.Rewrite(fn)})
	}
	return c
}

// Size is roughly the node's length as JSON.
func (n *Node) Size() int {
	size := len(n.Text) + nodeOverhead
	for _, item := range n.Items {
		size += item.Size()
	}
	for _, e := range n.Entries {
		size += len(e.Key) + e.Value.Size()
	}
	return size
}

// JSON renders the node.
func (n *Node) JSON() []byte {
	var b strings.Builder
	n.render(&b, ",", ":", func(s string) string {
		quoted, _ := json.Marshal(s) // A string always marshals.
		return string(quoted)
	})
	return []byte(b.String())
}

// String renders the node on one line, for people.
func (n *Node) String() string {
	var b strings.Builder
	n.render(&b, ", ", ": ", func(s string) string {
		if s == "" || strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r == ',' }) {
			return strconv.Quote(s)
		}
		return s
	})
	return b.String()
}

func (n *Node) render(b *strings.Builder, comma, colon string, quote func(string) string) {
	switch n.Kind {
	case Null:
		b.WriteString("null")
	case Bool, Number:
		b.WriteString(n.Text)
	case String:
		b.WriteString(quote(n.Text))
	case List:
		b.WriteByte('[')
		for i, item := range n.Items {
			if i > 0 {
				b.WriteString(comma)
			}
			item.render(b, comma, colon, quote)
		}
		b.WriteByte(']')
	case Map:
		b.WriteByte('{')
		for i, e := range n.Entries {
			if i > 0 {
				b.WriteString(comma)
			}
			b.WriteString(quote(e.Key) + colon)
			e.Value.render(b, comma, colon, quote)
		}
		b.WriteByte('}')
	}
}

var pathSegment = regexp.MustCompile(`[^.\[\]]+`)

// Locate returns the position of a path such as spec.ports[0].name, or of the longest part of it that exists.
func (n *Node) Locate(path string) Position {
	at := n.Position
	for _, segment := range pathSegment.FindAllString(path, -1) {
		if i, err := strconv.Atoi(segment); err == nil && i >= 0 && i < len(n.Items) {
			n = n.Items[i]
			at = n.Position
		} else if i := slices.IndexFunc(n.Entries, func(e Entry) bool { return e.Key == segment }); i >= 0 {
			at = n.Entries[i].Position
			n = n.Entries[i].Value
		} else {
			break
		}
	}
	return at
}
