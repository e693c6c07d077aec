// Package rehearsal tells whether a team's own manifests lose requests in a rolling
// update, a scale-in or a node drain. docs/rehearse.md describes the method.
//
// Each drill is an ordinary scenario. It is played for every combination of what
// the manifests leave open, so that "safe" does not rest on a lucky guess.
package rehearsal
