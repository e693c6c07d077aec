package eni

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// eventSource is the source name of AWS's VPC resource controller ("upstream"), because alerts select events by it.
const eventSource = "vpc-resource-controller"

// The reasons of events that upstream has too.
const (
	reasonVersion          = "ControllerVersionNotice"
	reasonTrunkReady       = "NodeTrunkInitiated"
	reasonTrunkNotReady    = "NodeTrunkFailedInit"
	reasonCoolDown         = "BranchENICoolDownPeriodUpdated"
	reasonTrunkFailed      = "TrunkENICreationFailed"
	reasonUnsupported      = "Unsupported"
	reasonNoConfigName     = "EniConfigNameNotFound"
	reasonNoPrefix         = "InsufficientCidrBlocks"
	reasonCNINodeCreation  = "CNINodeCreationFailed"
	reasonCNINodeDeletion  = "CNINodeDeletionFailed"
	reasonGroupsRequested  = "SecurityGroupRequested"
	reasonAllocated        = "ResourceAllocated"
	reasonBranchFailed     = "BranchAllocationFailed"
	reasonAnnotationFailed = "BranchENIAnnotationFailed"
	reasonAddressFailed    = "ResourceAllocationFailed"
)

// The reasons of what upstream only logs, or does not notice.
const (
	reasonNoConfig          = "EniConfigNotFound"
	reasonSubnetMismatch    = "TrunkSubnetMismatch"
	reasonReadFailed        = "InterfaceCheckFailed"
	reasonUpdateFailed      = "NodeUpdateFailed"
	reasonDeletionFailed    = "InterfaceDeletionFailed"
	reasonBranchMissing     = "BranchENIMissing"
	reasonInvalidAnnotation = "InvalidAnnotation"
	reasonDuplicateInstance = "DuplicateInstance"
	reasonPoolFailed        = "AddressPoolFailed"
)

// A status is the part of a plan that needs no call: what to warn of, and when to reconcile again.
type status struct {
	// warnings are problems that no retry can remove. Each is emitted once while it lasts.
	warnings []reconciler.Warning
	// requeueAt is zero for no timer.
	requeueAt time.Time
}

func (s *status) warn(object client.Object, reason, format string, args ...any) {
	s.warnings = append(s.warnings, reconciler.Warning{Object: object, Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// warnWaiting tells the node's pods that wait for a resource why they cannot have it.
func (s *status) warnWaiting(seen snapshot, resource corev1.ResourceName, why string) {
	reason := reasonAddressFailed
	if resource == vpc.PodENI {
		reason = reasonBranchFailed
	}
	for _, pod := range seen.pods.Waiting[resource] {
		s.warn(pod, reason, "The pod cannot get %s on %s: %s", resource, seen.name, why)
	}
}

func (s *status) requeueBy(t time.Time) { s.requeueAt = reconciler.Earlier(s.requeueAt, t) }

// reached reports whether a time has come. If not, the node is requeued for it.
func (s *status) reached(t, now time.Time) bool {
	if now.Before(t) {
		s.requeueBy(t)
		return false
	}
	return true
}

func (s *status) merge(other status) {
	s.warnings = append(s.warnings, other.warnings...)
	s.requeueBy(other.requeueAt)
}
