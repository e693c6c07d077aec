// Package shell works out how long a command surely leaves a container's server
// running, by reading it. Nothing is run, and no file is looked at.
//
// What it cannot follow takes no time and marks the answer as opaque (only a lower bound), so that the
// answer errs on the short side.
package shell

import (
	"maps"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// forever stands for any longer time, so that sums cannot overflow.
	forever = 365 * 24 * time.Hour
	// maxSteps and maxText bound the work, since a script can call itself and double its variables.
	maxSteps = 2000
	maxText  = 64 << 10
)

// Time returns how long the server surely runs beside a command, and whether it may run for longer.
func Time(command []string, env Env) (sleeps time.Duration, opaque bool) {
	s := read(command, env)
	return min(s.now, s.mayStopAt), s.opaque || s.steps > maxSteps || s.mayStopAt < min(s.now, s.stopsAt)
}

// MayStop reports whether a command may stop the server by itself.
func MayStop(command []string, env Env) bool { return read(command, env).mayStopAt < forever }

func read(command []string, env Env) *shell {
	s := &shell{analysis: &analysis{mayStopAt: forever, stopsAt: forever}, env: env}
	s.command(command, true)
	return s
}

// An analysis is the state that all the processes of a command share.
type analysis struct {
	// The server may be stopped from mayStopAt, and surely is from stopsAt.
	mayStopAt, stopsAt time.Duration
	steps              int
}

// A shell is one process, at some point of its script.
type shell struct {
	*analysis
	env       Env
	functions map[string]*syntax.Stmt
	jobs      []*shell
	bash      bool
	errexit   bool

	now    time.Duration // The least time that has passed.
	opaque bool          // More time may have passed.
	// What is read now may not run: in a branch, or after the shell may have exited.
	branch, mayHaveExited bool
	exited                bool
}

// A status is how a command ends.
type status int

const (
	succeeds        status = iota
	presumedSuccess        // It is assumed to succeed, but what would run after its failure is read too.
	fails
	unknownStatus
)

// surelyRuns reports whether what is being read now runs for certain.
func (s *shell) surelyRuns() bool { return !s.branch && !s.mayHaveExited }

// addUnknownTime records that an unknown time passes, which matters only while the server runs.
func (s *shell) addUnknownTime() { s.opaque = s.opaque || s.now < s.stopsAt }

func (s *shell) fork() *shell {
	child := *s
	child.env.vars = maps.Clone(s.env.vars)
	child.functions = maps.Clone(s.functions)
	child.jobs = nil
	return &child
}

// await waits for another process to end.
func (s *shell) await(other *shell) {
	if s.surelyRuns() {
		s.now = max(s.now, other.now)
	}
	s.opaque = s.opaque || other.opaque || other.now > s.now
}

// conditionally reads something that may or may not run.
func (s *shell) conditionally(read func()) {
	was := s.branch
	s.branch = true
	read()
	s.branch = was
}

func (s *shell) exit() {
	s.exited, s.mayHaveExited = !s.branch, true
}

func (s *shell) script(text string) status {
	if len(text) <= maxText {
		if file, err := syntax.NewParser().Parse(strings.NewReader(text), ""); err == nil {
			return s.list(file.Stmts)
		}
	}
	s.program([]string{text})
	return unknownStatus
}

func (s *shell) list(statements []*syntax.Stmt) (last status) {
	for _, statement := range statements {
		if s.exited {
			break
		}
		last = s.statement(statement)
		// set -e spares a command that && or ! tests.
		if and, is := statement.Cmd.(*syntax.BinaryCmd); !s.errexit || statement.Negated || is && and.Op == syntax.AndStmt {
			continue
		}
		s.exitOn(last)
	}
	return last
}

// exitOn is what set -e does after a command.
func (s *shell) exitOn(ended status) {
	switch ended {
	case fails:
		s.exit()
	case unknownStatus:
		s.conditionally(s.exit)
	default:
	}
}

func (s *shell) statement(statement *syntax.Stmt) (ended status) {
	s.steps++
	if s.steps > maxSteps {
		s.mayStopAt = min(s.mayStopAt, s.now)
		return unknownStatus
	}
	for _, redirect := range statement.Redirs {
		s.substitute(redirect)
	}
	switch {
	case statement.Background:
		job := s.fork()
		job.compound(statement.Cmd)
		s.jobs = append(s.jobs, job)
		return succeeds
	case !s.bash && slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool { return r.Op == syntax.RdrAll }):
		// Some shells read &> as & and >.
		s.conditionally(func() { ended = s.compound(statement.Cmd) })
	default:
		ended = s.compound(statement.Cmd)
	}
	if statement.Negated {
		return unknownStatus
	}
	return ended
}

func (s *shell) compound(command syntax.Command) status {
	switch c := command.(type) {
	case nil:
		return presumedSuccess
	case *syntax.CallExpr:
		return s.call(c)
	case *syntax.DeclClause:
		s.assign(c.Args, c.Variant.Value == "export")
		return succeeds
	case *syntax.BinaryCmd:
		return s.binary(c)
	case *syntax.Block:
		return s.list(c.Stmts)
	case *syntax.Subshell:
		child := s.fork()
		defer s.await(child)
		return child.list(c.Stmts)
	case *syntax.FuncDecl:
		if s.functions == nil {
			s.functions = map[string]*syntax.Stmt{}
		}
		if c.Name != nil {
			s.functions[c.Name.Value] = c.Body
		}
		return succeeds
	case *syntax.TestClause:
		s.substitute(c)
		return unknownStatus
	case *syntax.IfClause, *syntax.CaseClause:
		s.branches(c)
		return presumedSuccess
	default: // A loop, or arithmetic.
		s.addUnknownTime()
		s.env.forget()
		s.branches(c)
		return unknownStatus
	}
}

// branches reads every statement within a node as one that may not run.
func (s *shell) branches(node syntax.Node) {
	s.conditionally(func() {
		syntax.Walk(node, func(n syntax.Node) bool {
			statement, is := n.(*syntax.Stmt)
			if is {
				s.statement(statement)
			}
			return !is
		})
	})
}

func (s *shell) binary(c *syntax.BinaryCmd) status {
	if c.Op != syntax.AndStmt && c.Op != syntax.OrStmt {
		return s.pipe(c)
	}
	first := s.statement(c.X)
	and := c.Op == syntax.AndStmt
	switch {
	case s.exited || and && first == fails || !and && first == succeeds:
		return first
	case and && first != unknownStatus:
		second := s.statement(c.Y)
		if s.errexit {
			s.exitOn(second)
		}
		return max(first, second)
	}
	var second status
	s.conditionally(func() { second = s.statement(c.Y) })
	if !and && (first == presumedSuccess || second <= presumedSuccess) {
		return presumedSuccess
	}
	return unknownStatus
}

func (s *shell) pipe(c *syntax.BinaryCmd) status {
	writer, reader := s.fork(), s.fork()
	reader.opaque = false
	writer.statement(c.X)
	ended := reader.statement(c.Y)
	if reader.opaque { // What it is fed may be an order to stop.
		s.program([]string{source(c.X)})
	}
	s.await(writer)
	s.await(reader)
	return ended
}
