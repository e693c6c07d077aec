package sim

// An Activity names unfinished work, such as {"draining", "10.0.0.4:80"}.
// A simulation with no activity is idle, though periodic timers may remain.
type Activity struct{ What, Subject string }

func (a Activity) String() string {
	if a.Subject == "" {
		return a.What
	}
	return a.What + " " + a.Subject
}

// A Hold keeps an activity in progress, and so the simulation busy. The zero value holds nothing, and a hold
// must not be copied between [Kernel.Begin] and [Hold.End].
type Hold struct {
	activity   Activity
	list       *activityList
	prev, next *Hold
}

type activityList struct{ first, last *Hold }

// Begin makes h hold a, in place of whatever it held.
func (k *Kernel) Begin(h *Hold, a Activity) {
	h.End()
	list := &k.underWay
	*h = Hold{activity: a, list: list, prev: list.last}
	if list.last == nil {
		list.first = h
	} else {
		list.last.next = h
	}
	list.last = h
}

// End releases the hold, if it holds anything.
func (h *Hold) End() {
	if h.list == nil {
		return
	}
	if h.prev == nil {
		h.list.first = h.next
	} else {
		h.prev.next = h.next
	}
	if h.next == nil {
		h.list.last = h.prev
	} else {
		h.next.prev = h.prev
	}
	*h = Hold{}
}

// Busy reports whether any activity is in progress.
func (k *Kernel) Busy() bool { return k.underWay.first != nil }

// UnderWay lists the activities in progress, oldest first.
func (k *Kernel) UnderWay() []Activity {
	var all []Activity
	for h := k.underWay.first; h != nil; h = h.next {
		all = append(all, h.activity)
	}
	return all
}
