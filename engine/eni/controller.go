// Package eni is the controller of nodes' network interfaces. It gives Linux
// nodes a trunk and their pods branches with security groups of their own, gives
// Windows pods addresses, and deletes the interfaces that nothing uses any more.
//
// All that concerns one node is done under that node's key, so it is ordered and
// needs no lock. docs/enis.md lists the rules.
package eni

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/internal/registration"
)

// The controllers that work beside the node manager.
const (
	surveyName = "eni-survey"
	configName = "eni-config"
	policyName = "eni-policy"
	missedName = "eni-missed-pods"
	sweepName  = "eni-sweep"
	orphanName = "eni-orphans"
)

// eventSource is upstream's, which alerts select.
const eventSource = "vpc-resource-controller"

const (
	// maxLag is how far behind a write EC2's reads are taken to be, at most.
	maxLag = 20 * time.Second
)

func (o Options) branchLimit(instanceType string) int {
	limit, given := o.BranchLimits[instanceType]
	if !given {
		limit = ec2.BranchLimit(instanceType)
	}
	return min(limit, MaxVLAN)
}

// declare returns the work queues. Unless only the sweep runs, that of the nodes is first.
func declare(env engine.Env, aws registration.Cloud, opts Options) []engine.Controller {
	region := newRegion(env, aws, opts)
	sweep := engine.Controller{Name: sweepName, Reconciler: newSweeper(env, region, opts), Start: []reconcile.Request{only()}, Keeps: reconciler.KeepNothing()}
	if opts.SweepOnly {
		return []engine.Controller{sweep}
	}
	m := newManager(env, region, opts)
	missed := missedPods{env, m.events}
	return []engine.Controller{
		{
			Name: Name, Reconciler: m, Workers: opts.Workers, Health: m.health.check,
			Watches: watches(env), Indexes: indexes(), Keeps: keeps(), Hooks: admission{env, opts}.hooks(),
		},
		{Name: surveyName, Reconciler: m.surveyor, Keeps: reconciler.KeepNothing()},
		{Name: configName, Reconciler: configWatcher{env, m.events, opts}, Watches: configWatches(), Keeps: configKeeps()},
		{Name: policyName, Reconciler: policyChecker{env.Client, m.events}, Watches: policyWatches(), Keeps: reconciler.KeepNothing()},
		{Name: missedName, Reconciler: missed, Watches: missed.watches(), Keeps: missedPodKeeps()},
		{Name: orphanName, Reconciler: &orphans{env: env, region: region, passes: env.Passes(orphanName)}, Start: []reconcile.Request{only()}, Keeps: orphanKeeps()},
		sweep,
	}
}

func keyOf(node string) (key reconcile.Request) {
	key.Name = node
	return key
}

// only is the key of a controller that has one.
func only() reconcile.Request { return keyOf("interfaces") }
