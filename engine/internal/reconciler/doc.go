// Package reconciler is the runtime that all of the controllers share.
//
// It has one of each mechanism that a reconcile loop needs:
//
//   - [New] turns a reconcile's [Outcome] into a result for the work queue, and into metrics.
//   - [States] holds what one reconcile of a key hands on to the next.
//   - [Backoff] spaces the attempts at one thing, when failing the whole reconcile would hold up others.
//   - [Warnings] emits a Warning event once while its cause lasts.
//   - [ConfigMap] stores what must outlast a restart.
//
// The rest is helpers for watches, reads and timers.
// Nothing here uses real time or global randomness, so all of it runs under simulation.
package reconciler
