package invariants

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// The condition that reports a group which has been emptied, and its reason.
const (
	healthyTargets = "HealthyTargets"
	noTargets      = "NoTargets"
)

// A review compares all bindings with their groups, once.
// Its methods that return a string return what is wrong, or "".
type review struct {
	*domain
	ruleReview *ruleReview
	// excused holds the bindings that report a real obstacle (a cause that the controller cannot fix), and so may be retried.
	excused sets.Set[client.ObjectKey]
}

func (d *domain) Review() check.Review {
	r := &review{domain: d, ruleReview: d.reviewRules(), excused: sets.New[client.ObjectKey]()}
	return check.Review{
		Diverged:  cmp.Or(r.checkBindings(), r.ruleReview.diverged),
		Leaked:    cmp.Or(r.checkTargetLeaks(), r.checkTargetListLeaks(), r.checkRetainedRules(), r.ruleReview.leaked),
		Undecided: r.ruleReview.undecided,
		Excuses: func(retry kube.Retry) bool {
			return r.excused.Has(retry.Key) || r.ruleReview.refusingGroups.Has(retry.Key.Name)
		},
	}
}

func (r *review) checkBindings() *check.Violation {
	if b := kube.Stored[*binding](r.Server, r.lastDiverged); b != nil {
		if v := r.checkBinding(b); v != nil {
			return v
		}
	}
	for _, b := range check.List[*binding](r.Server, "TargetGroupBinding") {
		if v := r.checkBinding(b); v != nil {
			return v
		}
	}
	return nil
}

func (r *review) checkBinding(b *binding) *check.Violation {
	if !r.InScope(b) {
		return nil
	}
	problem := r.compareBinding(b)
	if problem == "" {
		return nil
	}
	r.lastDiverged = client.ObjectKeyFromObject(b)
	return check.Converges.Violated([]string{b.Name, r.groupName(b.Spec.TargetGroupARN)}, "binding %s: %s", r.lastDiverged, problem)
}

func (r *review) compareBinding(b *binding) string {
	denied := r.accessErrors(b)
	if r.sessionEnd(b) > r.Kernel.Elapsed() && !r.reports(b, denied...) {
		denied = nil // The controller may still hold an STS session from before the role refused it.
	}
	switch {
	case b.DeletionTimestamp != nil && !hasFinalizer(b):
		return ""
	case b.DeletionTimestamp != nil && len(denied) > 0 && r.roleRefuses(b):
		return r.mustReport(b, denied...)
	case b.DeletionTimestamp != nil:
		return "it is being deleted, but still has its finalizer"
	case !r.groups[b.Spec.TargetGroupARN].admits(b):
		return r.mustReport(b, "TargetGroupInUse")
	case !hasFinalizer(b):
		return "it has no finalizer"
	}

	want := r.desired(b)
	if _, exists := r.ELBv2.Group(b.Spec.TargetGroupARN); !exists && !want.backendMissing {
		want.blockedBy = cmp.Or(want.blockedBy, "TargetGroupNotFound")
	}
	switch {
	case len(denied) > 0 && want.backendMissing && !r.roleRefuses(b):
		return r.mustReport(b, append(denied, "BackendNotFound")...)
	case len(denied) > 0 || want.blockedBy != "":
		return r.mustReport(b, append(denied, want.blockedBy)...)
	default:
		return r.compareReachable(b, want)
	}
}

// compareReachable checks the targets and the status of a binding that no access error or other obstacle blocks entirely.
func (r *review) compareReachable(b *binding, want desiredState) string {
	rulesFailure := r.rulesFailure(b)
	// The AWS Load Balancer Controller, run in place of towtank, does not register instances while their security-group rules fail.
	mayWait := r.DropIn && rulesFailure != "" && *b.Spec.TargetType == v1beta1.TargetTypeInstance
	refused, problem := r.compareTargets(b, want, mayWait)
	problem = cmp.Or(problem, r.compareTargetList(b, want))
	obstacles := append([]string{want.limitedBy, rulesFailure}, refused...)
	hasCheckpoint := metav1.HasAnnotation(b.ObjectMeta, v1beta1.CheckpointAnnotation) || metav1.HasAnnotation(b.ObjectMeta, v1beta1.CheckpointTimeAnnotation)
	switch {
	case problem != "":
		return problem
	case hasCheckpoint && !r.DropIn:
		return "it still has upstream's checkpoint"
	case want.backendMissing:
		return cmp.Or(r.findClosedGate(b), r.mustReport(b, "BackendNotFound"))
	case cmp.Or(obstacles...) != "":
		return r.mustReport(b, obstacles...)
	}
	if r.DropIn {
		r.ClearLastWarning(b) // An old Warning must not count as the report of a later obstacle.
	}
	return cmp.Or(r.compareEmptiness(b, want), compareSuccess(b))
}

// rulesFailure returns the reason with which a binding is to report that it lacks security-group rules, or "".
func (r *review) rulesFailure(b *binding) string {
	const reason = "FailedNetworkReconcile"
	if found := r.ruleReview.obstacles[b.UID]; found == certainObstacle || found == possibleObstacle && r.reports(b, reason) {
		return reason
	}
	return ""
}

