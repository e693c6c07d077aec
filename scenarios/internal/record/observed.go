package record

import (
	"fmt"

	"github.com/towtank/towtank/fakes/traffic"
)

// A Call is a request of the controllers, as it arrived.
type Call struct {
	API       string `json:"api" jsonschema:"enum=elbv2,enum=ec2,enum=lattice,enum=tagging,enum=acm,enum=compute,enum=sts,enum=kube"`
	Operation string `json:"operation"`
	Resource  string `json:"resource,omitempty" jsonschema_description:"The name, or else the id, of what the request is about. Several have commas between them."`
	Write     bool   `json:"write"`
	Result    string `json:"result" jsonschema_description:"ok, or the error code."`
	Fault     string `json:"fault,omitempty" jsonschema:"enum=error,enum=throttle,enum=delay,enum=lostReply,enum=crashBefore,enum=crashAfter,enum=crashInFlight"`

	At        Duration `json:"-"`
	Subject   string   `json:"-"`
	Namespace string   `json:"-"`
}

// A Strike is a request that a fault has hit, as it was sent.
type Strike struct {
	API       string `json:"api" jsonschema:"enum=elbv2,enum=ec2,enum=lattice,enum=tagging,enum=acm,enum=compute,enum=sts,enum=kube,enum=webhook"`
	Operation string `json:"operation"`
	Effect    string `json:"effect" jsonschema:"enum=error,enum=throttle,enum=delay,enum=lostReply,enum=crashBefore,enum=crashAfter,enum=crashInFlight"`
}

// Describe implements [Record].
func (r *Strike) Describe() string {
	return fmt.Sprintf("Strike of %s on %s:%s", r.Effect, r.API, r.Operation)
}

// An Event is a Kubernetes event that the controllers emitted.
type Event struct {
	Type    string `json:"type" jsonschema:"enum=Normal,enum=Warning"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Object  string `json:"object" jsonschema_description:"Kind/name."`

	At        Duration `json:"-"`
	Namespace string   `json:"-"`
}

// An Outage is a span in which requests to a group can fail.
type Outage struct {
	Group        string   `json:"group"`
	Cause        string   `json:"cause" jsonschema:"enum=deadTarget,enum=noTarget,enum=blocked"`
	Blame        string   `json:"blame" jsonschema:"enum=manifests,enum=cloud,enum=fault,enum=controller"`
	Start        Duration `json:"start"`
	Duration     Duration `json:"duration"`
	Share        float64  `json:"share" jsonschema:"minimum=0,maximum=1" jsonschema_description:"Of requests, at the peak: from 0 to 1."`
	PeakSeconds  float64  `json:"peakSeconds" jsonschema:"minimum=0" jsonschema_description:"For how long it was at that share."`
	TotalSeconds float64  `json:"totalSeconds" jsonschema:"minimum=0" jsonschema_description:"How many seconds' worth of all of the group's requests failed."`
}

// Describe implements [Record].
func (r *Call) Describe() string {
	return fmt.Sprintf("Call %s:%s %s at %s", r.API, r.Operation, r.Subject, r.At)
}

// About implements [About].
func (r *Call) About() Subject { return Subject{Namespace: r.Namespace} }

// About implements [About].
func (r *Event) About() Subject { return Subject{Namespace: r.Namespace} }

// Describe implements [Record].
func (r *Event) Describe() string {
	return fmt.Sprintf("Event %s on %s at %s (%s)", r.Reason, r.Object, r.At, r.Message)
}

// Describe implements [Record].
func (r *Outage) Describe() string {
	loss := traffic.DescribeLoss(r.Share, r.PeakSeconds, r.TotalSeconds)
	return fmt.Sprintf("Outage of %s (%s, blame: %s) from %s for %s: %s", r.Group, r.Cause, r.Blame, r.Start, r.Duration, loss)
}
