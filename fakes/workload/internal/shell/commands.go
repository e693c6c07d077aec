package shell

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

var (
	interval = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([smhd]?)$`)
	units    = map[string]time.Duration{"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}

	// stopWord in a program's name or arguments suggests that it stops the server.
	stopWord = regexp.MustCompile(`(?i)quit|shut-?down|stop|kill|terminate|halt|exit|drain_listeners`)
	// fatalSignal is an option of kill that asks a server to end.
	fatalSignal = regexp.MustCompile(`(?i)^-(2|3|9|15|(sig)?(int|quit|kill|term))$`)
	shellOption = regexp.MustCompile(`^-[ceuxvlfo]+$`)
)

func (s *shell) call(c *syntax.CallExpr) status {
	if len(c.Args) == 0 {
		s.assign(c.Assigns, false)
		return presumedSuccess
	}
	words, literal := s.words(c.Args)
	if len(c.Assigns) == 0 {
		return s.builtin(words, literal)
	}
	outer := s.env
	s.env = s.fork().env
	s.assign(c.Assigns, true)
	defer func() { s.env = outer }()
	return s.builtin(words, literal)
}

// builtin analyses one command of a script, which may be a function or a shell builtin. literal is false if some words
// could not be expanded, and are as written.
func (s *shell) builtin(words []string, literal bool) status {
	if len(words) == 0 {
		return succeeds
	}
	if body := s.functions[words[0]]; body != nil {
		s.conditionally(func() { s.statement(body) })
		return unknownStatus
	}
	switch args := words[1:]; words[0] {
	case "exit", "return":
		s.exit()
		if slices.Equal(args, []string{"0"}) {
			return succeeds
		}
		return unknownStatus
	case "exec":
		if len(args) > 0 {
			defer s.exit()
			return s.command(args, literal)
		}
	case "wait":
		s.wait(args)
	case "set":
		s.set(args)
	case ".", "source", "eval", "read", "unset", "shift", "alias":
		s.env.forget()
		return s.program(words)
	default:
		return s.command(words, literal)
	}
	return succeeds
}

func (s *shell) set(args []string) {
	for _, arg := range args {
		if arg == "errexit" || strings.HasPrefix(arg, "-") && strings.Contains(arg, "e") {
			s.errexit = true
		} else if strings.HasPrefix(arg, "+") && strings.Contains(arg, "e") && s.surelyRuns() {
			s.errexit = false
		}
	}
}

func (s *shell) wait(args []string) {
	switch {
	case len(s.jobs) == 0:
	case len(args) == 0:
		for _, job := range s.jobs {
			s.await(job)
		}
	case len(args) == 1 && strings.Trim(args[0], `"${}`) == "!":
		s.await(s.jobs[len(s.jobs)-1])
	default:
		s.addUnknownTime()
	}
}

// command analyses a command that starts a program.
func (s *shell) command(words []string, literal bool) status {
	if len(words) == 0 {
		return succeeds
	}
	if literal && strings.ContainsAny(words[0], " \t\n") {
		return fails // A whole line was given as one word, and no file has that name.
	}
	switch name, args := path.Base(words[0]), words[1:]; name {
	case "sleep":
		return s.sleep(args, literal)
	case "sh", "bash", "ash", "dash":
		return s.nested(words, literal)
	case "env", "busybox", "nohup":
		return s.wrapped(words, literal)
	case "true", ":", "echo", "printf", "date", "trap":
		return succeeds
	case "touch", "rm", "mkdir", "mv", "cp", "ln", "chmod", "cd", "pwd", "hostname", "logger", "tee", "cat", "ls", "sync":
		return presumedSuccess
	case "false":
		return fails
	case "test", "[", "grep", "pgrep", "pidof", "which":
		return unknownStatus
	case "kill", "pkill", "killall":
		return s.kill(args)
	case "nginx", "openresty", "apachectl", "apache2ctl", "httpd":
		if slices.ContainsFunc(args, func(arg string) bool { return arg == "quit" || arg == "stop" || arg == "graceful-stop" }) {
			s.stop()
			return presumedSuccess
		} else if slices.Contains(args, "-s") && !slices.Contains(args, "reload") && !slices.Contains(args, "reopen") {
			s.mayStopAt = min(s.mayStopAt, s.now) // The signal cannot be read.
		}
	}
	return s.program(words)
}

// program analyses a call of an unknown program: it takes an unknown time, and its words may suggest that it stops the server.
func (s *shell) program(words []string) status {
	s.addUnknownTime()
	if slices.ContainsFunc(words, stopWord.MatchString) {
		s.mayStopAt = min(s.mayStopAt, s.now)
	}
	return presumedSuccess
}

func (s *shell) stop() {
	s.mayStopAt = min(s.mayStopAt, s.now)
	if s.surelyRuns() {
		s.stopsAt = min(s.stopsAt, s.now)
	}
}

func (s *shell) kill(args []string) status {
	switch {
	case slices.Contains(args, "-0"):
		return unknownStatus
	case len(args) > 1 && args[0] == "-s" && fatalSignal.MatchString("-"+args[1]),
		len(args) > 0 && (fatalSignal.MatchString(args[0]) || !strings.HasPrefix(args[0], "-")):
		s.stop()
	default: // Another signal may mean anything to the server.
		s.conditionally(s.stop)
	}
	return presumedSuccess
}

func (s *shell) sleep(operands []string, literal bool) status {
	if !literal {
		s.addUnknownTime()
		return unknownStatus
	}
	if len(operands) > 0 && operands[0] == "--" {
		operands = operands[1:]
	}
	total, valid := sum(operands)
	switch {
	case !valid:
		return fails
	case s.surelyRuns():
		s.now = min(s.now+total, forever)
	default:
		s.addUnknownTime()
	}
	return succeeds
}

// sum adds up the operands of sleep, which refuses all if one is not valid.
func sum(operands []string) (total time.Duration, valid bool) {
	for _, operand := range operands {
		span := float64(forever)
		if match := interval.FindStringSubmatch(operand); match != nil {
			number, _ := strconv.ParseFloat(match[1], 64) // A number that is too large is infinite.
			span = min(span, number*float64(units[match[2]]))
		} else if operand != "infinity" && operand != "inf" {
			return 0, false
		}
		total = min(total+time.Duration(span), forever)
	}
	return total, len(operands) > 0
}

// nested analyses a call of another shell, which can be followed only if it is given its script by -c.
func (s *shell) nested(words []string, literal bool) status {
	options := ""
	args := words[1:]
	for len(args) > 0 && shellOption.MatchString(args[0]) {
		options += args[0]
		args = args[1:]
		if strings.HasSuffix(options, "o") && len(args) > 0 {
			options += "-"
			if args[0] == "errexit" {
				options += "e"
			}
			args = args[1:]
		}
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if !literal || !strings.Contains(options, "c") || len(args) == 0 {
		return s.program(words)
	}
	child := s.fork()
	child.env = s.env.inherited(args[1:])
	child.functions = nil
	child.bash = path.Base(words[0]) == "bash"
	child.errexit = strings.Contains(options, "e")
	defer s.await(child)
	return child.script(args[0])
}

// wrapped analyses a wrapper such as env or nohup, which only starts another program.
func (s *shell) wrapped(words []string, literal bool) status {
	child := s.fork()
	args := words[1:]
	for ; len(args) > 0 && strings.Contains(args[0], "="); args = args[1:] {
		name, value, _ := strings.Cut(args[0], "=")
		child.env.vars[name] = variable{value: value, known: literal, exported: true}
	}
	defer s.await(child)
	return child.command(args, literal)
}
