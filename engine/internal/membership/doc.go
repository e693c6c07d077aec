// Package membership makes a remote set, such as a target group, equal to the
// endpoints of a Service.
//
// A controller reads [Endpoint]s, applies its own rule to choose the [Wanted]
// members, and hands them to a [Set] together with its cloud calls. The set does
// the rest: the diff, batches, isolating a member that spoils its batch,
// operations that end later, keeping the last members that serve until others are healthy,
// draining, readiness gates, and reading often enough to notice drift.
package membership
