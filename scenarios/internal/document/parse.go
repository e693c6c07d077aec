package document

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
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
func Parse(file string, data []byte) ([]*Node, error) {
	if len(data) > MaxFileSize {
		return nil, Position{File: file}.Errorf("the file is larger than the limit of %d MiB; split it", MaxFileSize>>20)
	}
	text, err := Text(file, data)
	if err != nil {
		return nil, err
	}
	if isJSON(text) {
		return parseJSON(file, text)
	}
	return parseYAML(file, text)
}

// Text returns a file's content as UTF-8 with Unix line ends.
func Text(file string, data []byte) ([]byte, error) {
	if wide := wideEncoding(data); wide != nil {
		var err error
		if data, err = wide.NewDecoder().Bytes(data); err != nil {
			return nil, Position{File: file}.Errorf("cannot decode the file: %v; save it as UTF-8", err)
		}
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	// Files joined with cat have a byte-order mark at the start of each.
	data = bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\uFEFF")), []byte("\n\uFEFF"), []byte("\n"))
	data = bytes.TrimRight(data, "\x1a") // DOS's end of file.

	at := Position{File: file}
	for line := range bytes.Lines(data) {
		at.Line++
		if !utf8.Valid(line) {
			return nil, at.Errorf("this line is not valid UTF-8; save the file as UTF-8")
		}
		if bytes.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' }) {
			return nil, at.Errorf("this line holds a control character; remove it, or check that the file is text")
		}
	}
	return data, nil
}

// wideEncoding recognises UTF-16 and UTF-32 by their mark, or by the zero bytes
// around a first character that is ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	has := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case len(data) < 2:
		return nil
	case has("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case has("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case has("\xff\xfe") || data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case has("\xfe\xff") || data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		return nil
	}
}

func tooDeep(at Position) error {
	return at.Errorf("values are nested more than %d deep, which is the limit", MaxDepth)
}

// A keySet holds the line of each key of one map.
type keySet map[string]int

func (s keySet) add(e Entry) error {
	if strings.HasPrefix(e.Key, "\u00a0") {
		return e.Errorf("this line is not indented as it looks; %s", noBreakSpace)
	}
	if first, seen := s[e.Key]; seen {
		return e.Errorf("duplicate key %q, first given on line %d; keep one, or put --- between two documents", e.Key, first)
	}
	s[e.Key] = e.Line
	return nil
}
