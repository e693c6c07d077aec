package membership

import (
	"errors"
	"slices"
)

// A batcher applies one kind of change. When the remote blames a batch's
// content, it halves the batch until the culprits stand alone.
type batcher[T any] struct {
	size    int
	send    func(batch []T) error
	refused func(item T, err error)

	full error // Once a single item does not fit, no other will.
}

// run sends the items that have no history of refusal in batches, and then the
// suspects one by one. It stops at an error that blames no item.
func (b *batcher[T]) run(items []T, suspect func(T) bool) error {
	var clean, suspects []T
	for _, item := range items {
		if suspect(item) {
			suspects = append(suspects, item)
		} else {
			clean = append(clean, item)
		}
	}
	batches := slices.Collect(slices.Chunk(clean, b.size))
	for _, batch := range slices.AppendSeq(batches, slices.Chunk(suspects, 1)) {
		if err := b.apply(batch); err != nil {
			return err
		}
	}
	return nil
}

func (b *batcher[T]) apply(batch []T) error {
	if b.full != nil {
		for _, item := range batch {
			b.refused(item, b.full)
		}
		return nil
	}
	err := b.send(batch)
	if !blamesBatch(err) {
		return err
	}
	if len(batch) == 1 {
		if errors.Is(err, ErrFull) {
			b.full = err
		}
		b.refused(batch[0], err)
		return nil
	}
	half := len(batch) / 2
	if err := b.apply(batch[:half]); err != nil {
		return err
	}
	return b.apply(batch[half:])
}

func blamesBatch(err error) bool { return errors.Is(err, ErrSpoiled) || errors.Is(err, ErrFull) }
