package format

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// Apply creates or updates its items, in order.
type Apply struct {
	Items []Item
	node  *document.Node
}

// An Item is a manifest or a record.
type Item struct {
	// Node is the item as written; for a record, without its kind.
	Node     *document.Node
	Manifest *Manifest
	Record   *record.Kind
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
	// inFile is set outside the scenario's own file, where text is no path.
	inFile bool
	// exported holds the UIDs of the file's objects, if it came from a cluster.
	exported map[string]bool
}

// expand adds what a node stands for to the apply.
func (l *loader) expand(into *Apply, n *document.Node, from source) error {
	if err := l.spend(n, 0); err != nil {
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
	if err := l.spend(n, repeat.Count*repeat.Items.Size()); err != nil {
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
		if err := l.spend(n, len(data)); err != nil {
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

// spend counts content against the scenario's limit.
func (l *loader) spend(n *document.Node, size int) error {
	if l.content += size + 1; l.content > MaxContent {
		return n.Errorf("the scenario applies more than the limit of %d MiB", MaxContent>>20)
	}
	return nil
}

func (l *loader) add(into *Apply, item Item) error {
	if l.items++; l.items > MaxItems {
		return item.Node.Errorf("the scenario applies more than the limit of %d manifests and records", MaxItems)
	}
	into.Items = append(into.Items, item)
	return nil
}

func (l *loader) addRecord(into *Apply, n *document.Node) error {
	kind, known := record.KindNamed(n.TextAt("kind"))
	if !known {
		return unknownRecord(n)
	}
	if err := checkAccess(kind, n, record.Apply); err != nil {
		return err
	}
	n.Delete("kind")
	decoded := kind.New()
	if err := document.Decode(n, decoded, kind.Name()); err != nil {
		return err
	}
	if err := checkValues(decoded, n); err != nil {
		return err
	}
	switch r := decoded.(type) {
	case *record.SecurityGroupRule:
		if n.Get("fromPort") == nil && slices.Contains([]string{"", "tcp", "udp"}, r.Protocol) {
			return n.Errorf("a rule for tcp or udp needs a fromPort")
		}
	case *record.TargetGroup, *record.LatticeTargetGroup, *record.BackendService:
		l.groups = append(l.groups, n.TextAt("name"))
	}
	return l.add(into, Item{Node: n, Record: &kind})
}

var accountID = regexp.MustCompile(`^\d{12}$`)

// checkValues holds the rules that a struct tag cannot state. The value may be
// a patch, with most fields unset.
func checkValues(value any, n *document.Node) error {
	switch v := value.(type) {
	case *record.TargetGroup:
		if v.ARN != "" && !elbv2.ValidARN(v.ARN) {
			return n.Get("arn").Errorf("arn must look like arn:aws:elasticloadbalancing:REGION:ACCOUNT:targetgroup/NAME/ID; leave it out to have one made")
		}
		if v.Account != "" && !accountID.MatchString(v.Account) {
			return n.Get("account").Errorf("account must be 12 digits, such as 444455556666; this is %q", v.Account)
		}
		if strings.Contains(v.Name, "/") {
			return n.Get("name").Errorf("a target group's name cannot hold a slash")
		}
		if d := v.HealthCheck.Interval; d != nil && (*d < Duration(5*time.Second) || *d > Duration(300*time.Second)) {
			return n.Get("healthCheck", "interval").Errorf("the interval is %s, but ELBv2 takes 5s to 300s", *d)
		}
		if d := v.DeregistrationDelay; d != nil && *d > Duration(time.Hour) {
			return n.Get("deregistrationDelay").Errorf("deregistrationDelay is %s, but ELBv2 takes at most 1h", *d)
		}
	case *record.NodeGroup:
		if problems := validation.IsDNS1123Label(v.Name); v.Name != "" && len(problems) > 0 {
			return n.Get("name").Errorf("%q cannot begin a Node's name: %s", v.Name, problems[0])
		}
	case *record.NEG, *record.NetworkEndpoint, *record.BackendService, *record.ComputeZone:
		return checkComputeValues(v, n)
	case *appsv1.Deployment:
		return checkReplicas(v.Spec.Replicas, n)
	case *appsv1.StatefulSet:
		return checkReplicas(v.Spec.Replicas, n)
	case *appsv1.ReplicaSet:
		return checkReplicas(v.Spec.Replicas, n)
	}
	return nil
}

func checkReplicas(replicas *int32, n *document.Node) error {
	if replicas != nil && *replicas > MaxReplicas {
		return n.Get("spec", "replicas").Errorf("replicas is %d, but the limit is %d", *replicas, MaxReplicas)
	}
	return nil
}
