package world

import "time"

// MarkedAt returns when [World.Mark] was last called, or 0.
func (w *World) MarkedAt() time.Duration { return w.log.markedAt }
