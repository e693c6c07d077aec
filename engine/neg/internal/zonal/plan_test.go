package zonal

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

func TestZonal(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "engine/neg/internal/zonal")
}

var (
	epoch  = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	config = &model.Config{ClusterID: "1a2b3c4d", Zones: []string{"zone-a", "zone-b"}}

	blue  = types.NamespacedName{Namespace: "shop", Name: "blue"}
	green = types.NamespacedName{Namespace: "shop", Name: "green"}
	other = types.NamespacedName{Namespace: "blog", Name: "green"}

	web     = model.Key{Zone: "zone-a", Name: "web"}
	webInB  = model.Key{Zone: "zone-b", Name: "web"}
	dropped = model.Key{Zone: "zone-c", Name: "web"}

	absent    = model.NEG{Phase: model.Absent}
	bluesNEG  = model.NEG{Phase: model.Present, Owner: blue, Metadata: config.NewMetadata(blue, 80)}
	upstreams = model.NEG{Phase: model.Present, Metadata: model.Metadata{
		EndpointType: hybridneg.EndpointType, Description: hybridneg.UpstreamDescription, Creator: hybridneg.Creator, Service: blue.String(),
	}}
	foreign = model.NEG{Phase: model.Present, Metadata: model.Metadata{EndpointType: hybridneg.EndpointType, Description: "made by hand"}}
)

// asking returns a Service with the finalizer, whose port 80 asks for NEGs of a name.
func asking(name types.NamespacedName, neg string, edits ...func(*corev1.Service)) model.Service {
	object := &corev1.Service{ObjectMeta: metav1.ObjectMeta{
		Namespace: name.Namespace, Name: name.Name, Finalizers: []string{hybridneg.Finalizer},
		Annotations: map[string]string{hybridneg.ConfigAnnotation: `{"exposed_ports":{"80":{"name":"` + neg + `"}}}`},
	}}
	for _, edit := range edits {
		edit(object)
	}
	return config.Parse(object)
}

func beingDeleted(s *corev1.Service)     { s.DeletionTimestamp = &metav1.Time{Time: epoch} }
func withoutFinalizer(s *corev1.Service) { s.Finalizers = nil }
func unreadableConfig(s *corev1.Service) { s.Annotations[hybridneg.ConfigAnnotation] = "{" }

func listingWeb(s *corev1.Service) {
	s.Annotations[hybridneg.StatusAnnotation] = `{"network_endpoint_groups":{"80":"web"},"zones":["zone-a"]}`
}

func services(all ...model.Service) []model.Service { return all }

// at fills in what most snapshots have in common.
func at(key model.Key, s snapshot) snapshot {
	s.now = epoch
	s.config = config
	s.key = key
	s.upToDate = true
	return s
}

func afterFailure(s snapshot) snapshot {
	s.backoff.Next(epoch, 8*time.Second, time.Minute)
	return s
}

func afterLostReply(ago time.Duration, s snapshot) snapshot {
	s.lateCreate.Add(epoch.Add(-ago))
	return s
}

func inDryRun(s snapshot) snapshot {
	s.config = new(*config)
	s.config.DryRun = true
	return s
}

func does(kind actionKind, service model.Service) action { return action{kind: kind, service: service} }

