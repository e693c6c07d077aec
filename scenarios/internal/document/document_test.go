package document_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/towtank/towtank/scenarios/internal/document"
)

func TestDocument(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "scenarios/internal/document")
}

const clean = "name: café\nports:\n  - 80\n"

func encode(e encoding.Encoding, text string) string {
	encoded, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return encoded
}

func parse(text string) ([]*document.Node, error) { return document.Parse("f", []byte(text)) }

func parseOne(text string) *document.Node {
	GinkgoHelper()
	nodes, err := parse(text)
	Expect(err).NotTo(HaveOccurred())
	Expect(nodes).To(HaveLen(1))
	return nodes[0]
}

var _ = DescribeTable("a file gives the same values and lines as a clean one",
	func(text string) { Expect(parseOne(text)).To(Equal(parseOne(clean))) },
	Entry("with a byte-order mark", "\uFEFF"+clean),
	Entry("with CRLF", strings.ReplaceAll(clean, "\n", "\r\n")),
	Entry("with CR", strings.ReplaceAll(clean, "\n", "\r")),
	Entry("as PowerShell saves it", encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), strings.ReplaceAll(clean, "\n", "\r\n"))),
	Entry("in big-endian UTF-16", encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean)),
	Entry("with empty documents after it", clean+"---\n# Nothing.\n---\nnull\n"),
)

var _ = DescribeTable("values are read",
	func(text, want string) { Expect(parseOne(text).JSON()).To(MatchJSON(want)) },
	Entry("as numbers in any of YAML's spellings", "[0x1F, 1e3, 1_000, 1.50]", "[31, 1000, 1000, 1.5]"),
	Entry("as text if they are dates or quoted", `[2030-01-01, "1", yes]`, `["2030-01-01", "1", "yes"]`),
	Entry("through aliases and merges, where a map's own keys win", "{a: &a {x: 1, y: 1}, b: {<<: *a, y: 2}}", `{"a": {"x": 1, "y": 1}, "b": {"x": 1, "y": 2}}`),
	Entry("after a YAML 1.2 directive", "%YAML 1.2\n---\na: 1", `{"a": 1}`),
	Entry("with the escapes that only JSON has", `{"a": "\/\ud83d\ude00"}`, `{"a": "/😀"}`),
)

var _ = DescribeTable("a bad file is refused with its line, the cause and a remedy",
	func(text, want string) { Expect(parse(text)).Error().To(MatchError(MatchRegexp("^f:" + want))) },
	Entry("in Latin-1", "a: 1\nb: caf\xe9\n", "2: .*not valid UTF-8; save the file as UTF-8"),
	Entry("in UTF-16 with no byte-order mark", encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "a: 1"), "1: .*save the file as UTF-8"),
	Entry("in UTF-32", encode(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), "a: 1"), "1: .*save the file as UTF-8"),
	Entry("with Ctrl-Z at its end", "a: 1\n\x1a", "2: .*control character; remove it"),
	Entry("with a tab", "a:\n\tb: 1\n", "2: not valid YAML: .*not tabs"),
	Entry("with a no-break space", "a:\n\u00a0\u00a0b: 1\n", "2: .*replace the no-break spaces"),
	Entry("with an alias to nothing", "a: 1\nb: *c\n", `2: \*c refers to no anchor; define &c`),
	Entry("with a template", "a: 1\nb: {{ .B }}\n", "2: .*render it first"),
	Entry("with a repeated key", "a: 1\na: 1\n", `2: duplicate key "a", first given on line 1; keep one`),
	Entry("with a repeated key in JSON", "{\"a\": 1,\n\"a\": 2}", `2: duplicate key "a"`),
	Entry("with an unknown tag", "a: !Ref b", "1: the tag !Ref .*quote the text"),
	Entry("with an infinite number", "a: .inf", "1: .*not a finite number; quote it"),
	Entry("with nesting beyond our limit", strings.Repeat("[", 200)+strings.Repeat("]", 200), "1: .*nested more than 100 deep"),
	Entry("with nesting beyond the YAML library's", strings.Repeat("[", 20000), "1: not valid YAML: exceeded max depth"),
)

