package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
)

// isJSON reports whether text is a stream of JSON objects or arrays. YAML can
// read most such text, but not several in a row, nor every escape.
func isJSON(text []byte) bool {
	if trimmed := bytes.TrimSpace(text); len(trimmed) == 0 || trimmed[0] != '{' && trimmed[0] != '[' {
		return false
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

// A jsonReader builds nodes from JSON tokens. at is the line of offset, which is the end of the last token.
type jsonReader struct {
	*json.Decoder
	*parser
	text   []byte
	at     Position
	offset int64
}

func (p *parser) parseJSON(text []byte) ([]*Node, error) {
	r := jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), parser: p, text: text, at: Position{p.file, 1}}
	r.UseNumber()
	var documents []*Node
	for r.More() {
		n, err := r.value(0)
		if err != nil {
			return nil, err
		}
		documents = append(documents, n)
	}
	return documents, nil
}

func (r *jsonReader) value(depth int) (*Node, error) {
	token, err := r.Token()
	r.at.Line += bytes.Count(r.text[r.offset:r.InputOffset()], []byte("\n"))
	r.offset = r.InputOffset()
	if err != nil {
		return nil, r.at.Errorf("not valid JSON: %v", err)
	}
	if depth > MaxDepth {
		return nil, tooDeep(r.at)
	}
	n := &Node{Position: r.at}
	switch t := token.(type) {
	case bool:
		n.Kind = Bool
		n.Text = strconv.FormatBool(t)
	case json.Number:
		n.Kind = Number
		n.Text = t.String()
		if f, err := t.Float64(); err == nil && bytes.ContainsAny([]byte(t), ".eE") {
			n.Text = strconv.FormatFloat(f, 'f', -1, 64)
			n.Written = t.String()
		}
	case string:
		n.Kind, n.Text = String, t
	case json.Delim:
		if err := r.children(n, t == '{', depth); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (r *jsonReader) children(n *Node, isMap bool, depth int) error {
	n.Kind = List
	if isMap {
		n.Kind = Map
	}
	keys := map[string]int{}
	for r.More() {
		first, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		if !isMap {
			n.Items = append(n.Items, first)
			continue
		}
		value, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		if err := r.addEntry(n, keys, Entry{first.Position, first.Text, value}, depth); err != nil {
			return err
		}
	}
	_, err := r.Token() // The closing bracket.
	return err
}
