package sim

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	recentLines = 2000
	actorWidth  = 12
)

// A Line is one entry of the trace.
type Line struct {
	At    time.Duration
	Actor string
	Text  string
}

func (l Line) String() string { return string(l.appendTo(nil)) }

func (l Line) appendTo(b []byte) []byte {
	ms := l.At.Milliseconds()
	b = append(appendPadded(b, ms/3_600_000, 10), ':')
	b = append(appendPadded(b, ms/60_000%60, 10), ':')
	b = append(appendPadded(b, ms/1000%60, 10), '.')
	b = append(appendPadded(b, ms%1000, 100), "  "...)
	b = append(b, l.Actor...)
	b = append(b, strings.Repeat(" ", max(actorWidth-len(l.Actor), 1))...)
	return append(b, strings.ReplaceAll(l.Text, "\n", `\n`)...)
}

// appendPadded writes n, padded with zeros to as many digits as least has.
func appendPadded(b []byte, n, least int64) []byte {
	for ; least > max(n, 1); least /= 10 {
		b = append(b, '0')
	}
	return strconv.AppendInt(b, n, 10)
}

type trace struct {
	out    io.Writer
	hash   hash.Hash
	buffer []byte
	recent []Line // A ring: line n is at n % recentLines.
	lines  int
}

func newTrace(out io.Writer) trace { return trace{out: out, hash: sha256.New()} }

// Trace adds a line to the trace. Fakes trace every change of their state.
func (k *Kernel) Trace(actor, text string) {
	t := &k.trace
	line := Line{k.elapsed, actor, text}
	if t.lines < recentLines {
		t.recent = append(t.recent, line)
	} else {
		t.recent[t.lines%recentLines] = line
	}
	t.lines++
	t.buffer = append(line.appendTo(t.buffer[:0]), '\n')
	t.hash.Write(t.buffer)
	if t.out != nil {
		if _, err := t.out.Write(t.buffer); err != nil {
			k.Abort(fmt.Errorf("writing the trace: %w", err))
		}
	}
}

// Tracef is [Kernel.Trace] with a format.
func (k *Kernel) Tracef(actor, format string, args ...any) {
	k.Trace(actor, fmt.Sprintf(format, args...))
}

// TraceLen returns the number of lines so far.
func (k *Kernel) TraceLen() int { return k.trace.lines }

// TraceHash returns the SHA-256 of the trace so far, in hexadecimal.
func (k *Kernel) TraceHash() string { return hex.EncodeToString(k.trace.hash.Sum(nil)) }

// RecentTrace returns the last lines of the trace, up to 2,000, oldest first.
func (k *Kernel) RecentTrace() []Line {
	t := &k.trace
	oldest := t.lines % max(len(t.recent), 1)
	return slices.Concat(t.recent[oldest:], t.recent[:oldest])
}
