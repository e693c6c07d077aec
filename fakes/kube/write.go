package kube

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// create stores an object, which the caller must not use afterwards.
func (s *Server) create(t *table, object client.Object, dryRun bool) (client.Object, error) {
	if object.GetResourceVersion() != "" {
		return nil, apierrors.NewInternalError(errors.New("resourceVersion should not be set on objects to be created"))
	}
	if !t.namespaced {
		object.SetNamespace("")
	}
	if t.kind != nodeKind && !t.NoStatusSubresource { // A kubelet registers with its status.
		copyStatus(object, t.newObject())
	}
	object, err := s.mutate(t, nil, object)
	if err != nil {
		return nil, err
	}

	if object.GetName() == "" && object.GetGenerateName() != "" {
		object.SetName(s.generateName(t, object))
	}
	object.SetUID(s.newUID())
	object.SetCreationTimestamp(s.timestamp())
	object.SetDeletionTimestamp(nil)
	object.SetDeletionGracePeriodSeconds(nil)
	object.SetGeneration(0)
	if t.HasGeneration {
		object.SetGeneration(1)
	}
	if err := s.validate(t, nil, object); err != nil {
		return nil, err
	}

	// Admission may have waited, so the store is consulted only now.
	if err := s.checkNamespace(t, object); err != nil {
		return nil, err
	}
	if _, err := t.get(client.ObjectKeyFromObject(object)); err == nil {
		return nil, apierrors.NewAlreadyExists(t.resource.GroupResource(), object.GetName())
	}
	if !dryRun {
		s.commit(t, nil, object)
	}
	return object, nil
}

func (s *Server) checkNamespace(t *table, object client.Object) error {
	// Every cluster has kube-system, whether or not it has been applied here.
	if !t.namespaced || object.GetNamespace() == metav1.NamespaceSystem {
		return nil
	}
	namespace, err := s.table(namespaceKind).get(types.NamespacedName{Name: object.GetNamespace()})
	if err == nil && namespace.GetDeletionTimestamp() != nil {
		refusal := apierrors.NewForbidden(t.resource.GroupResource(), object.GetName(),
			fmt.Errorf("namespace %s is being terminated", object.GetNamespace()))
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace"}}
		return refusal
	}
	return err
}

func (s *Server) generateName(t *table, object client.Object) string {
	const alphabet, suffixLength, maxPrefix = "bcdfghjklmnpqrstvwxz2456789", 5, 58
	prefix := object.GetGenerateName()
	for {
		name := []byte(prefix[:min(len(prefix), maxPrefix)])
		for range suffixLength {
			name = append(name, alphabet[s.kernel.Rand().IntN(len(alphabet))])
		}
		if t.objects[types.NamespacedName{Namespace: object.GetNamespace(), Name: string(name)}] == nil {
			return string(name)
		}
	}
}

