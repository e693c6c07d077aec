package timeline

import (
	"io"
	"strings"

	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// maxLines keeps a timeline within what a browser opens in a moment.
const maxLines = 250_000

// A Recorder makes the timeline of one run in a world: a simulated cluster and cloud.
type Recorder struct {
	world      *world.World // Nil while it is being built.
	lines      []Line
	faults     []Span
	controller Lane

	lanes      []*Lane
	pods       map[string]*pod // By NAMESPACE/NAME.
	targets    map[targetKey]*Lane
	interfaces map[string]*Lane
}

// Record builds a world, and records all that happens in it.
func Record(opts world.Options) (*world.World, *Recorder) {
	r := &Recorder{faults: []Span{}, pods: map[string]*pod{}, targets: map[targetKey]*Lane{}, interfaces: map[string]*Lane{}}
	if opts.Trace == nil {
		opts.Trace = io.Discard
	}
	opts.Trace = io.MultiWriter(lineWriter(r.read), opts.Trace)
	w := world.New(opts)
	w.Kernel.ObserveCalls(r.call)
	w.Kernel.ObserveFaults(r.fault)
	w.Server.Observe(r.objectChanged)
	w.EC2.ObserveInterfaces(r.interfaceChanged)
	r.world = w
	return w, r
}

// Finish returns the timeline, once the run has ended.
func (r *Recorder) Finish() Timeline {
	t := Timeline{End: r.now(), Lanes: arranged(r.lanes), Faults: r.faults, Lines: abridged(r.lines, maxLines)}
	for _, l := range append(r.lanes, &r.controller) {
		l.leave(t.End)
	}
	for i := range t.Faults {
		if t.Faults[i].To == open {
			t.Faults[i].To = t.End
		}
	}
	t.Controller = r.controller.Spans
	t.LeftOut = len(r.lines) - len(t.Lines)
	return t
}

func (r *Recorder) now() Millis {
	if r.world == nil {
		return 0
	}
	return millis(r.world.Kernel.Elapsed())
}

func (r *Recorder) newLane(kind Kind, within, name string) *Lane {
	l := &Lane{Kind: kind, Within: within, Name: name}
	r.lanes = append(r.lanes, l)
	return l
}

// A lineWriter takes the trace, which the simulator writes a line at a time.
type lineWriter func(actor, text string)

func (w lineWriter) Write(line []byte) (int, error) {
	_, rest, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), "  ")
	actor, text, _ := strings.Cut(rest, " ")
	w(actor, strings.TrimLeft(text, " "))
	return len(line), nil
}

// read keeps a line, and takes from it the changes that no observer reports.
func (r *Recorder) read(actor, text string) {
	line := Line{At: r.now(), Actor: actor, Text: text}
	switch actor {
	case "step":
		line.Role = Step
	case "controller":
		r.readController(text)
	case "kubelet":
		r.readKubelet(text)
	case "elbv2", "lattice", "compute":
		r.readBalancer(actor, text)
	}
	r.lines = append(r.lines, line)
}

func (r *Recorder) readController(text string) {
	switch text {
	case "starts":
		r.controller.enter(r.now(), "running", Working, "")
	case "stops":
		r.controller.enter(r.now(), "stopped", Broken, "")
	case "crashes":
		r.controller.enter(r.now(), "crashed", Broken, "")
	}
}

// call marks the line that the simulator has just written for a call.
func (r *Recorder) call(c sim.CallRecord) {
	line := &r.lines[len(r.lines)-1]
	switch {
	case c.Result != sim.ResultOK || c.Fault == sim.LostReply:
		line.Role = Error
	case c.Write:
		line.Role = Write
	default:
		line.Role = Read
	}
}

func (r *Recorder) fault(in *sim.Injection) {
	i := len(r.faults)
	r.faults = append(r.faults, Span{From: r.now(), To: open, State: in.String(), Category: Faulty})
	in.OnEnd(func() { r.faults[i].To = r.now() })
}
