package eni

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

func policiesIn(ctx context.Context, from client.Reader, namespace string) ([]v1beta1.SecurityGroupPolicy, error) {
	var all v1beta1.SecurityGroupPolicyList
	if err := from.List(ctx, &all, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the SecurityGroupPolicies of %s: %w", namespace, err)
	}
	return all.Items, nil
}

// groupsFor returns the groups of all the policies that match a pod, sorted.
func groupsFor(ctx context.Context, from client.Reader, pod *corev1.Pod) ([]string, error) {
	policies, err := policiesIn(ctx, from, pod.Namespace)
	if err != nil {
		return nil, err
	}
	return groupsAmong(ctx, policies, from, pod)
}

// groupsAmong reads the pod's ServiceAccount only if a policy asks about it.
func groupsAmong(ctx context.Context, policies []v1beta1.SecurityGroupPolicy, accounts client.Reader, pod *corev1.Pod) ([]string, error) {
	var groups []string
	var account *corev1.ServiceAccount
	for i := range policies {
		spec := policies[i].Spec
		if flawOf(spec) != nil || !selects(spec.PodSelector, pod.Labels) {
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
			groups = append(groups, spec.SecurityGroups.GroupIDs...)
		}
	}
	return distinct(groups), nil
}

// selects is true for no selector.
func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	if selector == nil {
		return true
	}
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && compiled.Matches(set)
}

// A policyChecker reports the policies that can match no pod, which would otherwise pass unnoticed.
type policyChecker struct {
	cache  client.Reader
	events engine.Recorder
}

func (c policyChecker) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	policy, err := reconciler.Find[v1beta1.SecurityGroupPolicy](ctx, c.cache, key.NamespacedName)
	if policy != nil {
		if flaw := flawOf(policy.Spec); flaw != nil {
			c.events.Event(policy, corev1.EventTypeWarning, reasonBadPolicy, "The policy is ignored: "+flaw.Error())
		}
	}
	return reconcile.Result{}, err
}

func flawOf(spec v1beta1.SecurityGroupPolicySpec) error {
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
