//go:build !unix

package live

import (
	"os"
	"os/exec"
)

func ownProcessGroup(*exec.Cmd) {}

func kill(p *os.Process) { _ = p.Kill() } // It fails only if the process has ended.
