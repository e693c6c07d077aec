package format

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/domains"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// Apply creates or updates its items, in order.
type Apply struct {
	Items []Item
	node  *document.Node
}

// An Item is a Kubernetes manifest, or a record: anything else that a scenario can apply, such as a target group.
type Item struct {
	// Node is the item as written; for a record, without its kind.
	Node     *document.Node
	Manifest *Manifest
	Record   world.Kind
}

func (i Item) String() string {
	if i.Record != nil {
		return strings.TrimSpace(i.Record.Name() + " " + i.Node.TextAt("name") + i.Node.TextAt("id") + i.Node.TextAt("source"))
	}
	return i.Manifest.Kind.Kind + " " + i.Manifest.Object.GetName() + i.Manifest.Object.GetGenerateName()
}

// DecodeNode implements [document.Decoder]. The loader expands the node later.
func (a *Apply) DecodeNode(n *document.Node, _ string) error {
	a.node = n
	return nil
}

func (a *Apply) summary() string {
	const shown = 5
	var names []string
	for _, item := range a.Items[:min(len(a.Items), shown)] {
		names = append(names, item.String())
	}
	if len(a.Items) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(a.Items)-shown))
	}
	return strings.Join(names, ", ")
}

// A Repeat applies its items several times.
type Repeat struct {
	Count int            `json:"count" jsonschema:"required,minimum=1,maximum=100000"`
	Items *document.Node `json:"items" jsonschema:"required" jsonschema_description:"Inline manifests and records, in which %n stands for 1, 2 and so on."`
}

const (
	repeatKind  = "Repeat"
	repeatIndex = "%n"
)

// A source says where a node came from.
type source struct {
	// inFile is set outside the scenario's own file, where a string is not taken as a path.
	inFile bool
	// exported holds the UIDs of the file's objects, if it came from a cluster.
	exported map[string]bool
}

// expand adds what a node stands for to the apply.
func (l *loader) expand(into *Apply, n *document.Node, from source) error {
	if err := l.countContent(n, 0); err != nil {
		return err
	}
	kind := n.TextAt("kind")
	switch {
	case n.Kind == document.String && n.Text != "" && !from.inFile:
		return l.expandPath(into, n)
	case n.Kind == document.List:
		if len(n.Items) == 0 && !from.inFile {
			return n.Errorf("there is nothing to apply in this list")
		}
		return l.expandAll(into, n.Items, from)
	case n.Kind != document.Map:
		return n.Errorf("expected a manifest or a record, but this is %s: %.60s", n.Kind, n)
	case kind == "":
		return missingKind(n)
	case strings.HasSuffix(kind, "List") && n.Get("items") != nil:
		return l.expandList(into, n, from)
	case n.Get("apiVersion") != nil:
		return l.addManifest(into, n, from)
	case kind == repeatKind:
		return l.expandRepeat(into, n, from)
	default:
		return l.addRecord(into, n)
	}
}

func missingKind(n *document.Node) error {
	for _, e := range n.Entries {
		if document.Distance(e.Key, "kind") <= 2 && e.Key != "kind" {
			return e.Errorf("unknown field %q; did you mean \"kind\"?", e.Key)
		}
	}
	return n.Errorf("this item has no kind; give it one, such as `kind: Deployment` or `kind: TargetGroup`")
}

func (l *loader) expandAll(into *Apply, nodes []*document.Node, from source) error {
	for _, n := range nodes {
		if err := l.expand(into, n, from); err != nil {
			return err
		}
	}
	return nil
}

// expandList unpacks a List, or a typed one such as PodList, whose items do not
// state their kind.
func (l *loader) expandList(into *Apply, n *document.Node, from source) error {
	items := n.Get("items")
	if items.Kind != document.List && items.Kind != document.Null {
		return items.Errorf("items must be a list, not %s", items.Kind)
	}
	kind := strings.TrimSuffix(n.TextAt("kind"), "List")
	for _, item := range items.Items {
		if kind != "" && item.Kind == document.Map && item.Get("kind") == nil {
			item.Set("kind", kind)
			item.Set("apiVersion", n.TextAt("apiVersion"))
		}
	}
	return l.expandAll(into, items.Items, from)
}

func (l *loader) expandRepeat(into *Apply, n *document.Node, from source) error {
	var repeat Repeat
	n.Delete("kind")
	if err := document.Decode(n, &repeat, repeatKind); err != nil {
		return err
	}
	if err := l.countContent(n, repeat.Count*repeat.Items.Size()); err != nil {
		return err
	}
	for i := range repeat.Count {
		numbered := repeat.Items.Rewrite(func(text string) string { return strings.ReplaceAll(text, repeatIndex, strconv.Itoa(i+1)) })
		if err := l.expand(into, numbered, from); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) expandPath(into *Apply, n *document.Node) error {
	name := strings.ReplaceAll(n.Text, `\`, "/")
	if !filepath.IsAbs(name) {
		name = path.Join(l.folder, name)
	}
	names := []string{name}
	info, err := fs.Stat(l.Files, name)
	if err == nil && info.IsDir() {
		names, err = Documents(l.Files, name)
	} else if err == nil && !info.Mode().IsRegular() {
		return n.Errorf("%s is neither a file nor a folder", name)
	}
	if err != nil {
		return n.Errorf("cannot read %s: %v; %s", name, Reason(err), l.suggestPath(name))
	}

	before := len(into.Items)
	for _, file := range names {
		data, err := ReadFile(l.Files, file)
		if err != nil {
			return n.Errorf("cannot read %s: %v", file, Reason(err))
		}
		if err := l.countContent(n, len(data)); err != nil {
			return err
		}
		l.scenario.Files = append(l.scenario.Files, file)
		documents, err := document.Parse(file, data)
		if err != nil {
			return err
		}
		if err := l.expandAll(into, documents, source{inFile: true, exported: exportedUIDs(documents)}); err != nil {
			return err
		}
	}
	if len(into.Items) == before {
		return n.Errorf("%s holds nothing to apply", name)
	}
	return nil
}

func (l *loader) suggestPath(name string) string {
	entries, _ := fs.ReadDir(l.Files, path.Dir(name)) // If that fails too, there is no suggestion.
	var siblings []string
	for _, entry := range entries {
		siblings = append(siblings, entry.Name())
	}
	if nearest := document.Nearest(path.Base(name), siblings); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "paths are relative to the scenario file"
}

// countContent counts content against the scenario's limit.
func (l *loader) countContent(n *document.Node, size int) error {
	l.content += size + 1
	if l.content > MaxContent {
		return n.Errorf("the scenario applies more than the limit of %d MiB", MaxContent>>20)
	}
	return nil
}

func (l *loader) add(into *Apply, item Item) error {
	l.items++
	if l.items > MaxItems {
		return item.Node.Errorf("the scenario applies more than the limit of %d manifests and records", MaxItems)
	}
	into.Items = append(into.Items, item)
	return nil
}

func (l *loader) addRecord(into *Apply, n *document.Node) error {
	kind := domains.KindNamed(n.TextAt("kind"))
	if kind == nil {
		return unknownRecord(n)
	}
	if err := checkAccess(kind, n, world.Apply); err != nil {
		return err
	}
	n.Delete("kind")
	decoded := reflect.New(kind.Type()).Interface()
	if err := document.Decode(n, decoded, kind.Name()); err != nil {
		return err
	}
	if err := kind.Validate(decoded, n, world.Apply); err != nil {
		return err
	}
	if kind.Traits().IsBackendGroup {
		l.groups = append(l.groups, n.TextAt("name"))
	}
	return l.add(into, Item{Node: n, Record: kind})
}
