package neg

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A view reads the cluster, from the cache or live.
type view struct {
	client.Reader
	opts    Options
	indexed bool
}

// The cache finds Services by the NEGs that they mention, and by whether they have any, ours or GKE's.
const nameField, frontField, isFront = "neg.name", "neg.front", "true"

func (o Options) indexes() []engine.Index {
	return []engine.Index{
		engine.IndexOf(&corev1.Service{}, nameField, func(s *corev1.Service) []string { return o.intentOf(s).mentions() }),
		engine.IndexOf(&corev1.Service{}, frontField, func(s *corev1.Service) []string {
			if concerns(s) || askedOfGKE(s) {
				return []string{isFront}
			}
			return nil
		}),
	}
}

func askedOfGKE(service *corev1.Service) bool {
	return service.Annotations[hybridneg.GKEAnnotation] != ""
}

func (v view) intent(ctx context.Context, name types.NamespacedName) (intent, error) {
	service, err := reconciler.Find[corev1.Service](ctx, v, name)
	return v.opts.intentOf(service), err
}

// mentioning returns the intents that mention a name, oldest first. Only the cache can tell.
func (v view) mentioning(ctx context.Context, name string) ([]intent, error) {
	services, err := v.services(ctx, client.MatchingFields{nameField: name})
	intents := make([]intent, len(services))
	for i := range services {
		intents[i] = v.opts.intentOf(&services[i])
	}
	return intents, err
}

// fronts returns those Services of a namespace that may have NEGs, and perhaps others.
func (v view) fronts(ctx context.Context, namespace string) ([]corev1.Service, error) {
	if v.indexed {
		return v.services(ctx, client.InNamespace(namespace), client.MatchingFields{frontField: isFront})
	}
	return v.services(ctx, client.InNamespace(namespace))
}

func (v view) services(ctx context.Context, opts ...client.ListOption) ([]corev1.Service, error) {
	var list corev1.ServiceList
	if err := v.List(ctx, &list, append(opts, client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, fmt.Errorf("listing Services: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b corev1.Service) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return list.Items, nil
}
