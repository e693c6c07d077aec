package eni

import "k8s.io/utils/ptr"

// prefixSize is the addresses in a delegated prefix.
const prefixSize = 16

// targets are how many addresses a Windows node keeps. Nil is unset.
type targets struct{ warm, minimum, warmPrefixes *int }

// A usage is what the pods of one node need of one kind of block.
type usage struct {
	// used and waiting count pods. Cooling addresses count as free, as they soon are.
	used, waiting int
	// occupied counts the blocks in which some pod is.
	occupied int
}

// addresses returns how many secondary addresses a node should hold.
func (t targets) addresses(u usage) int { return t.total(u, 3) }

// prefixes returns how many prefixes a node should hold.
func (t targets) prefixes(u usage) int {
	if t.warm == nil && t.minimum == nil && ptr.Deref(t.warmPrefixes, 0) > 0 {
		return max(u.occupied, wholePrefixes(u.used+u.waiting)) + *t.warmPrefixes
	}
	return wholePrefixes(t.total(u, 1))
}

func (t targets) total(u usage, defaultWarm int) int {
	warm, minimum := defaultWarm, 3
	if t.warm != nil || t.minimum != nil {
		warm, minimum = max(ptr.Deref(t.warm, 0), 1), ptr.Deref(t.minimum, 0)
	}
	return max(u.used+u.waiting+warm, minimum)
}

func wholePrefixes(addresses int) int { return (addresses + prefixSize - 1) / prefixSize }
