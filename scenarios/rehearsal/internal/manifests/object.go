package manifests

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/towtank/towtank/scenarios/internal/document"
)

// An Object is one manifest, without the fields that an API server adds.
type Object struct {
	Kind            Kind
	Type            schema.GroupVersionKind
	Namespace, Name string
	// StatesNamespace is false if the manifest leaves its namespace to whoever applies it.
	StatesNamespace bool
	// Owner is zero unless the object was exported with an ownerReference.
	Owner Owner
	// Node is the object with its patches applied, and First is its document before them.
	Node, First *document.Node

	// parseErr is a mistake that parsing has tolerated. It is reported only if the object is decoded.
	parseErr error
	info     kindInfo
	input    *Input
}

// An Owner is the object, in the same namespace, that made another.
type Owner struct{ Kind, Name string }

func (o *Object) String() string { return o.Type.Kind + "/" + o.Name }

// FromStdin reports whether the object was piped in.
func (o *Object) FromStdin() bool { return o.First.File == stdinName }

// Annotation returns the value of an annotation, or nil.
func (o *Object) Annotation(key string) *document.Node {
	return o.Node.Get("metadata", "annotations", key)
}

// Decode fills an API object. An unknown field gets a note, but is an error if it looks like a typo of a field that can
// change a verdict.
func (o *Object) Decode(into any) error {
	return o.decode(o.Node, into, o.Type.Kind, true)
}

// DecodeSpec fills a struct that has only some of the spec's fields. Other fields are ignored, unless they look like typos of
// the struct's.
func (o *Object) DecodeSpec(spec any) error {
	n := o.Node.Get("spec")
	if n == nil {
		return findTypo(o.Node, "spec")
	}
	return o.decode(n, spec, o.Type.Kind+".spec", false)
}

func (o *Object) decode(n *document.Node, into any, path string, whole bool) error {
	if o.parseErr != nil {
		return o.parseErr
	}
	n = n.Clone()
	if err := o.prune(n, reflect.TypeOf(into), path, whole); err != nil {
		return err
	}
	return document.Options{Kubernetes: true}.Decode(n, into, path)
}

// prune removes the fields that a type lacks. whole says that the type is the complete API type.
func (o *Object) prune(n *document.Node, t reflect.Type, path string, whole bool) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case document.IsLeaf(t), t == reflect.TypeFor[document.Node]():
	case t.Kind() == reflect.Slice:
		for i, item := range n.Items {
			if err := o.prune(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i), whole); err != nil {
				return err
			}
		}
	case t.Kind() == reflect.Struct:
		return o.pruneStruct(n, document.Fields(t), path, whole)
	}
	return nil
}

var (
	// lifecycleFields are often indented wrongly, and mean nothing anywhere else.
	lifecycleFields = []string{"lifecycle", "preStop", "terminationGracePeriodSeconds", "readinessGates", "readinessProbe", "startupProbe"}
	// verdictFields can change a verdict.
	verdictFields = slices.Concat(lifecycleFields, strings.Fields(`metadata namespace labels annotations spec template containers initContainers
		exec command sleep seconds httpGet conditionType initialDelaySeconds periodSeconds successThreshold failureThreshold restartPolicy
		replicas minReadySeconds strategy updateStrategy rollingUpdate maxSurge maxUnavailable minAvailable partition podManagementPolicy
		selector matchLabels matchExpressions type ports port targetPort externalTrafficPolicy loadBalancerClass publishNotReadyAddresses
		allocateLoadBalancerNodePorts hostNetwork affinity topologySpreadConstraints serviceRef targetType targetGroupARN targetGroupName
		targetGroupProtocol nodeSelector exportedPorts routeType targetRef protocolVersion healthCheck enabled intervalSeconds
		healthyThresholdCount unhealthyThresholdCount`))
)

func (o *Object) pruneStruct(n *document.Node, fields []document.Field, path string, whole bool) error {
	for _, e := range slices.Clone(n.Entries) {
		if i := slices.IndexFunc(fields, func(f document.Field) bool { return f.Name == e.Key }); i >= 0 {
			if err := o.prune(e.Value, fields[i].Type, path+"."+e.Key, whole); err != nil {
				return err
			}
			continue
		}
		for _, f := range fields {
			if (!whole || slices.Contains(verdictFields, f.Name)) && n.Get(f.Name) == nil && isTypo(e.Key, f.Name) {
				return e.Errorf("unknown field %q in %s; did you mean %q?", e.Key, path, f.Name)
			}
		}
		if whole && e.Value.Kind != document.Null {
			if slices.Contains(lifecycleFields, e.Key) {
				return e.Errorf("%s does not belong in %s, where it has no effect; check its indentation", e.Key, path)
			}
			o.input.Note(e.Position, "the unknown field %q in %s is ignored", e.Key, path)
		}
		n.Delete(e.Key)
	}
	return nil
}

// isTypo is stricter than [document.Nearest], since a match makes the input an error.
func isTypo(word, meant string) bool {
	const short = 6
	distance := document.Distance(word, meant)
	return word != meant && (distance <= 1 || distance == 2 && (len(meant) > short || isAnagram(word, meant)))
}

func isAnagram(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

// findTypo returns an error if a map, which may be nil, has a key that is a typo of a field.
func findTypo(n *document.Node, field string) error {
	if n == nil {
		return nil
	}
	for _, e := range n.Entries {
		if isTypo(e.Key, field) {
			return e.Errorf("unknown field %q; did you mean %q?", e.Key, field)
		}
	}
	return nil
}

// At returns the position of a path such as spec.ports[0].name, or of the longest part of it that exists.
func (o *Object) At(path string) document.Position { return o.Node.Locate(path) }

// Invalid returns an error for the first problem that validation has found, or nil.
func (o *Object) Invalid(problems field.ErrorList) error {
	if len(problems) == 0 {
		return nil
	}
	return o.At(problems[0].Field).Errorf("Kubernetes would refuse %s: %v", o, problems[0])
}