var _ = DescribeTable("a lenient parse",
	func(text, want string, mistake OmegaMatcher) {
		nodes, err := document.ParseLenient("f", []byte("ok: 1\n---\n"+text))
		Expect(err).NotTo(HaveOccurred())
		Expect(nodes[0].Err()).To(Succeed())
		Expect(nodes[1].JSON()).To(MatchJSON(want))
		Expect(nodes[1].Err()).To(mistake)
	},
	Entry("ignores a key that is repeated with an equal value", "a:\n  b: 1\na:\n  b: 1\n", `{"a": {"b": 1}}`, Succeed()),
	Entry("lets a value follow an empty one", "a:\na: 1\n", `{"a": 1}`, Succeed()),
	Entry("keeps the last of two values, and the mistake", "a:\n  b: 1\n  b: 2\n", `{"a": {"b": 2}}`, MatchError(HavePrefix("f:5: duplicate key"))),
	Entry("keeps a mistake in a map that is merged", "<<: {b: 1, b: 2}", `{"b": 2}`, MatchError(HavePrefix("f:3: duplicate key"))),
	Entry("reads a scalar with an unknown tag as text", "a: [!Ref b]", `{"a": ["b"]}`, MatchError(HavePrefix("f:3: the tag"))),
)

var _ = It("a lenient parse refuses two objects with no separator between them", func() {
	Expect(document.ParseLenient("f", []byte("kind: A\nname: a\nkind: A\nname: b\n"))).Error().To(MatchError(ContainSubstring("put --- between")))
})

var _ = DescribeTable("a path is located as far as it exists",
	func(path string, line int) { Expect(parseOne(clean).Locate(path).Line).To(Equal(line)) },
	Entry(nil, "ports[0]", 3),
	Entry(nil, "ports[7].name", 2),
	Entry(nil, "absent", 1),
)

type record struct {
	Name   string            `json:"name" jsonschema:"required"`
	Mode   string            `json:"mode" jsonschema:"enum=ip,enum=instance"`
	Count  int8              `json:"count" jsonschema:"minimum=1"`
	Ready  bool              `json:"ready"`
	Delay  document.Duration `json:"delay"`
	Labels map[string]string `json:"labels"`
	State  string            `json:"state" jsonschema:"readOnly"`
}

var _ = Describe("decoding", func() {
	It("lets the field's type decide what a scalar means", func() {
		var r record
		Expect(document.Decode(parseOne("{name: 1.10, ready: yes, delay: 1m}"), &r, "r")).To(Succeed())
		Expect(r).To(Equal(record{Name: "1.10", Ready: true, Delay: document.Duration(time.Minute)}))
	})

	It("applies a patch without changing a map that is shared", func() {
		shared := map[string]string{"a": "1", "b": "2"}
		r := record{Name: "web", Count: 3, Labels: shared}
		Expect(document.Options{Partial: true}.Decode(parseOne("{count: null, labels: {a: null, c: x}}"), &r, "r")).To(Succeed())
		Expect(r).To(Equal(record{Name: "web", Labels: map[string]string{"b": "2", "c": "x"}}))
		Expect(shared).To(Equal(map[string]string{"a": "1", "b": "2"}))
	})

	It("refuses a bare number for text where Kubernetes would", func() {
		Expect(document.Options{Kubernetes: true}.Decode(parseOne("name: 1.10"), &record{}, "r")).To(MatchError(HaveSuffix(`write "1.10"`)))
	})

	DescribeTable("refuses",
		func(line, want string) {
			Expect(document.Decode(parseOne("name: a\n"+line), &record{}, "r")).To(MatchError(And(HavePrefix("f:2: "), HaveSuffix(want))))
		},
		func(line, _ string) string { return line },
		Entry(nil, "cuont: 1", `did you mean "count"?`),
		Entry(nil, "mode: lambda", "choose from ip, instance"),
		Entry(nil, "count: 0", "must be at least 1"),
		Entry(nil, "count: 300", "fits into int8"),
		Entry(nil, `count: "3"`, "remove the quotes"),
		Entry(nil, "delay: 5 minutes", `did you mean "5m"?`),
		Entry(nil, "delay: -1s", "must not be negative"),
		Entry(nil, "labels: [a]", "must be a map, not a list"),
		Entry(nil, "state: up", "cannot be set; remove it"),
	)

	It("refuses a map without a required field", func() {
		Expect(document.Decode(parseOne("count: 1"), &record{}, "r")).To(MatchError(`f:1: r needs a value for "name"`))
	})
})
