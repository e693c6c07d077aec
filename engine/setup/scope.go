package setup

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
)

// A scopedReader lists only one namespace, as the informer cache does with --watch-namespace.
type scopedReader struct {
	client.Reader
	namespace string
}

func (r scopedReader) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return r.Reader.List(ctx, list, append([]client.ListOption{client.InNamespace(r.namespace)}, opts...)...)
}

// scopeHook makes an admission webhook pass the objects of other namespaces untouched.
func scopeHook(hook *engine.Hook, namespace string) {
	admit := hook.Admit
	hook.Admit = func(ctx context.Context, old, object client.Object) error {
		if own := object.GetNamespace(); own != "" && own != namespace {
			return nil
		}
		return admit(ctx, old, object)
	}
}
