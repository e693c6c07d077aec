package scenarios

import (
	"encoding/json"

	"github.com/towtank/towtank/scenarios/internal/timeline"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A Timeline is what the HTML report draws of a run: the states of its pods,
// targets and interfaces over time, and its trace.
type Timeline struct{ recorded timeline.Timeline }

// MarshalJSON encodes it for the report's script. That form may change in any release.
func (t *Timeline) MarshalJSON() ([]byte, error) { return json.Marshal(t.recorded) }

// newWorld returns a simulated cluster and cloud, and also a recorder if a timeline is wanted.
func newWorld(options world.Options, recorded bool) (*world.World, *timeline.Recorder) {
	if recorded {
		return timeline.Record(options)
	}
	return world.New(options), nil
}

func (r *run) timeline() *Timeline {
	if r.recorder == nil {
		return nil
	}
	return &Timeline{r.recorder.Finish()}
}
