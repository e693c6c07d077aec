package traffic

import (
	"fmt"
	"math"
	"time"
)

// shareTolerance is the most by which equal shares can differ, as [Log.Measure] rounds each target's share.
const shareTolerance = 2e-6

// Percent formats a share of requests to the nearest percent, as "33%". A loss is never 0%, and only a total loss is 100%.
func Percent(share float64) string {
	percent := math.Round(100 * share)
	if share > 0 && share < 1 {
		percent = min(max(percent, 1), 99)
	}
	return fmt.Sprintf("%.0f%%", percent)
}

// DescribeLoss puts an outage's Share, PeakSeconds and TotalSeconds into words. With no total, it gives only the peak.
func DescribeLoss(share, peakSeconds, totalSeconds float64) string {
	if totalSeconds == 0 {
		return "peak " + Percent(share)
	}
	return fmt.Sprintf("peak %s for %s, total %s of all traffic", Percent(share), rounded(peakSeconds), rounded(totalSeconds))
}

func rounded(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
}

// summarized returns the outage with its figures worked out, for the time from its Start to its End.
func (o Outage) summarized() Outage {
	var atPeak time.Duration
	for i, c := range o.shares {
		last := i == len(o.shares)-1
		end := o.End
		if !last {
			end = o.shares[i+1].at
		}
		held := end - max(c.at, o.Start)
		// A share counts if it held for some time after the start, or holds now.
		if held <= 0 && (!last || !o.Ongoing) {
			continue
		}
		held = max(held, 0)
		// The conversion forbids a fused multiply-add, which would make the sum depend on the processor.
		o.TotalSeconds += float64(c.share * held.Seconds())
		switch {
		case c.share > o.Share+shareTolerance:
			atPeak = held
		case c.share >= o.Share-shareTolerance:
			atPeak += held
		}
		o.Share = max(o.Share, c.share)
	}
	o.PeakSeconds = atPeak.Seconds()
	o.shares = nil
	return o
}

// traceEnd writes the line of an outage that is over.
func (l *Log) traceEnd(ended *Outage) {
	o := ended.summarized()
	line := fmt.Sprintf("%s: outage (%s) ends after %s", o.Group, o.Cause, (o.End - o.Start).Round(time.Millisecond))
	if o.Share > 0 {
		line += ": " + DescribeLoss(o.Share, o.PeakSeconds, o.TotalSeconds)
	}
	l.kernel.Tracef(l.actor, "%s", line)
}
