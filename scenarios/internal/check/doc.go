// Package check checks invariants while a scenario runs. It is not specific to any controller.
//
// Each controller's invariants are a [Domain], which a [Watch] function sets up. A domain reads the
// true state of the fakes and shares no code with the controllers: it works out again what a controller should do.
//
// The [Checker] gives all domains what they have in common:
//
//   - It reports a write to the cluster to a field or an object that belongs to no running controller.
//   - It decides when the simulated cluster and cloud have converged: every controller's invariants hold,
//     and no work-queue key is still being retried, unless a cause that only a user can fix explains that.
//   - It records when objects changed and faults struck, so that a controller is not
//     blamed for missing a change that it could not have seen yet. See [Checker.OldestRead].
//   - [Traffic] decides whether the controller or the scenario caused an outage, for any kind of load balancer.
//
// To add a controller, write a Watch function and put it in the controller's entry in package domains.
package check
