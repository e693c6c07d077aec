package kube

import "time"

// An instant is a reading of two clocks. The monotonic one stands still while
// the machine is suspended, and the wall clock can be set back.
type instant struct {
	monotonic time.Duration
	wall      time.Time
}

var processStart = time.Now()

func now() instant {
	t := time.Now()
	return instant{monotonic: t.Sub(processStart), wall: t.Round(0)}
}

// since returns the time from an earlier instant, on whichever clock has advanced more.
func (i instant) since(earlier instant) time.Duration {
	return max(i.monotonic-earlier.monotonic, i.wall.Sub(earlier.wall))
}
