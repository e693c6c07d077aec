package live

import (
	"io"
	"regexp"
	"strings"
	"sync"
)

const keptBytes, shownLines, shownWidth = 64 << 10, 20, 500

// panicLine is how Go reports a panic, and how controller-runtime reports one that it recovers.
var panicLine = regexp.MustCompile(`(?m)^panic: |Observed a panic`)

// A Log keeps the end of a process's output.
type Log struct {
	copy     io.Writer // May be nil.
	panicked chan struct{}

	mu   sync.Mutex
	text []byte
}

func newLog(copyTo io.Writer) *Log { return &Log{copy: copyTo, panicked: make(chan struct{})} }

func (l *Log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.copy != nil {
		_, _ = l.copy.Write(data) // A copy that fails must not stop the controller.
	}
	if l.Panicked() {
		return len(data), nil // The head of a stack says more than its end.
	}
	l.text = append(l.text, data...)
	if len(l.text) > 2*keptBytes {
		l.text = append([]byte(nil), l.text[len(l.text)-keptBytes:]...)
	}
	if panicLine.Match(data) {
		close(l.panicked)
	}
	return len(data), nil
}

// Panicked reports whether the output has told of a panic.
func (l *Log) Panicked() bool {
	select {
	case <-l.panicked:
		return true
	default:
		return false
	}
}

// End returns the last lines, or those that begin with a panic.
func (l *Log) End() (lines []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := -1
	for line := range strings.Lines(string(l.text)) {
		if first < 0 && panicLine.MatchString(line) {
			first = len(lines)
		}
		lines = append(lines, strings.ToValidUTF8(strings.TrimRight(line[:min(len(line), shownWidth)], "\r\n"), ""))
	}
	if first < 0 {
		first = max(len(lines)-shownLines, 0)
	}
	return lines[first:min(first+shownLines, len(lines))]
}
