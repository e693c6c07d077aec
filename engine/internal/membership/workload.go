package membership

import "context"

// A Workload is the pods or the nodes behind a [Set], as the cache shows them.
type Workload interface {
	// StateOf reports whether a member (a target) that is no longer wanted still serves.
	// The pod is the one that the member was last wanted for. StateOf may fill it in if it is empty.
	StateOf(ctx context.Context, m Member, pod *PodRef) (ServingState, error)
	// Awaited says why a set with no wanted member may yet get one, or is "" if it will not.
	Awaited(ctx context.Context) (Cause, error)
}

// A ServingState is what the cluster shows of a member that is no longer wanted.
type ServingState int

// The serving states.
const (
	// Ended members answer no more requests, or are about to stop.
	Ended ServingState = iota
	// Unverified members are neither a pod nor a node, so only the balancer's checks can tell.
	Unverified
	// StillServing members can answer requests.
	StillServing
	// NodeExcluded members can answer requests, and are unwanted only because of their node's taints or labels.
	NodeExcluded
	// NodeNotReady members could answer when last seen, and are unwanted only because their node is not ready.
	NodeNotReady
)

func (s ServingState) concernsNode() bool { return s == NodeExcluded || s == NodeNotReady }

// A Cause says why a set has no healthy member among those that it wants.
type Cause string

// The causes, each as the end of a sentence.
const (
	NotYetHealthy Cause = "no replacement is healthy yet"
	NodeState     Cause = "only the state of their nodes speaks against them"
	SlicesMissing Cause = "the Service's endpoints are not published"
	// NoPodYet is never reported: within seconds there is a pod, or the set is emptied.
	NoPodYet Cause = "the Service selects no pod"
)
