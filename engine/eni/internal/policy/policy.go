// Package policy matches SecurityGroupPolicies to pods. It also reports the policies
// that are invalid, and the pods that run without the security groups of their policies.
package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// List returns the policies of a namespace.
func List(ctx context.Context, from client.Reader, namespace string) ([]v1beta1.SecurityGroupPolicy, error) {
	var all v1beta1.SecurityGroupPolicyList
	if err := from.List(ctx, &all, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the SecurityGroupPolicies of %s: %w", namespace, err)
	}
	return all.Items, nil
}

// GroupsFor returns the groups of all the policies that match a pod, sorted.
func GroupsFor(ctx context.Context, from client.Reader, pod *corev1.Pod) ([]string, error) {
	policies, err := List(ctx, from, pod.Namespace)
	if err != nil {
		return nil, err
	}
	return MatchingGroups(ctx, policies, from, pod)
}

// MatchingGroups is [GroupsFor] with the policies given. It reads the pod's ServiceAccount only if a policy selects by it.
func MatchingGroups(ctx context.Context, policies []v1beta1.SecurityGroupPolicy, accounts client.Reader, pod *corev1.Pod) ([]string, error) {
	groups := sets.New[string]()
	var account *corev1.ServiceAccount
	for i := range policies {
		spec := policies[i].Spec
		if validate(spec) != nil || !selects(spec.PodSelector, pod.Labels) {
			continue
		}
		if spec.ServiceAccountSelector != nil && account == nil {
			key := client.ObjectKey{Namespace: pod.Namespace, Name: cmp.Or(pod.Spec.ServiceAccountName, "default")}
			found, err := reconciler.Find[corev1.ServiceAccount](ctx, accounts, key)
			if err != nil {
				return nil, fmt.Errorf("reading ServiceAccount %s, for SecurityGroupPolicy %s: %w", key, policies[i].Name, err)
			}
			account = cmp.Or(found, &corev1.ServiceAccount{})
		}
		if spec.ServiceAccountSelector == nil || selects(spec.ServiceAccountSelector, account.Labels) {
			groups.Insert(spec.SecurityGroups.GroupIDs...)
		}
	}
	return sets.List(groups), nil
}

// selects treats a nil selector as matching everything.
func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	if selector == nil {
		return true
	}
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && compiled.Matches(set)
}

// Validator returns the controller that reports invalid policies, which would otherwise be ignored in silence.
// It requeues no node, because an edit of a policy affects only new pods.
func Validator(cache client.Reader, events engine.Recorder) engine.Controller {
	report := func(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
		policy, err := reconciler.Find[v1beta1.SecurityGroupPolicy](ctx, cache, key.NamespacedName)
		if policy == nil {
			return reconcile.Result{}, err
		}
		if err := validate(policy.Spec); err != nil {
			events.Event(policy, corev1.EventTypeWarning, "InvalidPolicy", "The policy is ignored: "+err.Error())
		}
		return reconcile.Result{}, nil
	}
	watch := reconciler.Watch(&v1beta1.SecurityGroupPolicy{}, reconciler.OwnKey)
	return engine.Controller{Name: "eni-policy", Reconciler: reconcile.Func(report), Watches: []engine.Watch{watch}, Keeps: reconciler.KeepNothing()}
}

func validate(spec v1beta1.SecurityGroupPolicySpec) error {
	if spec.PodSelector == nil && spec.ServiceAccountSelector == nil {
		return errors.New("it has no selector; write podSelector: {} for all pods of the namespace")
	}
	if len(spec.SecurityGroups.GroupIDs) == 0 {
		return errors.New("it has no groups; list them in securityGroups.groupIds")
	}
	if _, err := metav1.LabelSelectorAsSelector(spec.PodSelector); err != nil {
		return fmt.Errorf("podSelector: %w", err)
	}
	if _, err := metav1.LabelSelectorAsSelector(spec.ServiceAccountSelector); err != nil {
		return fmt.Errorf("serviceAccountSelector: %w", err)
	}
	return nil
}
