package live

import (
	"net"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestLive(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "live")
}

var _ = Describe("a claimed port", func() {
	var ours, theirs portReservations
	var port int
	BeforeEach(func() {
		DeferCleanup(ours.release)
		DeferCleanup(theirs.release)
		Expect(ours.choose(&port)).To(Succeed())
	})

	It("is free for its program", func() {
		listener, err := net.Listen("tcp", onLoopback(port))
		Expect(err).NotTo(HaveOccurred())
		Expect(listener.Close()).To(Succeed())
	})

	It("goes to no other run until it is released, though nothing listens on it", func() {
		Expect(theirs.reserve(port)).NotTo(Succeed())
		ours.release()
		Expect(theirs.reserve(port)).To(Succeed())
	})
})
