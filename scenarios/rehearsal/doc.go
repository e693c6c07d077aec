// Package rehearsal tells whether a team's own manifests lose requests in a rolling update, a scale-in or a node
// drain. docs/rehearse.md describes the method.
//
// Each of those operations is a [Drill], and is simulated as an ordinary scenario. The manifests leave some things
// unknown, such as how long the load balancer takes to stop routing to a pod. Each unknown is a factor with a low and
// a high value, and a drill is run for every combination of those values, so that "safe" does not rest on a lucky
// guess.
package rehearsal
