// Package library holds the built-in scenarios. Each is one file that needs no
// other, so a copy of it runs anywhere.
package library

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed *.yaml
var files embed.FS

// FS returns the scenarios' files.
func FS() fs.FS { return files }

// Names lists the scenarios, sorted.
func Names() []string {
	entries, _ := files.ReadDir(".") // An embedded root is always there.
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), ".yaml")
	}
	return names
}

// Source returns a scenario's text, and whether there is one of that name.
func Source(name string) ([]byte, bool) {
	source, err := files.ReadFile(name + ".yaml")
	return source, err == nil
}
