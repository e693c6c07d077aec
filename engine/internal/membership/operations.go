package membership

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	// drainingAfter is the age at which a removal that is still in progress is taken to be draining.
	drainingAfter = 30 * time.Second
	// pollBudget bounds the polls of one sync, so that a pod which leaves meanwhile does not wait for them all.
	pollBudget = time.Second
)

// An operation is a batch of members (targets) that the cloud is still adding or removing.
type operation struct {
	Operation
	members   []Member
	removal   bool
	startedAt time.Time
	// superseded is set once one of its members is wanted again. Only a read can tell which change won.
	superseded bool
}

func (r *syncRun) trackOperation(op *operation) {
	op.startedAt = r.env.Clock.Now()
	r.operations = append(r.operations, op)
	r.inProgress.Insert(op.members...)
	if op.removal {
		for _, m := range op.members {
			r.drainingAt[m] = op.startedAt
		}
	}
}

// abandonDrains stops waiting for the removal of members that are wanted again, because draining can take an hour.
func (r *syncRun) abandonDrains() {
	now := r.env.Clock.Now()
	for _, op := range r.operations {
		if !op.removal || now.Sub(op.startedAt) < drainingAfter {
			continue
		}
		wantedAgain, others := partition(op.members, r.desired.wants)
		op.members = others
		for _, m := range wantedAgain {
			op.superseded = true
			r.inProgress.Delete(m)
			r.recordRemoved(m, now)
		}
	}
}

// pollOperations polls the operations that are due, and records the results of those that have ended.
func (r *syncRun) pollOperations(ctx context.Context) {
	now := r.env.Clock.Now()
	_, due := partition(r.operations, func(op *operation) bool { return op.Due().After(now) })
	slices.SortStableFunc(due, func(a, b *operation) int { return a.Due().Compare(b.Due()) })
	before := len(r.operations)
	for _, op := range due {
		if r.env.Clock.Now().Sub(now) > pollBudget {
			break
		}
		if ended, err := op.Poll(ctx); ended {
			r.finishOperation(op, err)
		}
	}
	if len(r.operations) < before {
		r.recordDesired(r.desired)
	}
}

// finishOperation records how an operation ended. The members of a failed operation back off,
// unless smaller batches may yet show that they were not to blame.
func (r *syncRun) finishOperation(op *operation, err error) {
	r.operations = slices.DeleteFunc(r.operations, func(other *operation) bool { return other == op })
	r.inProgress.Delete(op.members...)
	if op.removal {
		r.finishRemoval(op.members, err)
	} else {
		r.finishAddition(op.members, err)
	}
	r.readValid = r.readValid && !op.superseded && (err == nil || blamesBatch(err))
	now := r.env.Clock.Now()
	for _, m := range op.members {
		switch {
		case err == nil:
		case !blamesBatch(err):
			r.retries.backOff(m, cmp.Or(r.retries[m].batchLimit, r.opts.BatchSize), err, now)
		case len(op.members) > 1:
			r.retries.halve(m, len(op.members))
		default:
			r.retries.backOff(m, 1, err, now)
		}
	}
}
