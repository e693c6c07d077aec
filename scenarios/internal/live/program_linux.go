package live

import (
	"os"
	"os/exec"
	"syscall"
)

// ownProcessGroup gives a process a group of its own, which a terminal's Ctrl-C does not
// reach, and has it killed if we are.
func ownProcessGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) } // It fails only if all have ended.
