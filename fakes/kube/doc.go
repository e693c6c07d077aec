// Package kube is a Kubernetes API server in memory, and the simulated manager
// that runs controllers against it.
//
// The [Server] has resource versions and conflicts, UIDs, generations, the
// status, binding and eviction subresources, finalizers, graceful deletion,
// garbage collection, defaults, validation and admission. It is reached through
// the standard clients: [Server.Client] and [Server.Clientset]. A [Manager]
// feeds controllers from caches that lag, through queues on the virtual clock.
//
// Server-side apply, field ownership, foreground deletion, paging, client-side
// watches and authorization are not modelled. Requests that need them fail with
// [errors.ErrUnsupported]. Only TargetGroupBindings are converted between
// versions, and only the stored one can be watched. Defaults and validation cover
// the kinds that play a part in a simulation; of other kinds only the metadata
// is checked.
package kube
