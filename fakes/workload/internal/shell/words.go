package shell

import (
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// An Env is what is known of a process's variables.
type Env struct {
	vars map[string]variable
	// mayHaveOthers says that other variables may be set, as by envFrom. If not, ${NAME:-default} gives the default for any other name.
	mayHaveOthers bool
}

type variable struct {
	value           string
	known, exported bool
}

// reference is how Kubernetes lets a variable's value name an earlier variable, $(NAME), and its escape, $$.
var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// EnvOf returns what a manifest says of a container's variables.
func EnvOf(c *corev1.Container) Env {
	env := Env{vars: map[string]variable{}, mayHaveOthers: len(c.EnvFrom) > 0}
	for _, given := range c.Env {
		v := variable{known: given.ValueFrom == nil, exported: true}
		room := maxText
		v.value = reference.ReplaceAllStringFunc(given.Value, func(text string) string {
			if text == "$$" {
				return "$"
			}
			earlier := env.vars[text[2:len(text)-1]]
			room -= len(earlier.value)
			if !earlier.known || room < 0 {
				v.known = false
				return ""
			}
			return earlier.value
		})
		env.vars[given.Name] = v
	}
	return env
}

// forget is called after something that may have changed any variable.
func (e *Env) forget() { *e = Env{vars: map[string]variable{}, mayHaveOthers: true} }

// inherited returns the variables of a new shell, whose arguments start at $0.
func (e *Env) inherited(args []string) Env {
	child := Env{vars: map[string]variable{}, mayHaveOthers: e.mayHaveOthers}
	for name, v := range e.vars {
		if v.exported {
			child.vars[name] = v
		}
	}
	for i, arg := range args {
		child.vars[strconv.Itoa(i)] = variable{value: arg, known: true}
	}
	return child
}

// config returns the means to expand a word, or nil if that depends on anything unknown.
func (e *Env) config(word *syntax.Word) *expand.Config {
	readable := true
	syntax.Walk(word, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			readable = false
		case *syntax.Lit:
			readable = readable && !strings.Contains(n.Value, "{")
		case *syntax.ParamExp:
			readable = readable && e.canExpand(n)
		case *syntax.ArithmExp:
			readable = readable && e.canCompute(n.X)
		}
		return readable
	})
	if !readable {
		return nil
	}
	return &expand.Config{Env: expand.FuncEnviron(func(name string) string { return e.vars[name].value })}
}

// canExpand reports whether an expansion is a known variable, or a default that is known to hold.
func (e *Env) canExpand(p *syntax.ParamExp) bool {
	if p.Param == nil || p.Excl || p.Index != nil || p.Repl != nil || p.Slice != nil {
		return false
	}
	v, set := e.vars[p.Param.Value]
	switch {
	case p.Exp == nil:
		return v.known
	case p.Exp.Op != syntax.DefaultUnset && p.Exp.Op != syntax.DefaultUnsetOrNull:
		return false
	case set: // To the expander, an empty variable looks unset.
		return v.known && (v.value != "" || p.Exp.Op == syntax.DefaultUnsetOrNull)
	default:
		return !e.mayHaveOthers
	}
}

// canCompute reports whether the bare names in some arithmetic are all known. The shell would take others for 0.
func (e *Env) canCompute(x syntax.ArithmExpr) bool {
	known := x != nil
	if known {
		syntax.Walk(x, func(node syntax.Node) bool {
			if word, is := node.(*syntax.Word); is && syntax.ValidName(word.Lit()) {
				_, err := strconv.Atoi(e.vars[word.Lit()].value)
				known = known && err == nil
			}
			return known
		})
	}
	return known
}

// words expands a command's words. A word that cannot be expanded is kept as written, and literal is then false.
func (s *shell) words(written []*syntax.Word) (words []string, literal bool) {
	literal = true
	for _, word := range written {
		s.substitute(word)
		if config := s.env.config(word); config != nil {
			if fields, err := expand.Fields(config, word); err == nil {
				words = append(words, fields...)
				continue
			}
		}
		words = append(words, source(word))
		literal = false
	}
	return words, literal
}

// substitute reads the commands whose output a node uses.
func (s *shell) substitute(node syntax.Node) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			child := s.fork()
			child.branches(n)
			s.await(child)
			return false
		default:
			return true
		}
	})
}

func (s *shell) assign(assignments []*syntax.Assign, export bool) {
	for _, a := range assignments {
		s.substitute(a)
		if a.Name == nil {
			continue
		}
		v := s.env.vars[a.Name.Value]
		v.exported = v.exported || export
		if !a.Naked {
			v.value, v.known = s.value(a)
		}
		s.env.vars[a.Name.Value] = v
	}
}

func (s *shell) value(a *syntax.Assign) (value string, known bool) {
	if a.Value == nil || a.Append || a.Index != nil || !s.surelyRuns() {
		return "", false
	}
	if config := s.env.config(a.Value); config != nil {
		if value, err := expand.Literal(config, a.Value); err == nil && len(value) <= maxText {
			return value, true
		}
	}
	return "", false
}

func source(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, node) // A builder takes every write.
	return text.String()
}
