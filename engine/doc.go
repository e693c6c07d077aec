// Package engine is the contract between a controller and whatever runs it.
//
// A controller is ordinary controller-runtime code that takes everything not
// deterministic from an [Env] and describes itself as a [Controller]. A real
// manager and the simulator both run that description, so the controller never
// learns which of them it is in.
package engine
