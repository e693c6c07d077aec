package kube

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A look is one read of a 15 s lease: when it was made, when the lease says it
// was renewed, both in seconds, and whether it must count as held.
type look struct {
	at, renewed int64
	held        bool
}

var _ = DescribeTable("upstream's lease",
	func(holder string, looks ...look) {
		u := &upstreamWatcher{}
		for _, l := range looks {
			lease := coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
				HolderIdentity: &holder, LeaseDurationSeconds: new(int32(15)), RenewTime: &metav1.MicroTime{Time: time.Unix(l.renewed, 0)},
			}}
			held := u.obstacleIn([]coordinationv1.Lease{lease}, time.Unix(l.at, 0)) != ""
			Expect(held).To(Equal(l.held), "at %d", l.at)
		}
	},
	Entry("is held until its duration and the time for a takeover have passed", "upstream", look{100, 99, true}, look{118, 99, true}, look{119, 99, false}),
	Entry("is free at once if it expired long ago", "upstream", look{100, 1, false}),
	Entry("is free once given up", "", look{100, 100, false}),
	Entry("is no obstacle while a replica of ours holds it", holderPrefix+"a", look{100, 100, false}),
	Entry("is held while a holder whose clock is behind renews it", "upstream", look{100, 1, false}, look{102, 3, true}, look{121, 3, true}, look{122, 3, false}),
	Entry("expires although its holder's clock was ahead", "upstream", look{100, 900, true}, look{119, 900, true}, look{120, 900, false}),
)
