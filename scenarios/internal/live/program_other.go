//go:build !unix

package live

import (
	"os"
	"os/exec"
)

func isolate(*exec.Cmd) {}

func kill(p *os.Process) { _ = p.Kill() } // It fails only if the process has ended.
