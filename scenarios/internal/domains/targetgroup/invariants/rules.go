package invariants

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// ruleHistory is what has happened to security-group rules. Its keys are rules without their descriptions.
type ruleHistory struct {
	// shortenedOwners holds the names that the controller has been seen to use in descriptions, where its full name does not fit.
	shortenedOwners map[string]string
	// madeByDropIn holds the rules that another program made in the controller's place. Their descriptions need not name an owner.
	madeByDropIn map[ec2.Rule]bool
	// everExisted holds every rule that each security group has ever had, sorted.
	everExisted map[string][]ec2.Rule
	// editedAt is when someone else last changed or deleted a rule, and lastEditedAt the latest of those times.
	editedAt     check.Times[ec2.Rule]
	lastEditedAt time.Duration
	// groupEditedAt is when someone else last added, changed or deleted any rule of a security group.
	groupEditedAt check.Times[string]
	// interfaceEditedAt is when a network interface last changed its security groups.
	interfaceEditedAt time.Duration
	// revokedAt is when the controller last revoked a rule.
	revokedAt time.Duration
	// lastSpecs holds, by a target group's ARN, the last spec that any of its bindings was given.
	lastSpecs map[string]bindingVersion
}

func newRuleHistory() ruleHistory {
	return ruleHistory{
		shortenedOwners:   map[string]string{},
		madeByDropIn:      map[ec2.Rule]bool{},
		everExisted:       map[string][]ec2.Rule{},
		editedAt:          check.Times[ec2.Rule]{},
		lastEditedAt:      check.Never,
		groupEditedAt:     check.Times[string]{},
		interfaceEditedAt: check.Never,
		revokedAt:         check.Never,
		lastSpecs:         map[string]bindingVersion{},
	}
}

func undescribed(rule ec2.Rule) ec2.Rule {
	rule.Description = ""
	return rule
}

func (d *domain) observeRule(old, current *ec2.Rule) {
	d.recordRule(old, current)
	if d.ByController() && d.running() {
		d.learnOwnerName(old, current)
		d.Report(d.checkForeignRule(old, current), d.checkDescription(old, current), d.checkRevoke(old, current))
	}
}

func (d *domain) recordRule(old, current *ec2.Rule) {
	h := &d.rules
	now := d.Kernel.Elapsed()
	rule := undescribed(*cmp.Or(old, current))
	if old == nil {
		h.madeByDropIn[rule] = d.DropIn && d.ByController()
		if i, known := slices.BinarySearchFunc(h.everExisted[rule.Group], rule, ec2.Rule.Compare); !known {
			h.everExisted[rule.Group] = slices.Insert(h.everExisted[rule.Group], i, rule)
		}
	}
	if d.ByController() {
		if current == nil {
			h.revokedAt = now
		}
		return
	}
	h.groupEditedAt[rule.Group] = now
	if old != nil {
		h.editedAt[rule] = now
		h.lastEditedAt = now
	}
}

func (d *domain) recordInterface(old, current *ec2.Interface) {
	if old != nil && current != nil && !slices.Equal(old.Groups, current.Groups) {
		d.rules.interfaceEditedAt = d.Kernel.Elapsed()
	}
}

// ruleRepairLeft returns how long the controller may take to notice someone else's edit of a rule.
// It may then put back a rule that the final check no longer requires, because its target has only just left.
func (d *domain) ruleRepairLeft() time.Duration {
	if d.rules.lastEditedAt == check.Never {
		return 0
	}
	return d.rules.lastEditedAt + check.DriftTime - d.Kernel.Elapsed()
}

// groupsMayBeStale reports whether the controller may not know yet which security group an interface's rules go to.
func (d *domain) groupsMayBeStale() bool {
	t := d.OldestRead() - check.DriftTime
	return d.rules.interfaceEditedAt >= t || d.anySecurityGroup(func(g ec2.SecurityGroup) bool { return d.EditedSince(g.ID, t) })
}

func (d *domain) anySecurityGroup(matches func(ec2.SecurityGroup) bool) bool {
	return slices.ContainsFunc(d.EC2.SecurityGroups(), matches)
}

// bindingsWithNetworking lists the bindings that have spec.networking, sorted by name.
func (d *domain) bindingsWithNetworking() (all []*binding) {
	for _, name := range check.SortedKeys(d.withNetworking) {
		all = append(all, d.groups[d.groupOf[name]].bindings[name])
	}
	return all
}

// retainedRulesKey names the ConfigMap in which the controller records the rules of deleted bindings.
func (d *domain) retainedRulesKey() client.ObjectKey {
	return client.ObjectKey{Namespace: cmp.Or(d.Settings().Namespace, metav1.NamespaceSystem), Name: v1beta1.RetainedRulesConfigMap}
}

func (d *domain) isRetainedRules(object client.Object) bool {
	_, isConfigMap := object.(*corev1.ConfigMap)
	return isConfigMap && client.ObjectKeyFromObject(object) == d.retainedRulesKey()
}

// checkRetainedRules requires that ConfigMap to be gone in the end, when no balancer routes to a deregistered target any more.
func (d *domain) checkRetainedRules() *check.Violation {
	name := d.retainedRulesKey()
	if kube.Stored[*corev1.ConfigMap](d.Server, name) == nil {
		return nil
	}
	return check.NoLeak.Violated([]string{name.Name}, "ConfigMap %s still retains the rules of deleted bindings", name)
}
