// Package batch lets callers that ask at the same time share one request.
//
// It has no goroutine of its own. One caller sends the request for all, and the others
// sleep on the engine's clock, so it runs under simulation. A caller that is alone
// waits for nobody, and no caller gets the answer to a request sent before it asked.
package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/towtank/towtank/engine"
)

// A caller looks for its answer less often the longer it has waited, so that hundreds of them cost little CPU.
const minPoll, maxPoll = 20 * time.Millisecond, 200 * time.Millisecond

// These say how far a question had got when its context ended.
var (
	ErrNotSent = errors.New("still queued")
	ErrNoReply = errors.New("no reply")
)

// A Queue gathers questions of type Q, such as ids to look up. All that share a request get the same answer, which is only to be read.
type Queue[Q, A any] struct {
	Clock engine.Clock
	// Size, unless 0, is the most questions in one request.
	Size int
	// Serial holds a request back until the previous request has been answered.
	Serial bool

	mu      sync.Mutex
	waiting []*entry[Q, A]
	// sender is the caller whose request is the next to go, if any.
	sender *entry[Q, A]
}

type state int

const (
	queued state = iota
	sent
	answered
	abandoned
)

type entry[Q, A any] struct {
	question Q
	state    state
	answer   A
	err      error
}

// A Request makes one call for a batch. It must call take before it sends, and the later it
// does, the more questions it gets. Calling take again returns the same ones.
type Request[Q, A any] func(take func() []Q) (A, error)

// Ask returns the outcome of a request that had the question in it: sent by this caller or by another caller.
func (q *Queue[Q, A]) Ask(ctx context.Context, question Q, request Request[Q, A]) (A, error) {
	e := &entry[Q, A]{question: question}
	q.locked(func() { q.waiting = append(q.waiting, e) })
	defer q.leave(e)
	for pause := minPoll; ; pause = min(pause+pause/4, maxPoll) {
		seen, mustSend := q.poll(e)
		switch {
		case seen.state == answered:
			return seen.answer, seen.err
		case mustSend:
			return q.send(ctx, e, request)
		}
		err := q.Clock.Sleep(ctx, pause)
		if err != nil {
			return q.giveUp(e, err)
		}
	}
}

func (q *Queue[Q, A]) giveUp(e *entry[Q, A], cause error) (A, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch e.state {
	case answered:
		return e.answer, e.err
	case sent:
		return e.answer, fmt.Errorf("%w: %w", ErrNoReply, cause)
	default:
		return e.answer, fmt.Errorf("%w: %w", ErrNotSent, cause)
	}
}

// Len returns how many questions are yet to be sent.
func (q *Queue[Q, A]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

func (q *Queue[Q, A]) locked(fn func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	fn()
}

// poll returns a copy of an entry, and makes its caller the sender if there is none.
func (q *Queue[Q, A]) poll(e *entry[Q, A]) (seen entry[Q, A], mustSend bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if e.state == queued && q.sender == nil {
		q.sender = e
	}
	return *e, q.sender == e
}

func (q *Queue[Q, A]) leave(e *entry[Q, A]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if e.state == queued {
		q.waiting = slices.DeleteFunc(q.waiting, func(other *entry[Q, A]) bool { return other == e })
	}
	if q.sender == e {
		q.sender = nil
	}
	e.state = abandoned
}

func (q *Queue[Q, A]) send(ctx context.Context, own *entry[Q, A], request Request[Q, A]) (A, error) {
	var batch []*entry[Q, A]
	defer func() { q.requeue(batch) }()
	take := sync.OnceValue(func() (questions []Q) {
		batch = q.take(own)
		for _, e := range batch {
			questions = append(questions, e.question)
		}
		return questions
	})
	answer, err := request(take)
	if err != nil && ctx.Err() != nil {
		return answer, err // The sender has given up, but the other callers may still have time.
	}
	take() // What failed before the request was sent would fail for the other callers too.
	q.locked(func() {
		for _, e := range batch {
			e.state = answered
			e.answer, e.err = answer, err
		}
	})
	return answer, err
}

// take removes the sender's question from the queue, with the oldest other questions.
func (q *Queue[Q, A]) take(own *entry[Q, A]) []*entry[Q, A] {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := []*entry[Q, A]{own}
	own.state = sent
	q.waiting = slices.DeleteFunc(q.waiting, func(e *entry[Q, A]) bool {
		if e != own && (q.Size == 0 || len(batch) < q.Size) {
			e.state = sent
			batch = append(batch, e)
		}
		return e.state == sent
	})
	if !q.Serial {
		q.sender = nil
	}
	return batch
}

// requeue puts the questions of a request that was cut short at the head of the queue.
func (q *Queue[Q, A]) requeue(batch []*entry[Q, A]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch = slices.DeleteFunc(batch, func(e *entry[Q, A]) bool { return e.state != sent })
	for _, e := range batch {
		e.state = queued
	}
	q.waiting = slices.Insert(q.waiting, 0, batch...)
}
