package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"runtime"
	"time"
)

const (
	// StartTimeout is how long a program may take to start.
	StartTimeout = 2 * time.Minute
	pollInterval = 50 * time.Millisecond
	probeTimeout = 5 * time.Second
)

// ErrEnded says that a process ended before it was ready.
var ErrEnded = errors.New("the process has ended")

// A program is a running child process.
type program struct {
	Log *Log

	cmd   *exec.Cmd
	ended chan struct{}
}

// launch copies the program's output to log if that is not nil.
func launch(cmd *exec.Cmd, log io.Writer) (*program, error) {
	p := &program{Log: newLog(log), cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout = p.Log
	cmd.Stderr = p.Log
	cmd.WaitDelay = time.Second
	ownProcessGroup(cmd)
	started := make(chan error)
	go func() {
		defer close(p.ended)
		// On Linux the child dies with the thread that started it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // cmd.ProcessState holds the same result.
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// await returns once a probe passes, or with the reason why none will.
func (p *program) await(ctx context.Context, probe func() error) error {
	for deadline := time.Now().Add(StartTimeout); ; {
		err := probe()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		select {
		case <-p.ended:
			return ErrEnded
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// stop ends the program and its children.
func (p *program) stop() {
	kill(p.cmd.Process)
	<-p.ended
}

// probeHealth is a probe of a health endpoint. A nil transport is for plain HTTP.
func probeHealth(url string, transport http.RoundTripper) error {
	client := http.Client{Timeout: probeTimeout, Transport: cmp.Or[http.RoundTripper](transport, &http.Transport{DisableKeepAlives: true})}
	reply, err := client.Get(url)
	if err != nil {
		return err
	}
	if err := reply.Body.Close(); err != nil || reply.StatusCode != http.StatusOK {
		return errors.Join(fmt.Errorf("its %s answers %s", reply.Request.URL.Path, reply.Status), err)
	}
	return nil
}
