package rehearsal

import "github.com/towtank/towtank/scenarios"

// A Verdict says whether a [Drill], such as a simulated rolling update, loses requests.
type Verdict string

// The verdicts.
const (
	// Safe loses no request, whatever the unknown facts and timings are.
	Safe Verdict = "safe"
	// Marginal loses requests in some cases.
	Marginal Verdict = "marginal"
	// Drops loses requests in every case.
	Drops Verdict = "drops"
	// Unknown depends on something that the input shows but does not settle, such as a preStop hook whose length cannot be read.
	Unknown Verdict = "unknown"
	// NotRehearsed is for what is not modelled, and for a drill that could not be completed.
	NotRehearsed Verdict = "not-rehearsed"
)

// Verdicts lists the verdicts.
func Verdicts() []Verdict { return []Verdict{Safe, Marginal, Drops, Unknown, NotRehearsed} }

// A Drill is an operation that is simulated on a workload to see whether it loses requests, such as a rolling update.
// The report uses the same word.
type Drill string

// The drills that get a verdict.
const (
	Rollout Drill = "rollout"
	ScaleIn Drill = "scale-in"
	Drain   Drill = "drain"
)

// The drills that are only measured.
const (
	LostNode         Drill = "lost-node"
	ControllerOutage Drill = "controller-outage"
)

// An Outcome is all that a rehearsal found. Its JSON form is part of the JSON report.
type Outcome struct {
	// Verdicts has each workload's drills together, in the order of the input.
	Verdicts []Finding `json:"verdicts,omitempty"`
	Mishaps  []Mishap  `json:"mishaps,omitempty"`
	// Notes says what was skipped, and NotModelled what no verdict takes into account.
	Notes       []string `json:"notes,omitempty"`
	NotModelled []string `json:"notModelled,omitempty"`
	// Runs holds the worst run of each drill.
	Runs []scenarios.Result `json:"-"`
	// Scenarios holds those runs as files, and also a safe run of each drill that can go either way.
	Scenarios []File `json:"-"`
}

// A File is a scenario that `towtank run` runs just as the rehearsal did.
type File struct{ Name, Text string }

// A Subject is a workload, or something else that may get requests.
type Subject struct {
	// Workload is NAMESPACE/NAME.
	Workload string `json:"workload"`
	Kind     string `json:"kind"`
	Place
}

// A Place is a line of the input.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// A Finding is the verdict on one drill of one workload.
type Finding struct {
	Subject
	Drill   Drill   `json:"drill"`
	Verdict Verdict `json:"verdict"`
	// Passed says that the verdict is safe, or allowed.
	Passed bool `json:"passed"`
	// Summary is one line for people. For a marginal verdict it ends with BreakEven, the condition under which the drill
	// is safe.
	Summary   string `json:"summary"`
	BreakEven string `json:"breakEven,omitempty"`
	// Loss is that of the worst run.
	Loss
	Causes      []Cause      `json:"causes,omitempty"`
	Assumptions []Assumption `json:"assumptions,omitempty"`
	// Patch is YAML of strategic merge patches and new objects, with which the drill was run
	// again and found safe. It is the same for all of a workload's findings that have one.
	Patch string `json:"patch,omitempty"`
	// PatchAssumes completes a sentence that begins with "if", where the patch was found safe only on a condition.
	PatchAssumes string `json:"patchAssumes,omitempty"`
	// Run is the name of the worst run, among [Outcome.Runs].
	Run string `json:"run,omitempty"`
}

// A Loss is how much a run lost.
type Loss struct {
	// LostSeconds is the time in which some requests failed, and Share the part of them at the peak.
	LostSeconds float64 `json:"lostSeconds"`
	Share       float64 `json:"share"`
	// PeakSeconds is how long that peak lasted, and TotalSeconds the whole loss, as seconds' worth of all traffic. Both are for the
	// target group that fared worst.
	PeakSeconds  float64 `json:"peakSeconds"`
	TotalSeconds float64 `json:"totalSeconds"`
}

// A Cause is something in the manifests that leads to a loss.
type Cause struct {
	Place
	Message string `json:"message"`
}

// An Assumption is something that the manifests do not say.
type Assumption struct {
	Text string `json:"text"`
	// Flag is the command-line flag that overrides it, if there is one.
	Flag string `json:"flag,omitempty"`
}

// A Mishap is how a workload fares in a failure that no manifest can make safe: [LostNode] or [ControllerOutage].
type Mishap struct {
	Subject
	Drill   Drill  `json:"drill"`
	Summary string `json:"summary"`
	Loss
	// ToleratedSeconds is how long a controller outage lasted before any request was lost.
	ToleratedSeconds *float64 `json:"toleratedSeconds,omitempty"`
	Run              string   `json:"run,omitempty"`
}
