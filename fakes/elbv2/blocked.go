package elbv2

import "slices"

// noteBlockedChecks asks which targets' checks a security group blocks, and schedules a check where the answer has changed.
func (f *Fake) noteBlockedChecks(g *group) {
	if f.ChecksBlocked == nil {
		return
	}
	var changed []*target
	for _, t := range g.targets {
		if t.registered() && t.checksBlocked != f.ChecksBlocked(g.ARN, t.Key) {
			changed = append(changed, t)
		}
	}
	slices.SortFunc(changed, func(a, b *target) int { return a.Compare(b.Key) })
	for _, t := range changed {
		t.checksBlocked = !t.checksBlocked
		f.scheduleCheck(t)
	}
}
