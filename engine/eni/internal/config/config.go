// Package config reads the ConfigMap kube-system/amazon-vpc-cni, whose settings apply to all nodes.
package config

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
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	eniconfig "github.com/towtank/towtank/engine/api/eniconfig/v1alpha1"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const defaultCoolDown, minCoolDown = time.Minute, 30 * time.Second

// A Config holds the ConfigMap's settings.
type Config struct {
	WindowsIPAM, PrefixDelegation bool
	// CoolDown is how long an ended pod's branch interface is kept, so that iptables and ARP
	// entries expire before its address is used again.
	CoolDown time.Duration
	// These say how many addresses or prefixes a Windows node holds. Nil is unset.
	WarmIPTarget, MinimumIPTarget, WarmPrefixTarget *int
}

// Read returns the current settings. [Controller] reports those that are invalid.
func Read(ctx context.Context, cache client.Reader) (Config, error) {
	configMap, err := reconciler.Find[corev1.ConfigMap](ctx, cache, cluster.InKubeSystem(vpc.ConfigMap))
	if configMap == nil {
		return Config{CoolDown: defaultCoolDown}, err
	}
	c, _ := parse(configMap.Data)
	legacy, err := reconciler.Find[appsv1.Deployment](ctx, cache, cluster.InKubeSystem(vpc.LegacyDeployment))
	c.WindowsIPAM = c.WindowsIPAM && legacy == nil
	return c, err
}

// parse uses the default for each invalid value, and lists those values in its error.
func parse(data map[string]string) (Config, error) {
	var problems []error
	boolean := func(key string) bool {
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
	c := Config{WindowsIPAM: boolean("enable-windows-ipam"), PrefixDelegation: boolean("enable-windows-prefix-delegation"), CoolDown: defaultCoolDown}
	if seconds := number("branch-eni-cooldown"); seconds != nil {
		c.CoolDown = max(time.Duration(*seconds)*time.Second, minCoolDown)
	}
	c.WarmIPTarget = number("warm-ip-target", "windows-warm-ip-target")
	c.MinimumIPTarget = number("minimum-ip-target", "windows-minimum-ip-target")
	c.WarmPrefixTarget = number("warm-prefix-target", "windows-warm-prefix-target")
	return c, errors.Join(problems...)
}

// CachedFields lists what [Read] needs from the cache.
func CachedFields() []engine.Projection {
	return append(reconciler.KeepNothing(), engine.Keep(&corev1.ConfigMap{}, func(to, from *corev1.ConfigMap) { to.Data = from.Data }))
}

// Controller requeues every node in nodeQueue when the settings or an ENIConfig change, and reports invalid settings.
// prefixFlag is the value of --enable-windows-prefix-delegation.
func Controller(env engine.Env, events engine.Recorder, nodeQueue string, prefixFlag bool) engine.Controller {
	requeueNodes := func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
		var nodes corev1.NodeList
		if err := env.Client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
			return reconcile.Result{}, err
		}
		for i := range nodes.Items {
			env.Enqueue(nodeQueue, cluster.NodeKey(nodes.Items[i].Name))
		}
		configMap, err := reconciler.Find[corev1.ConfigMap](ctx, env.Client, cluster.InKubeSystem(vpc.ConfigMap))
		if configMap == nil {
			return reconcile.Result{}, err
		}
		c, invalid := parse(configMap.Data)
		if c.PrefixDelegation && !prefixFlag {
			invalid = errors.Join(invalid, errors.New("enable-windows-prefix-delegation has no effect; start the controller with the flag of that name too"))
		}
		if invalid != nil {
			events.Event(configMap, corev1.EventTypeWarning, "InvalidSetting", strings.ReplaceAll(invalid.Error(), "\n", ". "))
		}
		return reconcile.Result{}, nil
	}
	enqueue := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{cluster.SingletonKey()}
	})
	return engine.Controller{Name: "eni-config", Reconciler: reconcile.Func(requeueNodes), Keeps: CachedFields(), Watches: []engine.Watch{
		{Object: &corev1.ConfigMap{}, Name: vpc.ConfigMap, Handler: enqueue},
		{Object: &appsv1.Deployment{}, Name: vpc.LegacyDeployment, Handler: enqueue, Predicates: []predicate.Predicate{predicate.GenerationChangedPredicate{}}},
		{Object: &eniconfig.ENIConfig{}, Handler: enqueue},
	}}
}
