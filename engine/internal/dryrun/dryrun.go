// Package dryrun lets controllers run with their writes withheld. Each write
// seems to succeed, and is logged instead.
package dryrun

import (
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
)

// maxChanges bounds the journal's memory. Beyond it, a change may be logged again.
const maxChanges = 100_000

// A Journal logs the changes that are withheld. As no change is made, reconciles go on
// asking for them; each is logged once.
type Journal struct {
	log   logr.Logger
	count engine.Instrument
	seen  *lru.Cache
}

// Withhold returns an environment that writes nothing to the cluster, and the
// journal that takes the writes.
func Withhold(env engine.Env) (engine.Env, *Journal) {
	j := &Journal{log: env.Log, seen: lru.New(maxChanges), count: env.Instrument(engine.Metric{
		Kind: engine.Counter, Name: "towtank_dry_run_changes_total", Help: "Distinct changes that a dry run would have made.",
	})}
	j.count(0)
	env.Client = readOnly{Reader: env.Client, real: env.Client, journal: j}
	scheme := env.Client.Scheme()
	env.Events = func(string) engine.Recorder { return recorder{j, scheme} }
	return env, j
}

// Note logs a change, unless it has been logged before.
func (j *Journal) Note(c cloud.Change) {
	if j.isNew(c) {
		j.count(1)
		j.log.Info("dry run: would "+c.Action, "subject", c.Subject, "detail", c.Detail)
	}
}

// isNew records a change. It counts as new again if another action on the same subject came between,
// as when a target that was deregistered is wanted again.
func (j *Journal) isNew(c cloud.Change) bool {
	thing := cloud.Change{Subject: c.Subject, Detail: c.Detail}
	last, _ := j.seen.Get(thing)
	j.seen.Add(thing, c.Action)
	return last != c.Action
}

// A recorder logs Warnings, which tell what would go wrong. Other events would
// only report the changes again.
type recorder struct {
	journal *Journal
	scheme  *runtime.Scheme
}

func (r recorder) Event(about runtime.Object, eventType, reason, message string) {
	object, named := about.(client.Object)
	if !named || eventType != corev1.EventTypeWarning {
		return
	}
	c := cloud.Change{Action: "warn", Subject: subject(object, r.scheme), Detail: reason + ": " + message}
	if r.journal.isNew(c) {
		r.journal.log.Info("dry run: would warn", "subject", c.Subject, "detail", c.Detail)
	}
}
