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
			"controller, as the Helm chart does. It returns once there is no ConfigMap\n" +
			v1beta1.RetainedRulesConfigMap + ", and writes nothing.",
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
			name := client.ObjectKey{Namespace: cmp.Or(namespace, metav1.NamespaceSystem), Name: v1beta1.RetainedRulesConfigMap}
			return waitForRules(ctx, cluster, name, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&options.Kubeconfig, "kubeconfig", "", "path to a kubeconfig (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)")
	cmd.Flags().StringVar(&options.Context, "context", "", "the kubeconfig's context to use (default: its current one)")
	cmd.Flags().StringVar(&namespace, "watch-namespace", "", "the controller's flag of that name, if it has one")
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "fail after this long")
	return cmd
}

// waitForRules polls until the ConfigMap is gone or the context ends. It retries the reads that fail, unless they are forbidden.
func waitForRules(ctx context.Context, cluster *kube.Cluster, name client.ObjectKey, out io.Writer) error {
	var reported string
	for {
		exists, err := cluster.HasConfigMap(ctx, name)
		state := fmt.Sprintf("ConfigMap %s still retains the rules of deleted bindings", name)
		switch {
		case apierrors.IsForbidden(err):
			return failed{fmt.Sprintf("cannot read ConfigMap %s: %v; grant that, or check --watch-namespace", name, err)}
		case err != nil:
			state = fmt.Sprintf("cannot read ConfigMap %s: %v", name, err)
		case !exists:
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
