package live

import (
	"errors"
	"net"
	"os"
	"strconv"
	"sync/atomic"
)

const loopback = "127.0.0.1"

func onLoopback(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// The programs' ports lie below the range from which the operating system serves port 0 and
// outgoing connections, so that none is taken while its program is down.
const lowestPort, portRange = 10000, 20000

var portsTried atomic.Int64

// portReservations keeps TCP ports from other towtank runs while nothing listens on them. Each run
// holds the UDP ports of the same numbers, which the operating system frees however the run ends.
type portReservations []net.PacketConn

// choose reserves a free port for each of its arguments.
func (c *portReservations) choose(ports ...*int) (err error) {
	for _, port := range ports {
		for range portRange {
			// This starts where another process is unlikely to be.
			*port = lowestPort + (os.Getpid()*997+int(portsTried.Add(1)))%portRange
			err = c.reserve(*port)
			if err == nil {
				break
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *portReservations) reserve(port int) error {
	token, err := net.ListenPacket("udp", onLoopback(port))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", onLoopback(port))
	if err != nil {
		return errors.Join(err, token.Close())
	}
	*c = append(*c, token)
	return listener.Close()
}

func (c *portReservations) release() {
	for _, token := range *c {
		_ = token.Close() // Nothing was sent that could be lost.
	}
	*c = nil
}
