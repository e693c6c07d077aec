package kube

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"

	"github.com/towtank/towtank/engine"
)

// eventBudget lets each reason of an object have a burst of events, and then one every 10 s.
// By default an object's Warnings share one every 5 min, so the repeats of a
// lasting Warning would crowd out a new Warning.
func eventBudget() record.CorrelatorOptions {
	return record.CorrelatorOptions{QPS: 0.1, SpamKeyFunc: func(e *corev1.Event) string {
		return strings.Join([]string{e.Source.Component, string(e.InvolvedObject.UID), e.Type, e.Reason}, " ")
	}}
}

// A recorder drops events once its term (the period in which this replica may write) has ended,
// because reconciles then fail through no fault of their objects.
type recorder struct {
	term context.Context
	next engine.Recorder
}

func (r recorder) Event(object runtime.Object, eventType, reason, message string) {
	if r.term.Err() == nil {
		r.next.Event(object, eventType, reason, message)
	}
}
