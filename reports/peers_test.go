//go:build peers

package reports_test

import (
	"context"
	"fmt"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/reports"
	"github.com/towtank/towtank/scenarios"
)

// story loses requests from 5:00 on, has its controller stopped from 10:00 to 11:00, and fails at 11:00.
const story = `apiVersion: towtank/v1
kind: Scenario
name: %[1]q
settings: {controllers: targetgroup}
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 30s}
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 8080}]}}
      - {apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {name: web}, spec: {targetGroupName: web, serviceRef: {name: web, port: 8080}}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: server, image: server}]}}}}
  - wait: 5m
  - mark
  - fault: {call: "elbv2:DeregisterTargets", effect: throttle, times: 1}
  - scale: {name: web, replicas: 1}
  - wait: 5m
  - controller: stop
  - wait: 1m
  - expect: {kind: Event, where: {message: %[1]q}, count: 1}
`

func playStory(name string) scenarios.Result {
	return recorded(scenarios.Parse("story.yaml", fmt.Appendf(nil, story, name)))
}

// Where rows lie on the canvas, in a run with a failure and a fault.
const controllerRow, firstLane = 114, 196

var _ = Describe("the HTML report in Chromium", Ordered, ContinueOnFailure, func() {
	var browser context.Context
	var failing, gap scenarios.Result
	BeforeAll(func() {
		browser, failing, gap = startBrowser(), playStory("story"), recorded(scenarios.Load("prestop-gap"))
	})
	open := func(runs ...scenarios.Result) tab {
		t := openTab(browser, reports.New(runs))
		t.text("#extent").Should(HavePrefix("0:00 to "))
		return t
	}

	It("opens on the busy part, with each state in its colour and in the legend", func() {
		t := open(gap)
		t.text("#extent").Should(MatchRegexp(`^0:00 to 1\d:\d\d of 5\d:\d\d · 17 of 17 lanes`))
		for _, tone := range []string{"starting", "working", "leaving", "idle", "faulty", "outage"} {
			t.painted(tone).Should(BeNumerically(">", 0), tone)
		}
		t.text("#legend").Should(And(ContainSubstring("still routed, draining"), ContainSubstring("requests fail")))
		t.click("#zoom-all")
		t.text("#extent").Should(MatchRegexp(`^0:00 to 5\d:\d\d of`))
	})

	It("zooms with the buttons and the wheel, and pans with a drag", func() {
		t := open(failing)
		t.text("#extent").Should(HavePrefix("0:00 to 11:00 of 11:00"))
		t.click("#zoom-in")
		t.text("#extent").Should(MatchRegexp(`^[12]:\d\d to [89]:\d\d`))
		t.click("#zoom-out")
		t.text("#extent").Should(HavePrefix("0:00 to 11:00"))

		t.mouse(input.DispatchMouseEventParams{Type: "mouseWheel", X: 280, Y: firstLane, DeltaX: 1, DeltaY: -600}) // A zero would not be sent.
		t.text("#extent").Should(MatchRegexp(`^0:0\d to 1:\d\d`))
		t.mouse(input.DispatchMouseEventParams{Type: "mousePressed", X: 1100, Y: firstLane, Button: "left", ClickCount: 1})
		t.mouse(input.DispatchMouseEventParams{Type: "mouseMoved", X: 300, Y: firstLane, Button: "left", Buttons: 1})
		t.mouse(input.DispatchMouseEventParams{Type: "mouseReleased", X: 300, Y: firstLane, Button: "left", ClickCount: 1})
		t.text("#extent").Should(MatchRegexp(`^1:\d\d to 2:\d\d`))
		t.click("#zoom-busy")
		t.text("#extent").Should(HavePrefix("0:00 to 11:00"))
	})

	It("says what is under the pointer, and what was clicked", func() {
		t := open(failing)
		t.mouse(input.DispatchMouseEventParams{Type: "mouseMoved", X: 1190, Y: controllerRow})
		t.text("#tooltip").Should(MatchRegexp(`Controller at 00:10:.*\s+stopped, from 00:10:00\.\d+ for 60.0 s`))
		for _, half := range []input.DispatchMouseEventType{"mousePressed", "mouseReleased"} {
			t.mouse(input.DispatchMouseEventParams{Type: half, X: 500, Y: firstLane, Button: "left", ClickCount: 1})
		}
		t.text("#cursor").Should(MatchRegexp(`pod web-\S+ \(default\) at 00:02:.*\s+ready, from .* On default-\d at 10\.`))
	})

	It("filters lanes by text and by kind, and keeps a pod with its target", func() {
		t := open(failing)
		t.text("#extent").Should(ContainSubstring("7 of 7 lanes"))
		t.click("#filter")
		t.press("Draining")
		t.text("#extent").Should(ContainSubstring("2 of 7 lanes"))
		t.text("#trace").Should(And(ContainSubstring("is draining"), Not(ContainSubstring("is healthy"))))
		t.click("[value=pod]")
		t.text("#extent").Should(ContainSubstring("1 of 7 lanes"))
		t.click("#filter")
		t.press("?")
		t.text("#extent").Should(ContainSubstring("0 of 7 lanes"))
	})

	It("goes from a failure and from an outage to its moment, in any run", func() {
		t := open(gap, failing)
		t.text("article h2").Should(ContainSubstring("story"), "the run that failed comes first")
		for range 2 {
			t.click("#run-1 .failure a")
			t.text("#cursor").Should(MatchRegexp(`Failures at 00:11:00.*\s+expected exactly 1 Event`))
			t.text("#extent").Should(HavePrefix("10:3"))
			t.text("#trace [aria-current]").Should(ContainSubstring("expect: {kind: Event"))
			t.click("#zoom-all")
			t.text("#extent").Should(HavePrefix("0:00"))
		}
		t.click("nav [href='#run-2']")
		t.text("article h2").Should(ContainSubstring("prestop-gap"))
		t.text("#extent").Should(ContainSubstring("17 lanes"))
		t.click("#run-2 .outage a")
		t.text("#cursor").Should(MatchRegexp(`Outages at 00:00:.*\s+peak 33% lost`))
		t.painted("outage").Should(BeNumerically(">", 0.003))
	})

	It("goes from a verdict to its outage, having opened on the drill", func() {
		t := openTab(browser, reports.OfRehearsal(rehearsed("shop/web", failing)))
		t.text("#extent").Should(HavePrefix("4:"))
		t.text("main > :first-child").Should(MatchRegexp(`(?s)^Deployment shop/web.*rollout\s+drops.*kind: Deployment`))
		t.click(".workload a")
		t.text("#cursor").Should(MatchRegexp(`Outages at 00:05:00.*\s+peak 50% lost`))
		t.eventually(`plot.getBoundingClientRect().bottom <= innerHeight`).Should(BeTrue())
	})

	It("can be used by keyboard alone", func() {
		t := open(failing)
		t.press(kb.Tab, kb.Tab, kb.Tab, kb.Enter) // The failure, its details, the outage.
		t.text("[role=status]").Should(HavePrefix("Outages at 00:05:00"))
		t.press(kb.ArrowRight)
		t.text("[role=status]").Should(HavePrefix("Outages at 00:05:1"))
		t.press(kb.ArrowDown, kb.ArrowLeft)
		t.text("[role=status]").Should(MatchRegexp(`^Faults.*\s+throttle on elbv2:DeregisterTargets`))
		t.press(kb.ArrowDown, kb.ArrowDown, kb.ArrowRight)
		t.text("[role=status]").Should(MatchRegexp(`(?s)^Writes.*DeregisterTargets .* -> ok`))
		t.press(kb.ArrowDown, kb.ArrowDown, kb.ArrowLeft)
		t.text("[role=status]").Should(MatchRegexp(`(?s)^Failed calls.*DeregisterTargets .*fault: throttle`))

		t.press("a")
		t.text("#extent").Should(HavePrefix("0:00 to 11:00"))
		t.press("+++-")
		t.text("#extent").Should(MatchRegexp(`^[23]:\d\d to 7:\d\d`))
		t.do(chromedp.KeyEvent(kb.ArrowRight+kb.ArrowRight, chromedp.KeyModifiers(chromedp.ModifierShift)))
		t.text("#extent").Should(HavePrefix("4:"))
		t.press("0/eni-", kb.Enter, kb.End)
		t.text("#extent").Should(HavePrefix("0:00 to 11:00 of 11:00 · 3 of 7 lanes"))
		t.text("[role=status]").Should(HavePrefix("interface eni-"))
		t.press(kb.Tab)
		t.eventually(`document.activeElement.id`).Should(Equal("trace"), "the timeline lets the focus go")
	})

	It("follows the reader into the dark", func() {
		const green = `Number(getComputedStyle(document.body).backgroundColor.match(/\d+/g)[1])`
		t := open(gap)
		t.eventually(green).Should(BeNumerically(">", 200))
		t.prefer("dark")
		t.eventually(green).Should(BeNumerically("<", 50))
		t.painted("card").Should(BeNumerically(">", 0.3))
		t.painted("working").Should(BeNumerically(">", 0.05))
	})

	It("shows hostile names as text", func() {
		t := openTab(browser, reports.OfRehearsal(rehearsed(hostile, playStory(hostile))))
		t.text(".workload h2").Should(ContainSubstring(hostileEscaped))
		t.text("article h2").Should(ContainSubstring(hostileEscaped))
		t.click(".failure a")
		t.text("#cursor").Should(HavePrefix("Failures"))
		t.press(kb.Home)
		t.text("#cursor").Should(ContainSubstring("</script><img src=x onerror=alert(1)>"))
		t.text("#trace").Should(ContainSubstring("</script><img src=x onerror=alert(1)>"))
		t.text("body").ShouldNot(MatchRegexp("[\x1b\u009b\u202e]"))
		t.eventually(`[document.images.length, document.scripts.length]`).Should(HaveExactElements(0.0, 1.0))
	})

	It("shows what there is of a run without a timeline", func() {
		t := open(failing, passed)
		t.click("nav [href='#run-2']")
		t.text("article").Should(ContainSubstring("peak 50% for "))
		t.text("#viewer").Should(BeEmpty())
	})

	It("draws only what is in view of 100,000 events and thousands of lanes", func() {
		fleet := recorded(scenarios.Load("testdata/fleet.yaml"))
		Expect(fleet.Events).To(BeNumerically(">", 100_000))
		t := open(fleet)
		t.text("#extent").Should(MatchRegexp(`2,\d\d\d of 2,\d\d\d lanes`))
		t.eventually(`document.querySelectorAll("*").length`).Should(BeNumerically("<", 500))

		t.eventually(`window.strokes = 0; {
			const context = plot.getContext("2d"), stroke = context.stroke, strokeRect = context.strokeRect;
			context.stroke = () => { strokes++; stroke.call(context); };
			context.strokeRect = (...box) => { strokes++; strokeRect.apply(context, box); };
		} true`).Should(BeTrue())
		t.click("#zoom-all")
		t.text("#extent").Should(MatchRegexp(`^0:00 to [34]\d:`))
		t.eventually(`strokes`).Should(And(BeNumerically(">", 0), BeNumerically("<", 3000)))

		t.click(".outage a")
		t.text("#cursor").Should(HavePrefix("Outages"))
		t.press(kb.End)
		t.text("#cursor").Should(HavePrefix("interface eni-"))
		t.eventually(`scroller.scrollTop`).Should(BeNumerically(">", 40_000))
		t.press("/web-77-")
		t.text("#extent").Should(MatchRegexp(`· 20 of 2,`))
	})
})