var _ = Describe("the plan for a zonal NEG", func() {
	planned := func(s snapshot, want action) { Expect(plan(s)).To(Equal(want)) }
	blueWeb := asking(blue, "web")
	greenWeb := asking(green, "web")
	blueRenamed := asking(blue, "new")
	blueDeleted := asking(blue, "web", beingDeleted)
	blueUnprotected := asking(blue, "web", withoutFinalizer)
	creating := model.NEG{Phase: model.Creating, Owner: blue}

	DescribeTable("that does not exist", planned,
		Entry("creates it for the Service that wants it", at(web, snapshot{neg: absent, services: services(blueWeb)}), does(createNEG, blueWeb)),
		Entry("waits for the finalizer", at(web, snapshot{neg: absent, services: services(blueUnprotected)}), waitFor(shared.BlockedPoll)),
		Entry("needs no finalizer in a dry run", inDryRun(at(web, snapshot{neg: absent, services: services(blueUnprotected)})), does(createNEG, blueUnprotected)),
		Entry("waits out the backoff", afterFailure(at(web, snapshot{neg: absent, services: services(blueWeb)})), waitFor(8*time.Second)),
		Entry("polls while a lost request may take effect", afterLostReply(0, at(web, snapshot{neg: creating, services: services(blueWeb)})), waitFor(lateCreatePoll)),
		Entry("reads as soon as it no longer can", afterLostReply(consistency.RequestLanding-time.Second, at(web, snapshot{neg: creating})), waitFor(time.Second)),
		Entry("does nothing for a Service that is being deleted", at(web, snapshot{neg: absent, services: services(blueDeleted)}), action{kind: idle}),
		Entry("does nothing in a dropped zone", at(dropped, snapshot{neg: absent, services: services(blueWeb)}), action{kind: idle}),
		Entry("forgets it once no Service mentions it", at(web, snapshot{neg: absent}), action{kind: forget}),
	)

	greenListing := asking(green, "web", listingWeb)
	DescribeTable("that several Services want gives it to", planned,
		Entry("the oldest", at(web, snapshot{neg: absent, services: services(blueWeb, greenWeb)}), does(createNEG, blueWeb)),
		Entry("the one whose status has the name", at(web, snapshot{neg: absent, services: services(blueWeb, greenListing)}), does(createNEG, greenListing)),
		Entry("above all, the one that has it in another zone",
			at(web, snapshot{neg: absent, services: services(greenListing, blueWeb), others: model.NEGs{webInB: bluesNEG}}), does(createNEG, blueWeb)),
	)

	DescribeTable("that exists", planned,
		Entry("syncs it while its owner wants it", at(web, snapshot{neg: bluesNEG, owner: blueWeb, services: services(blueWeb, greenWeb)}), does(syncEndpoints, blueWeb)),
		Entry("leaves someone else's alone", at(web, snapshot{neg: foreign, services: services(blueWeb)}), action{kind: idle}),
		Entry("keeps it while its owner's config cannot be read",
			at(web, snapshot{neg: bluesNEG, owner: asking(blue, "web", unreadableConfig), services: services(greenWeb)}), action{kind: idle}),
		Entry("lets another Service take it from a deleted one",
			at(web, snapshot{neg: bluesNEG, owner: blueDeleted, services: services(blueDeleted, greenWeb)}), does(takeOver, greenWeb)),
		Entry("does so in a dropped zone too", at(dropped, snapshot{neg: bluesNEG, services: services(greenWeb)}), does(takeOver, greenWeb)),
		Entry("never gives it to another namespace", at(web, snapshot{neg: bluesNEG, services: services(asking(other, "web"))}), action{kind: emptyNEG}),
		Entry("hands over from a dropped zone", at(dropped, snapshot{neg: bluesNEG, owner: blueWeb, services: services(blueWeb, greenWeb)}), does(handOver, blueWeb)),
		Entry("does not hand over again once it is being emptied",
			at(dropped, snapshot{neg: bluesNEG, owner: blueWeb, emptying: true, others: model.NEGs{web: bluesNEG, webInB: bluesNEG}}), does(emptyNEG, blueWeb)),
	)

	failing := model.NEG{Phase: model.Absent, Failure: model.Warning{Reason: model.ReasonSyncFailed}}
	DescribeTable("that nobody wants", planned,
		Entry("empties it if its owner is gone", at(web, snapshot{neg: bluesNEG}), action{kind: emptyNEG}),
		Entry("waits for the owner's new NEGs", at(web, snapshot{neg: bluesNEG, owner: blueRenamed}), waitFor(newNEGPoll)),
		Entry("does not wait for those that fail", at(web, snapshot{neg: bluesNEG, owner: blueRenamed, others: model.NEGs{
			{Zone: "zone-a", Name: "new"}: bluesNEG, {Zone: "zone-b", Name: "new"}: failing,
		}}), does(emptyNEG, blueRenamed)),
		Entry("does not wait for them in a dry run", inDryRun(at(dropped, snapshot{neg: bluesNEG, owner: blueWeb})), does(emptyNEG, blueWeb)),
		Entry("begins to empty it despite an earlier failure", afterFailure(at(web, snapshot{neg: bluesNEG})), action{kind: emptyNEG}),
		Entry("waits out the backoff of a failed deletion", afterFailure(at(web, snapshot{neg: bluesNEG, emptying: true})), waitFor(8*time.Second)),
		Entry("polls its detaches meanwhile", afterFailure(at(web, snapshot{neg: bluesNEG, emptying: true, busy: true})), action{kind: emptyNEG}),
	)

	refused := func(err error) membership.Outcome {
		return membership.Outcome{Refused: []membership.Refusal{{Removal: true, Err: err}}, Recheck: time.Minute}
	}
	DescribeTable("that has been emptied",
		func(s snapshot, emptied membership.Outcome, want action) {
			Expect(planDeletion(s, emptied)).To(Equal(want))
		},
		Entry("deletes it", at(web, snapshot{}), membership.Outcome{}, action{kind: deleteNEG}),
		Entry("waits while endpoints drain", at(web, snapshot{busy: true}), membership.Outcome{Recheck: time.Second}, waitFor(time.Second)),
		Entry("plans again once they have", at(web, snapshot{}), membership.Outcome{Removed: []membership.Member{{ID: "10.0.0.1"}}}, waitFor(immediately)),
		Entry("reads it first if it may have been replaced", snapshot{config: config}, membership.Outcome{}, waitFor(immediately)),
		Entry("retries a detach that failed", at(web, snapshot{}), refused(errors.New("internal error")), waitFor(time.Minute)),
		Entry("deletes it with endpoints that can never be detached", at(web, snapshot{}), refused(membership.ErrBadMember), action{kind: deleteNEG}),
	)
})

