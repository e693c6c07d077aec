// Package manifests reads Kubernetes objects and patches as Helm, Kustomize and kubectl emit them.
//
// It is lenient about whatever a rehearsal does not use, and strict about what could change a verdict. Nothing that it
// returns, errors included, holds any of a Secret's content.
package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/format"
)

// A Source is the content of a file.
type Source struct {
	Name string
	Data []byte
	// Folder is the folder that the user named, or "" if they named the file itself. A folder's files need not be manifests.
	Folder string
}

const stdinName = "stdin"

// Gather reads files, the YAML and JSON files below folders, and stdin for "-".
func Gather(paths []string, stdin io.Reader) ([]Source, error) {
	var sources []Source
	for _, path := range paths {
		found, err := gather(path, stdin)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, format.Reason(err))
		}
		if path == "-" && len(paths) > 1 && len(bytes.TrimSpace(found[0].Data)) == 0 {
			return nil, errors.New("standard input is empty; check the command that is piped in")
		}
		sources = append(sources, found...)
	}
	return sources, nil
}

func gather(path string, stdin io.Reader) ([]Source, error) {
	if path == "-" {
		data, err := io.ReadAll(io.LimitReader(stdin, document.MaxFileSize+1))
		return []Source{{Name: stdinName, Data: data}}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		data, err := format.ReadFile(os.DirFS(filepath.Dir(path)), filepath.Base(path))
		return []Source{{Name: path, Data: data}}, err
	}

	folder := os.DirFS(path)
	names, err := format.Documents(folder, ".")
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("the folder has no .yaml, .yml or .json file")
	}
	sources := make([]Source, len(names))
	for i, name := range names {
		data, err := format.ReadFile(folder, name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, format.Reason(err))
		}
		sources[i] = Source{Name: filepath.Join(path, name), Data: data, Folder: path}
	}
	return sources, nil
}