// compareEmptiness requires a binding to report NoTargets if the controller has emptied its group, and only while the group is empty.
func (r *review) compareEmptiness(b *binding, want desiredState) string {
	ready := meta.FindStatusCondition(b.Status.Conditions, v1beta1.ConditionReady)
	if r.DropIn || ready == nil {
		return ""
	}
	empty := len(want.targets) == 0
	reported := ready.Reason == noTargets
	// Only this process's deregistrations count. If a process dies before it reports, the next process finds just draining targets, or none.
	emptied := r.groups[b.Spec.TargetGroupARN].deregisteredAt[b.UID] > r.StartedAt()
	switch {
	case reported && !empty:
		return "it has targets, but reports " + noTargets
	case reported != meta.IsStatusConditionFalse(b.Status.Conditions, healthyTargets):
		return fmt.Sprintf("its conditions %s and %s disagree", v1beta1.ConditionReady, healthyTargets)
	case !reported && empty && emptied && exclusive(b):
		return "its group has been emptied, but it reports success"
	default:
		return ""
	}
}

// compareSuccess checks the status of a binding that has no obstacle.
func compareSuccess(b *binding) string {
	ready := meta.FindStatusCondition(b.Status.Conditions, v1beta1.ConditionReady)
	if ready != nil && ready.Status != metav1.ConditionTrue && ready.Reason != noTargets {
		return fmt.Sprintf("nothing stands in its way, but it reports %s: %s", ready.Reason, ready.Message)
	}
	if ptr.Deref(b.Status.ObservedGeneration, 0) != b.Generation {
		return fmt.Sprintf("its status has not observed generation %d", b.Generation)
	}
	return ""
}

// reports says whether a binding mentions one of some obstacles: in its Ready
// condition or, if it has no such condition, in a Warning. Empty strings do not count.
func (r *review) reports(b *binding, obstacles ...string) bool {
	report := r.LastWarning(b)
	if r.DropIn {
		return cmp.Or(obstacles...) != "" && (report != "" || meta.IsStatusConditionFalse(b.Status.Conditions, v1beta1.ConditionReady))
	}
	if ready := meta.FindStatusCondition(b.Status.Conditions, v1beta1.ConditionReady); ready != nil {
		if ready.Status != metav1.ConditionFalse || ready.ObservedGeneration != b.Generation {
			return false
		}
		report = ready.Reason + ": " + ready.Message
	}
	return slices.ContainsFunc(obstacles, func(text string) bool { return text != "" && strings.Contains(report, text) })
}

// mustReport returns "" and allows retries if a binding reports one of its obstacles. Otherwise it says that the report is missing.
func (r *review) mustReport(b *binding, obstacles ...string) string {
	if !r.reports(b, obstacles...) {
		return fmt.Sprintf("it has an obstacle, but no current condition or Warning mentions %q", cmp.Or(obstacles...))
	}
	r.excused.Insert(client.ObjectKeyFromObject(b))
	return ""
}

// compareTargets says how a group's targets differ from the wanted targets.
// It also returns why wanted targets are rightly left out: the first target that ELBv2 would refuse, and the limit of targets.
func (d *domain) compareTargets(b *binding, want desiredState, mayWait bool) (obstacles []string, problem string) {
	listed := d.ELBv2.Targets(b.Spec.TargetGroupARN)
	registered := notDraining(listed)
	for _, t := range listed {
		if target, wanted := want.targets[t.Key]; t.Draining() || wanted && target.serverID == t.ServerID {
			continue
		}
		if exclusive(b) || d.orphaned(d.groups[b.Spec.TargetGroupARN], t.Key) {
			return nil, fmt.Sprintf("target %s is registered, but not wanted", t.Key)
		}
		delete(registered, t.Key)
	}
	limit := d.Settings().TargetGroup.MaxTargets
	var firstRefused, overLimit string
	for _, key := range sortedTargets(want.targets) {
		t, present := registered[key]
		switch {
		case present:
			if problem := compareGates(b, want.targets[key].pods, t); problem != "" {
				return nil, problem
			}
		case limit > 0 && len(listed) >= limit:
			overLimit = "TargetsRefused"
		case d.refusesTarget(b, key, want.targets[key].serverID):
			firstRefused = cmp.Or(firstRefused, key.ID)
		case !mayWait:
			return nil, fmt.Sprintf("target %s is wanted, but not registered", key)
		}
	}
	return []string{firstRefused, overLimit}, ""
}

func (d *domain) refusesTarget(b *binding, target elbv2.Key, serverID string) bool {
	description := elbtypes.TargetDescription{Id: &target.ID, Port: &target.Port}
	if ip, err := netip.ParseAddr(target.ID); err == nil {
		description.AvailabilityZone = new(cmp.Or(d.EC2.ZoneOf(ip), world.Zones[0]))
		// Our zones' names mean other zones in a role's account, so only "all" can be given there.
		if group, _ := d.ELBv2.Group(b.Spec.TargetGroupARN); b.Spec.IAMRoleARNToAssume != "" && group.VPC != record.ClusterVPC {
			description.AvailabilityZone = new("all")
		}
	}
	if serverID != "" {
		description.QuicServerId = &serverID
	}
	return d.ELBv2.Refusal(b.Spec.TargetGroupARN, description) != nil
}

func (d *domain) checkTargetLeaks() *check.Violation {
	for _, arn := range slices.Sorted(maps.Keys(d.groups)) {
		g := d.groups[arn]
		if len(g.bindings) > 0 {
			continue
		}
		for _, t := range d.ELBv2.Targets(arn) {
			if g.ours[t.Key] && !t.Draining() {
				name := d.groupName(arn)
				return check.NoLeak.Violated([]string{name}, "target %s is still registered in %s, but its binding is gone", t.Key, name)
			}
		}
	}
	return nil
}
