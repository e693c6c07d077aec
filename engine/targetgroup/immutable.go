package targetgroup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// Only the webhook keeps a binding's group, target type, address family and VPC from being edited,
// and it may be off. To follow such an edit would empty a group that a balancer still uses,
// or leave its targets behind. So the controller remembers those fields, goes on serving by them, and
// reports the edit. With the webhooks off it records them in an annotation, for the next process.

const reasonImmutableFieldChanged = "ImmutableFieldChanged"

// A boundGroup is a binding's immutable fields.
type boundGroup struct {
	// UID voids a record that was copied to another binding.
	UID           k8stypes.UID          `json:"uid"`
	ARN           string                `json:"targetGroupARN"`
	TargetType    v1beta1.TargetType    `json:"targetType"`
	IPAddressType v1beta1.IPAddressType `json:"ipAddressType,omitempty"`
	VPCID         string                `json:"vpcID,omitempty"`
}

func specifiedGroup(b *binding) boundGroup {
	return boundGroup{
		UID: b.UID, ARN: b.Spec.TargetGroupARN, TargetType: targetType(b),
		IPAddressType: ptr.Deref(b.Spec.IPAddressType, ""), VPCID: b.Spec.VpcID,
	}
}

func recordedGroup(b *binding) (g boundGroup, recorded bool) {
	text, annotated := b.Annotations[v1beta1.BoundGroupAnnotation]
	valid := annotated && json.Unmarshal([]byte(text), &g) == nil
	return g, valid && g.UID == b.UID && g.complete()
}

// complete is false for a binding that was never defaulted, and so has not been served.
func (g boundGroup) complete() bool { return g.ARN != "" && g.TargetType != "" }

// record writes the annotation, and reports whether that changed it.
func (g boundGroup) record(b *binding) bool {
	text, _ := json.Marshal(g) // Strings always encode.
	if !g.complete() || b.Annotations[v1beta1.BoundGroupAnnotation] == string(text) {
		return false
	}
	metav1.SetMetaDataAnnotation(&b.ObjectMeta, v1beta1.BoundGroupAnnotation, string(text))
	return true
}

// impose undoes the edits in a copy of a binding, which may be shallow, and returns what they had replaced. To
// drop the family or the VPC is no edit: any write in the version v1alpha1 does that.
func (g boundGroup) impose(b *binding) (undone []string) {
	if !g.complete() {
		return nil
	}
	given := specifiedGroup(b)
	note := func(name, recorded string) {
		undone = append(undone, "spec."+name+" was "+cmp.Or(recorded, "not set"))
	}
	if given.ARN != g.ARN {
		note("targetGroupARN", g.ARN)
		b.Spec.TargetGroupARN = g.ARN
	}
	if given.TargetType != g.TargetType {
		note("targetType", string(g.TargetType))
		b.Spec.TargetType = new(g.TargetType)
	}
	if given.IPAddressType != g.IPAddressType && given.IPAddressType != "" {
		note("ipAddressType", string(g.IPAddressType))
		b.Spec.IPAddressType = nil
		if g.IPAddressType != "" {
			b.Spec.IPAddressType = new(g.IPAddressType)
		}
	}
	if given.VPCID != g.VPCID && given.VPCID != "" {
		note("vpcID", g.VPCID)
		b.Spec.VpcID = g.VPCID
	}
	return undone
}

// asBound returns a binding as it is served. The result shares its parts with b.
func asBound(b *binding) *binding {
	if b.Generation <= 1 {
		return b // It has never been edited.
	}
	bound, recorded := recordedGroup(b)
	if !recorded {
		return b
	}
	served := *b
	bound.impose(&served)
	return &served
}

// An edit is how a spec differs from the group that its binding has.
type edit struct {
	specified boundGroup
	undone    []string
}

