package live

import (
	"net"
	"os"
	"strconv"
	"sync/atomic"
)

const loopback = "127.0.0.1"

func onLoopback(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// The programs' ports lie below the range from which the kernel serves port 0 and
// outgoing connections, so that none is taken while its program is down.
const lowestPort, portRange = 10000, 20000

var portsTried atomic.Int64

// freePort starts where another process is unlikely to be.
func freePort() (port int, err error) {
	for range portRange {
		port = lowestPort + (os.Getpid()*997+int(portsTried.Add(1)))%portRange
		var listener net.Listener
		if listener, err = net.Listen("tcp", onLoopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

func choosePorts(ports ...*int) (err error) {
	for _, port := range ports {
		if *port, err = freePort(); err != nil {
			return err
		}
	}
	return nil
}
