package kube

import (
	"context"
	"errors"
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
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/fakes/sim"
)

// admit calls the mutating or the validating hooks. They run in their own
// process, on their own copies, while the request waits.
func (s *Server) admit(t *table, old, object client.Object, mutating bool) (client.Object, error) {
	// The webhooks' process can restart during a call, which replaces s.hooks.
	for i := 0; i < len(s.hooks); i++ {
		hook := s.hooks[i]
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
		err := s.callHook(hook.Path, func() { denial = hook.Admit(ctx, previous, candidate) })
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

var errUnreachable = errors.New("injected fault: connection refused")

// callHook runs a webhook, and returns an error only if no answer came. Faults on webhooks are injected here.
func (s *Server) callHook(path string, admit func()) error {
	host := s.hookHost
	if !host.Alive() {
		return sim.ErrProcessDown
	}
	s.calledHooks.Insert(path)
	fault := s.kernel.WebhookFault(path)
	switch {
	case fault.Effect == sim.Error:
		return errUnreachable
	case fault.Effect == sim.LostReply || fault.By >= engine.HookTimeout:
		s.kernel.Sleep(engine.HookTimeout)
		return sim.ErrTimeout
	case fault.By > 0:
		s.kernel.Sleep(fault.By)
	}
	return host.Invoke(sim.Activity{What: "webhook", Subject: path}, engine.HookTimeout-fault.By, admit)
}

// CalledHooks lists the paths of the hooks that requests have been sent to, sorted.
func (s *Server) CalledHooks() []string { return sets.List(s.calledHooks) }

// checkAdmissionPolicies runs in the server, so it also works while the controllers are down.
func (s *Server) checkAdmissionPolicies(t *table, old, object client.Object) error {
	for _, hook := range s.hooks {
		policy := hook.Policy
		if policy == nil || !covers(hook, t, old) || !s.selectsNamespace(policy.NamespaceSelector, object) {
			continue
		}
		params, err := s.tableOf(policy.Params)
		if err != nil {
			return err
		}
		for _, param := range params.sorted() {
			if param.GetNamespace() != object.GetNamespace() {
				continue
			}
			if denial := policy.Validate(param, object); denial != nil {
				return apierrors.NewForbidden(t.resource.GroupResource(), object.GetName(),
					fmt.Errorf("ValidatingAdmissionPolicy '%s' denied request: %w", policy.Name, denial))
			}
		}
	}
	return nil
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
	if !covers(hook, t, old) || !s.selectsNamespace(hook.NamespaceSelector, object) {
		return false
	}
	return selects(hook.ObjectSelector, object) || old != nil && selects(hook.ObjectSelector, old)
}

// covers reports whether a request is of a hook's kind and operations.
func covers(hook engine.Hook, t *table, old client.Object) bool {
	operation := admissionv1.Update
	if old == nil {
		operation = admissionv1.Create
	}
	return reflect.TypeOf(hook.Object) == t.goType && slices.Contains(hook.Operations, operation)
}

func (s *Server) selectsNamespace(selector *metav1.LabelSelector, object client.Object) bool {
	namespace := Stored[*corev1.Namespace](s, types.NamespacedName{Name: object.GetNamespace()})
	if namespace == nil && object.GetNamespace() == metav1.NamespaceSystem { // Every cluster has it.
		namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelMetadataName: metav1.NamespaceSystem}}}
	}
	return namespace == nil || selects(selector, namespace)
}

func selects(selector *metav1.LabelSelector, object client.Object) bool {
	if selector == nil {
		return true
	}
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && compiled.Matches(labels.Set(object.GetLabels()))
}
