package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/towtank/towtank/scenarios"
)

// A progressBar shows how many runs of `towtank chaos` are done. Without a terminal it is nil, and silent.
type progressBar struct {
	bar   *progressbar.ProgressBar
	began time.Time
	limit time.Duration
}

const barSteps = 1000

func newProgressBar(w io.Writer, c scenarios.Campaign) *progressBar {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &progressBar{began: time.Now(), limit: c.For, bar: progressbar.NewOptions(barSteps,
		progressbar.OptionSetWriter(w), progressbar.OptionSetDescription("planning"), progressbar.OptionFullWidth(),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())}
}

func (b *progressBar) update(p scenarios.Progress) {
	if b == nil {
		return
	}
	share := float64(p.Done) / float64(max(p.Total, 1))
	if b.limit > 0 {
		share = max(share, time.Since(b.began).Seconds()/b.limit.Seconds())
	}
	text := fmt.Sprintf("%d runs, %d failed", p.Done, p.Failed)
	if p.Shrinking > 0 {
		text += fmt.Sprintf(", shrinking %d of them", p.Shrinking)
		time.Sleep(100 * time.Millisecond) // The bar skips updates that come sooner, and the next may be far off.
	}
	b.bar.Describe(text)
	_ = b.bar.Set(min(int(share*barSteps), barSteps-1)) // A terminal that fails needs no bar.
}

func (b *progressBar) close() {
	if b != nil {
		_ = b.bar.Finish()
	}
}
