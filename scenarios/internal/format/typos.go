package format

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/towtank/towtank/deploy"
	"github.com/towtank/towtank/scenarios/internal/document"
)

// This file catches typos in names that cannot be checked against a complete list, so only near misses are errors.

// typoOf returns the known word that a text is a typo for, or "".
func typoOf(text string, known []string) string {
	nearest := document.Nearest(text, known)
	if nearest == "" || slices.Contains(known, text) || document.Distance(text, nearest) > 2 {
		return ""
	}
	return nearest
}

// webhookPaths lists the paths of the chart's webhooks.
var webhookPaths = sync.OnceValue(func() (paths []string) {
	declaration := regexp.MustCompile(`path: (/[\w-]+)`)
	files, _ := fs.Glob(deploy.Chart, "chart/webhooks/*") // They are embedded.
	for _, file := range files {
		text, _ := deploy.Chart.ReadFile(file)
		for _, match := range declaration.FindAllSubmatch(text, -1) {
			paths = append(paths, string(match[1]))
		}
	}
	return paths
})

func checkWebhookPath(n *document.Node) error {
	meant := typoOf(n.Text, webhookPaths())
	if meant == "" {
		return nil
	}
	return n.Errorf("unknown webhook %q; did you mean %q?", n.Text, meant)
}

// checkResource catches a typo in the name of something that the scenario applies. A name
// that its steps use, or that is derived from an applied name (node-1 from the NodeGroup node), is not a typo.
func (l *loader) checkResource(n *document.Node) error {
	if l.Scheme != nil {
		return nil // Other controllers make other things.
	}
	var written []*document.Node
	var names []string
	for _, step := range l.scenario.Steps {
		switch {
		case step.Apply != nil:
			for _, item := range step.Apply.Items {
				written = append(written, item.Node)
				names = append(names, item.Node.TextAt("name"), item.Node.TextAt("metadata", "name"))
			}
		case step.Expect == nil:
			written = append(written, step.Node)
		}
	}
	for resource := range strings.SplitSeq(n.Text, ",") {
		meant := typoOf(resource, names)
		derived := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(resource, name+"-") })
		if meant != "" && !derived && !slices.ContainsFunc(written, func(w *document.Node) bool { return mentions(w, resource) }) {
			return n.Errorf("the scenario applies nothing named %q; did you mean %q?", resource, meant)
		}
	}
	return nil
}

// mentions reports whether a value has a name in it, alone or quoted within a longer text such as an annotation's JSON.
func mentions(n *document.Node, name string) bool {
	return n.Text == name || strings.Contains(n.Text, `"`+name+`"`) ||
		slices.ContainsFunc(n.Items, func(item *document.Node) bool { return mentions(item, name) }) ||
		slices.ContainsFunc(n.Entries, func(e document.Entry) bool { return mentions(e.Value, name) })
}