func (s *Server) newUID() types.UID {
	high, low := s.kernel.Rand().Uint64(), s.kernel.Rand().Uint64()
	return types.UID(fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", high>>32, high>>16&0xffff, high&0xfff, low>>52, low&(1<<48-1)))
}

// An edit is an update or a patch.
type edit struct {
	key            types.NamespacedName
	status, dryRun bool
	// propose returns the wanted object. It may share parts of current, but not
	// the top-level struct.
	propose func(current client.Object) (client.Object, error)
}

func (s *Server) update(t *table, e edit) (client.Object, error) {
	for {
		current, err := t.get(e.key)
		if err != nil {
			return nil, err
		}
		next, err := s.revise(t, t.visible(current), e)
		if err != nil {
			return nil, err
		}
		if t.objects[t.scope(e.key)] != current {
			continue // It changed while admission waited.
		}
		if next == current || e.dryRun {
			return next, nil
		}
		s.commit(t, current, next)
		s.removeIfNoFinalizers(t, next)
		return next, nil
	}
}

// revise returns the object to store, which is current if nothing changes.
func (s *Server) revise(t *table, current client.Object, e edit) (client.Object, error) {
	proposed, err := e.propose(current)
	if err != nil {
		return nil, err
	}
	if err := t.checkIdentity(current, proposed); err != nil {
		return nil, err
	}
	if e.status {
		next := shallowCopy(current)
		if t.NoStatusSubresource || !copyStatus(next, proposed) {
			return nil, apierrors.NewNotFound(t.resource.GroupResource(), current.GetName()+"/status")
		}
		if truncateTimes(statusOf(next)); sameStatus(current, next) {
			return current, nil
		}
		return next, nil
	}

	next, err := s.mutate(t, current, clone(proposed))
	if err != nil {
		return nil, err
	}
	if !t.NoStatusSubresource {
		copyStatus(next, current)
	}
	next.SetUID(current.GetUID())
	next.SetResourceVersion(current.GetResourceVersion())
	next.SetCreationTimestamp(current.GetCreationTimestamp())
	next.SetDeletionTimestamp(current.GetDeletionTimestamp())
	next.SetDeletionGracePeriodSeconds(current.GetDeletionGracePeriodSeconds())
	next.SetGeneration(current.GetGeneration())
	if err := s.validate(t, current, next); err != nil {
		return nil, err
	}
	switch contentChanged := !sameContent(current, next); {
	case contentChanged && t.HasGeneration:
		next.SetGeneration(current.GetGeneration() + 1)
	case !contentChanged && sameMetadata(current, next):
		return current, nil
	}
	return next, nil
}

func (t *table) checkIdentity(current, proposed client.Object) error {
	if version := proposed.GetResourceVersion(); version != "" && version != current.GetResourceVersion() {
		return t.conflict(current, "the object has been modified; please apply your changes to the latest version and try again")
	}
	if uid := proposed.GetUID(); uid != "" && uid != current.GetUID() {
		return t.invalid(current, field.ErrorList{field.Invalid(field.NewPath("metadata", "uid"), uid, "field is immutable")})
	}
	if proposed.GetName() != current.GetName() || t.namespaced && proposed.GetNamespace() != current.GetNamespace() {
		return apierrors.NewBadRequest("the name and namespace of an object cannot be changed")
	}
	return nil
}

// replace returns the [edit.propose] of a plain update.
func (t *table) replace(object client.Object) func(client.Object) (client.Object, error) {
	return func(current client.Object) (client.Object, error) {
		if object.GetResourceVersion() == "" && !t.builtIn {
			version := field.NewPath("metadata", "resourceVersion")
			return nil, t.invalid(current, field.ErrorList{field.Invalid(version, "", "must be specified for an update")})
		}
		if uid := object.GetUID(); uid != "" && uid != current.GetUID() {
			return nil, t.conflict(current, "precondition failed: the object has another UID")
		}
		return object, nil
	}
}

// mutate applies defaults and mutating hooks.
func (s *Server) mutate(t *table, old, object client.Object) (client.Object, error) {
	normalize := func() {
		truncateTimes(valueOf(object))
		if t.Default != nil {
			t.Default(object)
		}
	}
	normalize()
	admitted, err := s.admit(t, old, object, true)
	if err == nil && admitted != object {
		object = admitted
		normalize()
	}
	return object, err
}

// validate lets the server fill in its own fields, and then applies its
// validation and the validating hooks.
func (s *Server) validate(t *table, old, object client.Object) error {
	var problems field.ErrorList
	if t.Prepare != nil {
		problems = t.Prepare(s.services, old, object)
	}
	if problems = append(problems, t.Validate(t.namespaced, old, object)...); len(problems) > 0 {
		return t.invalid(object, problems)
	}
	if err := s.checkAdmissionPolicies(t, old, object); err != nil {
		return err
	}
	_, err := s.admit(t, old, object, false)
	return err
}

func (t *table) invalid(object client.Object, problems field.ErrorList) error {
	return apierrors.NewInvalid(t.kind.GroupKind(), object.GetName(), problems)
}

func (t *table) conflict(object client.Object, why string) error {
	return apierrors.NewConflict(t.resource.GroupResource(), object.GetName(), errors.New(why))
}

// bind serves the pods' binding subresource.
func (s *Server) bind(key types.NamespacedName, binding *corev1.Binding) error {
	t := s.table(podKind)
	stored, err := t.get(key)
	if err != nil {
		return err
	}
	pod := new(*stored.(*corev1.Pod))
	if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || binding.UID != "" && binding.UID != pod.UID {
		return t.conflict(pod, "the pod is already assigned, is being deleted, or has been replaced")
	}
	pod.Spec.NodeName = binding.Target.Name
	pod.Status.Conditions = append(slices.Clip(pod.Status.Conditions), corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: s.timestamp(),
	})
	s.commit(t, stored, pod)
	return nil
}
