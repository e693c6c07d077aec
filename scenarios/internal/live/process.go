package live

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"github.com/towtank/towtank/engine/setup"
)

const (
	pollInterval = 50 * time.Millisecond
	probeTimeout = 5 * time.Second
)

// ErrEnded says that a process ended before it was ready.
var ErrEnded = errors.New("the process has ended")

// A Process is one start of a controller.
type Process struct {
	Log *Log

	site    *Site
	command Command
	cmd     *exec.Cmd
	ended   chan struct{}
}

// Start runs a command, and copies its output to log if that is not nil. Kill it when done.
func (s *Site) Start(c Command, settings setup.Settings, log io.Writer) (*Process, error) {
	p := &Process{Log: newLog(log), site: s, command: c, cmd: s.prepare(c, settings), ended: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = p.Log, p.Log, time.Second
	isolate(p.cmd)
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot run the controller: %w", err)
	}
	go func() {
		_ = p.cmd.Wait() // Its state says the same.
		close(p.ended)
	}()
	return p, nil
}

// AwaitReady returns once the process has connected to the API server, and answers on
// those of the health and webhook ports that its command names.
func (p *Process) AwaitReady(connected func() bool) error {
	for deadline := time.Now().Add(Patience); ; {
		err := p.probe(connected)
		if err == nil || time.Now().After(deadline) {
			return err
		}
		select {
		case <-p.ended:
			return ErrEnded
		case <-time.After(pollInterval):
		}
	}
}

func (p *Process) probe(connected func() bool) error {
	if !connected() {
		return errors.New("it has made no request to the API server; have it read $KUBECONFIG, or pass {kubeconfig}")
	}
	if p.command.names("health-port") {
		client := http.Client{Timeout: probeTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
		reply, err := client.Get("http://" + onLoopback(p.site.health) + "/readyz")
		if err != nil {
			return err
		}
		if err := reply.Body.Close(); err != nil || reply.StatusCode != http.StatusOK {
			return errors.Join(fmt.Errorf("its /readyz answers %s", reply.Status), err)
		}
	}
	if !p.command.ServesWebhooks() {
		return nil
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(p.site.certificate)
	connection, err := tls.DialWithDialer(&net.Dialer{Timeout: probeTimeout}, "tcp", onLoopback(p.site.webhook), &tls.Config{RootCAs: trusted})
	if err != nil {
		return fmt.Errorf("its webhooks do not answer with the certificate in {webhook-cert-dir}: %w", err)
	}
	return connection.Close()
}

// AwaitTrouble returns how the process has ended, or that it has logged a panic.
func (p *Process) AwaitTrouble() string {
	select {
	case <-p.ended:
		return "ended by itself (" + p.cmd.ProcessState.String() + ")"
	case <-p.Log.panicked:
		return "panicked"
	}
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// Kill ends the process and its children, and returns what the process has used.
// Only Linux tells the peak of its resident memory.
func (p *Process) Kill() (cpu time.Duration, peakBytes int64) {
	// The peak that the exit reports includes our own memory at the time of the fork.
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if found := peakMemory.FindSubmatch(status); found != nil {
		peakBytes, _ = strconv.ParseInt(string(found[1]), 10, 64)
	}
	kill(p.cmd.Process)
	<-p.ended
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime(), peakBytes << 10
}