var _ = Describe("the owner of a zonal NEG", func() {
	none := model.Adoption{}
	takeover := model.Adoption{Owner: green, MadeFor: blue.Name}
	asks := services(asking(blue, "web"))
	lists := services(asking(blue, "web", listingWeb))

	DescribeTable("is",
		func(neg model.NEG, mentioning []model.Service, record model.Adoption, want ownership) {
			Expect(planOwnership(config, web, neg, mentioning, record)).To(Equal(want))
		},
		Entry("the one that its metadata proves", bluesNEG, asks, none, ownership{owner: blue}),
		Entry("the Service that upstream made it for, if its status lists it", upstreams, lists, none, ownership{owner: blue, adopted: true}),
		Entry("nobody without that, as it may be another cluster's", upstreams, asks, none, ownership{}),
		Entry("nobody if another Service's status lists it", upstreams, services(asking(green, "web", listingWeb)), none, ownership{}),
		Entry("the recorded one, once no status lists it", upstreams, nil, model.Adoption{Owner: blue}, ownership{owner: blue, adopted: true}),
		Entry("the one that took it over, whatever its metadata says", bluesNEG, asks, takeover, ownership{owner: green, adopted: true}),
		Entry("the one that took it over, whatever a status says", upstreams, lists, takeover, ownership{owner: green, adopted: true}),
		Entry("nobody if it has been replaced since a takeover", foreign, asks, takeover, ownership{removeRecord: true}),
		Entry("nobody once it is gone", absent, nil, model.Adoption{Owner: blue}, ownership{removeRecord: true}),
	)

	DescribeTable("depends on the ConfigMap",
		func(neg model.NEG, mentioning []model.Service, want bool) {
			Expect(needsAdoptions(config, web, neg, mentioning)).To(Equal(want))
		},
		Entry("not if only its owner asks for it", bluesNEG, asks, false),
		Entry("not if a status adopts it", upstreams, lists, false),
		Entry("not if it cannot be adopted", foreign, asks, false),
		Entry("if it is upstream's, and no status lists it", upstreams, asks, true),
		Entry("if nobody asks for it", bluesNEG, nil, true),
		Entry("if another Service asks for it", bluesNEG, services(asking(green, "web")), true),
		Entry("if several do", bluesNEG, services(asking(blue, "web"), asking(green, "web")), true),
	)
})