// undoEdit makes a pass's copy of a binding, and its memory, agree with the record.
func (r *bindingReconciler) undoEdit(b *binding) edit {
	e := edit{specified: specifiedGroup(b)}
	bound, recorded := recordedGroup(b)
	if !recorded || b.Generation <= 1 {
		// kubectl replace takes the annotation away with the edit.
		bound = r.recall(b).bound
		if !bound.complete() {
			bound = e.specified
		}
	}
	if bound.VPCID == "" && e.specified.VPCID == r.opts.VPCID {
		bound.VPCID = e.specified.VPCID // It spells out what it always meant.
	}
	e.undone = bound.impose(b)
	m := r.recall(b)
	if m.remote.arn != bound.ARN {
		m = r.startOver(b)
	}
	if m.bound.VPCID != bound.VPCID && bound.VPCID != "" {
		m.remote.vpcID = bound.VPCID
	}
	m.bound = bound
	m.needsRecord = r.opts.WebhooksOff || len(e.undone) > 0
	return e
}

// startOver replaces a binding's memory, which is about another group.
func (r *bindingReconciler) startOver(b *binding) *memory {
	r.recall(b).set.Forget()
	m := r.newMemory(b)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.memory[client.ObjectKeyFromObject(b)] = m
	return m
}

// claim adds the finalizer and any record, which both come before the first target.
func (m *memory) claim(object client.Object, finalizer string) bool {
	added := controllerutil.AddFinalizer(object, finalizer)
	return m.needsRecord && m.bound.record(object.(*binding)) || added
}

// syncEdited is [reconciler.sync], followed by the verdict on any edit.
func (r *bindingReconciler) syncEdited(ctx context.Context, b *binding, e edit) (result, error) {
	done, err := r.sync(ctx, b)
	m := r.recall(b)
	if !hasReason(err, reasonGroupNotFound) {
		m.missingSince = time.Time{}
	} else if m.missingSince.IsZero() {
		m.missingSince = r.env.Clock.Now()
	}
	if len(e.undone) == 0 || errors.Is(err, errCacheBehind) {
		return done, err
	}
	corrects, lookupErr := r.corrects(ctx, m, e.specified)
	if corrects {
		before := b.DeepCopy()
		e.specified.record(b)
		return done, cmp.Or(behindOnConflict(r.env.Client.Patch(ctx, b, reconciler.LockedPatch(before))), errUnfinished)
	}
	if lookupErr != nil {
		r.env.Log.Error(lookupErr, "comparing an edited binding with its target group", "binding", client.ObjectKeyFromObject(b).String())
		done.Recheck = reconciler.Sooner(done.Recheck, r.opts.IdlePoll)
	}
	done.obstacle = joinProblems(engine.Stalled(reasonImmutableFieldChanged, fmt.Errorf(
		"%s, and cannot be changed, so the binding is served as it was; undo the edit, and create a new binding instead",
		strings.Join(e.undone, " and "))), done.obstacle)
	return done, err
}

// corrects reports whether an edit puts a mistake right, and so is safe to follow: it says what is
// true of the same group, or it leaves a group that has been missing for longer than reads lag.
func (r *bindingReconciler) corrects(ctx context.Context, m *memory, specified boundGroup) (bool, error) {
	if !specified.complete() {
		return false, nil
	}
	if specified.ARN != m.bound.ARN {
		return !m.missingSince.IsZero() && r.env.Clock.Now().Sub(m.missingSince) >= consistency.RequestLanding, nil
	}
	group, err := r.directory.group(ctx, m.remote.role, m.bound.ARN)
	if err != nil {
		return false, err
	}
	spec := bindingSpec{TargetType: &specified.TargetType, IPAddressType: &specified.IPAddressType, VpcID: specified.VPCID}
	return len(validateAgainstGroup(&spec, specOf(group))) == 0, nil
}

// validateRecord keeps the annotation from naming a group that a cluster's policies on the spec never saw.
func validateRecord(old, b *binding) error {
	if old == nil || old.Annotations[v1beta1.BoundGroupAnnotation] == b.Annotations[v1beta1.BoundGroupAnnotation] {
		return nil
	}
	if bound, recorded := recordedGroup(b); recorded && bound.ARN != b.Spec.TargetGroupARN {
		return field.Forbidden(field.NewPath("metadata", "annotations").Key(v1beta1.BoundGroupAnnotation), "is the controller's record of the spec; leave it as it is")
	}
	return nil
}
