package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/backends/kube"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

const retainedRulesPoll = 2 * time.Second

func newWaitForRulesCommand() *cobra.Command {
	var namespace string
	var timeout time.Duration
	options := kube.DefaultOptions()
	options.ReadOnly = true
	cmd := &cobra.Command{
		Use:   "wait-for-rules",
		Short: "Wait until the security-group rules of deleted bindings are revoked",
		Long: "The rules of a deleted TargetGroupBinding stay while its balancer may still route to its\n" +
			"targets, and only a running controller revokes them. Run this before you uninstall the\n" +
			"controller, as the Helm chart does. It returns once no binding is being deleted and\n" +
			"there is no ConfigMap " + v1beta1.RetainedRulesConfigMap + ", and writes nothing.",
		Example: "  towtank wait-for-rules && kubectl delete -f towtank.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if timeout <= 0 {
				return errors.New("--timeout must be positive, such as 10m")
			}
			cluster, err := kube.Connect(cmd.Context(), options)
			if err != nil {
				return failed{err.Error()}
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			return waitForRules(ctx, cluster, namespace, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&options.Kubeconfig, "kubeconfig", "", "path to a kubeconfig (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)")
	cmd.Flags().StringVar(&options.Context, "context", "", "the kubeconfig's context to use (default: its current one)")
	cmd.Flags().StringVar(&namespace, "watch-namespace", "", "the controller's flag of that name, if it has one")
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "fail after this long")
	return cmd
}

// pendingCleanup says what the controller has yet to do, or is "".
// A TargetGroupBinding's security-group rules move to the ConfigMap before the binding goes, so the bindings are read first.
func pendingCleanup(ctx context.Context, cluster *kube.Cluster, namespace string) (string, error) {
	deleting, err := cluster.BindingsBeingDeleted(ctx, namespace)
	if err != nil {
		return "", fmt.Errorf("cannot list TargetGroupBindings: %w", err)
	}
	if len(deleting) > 0 {
		return fmt.Sprintf("binding %s is still being deleted", deleting[0]), nil
	}
	name := client.ObjectKey{Namespace: cmp.Or(namespace, metav1.NamespaceSystem), Name: v1beta1.RetainedRulesConfigMap}
	exists, err := cluster.HasConfigMap(ctx, name)
	if err != nil {
		return "", fmt.Errorf("cannot read ConfigMap %s: %w", name, err)
	}
	if exists {
		return fmt.Sprintf("ConfigMap %s still retains the rules of deleted bindings", name), nil
	}
	return "", nil
}

// waitForRules polls until nothing is pending or the context ends. It retries the reads that fail, unless they are forbidden.
func waitForRules(ctx context.Context, cluster *kube.Cluster, namespace string, out io.Writer) error {
	var reported string
	for {
		state, err := pendingCleanup(ctx, cluster, namespace)
		switch {
		case apierrors.IsForbidden(err):
			return failed{err.Error() + "; grant that, or check --watch-namespace"}
		case err != nil:
			state = err.Error()
		case state == "":
			_, err = fmt.Fprintln(out, "no rules are retained")
			return err
		}
		if state != reported && ctx.Err() == nil {
			reported = state
			_, _ = fmt.Fprintln(out, "waiting:", state) // The wait matters more than its progress.
		}
		select {
		case <-ctx.Done():
			return failed{"gave up: " + cmp.Or(reported, state) + "; check that the controller runs, and read its log"}
		case <-time.After(retainedRulesPoll):
		}
	}
}
