package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// ReadFile reads a file, but stops one byte past the size limit, which is enough to tell that it is too large.
func ReadFile(files fs.FS, name string) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	return io.ReadAll(io.LimitReader(file, document.MaxFileSize+1))
}

// Reason strips the operation and path from a file error.
func Reason(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

// Documents lists the YAML and JSON files below a folder, in order. Hidden
// files and folders are left out.
func Documents(files fs.FS, folder string) ([]string, error) {
	var names []string
	err := fs.WalkDir(files, folder, func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != folder && strings.HasPrefix(path.Base(name), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
			return nil
		}
		info, err := fs.Stat(files, name) // Follows links.
		if err == nil && info.Mode().IsRegular() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// Options says what a scenario can refer to.
type Options struct {
	// Files holds the files that the scenario applies.
	Files fs.FS
	// Scheme is set if the controllers are not towtank's own, and has their kinds.
	Scheme *runtime.Scheme
}

// Parse loads the scenarios in a file's content. Paths in them are relative to name.
func Parse(opts Options, name string, data []byte) ([]*Scenario, error) {
	documents, err := document.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, document.Position{File: name}.Errorf("the file is empty; `towtank show draining` prints a scenario to start from")
	}
	var all []*Scenario
	for _, n := range documents {
		s, err := Load(opts, name, n)
		if err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

// Load loads one document of the named file, and keeps its nodes.
func Load(opts Options, name string, n *document.Node) (*Scenario, error) {
	l := loader{Options: opts, folder: path.Dir(name), scenario: &Scenario{Files: []string{name}}, applied: map[string]reflect.Type{}, noted: map[string]bool{}}
	if err := l.load(n); err != nil {
		return nil, err
	}
	l.scenario.Name = cmp.Or(l.scenario.Name, strings.TrimSuffix(path.Base(name), path.Ext(name)))
	return l.scenario, nil
}

type loader struct {
	Options
	folder   string
	scenario *Scenario
	// applied holds the Go type of each kind that the scenario applies, by its
	// name: nil if its objects are untyped, or of several types.
	applied        map[string]reflect.Type
	items, content int
	// groups lists the target groups that the scenario applies.
	groups []string
	noted  map[string]bool
	// settings holds the last value of each flag that the scenario and its steps so far have set, oldest first.
	settings []setting
}

func (l *loader) load(n *document.Node) error {
	if kind := n.TextAt("kind"); kind != "" && document.Nearest(kind, []string{Kind}) == "" && n.TextAt("apiVersion") != APIVersion {
		return n.Errorf("this is a %s, not a %s; write a scenario that applies this file (see `towtank show draining`)", kind, Kind)
	}
	// Keys that begin with x- are a place to define anchors.
	n.Entries = slices.DeleteFunc(n.Entries, func(e document.Entry) bool { return strings.HasPrefix(e.Key, "x-") })
	s := l.scenario
	if err := document.Decode(n, s, "scenario"); err != nil {
		return err
	}
	if len(s.Steps) == 0 {
		return n.Get("steps").Errorf("the scenario has no steps, so it would test nothing")
	}
	var err error
	s.Settings, err = l.changeSettings(cmp.Or(n.Get("settings"), &document.Node{}))
	if err != nil {
		return err
	}
	// Selectors may name any kind that the scenario applies, so the apply steps are expanded first.
	for _, step := range s.Steps {
		if step.Apply != nil {
			if err := l.expand(step.Apply, step.Apply.node, source{}); err != nil {
				return err
			}
		}
	}
	for _, step := range s.Steps {
		if err := l.check(step); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) check(step Step) (err error) {
	switch {
	case step.Patch != nil:
		return l.compilePatch(step.Patch, step.Node.Get("patch"))
	case step.Delete != nil:
		return l.compileSelector(step.Delete, step.Node.Get("delete"), world.Delete)
	case step.Drain != nil && step.Drain.Node == "" && len(step.Drain.Labels) == 0:
		return step.Node.Errorf("a drain needs node or labels, such as {node: default-1}")
	case step.Fault != nil:
		return l.checkFault(step.Fault, step.Node.Get("fault"))
	case step.Settings != nil:
		step.Settings.Settings, err = l.changeSettings(step.Settings.node)
		return err
	case step.Request != nil:
		return checkRequest(step.Request, step.Node.Get("request"))
	case step.Expect != nil && step.Expect.Within != nil && step.Expect.For != nil:
		return step.Node.Errorf("an expectation takes within or for, not both; write two steps")
	case step.Expect != nil:
		return l.compileSelector(&step.Expect.Selector, step.Node.Get("expect"), 0)
	}
	return nil
}

// note tells the user something, once.
func (l *loader) note(at document.Position, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !l.noted[text] {
		l.noted[text] = true
		l.scenario.Notes = append(l.scenario.Notes, at.String()+": "+text)
	}
}
