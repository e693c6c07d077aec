package live

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/towtank/towtank/engine/setup"
)

// A Process is one start of a controller.
type Process struct {
	*program
	sandbox *Sandbox
	command Command
}

// Start runs a command, and copies its output to log if that is not nil. Kill it when done.
func (s *Sandbox) Start(c Command, settings setup.Settings, log io.Writer) (*Process, error) {
	running, err := launch(s.prepare(c, settings), log)
	if err != nil {
		return nil, fmt.Errorf("cannot run the controller: %w", err)
	}
	return &Process{program: running, sandbox: s, command: c}, nil
}

// AwaitReady returns once the process has connected to the API server, and answers on
// those of the health and webhook ports that its command names.
func (p *Process) AwaitReady(connected func() bool) error {
	return p.await(context.Background(), func() error { return p.probe(connected) })
}

func (p *Process) probe(connected func() bool) error {
	if !connected() {
		return errors.New("it has made no request to the API server; have it read $KUBECONFIG, or pass {kubeconfig}")
	}
	if p.command.uses("health-port") {
		if err := probeHealth("http://"+onLoopback(p.sandbox.health)+"/readyz", nil); err != nil {
			return err
		}
	}
	if !p.command.ServesWebhooks() {
		return nil
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(p.sandbox.certificate)
	connection, err := tls.DialWithDialer(&net.Dialer{Timeout: probeTimeout}, "tcp", onLoopback(p.sandbox.webhook), &tls.Config{RootCAs: trusted})
	if err != nil {
		return fmt.Errorf("its webhooks do not answer with the certificate in {webhook-cert-dir}: %w", err)
	}
	return connection.Close()
}

// AwaitFailure returns how the process has ended, or that it has logged a panic.
func (p *Process) AwaitFailure() string {
	select {
	case <-p.ended:
		return "ended by itself (" + p.cmd.ProcessState.String() + ")"
	case <-p.Log.panicked:
		return "panicked"
	}
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// PeakMemory returns the most bytes that a running process has had resident, which only Linux tells.
// The peak that an exit reports is no substitute: it includes the parent's at the time of the fork.
func PeakMemory(pid int) (peak int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if found := peakMemory.FindSubmatch(status); found != nil {
		peak, _ = strconv.ParseInt(string(found[1]), 10, 64)
	}
	return peak << 10
}

// Kill ends the process and its children, and returns what the process has used.
func (p *Process) Kill() (cpu time.Duration, peakBytes int64) {
	peakBytes = PeakMemory(p.cmd.Process.Pid)
	p.stop()
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime(), peakBytes
}
