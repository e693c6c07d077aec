package service

import (
	"errors"
	"maps"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/neg/internal/model"
)

func TestService(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "engine/neg/internal/service")
}

var (
	epoch  = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	config = &model.Config{ClusterID: "1a2b3c4d", Zones: []string{"a", "b"}}
	name   = types.NamespacedName{Namespace: "shop", Name: "web"}

	webA = model.Key{Zone: "a", Name: "web"}
	webB = model.Key{Zone: "b", Name: "web"}

	failure    = model.Warning{Reason: model.ReasonSyncFailed, Message: "the zone is down"}
	unread     = model.NEG{}
	unreadable = model.NEG{Failure: failure}
	absent     = model.NEG{Phase: model.Absent}
	notCreated = model.NEG{Phase: model.Absent, Failure: failure}
	serving    = holding(membership.Occupancy{Known: true, Used: true})
	emptied    = holding(membership.Occupancy{Known: true, Used: true, Empty: true})
	neverUsed  = holding(membership.Occupancy{Known: true, Empty: true})
	adopted    = model.NEG{Phase: model.Present, Owner: name, Adopted: true}
	inUse      = model.NEG{Phase: model.Present, Owner: name, InUse: true, Failure: failure}
	anothers   = model.NEG{Phase: model.Present, Owner: types.NamespacedName{Namespace: "shop", Name: "old"}}
	upstreams  = model.NEG{Phase: model.Present, Metadata: model.Metadata{
		EndpointType: hybridneg.EndpointType, Description: hybridneg.UpstreamDescription, Creator: hybridneg.Creator, Service: name.String(),
	}}
)

func holding(occupancy membership.Occupancy) model.NEG {
	return model.NEG{Phase: model.Present, Owner: name, Occupancy: occupancy}
}

type option func(*corev1.Service, *snapshot)

// given returns the snapshot of a Service with the finalizer, whose port 80 asks for the NEGs "web" in zones a and b.
func given(inA, inB model.NEG, options ...option) snapshot {
	object := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: name.Namespace, Name: name.Name, Finalizers: []string{hybridneg.Finalizer},
			Annotations: map[string]string{hybridneg.ConfigAnnotation: `{"exposed_ports":{"80":{"name":"web"}}}`},
		},
		Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}, {Port: 443}}},
	}
	s := snapshot{now: epoch, config: config, deletionLimit: 30 * time.Second, negs: model.NEGs{webA: inA, webB: inB}}
	for _, apply := range options {
		apply(object, &s)
	}
	s.service = config.Parse(object)
	return s
}

func webIn(zones ...string) *model.Status {
	return &model.Status{Names: map[string]string{"80": "web"}, Zones: zones}
}

func annotated(annotation, value string) option {
	return func(o *corev1.Service, _ *snapshot) { o.Annotations[annotation] = value }
}

func exposing(ports string) option {
	return annotated(hybridneg.ConfigAnnotation, `{"exposed_ports":{`+ports+`}}`)
}

func withTLS(inA, inB model.NEG) option {
	return func(o *corev1.Service, s *snapshot) {
		exposing(`"80":{"name":"web"},"443":{"name":"tls"}`)(o, s)
		s.negs[model.Key{Zone: "a", Name: "tls"}] = inA
		s.negs[model.Key{Zone: "b", Name: "tls"}] = inB
	}
}

func deleted(ago time.Duration) option {
	return func(o *corev1.Service, _ *snapshot) { o.DeletionTimestamp = &metav1.Time{Time: epoch.Add(-ago)} }
}

var (
	listed  = annotated(hybridneg.StatusAnnotation, webIn("a", "b").String())
	noPorts = exposing("")
)

func noFinalizer(o *corev1.Service, _ *snapshot) { o.Finalizers = nil }
func noLimit(_ *corev1.Service, s *snapshot)     { s.deletionLimit = 0 }
func notResynced(_ *corev1.Service, s *snapshot) { s.awaitingResync = true }
func released(_ *corev1.Service, s *snapshot)    { s.released = sets.New(webA, webB) }
func writeFailed(_ *corev1.Service, s *snapshot) { s.writeErr = errors.New("forbidden") }

func reportedEmpty(o *corev1.Service, _ *snapshot) {
	o.Status.Conditions = []metav1.Condition{{Type: hybridneg.ConditionHealthyTargets, Reason: membership.ReasonNoTargets, Message: "NEG web had endpoints"}}
}

