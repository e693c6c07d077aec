package dryrun

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/towtank/towtank/engine/cloud"
)

var errUnsupportedWrite = fmt.Errorf("a dry run cannot describe this write: %w", errors.ErrUnsupported)

// readOnly embeds no writer, so a write that it does not know cannot slip through.
type readOnly struct {
	client.Reader
	real    client.Client
	journal *Journal
}

func (c readOnly) Scheme() *runtime.Scheme     { return c.real.Scheme() }
func (c readOnly) RESTMapper() meta.RESTMapper { return c.real.RESTMapper() }

func (c readOnly) GroupVersionKindFor(o runtime.Object) (schema.GroupVersionKind, error) {
	return c.real.GroupVersionKindFor(o)
}

func (c readOnly) IsObjectNamespaced(o runtime.Object) (bool, error) {
	return c.real.IsObjectNamespaced(o)
}

func (c readOnly) Create(_ context.Context, o client.Object, _ ...client.CreateOption) error {
	return c.note("create", o, "")
}

func (c readOnly) Update(_ context.Context, o client.Object, _ ...client.UpdateOption) error {
	return c.note("update", o, "")
}

func (c readOnly) Patch(_ context.Context, o client.Object, p client.Patch, _ ...client.PatchOption) error {
	return c.notePatch("patch", o, p)
}

func (c readOnly) Delete(_ context.Context, o client.Object, _ ...client.DeleteOption) error {
	return c.note("delete", o, "")
}

func (readOnly) DeleteAllOf(context.Context, client.Object, ...client.DeleteAllOfOption) error {
	return errUnsupportedWrite
}

func (readOnly) Apply(context.Context, runtime.ApplyConfiguration, ...client.ApplyOption) error {
	return errUnsupportedWrite
}

func (c readOnly) Status() client.SubResourceWriter { return c.SubResource("status") }

func (c readOnly) SubResource(name string) client.SubResourceClient {
	return subResource{SubResourceReader: c.real.SubResource(name), parent: c, name: name}
}

type subResource struct {
	client.SubResourceReader
	parent readOnly
	name   string
}

func (s subResource) Create(_ context.Context, o, _ client.Object, _ ...client.SubResourceCreateOption) error {
	return s.parent.note("create "+s.name, o, "")
}

func (s subResource) Update(_ context.Context, o client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.parent.note("update "+s.name, o, "")
}

func (s subResource) Patch(_ context.Context, o client.Object, p client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.parent.notePatch("patch "+s.name, o, p)
}

func (subResource) Apply(context.Context, runtime.ApplyConfiguration, ...client.SubResourceApplyOption) error {
	return errUnsupportedWrite
}

func (c readOnly) note(action string, o client.Object, detail string) error {
	c.journal.Note(cloud.Change{Action: action, Subject: subject(o, c.Scheme()), Detail: detail})
	return nil
}

// volatile matches the fields in which two tries of one patch differ.
var volatile = regexp.MustCompile(`"(resourceVersion|lastTransitionTime|lastProbeTime)":"[^"]*",?`)

func (c readOnly) notePatch(action string, o client.Object, p client.Patch) error {
	data, err := p.Data(o)
	if err != nil {
		return err
	}
	tidy := strings.NewReplacer(`,}`, `}`, `"metadata":{},`, ``)
	return c.note(action, o, tidy.Replace(volatile.ReplaceAllString(string(data), "")))
}

func subject(o client.Object, scheme *runtime.Scheme) string {
	kind, _ := apiutil.GVKForObject(o, scheme) // An unknown kind is left out.
	return strings.TrimSpace(kind.Kind + " " + strings.TrimPrefix(client.ObjectKeyFromObject(o).String(), "/"))
}
