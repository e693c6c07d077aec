package manifests

import (
	"errors"
	"regexp"
	"strings"

	"github.com/towtank/towtank/scenarios/internal/document"
)

const templateMessage = "this is a template; render it first, as in `helm template CHART | towtank rehearse -f -`"

var (
	separator = regexp.MustCompile(`^---(\s|$)`)
	anyKind   = regexp.MustCompile(`(?i)\bkind["']?\s*:`)
	// maybeSecret errs on the side of matching, since it is applied to text that could not be parsed.
	maybeSecret = regexp.MustCompile(`(?im)\bkind\W+Secret|^\s*["']?(string)?data["']?\s*:`)
	// templateAction matches {{ where a key or a whole value belongs. Rendered manifests have it only in quotes or in a block of text.
	templateAction = regexp.MustCompile(`^\s*(- +)?([\w./-]+: +([\w./:-]*))?\{\{`)
	blockStart     = regexp.MustCompile(`[:-] +[|>][-+\d]*\s*$`)
)

// Parse returns a source's documents, and fails on a mistake in any of them. Its error never quotes a Secret.
func Parse(source Source) ([]*document.Node, error) {
	nodes, err := document.ParseLenient(source.Name, source.Data)
	if err == nil {
		err = (&document.Node{Items: nodes}).Err()
	}
	return nodes, source.explain(err)
}

// explain rewrites an error of parsing if its document is an unrendered template, or may be a Secret. err may be nil.
func (s Source) explain(err error) error {
	failure, ok := errors.AsType[*document.Error](err)
	if !ok || failure.Line == 0 {
		return err
	}
	text, textErr := document.Text(s.Name, s.Data)
	if textErr != nil {
		return textErr
	}
	lines := strings.Split(string(text), "\n")
	start := min(failure.Line, len(lines)) - 1
	end := start + 1
	for start > 0 && !separator.MatchString(lines[start]) {
		start--
	}
	for end < len(lines) && !separator.MatchString(lines[end]) {
		end++
	}
	failed := strings.Join(lines[start:end], "\n")
	if i := templateLine(failed); i >= 0 {
		return document.Position{File: s.Name, Line: start + i + 1}.Errorf(templateMessage)
	}
	if !failure.QuotesNothing && (maybeSecret.MatchString(failed) || !anyKind.MatchString(failed)) {
		return failure.Errorf("this line cannot be read, and is not shown since it may be a Secret's; " +
			"check for a key that is repeated, a value that needs quotes, or a missing ---")
	}
	return err
}

// templateLine returns the index of the first line that shows text to be a template, or -1.
func templateLine(text string) int {
	block := -1 // Inside a block of text, the indentation of its key.
	for i, line := range strings.Split(text, "\n") {
		indentation := len(line) - len(strings.TrimLeft(line, " "))
		switch {
		case indentation == len(line), block >= 0 && indentation > block:
		case templateAction.MatchString(line):
			return i
		case blockStart.MatchString(line):
			block = indentation
		default:
			block = -1
		}
	}
	return -1
}
