package engine

import (
	"context"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// HookTimeout is how long the API server waits for a hook.
const HookTimeout = 10 * time.Second

// A Hook is an admission webhook. Build one with [Mutating] or [Validating].
type Hook struct {
	HookRule
	Object  client.Object
	Mutates bool
	// Admit refuses a request by returning an error. old is nil on create.
	Admit func(ctx context.Context, old, object client.Object) error
	// Policy, if set, judges the requests of the hook's kind and operations too.
	Policy *AdmissionPolicy
}

// An AdmissionPolicy declares a ValidatingAdmissionPolicy that is installed with a hook.
// The API server evaluates it by itself, so it also holds while the hook cannot be reached.
// A real server runs the chart's CEL expressions, and a simulated one runs Validate.
type AdmissionPolicy struct {
	// Name is its name in messages.
	Name string
	// NamespaceSelector matches everything if nil.
	NamespaceSelector *metav1.LabelSelector
	// Params gives the policy's paramKind. Each object of that kind in the request's namespace is a parameter.
	Params client.Object
	// Validate is called for each parameter, after the mutating hooks, and refuses
	// the request by returning an error. It must not wait, or change its arguments.
	Validate func(param, object client.Object) error
}

// A HookRule says which requests reach a hook.
type HookRule struct {
	// Path is where the hook is served, and its name in messages.
	Path string
	// Alias is a second path, which is served unless it is another hook's Path.
	Alias      string
	Operations []admissionv1.OperationType
	// FailurePolicy decides a request when the hook cannot be reached.
	FailurePolicy admissionv1.FailurePolicyType
	// NamespaceSelector and ObjectSelector match everything if nil.
	NamespaceSelector, ObjectSelector *metav1.LabelSelector
}

type requesterKey struct{}

// WithRequester returns the context for a hook, given who made the request.
func WithRequester(ctx context.Context, user string) context.Context {
	return context.WithValue(ctx, requesterKey{}, user)
}

// Requester returns the name of the user whose request a hook is judging.
func Requester(ctx context.Context) string {
	user, _ := ctx.Value(requesterKey{}).(string)
	return user
}

// Mutating declares a hook that may change the object. old is nil on create.
func Mutating[T client.Object](object T, rule HookRule, mutate func(ctx context.Context, old, object T) error) Hook {
	hook := Validating(object, rule, mutate)
	hook.Mutates = true
	return hook
}

// Validating declares a hook that only accepts or refuses. old is nil on create.
func Validating[T client.Object](object T, rule HookRule, validate func(ctx context.Context, old, object T) error) Hook {
	return Hook{HookRule: rule, Object: object, Admit: func(ctx context.Context, old, object client.Object) error {
		previous, _ := old.(T)
		return validate(ctx, previous, object.(T))
	}}
}
