package eni

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const defaultCoolDown, minCoolDown = time.Minute, 30 * time.Second

// A config is what kube-system says to the controller.
type config struct {
	windowsIPAM, prefixes bool
	// coolDown is how long an ended pod's branch is kept, so that iptables and ARP
	// entries expire before its address is used again.
	coolDown time.Duration
	targets  targets
}

// parseConfig takes the default in place of each value that is wrong, and says so.
func parseConfig(data map[string]string) (config, error) {
	var problems []error
	on := func(key string) bool {
		value, err := strconv.ParseBool(strings.TrimSpace(cmp.Or(data[key], "false")))
		if err != nil {
			problems = append(problems, fmt.Errorf("%s is %q, and is taken as false; write true or false", key, data[key]))
		}
		return value
	}
	number := func(keys ...string) *int {
		for _, key := range keys {
			if text := strings.TrimSpace(data[key]); text != "" {
				n, err := strconv.ParseUint(text, 10, 16)
				if err == nil {
					return new(int(n))
				}
				problems = append(problems, fmt.Errorf("%s is %q, and is ignored; write a whole number up to 65535", key, data[key]))
			}
		}
		return nil
	}
	target := func(key string) *int { return number(key, "windows-"+key) }

	c := config{windowsIPAM: on("enable-windows-ipam"), prefixes: on("enable-windows-prefix-delegation"), coolDown: defaultCoolDown}
	if seconds := number("branch-eni-cooldown"); seconds != nil {
		c.coolDown = max(time.Duration(*seconds)*time.Second, minCoolDown)
	}
	c.targets = targets{warm: target("warm-ip-target"), minimum: target("minimum-ip-target"), warmPrefixes: target("warm-prefix-target")}
	return c, errors.Join(problems...)
}

func systemKey(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: name}
}

func readConfig(ctx context.Context, cache client.Reader) (config, error) {
	shared, err := reconciler.Find[corev1.ConfigMap](ctx, cache, systemKey(vpc.ConfigMap))
	if shared == nil {
		return config{coolDown: defaultCoolDown}, err
	}
	c, _ := parseConfig(shared.Data) // The configWatcher reports what is wrong.
	legacy, err := reconciler.Find[appsv1.Deployment](ctx, cache, systemKey(vpc.LegacyDeployment))
	c.windowsIPAM = c.windowsIPAM && legacy == nil
	return c, err
}

// A configWatcher follows what bears on all nodes.
type configWatcher struct {
	env    engine.Env
	events engine.Recorder
	opts   Options
}

func (w configWatcher) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	var nodes corev1.NodeList
	if err := w.env.Client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	for i := range nodes.Items {
		w.env.Enqueue(Name, keyOf(nodes.Items[i].Name))
	}
	shared, err := reconciler.Find[corev1.ConfigMap](ctx, w.env.Client, systemKey(vpc.ConfigMap))
	if shared != nil {
		c, wrong := parseConfig(shared.Data)
		if c.prefixes && !w.opts.PrefixDelegation {
			wrong = errors.Join(wrong, errors.New("enable-windows-prefix-delegation has no effect; start the controller with the flag of that name too"))
		}
		if wrong != nil {
			w.events.Event(shared, corev1.EventTypeWarning, reasonBadSetting, strings.ReplaceAll(wrong.Error(), "\n", ". "))
		}
	}
	return reconcile.Result{}, err
}
