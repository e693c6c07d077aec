package bindings

import (
	"cmp"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// Immutable holds the fields of a binding that must not be edited.
//
// Only the webhook refuses such an edit, and it may be off. Following the edit would empty a target group
// that a load balancer still uses, or leave its targets behind. So the controller remembers the fields, keeps
// using them, and reports the edit. With the webhooks off, it records them in an annotation for the next process.
type Immutable struct {
	// UID invalidates an annotation that was copied to another binding.
	UID           types.UID             `json:"uid"`
	ARN           string                `json:"targetGroupARN"`
	TargetType    v1beta1.TargetType    `json:"targetType"`
	IPAddressType v1beta1.IPAddressType `json:"ipAddressType,omitempty"`
	VPCID         string                `json:"vpcID,omitempty"`
}

// Specified returns the immutable fields as the spec has them now.
func Specified(b *binding) Immutable {
	return Immutable{b.UID, b.Spec.TargetGroupARN, TargetType(b), ptr.Deref(b.Spec.IPAddressType, ""), b.Spec.VpcID}
}

// Recorded returns the immutable fields from the annotation, if that is valid.
func Recorded(b *binding) (f Immutable, valid bool) {
	text, annotated := b.Annotations[v1beta1.BoundGroupAnnotation]
	parsed := annotated && json.Unmarshal([]byte(text), &f) == nil
	return f, parsed && f.UID == b.UID && f.Complete()
}

// Complete is false for a binding that was never defaulted, and so has never had targets.
func (f Immutable) Complete() bool { return f.ARN != "" && f.TargetType != "" }

// Record sets the annotation, and reports whether that changed it.
func (f Immutable) Record(b *binding) bool {
	text, _ := json.Marshal(f) // Strings always encode.
	if !f.Complete() || b.Annotations[v1beta1.BoundGroupAnnotation] == string(text) {
		return false
	}
	metav1.SetMetaDataAnnotation(&b.ObjectMeta, v1beta1.BoundGroupAnnotation, string(text))
	return true
}

// Restore reverts the edits in a copy of a binding, which may be shallow, and describes each.
// Dropping the address type or the VPC is no edit: any write in the version v1alpha1 does that.
func (f Immutable) Restore(b *binding) (reverted []string) {
	if !f.Complete() {
		return nil
	}
	specified := Specified(b)
	note := func(name, was string) { reverted = append(reverted, "spec."+name+" was "+cmp.Or(was, "not set")) }
	if specified.ARN != f.ARN {
		note("targetGroupARN", f.ARN)
		b.Spec.TargetGroupARN = f.ARN
	}
	if specified.TargetType != f.TargetType {
		note("targetType", string(f.TargetType))
		b.Spec.TargetType = new(f.TargetType)
	}
	if specified.IPAddressType != f.IPAddressType && specified.IPAddressType != "" {
		note("ipAddressType", string(f.IPAddressType))
		b.Spec.IPAddressType = nil
		if f.IPAddressType != "" {
			b.Spec.IPAddressType = new(f.IPAddressType)
		}
	}
	if specified.VPCID != f.VPCID && specified.VPCID != "" {
		note("vpcID", f.VPCID)
		b.Spec.VpcID = f.VPCID
	}
	return reverted
}

// withRecordedFields returns b, or a shallow copy with the immutable fields of the annotation.
func withRecordedFields(b *binding) *binding {
	if b.Generation <= 1 {
		return b // It has never been edited.
	}
	recorded, valid := Recorded(b)
	if !valid {
		return b
	}
	restored := *b
	recorded.Restore(&restored)
	return &restored
}
