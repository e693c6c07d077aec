package kube

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/fakes/sim"
)

// admit calls the mutating or the validating hooks. They run in their own
// process, on their own copies, while the request waits.
func (s *Server) admit(t *table, old, object client.Object, mutating bool) (client.Object, error) {
	for _, hook := range s.hooks {
		if hook.Mutates != mutating || !s.intercepts(hook, t, old, object) {
			continue
		}
		var previous client.Object
		if old != nil {
			previous = clone(old)
		}
		candidate := clone(object)
		ctx := engine.WithRequester(context.Background(), s.requester())
		var denial error
		err := s.hookHost.Invoke(sim.Activity{What: "webhook", Subject: hook.Path}, engine.HookTimeout, func() {
			denial = hook.Admit(ctx, previous, candidate)
		})
		switch {
		case err != nil && hook.FailurePolicy == admissionv1.Ignore:
			s.kernel.Tracef("cluster", "webhook %s is skipped: %v", hook.Path, err)
		case err != nil:
			return nil, apierrors.NewInternalError(fmt.Errorf("failed calling webhook %q: %w", hook.Path, err))
		case denial != nil:
			return nil, statusError(http.StatusForbidden, metav1.StatusReasonForbidden,
				fmt.Sprintf("admission webhook %q denied the request: %v", hook.Path, denial))
		case mutating:
			object = candidate
		}
	}
	return object, nil
}

// The users that hooks see.
const (
	// ControllerUser is the process under test.
	ControllerUser = "system:serviceaccount:kube-system:vpc-resource-controller"
	// AdminUser is everyone else.
	AdminUser = "kubernetes-admin"
)

func (s *Server) requester() string {
	if caller := s.kernel.Caller(); caller != nil && caller.UnderTest {
		return ControllerUser
	}
	return AdminUser
}

func (s *Server) intercepts(hook engine.Hook, t *table, old, object client.Object) bool {
	operation := admissionv1.Update
	if old == nil {
		operation = admissionv1.Create
	}
	if reflect.TypeOf(hook.Object) != t.goType || !slices.Contains(hook.Operations, operation) {
		return false
	}
	namespace := Stored[*corev1.Namespace](s, types.NamespacedName{Name: object.GetNamespace()})
	if namespace != nil && !selects(hook.NamespaceSelector, namespace) {
		return false
	}
	return selects(hook.ObjectSelector, object) || old != nil && selects(hook.ObjectSelector, old)
}

func selects(selector *metav1.LabelSelector, object client.Object) bool {
	if selector == nil {
		return true
	}
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && compiled.Matches(labels.Set(object.GetLabels()))
}
