//go:build peers

package reports_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/reports"
)

const patience = 30 * time.Second

// startBrowser starts headless Chromium. chromedp turns its sandbox off for root alone, who cannot have it.
func startBrowser() context.Context {
	path, err := exec.LookPath(cmp.Or(os.Getenv("TOWTANK_CHROMIUM"), "chromium"))
	Expect(err).NotTo(HaveOccurred(), "put chromium on the PATH, or name a Chromium or Chrome in TOWTANK_CHROMIUM")
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))...)
	DeferCleanup(stop)
	browser, closeBrowser := chromedp.NewContext(allocator)
	DeferCleanup(closeBrowser)
	Expect(chromedp.Do(browser)).To(Succeed())
	return browser
}

// A tab shows a report.
type tab struct{ ctx context.Context }

// openTab fails the spec at its end if the page has asked for anything, or written to the console.
func openTab(browser context.Context, report reports.Report) tab {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "report.html")
	Expect(os.WriteFile(path, []byte(render(report, reports.HTML)), 0o600)).To(Succeed())

	var mu sync.Mutex
	var requests, complaints []string
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, "data:") {
				requests = append(requests, e.Request.URL)
			}
		case *log.EventEntryAdded:
			complaints = append(complaints, e.Entry.Text)
		case *runtime.EventConsoleAPICalled:
			complaints = append(complaints, "console."+string(e.Type))
		case *runtime.EventExceptionThrown:
			complaints = append(complaints, e.ExceptionDetails.Exception.Description)
		}
	}))
	ctx, cancel := context.WithTimeout(ctx, 10*patience)
	DeferCleanup(func() {
		closeTab()
		cancel()
		mu.Lock()
		defer mu.Unlock()
		Expect(complaints).To(BeEmpty())
		Expect(requests).To(ConsistOf("file://" + path))
	})
	t := tab{ctx}
	t.prefer("light")
	t.do(chromedp.EmulateViewport(1300, 900), chromedp.Navigate("file://"+path))
	return t
}

func (t tab) do(actions ...chromedp.Action[chromedp.Void]) {
	GinkgoHelper()
	Expect(chromedp.Do(t.ctx, actions...)).To(Succeed())
}

func (t tab) prefer(scheme string) {
	GinkgoHelper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	Expect(chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})).Error().NotTo(HaveOccurred())
}

func (t tab) click(selector string) {
	GinkgoHelper()
	t.do(chromedp.Click(chromedp.CSS(selector)))
}

// press sends a character with its key, as a keyboard does. chromedp would type it even if the page takes the key.
func (t tab) press(keys ...string) {
	GinkgoHelper()
	for _, key := range strings.Join(keys, "") {
		if key < ' ' || key > '~' {
			t.do(chromedp.KeyEvent(string(key)))
			continue
		}
		event := input.DispatchKeyEventParams{Type: "keyDown", Key: string(key), Text: string(key)}
		Expect(chromedp.Call(t.ctx, input.DispatchKeyEvent, event)).Error().NotTo(HaveOccurred())
	}
}

// mouse sends an event whose position is given on the canvas.
func (t tab) mouse(event input.DispatchMouseEventParams) {
	GinkgoHelper()
	corner, err := chromedp.Run(t.ctx, chromedp.Evaluate[struct{ X, Y float64 }](`(({x, y}) => ({X: x, Y: y}))(plot.getBoundingClientRect())`))
	Expect(err).NotTo(HaveOccurred())
	event.X, event.Y = event.X+corner.X, event.Y+corner.Y
	Expect(chromedp.Call(t.ctx, input.DispatchMouseEvent, event)).Error().NotTo(HaveOccurred())
}

// eventually polls an expression. Its value is that of encoding/json.
func (t tab) eventually(expression string) AsyncAssertion {
	return Eventually(func() (any, error) { return chromedp.Run(t.ctx, chromedp.Evaluate[any](expression)) }).WithTimeout(patience)
}

// text polls the text of the first element that matches and can be seen.
func (t tab) text(selector string) AsyncAssertion {
	return t.eventually(fmt.Sprintf(`[...document.querySelectorAll(%q)].find((e) => e.checkVisibility())?.innerText ?? ""`, selector))
}

// painted polls the share of the canvas that has the colour of one of the style sheet's properties.
func (t tab) painted(colour string) AsyncAssertion {
	return t.eventually(fmt.Sprintf(`{
		const [probe, copy] = [new OffscreenCanvas(1, 1), new OffscreenCanvas(plot.width, plot.height)].map((c) => c.getContext("2d"));
		probe.fillStyle = getComputedStyle(plot).getPropertyValue("--%s");
		probe.fillRect(0, 0, 1, 1);
		copy.drawImage(plot, 0, 0);
		const [[wanted], pixels] = [probe, copy].map((c) => new Uint32Array(c.getImageData(0, 0, c.canvas.width, c.canvas.height).data.buffer));
		pixels.filter((pixel) => pixel === wanted).length / pixels.length;
	}`, colour))
}
