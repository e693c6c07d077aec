// Package scenarios loads scenario files and replays them in a simulated world:
// the real controllers, against fakes of Kubernetes and the cloud, on a virtual
// clock. docs/scenarios.md describes the format.
//
// A [Campaign] plays them under seeded faults, and shrinks what fails. A
// [Harness] puts controllers of your own in the place of towtank's.
package scenarios

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/library"
)

// A Scenario is a loaded scenario. It can be run many times, and from several
// goroutines at once.
type Scenario struct {
	Name, Description string
	// Source is what [Load] takes to find the scenario again.
	Source string
	// Files lists the files that it was read from, manifests included.
	Files []string
	// Seed is the scenario's own seed.
	Seed uint64

	parsed  *format.Scenario
	harness *validHarness
}

// Load returns the scenarios that a name stands for: a built-in one, a file, or
// a folder and all below it. Errors in the input name the file and the line.
func Load(name string) ([]*Scenario, error) { return builtIn.load(name) }

// builtIn is the nil harness, which stands for towtank's own controllers.
var builtIn *validHarness

func (h *validHarness) load(name string) ([]*Scenario, error) {
	if source, inLibrary := library.Source(name); inLibrary {
		return h.parse(library.FS(), name, name+".yaml", source)
	}
	path := filepath.ToSlash(name)
	if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is no file, folder or built-in scenario; %s", name, suggest(name))
	} else if err == nil && info.IsDir() {
		return h.loadFolder(path)
	}
	data, err := format.ReadFile(osFiles{}, path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, format.Reason(err))
	}
	return h.parse(osFiles{}, name, path, data)
}

// Parse returns the scenarios in a file's content. name is shown in messages,
// and paths in the scenarios are relative to it.
func Parse(name string, data []byte) ([]*Scenario, error) { return builtIn.parseFile(name, data) }

func (h *validHarness) parseFile(name string, data []byte) ([]*Scenario, error) {
	return h.parse(osFiles{}, name, filepath.ToSlash(name), data)
}

// Library returns the built-in scenarios, by name.
func Library() ([]*Scenario, error) { return LoadAll(library.Names()) }

// LoadAll loads several names, and reports what is wrong with each.
func LoadAll(names []string) ([]*Scenario, error) { return builtIn.loadAll(names) }

func (h *validHarness) loadAll(names []string) ([]*Scenario, error) {
	var all []*Scenario
	var problems []error
	for _, name := range names {
		loaded, err := h.load(name)
		all = append(all, loaded...)
		problems = append(problems, err)
	}
	return all, errors.Join(problems...)
}

// Source returns the text of a built-in scenario.
func Source(name string) ([]byte, error) {
	if source, inLibrary := library.Source(name); inLibrary {
		return source, nil
	}
	return nil, fmt.Errorf("there is no built-in scenario %q; %s", name, suggest(name))
}

// Schema returns the JSON Schema of scenario files.
func Schema() ([]byte, error) { return json.MarshalIndent(format.Schema(), "", "  ") }

func suggest(name string) string {
	if nearest := document.Nearest(name, library.Names()); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "`towtank list` shows the built-in ones"
}

func (h *validHarness) format(files fs.FS) format.Options {
	if h == nil {
		return format.Options{Files: files}
	}
	return format.Options{Files: files, Scheme: h.scheme}
}

func (h *validHarness) parse(files fs.FS, source, path string, data []byte) ([]*Scenario, error) {
	parsed, err := format.Parse(h.format(files), path, data)
	var all []*Scenario
	for _, p := range parsed {
		s := &Scenario{Name: p.Name, Description: p.Description, Source: source, Files: p.Files, Seed: 1, parsed: p, harness: h}
		if p.Seed != nil {
			s.Seed = *p.Seed
		}
		all = append(all, s)
	}
	return all, err
}

// scenarioHeader finds a scenario by either of two fields, so
// that a typo in one of them is reported rather than taken for a manifest.
var scenarioHeader = regexp.MustCompile(`apiVersion["']?\s*:\s*["']?towtank\\?/|(?m:^[\s{]*["']?kind["']?\s*:\s*["']?Scenario["']?\s*(,|#|$))`)

func (h *validHarness) loadFolder(folder string) ([]*Scenario, error) {
	names, err := format.Documents(osFiles{}, folder)
	if err != nil {
		return nil, fmt.Errorf("cannot read the folder %s: %w", folder, err)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		data, err := format.ReadFile(osFiles{}, name)
		if err != nil {
			return false // Load reports it.
		}
		if text, err := document.Text(name, data); err == nil {
			data = text
		}
		return !scenarioHeader.Match(bytes.ReplaceAll(data, []byte{0}, nil))
	})
	if len(names) == 0 {
		return nil, fmt.Errorf("there is no scenario below %s; a scenario is a .yaml, .yml or .json file with `apiVersion: %s`", folder, format.APIVersion)
	}
	return h.loadAll(names)
}

// osFiles opens any path, where os.DirFS would refuse one that leads upwards.
type osFiles struct{}

func (osFiles) Open(name string) (fs.File, error)     { return os.Open(filepath.FromSlash(name)) }
func (osFiles) Stat(name string) (fs.FileInfo, error) { return os.Stat(filepath.FromSlash(name)) }
