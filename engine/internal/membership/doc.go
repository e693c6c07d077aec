// Package membership makes a remote set, such as a target group, equal to the
// endpoints of a Service. A member is one entry of the set: an address or an instance, with a port.
//
// A controller reads [Endpoint]s, chooses the [Wanted] members by its own rule, and
// passes them to [Set.Sync]. It supplies the cloud calls as a [Remote]. One sync:
//
//  1. removes the members whose pods or nodes have ended, without reading first;
//  2. polls the operations in progress, and reads the remote set if it must or a poll is due;
//  3. plans and makes the other changes, keeping the last serving members until a replacement is healthy;
//  4. reports each member's health to its pod's readiness gate.
//
// The decisions are pure functions of a snapshot, in the files named plan*.go.
// The other files gather the snapshot, make the calls and record the results.
package membership
