// Package sim is the core of the simulator. Its [Kernel] has a virtual clock, a seeded
// scheduler, faults, and a trace.
//
// Nothing happens until [Kernel.Step] is called. Each step jumps to the next
// timer and runs it, so idle time is free. Code that waits runs as a task (a simulated goroutine) of a
// [Process]. Tasks are coroutines: exactly one runs at a time, until it sleeps
// or makes a [Call]. Equal seeds and equal inputs therefore give equal traces.
//
// A kernel and everything built on it belong to one goroutine. Separate kernels
// share nothing and may run in parallel. A [Wall] lets other goroutines in, and
// makes the clock follow real time.
package sim