var _ = Describe("the plan for a Service", func() {
	DescribeTable("has the finalizer",
		func(s snapshot, want bool) { Expect(plan(s).finalizer).To(Equal(want)) },
		Entry("before any NEG is created", given(unread, unread, noFinalizer), true),
		Entry("while an unwanted NEG is left", given(absent, inUse, noPorts), true),
		Entry("while a zone cannot be read", given(absent, unreadable, noPorts), true),
		Entry("until the project has been listed", given(absent, absent, noPorts, notResynced), true),
		Entry("not once all NEGs are gone", given(absent, absent, noPorts), false),
		Entry("not for another Service's NEGs", given(anothers, anothers, deleted(0)), false),
		Entry("until the limit of a deletion", given(inUse, inUse, deleted(29*time.Second)), true),
		Entry("not after it", given(inUse, inUse, deleted(30*time.Second)), false),
		Entry("for ever if there is no limit", given(inUse, inUse, deleted(time.Hour), noLimit), true),
	)

	var unchanged *model.Status
	removed := &model.Status{Names: map[string]string{}}
	DescribeTable("has a status that",
		func(s snapshot, want *model.Status) { Expect(plan(s).status).To(Equal(want)) },
		Entry("lists what exists", given(serving, serving), webIn("a", "b")),
		Entry("is not written again", given(serving, serving, listed), unchanged),
		Entry("waits for the first attempt in each zone", given(serving, absent), unchanged),
		Entry("leaves out a zone that fails from the start", given(serving, notCreated), webIn("a")),
		Entry("keeps a zone that cannot be read", given(serving, unreadable, listed), unchanged),
		Entry("leaves out a new port rather than a listed zone", given(serving, serving, listed, withTLS(serving, notCreated)), unchanged),
		Entry("keeps an unwanted port while its NEGs exist", given(inUse, inUse, listed, noPorts), unchanged),
		Entry("is removed when they are gone", given(absent, absent, listed, noPorts), removed),
		Entry("is removed if it is unreadable and there is no NEG", given(absent, absent, annotated(hybridneg.StatusAnnotation, "{"), noPorts), removed),
		Entry("moves a name to its new port", given(serving, serving, listed, exposing(`"443":{"name":"web"}`)),
			&model.Status{Names: map[string]string{"443": "web"}, Zones: []string{"a", "b"}}),
		Entry("waits for a takeover in all zones", given(serving, anothers, released), unchanged),
		Entry("keeps upstream's NEGs until they are adopted", given(upstreams, upstreams, listed), unchanged),
	)

	DescribeTable("warns",
		func(s snapshot, reasons ...string) {
			var got []string
			for _, w := range plan(s).warnings {
				got = append(got, w.Reason)
			}
			Expect(got).To(ConsistOf(reasons))
		},
		Entry("of nothing while all is well", given(serving, serving)),
		Entry("of a bad annotation", given(absent, absent, exposing(`"80":{"name":"Bad_Name"}`)), model.ReasonConfigError),
		Entry("not once the Service is being deleted", given(absent, absent, exposing(`"80":{"name":"Bad_Name"}`), deleted(0))),
		Entry("of a NEG that fails", given(serving, notCreated), model.ReasonSyncFailed),
		Entry("of a name that is taken", given(serving, anothers), model.ReasonSyncFailed),
		Entry("not if the NEG is about to be taken over", given(anothers, anothers, released)),
		Entry("of an unwanted NEG that is in use", given(absent, inUse, noPorts), model.ReasonSyncFailed),
		Entry("not if it is wanted again", given(serving, inUse)),
		Entry("of its own failed update", given(serving, serving, writeFailed), model.ReasonSyncFailed),
		Entry("of NEGs that have been emptied", given(emptied, emptied), membership.ReasonNoTargets),
	)

	DescribeTable("has a HealthyTargets condition that is",
		func(s snapshot, set bool, reason string) {
			p := plan(s)
			Expect(p.setCondition).To(Equal(set))
			Expect(p.condition.Reason).To(Equal(reason))
		},
		Entry("left alone until each NEG has been read", given(emptied, unread), false, ""),
		Entry("absent while any zone has endpoints", given(emptied, serving), true, ""),
		Entry("absent if there never were any", given(neverUsed, neverUsed), true, ""),
		Entry("NoTargets once the last are gone", given(emptied, neverUsed), true, membership.ReasonNoTargets),
		Entry("kept after a restart, even if a zone cannot be read", given(neverUsed, unreadable, reportedEmpty), true, membership.ReasonNoTargets),
		Entry("AwaitingReplacement while old endpoints are kept",
			given(emptied, holding(membership.Occupancy{Known: true, Used: true, Wait: "1 is kept"})), true, membership.ReasonAwaitingReplacement),
	)

	DescribeTable("records in the ConfigMap",
		func(s snapshot, want ...model.Key) { Expect(plan(s).recordAdoptions).To(ConsistOf(want)) },
		Entry("nothing that the status goes on listing", given(adopted, adopted, listed)),
		Entry("nothing whose metadata proves its owner", given(inUse, inUse, listed, deleted(time.Minute))),
		Entry("an adopted NEG that outlives its Service", given(adopted, absent, listed, deleted(time.Minute)), webA),
		Entry("a listed NEG that could not be read before that", given(absent, unreadable, listed, deleted(time.Minute)), webB),
	)

	It("names the NEGs that outlive a deletion", func() {
		Expect(plan(given(absent, inUse, deleted(time.Minute))).leftoverWarning).To(HaveSuffix(": NEG web in b"))
		Expect(plan(given(absent, absent, deleted(time.Minute))).leftoverWarning).To(BeEmpty())
	})

	It("wakes the NEGs that have yet to be read or adopted, and leaves its snapshot as it was", func() {
		s := given(unread, upstreams, listed)
		before := maps.Clone(s.negs)
		Expect(plan(s).readNEGs).To(HaveExactElements(webA, webB))
		Expect(s.negs).To(Equal(before))
	})
})
