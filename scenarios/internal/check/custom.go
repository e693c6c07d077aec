package check

import (
	"fmt"
	"runtime/debug"

	"github.com/towtank/towtank/fakes/sim"
)

// A Custom invariant comes from a user's harness. Its functions run between simulated events, where their reads take no time.
// Always is checked after each write, and AtRest whenever the controllers may have converged. Either may be nil.
type Custom struct {
	Name           Name
	Always, AtRest func() error
}

// Add checks a custom invariant from now on.
func (c *Checker) Add(custom Custom) { c.custom = append(c.custom, custom) }

func (c *Checker) checkCustom(part func(Custom) func() error) *Violation {
	for _, custom := range c.custom {
		if check := part(custom); check != nil {
			if err := c.recovering(custom.Name, check); err != nil {
				return &Violation{Invariant: custom.Name, Message: err.Error()}
			}
		}
	}
	return nil
}

func (c *Checker) recovering(name Name, check func() error) error {
	defer func() {
		if v := recover(); v != nil {
			c.Kernel.Abort(&sim.PanicError{Process: &sim.Process{Name: "the invariant " + string(name)}, Value: fmt.Sprint(v), Stack: string(debug.Stack())})
		}
	}()
	return check()
}
